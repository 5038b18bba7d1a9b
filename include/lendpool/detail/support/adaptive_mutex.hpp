// The lock of an object pool or a thread pool.
#pragma once

#include <mutex>

#include "spin.hpp"

namespace lendpool::detail {

/// A `std::mutex` that is tried a few times before the thread sleeps on it. It is held for far less
/// time than a sleep and a wake-up would take, and a thread that sleeps on its way to a return
/// keeps its object out of use.
class adaptive_mutex {
 public:
  /// Without `spins` it is a plain mutex, for an owner whose holds are mostly long.
  explicit adaptive_mutex(bool spins = true) noexcept : spins_(spins) {}

  void lock() noexcept {
    if (rarely(!mutex_.try_lock())) lock_contended();
  }
  void unlock() noexcept { mutex_.unlock(); }

 private:
  // The tries are far apart, so that the holder keeps the cache lines for several turns in a row.
  LENDPOOL_NOINLINE void lock_contended() noexcept {
    for (unsigned pauses = 64; spins_ && pauses <= 512; pauses *= 2) {
      pause_for(pauses);
      if (mutex_.try_lock()) return;
    }
    mutex_.lock();
  }

  std::mutex mutex_;
  const bool spins_;
};

}  // namespace lendpool::detail
