// The errors that pools report, and how a factory classifies its own.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <utility>

#include "detail/platform/compiler.hpp"
#include "detail/support/text.hpp"

namespace lendpool {

/// Why an acquire failed.
enum class errc : std::uint8_t {
  exhausted = 1,    ///< No object came in time, and the backend is not known to be failing.
  backend_failing,  ///< Objects cannot be made.
  queue_full,       ///< `max_waiters` callers are already waiting.
  cancelled,        ///< The caller's stop token fired.
  closed,           ///< The pool is closed.
};

/// The enumerator's name, such as "exhausted".
constexpr const char* to_string(errc reason) noexcept {
  switch (reason) {
    case errc::exhausted: return "exhausted";
    case errc::backend_failing: return "backend_failing";
    case errc::queue_full: return "queue_full";
    case errc::cancelled: return "cancelled";
    case errc::closed: return "closed";
  }
  return "unknown";
}

/// What a factory may say about a failure of its `create`.
enum class failure_kind : std::uint8_t {
  unclassified,  ///< Transient once the pool has made an object, and reported at once before that.
  transient,     ///< Callers wait it out: a server that is down or starting.
  permanent,     ///< Callers hear at once, and attempts are rare: a wrong password.
};

namespace detail {
struct LENDPOOL_SHARED classification {
  failure_kind kind_of_failure;
};
}  // namespace detail

/// An exception of your own, together with its kind. It is still caught as an `Error`:
///
///     throw lendpool::classified{login_error{"bad login"}, lendpool::failure_kind::permanent};
template <std::derived_from<std::exception> Error>
class classified : public Error, public detail::classification {
 public:
  /// Wraps `error`. The pool reads `kind` when `create` throws this.
  classified(Error error, failure_kind kind)
      : Error(std::move(error)), detail::classification{kind} {}
};

/// The error of a failed acquire. Copies share their message, so copying never throws.
class LENDPOOL_SHARED acquire_error : public std::exception {
 public:
  /// An error whose `what()` is the name of `reason`. It allocates nothing.
  explicit acquire_error(errc reason) noexcept : reason_(reason) {}
  /// An error with a message, and optionally the exception behind it.
  LENDPOOL_NOINLINE acquire_error(errc reason, std::string&& message,
                                  const std::exception_ptr& cause = {},
                                  failure_kind kind = failure_kind::unclassified)
      : reason_(reason), kind_(kind), details_(new details{{1}, std::move(message), cause}) {}

  // The details have a reference count of their own. Errors are copied in many places, and a
  // shared_ptr inlined into each of them is slow to compile.
  /// Shares the message and the cause of `other`.
  LENDPOOL_NOINLINE acquire_error(const acquire_error& other) noexcept
      // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a failed wait sets its error
      : reason_(other.reason_), kind_(other.kind_), details_(other.details_) {
    if (details_) details_->references.fetch_add(1, std::memory_order_relaxed);
  }
  /// Shares the message and the cause of `other`.
  LENDPOOL_NOINLINE acquire_error& operator=(acquire_error other) noexcept {
    reason_ = other.reason_;
    kind_ = other.kind_;
    std::swap(details_, other.details_);
    return *this;
  }
  /// The last copy frees the message.
  LENDPOOL_NOINLINE ~acquire_error() override {
    if (details_ && details_->references.fetch_sub(1, std::memory_order_acq_rel) == 1)
      delete details_;
  }

  /// Why the acquire failed, for code that handles the error.
  errc reason() const noexcept { return reason_; }
  /// What the factory said of the failure, if the reason is `backend_failing`.
  failure_kind kind() const noexcept { return kind_; }
  /// The pool's name, its counts and the backend's last failure.
  const char* what() const noexcept override {
    return details_ ? details_->message.c_str() : to_string(reason_);
  }
  /// The exception that the factory or validator threw, if that is the cause.
  LENDPOOL_NOINLINE std::exception_ptr cause() const noexcept {
    return details_ ? details_->cause : nullptr;
  }

