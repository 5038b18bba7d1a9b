// The line of waiters, oldest first.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../support/list.hpp"
#include "waiter.hpp"

namespace lendpool::detail {

class wait_queue {
 public:
  bool empty() const noexcept { return size_ == 0; }
  std::size_t size() const noexcept { return size_; }
  std::size_t asleep() const noexcept { return asleep_; }
  std::size_t woken() const noexcept { return size_ - asleep_; }
  /// Whether some waiter must not be overtaken.
  bool has_strict() const noexcept { return strict_ != 0; }
  waiter* oldest() const noexcept { return line_.front(); }
  waiter* newest() const noexcept { return line_.back(); }

  /// The earliest `hold_until` in the line. If that is still to come, the answer may be too early.
  ticks hold_until(ticks now) noexcept {
    if (now < hold_until_) return hold_until_;
    ticks earliest = forever;
    for (const waiter& w : line_) {
      if (w.hold_until <= now) return now;
      earliest = (std::min)(earliest, w.hold_until);
    }
    return hold_until_ = earliest;
  }

  /// The preference of the waiter at this place in line, or null.
  const void* preference_at(std::size_t place) const noexcept {
    const waiter* w = line_.front();
    while (w && place-- > 0) w = line_.next(*w);
    return w ? w->preference : nullptr;
  }

  waiter* oldest_asleep() const noexcept {
    if (asleep_ == 0) return nullptr;
    waiter* w = line_.front();
    while (w->state != waiter_state::asleep) w = line_.next(*w);
    return w;
  }

  /// The one place where a waiter changes state, and so joins or leaves the line.
  LENDPOOL_NOINLINE void set_state(waiter& w, waiter_state to) noexcept {
    const bool was_queued = w.queued();
    if (w.state == waiter_state::asleep) --asleep_;
    if (to == waiter_state::asleep) ++asleep_;
    w.state = to;
    if (w.queued() == was_queued) return;
    if (was_queued) {
      line_.erase(w);
      --size_;
      if (w.strict_order) --strict_;
    } else {
      line_.insert_before(place_for(w), w);
      hold_until_ = size_ == 0 ? w.hold_until : (std::min)(hold_until_, w.hold_until);
      ++size_;
      if (w.strict_order) ++strict_;
    }
  }

 private:
  // A newcomer belongs at the back. A waiter that joins again belongs near the front.
  waiter* place_for(const waiter& w) const noexcept {
    if (line_.empty() || line_.back()->ticket < w.ticket) return nullptr;
    waiter* place = line_.front();
    while (place->ticket < w.ticket) place = line_.next(*place);
    return place;
  }

  list<waiter> line_;
  std::size_t size_ = 0;
  std::size_t asleep_ = 0;
  std::size_t strict_ = 0;
  ticks hold_until_ = forever;
};

}  // namespace lendpool::detail
