// Each driver reads SQL before the server does, and some texts make it crash, spin or guess wrong.
// This file refuses such texts, or puts them in a form that the driver leaves alone.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "../detail/link.hpp"
#include "script.hpp"

namespace lendpool::odbc::detail {

/// Whether `c` commits the open transaction, as DDL does on some databases.
inline bool commits_implicitly(const link& db, const command& c) {
  return db.sql().commits_ddl && !c.has_pair({"create", "replace", "drop"}, {"temporary"}) &&
         c.starts({"create", "alter", "drop", "rename", "truncate", "grant", "revoke", "comment",
                   "analyze", "optimize", "repair", "check", "flush", "lock"}) &&
         (db.driver() == product::mariadb || !(c.starts({"lock"}) || c.token(1) == "session"));
}

/// The parts of `text` to run one at a time. Unless `split` is set, the text stays whole, since
/// splitting may change its meaning. PostgreSQL's is split if it controls a transaction.
inline script statements_of(const link& db, std::string_view text, bool split) {
  script sql = split_statements(std::string(text), db.driver());
  // SQL Server needs the `;` after a MERGE.
  if (sql.size() == 1 && db.driver() == product::other) sql[0].text = text;
  if (split || sql.size() < 2) return sql;
  command whole{std::string(text), {";"}};  // No kind of statement starts so.
  for (const command& c : sql) {
    if (c.begins_or_ends() || c.kind == statement_kind::savepoint || commits_implicitly(db, c)) {
      if (db.driver() == product::postgresql) return sql;
      throw sql_error("HYC00", "these statements affect a transaction: send them one at a time");
    }
    whole.tokens.insert(whole.tokens.end(), c.tokens.begin(), c.tokens.end());
    whole.markers += c.markers;
  }
  return {whole};
}

/// Drivers expand ODBC's `{...}` escapes by recursion, and SQLite's in exponential time.
inline void refuse_deep_escapes(const command& c, product driver) {
  const std::size_t deepest = driver == product::sqlite ? 8 : 100;
  std::size_t depth = 0;
  const auto count = [&](char x) {
    if (x == '}' && depth > 0) --depth;
    if (x == '{' && ++depth > deepest) throw sql_error("42000", "the SQL text nests { too deeply");
  };
  if (!holds(c.text, "{")) return;
  for (const std::string& token : c.tokens) {
    // SQLite's driver does not know all forms of quoted names.
    if (driver == product::sqlite || token.size() == 1) std::ranges::for_each(token, count);
  }
}

inline std::string postgresql_text(const command& given) {
  const auto refuse_copy = [](const command& c) {
    if (c.has({"copy"}) && c.has_pair({"from", "to"}, {"stdin", "stdout"})) {
      throw sql_error("HYC00", "the driver cannot COPY from STDIN or to STDOUT: use libpq for it");
    }
  };
  refuse_copy(given);
  // The session may have standard_conforming_strings off.
  if (holds(given.text, "\\")) {
    std::ranges::for_each(split_statements(given.text, product::postgresql, true), refuse_copy);
  }
  // The driver commits before a text that starts with BEGIN. A comment hides that word.
  return given.kind == statement_kind::begin ? "/**/" + given.text : given.text;
}

/// MariaDB's driver judges a statement by its first two words. Unless they open a routine or a
/// block, it splits the text at each `;`, and may then crash or keep its lock. Unless they promise
/// rows, it leaves any rows unread. So it is shown two other words, in a comment for a future
/// server version. The driver takes the inner comment for the end, and the server skips it all.
inline std::string mariadb_text(const command& c) {
  std::string_view text = trim(c.text);
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  if (c.starts({"set"}) && c.token(1) == "names" && !holds(lower(text), "utf8mb4")) {
    throw sql_error("HYC00", "text is exchanged as UTF-8, so SET NAMES takes only utf8mb4");
  }
  const bool understood = c.starts({"select", "insert", "update", "delete", "call", "execute"}) &&
                          lower(text.substr(0, text.find_first_of(blanks))) == c.tokens[0];
  if (understood && !holds(text, ";") && text.size() > c.tokens[0].size()) return std::string(text);
  // A block is prepared, and a routine is sent as text. The first can give rows and take values.
  const bool gives_no_rows =
      c.starts({"create",   "alter",     "drop",    "rename",  "truncate",   "grant",
                "revoke",   "use",       "lock",    "unlock",  "start",      "commit",
                "rollback", "savepoint", "release", "prepare", "deallocate", "load",
                "insert",   "update",    "delete",  "replace"}) ||
      (c.starts({"set"}) && c.token(1) != "statement") || c.kind == statement_kind::begin ||
      (c.starts({"xa"}) && !c.has({"recover"}));
  const bool as_text = gives_no_rows && c.markers == 0 && !c.has({"returning"});
  return (as_text ? "/*!999999 /* */ CREATE PROCEDURE */ " : "/*!999999 /* */ BEGIN NOT */ ") +
         std::string(text);
}

/// The text to give the driver.
inline std::string driver_text(const command& c, product driver) {
  refuse_deep_escapes(c, driver);
  if (driver == product::postgresql) return postgresql_text(c);
  return driver == product::mariadb ? mariadb_text(c) : c.text;
}

}  // namespace lendpool::odbc::detail
