// A value or an error, without throwing.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "detail/support/assert.hpp"
#include "error.hpp"

namespace lendpool {

/// Either a `T` or the reason why there is none. It is shaped like `std::expected<T,
/// acquire_error>`.
template <class T>
requires std::is_void_v<T> || std::move_constructible<T>
class [[nodiscard]] result {
 public:
  /// What it holds on success.
  using value_type = T;
  /// What it holds on failure.
  using error_type = acquire_error;

  /// A success.
  template <class U = T>
  requires std::convertible_to<U, T> &&(!std::same_as<std::remove_cvref_t<U>, result>)&&(
      !std::same_as<std::remove_cvref_t<U>, acquire_error>)
      // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint excludes copies
      result(U&& value) noexcept(std::is_nothrow_constructible_v<T, U>)
      : value_(std::forward<U>(value)), has_value_(true) {}
  /// A failure.
  result(const acquire_error& error) noexcept : error_(error) {}

  /// Copies the value or the error.
  result(const result& other) requires std::copy_constructible<T> { build(other); }
  /// Moves the value, or copies the error.
  result(result&& other) noexcept(std::is_nothrow_move_constructible_v<T>) {
    build(std::move(other));
  }
  /// Replaces the value or the error.
  result& operator=(result other) noexcept requires std::is_nothrow_move_constructible_v<T> {
    clear();
    build(std::move(other));
    return *this;
  }
  /// Destroys the value. If that is a lease, its object goes back.
  ~result() { clear(); }

  /// Whether the result is a success.
  bool has_value() const noexcept { return has_value_; }
  /// The same as `has_value()`.
  explicit operator bool() const noexcept { return has_value_; }

  /// The value. Precondition: `has_value()`.
  T& operator*() & noexcept { return assert_value(), value_; }
  /// The value, read-only. Precondition: `has_value()`.
  const T& operator*() const& noexcept { return assert_value(), value_; }
  /// The value, to move from. Precondition: `has_value()`.
  T&& operator*() && noexcept { return std::move(**this); }
  /// A member of the value. Precondition: `has_value()`.
  T* operator->() noexcept { return std::addressof(**this); }
  /// A member of the value, read-only. Precondition: `has_value()`.
  const T* operator->() const noexcept { return std::addressof(**this); }

  /// The value. Throws the error if there is no value.
  T& value() & { return expect_value(), value_; }
  /// The value, read-only. Throws the error if there is no value.
  const T& value() const& { return expect_value(), value_; }
  /// The value, to move from. Throws the error if there is no value.
  T&& value() && { return expect_value(), std::move(value_); }

  /// The error. Precondition: `!has_value()`.
  const acquire_error& error() const noexcept {
    LENDPOOL_ASSERT(!has_value_, "only a failed result has an error");
    return error_;
  }

 private:
  template <class Other>
  void build(Other&& other) {
    has_value_ = other.has_value_;
    if (has_value_) {
      std::construct_at(std::addressof(value_), *std::forward<Other>(other));
    } else {
      std::construct_at(&error_, other.error_);
    }
  }
  void clear() noexcept {
    if (has_value_) {
      value_.~T();
    } else {
      error_.~acquire_error();
    }
  }
  void assert_value() const noexcept {
    LENDPOOL_ASSERT(has_value_, "a failed result has no value");
  }
  void expect_value() const {
    if (!has_value_) detail::raise(error_);
  }

  union {
    T value_;
    acquire_error error_;
  };
  bool has_value_ = false;
};

/// The result of a call that gives no value.
template <>
class [[nodiscard]] result<void> {
 public:
  /// A success holds nothing.
  using value_type = void;
  /// What it holds on failure.
  using error_type = acquire_error;

  /// A success.
  result() noexcept = default;
  /// A failure.
  result(const acquire_error& error) noexcept : error_(error) {}

  /// Whether the result is a success.
  bool has_value() const noexcept { return !error_; }
  /// The same as `has_value()`.
  explicit operator bool() const noexcept { return !error_; }
  /// Throws the error, if there is one.
  void value() const {
    if (error_) detail::raise(*error_);
  }
  /// The error. Precondition: `!has_value()`.
  const acquire_error& error() const noexcept {
    LENDPOOL_ASSERT(error_.has_value(), "only a failed result has an error");
    return *error_;
  }

 private:
  std::optional<acquire_error> error_;
};

}  // namespace lendpool
