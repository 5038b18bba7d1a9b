// Why a task did not run.
#pragma once

#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "error.hpp"

namespace lendpool {

/// The reasons that a `task_error` can give.
enum class task_errc {
  queue_full = 1,  ///< Every thread is busy and the queue is full.
  closed,          ///< The thread pool has been shut down.
  no_thread,       ///< The thread pool has no thread, and the system refused one.
  discarded,       ///< `when_full::discard` or `when_full::discard_oldest` dropped the task.
  cancelled,       ///< `shutdown_mode::cancel` dropped the task.
  abandoned,       ///< A promise, task or coroutine was destroyed before it gave a result.
};

/// The name of the enumerator, such as "queue_full".
constexpr const char* to_string(task_errc reason) noexcept {
  switch (reason) {
    case task_errc::queue_full: return "queue_full";
    case task_errc::closed: return "closed";
    case task_errc::no_thread: return "no_thread";
    case task_errc::discarded: return "discarded";
    case task_errc::cancelled: return "cancelled";
    case task_errc::abandoned: return "abandoned";
  }
  return "unknown";
}

/// Why a task did not run. Copies share their message, so copying never throws.
class LENDPOOL_SHARED task_error : public std::exception {
 public:
  /// An error with a fixed text. It allocates nothing.
  explicit task_error(task_errc reason) noexcept : reason_(reason) {}
  /// An error whose `what()` is `message`.
  task_error(task_errc reason, std::string message)
      : reason_(reason), message_(std::make_shared<const std::string>(std::move(message))) {}

  /// The cause, for code that handles the error.
  task_errc reason() const noexcept { return reason_; }
  /// The cause as text. An error from a thread pool also gives the pool's name and counts.
  const char* what() const noexcept override {
    if (message_) return message_->c_str();
    return reason_ == task_errc::abandoned
               ? "lendpool: abandoned: a promise, task or coroutine was destroyed without a result"
               : to_string(reason_);
  }

 private:
  task_errc reason_;
  std::shared_ptr<const std::string> message_;
};

namespace detail {

/// Throws `std::logic_error` for a call that breaks its documented contract.
[[noreturn]] LENDPOOL_COLD inline void misuse(const char* problem) {
  raise(std::logic_error{std::string{"lendpool: "} + problem});
}

/// Throws `std::logic_error` if `f` is a null pointer.
template <class F>
void require_callable([[maybe_unused]] const F& f) {
  if constexpr (std::is_pointer_v<F> || std::is_member_pointer_v<F>) {
    if (!f) misuse("a null function pointer cannot be run");
  }
}

}  // namespace detail
}  // namespace lendpool
