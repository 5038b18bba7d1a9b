// The core: what happens because time has passed.
#pragma once

#include <algorithm>

#include "core.hpp"

namespace lendpool::detail {

inline void core::wake_by(ticks when) noexcept {
  if (when >= alarm_at_) return;
  alarm_at_ = when;
  has_effects_ = true;
}

inline void core::sweep_by(ticks when) noexcept {
  when = (std::max)(when, no_sweep_before_);
  if (when >= sweep_at_) return;
  sweep_at_ = when;
  has_effects_ = true;
}

LENDPOOL_COLD inline void core::set_alarm(lane& l, ticks when) noexcept {
  if (when == forever) return;
  if (!alarmed_.contains(l)) alarmed_.push_back(l);
  wake_by(when);
  waiter* w = l.waiters.oldest();
  if (w && !rules_.has_workers && when < w->alarm) {
    w->alarm = when;
    // One that has not had its turn to sleep yet will see the alarm anyway.
    if (w->state == waiter::status::asleep && w != requester_) settle(*w, waiter::status::woken);
  }
}

/// For a resting slot.
inline void core::plan_sweep(const slot& s) noexcept {
  const lane& l = lane_of(s);
  ticks due = (std::min)(expiry(s), inspect_at_);
  if (l.spare() > l.min_idle) {
    // This slot may have freed an older one from the duty of keeping `min_idle`.
    const slot* coldest = l.resting.front();
    while (coldest->phase != phase::resting) coldest = l.resting.next(*coldest);
    const ticks since = (std::min)(s.idle_since, coldest->idle_since);
    due = (std::min)(due, after(since, rules_.idle_timeout));
  }
  if (rules_.probes) due = (std::min)(due, after(s.proven_at.get(), rules_.keep_alive));
  sweep_by(due);
}

LENDPOOL_COLD inline void core::tick(ticks now) noexcept {
  alarm_at_ = forever;
  for (job& j : running_) review(j, now);
  if (timers_) timers_->expire(*this, now);
  // An alarm that is still to come is set again by its lane's dispatch, behind `last`.
  for (const lane* last = alarmed_.back(); last;) {
    lane* l = alarmed_.pop_front();
    if (l == last) last = nullptr;
    dispatch(*l, now);
  }
  if (now >= sweep_at_) sweep(now);
  tend(now);
}

inline void core::begin_maintenance(ticks now) noexcept {
  ++maintainers_;
  if (inspect_at_ != forever) inspect_at_ = now;
  sweep_at_ = now;
  tick(now);
}

/// Comes before `warming` goes down.
inline void core::end_maintenance() noexcept {
  --maintainers_;
  for (const lane& l : lanes_) {
    // What it claimed or kept for `warm_up` is free again.
    if (l.warming > 0 && (sharer_ || l.max_idle == 0)) sweep_by(long_ago);
  }
}

LENDPOOL_COLD inline void core::sweep(ticks now) noexcept {
  for (lane& l : lanes_) gather(l, now);
  const bool inspect = now >= inspect_at_;
  if (inspect) inspect_at_ = forever;
  sweep_at_ = forever;
  // A sweep visits every slot, so the more there are, the further apart sweeps must be.
  no_sweep_before_ = after(now, static_cast<ticks>(size_ + 1) * 1000);
  if (closed_) return;
  for (lane& l : lanes_) sweep(l, now, inspect);
}

LENDPOOL_COLD inline void core::sweep(lane& l, ticks now, bool inspect) noexcept {
  for (slot& s : l.resting) {
    if (s.phase == phase::resting && !retire_if_unfit(s, now)) retire_if_worn(s, now);
  }
  l.upkeep_cursor = nullptr;
  for (slot& s : l.resting) {
    if (s.phase != phase::resting) continue;
    if (inspect) s.is.inspection_due = true;
    if (!s.is.inspection_due && !keep_alive_due(s, now)) {
      plan_sweep(s);
    } else {
      sweep_by(expiry(s));
      if (!l.upkeep_cursor) l.upkeep_cursor = &s;
    }
  }
  if (l.upkeep_cursor && !to_keep_.contains(l)) to_keep_.push_back(l);

  if (rules_.leak_after != forever) {
    for (const slot& s : l.lent) {
      if (s.is.leak_reported) continue;
      const ticks due = after(s.proven_at.get(), rules_.leak_after);
      if (now < due) {
        sweep_by(due);
      } else {
        leaks_due_ = has_effects_ = true;
      }
    }
  }
  dispatch(l, now);
}

inline bool core::keep_alive_due(const slot& s, ticks now) const noexcept {
  return rules_.probes && now - s.proven_at.get() >= rules_.keep_alive;
}

/// Starts the next inspection or keep-alive probe: one at a time, so most objects stay lendable.
LENDPOOL_COLD inline void core::tend(ticks now) noexcept {
  if (closed_ || !may_start_upkeep()) return;
  for (lane& l : to_keep_) {
    while (l.upkeep_cursor && !tending_ && l.scouts == 0) {
      slot& s = *l.upkeep_cursor;
      if (s.phase == phase::resting && s.is.inspection_due) {
        // The cursor stays, as the slot may be due a probe as well.
        s.is.inspection_due = false;
        start_probe(s, phase::inspecting, now);
        break;
      }
      l.upkeep_cursor = l.resting.next(s);
      if (s.phase != phase::resting || !keep_alive_due(s, now)) continue;
      if (s.origin->silent) {
        retire(s, destroy_reason::silent);
      } else {
        start_probe(s, phase::keeping_alive, now);
      }
    }
    if (!l.upkeep_cursor) to_keep_.erase(l);
    if (tending_) return;
  }
}

template <class Report>
void core::collect_leaks(ticks now, std::size_t most, Report report) {
  for (lane& l : lanes_) {
    for (slot& s : l.lent) {
      if (s.is.leak_reported || now - s.proven_at.get() < rules_.leak_after) continue;
      if (most-- == 0) return;
      s.is.leak_reported = true;
      ++l.counters.leaks;
      report(s);
    }
  }
  leaks_due_ = false;
}

}  // namespace lendpool::detail
