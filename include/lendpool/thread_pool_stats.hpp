// What a thread pool says about itself.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lendpool {

/// The result of `thread_pool::stats()`. In an idle pool,
/// `submitted == completed + failed + cancelled`.
struct thread_pool_stats {
  // Counters, which never go down. Each task that is offered is either submitted or rejected.

  std::uint64_t submitted = 0;        ///< Tasks that were queued, or that ran on their caller.
  std::uint64_t rejected = 0;         ///< Tasks refused, or dropped by `when_full::discard`.
  std::uint64_t completed = 0;        ///< Tasks that ran and did not fail.
  std::uint64_t failed = 0;           ///< Tasks that threw, or gave their future a failed outcome.
  std::uint64_t cancelled = 0;        ///< Tasks dropped by shutdown or `when_full::discard_oldest`.
  std::uint64_t ran_on_caller = 0;    ///< Tasks that `when_full::run_on_caller` ran.
  std::uint64_t threads_started = 0;  ///< Threads that the pool has started.
  std::uint64_t start_failures = 0;   ///< Times that the system refused a thread.

  // Gauges.

  std::size_t threads = 0;       ///< Threads that take tasks, whether busy or idle.
  std::size_t peak_threads = 0;  ///< The highest value that `threads` has had.
  std::size_t active = 0;        ///< Threads that are running a task.
  std::size_t queued = 0;        ///< Tasks that have not started, in every queue.
  std::size_t blocked = 0;       ///< Callers that `when_full::block` is holding.

  // The limits in force, with the defaults filled in and any `resize` applied.

  std::size_t core_threads = 0;    ///< Threads that stay when they are idle.
  std::size_t max_threads = 0;     ///< The most threads that take tasks.
  std::size_t queue_capacity = 0;  ///< The most tasks from outside that wait.

  /// Whether the pool refuses tasks from outside: it was shut down, or this is a forked child.
  bool closed = false;
};

}  // namespace lendpool
