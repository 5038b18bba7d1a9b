// A data source's configuration, from a settings file or a JDBC URL.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <lendpool/settings.hpp>

#include "../sql/script.hpp"
#include "drivers.hpp"

namespace lendpool::odbc {
namespace detail::jdbc {

class configurator {
 public:
  explicit configurator(const settings& from) : from_(from), address_(find_address()) {
    result_.pool = from.pool;
    if (from.fields_set.contains("max_stuck")) result_.sql.max_stuck = from.pool.max_stuck;
    result_.eviction = from.eviction;
  }

  configuration read() && {
    try {
      read_address();
    } catch (const sql_error& error) {
      throw settings_error(address_.line, address_.key,
                           std::string("cannot be used: ") + error.what());
    }
    read_properties();
    // A Java pool sets up a connection after its driver has, so its own keys count last.
    for (const settings_entry& entry : from_.handed_back) {
      if (&entry == &address_ || gives_properties(entry)) continue;
      if (entry.kind != entry_kind::driver || !read_entry(entry)) skip(entry, entry.reason);
    }
    if (result_.sql.read_only && result_.sql.require_writable) {
      if (const settings_entry* entry = from_.driver_entry("require_writable")) {
        throw settings_error(entry->line, entry->key, "cannot be combined with read_only");
      }
      result_.sql.require_writable = false;  // The driver still connects to a primary only.
    }
    return std::move(result_);
  }

 private:
  const settings_entry* find_entry(std::string_view name) const {
    for (const settings_entry& entry : from_.handed_back) {
      if (entry.name == name && entry.kind != entry_kind::overridden) return &entry;
    }
    return nullptr;
  }

  const settings_entry& find_address() const {
    if (const settings_entry* address = from_.driver_entry("connection_string")) return *address;
    const settings_entry* java_class = find_entry("dataSourceClassName");
    if (java_class != nullptr && java_class->value.starts_with("org.postgresql."))
      return *java_class;
    throw settings_error(0, "",
                         "there is no connection string (jdbcUrl, url or connection_string)");
  }

  /// HikariCP takes the name of a class, and properties such as `serverName`, in place of a URL.
  bool has_class_for_url() const { return address_.name != "connection_string"; }

  void read_address() {
    const std::string_view text = has_class_for_url() ? "jdbc:postgresql:" : trim(address_.value);
    if (text.starts_with('"') || text.starts_with('\'')) {
      throw settings_error(address_.line, address_.key, "is in quotes: remove them");
    }
    if (lower(text).starts_with("jdbc:")) {
      const settings_entry* driver_class = find_entry("driverClassName");
      url_ = parse_jdbc_url(text, driver_class != nullptr ? driver_class->value : "");
    } else {
      url_.endpoints.emplace_back(text);
    }
    result_.endpoints = url_.endpoints;
  }

  static bool gives_properties(const settings_entry& entry) {
    return entry.kind == entry_kind::driver &&
           (is_one_of(entry.name, {"user", "password"}) || entry.name.ends_with(".*") ||
            entry.name.ends_with("Properties"));
  }

  void read_properties() {
    jdbc_properties properties{result_.unused};
    // PostgreSQL's and MariaDB's Java drivers let the URL win. MySQL's and SQLite's do not.
    const bool url_wins =
        url_.driver == java_driver::postgresql || url_.driver == java_driver::mariadb;
    if (!url_wins) add_from_url(properties);
    for (const settings_entry& entry : from_.handed_back) {
      if (gives_properties(entry)) add_from_file(properties, entry);
    }
    for (const char* name : {"user", "password"}) {
      if (const settings_entry* entry = from_.driver_entry(name))
        properties.add(*entry, name, entry->value);
    }
    if (url_wins) add_from_url(properties);
    try {
      property_translator{properties, url_.driver, result_}.translate(has_class_for_url());
    } catch (const sql_error& error) {
      properties.refuse(std::string("cannot be used: ") + error.what());
    }
    const bool takes_writes = properties.take_flag("failoverreadonly") == false;
    if (url_.driver == java_driver::mysql && result_.endpoints.size() > 1 && !takes_writes) {
      skip(address_, "its later hosts would be read-only in Java, but get writes here");
    }
    properties.finish();
  }

  void add_from_url(jdbc_properties& properties) {
    for (const auto& [name, value] : url_.properties) {
      if (url_.driver == java_driver::postgresql && name != "sslmode" && lower(name) == "sslmode" &&
          is_one_of(lower(value), {"disable", "allow"})) {
        skip(address_, "pgjdbc knows sslmode in lower case only, and so would use TLS");
      } else {
        properties.add(address_, name, value);
      }
    }
  }

