#include <future>
#include <random>
#include <thread>

#include "databases.hpp"

static_assert(std::input_iterator<odbc::rows::iterator>);
static_assert(!std::copy_constructible<odbc::row>);
static_assert(!std::constructible_from<odbc::parameter, char>);
static_assert(!std::constructible_from<odbc::parameter, int*>);

namespace {

int prepared_on_postgresql(odbc::connection& c, const std::string& pattern) {
  return c.query_value<int>("SELECT COUNT(*) FROM pg_prepared_statements WHERE statement LIKE ?",
                            pattern);
}

}  // namespace

TEST_CASE("execute returns the number of rows changed") {
  FOR_EACH_DATABASE;
  table t{db};
  CHECK(t.outside.execute(t("INSERT INTO @ VALUES (1), (2), (3)")) == 3);
  CHECK(t.outside.execute(t("DELETE FROM @ WHERE id > ?"), 1) == 2);
  CHECK(t.outside.execute(t("DELETE FROM @ WHERE id > ?"), 1) == 0);
  CHECK(t.outside.execute(t("DELETE FROM @ WHERE id > 1")) == 0);
  CHECK(t.outside.execute(t("INSERT INTO @ VALUES (?), (?)"), std::vector<odbc::parameter>{8, 9}) ==
        2);
  CHECK(t.ids() == "1 8 9");
}

TEST_CASE("a misused statement or result gives an error that names the cause") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection& c = t.outside;
  CHECK(contains(MESSAGE_OF(c.execute(t.insert(), 1, 2)), "1 parameter markers, but 2 values"));
  CHECK(STATE_OF(c.execute(t.insert())) == "07002");
  CHECK(STATE_OF(c.query("SELECT 1", 1)) == "07002");
  CHECK(STATE_OF(c.execute(" \n")) == "42000");
  CHECK(STATE_OF(c.execute(t("DELETE FROM @") + '\0' + " WHERE id = 1")) == "42000");
  CHECK(contains(MESSAGE_OF(c.query("SELECT * FROM nowhere")), "nowhere"));
  CHECK(STATE_OF(c.query(t("DELETE FROM @"))) == "07005");
  CHECK(STATE_OF(c.query("ROLLBACK")) == "07005");
  CHECK(STATE_OF(c.query_value<int>(t("SELECT id FROM @"))) == "02000");
  CHECK(!c.query_value<std::optional<int>>(t("SELECT id FROM @")));

  auto rows = c.query("SELECT 1 AS one, '?' AS mark");
  CHECK(STATE_OF(rows.get<int>(0)) == "24000");
  REQUIRE(rows.next());
  CHECK(rows.get<int>("ONE") == 1);
  CHECK(STATE_OF(rows.get<int>(2)) == "07009");
  CHECK(contains(MESSAGE_OF(rows.get<int>("two")), "only one, mark"));
  CHECK(!rows.next());
  CHECK(!rows.next());
  CHECK(STATE_OF(rows.get<int>(0)) == "24000");
  rows.close();
  CHECK(STATE_OF(rows.next()) == "HY010");
}

TEST_CASE("very short SQL leaves the connection usable on another thread") {
  FOR_EACH_DATABASE;
  odbc::connection c{db.address()};
  CHECK_THROWS_AS(c.execute("x"), odbc::sql_error);
  int one = 0;
  std::thread{[&] { one = c.query_value<int>("SELECT 1"); }}.join();
  CHECK(one == 1);
}

TEST_CASE("an error in a later statement of a batch is not lost") {
  odbc::connection c{postgresql.address()};
  CHECK(STATE_OF(c.execute("SELECT 1; SELECT 1 / 0")) == "22012");
}

TEST_CASE("results can be open together, even of one statement") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address()};
  const odbc::statement insert = c.prepare(t.insert());
  for (int id = 1; id <= 3; ++id) insert.execute(id);
  const odbc::statement from = c.prepare(t("SELECT id FROM @ WHERE id >= ? ORDER BY id"));
  std::string pairs;
  for (const odbc::row& outer : from.query(2)) {
    for (const odbc::row& inner : from.query(outer.get<int>(0))) {
      pairs += outer.get<std::string>(0) + inner.get<std::string>(0) + ' ';
    }
  }
  CHECK(pairs == "22 23 33 ");
}

