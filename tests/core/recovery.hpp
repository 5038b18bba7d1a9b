// What must follow from any state once hooks return and succeed. No newcomer gives the core a
// nudge, and time passes only for a backoff, so a later sweep cannot hide a lost wake-up.
#pragma once

#include "player.hpp"

namespace core_test {

/// Does all that can be done without time passing, or the oldest `hung` hooks returning.
inline void run_until_quiet(player& p, std::size_t hung = 0) {
  for (int steps = 0; (p.ways(act::succeed) > hung && p.play(act::succeed, hung)) ||
                      p.play(act::fill) || p.play(act::gather) || p.play(act::wake) ||
                      (p.next_timer() <= p.now && p.play(act::timer));) {
    demand(++steps < 500, "the pool comes to rest");
  }
}

/// Hooks that hang keep their own slots from waiters, and nothing else.
inline void outlast_hung_hooks(player& p) {
  const std::size_t hung = p.jobs.size();
  const auto wronged = [&](const subpool& sub) {
    if (sub.waiters.empty() || !p.could_be_served(sub)) return false;
    if (p.idle(&sub) > 0) return true;
    // A key whose creates hang gets only a part of the slots.
    if (p.is.keys > 0 && sub.slots.count(slot_state::creating) > 0) return false;
    // Nor does a create take the last slot that others leave, or more than half for a doubtful key.
    if (p.is.keys > 0) {
      const bool works = sub.home.health.healthy() && sub.supply.objects_made > 0;
      const std::size_t all = p.is.max_size;
      const std::size_t most =
          p.pool.capacity().room() > 0 ? (works ? all : all - 1) : (works ? all - 1 : all / 2);
      const std::size_t hanging =
          surplus(p.pool.capacity().creating(), p.pool.capacity().excused());
      if (hanging >= std::max<std::size_t>(most, 1)) return false;
    }
    bool may_try = false;
    for (const origin& o : sub.origins) {
      // After two hooks that hang, only a new caller starts another.
      may_try = may_try || (p.may_retry(o) && o.overdue < 2);
    }
    const std::size_t taken = p.held(nullptr) + p.kept_from(sub) + hung;
    return may_try && sub.slots.size() < sub.limits.max_size &&
           (p.pool.capacity().room() > 0 || taken < p.is.max_size);
  };
  const ticks end = p.now + 25 * second;
  const ticks soonest_end = hung > 0 ? p.now + 3 * second : p.now;
  for (;; p.play(act::timer)) {
    run_until_quiet(p, hung);
    const bool waits = std::any_of(p.subpools.begin(), p.subpools.end(), wronged);
    if (!waits && p.next_timer() > soonest_end) return;
    demand(p.next_timer() <= end, "a hung hook does not keep a waiter from another slot");
  }
}

inline bool has_full_origin(const subpool& sub) {
  for (const origin& o : sub.origins) {
    if (o.is_full()) return true;
  }
  return false;
}

/// No backoff is in force. An endpoint that is only full is waited for, whatever the others do.
inline bool gets_creates(const subpool& sub) {
  return sub.first_healthy_origin() && !has_full_origin(sub);
}

inline void audit_min_idle(const player& p) {
  if (p.is.no_workers || p.pool.status().closed) return;
  for (const subpool& sub : p.subpools) {
    if (p.pool.capacity().room() == 0) {
      demand(p.is.keys == 0 || !p.minimums_fit() || !sub.home.health.healthy() ||
                 sub.supply.objects_made == 0 ||
                 sub.slots.size() >= std::min(sub.limits.min_idle, sub.limits.max_size) ||
                 p.idle(nullptr) - p.idle(&sub) <= p.kept_from(sub),
             "a key gets its minimum while another has an object to spare");
      continue;
    }
    demand(p.idle(&sub) >= sub.limits.min_idle || sub.slots.size() >= sub.limits.max_size ||
               !gets_creates(sub),
           "min_idle is kept warm");
  }
}

/// Leaves only the waiters that leases keep waiting.
inline void serve_all_that_can_be(player& p) {
  for (int backoffs = 0;; ++backoffs) {
    demand(backoffs < 50, "backoff ends when creates succeed");
    run_until_quiet(p);
    ticks first_retry = forever;
    for (const subpool& sub : p.subpools) {
      if (sub.waiters.empty() || !p.could_be_served(sub)) continue;
      // At the cap, a key's waiters may give its loans the time of one create to end.
      ticks awaited = long_ago;
      for (const caller& c : p.callers) {
        if (c.subpool != &sub || !c.queued()) continue;
        awaited = std::max(awaited, c.since + sub.supply.growth.create_time());
      }
      if (p.is.keys > 0 && (sub.home.health.healthy() || sub.home.health.retry_at() <= p.now) &&
          p.pool.capacity().room() == 0 && p.held(&sub) > 0 && p.now < awaited) {
        first_retry = std::min(first_retry, awaited);
        continue;
      }
      for (const origin& o : sub.origins) {
        if (o.health.mark() == owner_mark::drained || (!o.is_up() && has_full_origin(sub)))
          continue;
        demand(!o.health.healthy() && o.health.retry_at() > p.now,
               "only a backoff delays a waiter that has room");
        first_retry = std::min(first_retry, o.health.retry_at());
        if (o.is_full() && p.is.by == selection::ordered) break;
      }
    }
    if (first_retry == forever) return audit_min_idle(p);
    demand(p.next_timer() <= first_retry, "the end of a backoff has a timer");
    p.play(act::timer);
  }
}

/// An unused pool with workers settles between its limits on idle objects.
inline void audit_idle_pool(player& p) {
  const ticks start = p.now;
  const ticks end = start + 4 * second;
  for (int timers = 0; p.next_timer() <= end; ++timers) {
    demand(timers < 200, "an idle pool wakes only when something is due");
    p.play(act::timer);
    run_until_quiet(p);
  }
  demand(p.idle(nullptr) <= p.is.max_size, "an idle pool is within max_size");
  std::size_t kept_warm = 0;
  for (const subpool& sub : p.subpools) {
    const std::size_t idle = p.idle(&sub);
    demand(idle <= std::min(sub.limits.max_idle, sub.limits.max_size),
           "an idle subpool is within its limits");
    const auto too_old = [&](auto& s) {
      return p.is.timed && std::max(start, s.model.made_at) + 3 * second < end;
    };
    demand(idle <= sub.limits.min_idle || p.count_slots(&sub, too_old) == 0,
           "idle objects time out");
    // Upkeep may have had the one before when it was to be replaced.
    for (const origin& o : sub.origins) {
      const auto on_trial = [&](auto& s) {
        return s.origin == &o && o.health.awaits_check() && s.model.made_at > start;
      };
      demand(p.count_slots(&sub, on_trial) <= 2 + sub.limits.min_idle,
             "rechecks do not fill an idle pool");
    }
    kept_warm += sub.limits.min_idle;
  }
  audit_min_idle(p);
  demand(p.idle(nullptr) <= std::max(p.is.max_idle, kept_warm), "an idle pool is within max_idle");
}

inline void audit_warm_up(player& p) {
  serve_all_that_can_be(p);
  for (const subpool& sub : p.subpools) {
    std::size_t wanted = 0;
    for (const subpool& each : p.subpools) {
      wanted += each.supply.warm_ups * each.supply.warm_up_count;
    }
    const bool has_room =
        p.held(nullptr) + wanted <= p.is.max_size &&
        p.held(nullptr) + p.kept_from(sub) + sub.supply.warm_up_count <= p.is.max_size;
    demand(sub.supply.warm_ups == 0 || is_warm(sub, p.pool, sub.supply.warm_up_count) ||
               !gets_creates(sub) || !has_room,
           "warm_up ends if leases leave it room");
  }
}

/// Whether the minimums of other keys leave too few slots for the admitted batches.
inline bool minimums_leave_no_room(const player& p, const subpool& sub) {
  std::size_t wanted = 0;
  for (const gathering& b : p.batches) wanted += b.admitted ? b.count : 0;
  return p.kept_from(sub) > 0 && wanted + p.kept_from(sub) > p.is.max_size;
}

/// A pool that has shrunk, or keeps minimums, may be too small for its batches. Those time out.
inline bool end_batch_without_room(player& p) {
  std::size_t which = 0;
  for (const caller& c : p.callers) {
    if (c.cancelled) continue;
    const bool shrank = p.limits_changed || p.is.made == creation::by_owner;
    if (c.part_of && shrank && p.overcommitted(*c.subpool, 1)) return p.play(act::cancel, which);
    if (c.part_of && minimums_leave_no_room(p, *c.subpool)) return p.play(act::cancel, which);
    ++which;
  }
  return false;
}

inline void recover(player& p) {
  p.play(act::resume);
  if (p.is.last_hooks_hang) outlast_hung_hooks(p);
  if (p.warming() > 0 && !p.pool.status().closed) audit_warm_up(p);
  p.play(act::end_upkeep);
  serve_all_that_can_be(p);
  if (!p.could_be_served(p.subpools[0])) p.play(act::mark_up);
  do {
    serve_all_that_can_be(p);
  } while (p.play(act::release) || end_batch_without_room(p) ||
           (!p.callers.empty() && p.play(act::add)));
  demand(p.callers.empty() && p.batches.empty(), "everyone is served in the end");
  if (!p.is.no_workers && !p.pool.status().closed) audit_idle_pool(p);
  p.play(act::close);
  run_until_quiet(p);
  demand(p.pool.capacity().size() == 0 && p.made == p.destroyed, "close empties the pool");
}

}  // namespace core_test
