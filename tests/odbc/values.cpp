#include <clocale>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <set>

#include "databases.hpp"

namespace {

template <class T>
T stored_and_read(database db, const char* column_type, const T& value) {
  table t{db, std::string("v ") + column_type};
  t.outside.execute(t.insert(), value);
  return t.outside.query_value<T>(t("SELECT v FROM @"));
}

// Gives the process a decimal comma, as a program does that follows its user's locale.
class comma_locale {
 public:
  explicit comma_locale(bool wanted) {
    if (!wanted) return;
    static const servers::temp_folder folder;
    static const std::string made =
        servers::run({"localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "comma"});
    ::setenv("LOCPATH", folder.path().c_str(), 1);
    REQUIRE(std::setlocale(LC_NUMERIC, "comma") != nullptr);
    ::unsetenv("LOCPATH");
  }
  ~comma_locale() { std::setlocale(LC_NUMERIC, "C"); }
};

// Around the size of the adapter's buffers, with short values after long ones.
constexpr std::size_t lengths[] = {0,   1,   63,   254,   255, 256,       257, 5, 259,
                                   260, 261, 4001, 16384, 3,   3'000'000, 0,   7};

}  // namespace

TEST_CASE("64-bit integers are stored and read exactly") {
  FOR_EACH_DATABASE;
  for (const std::int64_t n :
       {INT64_MIN, INT64_MAX, (std::int64_t{1} << 53) + 1, std::int64_t{0}}) {
    CHECK(stored_and_read(db, "BIGINT", n) == n);
  }
  CHECK(stored_and_read(db, "BIGINT", std::to_string(INT64_MIN)) == "-9223372036854775808");
  CHECK(stored_and_read(db, "BIGINT", UINT32_MAX) == UINT32_MAX);
  CHECK(stored_and_read(db, "SMALLINT", std::int8_t{-7}) == -7);
  CHECK(STATE_OF(odbc::parameter{UINT64_MAX}) == "22003");
}

TEST_CASE("an int parameter can be the argument of a function") {
  FOR_EACH_DATABASE;
  odbc::connection c{db.address()};
  CHECK(c.query_value<std::string>("SELECT substr('lendpool', ?)", 5) == "pool");
  CHECK(c.query_value<std::string>("SELECT substr('lendpool', ?)", std::size_t{5}) == "pool");
  CHECK(stored_and_read(db, "BOOLEAN", 1) == 1);
}

TEST_CASE("doubles are stored exactly, and read as exactly as the driver gives them") {
  FOR_EACH_DATABASE;
  const double value = GENERATE(0.1 + 0.2, -1.7976931348623157e308, 1e-300, 1234567.125, 1e22);
  table t{db, "v DOUBLE PRECISION"};
  t.outside.execute(t.insert(), value);
  CHECK(t.outside.query_value<int>(t("SELECT COUNT(*) FROM @ WHERE v = ?"), value) == 1);
  if (db != sqlite) {
    CHECK(t.outside.query_value<double>(t("SELECT v FROM @")) == value);
  } else if (std::abs(value) < 1e300) {
    // SQLite's driver keeps 15 digits, and the guide gives this way to all of them.
    CHECK(std::abs(t.outside.query_value<double>(t("SELECT v FROM @")) / value - 1) < 1e-14);
    CHECK(t.outside.query_value<double>(t("SELECT quote(v) FROM @")) == value);
  }
}

TEST_CASE("a NaN is stored or refused, and never becomes NULL") {
  FOR_EACH_DATABASE;
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const double infinity = std::numeric_limits<double>::infinity();
  const auto store = [&](double value) { return stored_and_read(db, "DOUBLE PRECISION", value); };
  CHECK((db == postgresql ? std::isnan(store(nan)) : STATE_OF(store(nan)) == "22003"));
  CHECK((db == mariadb ? STATE_OF(store(infinity)) == "22003" : store(-infinity) == -infinity));
}

TEST_CASE("bools are stored and read") {
  FOR_EACH_DATABASE;
  const bool value = GENERATE(true, false);
  CHECK(stored_and_read(db, "BOOLEAN", value) == value);
  if (db == mariadb) CHECK(stored_and_read(db, "BIT(1)", value) == value);
}

TEST_CASE("text stays text") {
  FOR_EACH_DATABASE;
  for (const std::string text :
       {"", " padded ", "Robert'); DROP TABLE t1; --", "\\'\"? {fn now()} %", "Zoë, 東京, 🚲",
        "a\r\nb\nc", "X'41'", "007", "NULL"}) {
    CHECK(stored_and_read(db, "TEXT", text) == text);
  }
  odbc::connection c{db.address()};
  const std::string count = db.pick("SELECT length(", "SELECT length(", "SELECT char_length(");
  CHECK(c.query_value<int>(count + "?)", "é東🚲") == 3);
  CHECK(c.query_value<int>(count + "'é東🚲')") == 3);
  CHECK(c.query_value<std::string>("SELECT ?", std::string_view{"abcdef"}.substr(1, 2)) == "bc");
  CHECK(c.query("SELECT 1 AS größe").column_name(0) == "größe");
}

TEST_CASE("text is UTF-8 on a PostgreSQL database in another encoding") {
  postgres_server().sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
  postgres_server().sql(
      "DO $$ BEGIN EXECUTE format('COPY (SELECT %L UNION ALL SELECT %L) TO %L', "
      "'local all postgres trust', 'host all app 127.0.0.1/32 scram-sha-256', "
      "current_setting('hba_file')); END $$");
  postgres_server().restart();
  odbc::connection c{postgresql.address() + ";Database=latin"};
  CHECK(c.query_value<std::string>("SELECT chr(233) || ?", "ü") == "éü");
  CHECK(c.query_value<int>("SELECT length(?)", "é") == 1);
}

TEST_CASE("a connection that does not exchange UTF-8 is refused") {
  CHECK(contains(MESSAGE_OF(odbc::connection{mariadb.address() + ";CHARSET=latin1"}), "utf8mb4"));
}

TEST_CASE("PostgreSQL exchanges UTF-8 in a process that has no locale") {
  odbc::connection c{postgresql.address()};
  CHECK(c.query_value<std::string>("SHOW client_encoding") == "UTF8");
}

TEST_CASE("text with a NUL is stored whole or refused") {
  FOR_EACH_DATABASE;
  const std::string text("a\0b", 3);
  CHECK((db == mariadb ? stored_and_read(db, "TEXT", text) == text
                       : STATE_OF(stored_and_read(db, "TEXT", text)) == "22021"));
}

TEST_CASE("text and bytes of any length are not cut") {
  FOR_EACH_DATABASE;
  table t{db, db.pick("id INTEGER, words TEXT, data BLOB, after INTEGER",
                      "id INTEGER, words TEXT, data BYTEA, after INTEGER",
                      "id INTEGER, words LONGTEXT, data LONGBLOB, after INTEGER")};
  std::mt19937 random{1};
  std::vector<std::pair<std::string, odbc::bytes>> stored;
  for (const std::size_t length : lengths) {
    std::string words;
    while (words.size() + 4 <= length) words += random() % 2 == 0 ? "🚲" : "é";
    words.resize(length, 'x');
    odbc::bytes data(length);
    for (std::byte& b : data) b = static_cast<std::byte>(random());
    t.outside.execute(t("INSERT INTO @ VALUES (?, ?, ?, ?)"), stored.size(), words, data, length);
    stored.emplace_back(std::move(words), std::move(data));
  }
  for (int pass = 0; pass < 2; ++pass) {
    std::size_t seen = 0;
    for (const odbc::row& row : t.outside.query(t("SELECT * FROM @ ORDER BY id"))) {
      const auto& [words, data] = stored.at(seen);
      CAPTURE(pass, words.size());
      CHECK(row.get<std::size_t>("after") == lengths[seen++]);
      CHECK((row.get<odbc::bytes>("data") == data));
      CHECK((row.get<std::string>("words") == words));
    }
    CHECK(seen == stored.size());
  }
}

TEST_CASE("a long result has each row once, whatever the lengths of its values") {
  FOR_EACH_DATABASE;
  table t{db, db.pick("id INTEGER, words TEXT, data BLOB", "id INTEGER, words TEXT, data BYTEA",
                      "id INTEGER, words TEXT, data BLOB")};
  std::mt19937 random{2};
  std::vector<std::optional<std::string>> stored(700);
  auto transaction = t.outside.begin();
  for (std::size_t id = 0; id < stored.size(); ++id) {
    const std::size_t length = id % 97 == 50 ? 30'000 : random() % (1 + id);
    std::optional<odbc::bytes> data;
    if (id % 5 != 0) {
      stored[id] = std::string(length, static_cast<char>('a' + id % 26));
      data.emplace(length, static_cast<std::byte>(id));
    }
    t.outside.execute(t("INSERT INTO @ VALUES (?, ?, ?)"), id, stored[id], data);
  }
  transaction.commit();

  // With the second setting, psqlODBC holds only a part of the result at a time.
  const std::string setting = GENERATE("", ";UseDeclareFetch=1;Fetch=50");
  odbc::connection c{db.address() + setting};
  for (const std::size_t count : {700U, 1U, 84U, 85U, 86U, 170U, 700U}) {
    std::size_t id = 0, wrong = 0;
    for (const odbc::row& row :
         c.query(t("SELECT id, words, data FROM @ WHERE id < ? ORDER BY id"), count)) {
      const auto& words = stored.at(id);
      const auto data = row.get<std::optional<odbc::bytes>>(2);
      const bool right =
          row.get<std::size_t>(0) == id && row.get<std::optional<std::string>>(1) == words &&
          (words ? data == odbc::bytes(words->size(), static_cast<std::byte>(id)) : !data);
      wrong += right ? 0 : 1;
      ++id;
    }
    CHECK(id == count);
    CHECK(wrong == 0);
  }
}

TEST_CASE("a PostgreSQL cursor gives a result in pages") {
  odbc::connection c{postgresql.address()};
  const auto transaction = c.begin();
  c.execute("DECLARE pages CURSOR FOR SELECT generate_series(1, 2500)");
  int last = 0;
  for (const int end : {1000, 2000, 2500, 2500}) {
    for (const odbc::row& row : c.query("FETCH 1000 FROM pages")) last = row.get<int>(0);
    CHECK(last == end);
  }
}

TEST_CASE("bytes come back from an expression") {
  FOR_EACH_DATABASE;
  odbc::connection c{db.address()};
  const std::vector<unsigned char> data{0, 255, '\''};
  CHECK(c.query_value<odbc::bytes>(db == postgresql ? "SELECT ?::bytea" : "SELECT ?", data) ==
        odbc::bytes{std::byte{0}, std::byte{255}, std::byte{'\''}});
}

TEST_CASE("NULL is not an empty or a zero value") {
  FOR_EACH_DATABASE;
  table t{db, std::string("n INTEGER, words TEXT, data ") + db.pick("BLOB", "BYTEA", "BLOB")};
  const std::string insert = t("INSERT INTO @ VALUES (?, ?, ?)");
  t.outside.execute(insert, std::nullopt, nullptr, std::nullopt);
  t.outside.execute(insert, std::optional<int>{}, static_cast<const char*>(nullptr),
                    std::optional<odbc::bytes>{});
  t.outside.execute(insert, std::optional{0}, std::string_view{}, odbc::bytes{});

  auto rows = t.outside.query(t("SELECT * FROM @ ORDER BY n IS NOT NULL"));
  for (int i = 0; i < 2; ++i) {
    REQUIRE(rows.next());
    CHECK(rows.is_null(0));
    CHECK(!rows.get<std::optional<std::string>>(1));
    CHECK(!rows.get<std::optional<odbc::bytes>>(2));
    CHECK(STATE_OF(rows.get<int>(0)) == "22002");
  }
  REQUIRE(rows.next());
  CHECK(rows.get<std::optional<int>>(0) == 0);
  CHECK(rows.get<std::string>(1).empty());
  CHECK(rows.get<odbc::bytes>(2).empty());
}

TEST_CASE("a parameter owns its text and bytes") {
  std::vector<odbc::parameter> values;
  for (std::size_t length : {0U, 3U, 100U}) {
    const std::string text(length, 'a');
    values.emplace_back(text + 'b');
    values.emplace_back(text);
    values.emplace_back(std::optional{odbc::bytes(length, std::byte{7})});
  }
  const std::vector<odbc::parameter> copies = std::exchange(values, {});
  odbc::connection c{sqlite.address()};
  auto rows = c.query("SELECT ?, ?, ?, ?, ?, ?, ?, ?, ?", copies);
  REQUIRE(rows.next());
  CHECK(rows.get<std::string>(1).empty());
  CHECK(rows.get<std::string>(3) == "aaab");
  CHECK(rows.get<std::string>(7) == std::string(100, 'a'));
  CHECK(rows.get<odbc::bytes>(8) == odbc::bytes(100, std::byte{7}));
  CHECK(c.query_value<std::string>("SELECT ?", copies[3]) == "aaab");
}

TEST_CASE("each column type gives back the text that was stored, in any locale") {
  FOR_EACH_DATABASE;
  // Each line is a type, and values that the database itself writes in this way.
  const char* const types = db.pick(
      "INTEGER|-9223372036854775808\nREAL|1.5|1.0e-300\nNUMERIC|19.99\nTEXT|1,5\nBOOLEAN|1\n"
      "DATE|0044-03-15|soon\nTIME|25:00\nTIMESTAMP|2025-10-26T00:30:00.123456789+02:00\nJSON|[1]",
      "int2|-32768\nint8|9223372036854775807\nfloat4|1.2345678|NaN\noid|4294967295\nbool|1|0\n"
      "float8|0.30000000000000004|-Infinity\nnumeric|19.990|123456789012345678901234567890.5\n"
      "money|$1,234.50\nchar(4)|ab  \nvarchar|1,5\nname|é\nbit(3)|101\nvarbit|1\n"
      "date|2024-02-29|0001-01-01|9999-12-31|infinity|-infinity\ntime|24:00:00|01:02:03.00001\n"
      "timetz|01:02:03+05:30\ninterval|1 year 2 days -00:00:01.5\n"
      "timestamp|2020-01-01 01:02:03.000001|9999-12-31 23:59:59|0044-03-15 01:02:03 BC|infinity\n"
      "timestamptz|2025-10-26 00:30:00.5+00|0044-03-15 01:02:03+00 BC|-infinity\n"
      "uuid|a82e511d-8410-4efd-a32e-1fd1138a2d23\njson|{\"a\":  1.5}\njsonb|[1.5, null]\n"
      "xml|<a>é</a>\ninet|::1\ncidr|10.0.0.0/8\nmacaddr|08:00:2b:01:02:03\npoint|(1.5,2)\n"
      "float8[]|{1.5,NULL}\ntimestamptz[]|{\"2025-10-26 00:30:00+00\"}\nnumrange|[1.5,2)\n"
      "tsvector|'a' 'b'\npg_lsn|16/B374D848",
      "TINYINT|-128\nMEDIUMINT|8388607\nBIGINT UNSIGNED|18446744073709551615\nYEAR|2155\n"
      "FLOAT|1.2345678|16777216|1e-30\nDOUBLE|0.30000000000000004\nVARCHAR(9)|1,5 \nCHAR(4)|é\n"
      "DECIMAL(40,2)|123456789012345678901234567890.50\nDATE|1000-01-01|9999-12-31\n"
      "TIME(3)|-838:59:58.500|00:00:00.001\nDATETIME(6)|2020-01-01 01:02:03.000010\n"
      "TIMESTAMP|2038-01-01 00:00:00\nENUM('a','1')|1\nSET('a','b')|a,b\nJSON|[1.5, \"é\"]\n"
      "VARBINARY(4)|ab\nMEDIUMTEXT|é");
  const comma_locale locale{GENERATE(false, true)};
  for (std::string_view line : odbc::detail::split(types, "\n")) {
    table t{db, "v " + std::string(odbc::detail::take_until(line, "|"))};
    for (const std::string_view text : odbc::detail::split(line, "|")) {
      CAPTURE(text);
      t.outside.execute(t("DELETE FROM @"));
      // Enough rows for a fetch in blocks.
      const odbc::statement insert = t.outside.prepare(t.insert());
      for (int i = 0; i < 20; ++i)
        i % 2 == 0 ? insert.execute(text) : t.outside.execute(t.insert(), text);
      std::set<std::string> seen;
      for (const odbc::row& row : t.outside.query(t("SELECT v FROM @"))) {
        seen.insert(row.get<std::string>(0));
      }
      CHECK(seen == std::set{std::string(text)});
    }
  }
  CHECK(stored_and_read(db, "DOUBLE PRECISION", 1.5) == 1.5);
  CHECK(stored_and_read(db, "DECIMAL(9, 2)", 1.25) == 1.25);
  CHECK(stored_and_read(db, "FLOAT4", 1.2345678F) == 1.2345678F);
}

TEST_CASE("a timestamptz keeps its offset in any time zone") {
  const std::string how = GENERATE("init_sql", "SET", "set_config");
  odbc::sql_options sql;
  if (how == "init_sql") sql.init_sql = {"SET TimeZone = 'Europe/Berlin'"};
  odbc::data_source source{postgresql.address(), {.max_size = 1}, sql};
  table t{postgresql, "at timestamptz"};
  auto c = source.acquire();
  CHECK(c->query_value<int>("SELECT 1") == 1);
  if (how == "SET") c->execute("SET TIME ZONE 'Europe/Berlin'");
  if (how == "set_config") c->execute("SELECT set_config('TimeZone', 'Europe/Berlin', false)");
  // The clocks go back, so both are half past two.
  CHECK(c->query_value<std::string>(t("INSERT INTO @ VALUES (?) RETURNING at"),
                                    "2025-10-26 00:30Z") == "2025-10-26 02:30:00+02");
  const auto later = c->prepare(t(R"(SELECT ?, at + '1 hour' AS "a""b" FROM @; -- done)"));
  CHECK(later.query(1).begin()->get<std::string>("a\"b") == "2025-10-26 02:30:00+01");
  CHECK(STATE_OF(c->query_value<std::string>(t("SELECT at FROM @; SELECT 1"))) == "22007");
  c.release();
  CHECK(source.acquire()->query_value<std::string>(t("SELECT at FROM @")) ==
        (how == "init_sql" ? "2025-10-26 02:30:00+02" : "2025-10-26 00:30:00+00"));
}

TEST_CASE("outside UTC, only a query with a timestamptz goes on costing more round trips") {
  servers::tcp_proxy proxy{postgresql.port()};
  odbc::connection c{postgresql.address(proxy.port()),
                     {.init_sql = {"SET TimeZone = 'Asia/Tokyo'"}}};
  const auto cost = [&](const char* sql) {
    c.query(sql).close();
    const int before = proxy.round_trips();
    c.query(sql).close();
    return proxy.round_trips() - before;
  };
  CHECK(cost("SELECT 1") == 1);
  CHECK(cost("SELECT now()") == 4);
}

TEST_CASE("a value that the driver has changed is an error") {
  odbc::connection c{postgresql.address()};
  CHECK(STATE_OF(c.query_value<std::string>("SELECT '12345-01-02'::date")) == "22007");
  CHECK(STATE_OF(c.query_value<std::string>("SELECT '12345-01-02'::timestamp")) == "22007");
  c.execute(
      "CREATE OR REPLACE FUNCTION travel() RETURNS timestamptz LANGUAGE plpgsql AS "
      "$$BEGIN SET TimeZone = 'Asia/Tokyo'; RETURN now(); END$$");
  odbc::connection other{postgresql.address()};
  CHECK(STATE_OF(other.query_value<std::string>("SELECT travel()")) == "22007");

  table t{mariadb, "flags BIT(8)"};
  t.outside.execute(t.insert(), int{'7'});
  CHECK(STATE_OF(t.outside.query_value<int>(t("SELECT flags FROM @"))) == "22018");
  CHECK(t.outside.query_value<int>(t("SELECT flags + 0 FROM @")) == '7');
  CHECK(t.outside.query_value<odbc::bytes>(t("SELECT flags FROM @")) ==
        odbc::bytes{std::byte{'7'}});
}

TEST_CASE("an integer is not rounded to fit a double") {
  FOR_EACH_DATABASE;
  odbc::connection c{db.address()};
  CHECK(STATE_OF(c.query_value<double>("SELECT 9007199254740993")) == "22003");
  CHECK(STATE_OF(c.query_value<float>("SELECT -16777217")) == "22003");
  CHECK(c.query_value<double>("SELECT -9007199254740994") == -9007199254740994.0);
}

TEST_CASE("a value that does not fit its type is an error") {
  FOR_EACH_DATABASE;
  odbc::connection c{db.address()};
  auto rows = c.query("SELECT 'abc', 1.5, 3000000000, -1, '12 monkeys', 7.00, '010'");
  REQUIRE(rows.next());
  CHECK(STATE_OF(rows.get<int>(0)) == "22018");
  CHECK(STATE_OF(rows.get<double>(0)) == "22018");
  CHECK(STATE_OF(rows.get<bool>(0)) == "22018");
  CHECK(STATE_OF(rows.get<int>(1)) == "22018");
  CHECK(STATE_OF(rows.get<int>(2)) == "22003");
  CHECK(STATE_OF(rows.get<unsigned>(3)) == "22018");
  CHECK(STATE_OF(rows.get<int>(4)) == "22018");
  CHECK(rows.get<int>(5) == 7);
  CHECK(rows.get<int>(6) == 10);
}
