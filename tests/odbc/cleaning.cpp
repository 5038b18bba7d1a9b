// The next borrower gets a session that it cannot tell from a new one.
#include "databases.hpp"

namespace {

// A change of the session, and a query that shows it.
struct trace {
  const char *change, *look;
};

std::string answer_to(odbc::connection& c, const std::string& sql) {
  try {
    return c.query_value<std::optional<std::string>>(sql).value_or("");
  } catch (const odbc::sql_error&) {
    return "an error";
  }
}

std::vector<trace> sqlite_traces() {
  return {
      {"PRAGMA case_sensitive_like = ON", "SELECT 'a' LIKE 'A'"},
      {"/* */ pragma foreign_keys = ON", "PRAGMA foreign_keys"},
      {"PRAGMA query_only = 1", "PRAGMA query_only"},
      {"PRAGMA synchronous = FULL", "PRAGMA synchronous"},
      {"PRAGMA journal_mode = OFF", "PRAGMA journal_mode"},
      {"PRAGMA locking_mode = EXCLUSIVE", "PRAGMA locking_mode"},
      {"PRAGMA max_page_count = 5000", "PRAGMA max_page_count"},
      {"PRAGMA temp_store = MEMORY", "PRAGMA temp_store"},
      {R"(CREATE TEMP TABLE "a""b" (n))", R"(SELECT count(*) FROM "a""b")"},
      {"CREATE VIEW temp.v AS SELECT 1", "SELECT * FROM v"},
      {"CREATE VIRTUAL TABLE temp.words USING fts5(a)", "SELECT count(*) FROM temp.sqlite_master"},
      {"CREATE TEMP TRIGGER g AFTER INSERT ON $ BEGIN SELECT 1; END",
       "SELECT count(*) FROM temp.sqlite_master"},
      {"ATTACH ':memory:' AS more", "SELECT count(*) FROM more.sqlite_master"},
      {"INSERT INTO $ VALUES (NULL)", "SELECT last_insert_rowid()"}};
}

std::vector<trace> postgresql_traces() {
  const char* const tenant = "SELECT current_setting('app.tenant', true)";
  return {{"SET app.tenant = 'a'", tenant},
          {"SELECT $_enter()", tenant},
          {"INSERT INTO $ VALUES (1)", tenant},
          {"SELECT 1; BEGIN; SET LOCAL app.tenant = 'a'", tenant},
          {"SET ROLE guest", "SELECT current_user"},
          {"SET DateStyle = 'German'", "SELECT '2020-01-02'::date::text"},
          {"SET extra_float_digits = -3", "SELECT 0.1::float8 + 0.2"},
          {"SET client_encoding = 'LATIN1'", "SHOW client_encoding"},
          {"SET default_transaction_read_only = on", "SHOW transaction_read_only"},
          {"SELECT 1 AS n INTO TEMP scratch", "SELECT count(*) FROM scratch"},
          {"SELECT pg_advisory_lock(7)",
           "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"},
          {"PREPARE mine AS SELECT 1", "SELECT count(*) FROM pg_prepared_statements"},
          {"DECLARE mine CURSOR WITH HOLD FOR SELECT 1",
           "SELECT count(*) FROM pg_cursors WHERE name = 'mine'"},
          {"LISTEN news", "SELECT count(*) FROM pg_listening_channels()"},
          {"SELECT nextval('$_ids')", "SELECT lastval()"}};
}

std::vector<trace> mariadb_traces() {
  return {{"SET @tenant = 'a'", "SELECT @tenant"},
          {"SELECT @tenant := 'a'", "SELECT @tenant"},
          {"SELECT $_enter()", "SELECT @tenant"},
          {"SELECT $_assign()", "SELECT @tenant"},
          {"DELETE FROM $", "SELECT @tenant"},
          {"SELECT $_zone()", "SELECT @@time_zone"},
          {"SET foreign_key_checks = 0", "SELECT @@foreign_key_checks"},
          {"SET sql_mode = 'ANSI'", "SELECT @@sql_mode"},
          {"SET sql_select_limit = 0", "SELECT 1"},
          {"SET completion_type = 'CHAIN'", "SELECT @@completion_type"},
          {"SET ROLE visitor", "SELECT CURRENT_ROLE()"},
          {"USE other", "SELECT DATABASE()"},
          {"LOCK TABLES $_more READ", "SELECT count(*) >= 0 FROM $"},
          {"CREATE TEMPORARY TABLE scratch (n int)", "SELECT count(*) FROM scratch"},
          {"SELECT GET_LOCK('mine', 30)", "SELECT IS_USED_LOCK('mine') <=> CONNECTION_ID()"},
          {"INSERT INTO $ VALUES (NULL)", "SELECT LAST_INSERT_ID()"}};
}

// Routines that change the session from inside a plain statement.
std::vector<const char*> routines(database db) {
  if (db == sqlite) return {};
  if (db == postgresql) {
    return {"CREATE SEQUENCE $_ids",
            "CREATE FUNCTION $_enter() RETURNS text RETURN set_config('app.tenant', 'a', false)",
            "CREATE FUNCTION $_g() RETURNS trigger LANGUAGE plpgsql AS "
            "'BEGIN PERFORM $_enter(); RETURN NULL; END'",
            "CREATE TRIGGER g BEFORE INSERT ON $ EXECUTE FUNCTION $_g()"};
  }
  return {"CREATE TABLE $_more (n INT)",
          "CREATE FUNCTION $_enter() RETURNS INT BEGIN SET @tenant = 'a'; RETURN 1; END",
          "CREATE FUNCTION $_assign() RETURNS INT RETURN @tenant := 1",
          "CREATE FUNCTION $_zone() RETURNS INT BEGIN SET time_zone = '+03:00'; RETURN 1; END",
          "CREATE TRIGGER $_g AFTER DELETE ON $ FOR EACH ROW SELECT 'a' INTO @tenant"};
}

}  // namespace

