// Applies the entries of a settings file to a data source's configuration.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <lendpool/settings.hpp>

#include "../connection_string.hpp"
#include "../sql_options.hpp"
#include "url.hpp"

namespace lendpool::odbc {

/// An entry of a settings file, or a part of one, that has no effect. It holds no value, so it is
/// safe to log.
struct unused_setting {
  std::string key{};
  std::size_t line = 0;
  /// `entry_kind::unrelated` marks the keys of the rest of the application.
  entry_kind kind = entry_kind::unrelated;
  std::string reason{};
};

/// All that a `data_source` is made from.
struct configuration {
  std::vector<connection_string> endpoints{};
  options pool{};
  sql_options sql{};
  timed_eviction eviction{};
  std::vector<unused_setting> unused{};
};

namespace detail {

/// Splits at each `;` outside quotes, since not every driver takes several statements at once.
inline std::vector<std::string> split_statements(std::string_view sql) {
  std::vector<std::string> statements;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= sql.size(); ++at) {
    if (at == sql.size() || sql[at] == ';') {
      const std::string_view statement = trim(sql.substr(start, at - start));
      if (!statement.empty()) statements.emplace_back(statement);
      start = at + 1;
    } else {
      for (const std::string_view quote : {"'", "\"", "`", "$$"}) {
        if (!sql.substr(at).starts_with(quote)) continue;
        const std::size_t end = sql.find(quote, at + quote.size());
        at = (end == std::string_view::npos ? sql.size() : end + quote.size()) - 1;
        break;
      }
    }
  }
  return statements;
}

class configurator {
 public:
  explicit configurator(const settings& from) : from_(from) {
    result_.pool = from.pool;
    if (from.fields_set.contains("max_stuck")) result_.sql.max_stuck = from.pool.max_stuck;
    result_.eviction = from.eviction;
  }

  configuration read() && {
    const settings_entry* const address = &find_address();
    blaming(*address, [&] { read_address(*address); });
    for (const settings_entry& entry : from_.handed_back) {
      if (&entry == address) continue;
      blaming(entry, [&] {
        if (entry.kind != entry_kind::driver || !read_entry(entry)) skip(entry, entry.reason);
      });
    }
    if (lower(trim(address->value)).starts_with("jdbc:mysql:") && !chose_tls_) {
      skip(*address, "it would use TLS in Java if the server offers it, but not here: set sslMode");
    }
    return std::move(result_);
  }

 private:
  template <class Work>
  static void blaming(const settings_entry& entry, Work work) {
    if (entry.kind == entry_kind::driver && entry.has_placeholder) {
      throw settings_error(
          entry.line, entry.key,
          "has a ${...} placeholder, which is not expanded: write the value itself");
    }
    try {
      work();
    } catch (const sql_error& error) {
      throw settings_error(entry.line, entry.key, std::string("cannot be used: ") + error.what());
    }
  }

  const settings_entry& find_address() const {
    if (const settings_entry* address = from_.driver_entry("connection_string")) return *address;
    // HikariCP's other way: this class, and properties such as dataSource.serverName.
    for (const settings_entry& entry : from_.handed_back) {
      if (entry.name == "dataSourceClassName" && entry.value.starts_with("org.postgresql.")) {
        return entry;
      }
    }
    throw settings_error(0, "",
                         "there is no connection string (jdbcUrl, url or connection_string)");
  }

  void skip(const settings_entry& entry, std::string reason) {
    result_.unused.push_back({entry.key, entry.line, entry.kind, std::move(reason)});
  }

  void read_address(const settings_entry& entry) {
    const std::string_view text =
        entry.name == "connection_string" ? trim(entry.value) : "jdbc:postgresql:";
    if (!lower(text).starts_with("jdbc:")) {
      result_.endpoints.emplace_back(text);
      return;
    }
    jdbc_url url = parse_jdbc_url(text);
    result_.endpoints = std::move(url.endpoints);
    for (const auto& [name, value] : url.properties) read_property(entry, name, value);
  }

  void read_property(const settings_entry& entry, std::string_view name, const std::string& value) {
    // After a password with a stray separator, a name is the rest of that password.
    const bool quotable = !after_password_ && name.find_first_of("@/:") == std::string_view::npos;
    const std::string property = quotable ? "the property " + std::string(name) : "a property";
    after_password_ = holds(lower(name), "password");
    chose_tls_ = chose_tls_ || holds(lower(name), "ssl");
    bool used = true;
    try {
      for (connection_string& endpoint : result_.endpoints) {
        used = jdbc_property{name, value, endpoint, result_.sql}.apply();
      }
    } catch (const sql_error& error) {
      throw settings_error(entry.line, entry.key, "has " + property + ", " + error.what());
    }
    if (!used) skip(entry, property + " only tunes the Java driver");
  }

  // Either a family of keys (dataSource.ssl=true), or one key with a list (a=1;b=2).
  bool read_properties(const settings_entry& entry) {
    after_password_ = false;
    if (entry.name.ends_with(".*")) {
      const std::string name = entry.key.substr(entry.key.find_last_of(".[") + 1);
      read_property(entry, split(name, "]").at(0), entry.value);
      return true;
    }
    if (!entry.name.ends_with("Properties")) return false;
    for (std::string_view property : split(entry.value, ";")) {
      const std::string_view name = trim(take_until(property, "="));
      if (!name.empty()) read_property(entry, name, std::string(trim(property)));
    }
    return true;
  }

  bool read_entry(const settings_entry& entry) {
    sql_options& sql = result_.sql;
    const auto into = [&]<class T>(std::string_view name, T& field) {
      if (entry.name == name) field = std::get<T>(entry.meaning);
      return entry.name == name;
    };
    if (into("autocommit", sql.autocommit) || into("read_only", sql.read_only) ||
        into("catalog", sql.catalog) || into("schema", sql.schema) ||
        into("network_timeout", sql.network_timeout) ||
        into("validation_query", sql.validation_query) ||
        into("query_timeout", sql.query_timeout)) {
      return true;
    }
    if (entry.name == "user" || entry.name == "password") {
      set_everywhere(entry.name == "user" ? "Uid" : "Pwd", entry.value);
    } else if (entry.name == "init_sql") {
      sql.init_sql = split_statements(entry.value);
    } else if (entry.name == "reset_sql") {
      sql.reset_sql = split_statements(entry.value);
    } else if (entry.name == "isolation") {
      sql.isolation = isolation_of(entry);
    } else if (entry.name == "statement_cache") {
      skip(entry, "a prepared statement lasts for one loan, so there is no cache to size");
    } else if (entry.name == "login_timeout") {
      sql.login_timeout = std::get<duration>(entry.meaning);
    } else {
      return read_properties(entry);
    }
    return true;
  }

  void set_everywhere(std::string_view key, const std::string& value) {
    for (connection_string& endpoint : result_.endpoints) endpoint.set(key, value);
  }

  static isolation isolation_of(const settings_entry& entry) {
    const auto& name = std::get<std::string>(entry.meaning);
    if (name == "read_uncommitted") return isolation::read_uncommitted;
    if (name == "read_committed") return isolation::read_committed;
    if (name == "repeatable_read") return isolation::repeatable_read;
    if (name == "serializable") return isolation::serializable;
    throw settings_error(entry.line, entry.key, "is a level that ODBC does not have: use init_sql");
  }

  const settings& from_;
  configuration result_;
  bool after_password_ = false;
  bool chose_tls_ = false;
};

}  // namespace detail
}  // namespace lendpool::odbc
