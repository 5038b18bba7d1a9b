// The driver: an acquire that has found nothing idle.
#pragma once

#include <algorithm>

#include "driver.hpp"

namespace lendpool::detail {

slot* driver::wait_for_slot(lane& l, const request& r, maybe_error& error) noexcept {
  const pin pinned{*this};
  blocked_waiter w{clock_};
  w.lane = &l;
  set_deadline(w, r);
  const std::stop_callback on_stop{r.stop ? *r.stop : std::stop_token{}, [&] { cancel(w); }};
  for (await(w, r); w.state == waiter::status::granted; await(w, r)) {
    if (accept(w, r.site)) return w.given;
  }
  error = refuse(w, r.site);
  return nullptr;
}

/// Returns when the waiter is granted or has failed.
LENDPOOL_COLD inline void driver::await(blocked_waiter& w, const request& r) noexcept {
  using status = waiter::status;
  step locked{*this};
  for (;;) {
    if (w.state == status::outside || w.state == status::woken) core_.request(w, now());

    if (w.state == status::asleep || w.signalled) {
      const ticks until = (std::min)(w.deadline, w.alarm);
      if (!has_workers_) destroy_queued(locked);
      locked.unlock();
      const bool signalled = clock_.sleep(w.bell, until);
      if (signalled && w.settled && w.state != status::working) {
        w.signalled = false;
        return;
      }
      locked.lock();
      if (w.state == status::asleep) {
        core_.rouse(w);
      } else if (!signalled) {
        // The signal is on its way, and must not find this waiter gone.
        locked.unlock();
        clock_.sleep(w.bell, forever);
        locked.lock();
      }
      w.signalled = false;
    }

    if (w.state == status::working) run_job(locked, *w.given, &w, r.stop);
    if (!has_workers_ && destroy_queued(locked) && w.timed_out && !w.patient) {
      // With no workers, the slot that was missing had only to be freed.
      w.state = status::outside;
      w.timed_out = false;
    }
    if (!w.signalled && (w.state == status::granted || w.state == status::failed)) return;
  }
}

LENDPOOL_NOINLINE inline void driver::set_deadline(waiter& w, const request& r) noexcept {
  w.since = now();
  if (r.started != long_ago) {
    const step locked{*this};
    if (core_.keeps_time()) w.since = (std::min)(w.since, r.started + core_.rules().slack);
  }
  const ticks limit = r.kind == limit_kind::usual ? acquire_timeout() : r.limit;
  w.deadline = r.kind == limit_kind::deadline ? clock_.from_user(limit) : after(w.since, limit);
  w.patient = w.deadline > w.since;
  w.lenient = r.kind == limit_kind::none;
}

LENDPOOL_NOINLINE inline void driver::cancel(waiter& w) noexcept {
  if (forked()) return;
  const step locked{*this};
  core_.cancel(w, now());
}

LENDPOOL_NOINLINE inline bool driver::accept(waiter& w, const source_location& site) noexcept {
  slot& s = *w.given;
  if (!vet(s, w)) return false;
  count_loan(s, site, s.until_watched != 0 ? now() - w.since : 0);
  return true;
}

inline bool driver::confirm(waiter& w) noexcept {
  step locked{*this};
  slot& s = *w.given;
  if (!s.is.doomed) return true;
  discard_locked(locked, s, s.reason, &w);
  return false;
}

LENDPOOL_NOINLINE inline acquire_error driver::refuse(waiter& w,
                                                      const source_location& site) noexcept {
  step locked{*this};
  const ticks time = now();
  pool_counters& c = w.lane->counters;
  ++(w.timed_out                    ? (w.patient ? c.timeouts : c.misses)
     : w.reason == errc::queue_full ? c.rejected
     : w.reason == errc::cancelled  ? c.cancelled
     : w.reason == errc::closed     ? c.after_close
                                    : c.failed);
  acquire_error error = describe(*w.lane, w.reason, w.since, time);
  if (!has_workers_) destroy_queued(locked);
  locked.unlock();
  report({.kind = event_kind::acquire_failed,
          .elapsed = to_duration(time - w.since),
          .error = &error,
          .where = site},
         keyed_ ? &w.lane->home : nullptr);
  return error;
}

inline void driver::withdraw(waiter& w) noexcept {
  const step locked{*this};
  ++w.lane->counters.cancelled;
  if (w.state == waiter::status::granted) core_.unclaim(*w.given, now());
}

}  // namespace lendpool::detail
