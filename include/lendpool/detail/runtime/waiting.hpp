// The steps that blocking and asynchronous waits share. The caller does not hold the pool's lock.
#pragma once

#include <algorithm>
#include <stop_token>

#include "../../acquire_terms.hpp"
#include "../../time_limit.hpp"
#include "error_text.hpp"
#include "loans.hpp"

namespace lendpool::detail {

/// One call of an acquire form that has found no idle object.
struct acquire_request {
  time_limit limit;
  call_terms terms{};
  source_location site{};
  /// When the call took an object that its hooks then rejected, if it did. Its time runs from then.
  ticks started = long_ago;
};

/// Also gives the waiter the call's other terms.
LENDPOOL_NOINLINE inline void set_deadline(runtime& rt, waiter& w,
                                           const acquire_request& request) noexcept {
  const auto [kind, amount] = parts_of(request.limit);
  const bool may_sleep = kind == limit_kind::usual || kind == limit_kind::deadline || amount > 0;
  if (may_sleep) rt.settings.start_clock();
  if (request.terms.stop && request.terms.stop->stop_possible()) rt.state.share();
  w.since = rt.now();
  if (request.started != long_ago) {
    const pool_lock lock{rt.state};
    if (lock.core().timers().needs_clock()) {
      w.since = (std::min)(w.since, request.started + lock.core().rules().clock_lag);
    }
  }
  if (kind == limit_kind::deadline) {
    w.deadline = rt.settings.clock().from_user(amount);
  } else {
    w.deadline = after(w.since, kind == limit_kind::usual ? rt.settings.acquire_timeout() : amount);
  }
  w.can_wait = w.deadline > w.since;
  w.accepts_stale = kind == limit_kind::no_wait;
  w.urgent = request.terms.urgent;
  w.preference = request.terms.preference;
}

/// The limit for a further acquire in the same call as `w`, which `limit` began.
inline time_limit remaining_limit(const runtime& rt, const waiter& w, time_limit limit) noexcept {
  return w.can_wait ? time_limit{rt.settings.clock().to_user(w.deadline)} : limit;
}

LENDPOOL_NOINLINE inline void cancel_wait(runtime& rt, waiter& w) noexcept {
  rt.state.enter([&](pool_lock& lock) { lock.core().on_waiter().cancel(w, rt.now()); });
}

/// Runs the borrower's hooks on the slot that `w` was granted. If they fail, it must ask again.
LENDPOOL_NOINLINE inline bool accept_grant(runtime& rt, waiter& w,
                                           const source_location& site) noexcept {
  LENDPOOL_ASSERT(w.state == waiter_state::granted, "the waiter has a slot");
  slot& s = *w.given;
  // The time that its thread took to wake is no part of the loan.
  if (!w.is_async) s.proven_at.set(rt.now());
  if (!rt.hooks.validate(s, w)) return false;
  count_loan(rt, s, site, s.sampler.enabled() ? rt.now() - w.since : 0);
  return true;
}

/// Counts, describes and reports the failure of `w`.
LENDPOOL_NOINLINE inline acquire_error accept_failure(runtime& rt, waiter& w,
                                                      const source_location& site) noexcept {
  pool_lock lock{rt.state};
  const ticks now = rt.now();
  waiter_events::count_failure(w);
  count_wait(w, now);
  // In these pools a miss is routine, and must not allocate for its text.
  const policy_traits& traits = rt.settings.traits();
  const bool is_routine = w.accepts_stale && w.reason == errc::exhausted &&
                          (traits.single_thread || traits.creation != creation::by_jobs);
  acquire_error error = is_routine ? acquire_error{w.reason}
                                   : describe_failure(rt, lock, *w.subpool, w.reason, w.since, now);
  rt.executor->run_urgent_work(lock);
  lock.unlock();
  rt.reports.report({.kind = event_kind::acquire_failed,
                     .elapsed = to_duration(now - w.since),
                     .error = &error,
                     .where = site},
                    rt.settings.traits().keyed ? &w.subpool->home : nullptr);
  return error;
}

}  // namespace lendpool::detail
