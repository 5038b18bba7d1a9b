// Keeping a flood of log lines down.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../duration.hpp"
#include "../platform/atomic.hpp"

namespace lendpool::detail {

/// Thread-safe, and never waits.
class rate_limit {
 public:
  /// Admits `burst` lines at once, and then one each `interval`. It counts those that it refuses.
  bool admit(ticks now, ticks burst, ticks interval) noexcept {
    ticks paid = paid_until_.load(std::memory_order_relaxed);
    while (paid <= now + (burst - 1) * interval) {
      if (paid_until_.compare_exchange_weak(paid, (std::max)(paid, now) + interval,
                                            std::memory_order_relaxed)) {
        return true;
      }
    }
    left_out_.fetch_add(1, std::memory_order_relaxed);
    return false;
  }

  /// How many were refused since the last call.
  std::uint64_t take_left_out() noexcept {
    return left_out_.exchange(0, std::memory_order_relaxed);
  }

 private:
  atomic<ticks> paid_until_{long_ago};
  atomic<std::uint64_t> left_out_{0};
};

}  // namespace lendpool::detail
