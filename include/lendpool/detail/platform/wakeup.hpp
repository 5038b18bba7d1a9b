// Putting one thread to sleep, and waking it.
#pragma once

#include "atomic.hpp"
#include "clocks.hpp"

#include <algorithm>
#include <cstdint>

#if LENDPOOL_LINUX
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#else
#include <condition_variable>
#include <mutex>
#endif

namespace lendpool::detail {

/// Wakes one sleeping thread. That thread may destroy it as soon as its wait returns true.
class wakeup {
 public:
#if LENDPOOL_LINUX
  void send() noexcept {
    // The kernel uses the address only as a key, so the wake may come after the destructor.
    void* key = &state_;
    if (state_.exchange(sent, std::memory_order_release) == asleep) {
      syscall(SYS_futex, key, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
    }
  }

  /// Takes the wake-up and returns true, or returns false at `deadline`.
  bool wait_until(ticks deadline) noexcept {
    const timespec until{std::max<ticks>(deadline, 0) / second,
                         std::max<ticks>(deadline, 0) % second};
    while (state_.exchange(asleep, std::memory_order_acquire) != sent) {
      if (deadline != forever && precise_now() >= deadline) return false;
      syscall(SYS_futex, &state_, FUTEX_WAIT_BITSET_PRIVATE, asleep,
              deadline == forever ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY);
    }
    return true;
  }

 private:
  static constexpr std::uint32_t unused = 0, asleep = 1, sent = 2;
  atomic<std::uint32_t> state_{unused};
#else
  void send() noexcept {
    const std::lock_guard lock{mutex_};
    sent_ = true;
    changed_.notify_one();
  }

  /// Takes the wake-up and returns true, or returns false at `deadline`.
  bool wait_until(ticks deadline) noexcept {
    std::unique_lock lock{mutex_};
    while (!sent_) {
      const ticks now = precise_now();
      if (now >= deadline) return false;
      // Standard libraries overflow on far deadlines.
      changed_.wait_until(lock, to_time_point((std::min)(deadline, now + 86'400 * second)));
    }
    sent_ = false;
    return true;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool sent_ = false;
#endif
};

}  // namespace lendpool::detail
