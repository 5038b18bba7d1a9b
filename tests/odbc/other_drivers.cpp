// The adapter on a driver that it does not know.
#include <dlfcn.h>

#include <functional>

#include "databases.hpp"
#include "fake_driver.hpp"

namespace {

// Drains its pool in the end, so that no worker writes to the next test's log.
class fake {
 public:
  explicit fake(lendpool::options pool = {}, odbc::sql_options sql = {})
      : source("Driver=" FAKE_DRIVER ";Pwd={hunter2;}", std::move(pool), std::move(sql)) {
    change([](fake_database& db) {
      db.name = "Fake";
      db.state = "HY000";
      db.admits_death = false;
      db.counts_first = 0;
      db.log.clear();
    });
  }
  ~fake() { CHECK(source.pool().drain(30s)); }

  template <class Change>
  void change(Change how) {
    const std::lock_guard lock{db_.mutex};
    how(db_);
  }

  /// What has happened since the last call.
  std::string log() {
    const std::lock_guard lock{db_.mutex};
    return std::exchange(db_.log, {});
  }

  odbc::data_source source;

 private:
  fake_database& db_ = *static_cast<fake_database*>(
      ::dlsym(::dlopen(FAKE_DRIVER, RTLD_NOW | RTLD_LOCAL), "the_fake_database"));
};

}  // namespace

TEST_CASE("a probe rejects a dead connection that claims to be alive") {
  fake f{{.max_size = 1, .probe_after = 0s}};
  f.source.acquire().release();
  f.change([](fake_database& db) { ++db.restarts; });
  CHECK(f.source.acquire()->query_value<int>("SELECT 1") == 1);
  CHECK(f.source.stats().destroyed_for(lendpool::destroy_reason::probe_failed) == 1);
}

TEST_CASE("a connection that says it is dead is rejected with no round trip") {
  fake f{{.max_size = 1, .probe_after = 0s}};
  f.source.acquire().release();
  f.log();
  f.change([](fake_database& db) { ++db.restarts, db.admits_death = true; });
  f.source.acquire().release();
  CHECK(f.log().starts_with("disconnect;"));
  CHECK(f.source.stats().destroyed_for(lendpool::destroy_reason::probe_failed) == 1);
}

TEST_CASE("after HY000 a connection is probed before its next loan") {
  const bool through_plain_lease = GENERATE(false, true);
  fake f{{.max_size = 1, .probe_after = lendpool::never}};
  const auto fail = [&](const auto& c) {
    f.change([](fake_database& db) { ++db.restarts; });
    CHECK(!error_of([&] { return c->execute("SELECT 1"); }).connection_lost());
  };
  through_plain_lease ? fail(f.source.pool().acquire()) : fail(f.source.acquire());
  CHECK(f.source.acquire()->query_value<int>("SELECT 1") == 1);
}

TEST_CASE("fatal SQLSTATEs break the connection, and others do not") {
  const std::string state =
      GENERATE("08S01", "08007", "57P01", "57P02", "57P03", "01002", "23000", "40001", "57014");
  const bool fatal = state != "23000" && state != "40001" && state != "57014";
  fake f;
  f.change([&](fake_database& db) { db.state = state; });
  auto c = f.source.acquire();
  const auto error = error_of([&] { return c->execute("FAIL"); });
  CHECK(error.state() == state);
  CHECK(error.native_code() == 42);
  CHECK(error.connection_lost() == fatal);
  f.log();
  c.release();
  CHECK(f.source.pool().drain(30s));
  CHECK(f.source.stats().destroyed_for(lendpool::destroy_reason::broken) == (fatal ? 1 : 0));
  if (fatal) CHECK(f.log() == "disconnect;");
}

TEST_CASE("a return makes no call if the connection was not used") {
  fake f{{.max_size = 1, .probe_after = lendpool::never}};
  f.source.acquire().release();
  f.log();
  f.source.acquire().release();
  CHECK(f.log().empty());
}

TEST_CASE("a return rolls back before it restores any attribute, or disconnects") {
  const bool keep = GENERATE(false, true), natively = GENERATE(false, true);
  CAPTURE(keep, natively);
  fake f{{}, {.keep_session = keep}};
  auto c = f.source.acquire();
  c->set_read_only(true);
  if (natively) set_natively(c->native_handle(), SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_OFF);
  const auto unfinished = c->begin();
  c->execute("UPDATE something");
  f.log();
  c.release();
  const bool closes = natively && !keep;
  if (closes) CHECK(f.source.pool().drain(30s));
  // 101 is the access mode, and 102 is autocommit.
  const std::string log = f.log();
  CHECK(log.starts_with("rollback;attribute 102=1;ROLLBACK;"));
  CHECK(log.ends_with(closes     ? "disconnect;"
                      : natively ? "attribute 101=0;attribute 102=1;"
                                 : "attribute 101=0;"));
}

TEST_CASE("a discarded connection is rolled back, since a disconnect may commit") {
  fake f{{}, {.autocommit = false}};
  auto c = f.source.acquire();
  c->execute("UPDATE something");
  f.log();
  c.discard();
  CHECK(f.source.pool().drain(30s));
  CHECK(f.log().starts_with("rollback;"));
}

TEST_CASE("an unknown driver gets its settings as attributes") {
  fake f{{.create_timeout = 2500ms},
         {.read_only = true,
          .isolation = odbc::isolation::serializable,
          .query_timeout = 1100ms,
          .network_timeout = 7s}};
  f.change([](fake_database& db) { db.name = "Oracle"; });
  f.source.acquire().release();
  const std::string log = f.log();
  CAPTURE(log);
  for (const char* call : {"attribute 103=3;", "statement attribute 0=2;", "attribute 108=8;",
                           "attribute 101=1;", "attribute 113=7;", "SELECT 1 FROM DUAL;"}) {
    CHECK(contains(log, call));
  }
}

