// Prepared statements and transaction guards. Each belongs to one loan.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "executor.hpp"

namespace lendpool::odbc {

/// SQL to run many times in one loan. After the loan it only throws.
class statement {
 public:
  template <class... Values>
  requires parameter_list<Values...> std::int64_t execute(const Values&... values)
  const {
    detail::require_running(loan_.get());
    return db_->execute(sql_, values...);
  }

  template <class... Values>
  requires parameter_list<Values...> rows query(const Values&... values)
  const {
    detail::require_running(loan_.get());
    return db_->query(sql_, values...);
  }

 private:
  friend class connection;

  statement(detail::executor& db, std::string_view sql)
      : loan_(db.current_loan()), db_(&db), sql_(db.prepare(sql)) {}

  std::shared_ptr<detail::loan> loan_;
  detail::executor* db_;
  detail::script sql_;
};

/// Rolls back unless it is committed. After its loan, `commit` throws and the rest does nothing.
class [[nodiscard]] transaction {
 public:
  transaction(transaction&&) noexcept = default;
  ~transaction() {
    if (!loan_) return;
    const std::lock_guard lock{loan_->mutex};
    if (!loan_->over) open_->roll_back(id_);
  }

  /// Throws if a statement of the transaction has failed, or if the connection is dead.
  void commit() {
    if (!loan_) throw sql_error("25000", "the transaction has already ended");
    const std::lock_guard lock{loan_->mutex};
    detail::require_running(loan_.get());
    open_->commit(id_);
  }

  /// As the destructor does. If it fails, the connection is broken or the outer transaction spoilt.
  void rollback() noexcept { const transaction ending{std::move(*this)}; }

 private:
  friend class connection;

  transaction(std::shared_ptr<detail::loan> loan, detail::transactions& open)
      : loan_(std::move(loan)), open_(&open), id_(open.begin()) {}

  std::shared_ptr<detail::loan> loan_;
  detail::transactions* open_;
  detail::transactions::id id_;
};

}  // namespace lendpool::odbc
