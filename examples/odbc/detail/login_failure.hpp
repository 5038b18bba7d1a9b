// What a failed login says about the next one.
#pragma once

#include <algorithm>
#include <initializer_list>

#include <lendpool/error.hpp>

#include "../connection_string.hpp"
#include "../sql_error.hpp"
#include "text.hpp"

namespace lendpool::odbc::detail {

/// PostgreSQL's driver gives every failed login the same SQLSTATE, so only the text is left to go
/// by. A server that speaks another language gets `unclassified`.
inline failure_kind kind_of_failed_login(const sql_error& error, product driver) {
  const auto has_code = [&](std::initializer_list<int> codes) {
    return std::find(codes.begin(), codes.end(), error.native_code()) != codes.end();
  };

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
    if (has_code({1044, 1045, 1129, 1130, 1698, 1862, 3118, 4151})) return failure_kind::permanent;
    // There are too many connections, the server is shutting down, or it cannot be reached.
    if (has_code({1040, 1053, 1203, 2002, 2003, 2013})) return failure_kind::transient;
  }
  return error.state() == "HYT00" ? failure_kind::transient : failure_kind::unclassified;
}

}  // namespace lendpool::odbc::detail
