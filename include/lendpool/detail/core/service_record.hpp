// Whether the objects that a backend has already made still work.
#pragma once

#include <algorithm>

#include "usual_time.hpp"

namespace lendpool::detail {

/// A backend that makes no new object may still serve through its old ones. Each loan that comes
/// back and each probe that passes is evidence of that, for a while.
class service_record {
 public:
  bool serves() const noexcept { return state_ == state::serving || is_full(); }
  /// The backend has refused a create, and its objects have served without a break since then.
  bool is_full() const noexcept { return state_ == state::full; }
  /// It serves, and that has been seen since the trouble began.
  bool is_confirmed() const noexcept { return serves() && confirmed_; }
  ticks worked_at() const noexcept { return worked_at_; }
  /// How long it may take for some loan to come back, if all is well.
  ticks longest_gap() const noexcept { return (std::max)(second, 2 * loan_time_.get()); }
  ticks expires_at() const noexcept { return after(worked_at_, longest_gap()); }

  void on_return(ticks held, ticks now) noexcept {
    loan_time_.add(held);
    on_work(now);
  }
  void on_work(ticks now) noexcept {
    worked_at_ = now;
    confirmed_ = true;
    if (!is_full()) state_ = state::serving;
  }
  void on_break() noexcept { state_ = state::broken; }

  /// A backend that was healthy has failed or gone silent. The core does not see the returns that
  /// go through the thread caches, so objects that have not broken are taken to work until now.
  void on_trouble(bool refused, ticks now) noexcept {
    if (state_ == state::broken) return;
    worked_at_ = now;
    confirmed_ = false;
    state_ = refused ? state::full : state::serving;
  }
  /// The backend is not merely full: it makes objects again, or it has gone silent.
  void end_full() noexcept {
    if (is_full()) state_ = state::serving;
  }
  /// Nobody was watching for this long, so the evidence lasts that much longer.
  void extend(ticks span) noexcept { worked_at_ = after(worked_at_, span); }
  /// The evidence has run out.
  void expire() noexcept { state_ = state::unknown; }

 private:
  enum class state : unsigned char { unknown, serving, full, broken };

  usual_time loan_time_;
  ticks worked_at_ = long_ago;
  state state_ = state::unknown;
  bool confirmed_ = false;
};

}  // namespace lendpool::detail
