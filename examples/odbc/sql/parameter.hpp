// A value for a `?` in SQL.
#pragma once

#include <sql.h>
#include <sqlext.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../sql_error.hpp"

namespace lendpool::odbc {

using bytes = std::vector<std::byte>;

namespace detail {

class cursor;

template <class T, class... Types>
concept one_of = (std::same_as<T, Types> || ...);

/// A character is neither a number nor a text.
template <class T>
concept integer = std::integral<T> && !one_of<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

template <class T>
concept octets = std::convertible_to<const T&, std::span<const std::byte>> ||
    std::convertible_to<const T&, std::span<const unsigned char>>;

}  // namespace detail

/// NULL (`std::nullopt`, `nullptr`), a bool, an integer, a double, UTF-8 text, bytes, or an
/// optional of those. It owns its text and bytes.
class parameter {
 public:
  parameter(std::nullopt_t) : null_(true) {}
  parameter(std::nullptr_t) : null_(true) {}
  parameter(std::string text) : contents_(std::move(text)) {}
  parameter(std::string_view text) : contents_(text) {}
  parameter(const char* text) : null_(text == nullptr), contents_(null_ ? "" : text) {}

  template <detail::octets Bytes>
  parameter(const Bytes& data) : c_type_(SQL_C_BINARY), sql_type_(SQL_VARBINARY) {
    contents_.append(reinterpret_cast<const char*>(std::data(data)), std::size(data));
  }

  template <std::same_as<bool> Bool>
  parameter(Bool flag) : c_type_(SQL_C_BIT), sql_type_(SQL_BIT), contents_(1, flag ? 1 : 0) {}

  template <detail::one_of<float, double> Real>
  parameter(Real real) : c_type_(SQL_C_DOUBLE), sql_type_(SQL_DOUBLE), real_(real) {}

  template <detail::integer Integer>
  parameter(Integer whole) : c_type_(SQL_C_SBIGINT), whole_(static_cast<std::int64_t>(+whole)) {
    // Some databases find no function for a BIGINT where it wants an INTEGER.
    sql_type_ = sizeof whole < 4 || std::same_as<Integer, std::int32_t> ? SQL_INTEGER : SQL_BIGINT;
    if (!std::in_range<std::int64_t>(whole)) {
      throw sql_error("22003", "an unsigned parameter does not fit a signed 64-bit integer");
    }
  }

  /// An empty optional is a NULL of its type.
  template <class T>
  requires std::constructible_from<parameter, const T&> parameter(const std::optional<T>& maybe)
      : parameter(maybe ? parameter(*maybe) : parameter(T{})) {
    null_ = null_ || !maybe;
  }

 private:
  friend class detail::cursor;

  SQLSMALLINT c_type_ = SQL_C_CHAR, sql_type_ = SQL_VARCHAR;
  bool null_ = false;
  // `c_type_` says which of these holds the value.
  std::string contents_;
  std::int64_t whole_ = 0;
  double real_ = 0;
};

/// Values for the markers of a statement: one argument each, or all in a `std::vector<parameter>`.
template <class... Values>
concept parameter_list = (std::constructible_from<parameter, const Values&> && ...) ||
                         (sizeof...(Values) == 1 &&
                          (std::same_as<Values, std::vector<parameter>> && ...));

namespace detail {

using values = std::span<const parameter>;

template <class... Values>
auto to_values(const Values&... each) {
  return std::array<parameter, sizeof...(Values)>{parameter(each)...};
}
inline values to_values(const std::vector<parameter>& all) { return all; }

}  // namespace detail
}  // namespace lendpool::odbc
