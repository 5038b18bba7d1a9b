// A SQLite session is undone in place, since closing it could destroy an in-memory database.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cleaner.hpp"

namespace lendpool::odbc::detail {

/// Every PRAGMA that holds a value for one connection. `query_only` comes last, as it is set last.
inline constexpr std::string_view connection_pragmas =
    "analysis_limit automatic_index busy_timeout cache_size cache_spill case_sensitive_like "
    "cell_size_check checkpoint_fullfsync count_changes defer_foreign_keys empty_result_callbacks "
    "foreign_keys full_column_names fullfsync ignore_check_constraints journal_mode "
    "journal_size_limit legacy_alter_table locking_mode max_page_count mmap_size read_uncommitted "
    "recursive_triggers reverse_unordered_selects secure_delete short_column_names synchronous "
    "temp_store threads trusted_schema wal_autocheckpoint writable_schema query_only";

/// A session consists of PRAGMAs, attached databases and temporary objects. No function or trigger
/// can change those, so a loan of plain statements needs next to nothing.
class sqlite_cleaner final : public cleaner {
 public:
  sqlite_cleaner(link& db, const std::vector<std::string>& init_sql)
      : cleaner(db, init_sql), attached_(attached()) {
    std::erase_if(set_up_, [](const set_up_statement& s) { return !s.temporary; });
    for (const std::string_view name : split(connection_pragmas, " ")) {
      pragmas_.emplace_back(name, read_pragma(name));
    }
  }

  bool can_clean(const loan_usage&) override { return true; }
  void clean(const loan_usage& used) override {
    if (used.is_plain() && !used.wrote) return;
    link_.autocommitted([&] {
      if (!used.is_plain() || !set_up_.empty()) undo_changes();
      if (value_of("query_only") == "1") return;
      // Only another insert sets last_insert_rowid() back. This table is always there, and making
      // one would take far longer.
      execute(link_,
              "SAVEPOINT lendpool; PRAGMA writable_schema = 1; "
              "INSERT INTO temp.sqlite_master (rowid) VALUES (0); PRAGMA writable_schema = " +
                  value_of("writable_schema") + "; ROLLBACK");
    });
  }

 private:
  using setting = std::pair<std::string, std::string>;

  void undo_changes() {
    execute(link_, "PRAGMA query_only = 0");
    execute(link_, "PRAGMA foreign_keys = 0");
    // A virtual table has no root page, and must go before the tables that hold its data.
    for (const auto& object :
         query_table(link_,
                     "SELECT type, name FROM temp.sqlite_master WHERE type <> "
                     "'index' AND name NOT GLOB 'sqlite_*' ORDER BY rootpage")) {
      execute(link_, "DROP " + object[0] + " IF EXISTS temp." + in_quotes(object[1], "\""));
    }
    const text_table now = attached();
    for (const auto& database : now) {
      if (std::ranges::count(attached_, database) == 0) execute(link_, "DETACH ?", {database[0]});
    }
    for (const auto& database : attached_) {
      if (std::ranges::count(now, database) == 0)
        execute(link_, "ATTACH ? AS ?", {database[1], database[0]});
    }
    for (const auto& [name, before] : pragmas_) {
      if (name == "query_only") {
        for (const set_up_statement& statement : set_up_) execute(link_, statement.text);
      }
      // WAL is a property of the file, and not of the connection.
      const std::string value = read_pragma(name);
      if (value == before || value == "wal" || before == "wal") continue;
      execute(link_, ("PRAGMA " + name).append(" = ").append(before));
      // Only a read gives up the lock that the exclusive mode has kept.
      if (name == "locking_mode") execute(link_, "SELECT 1 FROM sqlite_master LIMIT 1");
    }
  }

  const std::string& value_of(std::string_view pragma) const {
    return std::ranges::find(pragmas_, pragma, &setting::first)->second;
  }

  text_table attached() {
    return query_table(link_, "SELECT name, file FROM pragma_database_list WHERE seq > 1");
  }

  std::string read_pragma(std::string_view name) {
    if (name == "case_sensitive_like") return query_text(link_, "SELECT 'a' NOT LIKE 'A'");
    return query_text(link_, "PRAGMA " + std::string(name));
  }

  text_table attached_;
  std::vector<setting> pragmas_;  // As a new session has them.
};

}  // namespace lendpool::odbc::detail
