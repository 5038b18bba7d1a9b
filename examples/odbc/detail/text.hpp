// Small helpers for ASCII keywords.
#pragma once

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace lendpool::odbc::detail {

using words = std::initializer_list<std::string_view>;

inline constexpr std::string_view blanks = " \t\r\n\f\v";

inline std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lowered;
}

inline bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool holds_nul(std::string_view text) { return text.find('\0') != std::string_view::npos; }

inline bool holds_any(std::string_view text, words parts) {
  return std::ranges::any_of(parts, [&](auto part) { return holds(text, part); });
}

inline bool is_one_of(std::string_view text, words all) {
  return std::ranges::count(all, text) > 0;
}
inline bool is_one_of(int code, std::initializer_list<int> all) {
  return std::ranges::count(all, code) > 0;
}

/// Letters, digits, `_`, and the bytes of characters beyond ASCII.
inline bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x80 || c == '_' || (c >= '0' && c <= '9') ||
         ((byte | ' ') >= 'a' && (byte | ' ') <= 'z');
}

inline bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

inline std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

/// Removes the text up to the first of `stops`, and that character. Returns the former.
inline std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view head = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(head.size() < text.size() ? head.size() + 1 : head.size());
  return head;
}

/// The pieces that are not empty.
inline std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    if (const auto piece = take_until(text, separators); !piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

inline std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// `text` between two of `mark`, as SQL quotes a name or a string.
inline std::string in_quotes(const std::string& text, const std::string& mark) {
  return mark + replace_all(text, mark, mark + mark) + mark;
}

/// The byte that the first two characters spell in hexadecimal, or -1.
inline int hex_byte(std::string_view text) {
  unsigned char byte = 0;
  if (text.size() < 2) return -1;
  return std::from_chars(text.data(), text.data() + 2, byte, 16).ptr == text.data() + 2 ? byte : -1;
}

/// Resolves `%41` and `+`. Any other `%` stays.
inline std::string url_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (const int byte = text[i] == '%' ? hex_byte(text.substr(i + 1)) : -1; byte >= 0) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += text[i] == '+' ? ' ' : text[i];
    }
  }
  return decoded;
}

}  // namespace lendpool::odbc::detail
