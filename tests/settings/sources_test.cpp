#include "reading.hpp"

namespace settings_tests {

settings read_sample(dialect names) {
  return read(names, project_file("tests/settings/samples/" + detail::config::name_of(names) +
                                  ".properties"));
}

TEST_CASE("a Spring file's data source is found among unrelated keys") {
  const settings s = read_sample(hikari);
  CHECK(changes(s) ==
        "name=orders max_size=24 min_idle=4 acquire_timeout=2500 max_lifetime=1200000");
  CHECK(driver_text(s, "connection_string") == "jdbc:postgresql://localhost/orders");
  CHECK(driver_text(s, "user") == "orders");
  CHECK(driver_text(s, "password") == "not-a-real-one");
  for (std::size_t line = 2; line <= 8; ++line) {
    CHECK(entry_on_line(s, line).kind == entry_kind::unrelated);
  }
  CHECK(entry_on_line(s, 20).kind == entry_kind::driver);
}

TEST_CASE("whole files are read in the other dialects") {
  CHECK(changes(read_sample(dbcp)) ==
        "max_size=24 min_idle=4 max_idle=12 acquire_timeout=2500 probe_after=0 keep_alive=45000 "
        "idle_timeout=90000 max_lifetime=1200000");
  CHECK(changes(read_sample(druid)) ==
        "max_size=24 min_idle=4 acquire_timeout=2500 probe_after=60000 max_lifetime=1200000");
  CHECK(changes(read_sample(native)) ==
        "name=caf\xC3\xA9 max_size=24 min_idle=4 acquire_timeout=2500 idle_timeout=never "
        "max_lifetime=1200000");
}

TEST_CASE("one data source needs no prefix, wherever its keys are") {
  for (const char* text :
       {"db.maximumPoolSize=5\napp.api.url=https://localhost/\nmail.username=x",
        "hikari.maximumPoolSize=5\njdbcUrl=x\ndebug=true\napp.title=x",
        "maximumPoolSize=5\ndataSource.url=x\ndataSource.connectionTimeout=1",
        "app.datasource.url=x\napp.datasource.configuration.maximum-pool-size=5",
        "datasource.hikari.maximum-pool-size=5\nname=shop",
        "spring.datasource.maximum-pool-size=5\nspring.flyway.url=jdbc:x",
        "spring.datasource.hikari.maximum-pool-size=5\nspring.datasource.max-active=9",
        "spring.datasource.hikari.maximum-pool-size=5\nspring.datasource.tomcat.max-active=9",
        "Spring.DataSource.Hikari.MaximumPoolSize=5\nspring.datasource.platform=x",
        "db.hikari.maximum-pool-size=5\ndb.hikari.data-source-properties[user]=x"}) {
    INFO(text);
    CHECK(changes(read(hikari, text)) == "max_size=5");
  }
  CHECK(changes(read(dbcp, "jdbc.maxTotal=5\nredis.pool.maxTotal=9")) == "max_size=5");
}

TEST_CASE("a data source's address and its pool keys may stand apart") {
  for (const auto& [text, prefix] : {std::pair{"druid.url=jdbc:x\ndruid.pool.maxActive=5", ""},
                                     {"druid.url=jdbc:x\ndruid.pool.maxActive=5", "druid"},
                                     {"db.url=jdbc:x\ndb.druid.pool.maxActive=5", "db"},
                                     {"druid.pool.maxActive=5\ndruid.maxActive=4\nurl=jdbc:x", ""},
                                     {"jdbc.url=jdbc:x\ndruid.maxActive=5", ""},
                                     {"jdbc.url=${UNSET_URL:jdbc:x}\npool.maxActive=5", ""}}) {
    INFO(text);
    const settings s = read(druid, text, prefix);
    CHECK(changes(s) == "max_size=5");
    CHECK(driver_text(s, "connection_string") == "jdbc:x");
  }
  check_refused(druid, "a.url=jdbc:x\nb.url=jdbc:y\ndruid.maxActive=5", 0, {"several"});
}

TEST_CASE("HikariCP's dataSource properties belong to the keys beside them") {
  const settings s = read(hikari, "dataSource.user=me\nautoCommit=false");
  CHECK(driver_text(s, "user") == "me");
  CHECK(driver_value(s, "autocommit") == setting_value(false));
}

TEST_CASE("several data sources need a prefix") {
  const std::string text =
      "spring.datasource.main.url=m\nspring.datasource.main.hikari.maximum-pool-size=5\n"
      "spring.datasource.main2.url=r\nspring.datasource.main2.hikari.maximum-pool-size=6\n";
  check_refused(hikari, text, 0,
                {"prefix", "\"spring.datasource.main\" (line 1)", "\"spring.datasource.main2\""});
  for (const char* prefix :
       {"spring.datasource.main", "Spring.Datasource.Main.", "spring.datasource.main.hikari"}) {
    const settings s = read(hikari, text, prefix);
    CHECK(changes(s) == "max_size=5");
    CHECK(driver_text(s, "connection_string") == "m");
  }
  CHECK(contains(error_of(hikari, text, "spring.datasource.mai").what(), "no key starts with"));
  check_refused(dbcp, "a.maxTotal=1\nb.maxTotal=2", 0, {"prefix"});
  check_refused(dbcp, "a.maxTotal=1\nb.url=jdbc:x", 0, {"prefix"});
  std::string many;
  for (char name = 'a'; name <= 'i'; ++name) (many += name) += ".maxTotal=1\n";
  check_refused(dbcp, many, 0, {"\"h\" (line 8) and more"});
}

TEST_CASE("a prefix that stops short of a data source is an error, not the defaults") {
  const std::string text = "spring.datasource.main.hikari.maximum-pool-size=5";
  CHECK(contains(error_of(hikari, text, "spring.datasource").what(), "spring.datasource.main"));
}

TEST_CASE("a data source can be chosen when another lies under it") {
  const std::string text = "maxTotal=1\nreplica.maxTotal=2";
  check_refused(dbcp, text, 0, {"\".\"", "\"replica\""});
  CHECK(changes(read(dbcp, text, ".")) == "max_size=1");
  CHECK(changes(read(dbcp, text, "replica")) == "max_size=2");
  CHECK(changes(read(druid, "druid.maxActive=1\ndruid.replica.maxActive=2", "druid")) ==
        "max_size=1");
}

TEST_CASE("a key in the pool's section overrides the one beside it, in either order") {
  const std::string outer = "spring.datasource.username=outer\n";
  const std::string inner = "spring.datasource.hikari.username=inner\n";
  CHECK(driver_text(read(hikari, outer + inner), "user") == "inner");
  CHECK(driver_text(read(hikari, inner + outer), "user") == "inner");
}

TEST_CASE("Spring profiles in one file are not merged") {
  check_refused(dbcp, "maxTotal=1\n#---\nspring.config.activate.on-profile=live\nminIdle=1", 4,
                {"profiles"});
  CHECK(changes(read(dbcp, "maxTotal=1\n#-----\nminIdle=1\n#---\nserver.port=1")) ==
        "max_size=1 min_idle=1");
}

TEST_CASE("a file with no data source is an error, not the defaults") {
  check_refused(hikari, "server.port=8080\nserver.tomcat.connection-timeout=5", 0, {"no key"});
}

}  // namespace settings_tests
