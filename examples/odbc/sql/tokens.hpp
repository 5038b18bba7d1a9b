// Splits SQL into tokens, by the quotes and comments of each database.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "../detail/dialect.hpp"

namespace lendpool::odbc::detail {

class tokenizer {
 public:
  /// `backslashes`: a backslash escapes the next character of any string.
  tokenizer(std::string_view sql, product driver, bool backslashes)
      : sql_(sql), driver_(driver), backslashes_(backslashes) {}

  /// A word or a variable in lower case, a quoted name as `"name`, a string as `'`, a comment as
  /// `--`, or one other character. It is empty at the end.
  std::string next() {
    at_ = start_ = std::min(sql_.find_first_not_of(blanks, at_), sql_.size());
    const std::string_view rest = sql_.substr(at_);
    if (rest.empty()) return {};
    const char first = rest[0];
    if (is_word_character(first) || first == '@') return word();
    if (skip_comment(rest)) return "--";
    if (first == '\'') return skip_quoted('\'', backslashes_), "'";
    if (first == '$' && driver_ == product::postgresql && skip_dollar_quoted(rest)) return "'";
    const bool brackets = driver_ == product::sqlite || driver_ == product::other;
    if (first == '"' || (first == '`' && driver_ != product::postgresql) ||
        (first == '[' && brackets)) {
      skip_quoted(first == '[' ? ']' : first, first == '"' && driver_ == product::mariadb);
      return '"' + lower(rest.substr(1, at_ - start_ - 2));
    }
    ++at_;
    return {first};
  }

  /// Where the last token starts and ends.
  std::size_t start() const noexcept { return start_; }
  std::size_t end() const noexcept { return at_; }

 private:
  std::string word() {
    const auto goes_on = [](char c) { return is_word_character(c) || c == '$' || c == '@'; };
    while (at_ < sql_.size() && goes_on(sql_[at_])) ++at_;
    std::string text = lower(sql_.substr(start_, at_ - start_));
    if (text != "e" || driver_ != product::postgresql || !sql_.substr(at_).starts_with('\'')) {
      return text;
    }
    skip_quoted('\'', true);
    return "'";
  }

  void skip_past(std::string_view mark, std::size_t from) {
    const std::size_t found = sql_.find(mark, from);
    at_ = found == sql_.npos ? sql_.size() : found + mark.size();
  }

  void skip_quoted(char closing, bool backslashes) {
    for (++at_; at_ < sql_.size(); ++at_) {
      const bool doubled = sql_[at_] == closing && sql_.substr(at_ + 1).starts_with(closing);
      if (doubled || (backslashes && sql_[at_] == '\\')) {
        ++at_;
      } else if (sql_[at_] == closing) {
        break;
      }
    }
    at_ = std::min(at_ + 1, sql_.size());
  }

  bool skip_dollar_quoted(std::string_view rest) {
    std::size_t end = 1;
    while (end < rest.size() && is_word_character(rest[end])) ++end;
    if (!rest.substr(end).starts_with('$') || is_number(rest.substr(1, 1))) return false;
    skip_past(rest.substr(0, end + 1), at_ + end + 1);
    return true;
  }

  bool skip_comment(std::string_view rest) {
    const bool mysql = driver_ == product::mariadb, postgresql = driver_ == product::postgresql;
    const bool dashes = rest.starts_with("--") && (!mysql || trim(rest.substr(2, 1)).empty());
    if (dashes || (mysql && rest[0] == '#')) {
      at_ = std::min(sql_.find_first_of(postgresql ? "\r\n" : "\n", at_), sql_.size());
    } else if (!rest.starts_with("/*")) {
      return false;
    } else if (mysql && (rest.starts_with("/*!") || rest.starts_with("/*M!"))) {
      // The server runs what follows the version number.
      at_ = std::min(sql_.find_first_not_of("0123456789", sql_.find('!', at_) + 1), sql_.size());
    } else if (postgresql) {
      skip_nested_comment();
    } else {
      skip_past("*/", at_ + 2);
    }
    return true;
  }

  void skip_nested_comment() {
    std::size_t depth = 0;
    do {
      const std::string_view two = sql_.substr(at_, 2);
      if (two == "/*") ++depth;
      if (two == "*/") --depth;
      at_ += two == "/*" || two == "*/" ? 2U : 1U;
    } while (depth > 0 && at_ < sql_.size());
  }

  std::string_view sql_;
  product driver_;
  bool backslashes_;
  std::size_t start_ = 0, at_ = 0;
};

}  // namespace lendpool::odbc::detail
