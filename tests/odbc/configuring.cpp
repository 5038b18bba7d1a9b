// Settings files, JDBC URLs, and the example program that takes them.
#include <sstream>

#include "databases.hpp"

namespace {

using lendpool::dialect;

odbc::configuration configured(const std::string& text, dialect names = dialect::hikari) {
  std::istringstream file{text};
  return odbc::configure(lendpool::read_settings(file, names));
}

std::string refusal_of(const std::string& text) {
  return error_of<lendpool::settings_error>([&] { return configured(text); }).what();
}

std::string translated(const char* url) {
  std::string all;
  for (const auto& endpoint : odbc::configure(url).endpoints) {
    all += (all.empty() ? "" : " | ") + endpoint.text_with_secrets();
  }
  return all;
}

std::string jdbc_url(database db) {
  if (db == sqlite) return "jdbc:sqlite:" + scratch_folder() / "app.db";
  return db.pick("", "jdbc:postgresql", "jdbc:mysql") +
         ("://127.0.0.1:" + std::to_string(db.port()) + "/app");
}

}  // namespace

TEST_CASE("each dialect gives the adapter its SQL settings") {
  const auto [names, text] = GENERATE(Catch::Generators::table<dialect, const char*>({
      {dialect::hikari,
       "jdbcUrl=Driver=X\nusername=u\npassword=p;w\nmaximumPoolSize=3\nautoCommit=false\n"
       "readOnly=true\ntransactionIsolation=TRANSACTION_SERIALIZABLE\ncatalog=c\n"
       "connectionInitSql=SET a=';'; SET b=2\nconnectionTestQuery=SELECT 2\n"},
      {dialect::dbcp,
       "url=Driver=X\nusername=u\npassword=p;w\nmaxTotal=3\ndefaultAutoCommit=false\n"
       "defaultReadOnly=true\ndefaultTransactionIsolation=SERIALIZABLE\ndefaultCatalog=c\n"
       "connectionInitSqls=SET a=';'; SET b=2\nvalidationQuery=SELECT 2\n"},
      {dialect::druid,
       "url=Driver=X\nusername=u\npassword=p;w\nmaxActive=3\ndefaultAutoCommit=false\n"
       "defaultReadOnly=true\ndefaultTransactionIsolation=8\ndefaultCatalog=c\n"
       "initConnectionSqls=SET a=';'; SET b=2\nvalidationQuery=SELECT 2\n"},
      {dialect::native,
       "connection_string=Driver=X\nuser=u\npassword=p;w\nmax_size=3\nautocommit=false\n"
       "read_only=true\nisolation=serializable\ncatalog=c\n"
       "init_sql=SET a=';'; SET b=2\nvalidation_query=SELECT 2\n"},
  }));
  const odbc::configuration config = configured(text, names);
  CHECK(config.endpoints.at(0).text_with_secrets() == "Driver=X;Uid=u;Pwd={p;w}");
  CHECK(config.pool.max_size == 3);
  CHECK(!config.sql.autocommit);
  CHECK(config.sql.read_only);
  CHECK(config.sql.isolation == odbc::isolation::serializable);
  CHECK(config.sql.catalog == "c");
  CHECK(config.sql.init_sql == std::vector<std::string>{"SET a=';'", "SET b=2"});
  CHECK(config.sql.validation_query == "SELECT 2");
  CHECK(config.unused.empty());
}

TEST_CASE("timeouts and the schema come from the file") {
  const auto native = configured(
      "connection_string=Driver=X\nlogin_timeout=3s\nquery_timeout=1m\nstatement_cache=5\n"
      "reset_sql=DISCARD ALL\nmax_lifetime=5m",
      dialect::native);
  CHECK(native.sql.login_timeout == lendpool::duration{3s});
  CHECK(native.sql.query_timeout == 60s);
  CHECK(native.unused.at(0).key == "statement_cache");
  CHECK(native.sql.reset_sql == std::vector<std::string>{"DISCARD ALL"});
  CHECK(native.eviction.max_lifetime == 5min);
  CHECK(configured("url=Driver=X\nsocketTimeout=2500", dialect::druid).sql.network_timeout ==
        2500ms);
  CHECK(configured("url=Driver=X\ndefaultSchema=s", dialect::dbcp).sql.schema == "s");
  CHECK(configured("jdbcUrl=Driver=X\nschema=s").sql.schema == "s");
}

