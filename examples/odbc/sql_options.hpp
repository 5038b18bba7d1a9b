// How each connection is set up.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <lendpool/duration.hpp>
#include <lendpool/error.hpp>

namespace lendpool::odbc {

/// From weakest to strongest, with ODBC's values.
enum class isolation {
  read_uncommitted = 1,
  read_committed = 2,
  repeatable_read = 4,
  serializable = 8,
};

struct sql_options {
  /// If false, work is lost unless the borrower commits it.
  bool autocommit = true;
  bool read_only = false;
  /// Unset: the database's default.
  std::optional<odbc::isolation> isolation{};
  /// Empty: the connection string's.
  std::string catalog{};
  /// PostgreSQL's search path. Empty: the server's.
  std::string schema{};
  /// Run on each new connection, and committed. Every borrower finds the session state that these
  /// statements set, but what they write to the database is written only once.
  std::vector<std::string> init_sql{};
  /// Run after the rollback on each return of a used connection, and committed.
  std::vector<std::string> reset_sql{};
  /// Empty: one that suits the database.
  std::string validation_query{};
  /// Rounded up to seconds. Unset: the pool's `create_timeout`.
  std::optional<duration> login_timeout{};
  /// How long the database may work on one statement.
  duration query_timeout = never;
  /// How long the server may be unreachable during a call. Rounded up to seconds.
  duration network_timeout = never;
  /// Stands in for the pool's `max_stuck` if that is 0. Unset: the pool's `max_size`.
  std::optional<std::size_t> max_stuck{};
  /// If true, a return rolls back, runs `reset_sql`, and undoes the `set_` calls and ODBC
  /// attributes. The rest of the session passes to the next borrower.
  bool keep_session = false;
  /// Rejects connections to a server that does not take writes, such as a standby.
  bool require_writable = false;
  /// Whether a pooler such as PgBouncer may run each transaction in another PostgreSQL session.
  /// Unset: true if the connection goes through a pooler.
  std::optional<bool> transaction_pooler{};
};

/// Throws `options_error`, naming the field, if the adapter would refuse these settings.
inline void validate(const sql_options& o) {
  const auto require_positive = [](duration limit, const char* field) {
    if (limit <= duration{}) throw options_error(field, "must be positive, or lendpool::never");
  };
  require_positive(o.login_timeout.value_or(never), "login_timeout");
  require_positive(o.query_timeout, "query_timeout");
  require_positive(o.network_timeout, "network_timeout");
  if (o.require_writable && o.read_only) {
    throw options_error("require_writable", "cannot be combined with read_only");
  }
}

}  // namespace lendpool::odbc