TEST_CASE("one SQL text takes values of different types") {
  FOR_EACH_DATABASE;
  odbc::connection c{db.address()};
  CHECK(c.query_value<std::string>("SELECT ?", 1) == "1");
  CHECK(c.query_value<std::string>("SELECT ?", 1.5) == "1.5");
  CHECK(c.query_value<std::string>("SELECT ?", "one") == "one");
  CHECK(c.query_value<std::string>("SELECT ?", INT64_MAX) == "9223372036854775807");
  const odbc::statement echo = c.prepare("SELECT ?");
  CHECK(echo.query(1).begin()->get<std::string>(0) == "1");
  CHECK(echo.query(1.5).begin()->get<std::string>(0) == "1.5");
  CHECK(echo.query("one").begin()->get<std::string>(0) == "one");
}

TEST_CASE("a prepared statement takes NULLs and values in turn") {
  FOR_EACH_DATABASE;
  table t{db, "id INTEGER, words TEXT"};
  const odbc::statement insert = t.outside.prepare(t("INSERT INTO @ VALUES (?, ?)"));
  for (int id = 0; id < 4; ++id) {
    const bool null = id % 2 == 0;
    insert.execute(null ? std::nullopt : std::optional{id}, null ? nullptr : "text");
  }
  CHECK(t.outside.query_value<int>(t("SELECT SUM(id) FROM @ WHERE words = 'text'")) == 4);
  CHECK(t.outside.query_value<int>(t("SELECT COUNT(id) + COUNT(words) FROM @")) == 4);
}

TEST_CASE("a statement is prepared once for its loan, and leaves nothing to the next") {
  odbc::data_source source{postgresql.address(), {.max_size = 1}, {.keep_session = true}};
  auto c = source.acquire();
  CHECK(c->query_value<int>("SELECT 40 + ?", 1) == 41);
  CHECK(prepared_on_postgresql(*c, "SELECT 40%") == 0);
  const odbc::statement sum = c->prepare("SELECT 40 + ?");
  for (int i = 0; i < 3; ++i) CHECK(sum.query(i).begin()->get<int>(0) == 40 + i);
  CHECK(c->query_value<int>("SELECT generic_plans + custom_plans FROM pg_prepared_statements") ==
        3);
  c.release();
  CHECK(prepared_on_postgresql(*(c = source.acquire()), "%") == 0);
}

TEST_CASE("a value is stored whole after its column changes type") {
  FOR_EACH_SERVER;
  table t{db, db.pick("", "id REAL", "id FLOAT")};
  odbc::data_source source{db.address(), {.max_size = 1}};
  const auto c = source.acquire();
  const odbc::statement insert = c->prepare(t.insert());
  insert.execute("1");
  c->execute(
      t(db.pick("", "ALTER TABLE @ ALTER id TYPE BIGINT", "ALTER TABLE @ MODIFY id BIGINT")));
  insert.execute("123456789");
  c->execute(t.insert(), "123456791");
  CHECK(t.ids() == "1 123456789 123456791");
}

TEST_CASE("a procedure that fails after its commit runs once") {
  table t{postgresql, "id INTEGER"};
  t.outside.execute(
      t("CREATE PROCEDURE @(n int) LANGUAGE plpgsql AS $$BEGIN INSERT INTO @ VALUES "
        "(n); COMMIT; IF n = 2 THEN RAISE feature_not_supported; END IF; END$$"));
  t.outside.execute(t("CALL @(?)"), 1);
  CHECK(STATE_OF(t.outside.execute(t("CALL @(?)"), 2)) == "0A000");
  CHECK(t.ids() == "1 2");
}

TEST_CASE("the count is of this statement's rows, however it begins") {
  FOR_EACH_DATABASE;
  table t{db};
  CHECK(t.outside.execute(t("/* it's {two}; or? */ INSERT INTO @ VALUES (?), (2)"), 1) == 2);
  CHECK(t.outside.execute(t("CREATE INDEX @_index ON @ (id)")) == 0);
  if (db == mariadb && !on_mysql()) return;  // MariaDB has no WITH before an UPDATE.
  const std::string claim =
      t("WITH n AS (SELECT 1 AS id) UPDATE @ SET id = 7 WHERE id IN "
        "(SELECT id FROM n)");
  CHECK(t.outside.execute(claim) == 1);
  CHECK(t.outside.execute(claim) == 0);
}

