// The core: loans, and the ways in which they end.
#pragma once

#include <algorithm>

#include "core.hpp"

namespace lendpool::detail {

inline slot* core::take(lane& l, ticks now, bool lenient) noexcept {
  if (!l.waiters.empty()) serve(l, now, false);
  slot* s = take_any(l, now, lenient);
  if (s) lend_directly(l, *s, now);
  dispatch(l, now);
  return s;
}

/// The waiters must have been served.
LENDPOOL_NOINLINE inline slot* core::take_any(lane& l, ticks now, bool lenient) noexcept {
  if (suspended_ || l.waiters.has_firm()) return nullptr;
  const ticks trust = lenient && l.waiters.empty()
                          ? (std::max)(rules_.probe_after, rules_.keep_alive)
                          : rules_.probe_after;
  // Resting slots come first, because looking at loose ones recalls other threads' leases.
  do {
    if (slot* s = take_resting(l, now, trust)) return s;
  } while (pull(l, now));
  return nullptr;
}

inline slot* core::take_resting(lane& l, ticks now, ticks trust) noexcept {
  while (slot* ready = find_proven(l, now, trust)) {
    slot* s = &storage_choice(l);
    if (s != ready && !proven(*s, now, trust)) {
      // Nobody waits for a probe while a proven object rests, but the storage's order still holds.
      if (rules_.has_workers && l.probes_counted_on == 0 && !s->origin->silent) {
        start_probe(*s, phase::probing, now);
      } else {
        store(l, *s);
      }
      s = ready;
    }
    if (!retire_if_worn(*s, now + rules_.slack)) return s;
  }
  return nullptr;
}

// The spare objects of `min_idle` stay resting, so that the loan of one is seen and replaced.
inline bool core::may_loosen(lane& l, const slot& s) noexcept {
  return rules_.storage == storage_kind::affine && l.waiters.asleep() == 0 && l.max_idle > 0 &&
         rules_.max_idle > 0 && rules_.probe_after > 0 && s.uses.get() + 1 < rules_.max_uses &&
         (l.spare() > l.min_idle || is_full(l)) && l.loose.reserve(l.loose.size() + 1U);
}

/// To a caller that is awake, and so may have its later loans without the lock.
inline void core::lend_directly(lane& l, slot& s, ticks now) noexcept {
  lend(s, may_loosen(l, s) ? phase::loose : phase::lent, now);
}

LENDPOOL_NOINLINE inline void core::lend(slot& s, phase as, ticks now) noexcept {
  lane& l = lane_of(s);
  // What `min_idle` keeps warm does not count as idle.
  if (l.min_idle > 0 && l.spare() <= l.min_idle) s.idle_since = now;
  s.proven_at.set(now);
  s.until_watched = rules_.watched ? 1 : 0;
  s.stride = 1;
  s.quick_return = rules_.quick_return;
  if (as == phase::lent) {
    s.phase == phase::resting ? move(l, s, phase::resting, phase::lent) : move(s, phase::lent);
    if (rules_.leak_after != forever) sweep_by(after(now, rules_.leak_after));
    return;
  }
  move(s, phase::loose);
  s.hit_until = forever;
  if (keeps_time()) {
    const ticks fresh_for = (std::min)(rules_.idle_timeout, rules_.probe_after);
    s.hit_until = (std::min)(expiry(s), after(now, fresh_for)) - rules_.slack - 1;
    sweep_by((std::min)(expiry(s), after(now, loose_for_)));
  }
  s.word.held_to_leased();
}

LENDPOOL_COLD inline seat* core::reserve_seat(slot& s) noexcept {
  if (s.phase != phase::loose) return nullptr;
  const loose_table& table = lane_of(s).loose;
  return s.seat = new (std::nothrow) seat{&table, s, table.hint_index()};
}

inline void core::release(slot& s, ticks now) noexcept {
  lane& l = lane_of(s);
  s.close_to_hits();
  s.idle_since = now;
  put(s, now);
  if (sharer_ && s.phase == phase::resting && sharer_->wants_slot_of(*this, l, now)) {
    retire(s, destroy_reason::rebalanced);
  }
  l.growth.note_return();
  if (!l.waiters.empty()) {
    // The router may need this slot, and would never see one rest in a pool that is always busy.
    if (l.router) l.router->review(*this, l, now);
    // Each return wakes one more waiter. Once all are awake, slots may go loose again.
    serve(l, now, true);
  }
  dispatch(l, now);
}

inline void core::recall(slot& s) noexcept {
  s.close_to_hits();
  if (s.phase == phase::loose) move(s, phase::lent);
}

inline void core::suspect(slot& s) noexcept {
  recall(s);
  s.trust = s.origin->trust - 1;
}

LENDPOOL_NOINLINE inline void core::unclaim(slot& s, ticks now) noexcept {
  s.close_to_hits();
  s.idle_since = (std::max)(s.idle_since, s.proven_at.get());
  put(s, now);
  dispatch(lane_of(s), now);
}

LENDPOOL_COLD inline void core::discard(slot& s, destroy_reason why, waiter* w,
                                        ticks now) noexcept {
  if (w && w->state == waiter::status::granted) requeue(*w, now);
  s.close_to_hits();
  retire(s, why);
  const bool broke = why == destroy_reason::broken || why == destroy_reason::check_failed;
  if (broke && !s.is.doomed) distrust(*s.origin, now);
  dispatch(lane_of(s), now);
}

LENDPOOL_COLD inline void core::reject(slot& s, maybe_error& failure, waiter* w,
                                       ticks now) noexcept {
  lane& l = lane_of(s);
  origin& o = *s.origin;
  // An unused object that has rested for long may simply have gone stale.
  const bool is_new = s.uses.get() == 0 && (s.brand_new || now - s.created_at < second);
  if (is_new && !s.is.doomed) {
    if (s.brand_new) --l.made;
    ++l.counters.create_failures;
    swap_failures(o.last_failure, failure);
    o.awaits_check = true;
    note_failure(o, now);
    if (w && s.brand_new && all_origins_failed(l) && (l.made == 0 || !rules_.has_workers)) {
      fail(*w, errc::backend_failing);
    }
  }
  discard(s, destroy_reason::check_failed, w, now);
}

LENDPOOL_COLD inline void core::approve(slot& s, ticks now) noexcept {
  if (!s.origin->awaits_check || s.is.doomed) return;
  note_success(*s.origin);
  dispatch(lane_of(s), now);
}

}  // namespace lendpool::detail
