// Conversions to `std::expected`. Empty where the standard library has none, as before C++23.
#pragma once

#include "outcome.hpp"
#include "result.hpp"

#if defined(__cpp_lib_expected)
#include <expected>

namespace lendpool {

namespace detail {

template <class T, class Error, class From>
std::expected<T, Error> move_to_expected(From& from) {
  if (!from.has_value()) return std::expected<T, Error>{std::unexpect, from.error()};
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return std::expected<T, Error>{std::in_place, std::move(*from)};
  }
}

}  // namespace detail

/// The same value or error as a `std::expected`. A named result is copied, so pass one that holds a
/// lease with `std::move`.
template <class T>
std::expected<T, acquire_error> to_expected(result<T> from) {
  return detail::move_to_expected<T, acquire_error>(from);
}

/// The same for what a future ends with.
template <future_value T>
std::expected<T, fault> to_expected(outcome<T> from) {
  return detail::move_to_expected<T, fault>(from);
}

}  // namespace lendpool
#endif
