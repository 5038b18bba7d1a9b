// From a fetched value to the type that the caller asks for: exactly, or with an error.
#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "parameter.hpp"
#include "result.hpp"

namespace lendpool::odbc::detail {

template <class T>
concept plain_value =
    integer<T> || one_of<T, bool, float, double, std::string, std::string_view, bytes>;

template <class T>
concept optional_value =
    std::same_as<T, std::optional<typename T::value_type>> && plain_value<typename T::value_type>;

// The value may be anything, so no error quotes it.
[[noreturn]] inline void refuse_value(const column& c, const char* state, const char* problem) {
  throw sql_error(state, "column \"" + c.name + "\" " + problem);
}

// A float or a double cannot hold every long integer.
template <std::floating_point Real>
void require_exact_integer(const column& c, std::string_view text, Real number) {
  if (text.size() <= std::numeric_limits<Real>::digits10 || c.is_floating) return;
  if (!is_number(text.substr(text.starts_with('-') ? 1 : 0))) return;
  std::array<char, 320> digits;
  const auto written =
      std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed, 0);
  if (!text.ends_with(std::string_view{digits.data(), written.ptr})) {
    refuse_value(c, "22003", "holds an integer that this type would round");
  }
}

template <class Number>
Number to_number(const column& c, std::string_view text) {
  if (c.quirk == column_quirk::bits) {
    // A BIT column gives bytes, but an expression on it may give digits under the same type.
    if (text.size() == 1 && (text[0] & ~1) == 0) return text[0] == 0 ? Number{0} : Number{1};
    refuse_value(c, "22018", "is a BIT: read it as bytes, or add 0 to it in SQL");
  }
  const char* const end = text.data() + text.size();
  Number number{};
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error == std::errc{} && stop == end) {
    if constexpr (std::floating_point<Number>) require_exact_integer(c, text, number);
    return number;
  }
  if (error == std::errc::result_out_of_range) refuse_value(c, "22003", "does not fit this type");
  // A NUMERIC with a scale, or a SQLite REAL, may hold a whole number.
  const std::string_view rest{stop, static_cast<std::size_t>(end - stop)};
  if (error == std::errc{} && rest.find_first_not_of('0', 1) == std::string_view::npos &&
      rest.starts_with('.')) {
    return number;
  }
  refuse_value(c, "22018", "does not hold a number of this type");
}

inline bool to_bool(const column& c, std::string_view text) {
  using namespace std::string_view_literals;
  if (c.quirk == column_quirk::bits) return to_number<int>(c, text) == 1;
  // The last of each is a binary value of one byte, such as a BINARY(1).
  if (is_one_of(text, {"1", "t", "true", "\1"})) return true;
  if (is_one_of(text, {"0", "f", "false", "\0"sv})) return false;
  refuse_value(c, "22018", "does not hold a bool");
}

inline bytes to_bytes(const column& c, std::string_view text) {
  if (c.quirk == column_quirk::spelt_blobs && text.starts_with("X'") && text.ends_with('\'')) {
    bytes decoded;
    for (std::size_t at = 2; hex_byte(text.substr(at)) >= 0; at += 2) {
      decoded.push_back(static_cast<std::byte>(hex_byte(text.substr(at))));
    }
    if (2 * decoded.size() + 3 == text.size()) return decoded;
  }
  const auto* const first = reinterpret_cast<const std::byte*>(text.data());
  return {first, first + text.size()};
}

template <plain_value T>
T convert(const column& c, std::string_view text) {
  if constexpr (std::same_as<T, bool>) {
    return to_bool(c, text);
  } else if constexpr (std::same_as<T, bytes>) {
    return to_bytes(c, text);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return to_number<T>(c, text);
  } else {
    return T{text};
  }
}

}  // namespace lendpool::odbc::detail