TEST_CASE("COPY through the client is refused in any spelling") {
  odbc::connection c{postgresql.address()};
  c.execute("CREATE TEMP TABLE sink (a text)");
  for (const char* sql :
       {"COPY sink FROM STDIN", "copy (SELECT 1) to stdout", "SELECT ';'; CoPy sink FROM/**/stdin",
        "/* /* ' */ */ COPY sink TO -- x\r STDOUT", "SELECT $a$'$a$, E'\\''; COPY sink TO STDOUT",
        "SELECT 1 AS a$b$; COPY sink TO STDIN; SELECT 1 AS c$b$", "COPY\"sink\"TO STDOUT"}) {
    CAPTURE(sql);
    CHECK(STATE_OF(c.execute(sql)) == "HYC00");
    CHECK(STATE_OF(c.prepare(sql).query()) == "HYC00");
  }
  CHECK(c.execute("INSERT INTO sink VALUES ('COPY sink TO STDOUT') -- COPY sink TO STDOUT") == 1);
  c.execute("SET standard_conforming_strings = off");
  CHECK(STATE_OF(c.execute("SELECT '\\''; COPY sink TO STDOUT; --'")) == "HYC00");
}

TEST_CASE("MariaDB's driver is kept from splitting a statement") {
  table t{mariadb, "id INTEGER"};
  odbc::connection c{mariadb.address() + GENERATE("", ";OPTION=67108864")};
  const std::string create = on_mysql() ? "/* a; b */ create" : "/* a; b */ create OR REPLACE";
  for (const char* rest :
       {" TRIGGER @ BEFORE INSERT ON @ FOR EACH ROW BEGIN SET NEW.id = 1; SET NEW.id = 2; END",
        " PROCEDURE @() BEGIN INSERT INTO @ VALUES (0); SELECT id FROM @; END",
        " EVENT @ ON SCHEDULE EVERY 1 DAY DISABLE DO BEGIN DO 1; SELECT 2; END;"}) {
    c.execute(create + t(rest));
  }
  CHECK(c.query_value<int>(t("{call @()}")) == 2);
  if (!on_mysql()) CHECK(c.query_value<int>("IF 1 THEN SELECT 3; SELECT 4; END IF") == 3);
  for (const char* sql : {"SELECT(5)", "(SELECT 5)", "/*!40000 SELECT 5 */", "SELECT 5; -- a b"}) {
    CHECK(c.query_value<int>(sql) == 5);
  }
  c.execute(t("OPTIMIZE TABLE @"));
  c.execute("SET NAMES utf8mb4");
  CHECK(STATE_OF(c.execute("SET NAMES latin1")) == "HYC00");
  if (c.address().get("OPTION")) {
    CHECK(c.execute(t("INSERT INTO @ VALUES (?); INSERT INTO @ VALUES (?)"), 1, 2) == 2);
    CHECK(c.execute(t("DELETE FROM @; DROP EVENT @")) == 3);
  } else {
    CHECK(STATE_OF(c.execute("SELECT 1 + 1; SELECT 2 + 2")) == "42000");
  }
  CHECK(std::async(std::launch::async, [&] { return c.query_value<int>("SELECT 1"); }).get() == 1);
}

