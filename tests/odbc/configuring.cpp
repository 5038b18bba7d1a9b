// Settings files, JDBC URLs, and the example program that takes them.
#include <algorithm>
#include <memory>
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

std::string reasons(const odbc::configuration& config) {
  std::string all;
  for (const odbc::unused_setting& entry : config.unused)
    all += entry.key + ": " + entry.reason + '\n';
  return all;
}

/// A self-signed certificate for 127.0.0.1, in a folder that the servers can read.
struct certificate {
  servers::temp_folder folder;
  std::string file = folder / "cert.pem", key = folder / "key.pem";

  certificate() {
    servers::run({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                  "-nodes", "-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1",
                  "-out", file, "-keyout", key});
  }
};

/// The answer to `sql` on a new connection that is made as the settings say.
std::string answer(const odbc::configuration& config, const std::string& sql) {
  odbc::connection c{config.endpoints.at(0), config.sql};
  return c.query_value<std::string>(sql);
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

TEST_CASE("a file chooses how sessions are kept, and which servers are used") {
  const std::string address = "connection_string=Driver=X\n";
  const auto keeps =
      configured(address + "keep_session=on\ntransaction_pooler=no", dialect::native);
  CHECK(keeps.sql.keep_session);
  CHECK(keeps.sql.transaction_pooler == false);
  CHECK(!keeps.sql.require_writable);
  CHECK(configured(address + "require_writable=true", dialect::native).sql.require_writable);
  CHECK_THROWS_AS(configured(address + "require_writable=1\nread_only=1", dialect::native),
                  lendpool::settings_error);

  const std::string url = "jdbcUrl=jdbc:postgresql://a,b/app?targetServerType=primary";
  CHECK(configured(url).sql.require_writable);
  const auto reads = configured(url + "\nreadOnly=true");
  CHECK(!reads.sql.require_writable);
  CHECK(contains(reads.endpoints.at(1).get("pqopt").value_or(""), "target_session_attrs"));
}

TEST_CASE("a statement cache in a file is listed as having no effect") {
  for (const char* keys : {"poolPreparedStatements=true", "poolPreparedStatements=false",
                           "maxOpenPreparedStatements=20"}) {
    const auto config = configured(std::string("url=Driver=X\n") + keys, dialect::dbcp);
    CHECK(contains(reasons(config), "there is no cache"));
  }
}

TEST_CASE("a placeholder is never sent to the server") {
  CHECK(contains(refusal_of("jdbcUrl=Driver=X\npassword=${UNSET_PASSWORD}"), "${UNSET_PASSWORD}"));
  const auto config =
      configured("jdbcUrl=Driver=X\npassword=${UNSET_PASSWORD:a}\nserver.port=${P}");
  CHECK(config.endpoints.at(0).get("Pwd") == "a");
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
  CHECK(lines == std::vector<std::size_t>{1, 2, 3, 4, 5});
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
        "Driver={PostgreSQL Unicode};Server=db;Port=6432;Database=shop;Uid=u;SSLmode=prefer");
  CHECK(config.unused.empty());
}

TEST_CASE("common JDBC URLs are translated") {
  CHECK(translated("jdbc:sqlite:/data/shop.db?foreign_keys=on") ==
        "Driver=SQLite3;SyncPragma=FULL;Database=/data/shop.db;FKSupport=1");
  CHECK(translated("jdbc:postgresql:app") ==
        "Driver={PostgreSQL Unicode};Server=localhost;Port=5432;Database=app;SSLmode=prefer");
  CHECK(translated("jdbc:postgresql://a,[::1]:6432/my%20db?password=x%3By&ssl=true") ==
        "Driver={PostgreSQL Unicode};Server=a;Port=5432;Database=my db;Pwd={x;y};"
        "SSLmode=verify-full | "
        "Driver={PostgreSQL Unicode};Server=::1;Port=6432;Database=my db;Pwd={x;y};"
        "SSLmode=verify-full");
  CHECK(
      translated("jdbc:mariadb://db/app?sslMode=verify-full") ==
      "Driver={MariaDB Unicode};Server=db;Port=3306;Database=app;FORCETLS=1;SSLVERIFY=1;OPTION=2");
}

