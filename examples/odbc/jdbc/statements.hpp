// Splits set-up SQL into statements, since not every driver takes several at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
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

/// Splits at each `;` that is outside quotes, comments and `BEGIN ... END` blocks.
inline std::vector<std::string> split_statements(std::string_view sql, product database) {
  std::vector<std::string> statements;
  std::size_t start = 0, depth = 0;
  std::string first, previous;
  for (std::size_t at = 0, size = 0; at <= sql.size(); at += size) {
    size = at == sql.size() ? 1 : token_size(sql.substr(at), database);
    const std::string token = at == sql.size() ? ";" : lower(sql.substr(at, size));
    // MySQL runs the text of a comment that starts with `/*!`.
    const bool is_comment = token.starts_with("--") || token.starts_with('#') ||
                            (token.starts_with("/*") && !holds(token.substr(0, 4), "!"));
    if (is_comment || trim(token).empty()) continue;
    // A BEGIN that opens no block starts a transaction, and `END IF` closes no block.
    if (previous == "begin" && is_one_of(first, {"begin", "create", "alter"}) &&
        !is_one_of(token, {";", "transaction", "tran", "work", "deferred", "immediate", "exclusive",
                           "isolation", "read"})) {
      ++depth;
    }
    if (token == "case" && previous != "end") ++depth;
    if (previous == "end" && depth > 0 &&
        !is_one_of(token, {"if", "loop", "while", "repeat", "for"})) {
      --depth;
    }
    previous = token;
    if (first.empty()) first = token;
    // A block for Oracle or SQL Server has declarations before it, and needs its final `;`.
    const bool takes_the_rest =
        database == product::other && (first == "declare" || (first == "begin" && depth > 0));
    if (takes_the_rest && at < sql.size()) size = sql.size() - at;
    if (token != ";" || (depth > 0 && at < sql.size())) continue;
    if (first != ";") statements.emplace_back(trim(sql.substr(start, at - start)));
    start = at + 1;
    first.clear();
  }
  return statements;
}

}  // namespace lendpool::odbc::detail::jdbc
