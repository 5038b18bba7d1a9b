// Each driver reads SQL before the server does, and some texts make it crash, spin or guess wrong.
// This file refuses such texts, or puts them in a form that the driver leaves alone.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "../detail/link.hpp"
#include "script.hpp"

namespace lendpool::odbc::detail {

/// Drivers expand ODBC's `{...}` escapes by recursion, and SQLite's in exponential time.
inline void refuse_deep_escapes(const script& sql, product driver) {
  const std::size_t deepest = driver == product::sqlite ? 8 : 100;
  std::size_t depth = 0;
  const auto count = [&](char c) {
    if (c == '}' && depth > 0) --depth;
    if (c == '{' && ++depth > deepest) throw sql_error("42000", "the SQL text nests { too deeply");
  };
  if (!holds(sql.text, "{")) return;
  for (const command& c : sql.commands) {
    for (const std::string& token : c.tokens) {
      // SQLite's driver does not know all forms of quoted names.
      if (driver == product::sqlite || token.size() == 1) std::ranges::for_each(token, count);
    }
  }
}

inline std::string postgresql_text(const script& sql) {
  const auto refuse_copy = [](const command& c) {
    if (c.has({"copy"}) && c.has_pair({"from", "to"}, {"stdin", "stdout"})) {
      throw sql_error("HYC00", "the driver cannot COPY from STDIN or to STDOUT: use libpq for it");
    }
  };
  std::ranges::for_each(sql.commands, refuse_copy);
  // The session may have standard_conforming_strings off.
  if (holds(sql.text, "\\")) {
    std::ranges::for_each(script{sql.text, product::postgresql, true}.commands, refuse_copy);
  }
  // The driver commits before a text that starts with BEGIN, and overlooks a BEGIN in a text that
  // starts with SELECT. A comment hides the first word.
  return sql.has(statement_kind::begin) ? "/**/" + sql.text : sql.text;
}

/// Whether MariaDB's driver may split this text into statements, and prepare each.
inline bool is_plain_batch(const link& db, const script& sql) {
  const auto is_plain = [](const command& c) {
    return c.tokens.size() > 2 && c.starts({"select", "insert", "update", "delete", "replace"});
  };
  return db.driver() == product::mariadb && sql.commands.size() > 1 &&
         std::ranges::all_of(sql.commands, is_plain) && has_option(db.address(), batches_option);
}

/// MariaDB's driver judges a statement by its first two words. Unless they open a routine or a
/// block, it splits the text at each `;`, and may then crash or keep its lock. Unless they promise
/// rows, it leaves any rows unread. So it is shown two other words, in a comment for a future
/// server version. The driver takes the inner comment for the end, and the server skips it all.
inline std::string mariadb_text(const link& db, const script& sql, bool is_query) {
  std::string_view text = trim(sql.text);
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  const std::string as_block = "/*!999999 /* */ BEGIN NOT */ ";
  const std::string as_routine = "/*!999999 /* */ CREATE PROCEDURE */ ";
  if (sql.commands.empty()) return as_routine + std::string(text);
  if (is_plain_batch(db, sql)) return sql.text;

  const command& first = sql.commands.front();
  if (first.starts({"set"}) && first.token(1) == "names" && !holds(lower(text), "utf8mb4")) {
    throw sql_error("HYC00", "text is exchanged as UTF-8, so SET NAMES takes only utf8mb4");
  }
  const bool separated = holds(text, ";");
  const bool understood =
      first.starts({"select", "insert", "update", "delete", "call", "execute"}) &&
      text.starts_with(first.text) && text.find_first_of(blanks) == first.tokens[0].size();
  if (understood && !separated) return std::string(text);
  // A block is prepared, and a routine is sent as text. The first can give rows and take values.
  const bool gives_no_rows =
      first.starts({"create",   "alter",     "drop",    "rename",  "truncate",   "grant",
                    "revoke",   "use",       "lock",    "unlock",  "start",      "commit",
                    "rollback", "savepoint", "release", "prepare", "deallocate", "load",
                    "insert",   "update",    "delete",  "replace"}) ||
      (first.starts({"set"}) && first.token(1) != "statement") ||
      first.kind == statement_kind::begin || (first.starts({"xa"}) && !first.has({"recover"}));
  const bool as_text = gives_no_rows && !is_query && sql.markers == 0 && !first.has({"returning"});
  return (as_text ? as_routine : as_block) + std::string(text);
}

/// The text to give the driver.
inline std::string driver_text(const link& db, const script& sql, bool is_query) {
  refuse_deep_escapes(sql, db.driver());
  if (db.driver() == product::postgresql) return postgresql_text(sql);
  if (db.driver() == product::mariadb) return mariadb_text(db, sql, is_query);
  // SQLite's driver would run only the first statement of a text that starts with a query.
  if (db.driver() == product::sqlite && sql.commands.size() > 1 &&
      sql.commands[0].starts({"select", "with", "pragma", "explain"})) {
    throw sql_error("HY000",
                    "SQLite's driver allows no statement after a query: run one at a time");
  }
  return sql.text;
}

}  // namespace lendpool::odbc::detail
