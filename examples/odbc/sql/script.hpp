// What a SQL text does, as far as its words show. This is no parser: a statement that it does not
// recognise is `other`, for which the rest of the adapter assumes the worst.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "../sql_error.hpp"
#include "tokens.hpp"

namespace lendpool::odbc::detail {

enum class statement_kind { read, write, begin, commit, rollback, savepoint, other };

/// One statement of a text.
struct command {
  std::string text{};
  std::vector<std::string> tokens{};
  statement_kind kind = statement_kind::other;
  std::size_t markers = 0;
  /// The functions that it calls, apart from the harmless ones.
  std::vector<std::string> calls{};

  /// Empty beyond either end.
  std::string_view token(std::size_t i) const {
    return i < tokens.size() ? std::string_view{tokens[i]} : std::string_view{};
  }
  /// The same, without the mark of a quoted name.
  std::string_view name(std::size_t i) const { return token(i).substr(token(i).starts_with('"')); }
  /// The place of the first token that is one of these, or the number of tokens.
  std::size_t find(words wanted) const {
    std::size_t i = 0;
    while (i < tokens.size() && !is_one_of(tokens[i], wanted)) ++i;
    return i;
  }
  bool has(words wanted) const { return find(wanted) < tokens.size(); }
  bool has_pair(words first, words second) const {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (is_one_of(tokens[i], first) && is_one_of(token(i + 1), second)) return true;
    }
    return false;
  }
  bool starts(words wanted) const { return is_one_of(token(0), wanted); }

  bool ends_transaction() const {
    return kind == statement_kind::commit || kind == statement_kind::rollback;
  }
  bool begins_or_ends() const { return kind == statement_kind::begin || ends_transaction(); }
  bool is_plain() const { return kind == statement_kind::read || kind == statement_kind::write; }
  bool creates_temporary() const {
    return has_pair({"create", "replace", "local", "global", "into"}, {"temp", "temporary"}) ||
           (starts({"create"}) && has_pair({"temp", "pg_temp"}, {"."}));
  }
};

inline statement_kind kind_of(const command& c, product driver) {
  using enum statement_kind;
  const std::string_view second = c.token(1);
  if (c.starts({"insert", "update", "delete", "merge", "replace"})) return write;
  if (c.starts({"select", "with", "values", "table", "show", "("})) {
    const bool writes = c.has_pair({")", "("}, {"insert", "update", "delete", "merge"}) ||
                        c.has_pair({"replace"}, {"into"});
    if (writes && c.starts({"with"})) return write;
    return c.has({"into"}) ? other : read;
  }
  // On other databases, BEGIN also opens a block of statements.
  const bool block = driver == product::other
                         ? !is_one_of(second, {"", "tran", "transaction", "work"})
                         : c.token(2) == "atomic";
  if ((c.starts({"begin"}) && !block) || (c.starts({"start"}) && second == "transaction")) {
    return begin;
  }
  if (c.starts({"savepoint", "save", "release"})) return savepoint;
  if (second == "prepared") return other;
  // SQL Server names a savepoint without TO.
  const bool partial = c.has({"to"}) || (driver == product::other && second.starts_with("tran") &&
                                         c.tokens.size() > 2);
  if (c.starts({"rollback", "abort"})) return partial ? savepoint : rollback;
  if (c.starts({"commit", "end"})) return commit;
  return c.starts({"prepare"}) && second == "transaction" ? commit : other;
}

/// Keywords that precede a bracket, types, and common built-in functions that change nothing.
inline bool is_harmless_call(std::string_view word) {
  static constexpr std::string_view all =
      " select from where and or not in exists any all some as on using join values value set by "
      "over filter group having when then else case between like is union except intersect with "
      "distinct top limit conflict row lateral recursive apply char varchar nvarchar varchar2 "
      "decimal numeric number count sum avg min max cast convert coalesce nullif nvl isnull ifnull "
      "if abs mod round floor ceil ceiling lower upper trim ltrim rtrim length len char_length "
      "substr substring concat replace extract now getdate to_char to_date row_number rank ";
  return holds(all, ' ' + std::string(word) + ' ');
}

inline std::vector<std::string> calls_of(const command& c) {
  std::vector<std::string> calls;
  for (std::size_t i = 0; i + 1 < c.tokens.size(); ++i) {
    if (c.tokens[i + 1] != "(" || c.name(i).empty() || !is_word_character(c.name(i)[0])) continue;
    std::size_t first = i;  // Of a qualified name.
    while (c.token(first - 1) == ".") first -= 2;
    const bool is_table = is_one_of(c.token(first - 1), {"into", "with", "recursive", "as"});
    if (!is_table && (first != i || !is_harmless_call(c.token(i)))) calls.emplace_back(c.name(i));
  }
  return calls;
}

/// Whether a `;` after these tokens is inside the body of a routine, a trigger or a block.
inline bool is_inside_body(const command& c, product driver) {
  const std::size_t size = c.tokens.size();
  const bool ended = c.token(size - 1) == "end" && is_one_of(c.token(size - 2), {";", "atomic"});
  if (driver == product::sqlite) return !ended && c.starts({"create"}) && c.has({"trigger"});
  if (driver == product::postgresql) return !ended && c.has_pair({"begin"}, {"atomic"});
  // Other databases let bodies nest, so the rest of the text counts as part of the statement.
  return (c.starts({"create", "alter"}) &&
          c.has({"trigger", "procedure", "function", "event", "package"})) ||
         c.starts({"declare", "if", "case", "loop", "while", "for", "repeat"}) ||
         c.token(1) == ":" || (c.starts({"begin"}) && kind_of(c, driver) != statement_kind::begin);
}

using script = std::vector<command>;

/// `backslashes`: a backslash escapes the next character of any string, as it does on MariaDB.
inline script split_statements(std::string sql, product driver, bool backslashes = false) {
  if (trim(sql).empty()) throw sql_error("42000", "the SQL text is empty");
  if (holds_nul(sql)) throw sql_error("42000", "the SQL text holds a NUL character");
  tokenizer source{sql, driver, backslashes || driver == product::mariadb};
  script all;
  command current;
  std::size_t start = 0, brackets = 0;
  for (std::string token; start < sql.size();) {
    token = source.next();
    if (token == "--") {
      // SQLite's driver does not know comments, and reads these characters in one as syntax.
      for (std::size_t i = source.start(); driver == product::sqlite && i < source.end(); ++i) {
        if (holds("'\";?{", {&sql[i], 1})) sql[i] = ' ';
      }
    } else if (token.empty() ||
               (token == ";" && brackets == 0 && !is_inside_body(current, driver))) {
      current.text = trim(std::string_view{sql}.substr(start, source.start() - start));
      current.kind = kind_of(current, driver);
      current.calls = calls_of(current);
      if (!current.tokens.empty()) all.push_back(std::move(current));
      current = {};
      start = source.end();
    } else {
      if (token == "?") ++current.markers;
      if (token == "(") ++brackets;
      if (token == ")" && brackets > 0) --brackets;
      current.tokens.push_back(std::move(token));
    }
  }
  return all;
}

}  // namespace lendpool::odbc::detail
