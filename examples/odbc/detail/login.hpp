// Logging in: the settings that drivers take only in the connection string, and what a failed
// login says about the next one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <lendpool/options.hpp>

#include "../connection_string.hpp"
#include "../sql_options.hpp"

namespace lendpool::odbc::detail {

/// Rounded up, and cut to the 24 days that fit the drivers' 32 bits. `never` is ODBC's 0.
inline std::uint32_t whole_milliseconds(duration limit) {
  if (limit == never) return 0;
  const std::int64_t count = (limit.nanoseconds() - 1) / 1'000'000 + 1;
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(count, 1, 2'147'483'000));
}

inline std::uint32_t whole_seconds(duration limit) {
  return (whole_milliseconds(limit) + 999) / 1000;
}

/// The value that the driver will use for a key: the string's, or else that of its DSN.
inline std::string setting_of(const connection_string& text, const char* key) {
  if (const auto own = text.get(key)) return *own;
  const auto dsn = text.get("DSN");
  return dsn ? ini_value("ODBC.INI", *dsn, key) : "";
}

/// Whether MariaDB's driver has this bit in its `OPTION` key.
inline bool has_option(const connection_string& text, unsigned long bit) {
  const std::string bits = setting_of(text, text.get("OPTION") ? "OPTION" : "OPTIONS");
  return (std::strtoul(bits.c_str(), nullptr, 10) & bit) != 0;
}
inline constexpr unsigned long auto_reconnect_option = 1UL << 22, batches_option = 1UL << 26;

/// Adds an option for libpq. One that the string already has comes later, and so wins.
inline void add_pqopt(connection_string& text, std::string_view name, const std::string& value) {
  const std::string quoted = replace_all(replace_all(value, "\\", "\\\\"), "'", "\\'");
  text.set("pqopt", std::string(name) + "='" + quoted + "' " + setting_of(text, "pqopt"));
}

struct login {
  connection_string text;
  /// For `SQL_ATTR_LOGIN_TIMEOUT`. 0 leaves it unset.
  std::uint32_t timeout_seconds = 0;
  /// For `SQL_ATTR_QUERY_TIMEOUT`, on the drivers that get it that way.
  std::uint32_t query_timeout_seconds = 0;
};

/// Keys that the user's string already has are left as they are, unless they break transactions.
inline login make_login(connection_string text, const sql_options& sql) {
  const auto add = [&](std::string_view key, const std::string& value) {
    if (!text.get(key)) text.set(key, value);
  };
  const auto add_limit = [&](std::string_view key, std::uint32_t limit) {
    if (limit != 0) add(key, std::to_string(limit));
  };
  std::uint32_t timeout = whole_seconds(sql.login_timeout.value_or(options{}.create_timeout));
  const std::uint32_t network = whole_seconds(sql.network_timeout);

  if (text.driver() == product::sqlite) {
    // Without one, the driver would create a file named after the whole string.
    if (text.get("Database").value_or("").empty() && !text.get("DSN")) {
      throw sql_error("08001", "the connection string needs a Database for SQLite");
    }
    add_limit("Timeout", whole_milliseconds(sql.query_timeout));
    // With NoTXN the driver would commit each statement, though autocommit is off.
    if (!sql.autocommit) text.set("NoTXN", "0");
  } else if (text.driver() == product::mariadb) {
    if (has_option(text, auto_reconnect_option) ||
        !is_one_of(setting_of(text, "AUTO_RECONNECT"), {"", "0"})) {
      throw sql_error("08001",
                      "the connection string has AUTO_RECONNECT, which loses the session's "
                      "settings: remove it, since the pool reconnects");
    }
    add("CHARSET", "utf8mb4");  // Otherwise it follows the locale.
    add_limit("CONN_TIMEOUT", timeout);
    add_limit("READ_TIMEOUT", network);
    add_limit("WRITE_TIMEOUT", network);
  } else if (text.driver() == product::postgresql) {
    // Otherwise the driver answers an error with a rollback of its own, of one statement or all.
    text.set("Protocol", "7.4-0");
    add_pqopt(text, "client_encoding", "UTF8");
    // Where the server finds this name shows whether there is a pooler in between.
    add_pqopt(text, "fallback_application_name", "lendpool");
    // The connect fails if the two differ.
    if (holds(text.get("pqopt").value_or(""), "connect_timeout")) timeout = 0;
    // The kernel notices dropped packets only with all of these. It takes 32767 s at most.
    // A server that is busy with a slow query still acknowledges, so they are always on.
    const std::uint32_t dead_after = network != 0 ? network : 30;
    const std::string pause = std::to_string(std::clamp<std::uint32_t>(dead_after / 3, 1, 32767));
    add_pqopt(text, "tcp_user_timeout", std::to_string(dead_after * 1000));
    add_pqopt(text, "keepalives_idle", pause);
    add_pqopt(text, "keepalives_interval", pause);
    add_pqopt(text, "keepalives_count", "2");
  }
  return {std::move(text), timeout, whole_seconds(sql.query_timeout)};
}

/// PostgreSQL's driver gives every failed login the same SQLSTATE, so only the text is left to go
/// by. A server that speaks another language gets `unclassified`.
inline failure_kind kind_of_failed_login(const sql_error& error, product driver) {
  const int code = error.native_code();
  // Class 28 is a refused user, and IM002 and IM003 a missing data source or driver.
  if (error.state().starts_with("28") || is_one_of(error.state(), {"IM002", "IM003"})) {
    return failure_kind::permanent;
  }
  if (driver == product::postgresql) {
    if (holds_any(error.what(),
                  {"authentication failed", "no password supplied", "no pg_hba.conf entry"})) {
      return failure_kind::permanent;
    }
    if (holds_any(error.what(),
                  {"Connection refused", "timeout expired", "the database system is", "too many c",
                   "connection slots", "closed the connection unexpectedly"})) {
      return failure_kind::transient;
    }
  } else if (driver == product::mariadb) {
    // Access is denied, the host is blocked or not allowed, the password has expired, or the
    // account is locked.
    if (is_one_of(code, {1044, 1045, 1129, 1130, 1698, 1862, 3118, 4151}))
      return failure_kind::permanent;
    // There are too many connections, the server is shutting down, or it cannot be reached.
    if (is_one_of(code, {1040, 1053, 1203, 2002, 2003, 2013})) return failure_kind::transient;
  }
  return error.state() == "HYT00" ? failure_kind::transient : failure_kind::unclassified;
}

}  // namespace lendpool::odbc::detail
