// The core: which probes and creates to start for the demand that idle objects cannot meet.
#pragma once

#include <algorithm>

#include "core.hpp"

namespace lendpool::detail {

LENDPOOL_NOINLINE inline void core::dispatch_fully(lane& l, ticks now) noexcept {
  if (closed_) return;
  if (l.router) l.router->review(*this, l, now);
  if (sharer_) sharer_->prepare(l);
  if (!suspended_) {
    if (!l.waiters.empty()) serve(l, now, false);
    if (!l.waiters.empty() || l.min_idle + l.warming > 0 || l.owed) {
      supply(l, now);
    } else {
      l.growth.note_no_demand();
    }
  }
  // `warm_up` must get to see its object, or it would have one made after another.
  const std::size_t max_idle = std::max<std::size_t>(l.max_idle, l.warming > 0 ? 1 : 0);
  while (surplus(l.count(phase::resting), l.waiters.size()) > max_idle) {
    retire_coldest(l, destroy_reason::max_idle);
  }
  if (sharer_) sharer_->review(*this, l, now);
}

LENDPOOL_COLD inline void core::supply(lane& l, ticks now) noexcept {
  const bool has_proven = !l.waiters.empty() && find_proven(l, now, rules_.probe_after);
  // One whose own job was written off cannot take another object before its hook returns.
  const std::size_t waiting =
      l.waiters.size() + (std::min)(l.working, l.creates_counted_on + l.probes_counted_on);
  std::size_t unserved = surplus(waiting, has_proven ? l.count(phase::resting) : 0);
  if (!has_proven) start_probes(l, unserved, now);
  // After two dead objects in a row, a new one is the better bet.
  if (l.failed_probes_in_a_row < 2 || !rules_.has_workers) {
    const bool probes_follow = !has_proven && rules_.has_workers;
    unserved = surplus(unserved, probes_follow ? l.spare() : l.probes_counted_on);
  }

  l.owed = l.owed && l.creates_counted_on + l.spare() == 0 && room_in(l) > 0;
  if (l.owed) unserved = std::max<std::size_t>(unserved, 1);

  if (unserved == 0) l.growth.note_no_demand();
  // A sharer can make room.
  const auto may_grow = [&] { return sharer_ ? room_in(l) > 0 : room() > 0; };
  const std::size_t wanted = may_grow() ? creates_wanted(l, unserved, now) : 0;
  while (l.creates_counted_on < wanted && may_grow() &&
         (may_start_upkeep() || !l.waiters.empty())) {
    origin* o = choose_origin(l, now);
    const std::size_t creates = (std::min)(wanted - l.creates_counted_on, room_in(l));
    if (!o || (sharer_ && !sharer_->admit(*this, l, creates, unserved))) break;
    l.owed = false;
    if (!start_create(*o, true, now)) break;
  }
  if (rules_.fail_fast && !has_proven && l.spare() == 0 && fails_fast(l, now)) {
    fail_waiters(l, errc::backend_failing);
  }
}

inline void core::start_probes(lane& l, std::size_t unserved, ticks now) noexcept {
  while (l.probes_counted_on < unserved && l.count(phase::resting) > 0 && l.scouts == 0 &&
         !l.waiters.empty()) {
    slot& s = storage_choice(l);
    if (retire_if_worn(s, now + rules_.slack)) continue;
    if (s.origin->silent) {
      retire(s, destroy_reason::silent);
    } else {
      start_probe(s, phase::probing, now);
    }
  }
}

// A silent server must not swallow every slot, so one probe goes ahead unless the origin has
// just answered.
LENDPOOL_COLD inline void core::start_probe(slot& s, phase kind, ticks now) noexcept {
  lane& l = lane_of(s);
  move(s, kind);
  s.is.counted_on = true;
  ++l.probes_counted_on;
  if (kind != phase::inspecting && rules_.has_workers &&
      now >= after(s.origin->answered_at, 100 * millisecond)) {
    s.is.scout = true;
    ++l.scouts;
  }
  if (kind == phase::probing) return hand_out(s);
  to_tend_ = &s;
  tending_ = true;
  has_effects_ = true;
}

inline std::size_t core::creates_wanted(lane& l, std::size_t unserved, ticks now) noexcept {
  std::size_t for_waiters = unserved;
  if (unserved > 0 && rules_.has_workers) {
    for_waiters = l.growth.creates_for(unserved, now);
    if (for_waiters < unserved) set_alarm(l, l.growth.next_look());
  }

  while (room() > 0 && l.spare() < l.min_idle && pull(l, now)) {
  }
  std::size_t short_by = surplus(l.min_idle, l.spare());
  if (l.warming > 0 && l.objects() == 0) short_by = std::max<std::size_t>(short_by, 1);
  if (short_by == 0) l.refilling = false;
  if (!may_start_upkeep()) return for_waiters;
  if (l.refilling || l.warming > 0) return for_waiters + short_by;
  return (std::max)(for_waiters, std::min<std::size_t>(short_by, 1));
}

inline bool core::may_try(const origin& o) const noexcept {
  return o.marked != origin::mark::drained && o.attempts == 0 &&
         surplus(o.excused, rules_.max_stuck) < rules_.max_size;
}

/// A healthy origin; or else, one attempt at a time, the one whose backoff ended first.
LENDPOOL_COLD inline origin* core::choose_origin(lane& l, ticks now) noexcept {
  if (origin* o = l.router ? l.router->pick(l) : l.home.healthy() ? &l.home : nullptr) return o;
  origin* first = nullptr;
  for (origin& o : l.origins) {
    if (may_try(o) && (!first || o.retry_at < first->retry_at)) first = &o;
  }
  if (!first || first->retry_at <= now) return first;
  set_alarm(l, first->retry_at);
  return nullptr;
}

LENDPOOL_COLD inline slot* core::start_create(origin& o, bool counted_on, ticks now) noexcept {
  lane& l = *o.lane;
  std::exception_ptr thrown;
  if (l.storage && l.size >= l.reserved) {
    const std::size_t count = (std::min)(2 * l.size + 1, (std::max)(rules_.max_size, l.size + 1));
    thrown = thrown_by([&] { l.storage->reserve(count); });
    if (!thrown) l.reserved = count;
  }
  slot* s = thrown ? nullptr : slots_.take();
  if (!s) {
    // The user's exception, if one is kept, must not be destroyed under the lock.
    if (!o.last_failure || !o.last_failure->cause()) {
      o.last_failure =
          thrown ? hook_failure("reserve", thrown) : failure_of("a slot", "cannot be allocated");
    }
    ++l.counters.create_failures;
    note_failure(o, now);
    set_alarm(l, o.retry_at);
    if (!rules_.has_workers) fail_waiters(l, errc::backend_failing);
    return nullptr;
  }
  s->origin = &o;
  s->is = {};
  s->is.counted_on = counted_on;
  s->uses.set(0);
  s->site.set({});
  ++size_;
  ++creating_;
  ++l.size;
  ++l.count(phase::vacant);
  move(*s, phase::creating);
  ++o.slots;
  ++o.load;
  ++o.attempts;
  if (counted_on) ++l.creates_counted_on;
  hand_out(*s);
  return s;
}

/// Gives a job to the workers; if there are none, to the oldest waiter, or to `maintain()`.
LENDPOOL_COLD inline void core::hand_out(slot& s) noexcept {
  lane& l = lane_of(s);
  has_effects_ = true;
  // Those that were woken for the objects that rest must be left to take them.
  const bool woken_are_served = s.phase == phase::creating && l.count(phase::resting) > 0;
  waiter* w = woken_are_served ? l.waiters.oldest_asleep() : nullptr;
  if (!w) w = l.waiters.oldest();
  if (w && !rules_.has_workers && s.is.counted_on) {
    ++l.working;
    handed_out_.push_back(s);
    w->given = &s;
    settle(*w, waiter::status::working);
  } else {
    to_start_.push_back(s);
    ++queued_;
  }
}

/// For a create that has not called its hook yet.
inline void core::reassign(slot& s, origin& to) noexcept {
  for (auto count : {&origin::slots, &origin::load, &origin::attempts}) {
    --(s.origin->*count);
    ++(to.*count);
  }
  s.origin = &to;
}

inline bool core::all_origins_failed(const lane& l) noexcept {
  for (const origin& o : l.origins) {
    if (o.failures == 0 && o.marked == origin::mark::none) return false;
  }
  return true;
}

// Old news does not fail anyone: the first caller after a lull waits for a fresh attempt.
LENDPOOL_COLD inline bool core::fails_fast(const lane& l, ticks now) const noexcept {
  if (l.waiters.empty() || !all_origins_failed(l) || !failing(l)) return false;
  for (const origin& o : l.origins) {
    if (o.attempts > 0 && !o.quiet() && now >= after(o.failed_at, second)) return false;
  }
  return true;
}

LENDPOOL_COLD inline bool core::failing(const lane& l) const noexcept {
  if (l.count(phase::lent) + l.count(phase::loose) >= (std::min)(l.max_size, rules_.max_size))
    return false;
  for (const origin& o : l.origins) {
    if (o.healthy()) return false;
  }
  return true;
}

}  // namespace lendpool::detail
