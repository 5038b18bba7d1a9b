// Connection strings, secrets, and lookup by name.
#include "databases.hpp"
#include "driver_manager.hpp"

TEST_CASE("a malformed connection string is refused without being quoted") {
  const std::string text =
      GENERATE("Driver={PostgreSQL Unicode;Pwd=hunter2", "Driver={PostgreSQL Unicode;Pwd={hunter2}",
               "Driver=x;Pwd={hunter2", "Driver=x;Pwd=a;hunter2", "Driver=x;Pwd={a}hunter2",
               "Driver=x;Database=app Pwd=hunter2", "Driver=x;=hunter2", "Pwd=hunter2", "",
               "hunter2", "jdbc:postgresql://localhost/app?password=hunter2",
               "Driver=SQLite3;Pwd=hunter2", "Driver=SQLite3;Database={hunter2}");
  CAPTURE(text);
  const std::string message = MESSAGE_OF(odbc::data_source{text});
  CHECK(contains(message, "the connection string"));
  CHECK(!contains(message, "hunter2"));
}

TEST_CASE("a failed login names its cause and its endpoint, and not the password") {
  FOR_EACH_SERVER;
  odbc::data_source source{db.address() + ";Pwd=hunter2"};
  const std::string message =
      error_of<lendpool::acquire_error>([&] { return source.acquire(); }).what();
  CAPTURE(message);
  CHECK(contains(message, db.pick("", "authentication failed", "Access denied")));
  CHECK(contains(message, "Port=" + std::to_string(db.port())));
  CHECK(!contains(message, "hunter2"));
}

TEST_CASE("a malformed pqopt does not show its password") {
  const std::string pqopt =
      GENERATE("password=a hunter2", "password='a' hunter2 b", "password hunter2");
  const std::string message =
      MESSAGE_OF(odbc::connection{postgresql.address() + ";pqopt={" + pqopt + '}'});
  CAPTURE(message);
  CHECK(!contains(message, "hunter2"));
}

TEST_CASE("masking does not give a short password away") {
  const auto masked = [](const std::string& password, const char* message) {
    return odbc::connection_string{"Driver=X;Uid=app;Pwd=" + password}.redact(message);
  };
  CHECK(masked("x", "limit exceeded") == "limit exceeded");
  CHECK(masked("app", "no table app.orders") == "no table app.orders");
  CHECK(masked("password", "password authentication failed") == "password authentication failed");
  CHECK(masked("x", "cannot use Pwd=x; exit") == "cannot use Pwd=***; exit");
  CHECK(masked("app", "Uid=app;PWD=app") == "Uid=app;PWD=***");
  CHECK(masked("long enough", "Along enoughB") == "A***B");
}

TEST_CASE("connect takes a user and a password") {
  FOR_EACH_SERVER;
  const odbc::driver_manager manager;
  const std::string url = db.pick("", "jdbc:postgresql", "jdbc:mariadb") +
                          ("://127.0.0.1:" + std::to_string(db.port()) + "/app");
  for (const std::string& target : {url, db.address() + ";Uid=nobody;Pwd=wrong"}) {
    const auto c = manager.connect(target, "app", "secret");
    CHECK(c->query_value<std::string>("SELECT current_user").starts_with("app"));
    CHECK(!contains(MESSAGE_OF(manager.connect(target, "app", "hunter2")), "hunter2"));
  }
  CHECK(STATE_OF(manager.connect("pool:shop", "app", "secret")) == "28000");
}

TEST_CASE("a driver that would reconnect by itself is refused") {
  for (const char* key : {";AUTO_RECONNECT=1", ";OPTION=4194306"}) {
    CHECK(contains(MESSAGE_OF(odbc::data_source{mariadb.address() + key}), "AUTO_RECONNECT"));
  }
}

TEST_CASE("a missing driver is named") {
  CHECK(contains(MESSAGE_OF(odbc::connection{"Driver=Nowhere"}), "is that driver installed"));
}

