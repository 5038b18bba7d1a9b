#include <functional>
#include <future>

#include "databases.hpp"

TEST_CASE("a transaction rolls back unless it is committed") {
  FOR_EACH_DATABASE;
  const bool autocommit = GENERATE(true, false);
  table t{db};
  odbc::connection c{db.address(), {.autocommit = autocommit}};
  {
    const auto abandoned = c.begin();
    c.execute(t.insert(), 1);
  }
  auto undone = c.begin();
  c.execute(t.insert(), 2);
  undone.rollback();
  CHECK(STATE_OF(undone.commit()) == "25000");

  auto kept = c.begin();
  c.execute(t.insert(), 3);
  CHECK(t.ids().empty());
  kept.commit();
  CHECK(t.ids() == "3");
  CHECK(STATE_OF(kept.commit()) == "25000");

  c.execute(t.insert(), 4);
  CHECK(t.ids() == (autocommit ? "3 4" : "3"));
}

TEST_CASE("with autocommit off, only commit keeps work") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::data_source source{db.address(), {.max_size = 1}, {.autocommit = false}};
  for (int id = 1; id <= 4; ++id) {
    const auto c = source.acquire();
    c->execute(t.insert(), id);
    if (id == 2) c->rollback();
    if (id % 2 == 0) c->commit();
  }
  CHECK(t.ids() == "4");
  CHECK(source.stats().created == 1);
  CHECK(STATE_OF(t.outside.commit()) == "25000");
}

TEST_CASE("a transaction in which a statement failed commits nothing") {
  FOR_EACH_DATABASE;
  const bool autocommit = GENERATE(true, false);
  table t{db};
  odbc::connection c{db.address(), {.autocommit = autocommit}};
  auto transaction = c.begin();
  c.execute(t.insert(), 1);
  // On SQLite this one ends the transaction, behind the driver's back.
  CHECK_THROWS_AS(
      c.execute(db == sqlite ? t("INSERT OR ROLLBACK INTO @ VALUES (?)") : t.insert(), 1),
      odbc::sql_error);
  CHECK(STATE_OF(c.execute(t.insert(), 2)) == "25000");
  CHECK(STATE_OF(transaction.commit()) == "40000");
  CHECK(t.ids().empty());

  auto next = c.begin();
  c.execute(t.insert(), 3);
  next.commit();
  CHECK(t.ids() == "3");
}

TEST_CASE("a commit throws if other code's statement has aborted the transaction") {
  table t{postgresql};
  odbc::connection c{postgresql.address() + ";Protocol=7.4-0"};
  auto transaction = c.begin();
  c.execute(t.insert(), 1);
  CHECK(!run_natively(c.native_handle(), "SELECT 1 / 0"));
  CHECK(STATE_OF(transaction.commit()) == "25P02");
}

TEST_CASE("a commit that the database refuses throws") {
  FOR_EACH_OF(sqlite, postgresql);
  table parent{db};
  table child{db, parent("id INTEGER REFERENCES @ DEFERRABLE INITIALLY DEFERRED")};
  odbc::connection c{db.address() + (db == sqlite ? ";FKSupport=1" : ""),
                     {.autocommit = GENERATE(true, false)}};
  auto transaction = c.begin();
  c.execute(child.insert(), 1);
  CHECK_THROWS_AS(transaction.commit(), odbc::sql_error);
  CHECK(child.ids(c).empty());
}

TEST_CASE("an inner transaction can fail or be abandoned alone") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address(), {.autocommit = GENERATE(true, false)}};
  auto outer = c.begin();
  c.execute(t.insert(), 1);
  {
    const auto failing = c.begin();
    c.execute(t.insert(), 2);
    CHECK_THROWS_AS(c.execute(t.insert(), 1), odbc::sql_error);
  }
  auto inner = c.begin();
  c.execute(t.insert(), 3);
  CHECK(STATE_OF(outer.commit()) == "25000");
  inner.commit();
  CHECK(t.ids().empty());
  outer.commit();
  CHECK(t.ids() == "1 3");
}

