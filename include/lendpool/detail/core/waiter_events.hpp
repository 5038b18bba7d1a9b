// Events of waiters: asking for an object, timing out and being cancelled.
#pragma once

#include <algorithm>
#include <cstdint>

#include "batch_gate.hpp"
#include "dispatcher.hpp"

namespace lendpool::detail {

class waiter_events {
 public:
  waiter_events(const pool_rules& rules, const pool_status& status, const capacity& slots,
                schedule& timers, notifier& waiters, inventory& objects, lending& loans,
                dispatcher& next) noexcept
      : rules_(rules),
        status_(status),
        capacity_(slots),
        schedule_(timers),
        notifier_(waiters),
        inventory_(objects),
        lending_(loans),
        dispatcher_(next),
        batches_(rules, slots, next) {}

  /// Where calls of `acquire_many` wait before they ask for their first object.
  batch_gate& batches() noexcept { return batches_; }

  /// Grants the waiter an object, gives it a job, fails it, or puts it to sleep.
  LENDPOOL_COLD void request(waiter& w, ticks now) noexcept {
    LENDPOOL_ASSERT(w.state == waiter_state::outside || w.state == waiter_state::woken,
                    "a waiter that asks is awake, and has no answer yet");
    subpool& p = *w.subpool;
    const bool newcomer = w.ticket == 0;
    if (newcomer) {
      w.ticket = ++last_ticket_ + (w.urgent ? 0 : ordinary_tickets);
      w.strict_order = w.is_async || w.urgent || rules_.strict_order;
      w.hold_until = end_of_slack(w);
    }
    w.alarm = forever;
    if (status_.closed || w.cancelled) {
      notifier_.fail(w, status_.closed ? errc::closed : errc::cancelled);
      return dispatcher_.dispatch(p, now);
    }

    const bool too_late = w.can_wait && now >= w.deadline && w.state == waiter_state::outside;
    if (too_late || !lending_.lend_to_caller(p, &w, w.accepts_stale, w.preference, now)) {
      enqueue(w, newcomer, now);
    }
    if ((w.queued() || w.state == waiter_state::outside) && now >= w.deadline) {
      mark_woken(w);
      return time_out(w, now);
    }
    if (w.state != waiter_state::asleep) return dispatcher_.dispatch(p, now);
    if (w.is_async) schedule_.add_deadline(w);
  }

  /// The waiter's thread is awake, so it needs no signal.
  static void mark_woken(waiter& w) noexcept {
    w.subpool->waiters.set_state(w, waiter_state::woken);
  }

  LENDPOOL_COLD void time_out(waiter& w, ticks now) noexcept {
    subpool& p = *w.subpool;
    w.timed_out = true;
    notifier_.fail(w, capacity_.reason_for_timeout(p, now - w.since));
    dispatcher_.dispatch(p, now);
  }

  LENDPOOL_COLD void cancel(waiter& w, ticks now) noexcept {
    w.cancelled = true;
    if (!w.queued()) return;
    notifier_.fail(w, errc::cancelled);
    dispatcher_.dispatch(*w.subpool, now);
  }

  /// Fails everyone who waits now, with `backend_failing`.
  void give_up_on(subpool& p) noexcept { notifier_.fail_all(p, errc::backend_failing); }
  /// No thread can keep the deadline of this sleeping waiter.
  void give_up_on(waiter& w) noexcept { notifier_.fail(w, errc::backend_failing); }

  /// The caller is about to be told of the waiter's failure.
  static void count_failure(const waiter& w) noexcept {
    LENDPOOL_ASSERT(w.state == waiter_state::failed, "only a waiter that failed is counted so");
    pool_counters& c = w.subpool->counters;
    if (w.timed_out) return void(++(w.can_wait ? c.timeouts : c.misses));
    switch (w.reason) {
      case errc::queue_full: ++c.rejected; break;
      case errc::cancelled: ++c.cancelled; break;
      case errc::closed: ++c.after_close; break;
      default: ++c.failed;
    }
  }

  /// Nobody will come for the answer that this waiter has.
  void withdraw(waiter& w, ticks now) noexcept {
    ++w.subpool->counters.cancelled;
    if (w.state != waiter_state::granted) return;
    inventory_.put_untimed(*w.given, now);
    dispatcher_.dispatch(*w.subpool, now);
  }

 private:
  /// A waiter can spare the time that even the slowest create would leave it. It can also spare a
  /// sixteenth of its timeout, if that leaves twice the usual time of a create.
  ticks end_of_slack(const waiter& w) const noexcept {
    if (!w.can_wait || w.deadline == forever) return forever;
    const ticks timeout = w.deadline - w.since;
    const ticks slowest = after(rules_.create_timeout, rules_.probes ? rules_.hook_timeout : 0);
    const ticks usual = w.subpool->supply.growth.create_time();
    const ticks small_part = (std::min)(timeout / 16, timeout - 2 * usual);
    return w.since + (std::max)({ticks{0}, timeout - (std::min)(slowest, timeout), small_part});
  }

  /// Even a caller that cannot wait joins the line for a moment, to start a create or a probe.
  void enqueue(waiter& w, bool newcomer, ticks now) noexcept {
    subpool& p = *w.subpool;
    // From here on every return goes through the lock, so this waiter cannot miss one.
    inventory_.recall(p, now);
    const std::size_t slots = status_.suspended ? 0 : capacity_.most_loans_of(p);
    if (newcomer && w.can_wait && capacity_.exceeds_max_waiters(p, p.waiters.size() + 1, slots)) {
      return notifier_.fail(w, errc::queue_full);
    }
    if (w.can_wait && now >= w.deadline) return;
    p.waiters.set_state(w, waiter_state::asleep);
    w.has_waited = w.can_wait;
    w.in_request = true;
    dispatcher_.dispatch(p, now);
    w.in_request = false;
    if (newcomer && w.queued() && !dispatcher_.accept_waiter(w)) {
      mark_woken(w);
      w.has_waited = false;
      notifier_.fail(w, errc::queue_full);
    }
  }

  /// The line is in the order of tickets, and those of urgent waiters are below this.
  static constexpr std::uint64_t ordinary_tickets = std::uint64_t{1} << 63;

  const pool_rules& rules_;
  const pool_status& status_;
  const capacity& capacity_;
  schedule& schedule_;
  notifier& notifier_;
  inventory& inventory_;
  lending& lending_;
  dispatcher& dispatcher_;
  batch_gate batches_;
  std::uint64_t last_ticket_ = 0;
};

}  // namespace lendpool::detail
