// The one place where a thread pool asks the system for a thread.
#pragma once

#include <cstdint>
#include <exception>
#include <utility>

#include "../../fault.hpp"
#include "../../thread_pool_stats.hpp"
#include "../platform/fork.hpp"
#include "../support/ref_counted.hpp"
#include "../threads/workers.hpp"
#include "wait_list.hpp"
#include "worker_queues.hpp"

namespace lendpool::detail::tasks {

/// Starts a worker's thread with all that the worker needs, and remembers the system's refusals.
/// Every member needs the pool's lock.
class thread_launcher {
 public:
  /// Each thread calls `body` with the address of `pool`. `body` takes over one reference to
  /// `pool`.
  thread_launcher(ref_counted& pool, workers::body body, workers& threads, worker_queues& queues,
                  fork_watch& forks, pool_mutex& mutex) noexcept
      : pool_(pool),
        body_(body),
        threads_(threads),
        queues_(queues),
        forks_(forks),
        mutex_(mutex) {}

  /// Returns false if the system refused the thread, or the memory for it.
  LENDPOOL_COLD bool launch() noexcept {
    std::exception_ptr thrown = thrown_by([&] { queues_.reserve(threads_.live() + 1); });
    if (!thrown) thrown = threads_.start(body_, &pool_);
    last_refusal_ = std::move(thrown);
    if (last_refusal_) {
      ++refused_;
      return false;
    }
    forks_.start();
    mutex_.allow_forks();
    // This is early enough, because the new thread can do nothing until it gets the lock.
    pool_.retain();
    ++started_;
    return true;
  }

  /// Why the latest `launch` failed. Empty if it succeeded.
  const fault& last_refusal() const noexcept { return last_refusal_; }

  void add_counts_to(thread_pool_stats& stats) const noexcept {
    stats.threads_started = started_;
    stats.start_failures = refused_;
  }

 private:
  ref_counted& pool_;
  const workers::body body_;
  workers& threads_;
  worker_queues& queues_;
  fork_watch& forks_;
  pool_mutex& mutex_;
  fault last_refusal_;
  std::uint64_t started_ = 0;
  std::uint64_t refused_ = 0;
};

}  // namespace lendpool::detail::tasks