 private:
  struct details {
    std::atomic<std::size_t> references;
    std::string message;
    std::exception_ptr cause;
  };

  errc reason_;
  failure_kind kind_ = failure_kind::unclassified;
  details* details_ = nullptr;
};

/// What a `create` that returns `result<T>` returns in place of throwing.
inline acquire_error failure(std::string why, failure_kind kind = failure_kind::unclassified) {
  return {errc::backend_failing, std::move(why), nullptr, kind};
}

/// A bad or contradictory setting.
class LENDPOOL_SHARED options_error : public std::invalid_argument {
 public:
  /// Says that `field` has `problem`. `field` must outlive the error, as a literal does.
  options_error(const char* field, const char* problem)
      : std::invalid_argument((detail::text{} << "lendpool: " << field << " " << problem).str()),
        field_(field) {}

  /// The name of the option, such as "max_size".
  const char* field() const noexcept { return field_; }

 private:
  const char* field_;
};

namespace detail {

/// Throws `error`. Without exceptions, prints it and aborts.
template <class Error>
[[noreturn]] LENDPOOL_COLD void raise(const Error& error) {
#if LENDPOOL_EXCEPTIONS
  throw error;
#else
  std::fprintf(stderr, "%s\n", error.what());
  std::abort();
#endif
}

[[noreturn]] LENDPOOL_COLD inline void refuse(const char* field, const char* problem) {
  raise(options_error(field, problem));
}

inline void require(bool holds, const char* field, const char* problem) {
  if (!holds) refuse(field, problem);
}

/// A negative number that was converted to `std::size_t` is enormous. Only -1 cannot be told from
/// `unlimited`.
inline void require_count(std::size_t count, const char* field) {
  require(count <= unlimited / 2 || count == unlimited, field, "must not be negative");
}

/// The same for a number of objects, which cannot be `unlimited`.
inline void require_number(std::size_t count) {
  require(count <= unlimited / 2, "count", "must not be negative or unlimited");
}

/// Runs `work`, and returns what it threw.
template <class Work>
std::exception_ptr thrown_by(Work&& work) noexcept {
#if LENDPOOL_EXCEPTIONS
  try {
    work();
  } catch (...) {
    return std::current_exception();
  }
#else
  work();
#endif
  return nullptr;
}

/// A backend failure. If there is no memory for its text, it has none.
LENDPOOL_COLD inline acquire_error failure_of(const char* subject, const char* problem) noexcept {
  acquire_error error{errc::backend_failing};
  thrown_by([&] { error = {error.reason(), (text{} << subject << " " << problem).str()}; });
  return error;
}

/// The kind that the factory gave to what it threw.
LENDPOOL_COLD inline failure_kind kind_of(
    [[maybe_unused]] const std::exception_ptr& thrown) noexcept {
#if LENDPOOL_EXCEPTIONS
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const classification& e) {
    return e.kind_of_failure;
  } catch (const acquire_error& e) {
    return e.kind();
  } catch (...) {
    return failure_kind::unclassified;
  }
#endif
  return failure_kind::unclassified;
}

/// The failure of `hook`, with the text of what it threw. A null `thrown` means it said false.
LENDPOOL_COLD inline acquire_error hook_failure(const char* hook,
                                                const std::exception_ptr& thrown) noexcept {
  acquire_error error{errc::backend_failing};
  thrown_by([&] {
    text t;
    t << hook << (thrown ? " threw: " : " rejected the object");
#if LENDPOOL_EXCEPTIONS
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const std::exception& e) {
      t << e.what();
    } catch (...) {
      t << "an exception that is not a std::exception";
    }
#endif
    error = {error.reason(), t.str(), thrown, kind_of(thrown)};
  });
  return error;
}

}  // namespace detail
}  // namespace lendpool
