// A database connection.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "connection_string.hpp"
#include "session/session.hpp"
#include "sql/statement.hpp"
#include "sql_options.hpp"

namespace lendpool::odbc {

/// A value that stays valid after its result has closed.
template <class T>
concept owned_value =
    column_value<T> && !detail::one_of<T, std::string_view, std::optional<std::string_view>>;

/// One connection, for one thread at a time. Every failure is an `sql_error`.
class connection {
 public:
  /// Connects, with no pool.
  explicit connection(const connection_string& address, const sql_options& options = {})
      : connection(start(options), address, options, false) {}
  connection(const connection&) = delete;
  connection& operator=(const connection&) = delete;

  /// Rolls back first, since some drivers commit on disconnect, unless that might hang.
  ~connection() {
    db_.end_loan();
    if (link_.state() == detail::health::suspect) link_.mark_broken();
    if (session_.usage().any && !link_.broken()) transactions_.roll_back_quietly();
  }

  /// Runs a statement, with a value for each `?`. Returns the number of rows that it changed.
  template <class... Values>
  requires parameter_list<Values...> std::int64_t execute(std::string_view sql,
                                                          const Values&... values) {
    return db_.execute(sql, values...);
  }

  template <class... Values>
  requires parameter_list<Values...> rows query(std::string_view sql, const Values&... values) {
    return db_.query(sql, values...);
  }

  /// The first column of the first row. With no row, an optional is empty and other types throw.
  template <owned_value T, class... Values>
  requires parameter_list<Values...> T query_value(std::string_view sql, const Values&... values) {
    rows result = query(sql, values...);
    if (result.next()) return result.get<T>(0);
    if constexpr (detail::optional_value<T>) return std::nullopt;
    throw sql_error("02000", "the query found no row");
  }

  /// Prepares a statement for the rest of this loan.
  [[nodiscard]] statement prepare(std::string_view sql) { return {db_, sql}; }

  /// Inside another guard, this sets a savepoint.
  [[nodiscard]] transaction begin() { return {db_.current_loan(), transactions_}; }

  /// For a connection with autocommit off. If it throws, the transaction is rolled back, except
  /// that nobody can know the outcome when the connection is lost during the commit.
  void commit() { transactions_.commit(); }
  /// Ends the open transaction, however it began.
  void rollback() { transactions_.roll_back(); }

  /// These last until the connection is returned. They are refused inside a transaction.
  void set_read_only(bool on) { changing_settings().set_read_only(on); }
  void set_isolation(isolation level) { changing_settings().set_isolation(level); }
  void set_catalog(const std::string& name) {
    changing_settings();
    link_.set_catalog(name);
    db_.forget_prepared();
  }

  /// For other ODBC code. Ask for it anew in each loan, and free what you allocate on it.
  SQLHDBC native_handle() {
    session_.usage().any = true;
    transactions_.expose();
    session_.usage().native = true;
    session_.zone().assume_changed();
    return link_.handle();
  }

  /// The endpoint that it is connected to.
  const connection_string& address() const noexcept { return link_.address(); }

  /// An error has shown that the connection is lost. Every further statement fails.
  bool broken() const noexcept { return link_.broken(); }

  /// The pool's probe: a round trip to the database, and a rollback of any open transaction.
  void probe() {
    session_.validate();
    if (session_.usage().any || !link_.autocommit()) rollback();
  }

  /// The pool's clean-up. Returns false if the session cannot be shown to be clean, so that the
  /// connection must be closed. It makes no call if the connection was not used.
  bool reset() { return (!session_.usage().any && !link_.broken()) || clean_up(); }

 private:
  friend class connection_factory;
  friend class lease;

  connection(detail::environment manager, const connection_string& address,
             const sql_options& options, bool pooled)
      : link_(std::move(manager), detail::make_login(address, options)),
        session_(link_, options, pooled) {}

  static detail::environment start(const sql_options& options) {
    validate(options);
    detail::refuse_driver_manager_pooling();
    return detail::new_environment();
  }

  [[gnu::noinline]] bool clean_up() {
    db_.end_loan();
    transactions_.require_reachable();
    db_.forget_prepared();
    transactions_.end_loan();
    if (!session_.reset()) return false;
    if (link_.state() == detail::health::suspect) probe();
    return true;
  }

  detail::session& changing_settings() {
    link_.require_unbroken();
    if (transactions_.may_hold_work()) {
      throw sql_error("25001", "settings cannot change inside a transaction: end it first");
    }
    session_.usage().any = session_.usage().changed_settings = true;
    return session_;
  }

  detail::link link_;
  detail::session session_;
  detail::transactions transactions_{link_, session_};
  detail::executor db_{link_, session_, transactions_};
};

}  // namespace lendpool::odbc