TEST_CASE("a placeholder is never sent to the server, and the program can fill it in") {
  const std::string text = "jdbcUrl=Driver=X\npassword=${DB_PASSWORD}\nserver.port=${PORT}";
  CHECK(refusal_of(text).find("password has a ${...} placeholder") != std::string::npos);
  CHECK(refusal_of("jdbcUrl=${DB_URL}").find("placeholder") != std::string::npos);

  std::istringstream file{text};
  lendpool::settings read = lendpool::read_settings(file, dialect::hikari);
  for (lendpool::settings_entry& entry : read.handed_back) {
    if (entry.name != "password") continue;
    entry.value = "sesame";
    entry.has_placeholder = false;
  }
  CHECK(odbc::configure(read).endpoints.at(0).text_with_secrets().ends_with("sesame"));
}

TEST_CASE("every entry that has no effect is listed") {
  const auto config = configured(
      "server.port=8080\n"
      "spring.datasource.url=jdbc:mysql://db/app?useUnicode=true\n"
      "spring.datasource.driver-class-name=com.mysql.cj.jdbc.Driver\n"
      "spring.datasource.hikari.register-mbeans=true\n"
      "spring.datasource.hikari.data-source-properties.cachePrepStmts=true\n"
      "spring.datasource.hikari.data-source-properties.socketTimeout=4000\n");
  std::vector<std::size_t> lines;
  for (const odbc::unused_setting& entry : config.unused) {
    CHECK(!entry.reason.empty());
    lines.push_back(entry.line);
  }
  std::sort(lines.begin(), lines.end());
  CHECK(lines ==
        std::vector<std::size_t>{1, 2, 2, 3, 4, 5});  // Line 2 also loses its default of TLS.
  CHECK(config.sql.network_timeout == 4s);
}

TEST_CASE("driver properties count in each dialect's spelling") {
  const std::string url = "url=jdbc:postgresql://db/app\n";
  for (const auto& config :
       {configured(url + "dataSource.sslmode=require"),
        configured(url + "connectionProperties=druid.stat.mergeSql=true; sslmode=require",
                   dialect::dbcp),
        configured(url + "connectProperties.sslmode=require", dialect::druid)}) {
    CHECK(config.endpoints.at(0).get("SSLmode") == "require");
  }
}

TEST_CASE("a PostgreSQL data source class stands in for a URL") {
  const auto config = configured(
      "dataSourceClassName=org.postgresql.ds.PGSimpleDataSource\ndataSource.user=u\n"
      "dataSource.databaseName=shop\ndataSource.portNumber=6432\ndataSource.serverName=db");
  CHECK(config.endpoints.at(0).text_with_secrets() ==
        "Driver={PostgreSQL Unicode};Server=db;Port=6432;Uid=u;Database=shop");
  CHECK(config.unused.empty());
}

TEST_CASE("common JDBC URLs are translated") {
  CHECK(translated("jdbc:sqlite:/data/shop.db?foreign_keys=on") ==
        "Driver=SQLite3;SyncPragma=FULL;Database=/data/shop.db;FKSupport=1");
  CHECK(translated("jdbc:postgresql:app") ==
        "Driver={PostgreSQL Unicode};Server=localhost;Port=5432;Database=app");
  CHECK(translated("jdbc:postgresql://a,[::1]:6432/my%20db?password=x%3By&ssl=true") ==
        "Driver={PostgreSQL Unicode};Server=a;Port=5432;Database=my db;Pwd={x;y};"
        "SSLmode=verify-full | "
        "Driver={PostgreSQL Unicode};Server=::1;Port=6432;Database=my db;Pwd={x;y};"
        "SSLmode=verify-full");
  CHECK(
      translated("jdbc:mariadb://db/app?sslMode=verify-full") ==
      "Driver={MariaDB Unicode};OPTION=2;Server=db;Port=3306;Database=app;FORCETLS=1;SSLVERIFY=1");
}

