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

template <class T, class... Types>
concept one_of = (std::same_as<T, Types> || ...);

/// A character is neither a number nor a text.
template <class T>
concept integer = std::integral<T> && !one_of<T, bool, char, wchar_t, char8_t, char16_t, char32_t>;

/// A value as ODBC takes it. It only refers to text and bytes, for the length of one call.
struct value {
  value(std::nullopt_t) {}
  value(std::nullptr_t) {}

  template <std::same_as<bool> Bool>
  value(Bool flag) : c_type(SQL_C_BIT), sql_type(SQL_BIT), length(1) {
    number.bit = flag ? 1 : 0;
  }

  // Some databases find no function for a BIGINT where it wants an INTEGER.
  template <integer Integer>
  value(Integer whole)
      : c_type(SQL_C_SBIGINT),
        sql_type(sizeof whole < 4 || std::same_as<Integer, std::int32_t> ? SQL_INTEGER
                                                                         : SQL_BIGINT),
        length(sizeof(std::int64_t)) {
    if (!std::in_range<std::int64_t>(whole)) {
      throw sql_error("22003", "an unsigned parameter does not fit a signed 64-bit integer");
    }
    number.whole = static_cast<std::int64_t>(+whole);
  }

  template <one_of<float, double> Real>
  value(Real real) : c_type(SQL_C_DOUBLE), sql_type(SQL_DOUBLE), length(sizeof(double)) {
    number.real = real;
  }

  value(std::string_view text) { refer_to(text.data(), text.size()); }
  value(const std::string& text) : value(std::string_view{text}) {}
  value(const char* text) {
    if (text != nullptr) *this = std::string_view{text};
  }

  template <class Bytes>
  requires std::convertible_to<const Bytes&, std::span<const std::byte>> ||
      std::convertible_to<const Bytes&, std::span<const unsigned char>>
      value(const Bytes& octets) : c_type(SQL_C_BINARY), sql_type(SQL_VARBINARY) {
    refer_to(std::data(octets), std::size(octets));
  }

  /// An empty optional is a NULL of its type.
  template <class T>
  requires std::constructible_from<value, const T&> value(const std::optional<T>& maybe)
      : value(maybe ? value(*maybe) : value(T{})) {
    if (!maybe) length = SQL_NULL_DATA;
  }

  /// Drivers take a null pointer for NULL, even with a length of 0.
  void refer_to(const void* start, std::size_t size) {
    if (size > INT32_MAX) throw sql_error("22001", "a parameter is longer than 2 GiB");
    data = size == 0 ? "" : static_cast<const char*>(start);
    length = static_cast<SQLLEN>(size);
  }

  /// The text or the bytes. It is empty for a number and for NULL.
  std::string_view contents() const {
    if (data == nullptr || length < 0) return {};
    return {data, static_cast<std::size_t>(length)};
  }

  SQLSMALLINT c_type = SQL_C_CHAR;
  SQLSMALLINT sql_type = SQL_VARCHAR;
  SQLLEN length = SQL_NULL_DATA;
  const char* data = nullptr;  // Null: the value is in `number`.
  union {
    std::int64_t whole;
    double real;
    unsigned char bit;
  } number{};
};

using values = std::span<const value>;

}  // namespace detail

/// NULL (`std::nullopt`, `nullptr`), a bool, an integer, a double, UTF-8 text, bytes, or an
/// optional of those. It owns its text and bytes.
class parameter {
 public:
  template <class T>
  requires(!std::same_as<T, parameter> && std::constructible_from<detail::value, const T&>)
      parameter(const T& value)
      : value_(value), contents_(value_.contents()) {}
  parameter(std::string&& text) : value_(text), contents_(std::move(text)) {}

  explicit operator detail::value() const {
    detail::value view = value_;
    if (view.data != nullptr && view.length >= 0) view.refer_to(contents_.data(), contents_.size());
    return view;
  }

 private:
  detail::value value_;
  std::string contents_;
};

/// Values for the markers of a statement: one argument each, or all in a `std::vector<parameter>`.
template <class... Values>
concept parameter_list = (std::constructible_from<parameter, const Values&> && ...) ||
                         (sizeof...(Values) == 1 &&
                          (std::same_as<Values, std::vector<parameter>> && ...));

namespace detail {

template <class... Values>
auto to_values(const Values&... each) {
  return std::array<value, sizeof...(Values)>{value(each)...};
}
inline std::vector<value> to_values(const std::vector<parameter>& all) {
  return {all.begin(), all.end()};
}

}  // namespace detail
}  // namespace lendpool::odbc
