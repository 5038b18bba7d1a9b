// How a future learns that the thread which waits for it belongs to a thread pool.
#pragma once

#include "../../clock.hpp"
#include "../support/ref_counted.hpp"

namespace lendpool::detail {

/// What futures know of a thread pool's worker. While a worker waits for a future, it runs the
/// tasks of its own pool that the future depends on, so that a small pool does not deadlock.
class worker_context {
 public:
  /// Says that the worker is about to sleep until a future is ready, or that it has woken.
  virtual void set_waiting(bool waiting) noexcept = 0;
  /// Whether every other worker of the pool sleeps like that, so that none will take a task.
  virtual bool all_others_wait() noexcept = 0;

  const timebase clock;
  /// Identifies the pool. It is only compared.
  const ref_counted* const pool;

 protected:
  worker_context(timebase time, const ref_counted& owner) noexcept : clock(time), pool(&owner) {}
  ~worker_context() = default;
};

/// Null on a thread that is not a worker.
LENDPOOL_SHARED inline constinit thread_local worker_context* current_worker = nullptr;

}  // namespace lendpool::detail
