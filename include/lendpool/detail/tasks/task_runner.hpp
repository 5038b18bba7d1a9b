// Running one task, or dropping it if the pool has been cancelled.
#pragma once

#include <exception>
#include <stop_token>
#include <utility>

#include "error_reporter.hpp"
#include "queued_task.hpp"
#include "task_counters.hpp"

namespace lendpool::detail::tasks {

/// Runs tasks, counts how they end and reports their failures. After `cancel`, it drops them
/// instead. Tasks are user code, so only `cancel` may be called with the pool's lock held.
class task_runner {
 public:
  explicit task_runner(error_reporter& errors) : errors_(errors) {}

  /// Ends `entry`. A submitted task that another thread has claimed is neither run nor counted.
  LENDPOOL_INLINE void run(queued_task& entry, task_counters& counters) noexcept {
    if (claimable_task* submitted = entry.submitted()) {
      if (submitted->try_claim()) run_claimed(*submitted, counters);
      return submitted->release_entry();
    }
    // Relaxed order is enough: a posted task has no future, so `cancellation_` is not read.
    if (cancelled_.load(std::memory_order_relaxed)) [[unlikely]] {
      counters.cancelled.increment();
      return entry.drop({});
    }
    counters.started.increment();
    std::exception_ptr thrown = thrown_by([&] { entry.run_posted(); });
    (thrown ? counters.failed : counters.completed).increment();
    if (thrown) errors_.report("a task", std::move(thrown));
  }

  /// Runs a submitted task that the caller has claimed.
  void run_claimed(claimable_task& claimed, task_counters& counters) noexcept {
    LENDPOOL_ASSERT(claimed.is_claimed(), "a submitted task is claimed before it is run");
    if (cancelled_.load(std::memory_order_acquire)) {
      counters.cancelled.increment();
      return claimed.drop_body(cancellation_);
    }
    counters.started.increment();
    std::exception_ptr thrown = thrown_by([&] { claimed.run_body(); });
    (thrown || claimed.has_failed() ? counters.failed : counters.completed).increment();
    if (thrown) errors_.report("the decorator", std::move(thrown));
  }

  /// From now on, tasks are dropped and their futures fail. Returns the fault that they get, which
  /// is the `why` of the first call. Needs the pool's lock.
  const fault& cancel(fault why) noexcept {
    if (!cancellation_) cancellation_ = std::move(why);
    cancelled_.store(true, std::memory_order_release);
    return cancellation_;
  }
  /// Fires the stop token, which runs the users' stop callbacks.
  void request_stop() noexcept { stop_.request_stop(); }
  std::stop_token stop_token() const noexcept { return stop_.get_token(); }

 private:
  error_reporter& errors_;
  atomic<bool> cancelled_{false};
  /// Written once, before `cancelled_`.
  fault cancellation_;
  std::stop_source stop_;
};

}  // namespace lendpool::detail::tasks
