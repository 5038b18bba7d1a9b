// A coarse clock for systems that have a cheap counter, but no cheap form of `steady_clock`.
#pragma once

#include "../../duration.hpp"
#include "atomic.hpp"

#include <cstdint>

namespace lendpool::detail {

/// Repeats the last precise reading until a cheap counter changes.
///
/// The counter's value is never used as a time. So it may start elsewhere than the precise clock,
/// drift from it, and treat the machine's sleep differently. A reading is never ahead of the
/// precise clock, never goes back, and is no older than the counter's last step.
class alignas(cache_line) cached_clock {
 public:
  template <class ReadPrecisely>
  LENDPOOL_INLINE ticks now(std::uint64_t counter, ReadPrecisely read_precisely) noexcept {
    if (rarely(counter != counter_.load(std::memory_order_acquire))) {
      update(counter, read_precisely());
    }
    return time_.load(std::memory_order_relaxed);
  }

 private:
  LENDPOOL_NOINLINE void update(std::uint64_t counter, ticks time) noexcept {
    // A thread may get here late, with an old reading. Its old counter only causes another update.
    ticks known = time_.load(std::memory_order_relaxed);
    while (known < time && !time_.compare_exchange_weak(known, time, std::memory_order_relaxed)) {
    }
    counter_.store(counter, std::memory_order_release);
  }

  atomic<std::uint64_t> counter_{UINT64_MAX};
  atomic<ticks> time_{long_ago};
};

}  // namespace lendpool::detail
