// How long something usually takes, and so how long is too long.
#pragma once

#include <algorithm>

#include "../../duration.hpp"

namespace lendpool::detail {

/// Nothing is overdue sooner than this, because one lost packet or a busy scheduler costs as much.
inline constexpr ticks least_patience = 300 * millisecond;

/// An estimate that rises at once and falls slowly, so it stays near the slowest recent samples.
class usual_time {
 public:
  bool known() const noexcept { return usual_ >= 0; }
  /// Zero until it is known.
  ticks get() const noexcept { return std::max<ticks>(usual_, 0); }
  /// Whatever takes longer than this is overdue.
  ticks limit() const noexcept { return (std::max)(least_patience, 4 * get()); }

  void add(ticks took) noexcept {
    took = std::max<ticks>(took, 0);
    if (!known()) {
      usual_ = took;
    } else if (took > usual_) {
      // One hook that hung must not teach the pool to put up with hangs.
      usual_ = (std::min)(took, limit());
    } else {
      usual_ -= (usual_ - took) / 4;
    }
  }

 private:
  ticks usual_ = -1;
};

}  // namespace lendpool::detail
