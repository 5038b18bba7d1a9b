// What goes wrong, and why.
#pragma once

#include <atomic>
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

enum class errc : std::uint8_t {
  exhausted = 1,    ///< No object came in time, and the backend is not known to be failing.
  backend_failing,  ///< Objects cannot be made.
  queue_full,       ///< `max_waiters` callers are already waiting.
  cancelled,        ///< The caller's stop token fired.
  closed,           ///< The pool is closed.
};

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

/// Why there is no lease. Copies share their text, and never throw.
class LENDPOOL_SHARED acquire_error : public std::exception {
 public:
  explicit acquire_error(errc reason) noexcept : reason_(reason) {}
  LENDPOOL_NOINLINE acquire_error(errc reason, std::string&& message,
                                  const std::exception_ptr& cause = {})
      : reason_(reason), story_(new story{{1}, std::move(message), cause}) {}

  // Counted by hand and out of line: errors are copied in many places, and a shared_ptr inlined
  // into each of them is slow to compile.
  LENDPOOL_NOINLINE acquire_error(const acquire_error& other) noexcept
      : reason_(other.reason_), story_(other.story_) {
    if (story_) story_->shares.fetch_add(1, std::memory_order_relaxed);
  }
  LENDPOOL_NOINLINE acquire_error& operator=(acquire_error other) noexcept {
    reason_ = other.reason_;
    std::swap(story_, other.story_);
    return *this;
  }
  LENDPOOL_NOINLINE ~acquire_error() override {
    if (story_ && story_->shares.fetch_sub(1, std::memory_order_acq_rel) == 1) delete story_;
  }

  errc reason() const noexcept { return reason_; }
  /// The pool's name, its counts and the backend's last failure.
  const char* what() const noexcept override {
    return story_ ? story_->message.c_str() : to_string(reason_);
  }
  /// The exception that the factory or validator threw, if that is the cause.
  LENDPOOL_NOINLINE std::exception_ptr cause() const noexcept {
    return story_ ? story_->cause : nullptr;
  }

 private:
  struct story {
    std::atomic<std::size_t> shares;
    std::string message;
    std::exception_ptr cause;
  };

  errc reason_;
  story* story_ = nullptr;
};

/// What a `create` that returns `result<T>` returns in place of throwing.
inline acquire_error failure(std::string why) { return {errc::backend_failing, std::move(why)}; }

/// A bad or contradictory setting.
class LENDPOOL_SHARED options_error : public std::invalid_argument {
 public:
  options_error(const char* field, const char* problem)
      : std::invalid_argument((detail::text{} << "lendpool: " << field << " " << problem).str()),
        field_(field) {}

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
    error = {error.reason(), t.str(), thrown};
  });
  return error;
}

}  // namespace detail
}  // namespace lendpool
