// How many creates a queue of waiters deserves.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../../duration.hpp"

namespace lendpool::detail {

/// A short spike is served by returns before a create could finish, and lasting demand is not. So
/// start one create, watch the returns for an eighth of a create's time, and create only for the
/// waiters that returns at that rate will not reach.
class growth {
 public:
  /// How long a hook may run before the pool stops counting on it.
  ticks patience() const noexcept { return (std::max)(300 * millisecond, 3 * create_time_); }

  void note_create(ticks took, ticks now) noexcept {
    if (known_) {
      // One create that hung must not teach the pool to put up with hangs.
      create_time_ += ((std::min)(took, patience()) - create_time_) / 4;
    } else {
      known_ = true;
      create_time_ = took;
      watch_from(now);
    }
  }
  void note_return() noexcept { ++returns_; }
  void note_no_demand() noexcept { watching_ = false; }

  /// The creates to keep in flight for `unserved` waiters, of which there is at least one.
  std::size_t creates_for(std::size_t unserved, ticks now) noexcept {
    if (!watching_) {
      watching_ = true;
      absorbed_ = unlimited;
      watch_from(now);
    }
    if (const ticks watched = now - since_; known_ && watched >= create_time_ / 8) {
      const auto share = static_cast<double>(create_time_) / static_cast<double>(watched + 1);
      absorbed_ = static_cast<std::size_t>(static_cast<double>(returns_) * share);
      watch_from(now);
    }
    return std::max<std::size_t>(surplus(unserved, absorbed_), 1);
  }

  ticks next_look() const noexcept {
    return known_ ? after(since_, (std::max)(create_time_ / 8, millisecond)) : forever;
  }

 private:
  void watch_from(ticks now) noexcept {
    since_ = now;
    returns_ = 0;
  }

  ticks create_time_ = 0;
  ticks since_ = 0;
  std::size_t returns_ = 0;
  std::size_t absorbed_ = unlimited;
  bool known_ = false;
  bool watching_ = false;
};

}  // namespace lendpool::detail
