// The databases that the adapter is tested on. Each server starts once, when first needed. If
// LENDPOOL_MYSQLD names a MySQL server program, that takes MariaDB's place in every test.
#pragma once

#include <chrono>
#include <cstdlib>
#include <optional>
#include <ostream>
#include <string>

#include "data_source.hpp"
#include "servers/eventually.hpp"
#include "servers/mariadb.hpp"
#include "servers/postgres.hpp"
#include "servers/tcp_proxy.hpp"
#include "support/catch.hpp"

namespace odbc = lendpool::odbc;
using namespace std::chrono_literals;

inline servers::postgres& postgres_server() {
  static servers::postgres server;
  return server;
}

inline servers::mariadb& mariadb_server() {
  const char* const mysqld = std::getenv("LENDPOOL_MYSQLD");
  static servers::mariadb server{mysqld != nullptr ? mysqld : ""};
  return server;
}

inline bool on_mysql() { return mariadb_server().is_mysql(); }

inline const servers::temp_folder& scratch_folder() {
  static const servers::temp_folder folder;
  return folder;
}

struct database {
  enum product { sqlite, postgresql, mariadb } kind;

  bool operator==(const database&) const = default;

  /// The text for this database, out of one for each.
  const char* pick(const char* on_sqlite, const char* on_postgresql, const char* on_mariadb) const {
    return kind == sqlite ? on_sqlite : kind == postgresql ? on_postgresql : on_mariadb;
  }

  int port() const {
    return kind == postgresql ? postgres_server().port() : mariadb_server().port();
  }

  std::string address() const {
    if (kind != sqlite) return address(port());
    return "Driver=SQLite3;SyncPragma=OFF;Timeout=5000;Database=" + scratch_folder() / "app.db";
  }
  std::string address(int at_port) const {
    return std::string(pick("", "Driver={PostgreSQL Unicode}", "Driver={MariaDB Unicode}")) +
           ";Server=127.0.0.1;Port=" + std::to_string(at_port) + ";Database=app;Uid=app;Pwd=secret";
  }

  /// The server's number for this session, which tells whether a connection is the same one.
  std::int64_t session_of(const odbc::lease& c) const {
    return c->query_value<std::int64_t>(
        pick("", "SELECT pg_backend_pid()", "SELECT CONNECTION_ID()"));
  }

  void end_session(std::int64_t session) const {
    const std::string number = std::to_string(session);
    if (kind == postgresql) {
      postgres_server().sql("SELECT pg_terminate_backend(" + number + ", 30000)");
    } else {
      mariadb_server().sql("KILL " + number);
    }
  }
};

inline constexpr database sqlite{database::sqlite}, postgresql{database::postgresql},
    mariadb{database::mariadb};

inline std::ostream& operator<<(std::ostream& out, database db) {
  return out << db.pick("SQLite", "PostgreSQL", "MariaDB");
}

#define FOR_EACH_OF(...)                     \
  const database db = GENERATE(__VA_ARGS__); \
  CAPTURE(db)
#define FOR_EACH_DATABASE FOR_EACH_OF(sqlite, postgresql, mariadb)
#define FOR_EACH_SERVER FOR_EACH_OF(postgresql, mariadb)

/// A new table, and a connection of its own to see what others have committed to it.
class table {
 public:
  explicit table(database db, const std::string& columns = "id INTEGER PRIMARY KEY")
      : outside(db.address()) {
    outside.execute("CREATE TABLE " + name + " (" + columns + ')');
  }

  /// `sql`, with the table's name for each `@`.
  std::string operator()(const std::string& sql) const {
    return odbc::detail::replace_all(sql, "@", name);
  }
  std::string insert() const { return (*this)("INSERT INTO @ VALUES (?)"); }

  /// The committed ids, as in "1 2".
  std::string ids() { return ids(outside); }
  std::string ids(odbc::connection& through) const {
    std::string all;
    for (const odbc::row& row : through.query((*this)("SELECT id FROM @ ORDER BY id"))) {
      all += (all.empty() ? "" : " ") + row.get<std::string>(0);
    }
    return all;
  }

  const std::string name = "t" + std::to_string(++count_);
  odbc::connection outside;

 private:
  static inline int count_ = 0;
};

template <class Error = odbc::sql_error, class Call>
Error error_of(Call call) {
  try {
    static_cast<void>(call());
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("the call did not throw");
}

#define STATE_OF(...) std::string(error_of([&] { return __VA_ARGS__; }).state())
#define MESSAGE_OF(...) std::string(error_of([&] { return __VA_ARGS__; }).what())

/// Runs SQL as other ODBC code would. Returns whether that worked.
inline bool run_natively(SQLHDBC connection, const std::string& sql) {
  SQLHSTMT statement = SQL_NULL_HSTMT;
  SQLAllocHandle(SQL_HANDLE_STMT, connection, &statement);
  const SQLRETURN code = SQLExecDirect(statement, odbc::detail::sql_chars(sql.c_str()), SQL_NTS);
  SQLFreeHandle(SQL_HANDLE_STMT, statement);
  return SQL_SUCCEEDED(code) || code == SQL_NO_DATA;
}

inline bool set_natively(SQLHDBC connection, SQLINTEGER attribute, SQLULEN value) {
  return SQL_SUCCEEDED(SQLSetConnectAttr(connection, attribute, odbc::detail::sql_value(value), 0));
}