TEST_CASE("no change of the session reaches the next borrower") {
  FOR_EACH_DATABASE;
  const bool natively = GENERATE(false, true);
  table t{db, db.pick("id INTEGER PRIMARY KEY", "id INTEGER", "id SERIAL")};
  const auto named = [&](const char* sql) { return odbc::detail::replace_all(sql, "$", t.name); };
  for (const char* sql : routines(db)) t.outside.execute(named(sql));
  if (db == postgresql) postgres_server().sql("GRANT guest TO app");
  if (db == mariadb) {
    mariadb_server().sql("CREATE ROLE IF NOT EXISTS visitor; GRANT visitor TO app");
    t.outside.execute(t.insert(), 1);
  }
  odbc::data_source source{db.address(), {.max_size = 1}};
  for (const auto& [change, look] : db == sqlite       ? sqlite_traces()
                                    : db == postgresql ? postgresql_traces()
                                                       : mariadb_traces()) {
    CAPTURE(natively, change);
    odbc::connection fresh{db.address()};
    const std::string usual = answer_to(fresh, named(look));
    auto c = source.acquire();
    natively ? static_cast<void>(run_natively(c->native_handle(), named(change)))
             : static_cast<void>(c->execute(named(change)));
    // Looking could itself be what makes the adapter close the connection, so only one pass does.
    if (natively) CHECK(answer_to(*c, named(look)) != usual);
    c.release();
    c = source.acquire();
    CHECK(answer_to(*c, named(look)) == usual);
  }
  if (db != mariadb) CHECK(source.stats().created == 1);
  if (db == mariadb) t.outside.execute(t("DROP TABLE @"));
}

TEST_CASE("plain queries and transactions keep their connection") {
  FOR_EACH_DATABASE;
  table t{db, "id INTEGER PRIMARY KEY, n INTEGER"};
  if (db == mariadb) {
    t.outside.execute(
        t("CREATE TRIGGER @ BEFORE INSERT ON @ FOR EACH ROW BEGIN DECLARE a INT; "
          "SET a = 1; SET NEW.n = a; END"));
  }
  odbc::data_source source{db.address(),
                           {.max_size = 1},
                           {.autocommit = GENERATE(true, false),
                            .isolation = odbc::isolation::serializable,
                            .query_timeout = 20s}};
  for (int id = 0; id < 4; ++id) {
    const auto c = source.acquire();
    c->set_read_only(false);
    auto transaction = c->begin();
    c->prepare(t("INSERT INTO @ (id) VALUES (?)")).execute(id);
    c->begin().rollback();
    CHECK(c->query_value<int>(t("SELECT max(id) + sign(0) FROM @ WHERE 'a@b' <> ?"), "SET") == id);
    if (id == 3) CHECK_THROWS_AS(c->execute(t("INSERT INTO @ VALUES (0, 0)")), odbc::sql_error);
    if (id < 2) transaction.commit();
  }
  CHECK(t.ids() == "0 1");
  CHECK(source.stats().created == 1);
}

