#include "fake_driver.hpp"

#include <sql.h>
#include <sqlext.h>

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <utility>

extern "C" {
fake_database the_fake_database;
}

namespace {

fake_database& db = the_fake_database;

struct fake_handle {
  int born = 0;
  std::map<SQLINTEGER, SQLULEN> attributes{{SQL_ATTR_AUTOCOMMIT, SQL_AUTOCOMMIT_ON},
                                           {SQL_ATTR_ACCESS_MODE, SQL_MODE_READ_WRITE},
                                           {SQL_ATTR_TXN_ISOLATION, SQL_TXN_READ_COMMITTED}};
  std::string sql{}, state{}, message{}, unread{};
  bool fetched = false;
  int counts_left = 0;
};

fake_handle& self(SQLHANDLE handle) { return *static_cast<fake_handle*>(handle); }

void copy_out(const std::string& text, void* to, SQLLEN room, SQLSMALLINT* length = nullptr) {
  if (length != nullptr) *length = static_cast<SQLSMALLINT>(text.size());
  char* const chars = static_cast<char*>(to);
  if (room > 0) chars[text.copy(chars, static_cast<std::size_t>(room) - 1)] = '\0';
}

SQLRETURN note(const std::string& event) {
  const std::lock_guard lock{db.mutex};
  db.log += event + ';';
  return SQL_SUCCESS;
}

SQLRETURN note(const char* what, SQLINTEGER attribute, SQLPOINTER value) {
  return note(what + std::to_string(attribute) + '=' +
              std::to_string(reinterpret_cast<std::uintptr_t>(value)));
}

SQLRETURN run(fake_handle& statement) {
  note(statement.sql);
  const std::lock_guard lock{db.mutex};
  const bool fails = statement.born != db.restarts || statement.sql.starts_with("FAIL");
  statement.state = fails ? db.state : "";
  statement.message = db.message;
  statement.unread = db.value;
  statement.fetched = false;
  statement.counts_left = db.counts_first;
  return fails ? SQL_ERROR : SQL_SUCCESS;
}

template <class T>
SQLRETURN answer(T* to, int value) {
  *to = static_cast<T>(value);
  return SQL_SUCCESS;
}

}  // namespace

SQLRETURN SQLAllocHandle(SQLSMALLINT type, SQLHANDLE parent, SQLHANDLE* made) {
  const std::lock_guard lock{db.mutex};
  static std::list<fake_handle> all;  // Kept until the program ends.
  all.push_back({.born = type == SQL_HANDLE_STMT ? self(parent).born : db.restarts});
  *made = &all.back();
  return SQL_SUCCESS;
}
SQLRETURN SQLFreeHandle(SQLSMALLINT, SQLHANDLE) { return SQL_SUCCESS; }
SQLRETURN SQLSetEnvAttr(SQLHENV, SQLINTEGER, SQLPOINTER, SQLINTEGER) { return SQL_SUCCESS; }

SQLRETURN SQLDriverConnect(SQLHDBC, SQLHWND, SQLCHAR*, SQLSMALLINT, SQLCHAR*, SQLSMALLINT,
                           SQLSMALLINT*, SQLUSMALLINT) {
  return note("connect");
}
SQLRETURN SQLDisconnect(SQLHDBC) { return note("disconnect"); }

SQLRETURN SQLGetInfo(SQLHDBC, SQLUSMALLINT what, SQLPOINTER to, SQLSMALLINT room,
                     SQLSMALLINT* length) {
  const std::lock_guard lock{db.mutex};
  if (what == SQL_CURSOR_COMMIT_BEHAVIOR || what == SQL_CURSOR_ROLLBACK_BEHAVIOR) {
    return answer(static_cast<SQLUSMALLINT*>(to), SQL_CB_PRESERVE);
  }
  if (what == SQL_GETDATA_EXTENSIONS) return answer(static_cast<SQLUINTEGER*>(to), 0);
  copy_out(what == SQL_DRIVER_ODBC_VER ? "03.52" : db.name, to, room, length);
  return SQL_SUCCESS;
}

SQLRETURN SQLGetConnectAttr(SQLHDBC h, SQLINTEGER attribute, SQLPOINTER to, SQLINTEGER,
                            SQLINTEGER*) {
  if (attribute == SQL_ATTR_CONNECTION_DEAD) {
    const std::lock_guard lock{db.mutex};
    const bool dead = db.admits_death && self(h).born != db.restarts;
    return answer(static_cast<SQLUINTEGER*>(to), dead ? SQL_CD_TRUE : SQL_CD_FALSE);
  }
  if (!self(h).attributes.contains(attribute)) return SQL_ERROR;
  return answer(static_cast<SQLUINTEGER*>(to), static_cast<int>(self(h).attributes[attribute]));
}
SQLRETURN SQLSetConnectAttr(SQLHDBC h, SQLINTEGER attribute, SQLPOINTER value, SQLINTEGER) {
  self(h).attributes[attribute] = reinterpret_cast<std::uintptr_t>(value);
  return note("attribute ", attribute, value);
}
SQLRETURN SQLSetStmtAttr(SQLHSTMT, SQLINTEGER attribute, SQLPOINTER value, SQLINTEGER) {
  return note("statement attribute ", attribute, value);
}
SQLRETURN SQLEndTran(SQLSMALLINT, SQLHANDLE, SQLSMALLINT how) {
  return note(how == SQL_COMMIT ? "commit" : "rollback");
}

