// Recording time spans from many threads.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "../../histogram.hpp"
#include "../platform/atomic.hpp"

namespace lendpool::detail {

inline std::size_t bucket_of(ticks span) noexcept {
  const auto found = std::lower_bound(bucket_bounds.begin(), bucket_bounds.end(), span);
  return static_cast<std::size_t>(found - bucket_bounds.begin());
}

/// Any thread may record and read, and none waits.
class live_histogram {
 public:
  void record(duration span, std::uint64_t times = 1) noexcept {
    const ticks length = std::max<ticks>(span.nanoseconds(), 0);
    ticks longest = longest_.load(relaxed);
    while (longest < length && !longest_.compare_exchange_weak(longest, length, relaxed)) {
    }
    const auto add = [times](atomic<std::uint64_t>& sum, ticks part) {
      if (part > 0) sum.fetch_add(static_cast<std::uint64_t>(part) * times, relaxed);
    };
    add(milliseconds_, length / millisecond);
    add(nanoseconds_, length % millisecond);
    // Whoever sees the count also sees a `longest_` that covers it.
    counts_[bucket_of(length)].fetch_add(times, std::memory_order_release);
  }

  histogram read() const noexcept {
    histogram h;
    for (std::size_t i = 0; i < bucket_count; ++i) {
      h.counts_[i] = counts_[i].load(std::memory_order_acquire);
    }
    h.sum_ = std::chrono::duration<double>{static_cast<double>(milliseconds_.load(relaxed)) / 1e3 +
                                           static_cast<double>(nanoseconds_.load(relaxed)) / 1e9};
    h.longest_ = longest_.load(relaxed);
    return h;
  }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;

  // The sum has two parts. In nanoseconds alone, 10,000 waiters would overflow it in three weeks.
  atomic<std::uint64_t> milliseconds_{0};
  atomic<std::uint64_t> nanoseconds_{0};
  atomic<ticks> longest_{0};
  atomic<std::uint64_t> counts_[bucket_count] = {};
};

}  // namespace lendpool::detail
