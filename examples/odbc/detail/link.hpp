// One connection handle: its attributes, its errors, and what they say of its health.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "../sql_error.hpp"
#include "dialect.hpp"
#include "environment.hpp"
#include "login.hpp"

namespace lendpool::odbc::detail {

enum class health { sound, suspect, broken };

inline bool is_fatal(std::string_view state, SQLINTEGER native_code, product driver) {
  // MariaDB's driver reports a lost connection as HY000, HY001 or 70100 from some calls.
  const bool lost = driver == product::mariadb &&
                    is_one_of(native_code, {1053, 1927, 2006, 2013, 4031, 5013, 5014});
  return lost || state.starts_with("08") || state.starts_with("57P") ||
         is_one_of(state, {"01002", "25P03", "HYT01", "JZ0C0", "JZ0C1"});
}

class link {
 public:
  link(environment manager, const login& to)
      : manager_(std::move(manager)), address_(to.text), driver_(to.text.driver()) {
    const std::string text = address_.text_with_secrets();
    if (text.size() > 32767) throw sql_error("HY090", "the connection string is too long");
    SQLHDBC allocated = SQL_NULL_HDBC;
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, manager_.get(), &allocated))) {
      throw sql_error("HY001", "there is no memory for a connection");
    }
    handle_.reset(allocated);
    if (to.timeout_seconds != 0) set(SQL_ATTR_LOGIN_TIMEOUT, to.timeout_seconds, "login_timeout");
    // No output string: it would be one more copy of the password.
    const SQLRETURN code = SQLDriverConnect(handle(), nullptr, sql_chars(text.c_str()), SQL_NTS,
                                            nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT);
    if (!SQL_SUCCEEDED(code)) fail("connecting to " + address_.describe());
    connected_ = true;
    driver_ = product_named(info_text(SQL_DRIVER_NAME));
    sql_ = dialect_of(driver_, info_text(SQL_DBMS_NAME));
    if (driver_ == product::other) query_timeout_seconds_ = to.query_timeout_seconds;
    if (driver_ == product::mariadb) sql_.splits_batches = has_option(address_, batches_option);
  }
  /// The link that was moved from may only be destroyed.
  link(link&&) = default;
  link& operator=(link&&) = delete;

  /// Disconnects before anything else, since every other call may wait for a silent server.
  ~link() {
    if (!handle_ || SQL_SUCCEEDED(SQLDisconnect(handle()))) return;
    end_transaction(SQL_ROLLBACK);  // SQLite refuses while a transaction is open.
    SQLDisconnect(handle());
  }

  SQLHDBC handle() const noexcept { return handle_.get(); }
  const connection_string& address() const noexcept { return address_; }
  product driver() const noexcept { return driver_; }
  const dialect& sql() const noexcept { return sql_; }
  health state() const noexcept { return health_; }
  bool broken() const noexcept { return health_ == health::broken; }
  void mark_broken() noexcept { health_ = health::broken; }
  void clear_suspicion() noexcept {
    if (!broken()) health_ = health::sound;
  }

  SQLHSTMT new_statement() {
    SQLHSTMT made = SQL_NULL_HSTMT;
    check(SQLAllocHandle(SQL_HANDLE_STMT, handle(), &made), "making a statement");
    if (query_timeout_seconds_ != 0 &&
        SQLSetStmtAttr(made, SQL_ATTR_QUERY_TIMEOUT, sql_value(query_timeout_seconds_), 0) !=
            SQL_SUCCESS) {
      free_statement(made);
      throw sql_error("HYC00", "this driver does not take the query_timeout");
    }
    return made;
  }

  /// Freeing may talk to a server, so a broken link leaves its statements to the disconnect.
  void free_statement(SQLHSTMT statement) noexcept {
    if (broken() && driver_ != product::sqlite) return;
    // psqlODBC leaks the description of a prepared statement that is freed without a close.
    if (driver_ == product::postgresql) SQLFreeStmt(statement, SQL_CLOSE);
    SQLFreeHandle(SQL_HANDLE_STMT, statement);
  }

  SQLRETURN end_transaction(SQLSMALLINT how) noexcept {
    if (driver_ == product::sqlite && how == SQL_ROLLBACK && !autocommit()) {
      // SQL text may have ended the driver's transaction, and the driver must have one to end.
      SQLHSTMT opener = SQL_NULL_HSTMT;
      SQLAllocHandle(SQL_HANDLE_STMT, handle(), &opener);
      SQLExecDirect(opener, sql_chars("SAVEPOINT lendpool"), SQL_NTS);
      SQLFreeHandle(SQL_HANDLE_STMT, opener);
    }
    return SQLEndTran(SQL_HANDLE_DBC, handle(), how);
  }

  /// Throws what the driver says of the last call, on `statement` or else on the connection.
  void check(SQLRETURN code, const char* doing, SQLHSTMT statement = SQL_NULL_HSTMT) {
    if (!SQL_SUCCEEDED(code)) fail(doing, statement);
  }

  void require_unbroken() const {
    if (broken()) throw sql_error("08003", "the connection is broken", 0, true);
  }

  /// Also asks the driver, which knows of failures in calls made on the native handle.
  void require_not_known_dead() {
    if (known_dead()) mark_broken();
    require_unbroken();
  }

  /// Nothing if the driver does not have the attribute.
  std::optional<SQLULEN> get(SQLINTEGER attribute) const noexcept {
    SQLULEN value = 0;  // Drivers write 32 or 64 bits.
    if (!SQL_SUCCEEDED(SQLGetConnectAttr(handle(), attribute, &value, 0, nullptr))) return {};
    return value;
  }

  void set(SQLINTEGER attribute, SQLULEN value, const char* name) {
    const SQLRETURN code = SQLSetConnectAttr(handle(), attribute, sql_value(value), 0);
    if (!SQL_SUCCEEDED(code)) fail(std::string("setting ") + name);
    if (attribute == SQL_ATTR_AUTOCOMMIT || attribute == SQL_ATTR_TXN_ISOLATION) count_own_change();
  }

  /// The commands with which the adapter itself has changed the session. MariaDB and MySQL count
  /// all such commands, so the difference is the borrower's.
  std::int64_t own_changes() const noexcept { return own_changes_; }
  void count_own_change() noexcept { ++own_changes_; }

  bool autocommit() const noexcept { return get(SQL_ATTR_AUTOCOMMIT) != SQL_AUTOCOMMIT_OFF; }
  /// A change may commit an open transaction.
  void set_autocommit(bool on) {
    if (on == autocommit()) return;
    set(SQL_ATTR_AUTOCOMMIT, on ? SQL_AUTOCOMMIT_ON : SQL_AUTOCOMMIT_OFF, "autocommit");
  }

  /// Runs `work` with autocommit on. No transaction may be open.
  template <class Work>
  void autocommitted(Work work) {
    const bool before = autocommit();
    set_autocommit(true);
    try {
      work();
    } catch (...) {
      if (!broken()) set_autocommit(before);
      throw;
    }
    set_autocommit(before);
  }

  std::string catalog() const {
    std::array<char, 1024> name{};
    SQLINTEGER length = 0;
    SQLGetConnectAttr(handle(), SQL_ATTR_CURRENT_CATALOG, name.data(), name.size(), &length);
    return name.data();
  }

  void set_catalog(const std::string& name) {
    if (catalog() == name) return;
    if (holds_nul(name)) throw sql_error("3D000", "the catalog's name holds a NUL character");
    check(SQLSetConnectAttr(handle(), SQL_ATTR_CURRENT_CATALOG, sql_chars(name.c_str()), SQL_NTS),
          "setting catalog");
    count_own_change();
    if (lower(catalog()) == lower(name)) return;
    throw sql_error("HYC00", "this driver cannot change catalog: name it in the connection string");
  }

  std::string info_text(SQLUSMALLINT what) const {
    std::array<char, 256> text{};
    SQLGetInfo(handle(), what, text.data(), text.size(), nullptr);
    return text.data();
  }

  /// `Number` must have the width that ODBC gives `what`. 0 if the driver does not say.
  template <class Number>
  Number info(SQLUSMALLINT what) const {
    Number number = 0;
    SQLGetInfo(handle(), what, &number, sizeof number, nullptr);
    return number;
  }

 private:
  // The flag means something only when it is set. MariaDB's driver would ping, and may block.
  bool known_dead() const noexcept {
    return connected_ && driver_ != product::mariadb &&
           get(SQL_ATTR_CONNECTION_DEAD) == SQL_CD_TRUE;
  }

  [[noreturn]] void fail(const std::string& doing, SQLHSTMT statement = SQL_NULL_HSTMT) {
    const SQLSMALLINT type = statement != SQL_NULL_HSTMT ? SQL_HANDLE_STMT : SQL_HANDLE_DBC;
    const SQLHANDLE source = statement != SQL_NULL_HSTMT ? statement : handle();
    std::string first_state = "HY000", said;
    SQLINTEGER first_code = 0;
    bool fatal = false;
    for (SQLSMALLINT record = 1; record <= 8; ++record) {
      std::array<char, 6> state{};
      std::array<char, 4096> message{};
      SQLINTEGER code = 0;
      SQLSMALLINT length = 0;
      if (!SQL_SUCCEEDED(SQLGetDiagRec(type, source, record, sql_chars(state.data()), &code,
                                       sql_chars(message.data()), message.size(), &length))) {
        break;
      }
      // The first record that is no warning or notice names the error.
      if (record == 1 || first_state < "02") {
        first_state = state.data();
        first_code = code;
      }
      fatal = fatal || is_fatal(state.data(), code, driver_);
      said += (said.empty() ? "" : "; ") + std::string(trim(message.data()));
    }
    if (fatal || known_dead()) mark_broken();
    // A closed peer can show as a plain HY000. SQLite has no peer, and no other SQLSTATE.
    // A refused write (25006) may mean that the server has become a standby.
    if (!broken() && is_one_of(first_state, {"HY000", "25006"}) && driver_ != product::sqlite) {
      health_ = health::suspect;
    }
    if (said.empty()) said = "the driver gives no reason";
    if (holds(said, "Can't open lib")) said += "; is that driver installed (odbcinst -q -d)?";
    throw sql_error(first_state, doing + " failed: " + address_.redact(said), first_code, broken());
  }

  environment manager_;
  connection_string address_;
  std::unique_ptr<void, free_handle<SQL_HANDLE_DBC>> handle_;
  product driver_;
  dialect sql_;
  std::uint32_t query_timeout_seconds_ = 0;
  std::int64_t own_changes_ = 0;
  health health_ = health::sound;
  bool connected_ = false;
};

}  // namespace lendpool::odbc::detail
