// The steps of a loan that does not wait, from its acquire to the end of its lease. The caller does
// not hold the pool's lock.
#pragma once

#include <algorithm>
#include <cstdint>
#include <exception>
#include <stop_token>

#include "runtime.hpp"

namespace lendpool::detail {

/// The time for a loan or a return under the lock: no more exact than the core needs.
inline ticks time_for_loan(const runtime& rt, state_machine& core, const subpool& p) noexcept {
  if (!core.dispatcher().is_uncontended(p)) return rt.now();
  return core.timers().needs_clock() ? rt.settings.coarse_time() : 0;
}

LENDPOOL_NOINLINE inline void return_unused(runtime& rt, slot& s) noexcept {
  const pool_lock lock{rt.state};
  lock.core().on_loan().release_unused(s, time_for_loan(rt, lock.core(), subpool_of(s)));
}

/// Whether a hit may lend this cached slot. It was fit to lend when it was cached, and whatever
/// changes that recalls it. So only time and use can have made it unfit.
LENDPOOL_INLINE bool accept_cached(const runtime& rt, slot& s) noexcept {
  // The core makes an object's last loan, so that its return retires it.
  if (rarely(s.uses.get() + 1 >= rt.settings.max_uses())) return false;
  if (s.hit_until == forever) return true;
  const ticks now = rt.settings.coarse_time();
  if (rarely(now > s.hit_until)) return false;
  s.proven_at.set(now);
  return true;
}

/// Has the core lend an idle object. Returns null if the caller would have to wait.
LENDPOOL_FLAT inline slot* take_idle(runtime& rt, const pool_lock& lock, subpool& p,
                                     bool accepts_stale,
                                     const void* preference = nullptr) noexcept {
  return lock.core().on_loan().take(p, accepts_stale, time_for_loan(rt, lock.core(), p),
                                    preference);
}

/// The same, after trying a hit under `caching::in_storage`.
template <class Storage>
LENDPOOL_INLINE slot* take_from_storage(runtime& rt, subpool& p, bool accepts_stale) noexcept {
  const pool_lock lock{rt.state};
  if (slot* s = p.slots.take_cached<Storage>(); usually(s)) {
    if (usually(accept_cached(rt, *s))) return s;
    lock.core().on_loan().release_chosen(*s, rt.now());
  }
  return take_idle(rt, lock, p, accepts_stale);
}

LENDPOOL_NOINLINE inline void begin_sample(runtime& rt, slot& s, ticks waited) noexcept {
  if (!rt.reports.observes_loans()) {
    if (!rt.reports.is_metering()) return;
    // The loan may have been timed with the coarse clock.
    s.proven_at.set(rt.now());
  }
  rt.reports.report({.kind = event_kind::acquired,
                     .elapsed = to_duration(waited),
                     .where = s.site.get(),
                     .weight = s.sampler.weight()},
                    s.origin);
}

LENDPOOL_NOINLINE inline void end_sample(runtime& rt, slot& s) noexcept {
  const bool times_returns = rt.settings.times_returns();
  if (times_returns) s.idle_since = rt.settings.coarse_time();
  unsigned gap = s.sampler.weight();
  if (rt.reports.observes_loans() || rt.reports.is_metering()) {
    const ticks held = std::max<ticks>(rt.now() - s.proven_at.get(), 0);
    rt.reports.report({.kind = event_kind::released,
                       .elapsed = to_duration(held),
                       .where = s.site.get(),
                       .weight = s.sampler.weight()},
                      s.origin);
    // Timing a loan costs several hits, so while loans are short, ever fewer are timed. The gap
    // varies, or a workload that repeats itself could have the same step sampled each time.
    const bool thin_out = !rt.reports.observes_loans() && !times_returns && held < 10'000;
    const auto scatter = static_cast<unsigned>((s.uses.get() * 0x9e3779b97f4a7c15) >> 58);
    gap = thin_out ? (std::min)(2 * gap + 1, 255 - scatter) : 1;
  }
  s.sampler.end_sample(static_cast<std::uint8_t>(gap));
}

/// Counts a loan in its slot. Returns whether `begin_sample` must follow.
LENDPOOL_INLINE bool note_loan(slot& s, const source_location& site) noexcept {
  s.uses.set(s.uses.get() + 1);
  s.site.set(site);
  return s.sampler.begin_loan();
}

/// Both steps.
LENDPOOL_INLINE void count_loan(runtime& rt, slot& s, const source_location& site,
                                ticks waited) noexcept {
  if (rarely(note_loan(s, site))) begin_sample(rt, s, waited);
}

/// A closed pool may have no worker left, so the returning thread destroys the object. If that was
/// the last object of a pool that is gone, the runtime is deleted when `lock` ends.
/// Inside another destroy it only queues the object, so that a chain of leases takes no stack.
inline void destroy_if_closed(runtime& rt, pool_lock& lock, slot& s) noexcept {
  if (!lock.core().status().closed || rt.state.in_jobs().include_this_thread()) return;
  rt.executor->destroy_now(lock, s);
}

LENDPOOL_FLAT inline void return_to_core(runtime& rt, pool_lock& lock, slot& s) noexcept {
  lock.core().on_loan().release(s, time_for_loan(rt, lock.core(), subpool_of(s)));
  destroy_if_closed(rt, lock, s);
}

LENDPOOL_NOINLINE inline void return_to_core(runtime& rt, slot& s) noexcept {
  pool_lock lock{rt.state};
  return_to_core(rt, lock, s);
}

/// The return in a pool without thread caches.
template <class Storage>
LENDPOOL_INLINE void return_to_storage(runtime& rt, subpool& p, slot& s) noexcept {
  pool_lock lock{rt.state};
  if (rarely(!p.slots.put_cached<Storage>(s))) return_to_core(rt, lock, s);
}

/// If the slot had been granted to `w`, that waiter goes back in line.
LENDPOOL_COLD inline void discard(runtime& rt, pool_lock& lock, slot& s, destroy_reason why,
                                  waiter* w = nullptr) noexcept {
  lock.core().on_loan().discard(s, why, w, rt.now());
  // A detached object has only its moved-from shell left, and its slot should be free at once.
  why == destroy_reason::detached ? rt.executor->destroy_now(lock, s)
                                  : destroy_if_closed(rt, lock, s);
}

LENDPOOL_COLD inline void discard(runtime& rt, slot& s, destroy_reason why,
                                  waiter* w = nullptr) noexcept {
  pool_lock lock{rt.state};
  discard(rt, lock, s, why, w);
}

/// `activate` or `check` has rejected the object, or has thrown.
template <bool HasBackend>
LENDPOOL_COLD void reject(runtime& rt, slot& s, const char* hook, const std::exception_ptr& thrown,
                          waiter* w) noexcept {
  const auto alive = new_reference(rt.state.owner());
  maybe_error failure = hook_failure(hook, thrown);
  rt.reports.report({.kind = event_kind::hook_failed, .error = &*failure, .hook = hook}, s.origin);
  pool_lock lock{rt.state};
  if constexpr (HasBackend) {
    lock.core().on_loan().check_failed(s, failure, w, rt.now());
  } else {
    // There is no backend to blame, or to back off from.
    lock.core().on_loan().discard(s, destroy_reason::check_failed, w, rt.now());
  }
  destroy_if_closed(rt, lock, s);
}

LENDPOOL_COLD inline void note_first_check_passed(runtime& rt, slot& s) noexcept {
  const pool_lock lock{rt.state};
  lock.core().on_loan().first_check_passed(s, rt.now());
}

/// The context of a hook that runs on the borrower's thread.
inline context borrower_context(const runtime& rt) noexcept {
  const ticks limit = rt.settings.hook_timeout();
  if (limit == forever) return {};
  const ticks deadline = after(rt.settings.coarse_time(), limit);
  return context{rt.settings.clock().to_user(deadline)};
}

inline bool has_overrun(const runtime& rt, const context& c) noexcept {
  return c.deadline() != context{}.deadline() &&
         rt.settings.clock().to_user(rt.settings.coarse_time()) > c.deadline();
}

}  // namespace lendpool::detail
