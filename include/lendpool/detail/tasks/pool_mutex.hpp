// The lock of a thread pool as a whole.
#pragma once

#include <mutex>

#include "../support/spin.hpp"

namespace lendpool::detail::tasks {

/// A `std::mutex` that is tried a few times before the thread sleeps on it. A pool that has a
/// `queue_capacity` takes this lock for every task, and holds it for far less time than a sleep and
/// a wake-up would take.
class pool_mutex {
 public:
  void lock() noexcept {
    if (!mutex_.try_lock()) lock_contended();
  }
  void unlock() noexcept { mutex_.unlock(); }

 private:
  LENDPOOL_NOINLINE void lock_contended() noexcept {
    for (unsigned pauses = 64; pauses <= 512; pauses *= 2) {
      pause_for(pauses);
      if (mutex_.try_lock()) return;
    }
    mutex_.lock();
  }

  std::mutex mutex_;
};

using pool_lock = std::unique_lock<pool_mutex>;

}  // namespace lendpool::detail::tasks
