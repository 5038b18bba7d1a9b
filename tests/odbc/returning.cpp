// What one borrower must not leave to the next, and the settings that each must find.
#include "databases.hpp"

namespace {

std::string isolation_of(database db, const odbc::lease& c) {
  const auto name = c->query_value<std::string>(
      db.pick("SELECT 'serializable'", "SHOW transaction_isolation",
              on_mysql() ? "SELECT @@transaction_isolation" : "SELECT @@tx_isolation"));
  return odbc::detail::replace_all(odbc::detail::lower(name), "-", " ");
}

// MySQL shows the tests' user no variables, so what other code or a procedure did is unknown.
bool lost_sight(database db, bool opaque) { return db == mariadb && on_mysql() && opaque; }

bool can_write(const odbc::lease& c, const table& t) {
  try {
    c->execute(t("DELETE FROM @"));
    return true;
  } catch (const odbc::sql_error& error) {
    CHECK(contains(odbc::detail::lower(error.what()), "read"));
    return false;
  }
}

}  // namespace

TEST_CASE("a return rolls back, however the transaction began") {
  FOR_EACH_DATABASE;
  const std::string how =
      GENERATE("text", "native text", "attribute", "text, then attribute", "failed", "exception");
  CAPTURE(how);
  table t{db};
  odbc::data_source source{db.address(), {.max_size = 1}};
  try {
    const auto c = source.acquire();
    if (how == "attribute") {
      REQUIRE(set_natively(c->native_handle(), SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_OFF));
      REQUIRE(run_natively(c->native_handle(), t("INSERT INTO @ VALUES (1)")));
    } else if (how == "native text") {
      REQUIRE(run_natively(c->native_handle(), "BEGIN"));
      REQUIRE(run_natively(c->native_handle(), t("INSERT INTO @ VALUES (1)")));
    } else {
      c->execute(db == mariadb && how == "exception" ? "SET autocommit = 0" : "BEGIN");
      c->execute(t.insert(), 1);
    }
    // On PostgreSQL the borrower's own call would commit.
    if (how == "text, then attribute" && db != postgresql) {
      REQUIRE(set_natively(c->native_handle(), SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_OFF));
    }
    if (how == "failed") CHECK_THROWS_AS(c->execute(t.insert(), 1), odbc::sql_error);
    if (how == "exception") throw std::domain_error("the borrower gives up");
  } catch (const std::domain_error&) {
  }
  const auto next = source.acquire();
  CHECK(t.ids(*next).empty());
  next->execute(t.insert(), 2);
  CHECK(t.ids() == "2");
  const bool set_a_variable = db == mariadb && (contains(how, "attribute") || how == "exception");
  CHECK(source.stats().created ==
        (set_a_variable || lost_sight(db, contains(how, "native")) ? 2 : 1));
}

TEST_CASE("a textual COMMIT with autocommit off does not switch it on for the next borrower") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::data_source source{db.address(), {.max_size = 1}, {.autocommit = false}};
  {
    const auto c = source.acquire();
    c->execute(t.insert(), 1);
    c->execute("COMMIT");
  }
  source.acquire()->execute(t.insert(), 2);
  CHECK(t.ids() == "1");
  CHECK(source.stats().created == 1);
}

TEST_CASE("closing a connection rolls back and frees its locks") {
  FOR_EACH_DATABASE;
  const bool broken = GENERATE(false, true);
  table t{db};
  odbc::data_source source{db.address(), {.max_size = 1}, {.autocommit = false}};
  auto c = source.acquire();
  c->execute(t.insert(), 1);
  const auto still_open = c->query(t("SELECT id FROM @"));
  broken ? c.report_broken() : c.discard();
  t.outside.execute(t.insert(), 1);
  CHECK(t.ids() == "1");
}

