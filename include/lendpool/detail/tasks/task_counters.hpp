// The counts of tasks that one thread keeps.
#pragma once

#include <cstdint>

#include "../../thread_pool_stats.hpp"
#include "../platform/atomic.hpp"

namespace lendpool::detail::tasks {

/// One thread writes these, and any thread may read them.
struct task_counters {
  /// With one writer, an increment needs no read-modify-write instruction.
  class counter {
   public:
    void increment() noexcept {
      value_.store(value_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }
    std::uint64_t get() const noexcept { return value_.load(std::memory_order_acquire); }

   private:
    atomic<std::uint64_t> value_{0};
  };

  counter submitted, started, completed, failed, cancelled;

  /// Adds the counts of the tasks that have ended to `stats`.
  void add_endings_to(thread_pool_stats& stats) const noexcept {
    stats.completed += completed.get();
    stats.failed += failed.get();
    stats.cancelled += cancelled.get();
  }
};

}  // namespace lendpool::detail::tasks
