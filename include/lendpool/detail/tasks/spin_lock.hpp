// The lock of the thread pool's queues.
#pragma once

#include <chrono>
#include <thread>

#include "../support/spin.hpp"

namespace lendpool::detail {

/// Guards a few instructions. A thread that loses stays away for a while, so that the winner keeps
/// the cache lines for a run of turns.
class spin_lock {
 public:
  /// Sequentially consistent, for `await_holder`.
  LENDPOOL_INLINE void lock() noexcept {
    if (locked_.exchange(true, std::memory_order_seq_cst)) [[unlikely]] {
      contend();
    }
  }
  LENDPOOL_INLINE void unlock() noexcept { locked_.store(false, std::memory_order_release); }

  /// Orders the caller with every holder as locking would, but writes nothing. Either the caller
  /// then sees what a holder wrote, or that holder's sequentially consistent loads see the caller's
  /// earlier sequentially consistent writes.
  void await_holder() const noexcept {
    for (unsigned round = 0; locked_.load(std::memory_order_seq_cst); ++round) back_off(round, 1);
  }

 private:
  LENDPOOL_NOINLINE void contend() noexcept {
    unsigned round = 0;
    do {
      back_off(round++, 64);
    } while (locked_.exchange(true, std::memory_order_seq_cst));
  }

  // The holder may have lost its core, and to a thread that a yield does not make way for.
  static void back_off(unsigned round, unsigned turns) noexcept {
    if (round < 6) return pause_for(turns << round);
    if (round < 10) return std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::microseconds{50});
  }

  atomic<bool> locked_{false};
};

}  // namespace lendpool::detail