TEST_CASE("on MySQL, a user who may see its variables keeps the connection after a procedure") {
  mariadb_server().sql(
      "CREATE USER IF NOT EXISTS seer IDENTIFIED BY 'secret'; GRANT ALL ON app.* TO seer; "
      "GRANT SELECT ON performance_schema.user_variables_by_thread TO seer");
  table t{mariadb};
  t.outside.execute(t("CREATE PROCEDURE @(n INT) IF n THEN SELECT 1 INTO ") + "@a; END IF");
  odbc::data_source source{mariadb.address() + ";Uid=seer", {.max_size = 1}};
  for (const int assigns : {0, 0, 1}) source.acquire()->execute(t("CALL @(?)"), assigns);
  CHECK(source.stats().created == 1);
  CHECK(!source.acquire()->query_value<std::optional<int>>("SELECT @a"));
}

TEST_CASE("every borrower finds what init_sql set, and what it wrote is there once") {
  FOR_EACH_DATABASE;
  table t{db, "id INTEGER"};
  odbc::data_source source{
      db.address(),
      {.max_size = 1},
      {.init_sql = {db.pick("PRAGMA foreign_keys = 1", "SET app.tenant = 1", "SET @tenant = 1"),
                    t("INSERT INTO @ VALUES (1)"), "CREATE TEMPORARY TABLE mine (id INTEGER)",
                    "INSERT INTO mine VALUES (5)"}}};
  for (int loan = 0; loan < 4; ++loan) {
    const auto c = source.acquire();
    CHECK(c->query_value<int>(
              db.pick("PRAGMA foreign_keys", "SHOW app.tenant", "SELECT @tenant")) == 1);
    CHECK(c->query_value<int>("SELECT SUM(id) FROM mine") == 5);
    if (loan == 1) c->execute("INSERT INTO mine VALUES (6)");
    if (loan == 2) c->execute(db.pick("PRAGMA foreign_keys = 0", "RESET ALL", "SET @tenant = 2"));
  }
  CHECK(t.outside.query_value<std::uint64_t>(t("SELECT COUNT(*) FROM @")) ==
        source.stats().created);
  if (db != mariadb) CHECK(source.stats().created == 1);
}

TEST_CASE("init_sql that writes inside a function is not run twice on one connection") {
  table t{postgresql, "id INTEGER"};
  t.outside.execute(
      t("CREATE FUNCTION @_log() RETURNS void BEGIN ATOMIC "
        "INSERT INTO @ VALUES (pg_backend_pid()); END"));
  odbc::data_source source{
      postgresql.address(), {.max_size = 1}, {.init_sql = {t("SELECT @_log()")}}};
  for (int loan = 0; loan < 2; ++loan) source.acquire()->execute("SELECT 1");
  CHECK(t.outside.query_value<bool>(t("SELECT COUNT(*) = COUNT(DISTINCT id) FROM @")));
}

TEST_CASE("the driver's ConnSettings outlast a reset") {
  odbc::data_source source{postgresql.address() + ";ConnSettings={SET app.tenant = 'a'}",
                           {.max_size = 1}};
  source.acquire()->execute("SET app.tenant = 'b'");
  CHECK(source.acquire()->query_value<std::string>("SHOW app.tenant") == "a");
}

TEST_CASE("cleaning never loses an in-memory database") {
  const std::string name =
      GENERATE(":memory:", "file:a?mode=memory", "file::memory:?cache=shared", "file:");
  CAPTURE(name);
  odbc::data_source source{
      "Driver=SQLite3;Database=" + name,
      {.max_size = 1},
      {.autocommit = GENERATE(true, false),
       .init_sql = {"CREATE TABLE kept (id INTEGER PRIMARY KEY)", "ATTACH ':memory:' AS own",
                    "CREATE TABLE own.too AS SELECT 1"}}};
  for (const auto& [change, look] : sqlite_traces()) {
    CAPTURE(change);
    const auto c = source.acquire();
    CHECK(c->query_value<int>("SELECT COUNT(*) FROM own.too") == 1);
    set_natively(c->native_handle(), SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_ON);
    c->execute("INSERT INTO kept VALUES (NULL)");
    c->execute(odbc::detail::replace_all(change, "$", "kept"));
  }
  CHECK(source.acquire()->query_value<std::size_t>("SELECT COUNT(*) FROM kept") ==
        sqlite_traces().size() + 1);
  CHECK(source.stats().created == 1);
}

