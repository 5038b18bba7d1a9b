// When a sleeping waiter is handed an object, and when it is woken to look for one.
#pragma once

#include <cstdint>

#include "waiter.hpp"

namespace lendpool::detail {

class wake_policy {
 public:
  /// Until then, other callers may take objects ahead of this waiter.
  static ticks overtaken_until(const waiter& w) noexcept { return w.since + overtaking_window; }

  /// A hand-over keeps a waiter from starving, but its object is out of use until the waiter's
  /// thread runs. If every short loan ended so, all threads would take turns through the scheduler.
  bool hands_over_to(const waiter& w, ticks now) const noexcept {
    if (now < overtaken_until(w)) return false;
    return !loans_are_short_ || (now >= last_hand_over_at_ + gap && !hand_over_is_pending());
  }

  /// For the oldest sleeper, if it gets no hand-over. Spaced hand-overs would serve a long line
  /// slowly, and keep the caches closed meanwhile. So now and then the whole line is woken.
  bool wakes_all(const waiter& w, ticks now) noexcept {
    if (now < overtaken_until(w) || now < all_woken_at_ + overtaking_window) return false;
    all_woken_at_ = now;
    return true;
  }

  bool loans_are_short() const noexcept { return loans_are_short_; }

  /// A loan of no length at all was not timed, or was timed by a clock that stood still.
  void note_return(ticks loan) noexcept { loans_are_short_ = loan > 0 && loan < short_loan; }
  void note_hand_over(const slot& s, ticks now) noexcept {
    handed_over_ = &s;
    uses_at_hand_over_ = s.uses.get();
    last_hand_over_at_ = now;
  }
  /// The slot is vacant now, so its memory may be freed.
  void forget(const slot& s) noexcept {
    if (handed_over_ == &s) handed_over_ = nullptr;
  }

 private:
  static constexpr ticks overtaking_window = millisecond;
  /// A loan that is shorter than this is over before another thread could have woken.
  static constexpr ticks short_loan = 5'000;
  /// The time of several thread switches.
  static constexpr ticks gap = 100'000;

  /// Whether the thread that was handed the last object has yet to run, and count its loan.
  bool hand_over_is_pending() const noexcept {
    return handed_over_ && handed_over_->state == slot_state::leased &&
           handed_over_->uses.get() == uses_at_hand_over_;
  }

  const slot* handed_over_ = nullptr;
  std::uint64_t uses_at_hand_over_ = 0;
  ticks last_hand_over_at_ = long_ago;
  ticks all_woken_at_ = long_ago;
  bool loans_are_short_ = false;
};

}  // namespace lendpool::detail