  /// The entry is either one of a family (`dataSource.ssl=true`), or has a list (`a=1;b=2`).
  static void add_from_file(jdbc_properties& properties, const settings_entry& entry) {
    if (entry.name.ends_with(".*")) {
      std::string_view name = std::string_view{entry.key}.substr(entry.key.find_last_of(".[") + 1);
      properties.add(entry, take_until(name, "]"), entry.value);
    } else if (entry.name.ends_with("Properties")) {
      for (std::string_view property : split(entry.value, ";")) {
        const std::string_view name = trim(take_until(property, "="));
        if (!name.empty()) properties.add(entry, name, std::string(trim(property)));
      }
    }
  }

  /// Returns false for an entry that the adapter does not know.
  bool read_entry(const settings_entry& entry) {
    sql_options& sql = result_.sql;
    const auto into = [&]<class T>(std::string_view name, T& field) {
      if (entry.name == name) field = std::get<T>(entry.meaning);
      return entry.name == name;
    };
    const bool is_java = from_.dialect != lendpool::dialect::native;
    const bool is_postgresql = result_.endpoints.front().driver() == product::postgresql;
    const bool has_catalogs =
        url_.driver == java_driver::mysql || url_.driver == java_driver::mariadb;
    if (is_java && url_.driver != java_driver::none &&
        ((entry.name == "schema" && !is_postgresql) ||
         (entry.name == "catalog" && !has_catalogs))) {
      skip(entry, "the Java driver for this database ignores it too");
    } else if (entry.name == "schema" && is_java && is_postgresql && !entry.value.empty()) {
      // In Java this is one name, with its case kept, and not a search path.
      sql.schema = in_quotes(entry.value, "\"");
    } else if (entry.name == "init_sql" || entry.name == "reset_sql") {
      read_statements(entry, entry.name == "init_sql" ? sql.init_sql : sql.reset_sql);
    } else if (entry.name == "transaction_pooler") {
      sql.transaction_pooler = std::get<bool>(entry.meaning);
    } else if (entry.name == "isolation") {
      sql.isolation = isolation_of(entry);
    } else if (entry.name == "login_timeout") {
      // For this timeout and the next, a property of the driver wins.
      if (!sql.login_timeout) sql.login_timeout = std::get<duration>(entry.meaning);
    } else if (entry.name == "network_timeout") {
      if (sql.network_timeout == never) sql.network_timeout = std::get<duration>(entry.meaning);
    } else if (entry.name == "statement_cache" || entry.name == "poolPreparedStatements") {
      skip(entry, "a prepared statement lasts for one loan, so there is no cache");
    } else {
      return into("autocommit", sql.autocommit) || into("read_only", sql.read_only) ||
             into("catalog", sql.catalog) || into("schema", sql.schema) ||
             into("validation_query", sql.validation_query) ||
             into("query_timeout", sql.query_timeout) || into("keep_session", sql.keep_session) ||
             into("require_writable", sql.require_writable);
    }
    return true;
  }

  /// Splits the entry into statements, since not every driver takes several at once.
  void read_statements(const settings_entry& entry, std::vector<std::string>& statements) {
    if (trim(entry.value).empty()) return;
    const product database = result_.endpoints.front().driver();
    for (const command& c : split_statements(entry.value, database)) {
      if (database == product::mariadb && c.tokens.size() == 3 && c.has_pair({"set"}, {"names"}) &&
          holds(lower(c.text), "utf8") && !holds(lower(c.text), "mb4")) {
        skip(entry, "SET NAMES utf8 is not needed: the session has utf8mb4");
      } else {
        statements.push_back(c.text);
      }
    }
  }

  static isolation isolation_of(const settings_entry& entry) {
    const auto& name = std::get<std::string>(entry.meaning);
    if (name == "read_uncommitted") return isolation::read_uncommitted;
    if (name == "read_committed") return isolation::read_committed;
    if (name == "repeatable_read") return isolation::repeatable_read;
    if (name == "serializable") return isolation::serializable;
    throw settings_error(entry.line, entry.key, "is a level that ODBC does not have: use init_sql");
  }

  void skip(const settings_entry& entry, std::string reason) {
    result_.unused.push_back({entry.key, entry.line, entry.kind, std::move(reason)});
  }

  const settings& from_;
  const settings_entry& address_;
  jdbc_url url_;
  configuration result_;
};

}  // namespace detail::jdbc

/// Takes the pool's, the driver's and the SQL settings from one file. Each entry is applied, or
/// listed in `unused`, or refused with a `settings_error`.
[[nodiscard]] inline configuration configure(const settings& from) {
  return detail::jdbc::configurator{from}.read();
}

/// The same for a connection string or a JDBC URL alone.
[[nodiscard]] inline configuration configure(std::string_view address) {
  return configure(settings{.handed_back = {{.key = "the address",
                                             .name = "connection_string",
                                             .value = std::string(address),
                                             .kind = entry_kind::driver}}});
}

}  // namespace lendpool::odbc
