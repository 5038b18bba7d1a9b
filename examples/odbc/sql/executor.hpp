// Runs the borrower's SQL, one statement at a time.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "rows.hpp"
#include "transactions.hpp"

namespace lendpool::odbc::detail {

class executor {
 public:
  executor(link& db, session& state, transactions& open)
      : link_(db), session_(state), transactions_(open) {}

  const std::shared_ptr<loan>& current_loan() {
    if (!loan_) loan_ = std::make_shared<loan>();
    return loan_;
  }

  /// Cuts off the loan's results, statements and guards. It makes no call to the driver.
  void end_loan() noexcept {
    if (const std::shared_ptr<loan> ending = std::move(loan_)) {
      const std::lock_guard lock{ending->mutex};
      ending->over = true;
    }
  }

  /// A prepared statement keeps the types and the columns that it first had. So after anything
  /// that may have changed them, each is prepared again when it is next run.
  void forget_prepared() noexcept { prepared_.clear(); }

  /// `sql` is a text, or a `script` from `prepare`.
  template <class Sql, class... Values>
  std::int64_t execute(const Sql& sql, const Values&... given) {
    return transactions_.watch([&] { return run(sql, to_values(given...), false).changed; });
  }

  template <class Sql, class... Values>
  rows query(const Sql& sql, const Values&... given) {
    result found = transactions_.watch([&] { return run(sql, to_values(given...), true); });
    if (!found.columns.empty()) return {current_loan(), std::move(found)};
    throw sql_error("07005", "the statement ran, but has no result: use execute for it");
  }

  /// Has the driver check the statement now, where it can.
  script prepare(std::string_view text) {
    return transactions_.watch([&] {
      link_.require_unbroken();
      script sql = parse(text);
      if (sql.size() == 1) prepared(sql[0], {});
      return sql;
    });
  }

 private:
  // Behind a pooler, each statement has to be checked by itself.
  script parse(std::string_view text) const {
    return statements_of(link_, text, link_.sql().splits_batches || session_.pooler());
  }

  result run(std::string_view text, values given, bool is_query) {
    return run(parse(text), given, is_query, false);
  }

  // Gives the first result that has columns, and the sum of the counts.
  result run(const script& sql, values given, bool is_query, bool keep = true) {
    std::size_t markers = 0;
    for (const command& c : sql) {
      session_.note(c);
      markers += c.markers;
    }
    // For a lone statement, the driver has the last word on what is a marker.
    const bool alone = sql.size() == 1 && !sql[0].begins_or_ends();
    if (!alone) cursor::require_values(markers, given);
    result all;
    transactions_.run(sql, [&](const command& c) {
      const values own = alone ? given : given.first(c.markers);
      given = given.subspan(own.size());
      result next = send(c, own, is_query, keep);
      const std::int64_t changed = all.changed + next.changed;
      if (all.columns.empty()) all = std::move(next);
      all.changed = changed;
    });
    return all;
  }

  result send(const command& c, values given, bool is_query, bool keep) {
    const bool sqlite = link_.driver() == product::sqlite;
    if (c.kind == statement_kind::other) forget_prepared();
    // SQLite notices another connection's change of a table only when it reads, and by then its
    // driver has fixed the columns that a * stands for.
    if (sqlite && is_query && selects_all_columns(c)) {
      detail::execute(link_, "SELECT 1 FROM sqlite_master LIMIT 0");
    }
    const bool one_session = !session_.pooler() || session_.pooler()->in_transaction();
    const std::string cast =
        is_query && one_session ? session_.zone().with_casts(link_, c, given) : "";
    if (!cast.empty()) return cursor{link_, cast}.run(given);
    result found = open(c, given, keep)->run(given, [&] {
      return is_query && session_.zone().is_utc(link_, c);
    });
    // SQLite's driver repeats the last count after DDL, and takes any WITH for a query.
    if (sqlite && c.kind != statement_kind::write) {
      found.changed = 0;
    } else if (sqlite && c.starts({"with"})) {
      found.changed = std::stoll(query_text(link_, "SELECT changes()"));
    }
    return found;
  }

  std::shared_ptr<cursor> open(const command& c, values given, bool keep) {
    if (auto kept = keep ? prepared(c, given) : nullptr) return kept;
    // Only a prepare has the driver count the markers. It is avoided where it costs round trips,
    // and leaves a statement on the server, unless the values seem not to match.
    const bool local = link_.driver() == product::sqlite || link_.driver() == product::other;
    auto made = std::make_shared<cursor>(link_, driver_text(c, link_.driver()));
    if (given.size() != c.markers || (local && holds(c.text, "?"))) made->prepare();
    return made;
  }

  // Null if the statement has to be sent as text each time.
  std::shared_ptr<cursor> prepared(const command& c, values given) {
    const auto found = prepared_.find(c.text);
    if (found != prepared_.end() && found->second->suits(given)) return found->second;
    const bool survives = link_.info<SQLUSMALLINT>(SQL_CURSOR_COMMIT_BEHAVIOR) != SQL_CB_DELETE &&
                          link_.info<SQLUSMALLINT>(SQL_CURSOR_ROLLBACK_BEHAVIOR) != SQL_CB_DELETE;
    if (!survives || !c.is_plain() || selects_all_columns(c) || session_.pooler()) return nullptr;
    if (prepared_.size() == most_prepared) forget_prepared();
    auto made = std::make_shared<cursor>(link_, driver_text(c, link_.driver()));
    made->prepare();
    return prepared_[c.text] = made;
  }

  static bool selects_all_columns(const command& c) {
    return c.has_pair({"select", "distinct", "all", ",", "."}, {"*"});
  }

  static constexpr std::size_t most_prepared = 128;

  link& link_;
  session& session_;
  transactions& transactions_;
  std::shared_ptr<loan> loan_;
  std::map<std::string, std::shared_ptr<cursor>> prepared_;  // For this loan, by their text.
};

}  // namespace lendpool::odbc::detail
