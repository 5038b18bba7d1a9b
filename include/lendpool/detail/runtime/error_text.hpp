// The errors that callers get, with the pool's counts and the backend's last failure.
#pragma once

#include "../support/text.hpp"
#include "runtime.hpp"

namespace lendpool::detail {

LENDPOOL_COLD inline acquire_error fork_error(const runtime& rt) noexcept {
  acquire_error error{errc::closed};
  thrown_by([&] {
    text t;
    t.pool(rt.settings.current().name)
        << "closed: this is a forked child, and the objects are the parent's";
    error = {errc::closed, t.str()};
  });
  return error;
}

inline void describe_counts(text& t, const subpool& p, const state_machine& core, bool keyed) {
  t << " (size " << p.slots.size() << " of ";
  t.limit(core.capacity().limit_of(p));
  if (keyed) (t << ", all keys " << core.capacity().size() << " of ").limit(core.rules().max_size);
  t << ", idle " << p.slots.count(slot_state::idle) << ", leased "
    << p.slots.count(slot_state::leased) << ", creating " << p.slots.count(slot_state::creating)
    << ", probing " << p.slots.under_test() << ", destroying "
    << p.slots.count(slot_state::destroying) << ", stuck " << p.jobs.stuck << ", waiting "
    << p.waiters.size() << ")";
}

LENDPOOL_COLD inline void describe_origin(text& t, const origin& o, ticks since, ticks now) {
  const backend_health& health = o.health;
  const auto begin = [&]() -> text& {
    return o.subpool->router ? t << "; " << o.name << ": " : t << "; ";
  };
  if (health.mark() == owner_mark::down) begin() << "marked down";
  if (health.mark() == owner_mark::drained) begin() << "drained";
  if (health.unresponsive()) {
    begin() << (health.probe_overdue() ? "a probe" : "a create") << " has had no answer";
  }
  // A failure that ended before this call began would point to the wrong cause.
  if (health.last_failure() && (health.failures() > 0 || health.failed_at() >= since)) {
    begin() << "last failure " << to_duration(now - health.failed_at())
            << " ago: " << health.last_failure()->what();
  }
}

LENDPOOL_COLD inline void describe_holders(text& t, subpool& p, ticks now) {
  p.slots.sort_leases();
  const slot* s = p.slots.leased().front();
  for (int named = 0; s && named < 3; ++named, s = list<slot>::next(*s)) {
    t << (named == 0 ? "; longest holders: " : ", ") << s->site.get() << " for "
      << to_duration(now - s->proven_at.get());
  }
}

/// The newest failure of an origin that is still failing, or null.
inline const acquire_error* latest_failure(const subpool& p) noexcept {
  const backend_health* latest = nullptr;
  for (const origin& o : p.origins) {
    if (o.health.failures() == 0 || !o.health.last_failure()) continue;
    if (!latest || o.health.failed_at() > latest->failed_at()) latest = &o.health;
  }
  return latest ? &*latest->last_failure() : nullptr;
}

/// The error of a call that began at `since`. If memory has run out, it has only its reason.
LENDPOOL_COLD inline acquire_error describe_failure(runtime& rt, const pool_lock& lock, subpool& p,
                                                    errc reason, ticks since, ticks now) noexcept {
  state_machine& core = lock.core();
  const bool keyed = rt.settings.traits().keyed;
  acquire_error error{reason};
  core.recall(p, now);
  thrown_by([&] {
    text t;
    t.pool(rt.settings.current().name);
    if (keyed) t << p.home.name << ": ";
    t << to_string(reason) << " after " << to_duration(now - since);
    if (core.status().suspended) t << ", suspended";
    describe_counts(t, p, core, keyed);
    if (p.counters.created == 0 && p.slots.count(slot_state::creating) > 0) {
      t << "; no create has made an object yet";
    }
    for (const origin& o : p.origins) describe_origin(t, o, since, now);
    const acquire_error* no_thread = rt.executor->failure();
    if (no_thread) t << "; " << no_thread->what();
    if (reason == errc::exhausted && core.rules().leak_after != forever)
      describe_holders(t, p, now);
    const acquire_error* cause = no_thread ? no_thread : latest_failure(p);
    error = cause && reason == errc::backend_failing
                ? acquire_error{reason, t.str(), cause->cause(), cause->kind()}
                : acquire_error{reason, t.str()};
  });
  core.dispatcher().dispatch(p, now);
  return error;
}

}  // namespace lendpool::detail
