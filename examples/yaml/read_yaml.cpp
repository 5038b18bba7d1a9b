// Usage: read_yaml application.yml [PROFILE]
// Reads a HikariCP data source from Spring's YAML with yaml-cpp, and shows what lendpool makes of
// it. With the ODBC adapter, the next step is `odbc::data_source ds{odbc::configure(settings)}`.
#include <exception>
#include <fstream>
#include <iostream>

#include "spring_yaml.hpp"

int main(int argc, char** argv) {
  std::ifstream file{argc > 1 ? argv[1] : ""};
  if (!file || argc > 3) {
    std::cerr << "Usage: read_yaml FILE [PROFILE], where FILE is a readable application.yml\n";
    return 2;
  }
  try {
    const lendpool::settings settings = lendpool::read_settings(
        spring_yaml::read(file, argc > 2 ? argv[2] : ""), lendpool::dialect::hikari);

    std::cout << "Pool \"" << settings.pool.name << "\" holds up to " << settings.pool.max_size
              << " connections\n";
    // Values may be passwords, so only keys and reasons are shown.
    for (const lendpool::settings_entry& entry : settings.handed_back) {
      if (entry.kind == lendpool::entry_kind::unrelated) continue;
      std::cout << "Line " << entry.line << ", " << entry.key << ": " << entry.reason << '\n';
    }
  } catch (const YAML::ParserException& error) {
    std::cerr << "The file is not valid YAML. Check the indentation, which must not have tabs.\n"
              << error.what() << '\n';
    return 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
