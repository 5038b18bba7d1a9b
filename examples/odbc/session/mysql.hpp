// The driver cannot reset a MariaDB or MySQL session, but the server can tell whether it changed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cleaner.hpp"

namespace lendpool::odbc::detail {

/// The server counts a session's commands by their kind, including those that functions, triggers
/// and other ODBC code run. The session is clean if no kind that can change it has been counted,
/// and its user variables are the same. Named locks and `LAST_INSERT_ID()` are simply cleared.
class mysql_cleaner final : public cleaner {
 public:
  mysql_cleaner(link& db, const std::vector<std::string>& init_sql, bool has_reset_sql)
      : cleaner(db, init_sql),
        has_reset_sql_(has_reset_sql),
        is_mariadb_(holds(db.info_text(SQL_DBMS_NAME), "MariaDB")) {
    try {
      sees_variables_ = is_mariadb_ || query_text(db, "SELECT @@performance_schema + 0") == "1";
      remember();
    } catch (const sql_error&) {
      // MySQL shows them only to a user who has been granted that.
      db.require_unbroken();
      db.clear_suspicion();
      sees_variables_ = false;
      remember();
    }
    if (held_locks_) {
      throw sql_error("HYC00", "init_sql holds a named lock, which needs keep_session to last");
    }
  }

  bool can_clean(const loan_usage& used) override {
    if (has_temporaries() && (used.wrote || !used.is_plain() || !used.calls.empty())) return false;
    if (!sees_variables_ && may_have_set_variables(used)) return false;
    return borrowers_changes() == changes_ && clear_and_read_variables() == variables_;
  }

  void clean(const loan_usage& used) override {
    if (has_reset_sql_) remember();
    // Reading MySQL's own tables begins a transaction, whose snapshot must not pass on.
    const bool read_tables = sees_variables_ || used.wrote || !used.calls.empty();
    if (!is_mariadb_ && read_tables && !link_.autocommit()) {
      link_.check(link_.end_transaction(SQL_ROLLBACK), "rollback");
    }
  }

 private:
  void remember() {
    variables_ = clear_and_read_variables();
    changes_ = borrowers_changes();
  }

  bool leaves_session_alone(std::string_view kind) const {
    // MySQL does not count temporary tables separately.
    if (kind == "create_table") return is_mariadb_;
    if (holds_any(kind, {"temporary", "create_sequence", "drop_db"})) return false;
    return is_one_of(
        take_until(kind, "_"),
        {"select",   "insert",    "update",   "delete",   "replace", "begin",    "commit",
         "rollback", "savepoint", "release",  "show",     "stmt",    "call",     "compound",
         "do",       "signal",    "resignal", "get",      "admin",   "empty",    "create",
         "alter",    "drop",      "rename",   "truncate", "analyze", "optimize", "check"});
  }

  std::int64_t borrowers_changes() {
    std::int64_t count = -link_.own_changes();
    for (const auto& row : query_table(
             link_, "SHOW SESSION STATUS WHERE LEFT(Variable_name, 4) = 'Com_' AND Value <> '0'")) {
      if (!leaves_session_alone(std::string_view{row[0]}.substr(4))) count += std::stoll(row[1]);
    }
    return count;
  }

  text_table clear_and_read_variables() {
    const std::string source = is_mariadb_ ? "information_schema.user_variables"
                                           : "performance_schema.user_variables_by_thread WHERE "
                                             "thread_id = PS_CURRENT_THREAD_ID()";
    const std::string variables =
        sees_variables_ ? "SELECT variable_name, variable_value FROM " + source : "SELECT NULL";
    text_table table = query_table(
        link_, "SELECT * FROM (SELECT RELEASE_ALL_LOCKS(), LAST_INSERT_ID(0)) cleared LEFT JOIN (" +
                   variables + ") variables ON TRUE");
    held_locks_ = !table.empty() && table[0][0] != "0";
    for (auto& row : table) row[0].clear();
    return table;
  }

  // `SET @a` is counted, but `@a := 1` and `INTO @a` are not. They could be in the borrower's text,
  // in a stored function that it called, or in a trigger.
  bool may_have_set_variables(const loan_usage& used) {
    if (!used.is_plain() || used.named_variables) return true;
    std::string names;
    for (const std::string& name : used.calls) names += name + ',';
    const char* const routines =
        "SELECT 1 FROM information_schema.routines WHERE FIND_IN_SET(LOWER(routine_name), ?)";
    const char* const triggers =
        "SELECT 1 FROM information_schema.triggers "
        "WHERE LOWER(action_statement) REGEXP ':=|into[[:space:]]*@'";
    return (!names.empty() && !query_table(link_, routines, {names}).empty()) ||
           (used.wrote && !query_table(link_, triggers).empty());
  }

  bool has_reset_sql_, is_mariadb_;
  bool sees_variables_ = true, held_locks_ = false;
  text_table variables_;
  std::int64_t changes_ = 0;
};

}  // namespace lendpool::odbc::detail