TEST_CASE("set passes any password unchanged") {
  FOR_EACH_SERVER;
  const std::string password = GENERATE("a;b}c{d", "{x}", "100%41+ é=", "x;Uid=app");
  CAPTURE(password);
  if (db == postgresql) {
    postgres_server().sql("DROP ROLE IF EXISTS clerk; CREATE ROLE clerk LOGIN PASSWORD '" +
                          password + "'");
  } else {
    mariadb_server().sql("DROP USER IF EXISTS clerk; CREATE USER clerk IDENTIFIED BY '" + password +
                         "'; GRANT SELECT ON app.* TO clerk");
  }
  odbc::connection c{
      odbc::connection_string{db.address()}.set("Uid", "clerk").set("Pwd", password)};
  CHECK(c.query_value<std::string>("SELECT current_user").starts_with("clerk"));
}

TEST_CASE("set refuses a value that its driver cannot take") {
  const auto set = [](const char* text, const char* key, const char* value) {
    return MESSAGE_OF(odbc::connection_string{text}.set(key, value));
  };
  CHECK(contains(set("Driver=SQLite3", "Database", "a;LoadExt=b"), "value of Database"));
  CHECK(contains(set("Driver=PostgreSQL Unicode", "Uid", "a;b"), "value of Uid"));
  CHECK(contains(set("Driver=MariaDB Unicode", "Pwd", "padded "), "value of Pwd"));
  CHECK(contains(set("Driver=MariaDB Unicode", "Unknown", "a;Uid=b"), "value of Unknown"));
  CHECK(contains(set("Driver=Other", "a;b", "c"), "key"));
  CHECK(odbc::connection_string{"Driver=Other"}.set("Pwd", "a;}").text_with_secrets() ==
        "Driver=Other;Pwd={a;}}}");
}

TEST_CASE("the last of a repeated key counts on every driver") {
  const std::string last = scratch_folder() / "last.db";
  odbc::connection c{sqlite.address() + "; DATABASE=" + last + ";;"};
  CHECK(c.query_value<std::string>("SELECT file FROM pragma_database_list") == last);
}

TEST_CASE("a list of ports is refused") {
  CHECK(contains(MESSAGE_OF(odbc::connection_string{"Driver=PostgreSQL Unicode;Port=54321,54322"}),
                 "a connection string of its own"));
}

TEST_CASE("connect takes a pool's name or a connection string") {
  odbc::data_source shop{sqlite.address(), {.max_size = 1}};
  odbc::driver_manager manager;
  manager.add("shop", shop);
  for (const std::string& target : {std::string("pool:shop"), sqlite.address()}) {
    CHECK(manager.connect(target)->query_value<int>("SELECT 1") == 1);
    CHECK(shop.stats().acquired == 1);
  }
  CHECK(shop.stats().idle == 1);
  CHECK(STATE_OF(manager.add("shop", shop)) == "IM002");
  CHECK(manager.remove("shop"));
  CHECK(!manager.remove("shop"));
}

TEST_CASE("an unknown pool's error lists the known ones") {
  odbc::driver_manager manager;
  CHECK(contains(MESSAGE_OF(manager.connect("pool:shop")), "none has been added"));
  const odbc::data_source source{sqlite.address()};
  manager.add("shop", source);
  manager.add("audit", source);
  manager.add("gone", odbc::data_source{sqlite.address()});
  CHECK(contains(MESSAGE_OF(manager.connect("pool:gone")), "\"gone\"; known pools: audit, shop ("));
  CHECK(!contains(MESSAGE_OF(manager.connect("pool:shop;Pwd=hunter2")), "hunter2"));
}

// unixODBC reads its files' places once, so CTest runs each of these in a process of its own.

TEST_CASE("unixODBC's own pooling is refused", "[.pooling]") {
  CHECK(contains(MESSAGE_OF(odbc::data_source{sqlite.address()}), "Pooling=No"));
  CHECK(contains(MESSAGE_OF(odbc::connection{sqlite.address()}), "Pooling=No"));
}

TEST_CASE("a DSN gets the same care as its driver", "[.dsn]") {
  const std::string file = "Database=" + scratch_folder() / "dsn.db";
  CHECK(STATE_OF(odbc::connection_string{"DSN=shop"}.set("Database", "a;b")) == "08001");
  odbc::data_source source{"DSN=shop;" + file, {}, {.read_only = true}};
  CHECK(contains(MESSAGE_OF(source.acquire()->execute("CREATE TABLE t (id)")), "readonly"));
}
