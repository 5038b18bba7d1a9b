// Estimates how many creates a queue of waiters deserves.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../../duration.hpp"

namespace lendpool::detail {

/// Returns serve a short spike before a create could finish, but cannot serve lasting demand. So
/// the pool starts one create, counts returns for an eighth of a create's time, and then creates
/// only for the waiters that returns at that rate will not reach.
class growth {
 public:
  /// How long a hook may run before it is overdue.
  ticks patience() const noexcept { return (std::max)(300 * millisecond, 3 * create_time_); }

  void on_created(ticks took, ticks now) noexcept {
    if (knows_create_time_) {
      // One create that hung must not teach the pool to put up with hangs.
      create_time_ += ((std::min)(took, patience()) - create_time_) / 4;
    } else {
      knows_create_time_ = true;
      create_time_ = took;
      count_from(now);
    }
  }
  void on_return() noexcept { ++returns_; }
  void on_no_demand() noexcept { counting_ = false; }

  /// How many creates to keep in flight for `waiters`, which is at least one.
  std::size_t creates_for(std::size_t waiters, ticks now) noexcept {
    if (!counting_) {
      counting_ = true;
      served_by_returns_ = unlimited;
      count_from(now);
    }
    if (const ticks span = now - since_; knows_create_time_ && span >= create_time_ / 8) {
      const auto spans = static_cast<double>(create_time_) / static_cast<double>(span + 1);
      served_by_returns_ = static_cast<std::size_t>(static_cast<double>(returns_) * spans);
      count_from(now);
    }
    return std::max<std::size_t>(surplus(waiters, served_by_returns_), 1);
  }

  /// When `creates_for` may next give another answer.
  ticks next_estimate() const noexcept {
    return knows_create_time_ ? after(since_, (std::max)(create_time_ / 8, millisecond)) : forever;
  }

 private:
  void count_from(ticks now) noexcept {
    since_ = now;
    returns_ = 0;
  }

  ticks create_time_ = 0;
  ticks since_ = 0;
  std::size_t returns_ = 0;
  std::size_t served_by_returns_ = unlimited;
  bool knows_create_time_ = false;
  bool counting_ = false;
};

}  // namespace lendpool::detail
