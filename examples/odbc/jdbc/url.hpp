// Takes a JDBC URL apart. A URL may hold a password, so no error quotes it.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../connection_string.hpp"

namespace lendpool::odbc::detail::jdbc {

/// The Java driver whose rules apply. `none` is for an ODBC connection string.
enum class java_driver { none, sqlite, postgresql, mysql, mariadb };

struct jdbc_url {
  java_driver driver = java_driver::none;
  /// One for each host. The ODBC drivers have the names under which Debian registers them.
  std::vector<connection_string> endpoints{};
  std::vector<std::pair<std::string, std::string>> properties{};
};

[[noreturn]] inline void refuse_url(const std::string& problem) {
  throw sql_error("08001", problem + ": write an ODBC connection string instead");
}

inline connection_string endpoint_for(std::string_view host, bool postgresql) {
  const bool ipv6 = host.starts_with('[');
  if (ipv6) host.remove_prefix(1);
  const std::string_view name = take_until(host, ipv6 ? "]" : ":");
  if (ipv6 && host.starts_with(':')) host.remove_prefix(1);
  if (holds_any(name, {"(", ")", "="}) || !(host.empty() || is_number(host))) {
    refuse_url("the JDBC URL's hosts are not of the form host:port");
  }
  connection_string endpoint{postgresql ? "Driver={PostgreSQL Unicode}"
                                        : "Driver={MariaDB Unicode}"};
  endpoint.set("Server", name.empty() ? "localhost" : name);
  return endpoint.set("Port", !host.empty() ? host : postgresql ? "5432" : "3306");
}

/// MariaDB's Java driver takes MySQL's URLs too, so `driver_class` decides between the two.
inline jdbc_url parse_jdbc_url(std::string_view url, std::string_view driver_class) {
  using enum java_driver;
  std::string_view place = take_until(url, "?");
  take_until(place, ":");
  const std::string scheme = lower(take_until(place, ":"));
  const java_driver driver = scheme == "sqlite"                         ? sqlite
                             : scheme == "postgresql"                   ? postgresql
                             : scheme == "mariadb"                      ? mariadb
                             : scheme != "mysql"                        ? none
                             : driver_class.starts_with("org.mariadb.") ? mariadb
                                                                        : mysql;
  if (driver == none) refuse_url("only sqlite, postgresql, mysql and mariadb URLs are translated");
  // The other two Java drivers take `+` and `%` as they are.
  const auto decode = [&](std::string_view text) {
    return driver == postgresql || driver == mysql ? url_decode(text) : std::string(text);
  };
  jdbc_url parsed{driver};
  for (std::string_view property : split(url, "&")) {
    const std::string_view name = trim(take_until(property, "="));
    parsed.properties.emplace_back(name, decode(property));
  }

  if (driver == sqlite) {
    if (place.empty() || place.starts_with(':') || place.starts_with("file:")) {
      refuse_url("the JDBC URL does not name a plain SQLite file");
    }
    // FULL is SQLite's own default, which the ODBC driver lowers.
    parsed.endpoints.emplace_back("Driver=SQLite3;SyncPragma=FULL").set("Database", place);
    return parsed;
  }
  if (holds(place, "@")) refuse_url("the JDBC URL has credentials before its host");
  std::string_view hosts;
  if (place.starts_with("//")) {
    place.remove_prefix(2);
    hosts = take_until(place, "/");
  } else if (driver != postgresql || holds(place, ":")) {
    refuse_url("the JDBC URL does not go on with //host/database");
  }
  if (holds_any(place, {";", "="})) refuse_url("the JDBC URL has properties before its ?");
  for (const std::string_view host : split(hosts.empty() ? "localhost" : hosts, ",")) {
    parsed.endpoints.push_back(endpoint_for(trim(host), driver == postgresql));
    if (!place.empty()) parsed.endpoints.back().set("Database", decode(place));
  }
  if (parsed.endpoints.empty()) refuse_url("the JDBC URL has no host");
  return parsed;
}

}  // namespace lendpool::odbc::detail::jdbc
