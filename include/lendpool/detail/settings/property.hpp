// One key and value of the input, and the errors that point to it.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../../settings_types.hpp"
#include "scanning.hpp"

namespace lendpool::detail::config {

inline constexpr std::size_t max_input_bytes = std::size_t{1} << 20;
/// Bounds the work on one key, which keeps the work on a file linear.
inline constexpr std::size_t max_key_bytes = 512;

struct property {
  std::string key{};
  std::string value{};
  /// The blanks between the value and the end of its line. Only a password keeps them.
  std::string trailing_blanks{};
  /// Counts from 1. 0 if it is not known.
  std::size_t line = 0;
  /// How many of Spring's `#---` separators came before. Each document may be another profile.
  std::size_t document = 0;
  /// `=`, `:` or a space in a .properties file. NUL for a pair from another parser.
  char separator = ' ';
  /// The value had a backslash that began no escape, as in `host\instance`.
  bool has_unknown_escape = false;
};

constexpr bool is_key_character(char c) noexcept {
  return is_alphanumeric(c) || std::string_view(".-_[]").find(c) != npos;
}

/// The part of a key that a message may show. It ends at the first unusual character, because
/// after a mistyped separator the rest of the key is really the value.
inline std::string printable_key(std::string_view key) {
  std::size_t size = 0;
  while (size < key.size() && is_key_character(key[size])) ++size;
  return std::string(key.substr(0, size)) + (size < key.size() ? "..." : "");
}

/// Names an entry in a message, as in "maxIdle on line 3".
inline std::string describe(const property& p) {
  return printable_key(p.key) + (p.line == 0 ? "" : " on line " + std::to_string(p.line));
}

[[noreturn]] inline void fail(std::size_t line, const std::string& problem) {
  raise(settings_error(line, {}, problem));
}

[[noreturn]] inline void fail(const property& at, const std::string& problem) {
  raise(settings_error(at.line, printable_key(at.key), problem));
}

/// Takes the pairs of another parser, under the same limits as a .properties file.
class pair_collector {
 public:
  void add(std::string_view key, std::string_view value, std::size_t line) {
    bytes_ += key.size() + value.size() + 1;
    if (bytes_ > max_input_bytes) fail(0, "the input is larger than 1 MiB");
    if (key.size() > max_key_bytes) fail(line, "a key is longer than 512 bytes");
    const property& added = all_.emplace_back(property{
        .key = std::string(trim(key)), .value = std::string(value), .line = line, .separator = 0});
    if (key.find('\0') != npos || value.find('\0') != npos) {
      fail(added, "has a NUL byte, at which a driver would cut the text");
    }
  }

  std::vector<property> finish() && { return std::move(all_); }

 private:
  std::vector<property> all_;
  std::size_t bytes_ = 0;
};

}  // namespace lendpool::detail::config
