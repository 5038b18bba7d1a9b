// The lock of the thread pool's queues, and of the links between futures.
#pragma once

#include <chrono>
#include <thread>

#include "../platform/atomic.hpp"
#include "spin.hpp"

namespace lendpool::detail {

/// A lock for sections of a few instructions, with exponential backoff. While a waiter backs off,
/// the holder keeps the cache lines and can lock many times in a row. With `std::mutex` in its
/// place, posting from many threads and chaining futures were about a fifth slower.
class spin_lock {
 public:
  /// The exchange is sequentially consistent, which `wait_until_unlocked` relies on.
  LENDPOOL_INLINE void lock() noexcept {
    if (locked_.exchange(true, std::memory_order_seq_cst)) [[unlikely]] {
      lock_contended();
    }
  }
  LENDPOOL_INLINE void unlock() noexcept { locked_.store(false, std::memory_order_release); }

  /// Orders the caller with every holder, as locking and unlocking would, but writes nothing. For
  /// each holder, at least one of these is true afterwards:
  /// - the caller sees what the holder wrote;
  /// - the holder's sequentially consistent loads see the caller's earlier such stores.
  void wait_until_unlocked() const noexcept {
    for (unsigned round = 0; locked_.load(std::memory_order_seq_cst); ++round) back_off(round, 1);
  }

 private:
  LENDPOOL_NOINLINE void lock_contended() noexcept {
    unsigned round = 0;
    do {
      back_off(round++, 64);
    } while (locked_.exchange(true, std::memory_order_seq_cst));
  }

  /// Spins at first, then yields, and then sleeps. The holder may have been preempted, and a yield
  /// does not let a holder of lower priority run.
  static void back_off(unsigned round, unsigned turns) noexcept {
    if (round < 6) return pause_for(turns << round);
    if (round < 10) return std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::microseconds{50});
  }

  atomic<bool> locked_{false};
};

}  // namespace lendpool::detail
