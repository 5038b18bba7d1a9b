// Prepared statements and transaction guards. Each belongs to one loan.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "executor.hpp"

namespace lendpool::odbc {

class connection;

namespace detail {

inline rows require_columns(rows result) {
  if (result.columns() > 0) return result;
  throw sql_error("07005", "the statement ran, but has no result: use execute for it");
}

}  // namespace detail

/// SQL to run many times in one loan. After the loan it only throws.
class statement {
 public:
  template <class... Values>
  requires parameter_list<Values...> std::int64_t execute(const Values&... values)
  const {
    return watch([&] { return db_->execute(kept_->sql, detail::to_values(values...), &*kept_); });
  }

  template <class... Values>
  requires parameter_list<Values...> rows query(const Values&... values)
  const {
    return detail::require_columns(
        watch([&] { return db_->query(kept_->sql, detail::to_values(values...), &*kept_); }));
  }

 private:
  friend class connection;

  statement(detail::executor& db, detail::transactions& open, std::string_view sql)
      : loan_(db.current_loan()), db_(&db), transactions_(&open), kept_(db.prepare(sql)) {}

  template <class Call>
  auto watch(Call call) const -> decltype(call()) {
    if (!loan_) throw sql_error("HY010", "this statement was moved from");
    loan_->require_running();
    return transactions_->watch(call);
  }

  std::shared_ptr<detail::loan> loan_;
  detail::executor* db_;
  detail::transactions* transactions_;
  std::shared_ptr<detail::prepared> kept_;
};

/// Rolls back unless it is committed. After its loan, `commit` throws and the rest does nothing.
class [[nodiscard]] transaction {
 public:
  transaction(transaction&&) noexcept = default;
  ~transaction() {
    if (loan_) loan_->use_if_running([this] { open_->roll_back(id_); });
  }

  /// Throws if a statement of the transaction has failed, or if the connection is dead.
  void commit() {
    if (!loan_) throw sql_error("25000", "the transaction has already ended");
    loan_->use([this] { open_->commit(id_); });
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
