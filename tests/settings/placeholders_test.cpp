#include <cstdlib>
#include <map>

#include "reading.hpp"

namespace settings_tests {

using variables = std::map<std::string, std::string, std::less<>>;

settings read_with(const variables& defined, const std::string& text, dialect names = hikari) {
  std::istringstream input(text);
  return read_settings(input, names, {}, [&](std::string_view name) -> std::optional<std::string> {
    const auto found = defined.find(name);
    return found == defined.end() ? std::nullopt : std::optional{found->second};
  });
}

TEST_CASE("a placeholder takes its value from the lookup, the file or its default") {
  const variables defined{{"HOST", "db"},
                          {"EMPTY", ""},
                          {"STAGE", "live"},
                          {"app.both", "1"},
                          {"ODD", R"(${HOST}\n})"}};
  const std::string others =
      "app.both=2\napp.portNumber=1\napp.portNumber=5432\napp.live.host=${HOST}-live\n";
  const std::pair<const char*, const char*> cases[] = {
      {"${HOST}", "db"},
      {"//${HOST}:${app.portNumber}/${HOST}", "//db:5432/db"},
      {"${app.port-number}", "5432"},
      {"${app.both}", "1"},
      {"${HOST:other}", "db"},
      {"${HOST:${MISSING}}", "db"},
      {"${EMPTY:other}", ""},
      {"${MISSING:}", ""},
      {"${MISSING:jdbc:postgresql://[::1]:5432/a?b=c}", "jdbc:postgresql://[::1]:5432/a?b=c"},
      {"${MISSING:Driver={A B};Pwd={x}}!", "Driver={A B};Pwd={x}!"},
      {"${MISSING:${ABSENT:${HOST}}}", "db"},
      {"${app.${STAGE}.host}", "db-live"},
      {"${app.${MISSING:live}.host:none}", "db-live"},
      {"${ODD}", R"(${HOST}\n})"},
      {R"(\\${HOST} ${HOST})", "${HOST} db"},
      {R"(${MISSING:\\${HOST}})", "${HOST}"},
      {R"(corp${:\\}${HOST})", R"(corp\db)"},
      {"$$ $1 {x} $${HOST} a}${b", "$$ $1 {x} $db a}${b"}};
  for (const dialect names : {hikari, dbcp, druid, native}) {
    for (const auto& [written, expanded] : cases) {
      INFO(written);
      const std::string key = names == native ? "db.connection_string=" : "db.jdbcUrl=";
      const settings s = read_with(defined, others + key + written, names);
      CHECK(driver_text(s, "connection_string") == expanded);
      CHECK(!s.driver_entry("connection_string")->has_placeholder);
    }
  }
}

TEST_CASE("every type of setting may come from a placeholder") {
  CHECK(changes(read_with({{"SIZE", " 24\n"}},
                          "spring.application.name=shop\ndb.maximum-pool-size=${SIZE:5}\n"
                          "db.pool-name=${spring.application.name}-pool\n"
                          "db.connection-timeout=${WAIT:2}s")) ==
        "name=shop-pool max_size=24 acquire_timeout=2000");
  check_refused(hikari, "maximumPoolSize=${UNSET_SIZE:}", 1, {"it has no value"});
  CHECK(driver_text(read_with({}, "a.password=x \ndb.jdbcUrl=u\ndb.password=${a.password}"),
                    "password") == "x ");
}

TEST_CASE("the environment is searched under Spring's spellings of a name") {
  static char entries[][32] = {"lendpool.test.a=1", "lendpool_test_b=2", "LENDPOOL_TEST_C_SIZE=3",
                               "LENDPOOL_TEST_DSIZE=4", "LENDPOOL_TEST_0_E=5"};
  for (char* entry : entries) REQUIRE(::putenv(entry) == 0);
  const std::string text =
      "name=${lendpool.test.a}${lendpool.test.b}${lendpool.test.c-size}${lendpool.test.d-size}"
      "${lendpool.test[0].e:-}";
  CHECK(read(native, text).pool.name == "12345");

  std::istringstream input("name=${LENDPOOL_TEST_DSIZE:unset}");
  CHECK(read_settings(input, native, {}, nullptr).pool.name == "unset");
}

TEST_CASE("the lookup is asked once for a name, and only for this data source") {
  std::istringstream input(
      "mail.password=${MAIL}\ndb.jdbcUrl=${A}${A}\ndb.username=${OLD}\ndb.username=${A}${:}");
  std::string asked;
  const settings s = read_settings(input, hikari, {}, [&](std::string_view name) {
    asked += name;
    return "x";
  });
  CHECK(asked == "A");
  CHECK(entry_on_line(s, 1).value == "${MAIL}");
  CHECK(entry_on_line(s, 1).has_placeholder);
  CHECK(entry_on_line(s, 3).kind == entry_kind::overridden);
  CHECK(entry_on_line(s, 3).has_placeholder);
  CHECK(driver_text(s, "user") == "x");
}

TEST_CASE("a missing name is an error in every dialect") {
  for (const dialect names : {hikari, dbcp, druid, native}) {
    check_refused(names, "\npassword=${UNSET_PASSWORD}", 2,
                  {"password needs ${UNSET_PASSWORD}", "not defined"});
  }
  check_refused(hikari, "app.url=//${UNSET_HOST}/a\njdbcUrl=${app.url}", 2,
                {"jdbcUrl needs ${UNSET_HOST} (through app.url on line 1)"});
  check_refused(hikari, "jdbcUrl=${}", 1, {"not defined"});
  check_refused(hikari, "jdbcUrl=//${UNSET_HOST:${UNSET_PORT:1}/a", 1, {"without its closing }"});
}

TEST_CASE("no error quotes a part of a password that looks like a placeholder") {
  for (const char* text :
       {"password=a${hunter2}b", "jdbcUrl=jdbc:x?password=a${hunter2}", "jdbcUrl=Pwd=${hunter2}b",
        "jdbcUrl=//u:a${hunter2}@db", "app.x=a${hunter2}\npassword=${app.x}",
        "app.x=hunter2\njdbcUrl=${${app.x}}", "app.x=a${hunter2}\njdbcUrl=?password=${app.x}",
        "jdbcUrl=x\\\npassword=a${hunter2}", "maximumPoolSize=${UNSET_SIZE:hunter2}"}) {
    const settings_error error = error_of(hikari, text);
    INFO(error.what());
    CHECK_FALSE(contains(error.what(), "hunter2"));
  }
}

TEST_CASE("an entry that names its own key does not refer to itself") {
  CHECK(changes(read_with({}, "max_size=${MAX_SIZE:3}\nmin_idle=${min_idle:2}", native)) ==
        "max_size=3 min_idle=2");
  check_refused(native, "max_size=${max_size}", 1, {"not defined"});
  check_refused(hikari, "jdbcUrl=x\nmaxPoolSize=${max-pool-size:3}", 2, {"maximumPoolSize"});
}

TEST_CASE("an entry that defines a variable is neither a mistake nor a second data source") {
  CHECK(changes(read_with({{"size", "4"}}, "size=3\nmax_size=${size}", native)) == "max_size=4");
  const settings s = read_with({},
                               "db.url=jdbc:x\ndb.maximumPoolSize=3\n"
                               "spring.datasource.url=${db.url}\n"
                               "spring.datasource.hikari.maximum-pool-size=${db.maximumPoolSize}\n"
                               "spring.flyway.url=${spring.datasource.url}");
  CHECK(changes(s) == "max_size=3");
  CHECK(s.driver_entry("connection_string")->line == 3);
  check_refused(native, "app.host=db\\sales\nconnection_string=${app.host}", 1, {"backslash"});
}

TEST_CASE("a placeholder does not take another profile's value") {
  check_refused(hikari, "app.host=test\njdbcUrl=${app.host}\n#---\napp.host=live", 2,
                {"app.host on line 4", "profiles"});
  CHECK(read(hikari, "app.name=a\n#---\npoolName=${app.name}").pool.name == "a");
}

TEST_CASE("cycles and runaway growth are refused") {
  check_refused(native, "name=${x.a}\nx.a=${x.b}\nx.b=${x.a:0}", 1, {"cycle", "x.b on line 3"});
  check_refused(native, "name=" + repeated("${:", 3000) + repeated("}", 1000), 1, {"32 deep"});
  const auto tenfold = [](const std::string& seed) {
    std::string text = "name=${x.12}\nx.0=" + seed + '\n';
    for (int level = 1; level <= 12; ++level) {
      text += "x." + std::to_string(level) + '=';
      for (int i = 0; i < 10; ++i) text += "${x." + std::to_string(level - 1) + '}';
      text += '\n';
    }
    return text;
  };
  check_refused(native, tenfold(""), 1, {"10,000 placeholders"});
  check_refused(native, tenfold(std::string(5000, 'x')), 1, {"4 MiB"});
  CHECK_THROWS_AS(read_with({{"A", std::string("a\0b", 3)}}, "password=${A}"), settings_error);
}

}  // namespace settings_tests
