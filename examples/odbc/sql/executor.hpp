// Runs the borrower's SQL.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "loan.hpp"
#include "rows.hpp"
#include "time_zone.hpp"
#include "transactions.hpp"

namespace lendpool::odbc::detail {

/// A statement to run many times in one loan.
struct prepared {
  script sql;
  std::shared_ptr<cursor> handle{};
  std::uint64_t schema_version = 0;
};

class executor {
 public:
  executor(link& db, session& state, transactions& open)
      : link_(db), session_(state), transactions_(open) {}

  const std::shared_ptr<loan>& current_loan() {
    session_.usage().any = true;
    if (!loan_) loan_ = std::make_shared<loan>();
    return loan_;
  }

  /// Cuts off the loan's results, statements and guards.
  void end_loan() noexcept {
    loan::end(loan_);
    if (session_.usage().native) zone_.doubt();
    zone_.end_loan();
  }

  /// Has each prepared statement prepared again, since its names may now mean other things.
  void outdate_prepared() noexcept { ++schema_version_; }

  /// `kept` is the prepared form of `sql`, if it has one.
  std::int64_t execute(const script& sql, values given, prepared* kept = nullptr) {
    std::int64_t changed = 0;
    run(sql, [&] {
      const std::shared_ptr<cursor> handle = reuse(kept, given);
      changed = handle ? handle->execute(sql, given) : cursor{link_}.execute(sql, given);
    });
    if (link_.driver() != product::sqlite) return changed;
    // SQLite's driver repeats the last count after DDL, and takes any WITH for a query.
    if (!sql.has(statement_kind::write)) return 0;
    if (!sql.commands[0].starts({"with"})) return changed;
    return std::stoll(query_text(link_, "SELECT changes()"));
  }

  /// The result has no columns if the statement has no rows to give.
  rows query(const script& sql, values given, prepared* kept = nullptr) {
    std::shared_ptr<cursor> result;
    run(sql, [&] {
      const bool postgresql = link_.driver() == product::postgresql;
      std::optional<script> cast;
      if (session_.usage().native) zone_.doubt();
      const bool one_session = !session_.pooler() || session_.pooler()->in_transaction();
      if (postgresql && one_session) cast = zone_.with_casts(link_, sql, given);
      // SQLite notices another connection's change of a table only when it reads, and by then its
      // driver has fixed the columns that a * stands for.
      if (link_.driver() == product::sqlite && selects_all_columns(sql)) {
        detail::execute(link_, "SELECT 1 FROM sqlite_master LIMIT 0");
      }
      if (!cast) result = reuse(kept, given);
      if (!result) result = new_cursor();
      result->query(cast ? *cast : sql, given);
      if (postgresql) zone_.label(link_, sql, result->cells());
      result->buffer_unless_streaming();
    });
    return {current_loan(), std::move(result), transactions_};
  }

  /// Has the driver check the statement now, where it can.
  std::shared_ptr<prepared> prepare(std::string_view sql) {
    link_.require_unbroken();
    auto kept = std::make_shared<prepared>(prepared{script{sql, link_.driver()}});
    reuse(kept.get(), {});
    return kept;
  }

 private:
  template <class Send>
  void run(const script& sql, Send send) {
    session_.note(sql);
    zone_.note(sql);
    if (sql.has(statement_kind::other)) outdate_prepared();
    transactions_.run(sql, send);
  }

  static bool selects_all_columns(const script& sql) {
    return std::ranges::any_of(sql.commands, [](const command& c) {
      return c.has_pair({"select", "distinct", "all", ",", "."}, {"*"});
    });
  }

  bool survives_transactions() const {
    return link_.info<SQLUSMALLINT>(SQL_CURSOR_COMMIT_BEHAVIOR) != SQL_CB_DELETE &&
           link_.info<SQLUSMALLINT>(SQL_CURSOR_ROLLBACK_BEHAVIOR) != SQL_CB_DELETE;
  }

  // The handle may outlive the loan, and must then leave the connection alone.
  std::shared_ptr<cursor> new_cursor() {
    return {new cursor{link_}, [owner = current_loan()](cursor* c) {
              owner->use_if_running([&] { delete std::exchange(c, nullptr); });
              if (c != nullptr) c->forget_handle();
              delete c;
            }};
  }

  // The prepared handle, unless the statement has to be sent as text this time. A prepared
  // statement keeps the types and the columns that it first had, so it is prepared again after
  // anything that may have changed them.
  std::shared_ptr<cursor> reuse(prepared* kept, values given) {
    if (kept == nullptr || session_.pooler() || kept->handle.use_count() > 1) return {};
    if (!kept->handle || kept->schema_version != schema_version_ || !kept->handle->suits(given)) {
      kept->handle.reset();
      const script& sql = kept->sql;
      const bool plain = sql.is_one(statement_kind::read) || sql.is_one(statement_kind::write);
      if (!plain || selects_all_columns(sql) || !survives_transactions()) return {};
      std::shared_ptr<cursor> made = new_cursor();
      made->prepare(sql);
      kept->handle = std::move(made);
      kept->schema_version = schema_version_;
    }
    return kept->handle;
  }

  link& link_;
  session& session_;
  transactions& transactions_;
  std::shared_ptr<loan> loan_;
  time_zone zone_;
  std::uint64_t schema_version_ = 0;  // Counts the statements that may have changed a table.
};

}  // namespace lendpool::odbc::detail