SQLRETURN SQLPrepare(SQLHSTMT h, SQLCHAR* sql, SQLINTEGER) {
  self(h).sql = reinterpret_cast<char*>(sql);
  return SQL_SUCCESS;
}
SQLRETURN SQLExecute(SQLHSTMT h) { return run(self(h)); }
SQLRETURN SQLExecDirect(SQLHSTMT h, SQLCHAR* sql, SQLINTEGER) {
  self(h).sql = reinterpret_cast<char*>(sql);
  return run(self(h));
}
SQLRETURN SQLNumParams(SQLHSTMT h, SQLSMALLINT* count) {
  return answer(count, static_cast<int>(std::ranges::count(self(h).sql, '?')));
}
SQLRETURN SQLBindParameter(SQLHSTMT, SQLUSMALLINT, SQLSMALLINT, SQLSMALLINT c_type,
                           SQLSMALLINT type, SQLULEN, SQLSMALLINT, SQLPOINTER data, SQLLEN,
                           SQLLEN* length) {
  if (c_type != SQL_C_CHAR) return note("bind C type " + std::to_string(c_type));
  const std::string text(static_cast<char*>(data), static_cast<std::size_t>(*length));
  return note("bind " + text.substr(0, 30) + " as " + std::to_string(type));
}
SQLRETURN SQLNumResultCols(SQLHSTMT h, SQLSMALLINT* count) {
  return answer(count, self(h).counts_left > 0 ? 0 : 1);
}
SQLRETURN SQLRowCount(SQLHSTMT, SQLLEN* count) { return answer(count, -1); }
SQLRETURN SQLMoreResults(SQLHSTMT h) {
  if (self(h).counts_left-- > 0) return SQL_SUCCESS;
  if (!self(h).sql.ends_with("LATER")) return SQL_NO_DATA;
  self(h).state = "23000";
  return SQL_ERROR;
}
SQLRETURN SQLFreeStmt(SQLHSTMT, SQLUSMALLINT) { return SQL_SUCCESS; }

SQLRETURN SQLDescribeCol(SQLHSTMT, SQLUSMALLINT, SQLCHAR* name, SQLSMALLINT room,
                         SQLSMALLINT* length, SQLSMALLINT* type, SQLULEN*, SQLSMALLINT*,
                         SQLSMALLINT*) {
  copy_out("value", name, room, length);
  return answer(type, SQL_LONGVARCHAR);
}
SQLRETURN SQLFetch(SQLHSTMT h) {
  return std::exchange(self(h).fetched, true) ? SQL_NO_DATA : SQL_SUCCESS;
}

// It does not know the length of a value before its last part, and cuts between characters.
SQLRETURN SQLGetData(SQLHSTMT h, SQLUSMALLINT, SQLSMALLINT, SQLPOINTER to, SQLLEN room,
                     SQLLEN* left) {
  std::string& unread = self(h).unread;
  const bool last = static_cast<SQLLEN>(unread.size()) < room;
  *left = last ? static_cast<SQLLEN>(unread.size()) : SQL_NO_TOTAL;
  std::size_t part = std::min(unread.size(), static_cast<std::size_t>(room) - 1);
  while ((unread[part] & 0xC0) == 0x80) --part;
  copy_out(unread.substr(0, part), to, room);
  unread.erase(0, part);
  return last ? SQL_SUCCESS : SQL_SUCCESS_WITH_INFO;
}

SQLRETURN SQLGetDiagRec(SQLSMALLINT, SQLHANDLE h, SQLSMALLINT record, SQLCHAR* state,
                        SQLINTEGER* code, SQLCHAR* message, SQLSMALLINT room, SQLSMALLINT* length) {
  if (record != 1 || self(h).state.empty()) return SQL_NO_DATA;
  copy_out(self(h).state, state, 6);
  copy_out(self(h).message, message, room, length);
  return answer(code, 42);
}
SQLRETURN SQLGetDiagField(SQLSMALLINT, SQLHANDLE, SQLSMALLINT, SQLSMALLINT, SQLPOINTER, SQLSMALLINT,
                          SQLSMALLINT*) {
  return SQL_NO_DATA;
}