TEST_CASE("an inner transaction cannot hide the loss of the outer one") {
  table t{sqlite};
  odbc::connection c{sqlite.address()};
  auto outer = c.begin();
  c.execute(t.insert(), 1);
  {
    const auto inner = c.begin();
    CHECK_THROWS_AS(c.execute(t("INSERT OR ROLLBACK INTO @ VALUES (1)")), odbc::sql_error);
  }
  CHECK(STATE_OF(c.execute(t.insert(), 2)) == "25000");
  CHECK(STATE_OF(outer.commit()) == "40000");
}

TEST_CASE("an error inside a textual BEGIN keeps all of it from being committed") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address()};
  const std::string begin =
      GENERATE("begin", "/* start */ BEGIN;", "other spelling", "inside a batch");
  CAPTURE(begin);
  if (begin == "other spelling") {
    c.execute(db.pick("BEGIN EXCLUSIVE", "START TRANSACTION", "SET autocommit = 0"));
  } else if (begin == "inside a batch") {
    c.execute(db.pick("SELECT 1; BEGIN", "SELECT 1; BEGIN", "/*!40000 BEGIN */"));
  } else {
    c.execute(begin);
  }
  c.execute(t.insert(), 1);
  CHECK_THROWS_AS(c.execute(t.insert(), 1), odbc::sql_error);
  CHECK(STATE_OF(c.execute(t.insert(), 2)) == "25000");
  CHECK(STATE_OF(c.execute("COMMIT")) == "40000");
  CHECK(t.ids(c).empty());

  for (const std::string& sql : {std::string("BEGIN"), t("INSERT INTO @ VALUES (3)")}) {
    if (sql != "BEGIN" || begin != "other spelling" || db != mariadb) c.execute(sql);
  }
  c.execute("SAVEPOINT mine");
  CHECK_THROWS_AS(c.execute(t.insert(), 3), odbc::sql_error);
  c.execute("ROLLBACK TO SAVEPOINT mine");
  CHECK(t.ids().empty());
  c.execute("COMMIT");
  CHECK(t.ids() == "3");
}

TEST_CASE("a script that fails between its BEGIN and its COMMIT leaves nothing") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address() + (db == mariadb ? ";OPTION=67108864" : "")};
  const std::string script = t("BEGIN; INSERT INTO @ VALUES (1); INSERT INTO @ VALUES ($); COMMIT");
  CHECK_THROWS_AS(c.execute(odbc::detail::replace_all(script, "$", "1")), odbc::sql_error);
  CHECK(t.ids(c).empty());
  c.execute(odbc::detail::replace_all(script, "$", "2"));
  CHECK(t.ids() == "1 2");
}

TEST_CASE("a script that fails after its BEGIN, and has no COMMIT, stays spoilt") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address() + (db == mariadb ? ";OPTION=67108864" : "")};
  const std::string script = t("BEGIN; INSERT INTO @ VALUES (?); INSERT INTO @ VALUES (?)");
  CHECK(STATE_OF(c.execute(script, 1)) == "07002");
  CHECK_THROWS_AS(c.execute(script, 1, 1), odbc::sql_error);
  CHECK(STATE_OF(c.execute(t.insert(), 2)) == "25000");
  CHECK(STATE_OF(c.execute("COMMIT")) == "40000");
  CHECK(c.execute(script + "; COMMIT", 3, 4) == 2);
  CHECK(t.ids() == "3 4");
}

TEST_CASE("an error in a script's second transaction spoils that transaction") {
  FOR_EACH_DATABASE;
  const bool autocommit = GENERATE(true, false);
  table t{db};
  odbc::connection c{db.address() + (db == mariadb ? ";OPTION=67108864" : ""),
                     {.autocommit = autocommit}};
  const std::string insert =
      t(autocommit ? "BEGIN; INSERT INTO @ VALUES (?);" : "INSERT INTO @ VALUES (?);");
  CHECK_THROWS_AS(c.execute(insert + "COMMIT;" + insert + t.insert(), 1, 2, 2), odbc::sql_error);
  CHECK(STATE_OF(c.execute("COMMIT")) == "40000");
  CHECK(t.ids() == "1");
}