TEST_CASE("what cannot be translated is refused, with its line and without its secrets") {
  const std::string url = GENERATE(
      "jdbc:oracle:thin:scott/hunter2@db:1521:orcl", "jdbc:mysql://root:hunter2@db/app",
      "jdbc:mysql://root:hunter2?x@db/app", "jdbc:mysql://root:1?hunter2@db/app",
      "jdbc:mysql:loadbalance://a,b/app",
      "jdbc:sqlite::memory:", "jdbc:postgresql://db/app?sslfactory=hunter2",
      "jdbc:postgresql://db/app?sslmode=hunter2", "jdbc:postgresql://db/app?password=a&hunter2",
      "jdbc:postgresql://db/app;password=hunter2", "jdbc:postgresql://db/a%3BUid%3Dhunter2",
      "jdbc:postgresql://db:99999/app", "jdbc:postgresql://,/app",
      "jdbc:sqlite:a?busy_timeout=99999999999999999999", "jdbc:sqlite:a?journal_mode=hunter2",
      "jdbc:mysql://db/app?password=a&b&hunter2", "Driver={X;Pwd=hunter2");
  const std::string message = refusal_of("maximumPoolSize=2\njdbcUrl=" + url);
  CAPTURE(url, message);
  CHECK(contains(message, "line 2: jdbcUrl"));
  CHECK(!contains(message, "hunter2"));
}