TEST_CASE("every PRAGMA of this SQLite is either restored or holds nothing for a connection") {
  const std::string known =
      ' ' + std::string(odbc::detail::connection_pragmas) +
      // These belong to the file or the process, or only report or act.
      " application_id auto_vacuum default_cache_size encoding page_size schema_version "
      "user_version hard_heap_limit soft_heap_limit temp_store_directory collation_list "
      "compile_options data_version database_list foreign_key_check foreign_key_list "
      "freelist_count function_list incremental_vacuum index_info index_list index_xinfo "
      "integrity_check module_list optimize page_count pragma_list quick_check shrink_memory "
      "table_info table_list table_xinfo wal_checkpoint ";
  odbc::connection c{sqlite.address()};
  for (const odbc::row& row : c.query("PRAGMA pragma_list")) {
    CHECK(contains(known, ' ' + row.get<std::string>(0) + ' '));
  }
}

TEST_CASE("the SQLite driver's options do not defeat pooling") {
  const std::string option =
      GENERATE("StepAPI=1", "NoTXN=1", "ShortNames=1", "LongNames=1", "NoCreat=1", "NoWCHAR=1",
               "FKSupport=1", "JournalMode=TRUNCATE", "BigInt=1", "JDConv=1");
  const bool autocommit = GENERATE(true, false);
  CAPTURE(option, autocommit);
  table t{sqlite};
  odbc::data_source source{
      sqlite.address() + ';' + option, {.max_size = 1}, {.autocommit = autocommit}};
  for (int id = 1; id <= 3; ++id) {
    const auto c = source.acquire();
    auto transaction = c->begin();
    c->execute(t.insert(), id);
    if (id != 2) transaction.commit();
    if (id == 3) CHECK(c->execute(t("WITH a AS (SELECT 1) UPDATE @ SET id = id")) == 2);
    c->execute("PRAGMA recursive_triggers = 1");
    CHECK(c->query(t("SELECT * FROM @")).next());
  }
  CHECK(t.ids() == "1 3");
  CHECK(source.acquire()->query_value<int>("PRAGMA recursive_triggers") == 0);
  CHECK(source.stats().created == 1);
}

TEST_CASE("with keep_session, a return rolls back and undoes the setters, and nothing else") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::data_source source{db.address(), {.max_size = 1}, {.keep_session = true}};
  source.acquire()->execute("CREATE TEMPORARY TABLE mine (id INTEGER)");
  source.acquire()->set_read_only(true);
  {
    const auto c = source.acquire();
    c->execute("BEGIN");
    c->execute(t.insert(), 1);
  }
  source.acquire()->execute(t.insert(), 2);
  CHECK(source.acquire()->query_value<int>("SELECT COUNT(*) FROM mine") == 0);
  CHECK(t.ids() == "2");
}

TEST_CASE("cleaning begins no transaction, whose snapshot the next borrower would get") {
  FOR_EACH_SERVER;
  table t{db};
  odbc::data_source source{db.address() + GENERATE("", ";UseDeclareFetch=1;Fetch=1"),
                           {.max_size = 1},
                           {.autocommit = GENERATE(true, false),
                            .isolation = odbc::isolation::repeatable_read,
                            .keep_session = GENERATE(false, true)}};
  for (int id = 1; id <= 3; ++id) {
    t.outside.execute(t.insert(), id);
    const auto c = source.acquire();
    CHECK(c->query_value<int>(t("SELECT id + sign(0) FROM @ ORDER BY id DESC")) == id);
    c->execute(t("DELETE FROM @ WHERE id = 0"));
  }
  if (db == mariadb) {
    CHECK_NOTHROW(source.acquire()->execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED"));
  }
}

TEST_CASE("a return takes few round trips") {
  FOR_EACH_SERVER;
  const bool keep = GENERATE(false, true), autocommit = GENERATE(true, false);
  CAPTURE(keep, autocommit);
  servers::tcp_proxy proxy{db.port()};
  odbc::data_source source{db.address(proxy.port()),
                           {.max_size = 1, .probe_after = lendpool::never},
                           {.autocommit = autocommit, .keep_session = keep}};
  auto c = source.acquire();
  CHECK(c->query_value<std::string>("SELECT ?", "false") == "false");
  const int before = proxy.round_trips();
  c.release();
  // MySQL's driver prepares each query in a round trip of its own.
  const int cleaning = db == postgresql ? 1 : on_mysql() ? 4 : 2;
  CHECK(proxy.round_trips() - before <= (keep ? 0 : cleaning) + (autocommit ? 0 : 1));
}
