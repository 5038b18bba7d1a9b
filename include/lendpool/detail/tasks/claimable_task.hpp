// A submitted task, which two threads may try to run.
#pragma once

#include <utility>

#include "../../fault.hpp"
#include "../../task.hpp"
#include "../platform/atomic.hpp"
#include "../support/assert.hpp"
#include "../support/ref_counted.hpp"

namespace lendpool::detail::tasks {

/// A task that has a future. A worker can reach it through a queue, or through the future while it
/// waits for the result. Whoever claims the task first runs or drops it.
///
/// The task is a part of its future's shared state, and so has that state's reference count.
class claimable_task {
 public:
  claimable_task(const claimable_task&) = delete;
  claimable_task& operator=(const claimable_task&) = delete;

  /// Stores the decorated task, and adds the reference that a queue's entry holds.
  void prepare(task body) noexcept {
    LENDPOOL_ASSERT(body && !body_, "a submitted task gets one body");
    body_ = std::move(body);
    state_.retain();
  }
  /// Ends the reference that `prepare` added.
  void release_entry() noexcept { state_.release(); }

  /// Returns true to exactly one caller. Relaxed order is enough, because the queue or the future
  /// through which the caller found the task has already made the body visible.
  bool try_claim() noexcept { return !claimed_.exchange(true, std::memory_order_relaxed); }
  bool is_claimed() const noexcept { return claimed_.load(std::memory_order_relaxed); }

  // For the thread that has claimed the task.

  /// Throws only what the decorator throws. The task's own failure goes to its future.
  void run_body() { body_(); }
  /// Whether the task gave its future a fault.
  bool has_failed() const noexcept { return failed_.load(std::memory_order_relaxed); }
  /// Destroys the body uncalled, which fails the future with `why`.
  void drop_body(const fault& why) noexcept {
    drop_reason_ = &why;
    body_ = {};
    drop_reason_ = nullptr;
  }

 protected:
  explicit claimable_task(ref_counted& state) noexcept : state_(state) {}
  ~claimable_task() = default;

  void set_failed(bool failed) noexcept { failed_.store(failed, std::memory_order_relaxed); }
  /// The argument of `drop_body`, or an empty fault if something else destroyed the body.
  fault drop_reason() const noexcept { return drop_reason_ ? *drop_reason_ : fault{}; }

 private:
  ref_counted& state_;
  task body_;
  const fault* drop_reason_ = nullptr;
  atomic<bool> claimed_{false};
  /// Atomic, because a decorator may pass the task on to another thread.
  atomic<bool> failed_{false};
};

}  // namespace lendpool::detail::tasks
