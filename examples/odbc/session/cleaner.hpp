// How a session is made like a new one after a loan. Each database has its own way.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "../sql/cursor.hpp"
#include "../sql/driver_text.hpp"

namespace lendpool::odbc::detail {

/// What a borrower has done, as far as the adapter has seen it.
struct loan_usage {
  bool any = false;
  bool wrote = false;
  /// A statement that is neither a query, a change of rows nor a part of a transaction.
  bool other_statements = false;
  bool named_variables = false;
  bool changed_settings = false;
  /// Other ODBC code has had the connection, and may have done anything.
  bool native = false;
  std::set<std::string> calls;

  bool is_plain() const noexcept { return !other_statements && !native; }

  void note(const command& c, product driver) {
    const auto is_variable = [](const std::string& t) { return t[0] == '@' && t[1] != '@'; };
    calls.insert(c.calls.begin(), c.calls.end());
    named_variables |= std::ranges::any_of(c.tokens, is_variable);
    wrote |= c.kind == statement_kind::write;
    other_statements |= c.kind == statement_kind::other || may_hide_a_statement(c, driver);
  }

  static bool may_hide_a_statement(const command& c, product driver) {
    // Whether a backslash can hide the end of a string depends on the session's settings.
    if (driver == product::postgresql) return holds(c.text, "\\") && holds(c.text, ";");
    if (driver != product::other) return false;
    // SQL Server needs no `;` between statements, so one can follow a query unannounced.
    const auto count = [&](const char* word) { return std::ranges::count(c.tokens, word); };
    return count("set") > count("update") || count("into") > count("insert") + count("merge") ||
           c.has({"#", "exec", "execute", "declare", "use", "create", "setuser", "open"}) ||
           (c.has({"begin"}) && c.kind != statement_kind::begin);
  }
};

/// A statement of `init_sql` that sets up the session, and so has to run again after a reset.
struct set_up_statement {
  /// It ends with a line break, so that a comment cannot take in what follows.
  std::string text;
  /// It creates or fills a temporary object.
  bool temporary = false;
};

/// Leaves out the statements that change the database itself, which must run only once.
inline std::vector<set_up_statement> session_set_up(const std::vector<std::string>& init_sql,
                                                    product driver) {
  std::vector<set_up_statement> repeated;
  std::set<std::string, std::less<>> temporaries;
  for (const std::string& text : init_sql) {
    for (const command& c : split_statements(text, driver)) {
      std::size_t target =
          c.find({"into", "update", "from", "table", "view", "sequence", "on"}) + 1;
      while (is_one_of(c.token(target), {"if", "not", "exists", "temp", "pg_temp", "."})) ++target;
      if (c.creates_temporary() && !c.has({"trigger"})) temporaries.emplace(c.name(target));
      if (c.creates_temporary() || c.kind == statement_kind::write ||
          c.starts({"create", "alter", "drop", "truncate", "grant", "revoke", "comment", "notify",
                    "analyze", "vacuum", "refresh", "reindex", "copy"})) {
        if (c.creates_temporary() || temporaries.contains(c.name(target))) {
          repeated.push_back({c.text + '\n', true});
        }
      } else if (c.kind == statement_kind::read || c.kind == statement_kind::other) {
        repeated.push_back({c.text + '\n', false});
      }
    }
  }
  return repeated;
}

/// Nothing is known of how to reset or inspect the session of an unknown database. So this class
/// keeps it only if the loan had no way to change it: plain statements alone, which called only
/// harmless functions. Each known database has a derived class that does better.
class cleaner {
 public:
  cleaner(link& db, const std::vector<std::string>& init_sql)
      : link_(db), set_up_(session_set_up(init_sql, db.driver())) {}
  virtual ~cleaner() = default;

  /// Runs after the rollback. False: the session cannot be made clean.
  virtual bool can_clean(const loan_usage& used) {
    return used.is_plain() && !used.named_variables && used.calls.empty() &&
           !(used.wrote && has_temporaries());
  }
  /// Runs last, after `reset_sql`.
  virtual void clean(const loan_usage&) {}

 protected:
  /// Whether `init_sql` makes a temporary table, in which a borrower could leave rows.
  bool has_temporaries() const {
    return std::ranges::any_of(set_up_, &set_up_statement::temporary);
  }

  link& link_;
  std::vector<set_up_statement> set_up_;
};

}  // namespace lendpool::odbc::detail
