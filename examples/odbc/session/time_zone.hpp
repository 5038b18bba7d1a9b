// Reads PostgreSQL's timestamptz with its offset, which psqlODBC drops.
#pragma once

#include <algorithm>
#include <set>
#include <string>

#include "cleaner.hpp"

namespace lendpool::odbc::detail {

/// In UTC the offset is known. In any other zone a local time can stand for two instants, so the
/// server has to write the text: the query is described first, and its timestamptz columns are
/// cast. A value for which neither works is an error when it is read.
class time_zone {
 public:
  /// Follows the set-up of a new session.
  void learn(link& db) { belief_ = at_start_ = ask(db) ? utc : elsewhere; }
  /// Follows a reset of the session.
  void restore() noexcept { belief_ = at_start_; }
  void assume_changed() noexcept { belief_ = elsewhere; }

  void note(const command& c) {
    if (belief_ == elsewhere || (c.kind != statement_kind::other && c.calls.empty())) return;
    const bool sets = (c.has({"set_config"}) || (c.has({"set"}) && !c.is_plain())) &&
                      (c.markers > 0 || holds(lower(c.text), "zone"));
    belief_ = sets ? elsewhere : probably_utc;
  }

  bool is_utc(link& db, const command& query) {
    needs_no_casts_.erase(query.text);
    if (belief_ == utc || ask(db)) return true;
    assume_changed();
    return false;
  }

  /// The text to run in place of `query`, or empty text if it needs no casts.
  std::string with_casts(link& db, const command& query, values given) {
    const bool nests =
        query.is_plain() && !query.starts({query.kind == statement_kind::read ? "show" : "with"});
    if (db.driver() != product::postgresql || belief_ != elsewhere || !nests ||
        needs_no_casts_.contains(query.text))
      return {};
    const auto found = cursor{db, postgresql_text(query)}.prepare().describe(given);
    if (std::ranges::none_of(found, &column::lacks_offset)) {
      if (needs_no_casts_.size() == 256) needs_no_casts_.clear();
      if (query.text.size() < 4096) needs_no_casts_.insert(query.text);
      return {};
    }
    std::string names, columns;
    for (std::size_t i = 0; i < found.size(); ++i) {
      const std::string name = (i == 0 ? "c" : ", c") + std::to_string(i);
      names += name;
      columns +=
          name + (found[i].lacks_offset() ? "::text AS " : " AS ") + in_quotes(found[i].name, "\"");
    }
    return "WITH lendpool_rows(" + names + ") AS (" + query.text + "\n) SELECT " + columns +
           " FROM lendpool_rows";
  }

 private:
  static bool ask(link& db) {
    return is_one_of(query_text(db, "SHOW TimeZone"), {"UTC", "Etc/UTC", "GMT", "Etc/GMT"});
  }

  // `probably_utc`: a function or a statement that does not name the zone may have set it.
  enum { utc, probably_utc, elsewhere } at_start_ = elsewhere, belief_ = elsewhere;
  // Only a hint. If a query has gained a timestamptz since, `is_utc` is called for it.
  std::set<std::string> needs_no_casts_;
};

}  // namespace lendpool::odbc::detail
