// How a future learns that the thread which waits for it belongs to a thread pool.
#pragma once

#include "../../clock.hpp"
#include "../support/ref_counted.hpp"

namespace lendpool::detail {

/// What futures know of a thread pool's worker. While a worker waits for a future, it runs the
/// tasks of its own pool that the future depends on, so that a small pool does not deadlock.
struct worker_context {
  timebase clock;
  /// Identifies the pool. It is only compared.
  const ref_counted* pool;
};

/// Null on a thread that is not a worker.
LENDPOOL_SHARED inline constinit thread_local worker_context* current_worker = nullptr;

}  // namespace lendpool::detail