TEST_CASE("a PostgreSQL batch is one transaction, and never commits one that it did not begin") {
  table t{postgresql};
  odbc::connection c{postgresql.address()};
  const std::string twice = t("INSERT INTO @ VALUES (?); INSERT INTO @ VALUES (?)");
  for (const char* end : {"", "; COMMIT"}) CHECK(STATE_OF(c.execute(twice + end, 1, 1)) == "23505");
  REQUIRE(run_natively(c.native_handle(), "BEGIN"));
  c.execute(twice, 1, 2);
  CHECK(t.ids().empty());
  c.execute("COMMIT");
  CHECK(t.ids() == "1 2");
}

TEST_CASE("text that would begin a transaction unannounced is refused") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address()};
  CHECK(STATE_OF(c.execute("SAVEPOINT a")) == "25000");
  c.execute("BEGIN");
  c.execute(t.insert(), 1);
  CHECK(STATE_OF(c.execute("COMMIT AND CHAIN")) == "HYC00");
  CHECK(STATE_OF(c.execute("COMMIT")) == "40000");
  CHECK(t.ids().empty());
}

TEST_CASE("after a textual COMMIT with autocommit off, work is still not committed") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address(), {.autocommit = false}};
  c.execute(t.insert(), 1);
  c.execute(db == sqlite ? "COMMIT; SAVEPOINT a; RELEASE a" : "COMMIT");
  c.execute(t.insert(), 2);
  CHECK(t.ids() == "1");
}

TEST_CASE("SQL text cannot end a guard's transaction") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address()};
  for (const char* sql : {"COMMIT", "rollback", "BEGIN"}) {
    auto transaction = c.begin();
    c.execute(t.insert(), 1);
    CHECK(STATE_OF(c.execute(sql)) == "25001");
    CHECK(STATE_OF(transaction.commit()) == "40000");
  }
  CHECK(t.ids().empty());
}

TEST_CASE("a statement that would commit half of a transaction is refused") {
  table t{mariadb};
  odbc::connection c{mariadb.address()};
  for (const char* sql : {"CREATE TABLE @_more (a INT)", "truncate @", "SET autocommit = 1",
                          "LOCK TABLES @ WRITE", "/*!40000 ALTER TABLE @ DISABLE KEYS */"}) {
    const auto transaction = c.begin();
    c.execute(t.insert(), 1);
    c.execute(t("CREATE TEMPORARY TABLE IF NOT EXISTS @_scratch (a INT)"));
    CHECK(STATE_OF(c.execute(t(sql))) == "25001");
  }
  c.execute("BEGIN");
  c.execute(t("CREATE TABLE @_more (a INT)"));
  c.execute(t.insert(), 2);
  c.execute("ROLLBACK");
  c.execute(t.insert(), 3);
  CHECK(t.ids() == "3");
}

TEST_CASE("a commit throws if a procedure or other code has rolled its work back") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address()};
  auto transaction = c.begin();
  c.execute(t.insert(), 1);
  CHECK(run_natively(c.native_handle(), "ROLLBACK"));
  CHECK(STATE_OF(transaction.commit()) == "40000");
  if (db != mariadb) return;
  c.execute(t("CREATE PROCEDURE @() ROLLBACK"));
  auto second = c.begin();
  c.execute(t.insert(), 1);
  CHECK(STATE_OF(c.execute(t("CALL @()"))) == "40000");
  CHECK(STATE_OF(second.commit()) == "40000");
}

TEST_CASE("an error after a procedure's rows is thrown by the query") {
  table t{mariadb};
  odbc::connection c{mariadb.address()};
  c.execute(
      t("CREATE PROCEDURE @(fails INT) BEGIN INSERT INTO @ VALUES (1); SELECT 'a', NULL; "
        "SELECT 'b'; IF fails THEN SIGNAL SQLSTATE '45000'; END IF; END"));
  auto failing = c.begin();
  CHECK(STATE_OF(c.query(t("CALL @(?)"), 1)) == "45000");
  CHECK(STATE_OF(failing.commit()) == "40000");
  CHECK(t.ids().empty());

  auto working = c.begin();
  auto rows = c.query(t("CALL @(?)"), 0);
  working.commit();
  REQUIRE(rows.next());
  CHECK((rows.get<std::string>(0) == "a" && rows.is_null(1) && !rows.next()));
  CHECK(t.ids() == "1");
}