TEST_CASE("no mixture of SQL's punctuation crashes, hangs or derails a connection") {
  FOR_EACH_DATABASE;
  const char* const pieces[] = {"SELECT",  "select 1", "CALL", "BEGIN", "END",   "COMMIT", "CREATE",
                                "TRIGGER", "ROLLBACK", "SET",  "WITH",  "COPY",  "VALUES", ";",
                                ";",       "(",        ")",    "{",     "}",     "{fn",    "{d",
                                "'",       "\"",       "`",    "[",     "$$",    "\\",     "?",
                                "--",      "#",        "\n",   "/*",    "*/",    "/*!",    "x",
                                "1",       ",",        "é",    "@",     "{call", "="};
  std::mt19937 random{3};
  odbc::data_source source{db.address(), {.max_size = 1}, {.keep_session = true}};
  for (int round = 0; round < 600; ++round) {
    std::string sql;
    for (auto n = 1 + random() % 7; n > 0; --n) {
      sql += pieces[random() % std::size(pieces)] + std::string(random() % 4 == 0 ? "" : " ");
    }
    CAPTURE(sql);
    const auto c = source.acquire();
    const std::vector<odbc::parameter> values(random() % 3 / 2, 1);
    try {
      round % 2 == 0 ? static_cast<void>(c->execute(sql, values)) : c->query(sql, values).close();
    } catch (const odbc::sql_error&) {
    }
    c->rollback();
    REQUIRE(c->query_value<int>("SELECT 7") == 7);
  }
  const std::string nested = "SELECT " + std::string(100'000, '{');
  CHECK(STATE_OF(source.acquire()->execute(nested)) == "42000");
  CHECK(std::async(std::launch::async, [&] {
          return source.acquire()->execute("SELECT 1");
        }).wait_for(30s) == std::future_status::ready);
}

TEST_CASE("a query follows a change of its table") {
  FOR_EACH_DATABASE;
  table t{db};
  t.outside.execute(t.insert(), 1);
  odbc::connection c{db.address()};
  const std::string all = t("SELECT * FROM @ WHERE id = ?");
  CHECK(c.query(all, 1).columns() == 1);
  t.outside.execute(t("ALTER TABLE @ ADD COLUMN extra INTEGER DEFAULT 5"));
  auto rows = c.query(all, 1);
  REQUIRE(rows.next());
  CHECK(rows.get<int>("extra") == 5);

  rows.close();
  t.outside.execute(t("DROP TABLE @"));
  t.outside.execute(t("CREATE TABLE @ AS SELECT 6 AS extra, 1 AS id"));
  rows = c.query(all, 1);
  REQUIRE(rows.next());
  CHECK(rows.get<int>("extra") == 6);
}

TEST_CASE("a prepared statement survives a DEALLOCATE") {
  odbc::connection c{postgresql.address()};
  const odbc::statement sum = c.prepare("SELECT 1 + ?");
  CHECK(sum.query(1).begin()->get<int>(0) == 2);
  c.execute("DEALLOCATE ALL");
  CHECK(sum.query(2).begin()->get<int>(0) == 3);
}

TEST_CASE("what outlives its lease throws, and leaves the next borrower alone") {
  FOR_EACH_DATABASE;
  const bool discarded = GENERATE(false, true);
  table t{db};
  t.outside.execute(t("INSERT INTO @ VALUES (1), (2)"));
  const std::string all = t("SELECT id FROM @ ORDER BY id");
  odbc::data_source source{db.address(), {.max_size = 1}};

  auto first = source.acquire();
  std::optional old_transaction{first->begin()};
  std::optional old_rows{first->query(all)};
  const odbc::statement old_statement = first->prepare(t.insert());
  REQUIRE(old_rows->next());
  discarded ? first.discard() : first.release();
  CHECK(STATE_OF(first->execute("SELECT 1")) == "08003");

  const auto second = source.acquire();
  auto transaction = second->begin();
  second->execute(t.insert(), 3);
  auto rows = second->query(all);
  REQUIRE(rows.next());

  CHECK(contains(MESSAGE_OF(old_rows->next()), "outlived its lease"));
  CHECK(STATE_OF(old_rows->get<int>(0)) == "HY010");
  CHECK(STATE_OF(old_statement.execute(9)) == "HY010");
  CHECK(STATE_OF(old_transaction->commit()) == "HY010");
  std::jthread elsewhere{[&] {
    old_rows.reset();
    old_transaction.reset();
  }};
  REQUIRE(rows.next());
  elsewhere.join();

  CHECK(rows.get<int>(0) == 2);
  CHECK(t.ids() == "1 2");
  transaction.commit();
  CHECK(t.ids() == "1 2 3");
}

TEST_CASE("a lease and its results outlive their data source") {
  FOR_EACH_DATABASE;
  auto source = std::make_unique<odbc::data_source>(db.address());
  auto c = source->acquire();
  source.reset();
  auto rows = c->query("SELECT 1");
  CHECK(rows.next());
  c.release();
  CHECK(STATE_OF(rows.next()) == "HY010");
}
