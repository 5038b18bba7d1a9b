// Splits set-up SQL into statements, since not every driver takes several at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../connection_string.hpp"

namespace lendpool::odbc::detail::jdbc {

constexpr bool is_word_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || ((c | ' ') >= 'a' && (c | ' ') <= 'z') || (c & 0x80);
}

/// The length of the word, quoted text, comment or single character with which `sql` starts.
inline std::size_t token_size(std::string_view sql, product database) {
  const auto through = [&](std::string_view end, std::size_t from) {
    return std::min(sql.find(end, from), sql.size() - end.size()) + end.size();
  };
  const bool mysql = database == product::mariadb;
  if (sql.starts_with("--") || (mysql && sql[0] == '#')) return through("\n", 1);
  if (sql.starts_with("/*")) return through("*/", 2);
  const bool escape_string = lower(sql.substr(0, 2)) == "e'";
  std::size_t size = escape_string ? 2 : 1;
  if (const char quote = sql[size - 1]; quote == '\'' || quote == '"' || quote == '`') {
    const bool has_escapes = escape_string || (mysql && quote != '`');
    while (size < sql.size() && sql[size] != quote)
      size += has_escapes && sql[size] == '\\' ? 2 : 1;
    return std::min(size + 1, sql.size());
  }
  // A name after `@` or `.` is part of the word, so that `@begin` and `t.end` are no keywords.
  if (!is_word_character(sql[0]) && !holds("$@.", sql.substr(0, 1))) return 1;
  const auto continues = [&](char c) {
    return is_word_character(c) || (c == '$' && sql[0] != '$');
  };
  while (size < sql.size() && continues(sql[size])) ++size;
  const bool dollar_quote = !mysql && sql[0] == '$' && sql.substr(size).starts_with('$');
  return dollar_quote ? through(sql.substr(0, size + 1), size + 1) : size;
}

/// By how much `token` changes the number of open blocks. What a `BEGIN` or an `END` means shows
/// only in the token after it: `BEGIN WORK` starts a transaction, and `END IF` closes no block.
inline int block_change(std::string_view first, std::string_view previous, std::string_view token) {
  if (previous == "end") return is_one_of(token, {"if", "loop", "while", "repeat", "for"}) ? 0 : -1;
  const bool opens = previous == "begin" && is_one_of(first, {"begin", "create", "alter"}) &&
                     !is_one_of(token, {";", "transaction", "tran", "work", "deferred", "immediate",
                                        "exclusive", "isolation", "read"});
  return (opens ? 1 : 0) + (token == "case" ? 1 : 0);
}

/// Splits at each `;` that is outside quotes, comments and `BEGIN ... END` blocks.
inline std::vector<std::string> split_statements(std::string_view sql, product database) {
  std::vector<std::string> statements;
  std::string first, previous;  // Tokens of the current statement.
  int depth = 0;
  for (std::size_t at = 0; at < sql.size();) {
    const std::string token = lower(sql.substr(at, token_size(sql.substr(at), database)));
    at += token.size();
    // MySQL runs the text of a comment that starts with `/*!`.
    const bool is_comment = token.starts_with("--") || token.starts_with('#') ||
                            (token.starts_with("/*") && !holds(token.substr(0, 4), "!"));
    if (is_comment || trim(token).empty()) continue;
    depth = std::max(depth + block_change(first, previous, token), 0);
    previous = token;
    if (token == ";" && depth == 0) {
      if (!first.empty()) statements.emplace_back(trim(sql.substr(0, at - 1)));
      sql.remove_prefix(std::exchange(at, 0));
      first.clear();
    } else if (first.empty()) {
      first = token;
    }
    // A block for Oracle or SQL Server has declarations before it, and needs its final `;`.
    if (database == product::other && (first == "declare" || (first == "begin" && depth > 0)))
      break;
  }
  if (!first.empty()) statements.emplace_back(trim(sql));
  return statements;
}

}  // namespace lendpool::odbc::detail::jdbc
