// The owner's calls on a running pool: new settings, upkeep and questions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "../core/statistics.hpp"
#include "error_text.hpp"

namespace lendpool::detail {

/// Passes the current settings on to the core. It needs the lock, unless the pool is being built.
LENDPOOL_COLD inline void apply_settings(runtime& rt) noexcept {
  state_machine& core = rt.state.core();
  if (subpool* only = rt.settings.traits().keyed ? nullptr : core.subpools().front()) {
    only->limits = {.min_idle = rt.settings.current().min_idle,
                    .max_idle = rt.settings.current().max_idle};
  }
  const pool_rules rules = rt.settings.publish({.observer = rt.reports.observes_loans(),
                                                .meter = rt.reports.is_metering(),
                                                .sweeps = rt.executor->is_autonomous()});
  core.configure(rules, rt.now());
}

/// Calls `change(state_machine&)` under the lock and then reports `kind`, unless the pool is
/// closed.
template <class Change>
LENDPOOL_NOINLINE void control(runtime& rt, event_kind kind, Change change) {
  const auto alive = new_reference(rt.state.owner());
  bool changed = false;
  rt.state.enter([&](pool_lock& lock) {
    if (lock.core().status().closed) return;
    change(lock.core());
    changed = true;
  });
  if (changed) rt.reports.report({.kind = kind});
}

/// Calls `change(live_settings&)` under the lock, and applies the result.
template <class Change>
void change_settings(runtime& rt, Change change) {
  control(rt, event_kind::reconfigured, [&](state_machine& /*core*/) {
    change(rt.settings);
    apply_settings(rt);
  });
}

/// Returns `read(live_settings&)`. In the child of a fork, nothing can be changing the settings.
template <class Read>
auto read_settings_of(runtime& rt, Read read) {
  std::optional<decltype(read(rt.settings))> copy;
  rt.state.enter([&](pool_lock& /*lock*/) { copy = read(rt.settings); });
  return copy ? *std::move(copy) : read(rt.settings);
}

inline void run_background_work(runtime& rt, pool_lock& lock) noexcept {
  while (rt.executor->run_one(lock)) {
  }
}

LENDPOOL_NOINLINE inline void maintain(runtime& rt) noexcept {
  rt.state.enter([&](pool_lock& lock) {
    state_machine& core = lock.core();
    core.begin_maintenance(nullptr, rt.now());
    // A pool whose objects expire as fast as they are made must not keep its caller for ever.
    std::size_t budget = 8 + 4 * core.capacity().size();
    for (const subpool& p : core.subpools()) budget += 2 * p.limits.min_idle;
    while (budget-- > 0 && rt.executor->run_one(lock)) {
    }
    core.end_maintenance(nullptr, rt.now());
    run_background_work(rt, lock);
  });
}

/// Returns when the subpool is warm, or else why it is not.
inline std::optional<errc> wait_until_warm(runtime& rt, pool_lock& lock, subpool& p,
                                           std::size_t count, std::uint64_t earlier_failures,
                                           ticks deadline) noexcept {
  state_machine& core = lock.core();
  for (const ticks started = rt.now();;) {
    core.dispatcher().dispatch(p, rt.now());
    if (core.status().closed) return errc::closed;
    if (is_warm(p, core, count)) return std::nullopt;
    if (p.counters.create_failures != earlier_failures && p.has_failed_for_now()) {
      return errc::backend_failing;
    }
    if (rt.now() <= deadline && rt.executor->run_one(lock)) continue;
    if (rt.now() >= deadline) return core.capacity().reason_for_timeout(p, rt.now() - started);
    // If no worker keeps time, this thread must.
    const ticks timer = rt.executor->is_autonomous() ? forever : core.timers().wake_at();
    rt.state.wait_for_progress(lock, (std::min)(deadline, timer));
    if (rt.now() >= timer) core.on_timer(rt.now());
    if (rt.executor->has_no_thread()) return errc::backend_failing;
  }
}

LENDPOOL_NOINLINE inline maybe_error warm_up(runtime& rt, subpool& p, std::size_t count,
                                             duration timeout) noexcept {
  const auto alive = new_reference(rt.state.owner());
  pool_lock lock{rt.state};
  const ticks started = rt.now();
  const std::uint64_t failures = p.counters.create_failures;
  const ticks deadline = p.supply.warm_up_deadline = after(started, timeout.nanoseconds());
  lock.core().begin_maintenance(&p, started, count);
  const std::optional<errc> reason = wait_until_warm(rt, lock, p, count, failures, deadline);
  lock.core().end_maintenance(&p, rt.now());
  maybe_error error;
  if (reason) error = describe_failure(rt, lock, p, *reason, started, rt.now());
  run_background_work(rt, lock);
  return error;
}

LENDPOOL_NOINLINE inline std::size_t clear_idle(runtime& rt) noexcept {
  std::size_t cleared = 0;
  rt.state.enter([&](pool_lock& lock) {
    for (subpool& p : lock.core().subpools()) cleared += lock.core().clear_idle(p, rt.now());
  });
  return cleared;
}

/// Calls `visit(holder)` under the lock, for each lease.
template <class Visit>
void visit_holders(runtime& rt, Visit visit) {
  rt.state.enter([&](pool_lock& lock) {
    const bool timed = lock.core().timers().needs_clock();
    const ticks now = rt.now();
    for (const subpool& p : lock.core().subpools()) {
      visit_leases(p, [&](const slot& s) {
        visit(holder{s.site.get(), to_duration(timed ? now - s.proven_at.get() : 0)});
      });
    }
  });
}

}  // namespace lendpool::detail