TEST_CASE("an error in the middle of a fetch counts against its transaction") {
  table t{postgresql};
  odbc::connection c{postgresql.address() + ";UseDeclareFetch=1;Fetch=10"};
  auto transaction = c.begin();
  c.execute(t.insert(), 1);
  const char* const fails_late = "SELECT 1 / (50 - n) FROM generate_series(1, 99) n";
  CHECK(contains(MESSAGE_OF(c.query_value<int>(fails_late)), "fetch failed"));
  CHECK(STATE_OF(transaction.commit()) == "40000");
  CHECK(t.ids().empty());
}

TEST_CASE("an inner guard survives any error, and the outer one none") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address() + (db == postgresql ? ";Protocol=7.4-1" : "")};
  const std::function<void()> errors[] = {
      [&] { c.execute("nonsense here"); },
      [&] { c.query("SELECT nothing FROM nowhere WHERE 1 = ?", 1).close(); },
      [&] { c.prepare("SELECT nothing FROM nowhere WHERE 1 = ?").execute(1); },
      [&] { c.prepare(t.insert()).execute(1); },
      [&] { c.execute(t.insert(), 8, 9); },
      [&] { c.execute(t.insert(), UINT64_MAX); },
      [&] { c.execute(""); },
      [&] { c.execute("COMMIT"); }};
  for (const auto& fail : errors) {
    CAPTURE(&fail - errors);
    auto outer = c.begin();
    c.execute(t.insert(), 1);
    {
      const auto inner = c.begin();
      CHECK_THROWS_AS(fail(), odbc::sql_error);
    }
    CHECK(t.ids(c) == "1");
    CHECK_THROWS_AS(fail(), odbc::sql_error);
    CHECK(STATE_OF(outer.commit()) == "40000");
  }
}

TEST_CASE("neither begin nor a setter commits a transaction that SQL text began") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address()};
  c.execute("BEGIN");
  c.execute(t.insert(), 1);
  c.set_isolation(odbc::isolation::serializable);
  if (db == sqlite) {
    CHECK_THROWS_AS(c.begin(), odbc::sql_error);
  } else {
    const auto joined = c.begin();
  }
  CHECK(t.ids().empty());
  c.rollback();
  CHECK(t.ids(c).empty());
}

TEST_CASE("settings cannot change inside a transaction") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::connection c{db.address(), {.autocommit = false}};
  c.set_isolation(odbc::isolation::serializable);
  c.execute(t.insert(), 1);
  CHECK(STATE_OF(c.set_read_only(true)) == "25001");
  CHECK(t.ids().empty());
  c.rollback();
  c.set_read_only(true);
  CHECK_THROWS_AS(c.execute(t.insert(), 2), odbc::sql_error);
}

TEST_CASE("transactions on many threads all take effect") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::data_source source{db.address(), {.max_size = 3}};
  std::vector<std::future<void>> threads(8);
  for (int first = 0; first < 800; first += 100) {
    threads[static_cast<std::size_t>(first / 100)] = std::async(std::launch::async, [&, first] {
      for (int id = first; id < first + 20; ++id) {
        const auto c = source.acquire();
        auto transaction = c->begin();
        // A read before the write would deadlock two deferred SQLite transactions.
        static_cast<void>(c->query_value<int>(t("SELECT COUNT(*) FROM @")));
        c->execute(t.insert(), id);
        if (id % 2 == 0) transaction.commit();
      }
    });
  }
  for (auto& thread : threads) thread.get();
  CHECK(t.outside.query_value<int>(t("SELECT COUNT(*) FROM @")) == 80);
  CHECK(t.outside.query_value<int>(t("SELECT MAX(id % 2) FROM @")) == 0);
  CHECK(source.stats().created <= 3);
}
