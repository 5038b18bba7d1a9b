// Estimates how many creates a queue of waiters deserves.
#pragma once

#include <algorithm>
#include <cstddef>

#include "usual_time.hpp"

namespace lendpool::detail {

/// Returns serve a short spike before a create could finish, but cannot serve lasting demand. So
/// the pool starts one create, counts returns for an eighth of a create's time, and then creates
/// only for the waiters that returns at that rate will not reach. The estimate may be out of date,
/// and the backend may have gone silent, so it allows only two creates until one has just ended.
class growth {
 public:
  ticks create_time() const noexcept { return create_time_.get(); }
  /// A wait that is longer than this is out of the ordinary.
  ticks patience() const noexcept { return create_time_.limit(); }

  void on_created(ticks took, ticks now) noexcept {
    if (!create_time_.known()) count_from(now);
    create_time_.add(took);
    created_at_ = now;
  }
  void on_return() noexcept { ++returns_; }
  void on_no_demand() noexcept { counting_ = false; }

  /// How many creates to keep in flight for `waiters`. The answer is at least one.
  std::size_t creates_for(std::size_t waiters, ticks now) noexcept {
    if (!counting_) {
      counting_ = true;
      served_by_returns_ = unlimited;
      count_from(now);
    }
    // With no history there is no estimate, but one create that hangs must not stop all callers.
    if (!create_time_.known()) return now - since_ < least_patience || waiters == 1 ? 1 : 2;
    if (const ticks span = now - since_; span >= create_time() / 8) {
      const auto spans = static_cast<double>(create_time()) / static_cast<double>(span + 1);
      served_by_returns_ = static_cast<std::size_t>(static_cast<double>(returns_) * spans);
      count_from(now);
    }
    const std::size_t wanted = std::max<std::size_t>(surplus(waiters, served_by_returns_), 1);
    awaits_answer_ = wanted >= 2 && now > after(created_at_, look_every());
    return awaits_answer_ ? 2 : wanted;
  }

  /// When `creates_for` may next give another answer, unless a create ends first.
  ticks next_estimate(ticks now) const noexcept {
    if (create_time_.known()) return awaits_answer_ ? forever : after(since_, look_every());
    return now - since_ < least_patience ? after(since_, least_patience) : forever;
  }

 private:
  ticks look_every() const noexcept { return (std::max)(create_time() / 8, millisecond); }

  void count_from(ticks now) noexcept {
    since_ = now;
    returns_ = 0;
  }

  usual_time create_time_;
  ticks created_at_ = long_ago;
  ticks since_ = 0;
  std::size_t returns_ = 0;
  std::size_t served_by_returns_ = unlimited;
  bool counting_ = false;
  bool awaits_answer_ = false;
};

}  // namespace lendpool::detail
