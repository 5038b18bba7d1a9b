// What a future ends with: a value or a fault.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "detail/support/assert.hpp"
#include "fault.hpp"
#include "task_error.hpp"

namespace lendpool {

/// What a future can hold: `void`, or an object that can be moved.
template <class T>
concept future_value = std::is_void_v<T> ||
    (std::is_object_v<T>&& std::move_constructible<T> && !std::is_const_v<T>);

namespace detail {

/// The type that stores a `T`, which may be `void`.
template <class T>
using stored = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

}  // namespace detail

/// A `T` or a fault, with the interface of `std::expected<T, fault>`. In an `outcome<void>`, `*`
/// gives a `std::monostate`.
template <future_value T>
class [[nodiscard]] outcome {
  using stored_type = detail::stored<T>;

 public:
  /// What the outcome holds on success.
  using value_type = T;

  /// A success with no value.
  outcome() noexcept requires std::is_void_v<T> : value_(std::in_place) {}
  /// A success.
  outcome(stored_type value) : value_(std::in_place, std::move(value)) {}
  /// A failure. An empty `error` counts as `task_errc::abandoned`.
  outcome(fault error) noexcept
      : error_(error ? std::move(error) : fault{task_error{task_errc::abandoned}}) {}

  /// Whether the outcome is a success.
  bool has_value() const noexcept { return value_.has_value(); }
  /// The same as `has_value()`.
  explicit operator bool() const noexcept { return has_value(); }

  /// The value. Precondition: `has_value()`.
  stored_type& operator*() noexcept { return checked(value_); }
  /// The value, read-only. Precondition: `has_value()`.
  const stored_type& operator*() const noexcept { return checked(value_); }
  /// A member of the value. Precondition: `has_value()`.
  stored_type* operator->() noexcept { return std::addressof(checked(value_)); }
  /// A member of the value, read-only. Precondition: `has_value()`.
  const stored_type* operator->() const noexcept { return std::addressof(checked(value_)); }

  /// The value. Throws the error if there is no value.
  const stored_type& value() const& {
    if (!value_) error_.rethrow();
    return *value_;
  }
  /// Moves the value out. Throws the error if there is no value.
  T value() && {
    if (!value_) error_.rethrow();
    if constexpr (!std::is_void_v<T>) return std::move(*value_);
  }

  /// The fault, which is empty if there is a value.
  const fault& error() const noexcept { return error_; }

 private:
  template <class Optional>
  static auto& checked(Optional& value) noexcept {
    LENDPOOL_ASSERT(value.has_value(), "only an outcome that has a value may be dereferenced");
    return *value;
  }

  std::optional<stored_type> value_;
  fault error_;
};

}  // namespace lendpool