TEST_CASE("a value of unknown length is read in parts") {
  const std::size_t length = GENERATE(0U, 256U, 257U, 100'000U);
  std::string value;
  while (value.size() < length) value += std::to_string(value.size()) + "é東🚲";
  fake f;
  f.change([&](fake_database& db) { db.value = value; });
  CHECK((f.source.acquire()->query_value<std::string>("SELECT 1") == value));
  f.change([](fake_database& db) { db.value = "1"; });
}

TEST_CASE("an unknown database keeps a connection only after plain statements") {
  const auto closes = [](const std::function<void(odbc::connection&)>& use) {
    fake f{{.max_size = 1}};
    auto c = f.source.acquire();
    use(*c);
    c.release();
    f.source.acquire().release();
    return f.source.stats().created == 2;
  };
  for (const char* sql :
       {"SELECT COUNT(*), 'SET' FROM a WHERE b IN (1, 2)", "UPDATE a SET b = UPPER(c)",
        "INSERT INTO dbo.a (b) VALUES (1)", "WITH w (a) AS (SELECT 1) DELETE FROM b"}) {
    CAPTURE(sql);
    CHECK(!closes([&](odbc::connection& c) {
      c.set_read_only(false);
      auto transaction = c.begin();
      c.execute(sql);
      transaction.commit();
    }));
  }
  for (const char* sql : {"SET ROLE a", "ALTER SESSION SET a = 1", "SELECT 1 SET NOCOUNT ON",
                          "SELECT a INTO #b FROM c", "SELECT tenant.enter(1) FROM DUAL",
                          "SELECT 1; EXEC a", "{call a}", "BEGIN a := 1; END;", "SELECT @a := 1"}) {
    CAPTURE(sql);
    CHECK(closes([&](odbc::connection& c) { c.execute(sql); }));
  }
  CHECK(closes([](odbc::connection& c) { c.native_handle(); }));
}

TEST_CASE("an unknown database passes on no rows in a temporary table of init_sql") {
  fake f{{.max_size = 1}, {.init_sql = {"CREATE LOCAL TEMPORARY TABLE mine (a INT)"}}};
  for (const char* sql : {"SELECT a FROM mine", "INSERT INTO mine VALUES (1)"}) {
    f.source.acquire()->execute(sql);
    CHECK(f.source.stats().created == 1);
  }
  f.source.acquire().release();
  CHECK(f.source.stats().created == 2);
}

TEST_CASE("SQL Server gets wide text and its own savepoints, and its counts are passed over") {
  fake f;
  f.change([](fake_database& db) { db.name = "Microsoft SQL Server", db.counts_first = 2; });
  const auto c = f.source.acquire();
  CHECK(c->query_value<int>("INSERT INTO a VALUES (?, ?) SELECT 1", "東", std::string(5000, 'a')) ==
        1);
  // -9 is SQL_WVARCHAR, and -10 is SQL_WLONGVARCHAR.
  CHECK(contains(f.log(), "bind 東 as -9;bind " + std::string(30, 'a') + " as -10;"));
  const auto outer = c->begin();
  c->begin().rollback();
  CHECK(f.log().ends_with("SAVE TRANSACTION lendpool_2;ROLLBACK TRANSACTION lendpool_2;"));
  c->execute("ROLLBACK TRAN mine");
  CHECK(f.log() == "ROLLBACK TRAN mine;");
}

TEST_CASE("an unknown database gets a batch whole, unless it controls a transaction") {
  fake f;
  const auto c = f.source.acquire();
  f.log();
  c->execute("INSERT INTO a VALUES (1); SELECT SCOPE_IDENTITY();");
  CHECK(f.log() == "INSERT INTO a VALUES (1); SELECT SCOPE_IDENTITY();;");
  for (const char* sql :
       {"BEGIN TRAN; DELETE FROM a", "DELETE FROM a; COMMIT", "BEGIN TRAN DELETE FROM a",
        "BEGIN TRAN DROP TABLE a COMMIT", "COMMIT TRAN DROP TABLE a"}) {
    CAPTURE(sql);
    CHECK(STATE_OF(c->execute(sql)) == "HYC00");
  }
  CHECK(f.log().empty());
}

TEST_CASE("Oracle gets 64-bit integers as digits, and no DDL in half a transaction") {
  fake f;
  f.change([](fake_database& db) { db.name = "Oracle"; });
  const auto c = f.source.acquire();
  const auto transaction = c->begin();
  c->execute("INSERT INTO a VALUES (?)", INT64_MIN);
  CHECK(contains(f.log(), "bind -9223372036854775808 as 3;"));  // SQL_DECIMAL
  CHECK(STATE_OF(c->execute("DROP TABLE a")) == "25001");
}

TEST_CASE("an error that follows a result counts against its transaction") {
  fake f;
  const auto c = f.source.acquire();
  CHECK(STATE_OF(c->query("INSERT LATER")) == "23000");
  auto transaction = c->begin();
  CHECK(STATE_OF(c->query("SELECT LATER")) == "23000");
  CHECK(STATE_OF(transaction.commit()) == "40000");
}

TEST_CASE("a password that a driver quotes is masked") {
  fake f;
  f.change([](fake_database& db) { db.message = "cannot use hunter2; here"; });
  CHECK(contains(MESSAGE_OF(f.source.acquire()->execute("FAIL")), "cannot use *** here"));
}
