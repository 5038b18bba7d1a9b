// The core: callers that join the line, and who is served when.
#pragma once

#include <algorithm>

#include "core.hpp"

namespace lendpool::detail {

LENDPOOL_COLD inline void core::request(waiter& w, ticks now) noexcept {
  lane& l = *w.lane;
  const bool newcomer = w.ticket == 0;
  if (newcomer) {
    w.ticket = ++tickets_;
    w.firm = w.firm || rules_.strict;
  }
  w.alarm = forever;
  if (closed_ || w.cancelled) {
    fail(w, closed_ ? errc::closed : errc::cancelled);
    return dispatch(l, now);
  }

  const bool late = w.patient && now >= w.deadline && w.state == waiter::status::outside;
  if (late || !take_for(w, now)) enqueue(w, newcomer, now);
  if ((w.queued() || w.state == waiter::status::outside) && now >= w.deadline) {
    rouse(w);
    return time_out(w, now);
  }
  if (w.state != waiter::status::asleep) dispatch(l, now);
}

/// Returns whether the waiter, which is awake, has been granted an object.
inline bool core::take_for(waiter& w, ticks now) noexcept {
  lane& l = *w.lane;
  serve(l, now, false);
  if (w.state == waiter::status::granted) return true;
  slot* s = take_any(l, now, w.lenient);
  if (!s) return false;
  l.waiters.set(w, waiter::status::granted);
  w.given = s;
  lend_directly(l, *s, now);
  return true;
}

/// Even a caller with no time to wait joins for a moment, to start a create or a probe.
inline void core::enqueue(waiter& w, bool newcomer, ticks now) noexcept {
  lane& l = *w.lane;
  if (newcomer && w.patient &&
      queue_overflows(l, l.waiters.size() + 1, (std::min)(l.max_size, rules_.max_size))) {
    return fail(w, errc::queue_full);
  }
  if (w.patient && now >= w.deadline) return;
  gather(l, now);
  l.waiters.set(w, waiter::status::asleep);
  requester_ = &w;
  dispatch(l, now);
  requester_ = nullptr;
  if (sharer_ && newcomer && w.queued() && !sharer_->take_on(*this, w)) {
    rouse(w);
    fail(w, errc::queue_full);
  }
}

/// Past its deadline it gets no further object, or failing checks could keep it for ever.
inline void core::requeue(waiter& w, ticks now) noexcept {
  const bool in_time = w.patient && now < w.deadline && !w.cancelled && !closed_;
  w.lane->waiters.set(w, in_time ? waiter::status::woken : waiter::status::outside);
  if (in_time && w.firm) gather(*w.lane, now);
}

inline bool core::queue_overflows(const lane& l, std::size_t waiters,
                                  std::size_t cap) const noexcept {
  const std::size_t taken = l.count(phase::lent) + l.count(phase::loose) + l.working +
                            surplus(surplus(l.stuck, excused_), rules_.max_stuck);
  return surplus(waiters, suspended_ ? 0 : surplus(cap, taken)) > rules_.max_waiters;
}

LENDPOOL_COLD inline void core::time_out(waiter& w, ticks now) noexcept {
  lane& l = *w.lane;
  w.timed_out = true;
  fail(w, failing(l) ? errc::backend_failing : errc::exhausted);
  dispatch(l, now);
}

LENDPOOL_COLD inline void core::cancel(waiter& w, ticks now) noexcept {
  w.cancelled = true;
  if (!w.queued()) return;
  fail(w, errc::cancelled);
  dispatch(*w.lane, now);
}

/// Hands resting objects to waiters that may not be overtaken, and wakes enough of the others.
LENDPOOL_NOINLINE inline void core::serve(lane& l, ticks now, bool wake_one_more) noexcept {
  while (!suspended_ && l.count(phase::resting) > 0) {
    waiter* w = l.waiters.has_firm() ? l.waiters.oldest() : l.waiters.oldest_asleep();
    if (!w) return;
    if (l.waiters.has_firm() || now - w->since >= overtaking_window) {
      slot* s = take_resting(l, now, rules_.probe_after);
      if (!s) return;
      grant(*w, *s, now);
    } else {
      const bool enough = l.waiters.woken() >= l.count(phase::resting) && !wake_one_more;
      if (enough || !find_proven(l, now, rules_.probe_after)) return;
      wake_one_more = false;
      settle(*w, waiter::status::woken);
    }
  }
}

/// Changes a waiter's state, and signals it if it was asleep.
LENDPOOL_NOINLINE inline void core::settle(waiter& w, waiter::status to) noexcept {
  const bool was_asleep = w.state == waiter::status::asleep;
  w.lane->waiters.set(w, to);
  if (!was_asleep) return;
  if (std::exchange(w.timed, false)) timers_->remove(w);
  w.signalled = true;
  w.settled = to != waiter::status::woken;
  w.next_signal = nullptr;
  *std::exchange(last_signal_, &w.next_signal) = &w;
  has_effects_ = true;
}

LENDPOOL_NOINLINE inline void core::grant(waiter& w, slot& s, ticks now) noexcept {
  lend(s, phase::lent, now);
  w.given = &s;
  settle(w, waiter::status::granted);
}

inline void core::fail(waiter& w, errc reason) noexcept {
  w.reason = reason;
  settle(w, waiter::status::failed);
}

LENDPOOL_COLD inline void core::fail_waiters(lane& l, errc reason) noexcept {
  while (waiter* w = l.waiters.oldest()) fail(*w, reason);
}

}  // namespace lendpool::detail
