// A thread pool's settings.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "clock.hpp"
#include "detail/platform/cpu_quota.hpp"
#include "detail/platform/scheduling.hpp"
#include "fault.hpp"
#include "task.hpp"

namespace lendpool {

/// When a pool starts more threads than `core_threads`.
enum class grow_when {
  threads_busy,  ///< A task finds no free thread.
  queue_full,    ///< A task finds the queue full, as in Java.
};

/// What happens to a task from outside when `max_threads` threads are busy and the queue is full.
/// A task is from outside unless one of the pool's own tasks posts it.
enum class when_full {
  reject,          ///< The call fails with `task_errc::queue_full`.
  block,           ///< The call waits for room. Callers get room in the order of their arrival.
  run_on_caller,   ///< The call runs the task.
  discard,         ///< The task is dropped.
  discard_oldest,  ///< The task is queued, and the oldest task in the queue is dropped.
};

/// What `thread_pool::shutdown` does with the tasks that the pool has accepted.
enum class shutdown_mode {
  drain,   ///< Run every accepted task, and the tasks that those post.
  cancel,  ///< Drop the tasks that have not started, and fire the stop token.
};

/// The settings of a `thread_pool`. Several threads may call the functions in it at once.
struct thread_pool_options {
  /// Names the pool in errors and metrics. On Linux, a thread's name is this and a number.
  std::string name{};
  /// How many threads stay when they are idle. May be 0. By default, the number of processors that
  /// the process may use, or `max_threads` if that is lower.
  std::optional<std::size_t> core_threads{};
  /// The most threads that take tasks. May be `unlimited`. By default, the number of processors
  /// that the process may use, or `core_threads` if that is higher.
  std::optional<std::size_t> max_threads{};
  /// The most tasks from outside that wait for a thread. With 0, a task needs a free thread.
  std::size_t queue_capacity = unlimited;
  /// How long an idle thread stays while the pool has more than `core_threads`. May be `never`.
  duration keep_alive = std::chrono::seconds{60};
  /// Whether the core threads start at once, instead of on demand.
  bool prestart = false;
  /// When to start more threads than `core_threads`. `queue_full` needs a `queue_capacity`.
  lendpool::grow_when grow_when = lendpool::grow_when::threads_busy;
  /// What happens to a task for which there is no thread and no room in the queue.
  lendpool::when_full when_full = lendpool::when_full::reject;
  /// Wraps each task. It is called on the posting thread, and must not return an empty task.
  std::function<task(task)> decorator{};
  /// Called on each thread before its first task.
  std::function<void()> on_thread_start{};
  /// Called on each thread after its last task. The thread no longer counts towards the limits.
  std::function<void()> on_thread_stop{};
  /// Called with what a posted task or a hook threw. By default, that goes to standard error.
  std::function<void(const fault&)> on_error{};
  /// Replaces `std::chrono::steady_clock` for `keep_alive` and for the pool's timeouts.
  std::shared_ptr<time_source> clock{};
};

namespace detail {

/// The values of `core_threads` and `max_threads` that are in force.
struct thread_limits {
  std::size_t core;
  std::size_t maximum;
};

/// Fills in the default of each limit that `o` leaves out.
inline thread_limits limits_of(const thread_pool_options& o) noexcept {
  if (o.core_threads && o.max_threads) return {*o.core_threads, *o.max_threads};
  if (o.max_threads == 1U) return {1, 1};
  const std::size_t cpus = (std::min)(allowed_cpus(), cpu_quota());
  const std::size_t maximum = o.max_threads.value_or((std::max)(o.core_threads.value_or(0), cpus));
  return {o.core_threads.value_or((std::min)(maximum, cpus)), maximum};
}

/// Throws `options_error` if `limits` contradict each other or the other settings in `o`.
inline void check_limits(thread_limits limits, const thread_pool_options& o) {
  require(limits.maximum > 0, "max_threads", "must be at least 1, or lendpool::unlimited");
  require(limits.core != unlimited, "core_threads", "cannot be unlimited");
  require(limits.core <= limits.maximum, "core_threads", "must not exceed max_threads");
  require(o.grow_when != grow_when::queue_full || o.queue_capacity != unlimited ||
              limits.maximum <= std::max<std::size_t>(limits.core, 1),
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
