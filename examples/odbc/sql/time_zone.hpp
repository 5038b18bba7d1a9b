// Reads PostgreSQL's timestamptz with its offset, which psqlODBC drops.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>

#include "cursor.hpp"

namespace lendpool::odbc::detail {

/// In UTC the offset is known. In any other zone a local time can stand for two instants, so the
/// server has to write the text: the query is described first, and its timestamptz columns are
/// cast. A value for which neither works is an error when it is read.
class time_zone {
 public:
  /// The loan's statements or other ODBC code may have set the zone.
  void doubt() noexcept { doubted_ = true; }
  void note(const script& sql) {
    const bool may_set = sql.has(statement_kind::other) || sql.calls.contains("set_config");

    if (may_set && (sql.markers > 0 || holds_any(lower(sql.text), {"zone", "reset", "discard"})))
      doubt();
    unverified_ = unverified_ || may_set || !sql.calls.empty();
  }
  void end_loan() noexcept {
    if (std::exchange(doubted_, false)) utc_.reset();
  }

  /// The query to run in place of `sql`, if it needs casts.
  std::optional<script> with_casts(link& db, const script& sql, values given) {
    if (is_utc(db) || sql.commands.size() != 1) return {};
    const command& query = sql.commands[0];
    const bool nests = query.kind == statement_kind::read
                           ? !query.starts({"show"})
                           : query.kind == statement_kind::write && !query.starts({"with"});
    if (!nests || needs_no_casts_.contains(sql.text)) return {};

    cursor described{db};
    described.prepare(sql);
    described.describe(given);
    if (std::ranges::none_of(described.cells(), has_offset)) {
      if (needs_no_casts_.size() == 256) needs_no_casts_.clear();
      if (sql.text.size() < 4096) needs_no_casts_.insert(sql.text);
      return {};
    }
    std::string names, columns;
    for (std::size_t i = 0; const cell& c : described.cells()) {
      const std::string name = (i == 0 ? "c" : ", c") + std::to_string(i);
      ++i;
      names += name;
      columns += name + (has_offset(c) ? "::text AS " : " AS ") + in_quotes(c.name, "\"");
    }
    return script{"WITH lendpool_rows(" + names + ") AS (" + query.text + ") SELECT " + columns +
                      " FROM lendpool_rows",
                  db.driver()};
  }

  /// Gives the result's remaining timestamptz columns their offset, if it is known.
  void label(link& db, const script& sql, std::vector<cell>& cells) {
    if (std::ranges::none_of(cells, has_offset)) return;
    needs_no_casts_.erase(sql.text);
    if (!utc_ || doubted_ || std::exchange(unverified_, false)) {
      const bool utc_now = ask(db);
      if (utc_ != utc_now) doubt();
      utc_ = utc_now;
    }
    for (cell& c : cells) {
      if (*utc_ && has_offset(c)) c.quirk = column_quirk::utc_time;
    }
  }

 private:
  static bool has_offset(const cell& c) { return c.quirk == column_quirk::local_time; }

  static bool ask(link& db) {
    return is_one_of(query_text(db, "SHOW TimeZone"), {"UTC", "Etc/UTC", "GMT", "Etc/GMT"});
  }

  bool is_utc(link& db) {
    if (doubted_) return false;
    if (!utc_) utc_ = ask(db);
    return *utc_;
  }

  std::optional<bool> utc_;
  bool doubted_ = false;
  bool unverified_ = false;  // A function may have set the zone since it was last asked for.
  // Only a hint: a query whose columns have changed since is caught by `label`.
  std::set<std::string> needs_no_casts_;
};

}  // namespace lendpool::odbc::detail
