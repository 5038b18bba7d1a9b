// An error of any type, as futures and the thread pool pass it on.
#pragma once

#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

#include "error.hpp"

namespace lendpool {

/// Why a future has no value. Unlike `std::exception_ptr`, it also works with `-fno-exceptions`.
/// Copies share the error.
class fault {
 public:
  /// An empty fault, which stands for no error.
  fault() noexcept = default;
  /// Holds an exception that was caught. A null pointer gives an empty fault.
  // NOLINTNEXTLINE(bugprone-throw-keyword-missing)
  fault(std::exception_ptr thrown) noexcept : thrown_(std::move(thrown)) {}
  /// Holds `error`, without throwing it.
  template <std::derived_from<std::exception> Error>
  fault(Error error) noexcept {  // NOLINT(performance-unnecessary-value-param): it is moved
#if LENDPOOL_EXCEPTIONS
    thrown_ = std::make_exception_ptr(std::move(error));
#else
    stored_ = std::make_shared<const stored_error_of<Error>>(std::move(error));
#endif
  }

  /// Whether the fault holds an error.
  explicit operator bool() const noexcept { return thrown_ || stored_; }
  /// The error as an exception. It is null for an empty fault, and with `-fno-exceptions`.
  operator std::exception_ptr() const noexcept { return thrown_; }

  /// A copy of the error, if it is an `Error`. With `-fno-exceptions`, the type must be exact.
  template <std::derived_from<std::exception> Error>
  std::optional<Error> as() const {
    if (stored_ && stored_->type == &type_tag<Error>)
      return static_cast<const Error&>(*stored_->error);
    std::optional<Error> found;
    if_thrown<Error>([&](const Error& error) { found.emplace(error); });
    return found;
  }

  /// The error's `what()`, or a fixed text if it is not a `std::exception`. Empty for no error.
  std::string message() const {
    if (stored_) return stored_->error->what();
    std::string text = thrown_ ? "an exception that is not a std::exception" : "";
    if_thrown<std::exception>([&](const std::exception& error) { text = error.what(); });
    return text;
  }

  /// Throws the error, or `std::runtime_error` if the fault is empty. With `-fno-exceptions`,
  /// prints the message and aborts.
  [[noreturn]] LENDPOOL_COLD void rethrow() const {
    if (thrown_) std::rethrow_exception(thrown_);
    detail::raise(
        std::runtime_error{stored_ ? message() : "lendpool: an empty fault was rethrown"});
  }

 private:
  /// The address of this variable identifies `Error` without RTTI.
  template <class Error>
  LENDPOOL_SHARED static inline char type_tag = 0;

  /// Takes the place of `std::exception_ptr` when exceptions are off.
  struct stored_error {
    const char* type;
    const std::exception* error;
  };
  template <class Error>
  struct stored_error_of : stored_error {
    explicit stored_error_of(Error&& e)
        : stored_error{&type_tag<Error>, nullptr}, object(std::move(e)) {
      error = &object;
    }
    Error object;
  };

  /// Calls `visit(error)` if `thrown_` holds an `Error`.
  template <class Error, class Visit>
  void if_thrown([[maybe_unused]] Visit visit) const {
#if LENDPOOL_EXCEPTIONS
    try {
      if (thrown_) std::rethrow_exception(thrown_);
    } catch (const Error& error) {
      visit(error);
    } catch (...) {
      return;
    }
#endif
  }

  std::exception_ptr thrown_;
  std::shared_ptr<const stored_error> stored_;
};

}  // namespace lendpool