TEST_CASE("what cannot be translated is refused, with its line and without its secrets") {
  const std::string url = GENERATE(
      "jdbc:oracle:thin:scott/hunter2@db:1521:orcl", "jdbc:mysql://root:hunter2@db/app",
      "jdbc:mysql://root:hunter2?x@db/app", "jdbc:mysql://root:1?hunter2@db/app",
      "jdbc:mysql:loadbalance://a,b/app",
      "jdbc:sqlite::memory:", "jdbc:postgresql://db/app?sslfactory=hunter2",
      "jdbc:postgresql://db/app?sslmode=hunter2", "jdbc:postgresql://db/app?password=a&hunter2",
      "jdbc:postgresql://db/app;password=hunter2", "jdbc:postgresql://db/a%3BUid%3Dhunter2",
      "jdbc:postgresql://db:99999/app", "Driver={X;Pwd=hunter2");
  const std::string message = refusal_of("maximumPoolSize=2\njdbcUrl=" + url);
  CAPTURE(url, message);
  CHECK(contains(message, "line 2: jdbcUrl"));
  CHECK(!contains(message, "hunter2"));
}

TEST_CASE("a file that the adapter cannot follow is refused") {
  CHECK(contains(refusal_of("maximumPoolSize=2"), "no connection string"));
  CHECK(contains(refusal_of("jdbcUrl=Driver=X\ntransactionIsolation=TRANSACTION_NONE"), "line 2"));
  CHECK(
      contains(refusal_of("jdbcUrl=jdbc:mysql://db/app\ndataSource.sslMode=sometimes"), "line 2"));
}

TEST_CASE("a Spring settings file reaches each database") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::data_source source{configured("spring.datasource.url=" + jdbc_url(db) +
                                      "\nspring.datasource.username=app"
                                      "\nspring.datasource.password=secret"
                                      "\nspring.datasource.hikari.maximum-pool-size=2"
                                      "\nspring.datasource.hikari.auto-commit=false")};
  const auto c = source.acquire();
  c->execute(t.insert(), 1);
  CHECK(c->execute(t("UPDATE @ SET id = id")) == 1);
  CHECK(t.ids().empty());
  c->commit();
  CHECK(t.ids() == "1");
  CHECK(source.stats().max_size == 2);
}

TEST_CASE("a JDBC URL that demands TLS does not connect without it") {
  FOR_EACH_SERVER;
  const auto config = odbc::configure(jdbc_url(db) + "?user=app&password=secret&" +
                                      db.pick("", "sslmode=require", "sslMode=REQUIRED"));
  CHECK(contains(MESSAGE_OF(odbc::connection{config.endpoints.at(0)}), "SSL"));
}

TEST_CASE("a JDBC URL's libpq properties reach PostgreSQL") {
  const auto config = odbc::configure(jdbc_url(postgresql) +
                                      "?user=app&password=secret&ApplicationName=Zoe's+%7Bshop%7D"
                                      "&targetServerType=primary&currentSchema=sales");
  odbc::connection c{config.endpoints.at(0), config.sql};
  CHECK(c.query_value<std::string>("SHOW application_name") == "Zoe's {shop}");
  CHECK(c.query_value<std::string>("SHOW search_path") == "sales");
}

TEST_CASE("the example takes every order, and leaves no table behind") {
  const std::string address =
      "Driver=SQLite3;SyncPragma=OFF;Database=" + scratch_folder() / "example.db";
  odbc::connection outside{address};
  outside.execute("PRAGMA journal_mode = WAL");
  servers::command example{.words = {ORDERS_PROGRAM}, .unprivileged = false};
  const int arguments = GENERATE(0, 1, 2);
  if (arguments == 1) example.words.push_back(address);
  if (arguments == 2) {
    example.words.push_back(scratch_folder().write(
        "db.properties", "url=" + address + "\nmaxTotal=2\ndefaultAutoCommit=false\n"));
    example.words.emplace_back("dbcp");
  }
  servers::child_process program{example};
  const int status = program.wait();
  CAPTURE(program.output());
  CHECK(status == 0);
  CHECK(contains(program.output(), "all 1600 are in the database"));
  CHECK(outside.query_value<int>("SELECT COUNT(*) FROM sqlite_master") == 0);
}

TEST_CASE("a max_stuck of 0 in a file stands, though the adapter's default is not 0") {
  const auto max_stuck = [](const std::string& line) {
    odbc::data_source ds{
        configured("connection_string=Driver=SQLite3;Database=unused\n" + line, dialect::native)};
    return ds.pool().current_options().max_stuck;
  };
  CHECK(max_stuck("max_stuck=0") == 0);
  CHECK(max_stuck("") == 10);
}