TEST_CASE("a file that the adapter cannot follow is refused") {
  CHECK(contains(refusal_of("maximumPoolSize=2"), "no connection string"));
  CHECK(contains(refusal_of("jdbcUrl=\"jdbc:mysql://db/app?useSSL=true\""), "in quotes"));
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

TEST_CASE("a PostgreSQL URL gets TLS wherever pgjdbc would use it") {
  const certificate own, other;
  servers::postgres server;
  const auto uses_tls = [&](const std::string& query, const std::string& lines = "") {
    return answer(configured("username=app\npassword=secret\njdbcUrl=jdbc:postgresql://127.0.0.1:" +
                             std::to_string(server.port()) + "/app?" + query + '\n' + lines),
                  "SELECT ssl::text FROM pg_stat_ssl WHERE pid = pg_backend_pid()") == "true";
  };
  CHECK(!uses_tls(""));
  server.sql("ALTER SYSTEM SET ssl_cert_file = '" + own.file + "'");
  server.sql("ALTER SYSTEM SET ssl_key_file = '" + own.key + "'");
  server.sql("ALTER SYSTEM SET ssl = on");
  server.restart();

  CHECK(uses_tls(""));
  CHECK(uses_tls("ssl=false"));
  CHECK(uses_tls("sslMode=disable"));
  CHECK(uses_tls("sslmode=require", "dataSource.sslmode=disable"));
  CHECK(uses_tls("ssl=true&sslrootcert=" + own.file));
  CHECK(uses_tls("ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory"));
  CHECK(!uses_tls("sslmode=disable&ssl=true"));
  CHECK(!uses_tls("", "dataSource.sslmode=disable"));
  CHECK(contains(MESSAGE_OF(uses_tls("ssl&sslrootcert=" + other.file)), "certificate"));
}

TEST_CASE("a MySQL URL gets TLS wherever its Java driver would use it") {
  const certificate own, other;
  const servers::free_port port;
  // The server takes its certificate only at start-up, so a second one starts on the same data.
  const std::string data = mariadb_server().sql("SELECT @@datadir");
  const std::string program = mariadb_server().sql("SELECT @@basedir") + "/sbin/mariadbd";
  mariadb_server().stop();
  const std::shared_ptr<void> start_again{nullptr, [](void*) { mariadb_server().start(); }};
  const servers::child_process server{
      {.words = {program, "--no-defaults", "--datadir=" + data, "--bind-address=127.0.0.1",
                 "--port=" + std::to_string(port.number()), "--socket=" + own.folder / "socket",
                 "--skip-name-resolve", "--innodb-log-file-size=16M", "--ssl-cert=" + own.file,
                 "--ssl-key=" + own.key},
       .quit_signal = SIGTERM}};
  server.wait_until([&] { return contains(server.output(), "ready for connections"); });
  const auto uses_tls = [&](const std::string& scheme, const std::string& query) {
    return !answer(
                odbc::configure("jdbc:" + scheme + "://127.0.0.1:" + std::to_string(port.number()) +
                                "/app?user=app&password=secret&" + query),
                "SELECT variable_value FROM information_schema.session_status "
                "WHERE variable_name = 'Ssl_cipher'")
                .empty();
  };

  CHECK(uses_tls("mysql", ""));
  CHECK(uses_tls("mysql", "sslMode=PREFERRED&useSSL=false"));
  CHECK(uses_tls("mysql", "useSSL=true"));
  CHECK(!uses_tls("mysql", "useSSL=false&verifyServerCertificate=true"));
  CHECK(!uses_tls("mysql", "sslMode=DISABLED"));
  CHECK(!uses_tls("mariadb", ""));
  CHECK(uses_tls("mariadb", "useSsl=true&trustServerCertificate=true"));
  CHECK(uses_tls("mariadb", "sslMode=verify-full&serverSslCert=" + own.file));
  for (const auto& untrusted : {std::pair<std::string, std::string>{"mysql", "sslMode=VERIFY_CA"},
                                {"mysql", "verifyServerCertificate=true"},
                                {"mariadb", "useSsl=true"},
                                {"mariadb", "sslMode=verify-full&serverSslCert=" + other.file}}) {
    CAPTURE(untrusted.second);
    CHECK(contains(MESSAGE_OF(uses_tls(untrusted.first, untrusted.second)), "certificate"));
  }
}

TEST_CASE("between a URL and a property, the one wins that wins in Java") {
  for (const auto& [scheme, winner] : {std::pair{"postgresql://db/app", "url"},
                                       {"mariadb://db/app", "url"},
                                       {"mysql://db/app", "file"},
                                       {"sqlite:app.db", "file"}}) {
    const auto config =
        configured(std::string("username=file\njdbcUrl=jdbc:") + scheme + "?user=url");
    CHECK(config.endpoints.at(0).get("Uid") == winner);
    CHECK(contains(reasons(config), "the property user is overridden"));
  }
  const auto config = configured(
      "readOnly=false\nschema=a\nloginTimeout=9\ndataSource.serverName=other\n"
      "jdbcUrl=jdbc:postgresql://db/"
      "app?readOnly=true&currentSchema=b&loginTimeout=3&connectTimeout=0");
  CHECK(config.endpoints.at(0).get("Server") == "db");
  CHECK(!config.sql.read_only);
  CHECK(config.sql.schema == "\"a\"");
  CHECK(config.sql.login_timeout == lendpool::duration{3s});
}

TEST_CASE("a URL is decoded only if its Java driver decodes it") {
  const auto password = [](const std::string& scheme, const std::string& lines = "") {
    return configured(lines + "jdbcUrl=jdbc:" + scheme + "://db/app?password=a+b%41")
        .endpoints.at(0)
        .get("Pwd");
  };
  CHECK(password("postgresql") == "a bA");
  CHECK(password("mysql") == "a bA");
  CHECK(password("mariadb") == "a+b%41");
  CHECK(password("mysql", "driverClassName=org.mariadb.jdbc.Driver\n") == "a+b%41");
}

TEST_CASE("a Java pool's schema is one name, and keeps its case") {
  postgres_server().sql(R"(CREATE SCHEMA "Sales, ""EU""" AUTHORIZATION app)");
  const std::string url = jdbc_url(postgresql) + "?user=app&password=secret\n";
  CHECK(answer(configured("jdbcUrl=" + url + "catalog=ignored\nschema=Sales, \"EU\""),
               "SELECT current_schema()") == "Sales, \"EU\"");
  CHECK(configured("connection_string=" + url + "schema=a,b", dialect::native).sql.schema == "a,b");
  CHECK(contains(reasons(configured("jdbcUrl=jdbc:mysql://db/app\nschema=s")), "ignores it too"));
}

TEST_CASE("an ordinary MySQL file connects, and says what it does not follow") {
  const auto config =
      configured("jdbcUrl=" + jdbc_url(mariadb) +
                 "?createDatabaseIfNotExist=true&sslMode=PREFERRED&serverTimezone=UTC\n"
                 "username=app\npassword=secret\n"
                 "connectionInitSql=SET NAMES 'UTF8'; /*!40101 SET @a = 1 */; set names 'utf8mb4' "
                 "collate 'utf8mb4_bin'");
  CHECK(answer(config, "SELECT @@collation_connection") == "utf8mb4_bin");
  CHECK(answer(config, "SELECT @a") == "1");
  CHECK(contains(reasons(config), "create the database first"));
  CHECK(config.unused.size() == 3);
  CHECK(translated("jdbc:mysql://db/app?allowMultiQueries=true").ends_with("OPTION=67108866"));
  CHECK(translated("jdbc:mysql://db/app?useAffectedRows=true").ends_with("OPTION=0"));
  CHECK(contains(reasons(odbc::configure("jdbc:mysql://a,b/app")), "read-only in Java"));
  CHECK(odbc::configure("jdbc:mysql://a,b/app?failOverReadOnly=false").unused.empty());
}

TEST_CASE("set-up SQL is split only where a statement ends") {
  // Each `|` is a `;` that ends a statement.
  const auto [address, marked] = GENERATE(Catch::Generators::table<const char*, std::string>({
      {"jdbc:postgresql:app", "DO $x$ BEGIN a; $$; END $x$|SELECT $$;$$, $1, a$b$|SELECT 2"},
      {"jdbc:postgresql:app", R"(SET a = E'\';'|SET b = '\'|SET "c;" = 'it''s;'|SELECT 1 # 2|b)"},
      {"jdbc:postgresql:app", "SET a -- it's; so\n= 1|SET /* ; ' */ b = 2"},
      {"jdbc:postgresql:app", "BEGIN|SELECT CASE WHEN t.end THEN 1 END|END|BEGIN READ ONLY|END"},
      {"jdbc:sqlite:a", "CREATE TRIGGER t AFTER INSERT ON a BEGIN b; c; END|PRAGMA d"},
      {"jdbc:sqlite:a", "SELECT begin, begin FROM a|SELECT 2"},
      {"jdbc:mysql://db/", R"(SET @begin = 'a\';'|/*!40101 SET a = 1 */|SET `b;` = 2)"},
      {"jdbc:mysql://db/",
       "e|BEGIN NOT ATOMIC IF a THEN BEGIN b; END; END IF; CASE c WHEN 1 THEN d; END CASE; END"},
      {"Driver=X", "SET a = 1|BEGIN b; END;"},
      {"Driver=X", "DECLARE a INT; BEGIN b; END;"},
  }));
  std::string text = marked, found;
  std::replace(text.begin(), text.end(), '|', ';');
  const auto config = odbc::configure(lendpool::read_settings(
      {{"connection_string", address}, {"init_sql", "; -- nothing\n;" + text}}, dialect::native));
  for (const std::string& statement : config.sql.init_sql) {
    found += (found.empty() ? "" : "|") + statement;
  }
  CHECK(found == marked);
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
