// Reads the core's counts. Everything here needs the pool's lock, and changes nothing.
#pragma once

#include <algorithm>

#include "../../stats.hpp"
#include "state_machine.hpp"

namespace lendpool::detail {

/// Calls `visit(slot&)` for each slot that is on loan.
template <class Visit>
void visit_leases(const subpool& p, Visit visit) {
  for (const slot& s : p.slots.leased()) visit(s);
  for (const slot& s : p.slots.cached()) {
    if (!s.in_cache.load(std::memory_order_relaxed)) visit(s);
  }
}

inline void add_counters_of(const subpool& p, pool_counters& into) noexcept {
  add_counters(p.counters, into);
  into.acquired += p.slots.loans();
}

LENDPOOL_NOINLINE inline void add_stats_of(const subpool& p, const state_machine& core,
                                           pool_stats& into) noexcept {
  add_counters_of(p, into);
  std::size_t leased = 0;
  visit_leases(p, [&](const slot& /*s*/) { ++leased; });
  into.size += p.slots.size();
  into.leased += leased;
  into.idle += p.slots.count(slot_state::idle) + p.slots.out() - leased;
  into.creating += p.slots.count(slot_state::creating);
  into.probing += p.slots.under_test();
  into.destroying += p.slots.count(slot_state::destroying);
  into.waiting += p.waiters.size() + p.jobs.run_by_waiters + p.batches.waiting;
  into.stuck += p.jobs.stuck;
  into.min_idle += p.limits.min_idle;
  into.backend_failing = into.backend_failing || core.capacity().is_failing(p);
}

/// The pool's limits and switches, with no counts.
inline pool_stats empty_stats(const state_machine& core) noexcept {
  pool_stats none;
  none.max_size = core.rules().max_size;
  none.max_idle = core.rules().max_idle;
  none.suspended = core.status().suspended;
  none.closed = core.status().closed;
  return none;
}

inline pool_stats stats_of(const state_machine& core) noexcept {
  pool_stats all = empty_stats(core);
  all.peak_size = core.capacity().peak_size();
  for (const subpool& p : core.subpools()) add_stats_of(p, core, all);
  return all;
}

/// One subpool alone, with its own limits.
inline pool_stats stats_of(const subpool& p, const state_machine& core) noexcept {
  pool_stats one = empty_stats(core);
  one.max_size = core.capacity().limit_of(p);
  one.max_idle = core.capacity().max_idle_of(p);
  one.peak_size = p.slots.peak_size();
  add_stats_of(p, core, one);
  return one;
}

/// Whether a `warm_up` for `count` objects has nothing left to wait for.
inline bool is_warm(const subpool& p, const state_machine& core, std::size_t count = 1) noexcept {
  const bool cannot_grow = core.capacity().is_full(p) && p.slots.objects() == p.slots.size();
  if (p.supply.warm_ups > 0) count = (std::min)(count, p.supply.warm_up_count);
  const bool has_enough =
      p.spare() >= p.limits.min_idle &&
      p.slots.objects() >= warm_up_target(count, core.capacity().max_idle_of(p));
  return p.slots.objects() > 0 && (has_enough || cannot_grow);
}

}  // namespace lendpool::detail
