// Small text helpers. None of them depends on the locale.
#pragma once

#include <cstddef>
#include <string_view>

namespace lendpool::detail::config {

inline constexpr std::size_t npos = std::string_view::npos;

constexpr bool is_digit(char c) noexcept { return c >= '0' && c <= '9'; }
constexpr bool is_upper(char c) noexcept { return c >= 'A' && c <= 'Z'; }
constexpr bool is_alphanumeric(char c) noexcept {
  return is_digit(c) || is_upper(c) || (c >= 'a' && c <= 'z');
}
constexpr char lower_case(char c) noexcept {
  return is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
}
constexpr bool contains(std::string_view text, std::string_view part) noexcept {
  return text.find(part) != npos;
}

/// Removes `start` from the front of `text`, if it is there.
constexpr bool skip(std::string_view& text, std::string_view start) noexcept {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

/// Removes and returns the first `size` characters, or all of them.
constexpr std::string_view take(std::string_view& text, std::size_t size) noexcept {
  const std::string_view front = text.substr(0, size);
  text.remove_prefix(front.size());
  return front;
}

/// Removes and returns what precedes the first `separator`, and removes the separator.
constexpr std::string_view take_until(std::string_view& text, char separator) noexcept {
  const std::string_view front = take(text, text.find(separator));
  take(text, 1);
  return front;
}

constexpr std::string_view trim(std::string_view text) noexcept {
  constexpr std::string_view spaces = " \t\f\r\n";
  take(text, text.find_first_not_of(spaces));
  return text.substr(0, text.find_last_not_of(spaces) + 1);
}

/// `words` is a list, separated by spaces.
constexpr bool is_one_of(std::string_view word, std::string_view words) noexcept {
  while (!words.empty()) {
    if (take_until(words, ' ') == word) return true;
  }
  return false;
}

}  // namespace lendpool::detail::config