TEST_CASE("a return restores the isolation level") {
  FOR_EACH_SERVER;
  const std::string how = GENERATE("setter", "attribute", "text");
  const bool configured = GENERATE(false, true);
  CAPTURE(how, configured);
  odbc::sql_options sql;
  if (configured) sql.isolation = odbc::isolation::read_uncommitted;
  odbc::data_source source{db.address(), {.max_size = 1}, sql};
  const std::string usual =
      configured ? "read uncommitted" : db.pick("", "read committed", "repeatable read");
  // Twice, since a driver that believes in the wrong level skips the second change.
  for (int loan = 0; loan < 2; ++loan) {
    const auto c = source.acquire();
    CHECK(isolation_of(db, c) == usual);
    if (how == "setter") c->set_isolation(odbc::isolation::serializable);
    if (how == "attribute")
      set_natively(c->native_handle(), SQL_ATTR_TXN_ISOLATION, SQL_TXN_SERIALIZABLE);
    if (how == "text") {
      c->execute(db.pick("",
                         "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE",
                         "SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE"));
    }
    CHECK(isolation_of(db, c) == "serializable");
  }
  CHECK(source.stats().created == (db == mariadb && how != "setter" ? 2 : 1));
}

TEST_CASE("a return restores the server's own default isolation, whatever the driver assumes") {
  mariadb_server().sql("SET GLOBAL TRANSACTION ISOLATION LEVEL READ COMMITTED");
  odbc::data_source source{mariadb.address(), {.max_size = 1}, {.keep_session = true}};
  auto c = source.acquire();
  mariadb_server().sql("SET GLOBAL TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  CHECK(set_natively(c->native_handle(), SQL_ATTR_TXN_ISOLATION, SQL_TXN_SERIALIZABLE));
  c.release();
  CHECK(isolation_of(mariadb, source.acquire()) == "read committed");
}

TEST_CASE("read_only refuses writes, and a return restores it") {
  FOR_EACH_DATABASE;
  const bool read_only = GENERATE(false, true);
  table t{db};
  odbc::data_source source{db.address(), {.max_size = 1}, {.read_only = read_only}};
  for (int loan = 0; loan < 2; ++loan) {
    const auto c = source.acquire();
    CHECK(can_write(c, t) == !read_only);
    c->begin().commit();
    c->set_read_only(!read_only);
    CHECK(can_write(c, t) == read_only);
    c->begin().commit();
  }
  CHECK(source.stats().created == 1);
}

TEST_CASE("a return restores the catalog, and statements follow it") {
  const bool by_text = GENERATE(false, true);
  mariadb_server().sql(
      "DROP TABLE IF EXISTS app.place, other.place; CREATE TABLE app.place SELECT 'app' AS name;"
      "CREATE TABLE other.place SELECT 'other' AS name");
  odbc::data_source source{mariadb.address(), {.max_size = 1}, {.catalog = "other"}};
  for (int loan = 0; loan < 2; ++loan) {
    const auto c = source.acquire();
    const odbc::statement place = c->prepare("SELECT name FROM place");
    CHECK(place.query().begin()->get<std::string>(0) == "other");
    by_text ? static_cast<void>(c->execute("USE app")) : c->set_catalog("app");
    CHECK(place.query().begin()->get<std::string>(0) == "app");
  }
  CHECK(source.stats().created == (by_text ? 2 : 1));
}

TEST_CASE("a connection whose settings cannot be restored is replaced") {
  odbc::data_source source{mariadb.address() + ";Database=", {.max_size = 1}};
  source.acquire()->execute("USE other");
  CHECK(!source.acquire()->query_value<std::optional<std::string>>("SELECT DATABASE()"));
  CHECK(source.stats().destroyed_for(lendpool::destroy_reason::reset_failed) == 1);
}

TEST_CASE("a setting that the driver would ignore is refused") {
  CHECK(STATE_OF(odbc::connection{postgresql.address(), {.catalog = "other"}}) == "HYC00");
  CHECK(STATE_OF(odbc::connection{sqlite.address(), {.catalog = "other"}}) == "HYC00");
  CHECK(STATE_OF(odbc::connection{mariadb.address(), {.schema = "other"}}) == "HYC00");
  CHECK_NOTHROW(odbc::connection{postgresql.address(), {.catalog = "app"}});
  CHECK_NOTHROW(odbc::connection{sqlite.address(), {.isolation = odbc::isolation::read_committed}});
  const auto error = error_of<lendpool::options_error>([] {
    return odbc::data_source{sqlite.address(), {}, {.query_timeout = 0s}};
  });
  CHECK(std::string(error.field()) == "query_timeout");
}

TEST_CASE("a return restores PostgreSQL's schema, role, timeout and row limit") {
  postgres_server().sql("GRANT guest TO app");
  odbc::data_source source{postgresql.address(),
                           {.max_size = 1},
                           {.schema = "\"it's ?\", public", .query_timeout = 20s}};
  {
    const auto c = source.acquire();
    c->execute("SET search_path = pg_temp; SET statement_timeout = 0; SET ROLE guest");
    CHECK(set_natively(c->native_handle(), SQL_ATTR_MAX_ROWS, 1));
    CHECK(set_natively(c->native_handle(), SQL_ATTR_QUERY_TIMEOUT, 3));
    c->execute("SELECT 1");
  }
  const auto c = source.acquire();
  CHECK(c->query_value<std::string>("SHOW search_path") == "\"it's ?\", public");
  CHECK(c->query_value<std::string>("SHOW statement_timeout") == "20s");
  CHECK(c->query_value<std::string>("SELECT current_user") == "app");
  auto rows = c->query("SELECT generate_series(1, 2)");
  CHECK((rows.next() && rows.next()));
  CHECK(source.stats().created == 1);
}

TEST_CASE("init_sql runs once, and reset_sql after each loan that used the connection") {
  FOR_EACH_DATABASE;
  table t{db, "id INTEGER"};
  odbc::data_source source{db.address(),
                           {.max_size = 1},
                           {.autocommit = GENERATE(true, false),
                            .init_sql = {t("INSERT INTO @ VALUES (1)")},
                            .reset_sql = {t("INSERT INTO @ VALUES (2)")}}};
  source.acquire().release();
  CHECK(t.ids() == "1");
  source.acquire()->execute("SELECT 1");
  CHECK(t.ids() == "1 2");
  static_cast<void>(source.acquire()->native_handle());
  source.acquire().release();
  CHECK(t.ids() == (lost_sight(db, true) ? "1 1 2 2" : "1 2 2"));
}

TEST_CASE("DISCARD ALL as reset_sql keeps the settings of the adapter and of the driver") {
  odbc::data_source source{postgresql.address(),
                           {.max_size = 1},
                           {.autocommit = false,
                            .isolation = odbc::isolation::serializable,
                            .reset_sql = {"DISCARD ALL"},
                            .keep_session = GENERATE(false, true)}};
  const char* const digits = "SELECT current_setting(?)";
  const auto before = source.acquire()->query_value<std::string>(digits, "extra_float_digits");
  for (int loan = 0; loan < 2; ++loan) {
    const auto c = source.acquire();
    CHECK(c->query_value<std::string>(digits, "extra_float_digits") == before);
    CHECK(isolation_of(postgresql, c) == "serializable");
    c->execute("CREATE TEMPORARY TABLE left_over (id INTEGER)");
    c->commit();
  }
  CHECK(source.stats().created == 1);
}

TEST_CASE("neither a probe nor a return leaves a session idle in a transaction") {
  odbc::data_source source{
      postgresql.address(), {.max_size = 1, .probe_after = 0s}, {.autocommit = false}};
  const std::string state = "SELECT state FROM pg_stat_activity WHERE pid = " +
                            std::to_string(postgresql.session_of(source.acquire()));
  CHECK(postgres_server().sql(state) == "idle");
  const std::uint64_t probes = source.stats().probes;
  const auto c = source.acquire();
  CHECK(source.stats().probes > probes);
  CHECK(postgres_server().sql(state) == "idle");
}

TEST_CASE("query_timeout ends a slow statement, and the connection goes on") {
  FOR_EACH_SERVER;
  odbc::connection c{db.address(), {.query_timeout = 300ms}};
  // MySQL reports no error if all that it interrupts is a lone SLEEP.
  const char* const slow = "SELECT 1 FROM (SELECT 1 UNION SELECT 2) t WHERE SLEEP(60) = 0";
  const auto error = error_of([&] { return c.query(db.pick("", "SELECT pg_sleep(60)", slow)); });
  CHECK(error.state() == db.pick("", "57014", on_mysql() ? "HY000" : "HY018"));
  CHECK(c.query_value<int>("SELECT 1") == 1);
}

TEST_CASE("on SQLite, query_timeout ends the wait for a lock") {
  const std::string address = "Driver=SQLite3;Database=" + scratch_folder() / "locked.db";
  odbc::connection holder{address}, waiter{address, {.query_timeout = 20ms}};
  const auto lock = holder.begin();
  CHECK(contains(MESSAGE_OF(waiter.begin()), "locked"));
}
