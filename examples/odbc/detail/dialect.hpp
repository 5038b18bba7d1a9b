// Where drivers and databases depart from ODBC, and the SQL that makes up for it.
#pragma once

#include <string>
#include <string_view>

#include "../sql_error.hpp"
#include "../sql_options.hpp"
#include "text.hpp"

namespace lendpool::odbc::detail {

/// A driver. MariaDB's also serves MySQL.
enum class product { other, sqlite, postgresql, mariadb };

/// From the name of a driver or of its library.
inline product product_named(std::string_view name) {
  const std::string text = lower(name.substr(name.rfind('/') + 1));
  if (holds(text, "sqlite")) return product::sqlite;
  if (holds_any(text, {"postgres", "psqlodbc"})) return product::postgresql;
  if (holds_any(text, {"mariadb", "maodbc"})) return product::mariadb;
  return product::other;
}

/// The defaults describe a driver that does as ODBC says. `$` stands for a value.
struct dialect {
  std::string_view validation_query = "SELECT 1";
  /// Begins a transaction. Empty: switch autocommit off.
  std::string_view begin{};
  /// Ends a transaction that SQL text began. Empty: `SQLEndTran` does.
  std::string_view rollback = "ROLLBACK";
  std::string_view savepoint = "SAVEPOINT $", rollback_to = "ROLLBACK TO SAVEPOINT $", release{};
  /// Starts the transaction, if a savepoint cannot be its first statement.
  std::string_view before_savepoint{};
  /// These stand in for ODBC attributes that the driver accepts and ignores.
  std::string_view read_only{}, read_write{}, isolation{}, query_timeout_ms{};
  /// Gives SQL that brings back the settings of this moment.
  std::string_view snapshot{};
  /// Gives 1 if text crosses the connection as UTF-8, and what to do if it does not.
  std::string_view speaks_utf8{}, utf8_advice{};
  /// Gives 1 if the server takes writes.
  std::string_view takes_writes{};
  /// The driver mishandles a text of several statements, so the adapter splits it.
  bool splits_batches = false;
  /// DDL commits the open transaction.
  bool commits_ddl = false;
  /// Text must be bound as `SQL_WVARCHAR`, or it is cut down to the database's code page.
  bool binds_wide_text = false;
  /// The driver has no `SQL_C_SBIGINT`.
  bool binds_integers_as_text = false;
};

// IMMEDIATE, since two transactions that read and then write would wait for each other. The
// savepoint opens a transaction if there is none, so that this rollback has no reason to fail.
inline constexpr dialect sqlite_dialect{
    .begin = "BEGIN IMMEDIATE",
    .rollback = "SAVEPOINT lendpool; ROLLBACK",
    .release = "RELEASE SAVEPOINT $",
    .read_only = "PRAGMA query_only = 1",
    .read_write = "PRAGMA query_only = 0",
    .snapshot = "SELECT 'PRAGMA query_only = ' || query_only FROM pragma_query_only",
    .splits_batches = true,
};

// Switching autocommit off would commit an open transaction. A lone ROLLBACK would put a warning
// in the server's log whenever there is none. The driver commits before a text that starts with
// BEGIN, unless a comment hides that word.
inline constexpr dialect postgresql_dialect{
    .begin = "/**/BEGIN",
    .rollback = "/**/BEGIN; ROLLBACK",
    .release = "RELEASE SAVEPOINT $",
    .read_only = "SET default_transaction_read_only = on",
    .read_write = "SET default_transaction_read_only = off",
    .isolation = "SET default_transaction_isolation = '$'",
    .query_timeout_ms = "SET statement_timeout = $",
    .snapshot =
        "SELECT 'RESET default_transaction_isolation; RESET default_transaction_read_only; "
        "RESET statement_timeout; SELECT ' || coalesce(string_agg(format("
        "'pg_catalog.set_config(%L, %L, false)', name, setting), ', '), '1') "
        "FROM pg_settings WHERE source = 'session' AND name NOT LIKE 'transaction%'",
    // With no locale the driver picks SQL_ASCII and passes bytes through, so that one can be
    // changed behind its back. ConnSettings would do too, but the driver then leaks on each
    // connect.
    .speaks_utf8 =
        "SELECT 'UTF8' = CASE current_setting('client_encoding') "
        "WHEN 'SQL_ASCII' THEN set_config('client_encoding', 'UTF8', false) "
        "ELSE current_setting('client_encoding') END",
    .utf8_advice = "put \"set client_encoding to 'UTF8'\" in its ConnSettings",
    .takes_writes = "SELECT current_setting('transaction_read_only') = 'off'",
};

inline dialect mysql_dialect(bool is_mariadb) {
  dialect sql{
      .rollback = "",
      .release = "RELEASE SAVEPOINT $",
      .read_only = "SET SESSION TRANSACTION READ ONLY",
      .read_write = "SET SESSION TRANSACTION READ WRITE",
      .isolation = "SET SESSION TRANSACTION ISOLATION LEVEL $",
      .query_timeout_ms = "SET SESSION max_execution_time = $",
      .snapshot =
          "SELECT CONCAT('SET SESSION transaction_isolation = ', QUOTE(@@transaction_isolation), "
          "', transaction_read_only = ', @@transaction_read_only + 0)",
      .speaks_utf8 =
          "SELECT @@character_set_client = 'utf8mb4' AND @@character_set_results = 'utf8mb4'",
      .utf8_advice = "give it CHARSET=utf8mb4, and no other character set in init_sql",
      .takes_writes = "SELECT CONCAT(@@read_only, @@innodb_read_only) REGEXP '^(0|OFF)+$'",
      .commits_ddl = true};
  if (!is_mariadb) return sql;
  sql.query_timeout_ms = "SET SESSION max_statement_time = $ / 1000";
  sql.snapshot =
      "SELECT CONCAT('SET SESSION tx_isolation = ', QUOTE(@@tx_isolation), "
      "', tx_read_only = ', @@tx_read_only + 0)";
  return sql;
}

/// `database_name` is the driver's `SQL_DBMS_NAME`.
inline dialect dialect_of(product driver, std::string_view database_name) {
  const std::string name = lower(database_name);
  if (driver == product::sqlite) return sqlite_dialect;
  if (driver == product::postgresql) return postgresql_dialect;
  if (driver == product::mariadb) return mysql_dialect(holds(name, "mariadb"));
  if (holds(name, "sql server")) {
    return {.savepoint = "SAVE TRANSACTION $",
            .rollback_to = "ROLLBACK TRANSACTION $",
            .before_savepoint = "SELECT TOP 0 1 FROM sys.objects",
            .binds_wide_text = true};
  }
  if (name.starts_with("oracle")) {
    return {.validation_query = "SELECT 1 FROM DUAL",
            .commits_ddl = true,
            .binds_integers_as_text = true};
  }
  if (holds_any(name, {"mysql", "mariadb"})) return {.commits_ddl = true};
  if (name.starts_with("db2")) return {"SELECT 1 FROM SYSIBM.SYSDUMMY1"};
  if (name.starts_with("firebird")) return {"SELECT 1 FROM RDB$DATABASE"};
  if (name.starts_with("informix")) return {"SELECT 1 FROM systables WHERE tabid = 1"};
  if (name.starts_with("hdb")) return {"SELECT 1 FROM DUMMY"};
  return {};
}

inline std::string name_of(isolation level) {
  switch (level) {
    case isolation::read_uncommitted: return "read uncommitted";
    case isolation::read_committed: return "read committed";
    case isolation::repeatable_read: return "repeatable read";
    case isolation::serializable: return "serializable";
  }
  throw sql_error("HY024", "there is no such isolation level");
}

/// A statement of a dialect, with `value` for its `$`.
inline std::string with_value(std::string_view statement, std::string_view value) {
  return replace_all(std::string(statement), "$", value);
}

}  // namespace lendpool::odbc::detail
