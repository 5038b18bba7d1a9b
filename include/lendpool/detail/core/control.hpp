// The core: what the pool's owner can do to it, and ask of it.
#pragma once

#include <algorithm>

#include "core.hpp"

namespace lendpool::detail {

LENDPOOL_COLD inline void core::configure(const detail::rules& r, ticks now) noexcept {
  if (!keeps_time()) {
    // Nothing was timed so far, so every loan and every rest starts now.
    for (lane& l : lanes_) {
      gather(l, now);
      for (slot& s : l.lent) s.proven_at.set(now);
      for (slot& s : l.resting) s.idle_since = now;
    }
  }
  rules_ = r;
  const ticks shortest =
      (std::min)((std::min)(r.idle_timeout, r.max_lifetime),
                 (std::min)(r.leak_after, (std::min)(r.keep_alive, r.inspect_every)));
  loose_for_ = shortest == forever ? forever : (std::min)(shortest / 8, second);
  if (limits_idle_ || r.max_idle < r.max_size)
    loose_for_ = (std::min)(loose_for_, 100 * millisecond);
  keeps_time_ = loose_for_ != forever || r.probes || r.inspects || r.watched;
  sweep(now);
  tend(now);
}

inline void core::remove(lane& l) noexcept {
  add_counters(l.counters, of_removed_lanes_);
  lanes_.erase(l);
  --lane_count_;
  if (alarmed_.contains(l)) alarmed_.erase(l);
  if (to_keep_.contains(l)) to_keep_.erase(l);
}

inline void core::note_idle_limit(std::size_t max_idle, ticks now) noexcept {
  if (max_idle == unlimited || std::exchange(limits_idle_, true)) return;
  configure(rules_, now);
}

LENDPOOL_COLD inline void core::doom(slot& s, destroy_reason why) noexcept {
  if (s.phase == phase::destroying) return;
  if (s.phase == phase::resting) return retire(s, why);
  s.is.doomed = true;
  s.reason = why;
  write_off(s);
}

LENDPOOL_COLD inline void core::doom_objects(lane& l, const origin* only, destroy_reason why,
                                             ticks now) noexcept {
  gather(l, now);
  for (const list<slot>* slots : {&l.resting, &l.lent}) {
    for (slot& s : *slots) {
      if (!only || s.origin == only) doom(s, why);
    }
  }
}

LENDPOOL_COLD inline void core::doom_jobs(const origin* only, destroy_reason why) noexcept {
  for (const list<slot>* slots : {&to_start_, &handed_out_}) {
    for (slot& s : *slots) {
      if (!only || s.origin == only) doom(s, why);
    }
  }
  for (job& j : running_) {
    if (!only || j.slot->origin == only) doom(*j.slot, why);
  }
}

LENDPOOL_COLD inline void core::invalidate(origin& o, destroy_reason why, ticks now) noexcept {
  lane& l = *o.lane;
  doom_objects(l, &o, why, now);
  // The jobs of all lanes are in the same lists.
  if (l.count(phase::creating) + l.tested() > 0) doom_jobs(&o, why);
  dispatch(l, now);
}

LENDPOOL_COLD inline void core::invalidate_all(destroy_reason why, ticks now) noexcept {
  for (lane& l : lanes_) doom_objects(l, nullptr, why, now);
  doom_jobs(nullptr, why);
  for (lane& l : lanes_) dispatch(l, now);
}

inline void core::suspend(ticks now) noexcept {
  suspended_ = true;
  for (lane& l : lanes_) gather(l, now);
}

/// Anything may have happened to the backend meanwhile, so every object becomes suspect.
LENDPOOL_COLD inline void core::resume(ticks now) noexcept {
  suspended_ = false;
  for (lane& l : lanes_) {
    for (origin& o : l.origins) distrust(o, now);
  }
  sweep(now);
  tend(now);
}

LENDPOOL_COLD inline void core::close(ticks now) noexcept {
  closed_ = has_effects_ = true;
  for (lane& l : lanes_) fail_waiters(l, errc::closed);
  invalidate_all(destroy_reason::closed, now);
  sweep_at_ = forever;
  for (job& j : running_) {
    if (j.kind != phase::destroying) j.alert = alerts_due_ = true;
  }
}

// Every loan that began before the last ranking was ranked then, so only newer ones need sorting.
LENDPOOL_COLD inline void core::rank_loans(lane& l) noexcept {
  std::size_t newer = 0;
  for (slot* s = l.lent.back(); s && !s->is.ranked; s = l.lent.prev(*s)) {
    s->is.ranked = true;
    ++newer;
  }
  list<slot> ranked = l.lent.take_sorted(newer, [](const slot& s) { return s.proven_at.get(); });
  while (slot* s = ranked.pop_front()) l.lent.push_back(*s);
}

inline bool core::warm(const lane& l) const noexcept {
  const bool full = is_full(l) && l.objects() == l.size;
  return l.objects() > 0 && (l.spare() >= l.min_idle || full);
}

inline pool_stats core::stats() const noexcept {
  pool_stats all;
  add_counters(of_removed_lanes_, all);
  all.max_size = rules_.max_size;
  all.max_idle = rules_.max_idle;
  all.suspended = suspended_;
  all.closed = closed_;
  for (const lane& l : lanes_) add_stats(l, all, false);
  return all;
}

LENDPOOL_NOINLINE inline void core::add_stats(const lane& l, pool_stats& into,
                                              bool alone) const noexcept {
  add_counters(l.counters, into);
  for (const list<slot>* slots : {&l.resting, &l.lent}) {
    for (const slot& s : *slots) into.acquired += s.uses.get();
  }
  into.idle += l.count(phase::resting);
  into.leased += l.count(phase::lent);
  for (std::uint32_t i = 0; i < l.loose.size(); ++i) {
    const slot& s = l.loose.at(i);
    into.acquired += s.uses.get();
    ++(s.looks_idle() ? into.idle : into.leased);
  }
  into.size += l.size;
  into.creating += l.count(phase::creating);
  into.probing += l.tested();
  into.destroying += l.count(phase::destroying);
  into.waiting += l.waiters.size() + l.working;
  into.stuck += l.stuck;
  into.min_idle += l.min_idle;
  into.backend_failing = into.backend_failing || failing(l);
  if (!alone) return;
  into.max_size = (std::min)(l.max_size, rules_.max_size);
  into.max_idle = (std::min)(l.max_idle, rules_.max_idle);
  into.suspended = suspended_;
  into.closed = closed_;
}

}  // namespace lendpool::detail
