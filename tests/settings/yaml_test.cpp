#include "reading.hpp"
#include "yaml/spring_yaml.hpp"

namespace settings_tests {

settings read_yaml(const std::string& text, const char* profile = "", dialect names = hikari) {
  std::istringstream input(text);
  return read_settings(spring_yaml::read(input, profile), names, {}, nullptr);
}

TEST_CASE("the example's YAML is read for the profile that is asked for") {
  const std::string text = project_file("examples/yaml/application.yml");
  const settings s = read_yaml(text);
  CHECK(changes(s) == "name=orders-pool max_size=4 acquire_timeout=2500");
  CHECK(driver_text(s, "connection_string") == "jdbc:postgresql://localhost:5432/orders");
  CHECK_THROWS_WITH(read_yaml(text, "live"),
                    Catch::Matchers::StartsWith("lendpool: settings, line 20: "
                                                "spring.datasource.password needs"));
}

TEST_CASE("a YAML file may choose its own profile, but only one") {
  const std::string profiles =
      "---\nspring.profiles: a\nmaximumPoolSize: 1\n---\nspring.profiles: b\nmaximumPoolSize: 2\n";
  CHECK(read_yaml("spring.profiles.active: a\n" + profiles).pool.max_size == 1);
  CHECK(read_yaml("spring.profiles.active: a\n" + profiles, "b").pool.max_size == 2);
  for (const char* several : {"a,b\n", "[a, b]\n", "${STAGE}\n"}) {
    CHECK_THROWS_AS(read_yaml("spring.profiles.active: " + (several + profiles)), settings_error);
  }
}

TEST_CASE("YAML's lists, merges and empty values are read") {
  const settings s = read_yaml(
      "x-pool: &usual {max-total: 3, max-idle: 1}\n"
      "spring.datasource:\n  password:\n  dbcp2:\n    max-idle: 2\n    <<: *usual\n"
      "    connection-init-sqls:\n      - SET a = 1\n      - SET b = 2\n",
      "", dbcp);
  CHECK(changes(s) == "max_size=3 max_idle=2");
  CHECK(driver_text(s, "password").empty());
  CHECK(driver_text(s, "init_sql") == "SET a = 1\n;SET b = 2");
  CHECK_THROWS_AS(read_yaml("a: &a [*a, *a]"), settings_error);
}

}  // namespace settings_tests
