// A thread pool's settings and statistics.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "../../clock.hpp"
#include "../support/spin.hpp"
#include "task.hpp"

namespace lendpool {

/// When threads above the core start.
enum class grow_when {
  threads_busy,  ///< A task finds no free thread.
  queue_full,    ///< A task finds the queue full, as in Java.
};

/// What becomes of a task from outside when every thread is busy and the queue is full.
enum class when_full {
  reject,          ///< The call fails with `task_errc::queue_full`.
  block,           ///< The call waits its turn.
  run_on_caller,   ///< The call runs the task.
  discard,         ///< The task is dropped.
  discard_oldest,  ///< The task at the front of the queue is dropped.
};

enum class shutdown_mode {
  drain,   ///< Run every accepted task, and the tasks that those post.
  cancel,  ///< Drop the tasks that have not started, and fire the stop token.
};

struct thread_pool_options {
  /// For errors and metrics. Threads are named by it and a number.
  std::string name{};
  /// Threads that stay when idle. By default the hardware's threads, or `max_threads` if fewer.
  std::optional<std::size_t> core_threads{};
  /// By default the hardware's threads, or `core_threads` if more. May be `unlimited`.
  std::optional<std::size_t> max_threads{};
  /// Most tasks from outside that wait for a thread. With 0, a task needs a free thread.
  std::size_t queue_capacity = unlimited;
  /// How long after its last task a thread above the core leaves.
  duration keep_alive = std::chrono::seconds{60};
  /// Start the core threads at once, instead of on demand.
  bool prestart = false;
  lendpool::grow_when grow_when = lendpool::grow_when::threads_busy;
  lendpool::when_full when_full = lendpool::when_full::reject;
  /// Wraps each task. It is called on the thread that posts the task.
  std::function<task(task)> decorator{};
  /// Called on each thread, before its first task and after its last.
  std::function<void()> on_thread_start{};
  std::function<void()> on_thread_stop{};
  /// Is given what a posted task or a hook threw. By default, that goes to standard error.
  std::function<void(const fault&)> on_error{};
  /// Stands in for `std::chrono::steady_clock`.
  std::shared_ptr<time_source> clock{};
};

/// Counters, which never go down, and gauges. In an idle pool,
/// `submitted == completed + failed + cancelled`.
struct thread_pool_stats {
  /// Each task that is offered counts under one of these two.
  std::uint64_t submitted = 0;
  std::uint64_t rejected = 0;  ///< Refused, or dropped by `when_full::discard`.

  std::uint64_t completed = 0;
  std::uint64_t failed = 0;     ///< Threw, or gave its future a failed outcome.
  std::uint64_t cancelled = 0;  ///< Dropped by shutdown or by `when_full::discard_oldest`.
  std::uint64_t ran_on_caller = 0;
  std::uint64_t threads_started = 0;
  std::uint64_t start_failures = 0;

  std::size_t threads = 0;
  std::size_t peak_threads = 0;
  /// Threads that are running a task.
  std::size_t active = 0;
  /// Tasks that have not started, in every queue.
  std::size_t queued = 0;
  /// Callers held by `when_full::block`.
  std::size_t blocked = 0;

  std::size_t core_threads = 0;
  std::size_t max_threads = 0;
  std::size_t queue_capacity = 0;
  bool closed = false;
};

namespace detail {

struct thread_limits {
  std::size_t core;
  std::size_t most;
};

inline thread_limits limits_of(const thread_pool_options& o) noexcept {
  const std::size_t most =
      o.max_threads.value_or((std::max)(o.core_threads.value_or(0), hardware_threads()));
  return {o.core_threads.value_or((std::min)(most, hardware_threads())), most};
}

inline void check_limits(thread_limits limits, const thread_pool_options& o) {
  require(limits.most > 0, "max_threads", "must be at least 1, or lendpool::unlimited");
  require(limits.core != unlimited, "core_threads", "cannot be unlimited");
  require(limits.core <= limits.most, "core_threads", "must not exceed max_threads");
  require(o.grow_when != grow_when::queue_full || o.queue_capacity != unlimited ||
              limits.most <= std::max<std::size_t>(limits.core, 1),
          "max_threads", "is never reached with grow_when::queue_full and no queue_capacity");
}

}  // namespace detail

/// Throws `options_error`, naming the field, if a thread pool would refuse these settings.
inline void validate(const thread_pool_options& o) {
  using detail::require;
  detail::check_limits(detail::limits_of(o), o);
  require(o.keep_alive >= duration{}, "keep_alive", "must be 0 or more, or lendpool::never");
  require(o.grow_when == grow_when::threads_busy || o.grow_when == grow_when::queue_full,
          "grow_when", "must be threads_busy or queue_full");
  require(o.when_full >= when_full::reject && o.when_full <= when_full::discard_oldest, "when_full",
          "must be reject, block, run_on_caller, discard or discard_oldest");
  require(o.when_full != when_full::discard_oldest || o.queue_capacity > 0, "when_full",
          "cannot be discard_oldest with a queue_capacity of 0");
}

}  // namespace lendpool
