#include <map>

#include "reading.hpp"

namespace settings_tests {

namespace config = detail::config;

/// For each name in the first column of the tables under `heading`, the rest of its row.
std::map<std::string, std::string> documented(std::string_view page, const std::string& heading) {
  std::map<std::string, std::string> rows;
  bool inside = false;
  while (!page.empty()) {
    std::string_view line = config::take_line(page);
    if (line.starts_with("## ")) inside = line.substr(3) == heading;
    if (!inside || !line.starts_with("| `")) continue;
    line.remove_prefix(1);
    std::string_view names = config::take_until(line, '|');
    while (config::take_until(names, '`'), !names.empty()) {
      CHECK(rows.emplace(config::take_until(names, '`'), line).second);
    }
  }
  return rows;
}

TEST_CASE("the migration page has exactly the reader's keys, targets and reasons") {
  const std::string page = project_file("docs/migration.md");
  for (const auto& [names, heading] :
       {std::pair{hikari, "HikariCP"}, {dbcp, "DBCP"}, {druid, "Druid"}}) {
    auto rows = documented(page, heading);
    rows.merge(documented(page, "All three"));
    if (names != hikari) rows.merge(documented(page, "DBCP and Druid"));
    const auto& words = config::key_table::of(names);
    for (const auto& [normalized, known] : words.by_name()) {
      const std::string row = rows[std::string(known.name)];
      INFO(heading << ": " << known.name << " |" << row);
      if (known.key.target.empty()) {
        CHECK(contains(row, known.key.reason.substr(1)));
      } else {
        CHECK(row.starts_with(" `" + std::string(known.key.target) + '`'));
      }
    }
    CHECK(rows.size() == words.by_name().size());
  }
}

TEST_CASE("the manual has exactly the native keys") {
  const auto rows = documented(project_file("docs/settings.md"), "The native dialect");
  for (const config::field& f : config::fields) {
    INFO(f.name);
    CHECK(rows.contains(std::string(f.name)));
  }
  for (const auto& [name, row] : rows) CHECK(config::find_field(name) != nullptr);
  CHECK(config::find_field("colour") == nullptr);
}

}  // namespace settings_tests
