// Distributions of time spans.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "duration.hpp"
#include "error.hpp"

namespace lendpool {
namespace detail {

class live_histogram;

inline constexpr std::size_t bucket_count = 223;

/// The bounds are round numbers, so that a question such as "how many took up to 250 ms" has an
/// exact answer.
inline constexpr std::array<ticks, bucket_count> bucket_bounds = [] {
  constexpr ticks steps[] = {10, 11, 12, 13, 15, 17, 19, 22, 25, 28,
                             32, 36, 40, 45, 50, 56, 63, 71, 80, 90};
  std::array<ticks, bucket_count> bounds{};
  std::size_t next = 1;
  for (ticks scale = 1; scale <= 10 * second; scale *= 10) {
    for (const ticks step : steps) bounds[next++] = step * scale;
  }
  bounds[next++] = 1000 * second;
  bounds[next] = forever;
  return bounds;
}();

}  // namespace detail

/// Counts of time spans. It has a bucket for zero, 20 for each power of ten from 10 ns to 1000 s,
/// and one for all that is longer.
class histogram {
 public:
  /// The number of buckets.
  static constexpr std::size_t bucket_count = detail::bucket_count;

  /// The longest span that the bucket can hold. The last bucket's bound is `never`.
  static constexpr duration bound(std::size_t bucket) {
    return detail::to_duration(detail::bucket_bounds.at(bucket));
  }
  /// The spans in one bucket. Like `bound`, it throws `std::out_of_range` past the last bucket.
  std::uint64_t count_in(std::size_t bucket) const { return counts_.at(bucket); }

  /// The spans in all buckets.
  std::uint64_t count() const noexcept {
    std::uint64_t all = 0;
    for (const std::uint64_t each : counts_) all += each;
    return all;
  }
  /// The total length of all spans.
  std::chrono::duration<double> sum() const noexcept { return sum_; }
  /// The longest span. It is exact, and not a bucket's bound.
  duration longest() const noexcept { return detail::to_duration(longest_); }

  /// A span that the share `q` of all spans did not exceed; zero if there are none. From 10 ns to
  /// 1000 s, it is at most 16% too high. Throws `options_error` unless `q` is from 0 to 1.
  duration quantile(double q) const {
    detail::require(q >= 0 && q <= 1, "quantile", "must be from 0 to 1");
    // The last factor allows for rounding. Without it, 0.07 of 100 spans would be the 8th span.
    const double rank = std::ceil(q * static_cast<double>(count()) * (1 - 1e-15));
    std::uint64_t seen = 0;
    for (std::size_t i = 0; i < bucket_count; ++i) {
      seen += counts_[i];
      if (seen > 0 && static_cast<double>(seen) >= rank) {
        return (std::min)(bound(i), longest());
      }
    }
    return {};
  }

  /// What was added after `earlier`, a reading of the same source. Its `longest` is known only to
  /// the nearest bucket.
  histogram since(const histogram& earlier) const noexcept {
    histogram added;
    for (std::size_t i = 0; i < bucket_count; ++i) {
      added.counts_[i] = counts_[i] - (std::min)(counts_[i], earlier.counts_[i]);
      if (added.counts_[i] > 0) added.longest_ = (std::min)(detail::bucket_bounds[i], longest_);
    }
    added.sum_ = sum_ - (std::min)(sum_, earlier.sum_);
    return added;
  }

 private:
  friend detail::live_histogram;

  std::array<std::uint64_t, bucket_count> counts_{};
  std::chrono::duration<double> sum_{};
  detail::ticks longest_ = 0;
};

}  // namespace lendpool
