// Starts creates and probes, and sets the alarm for those that must wait.
#pragma once

#include <exception>

#include "attempts.hpp"
#include "capacity.hpp"
#include "health_monitor.hpp"
#include "threading_mode.hpp"

namespace lendpool::detail {

class job_starter {
 public:
  job_starter(const pool_rules& rules, const pool_status& status, const threading_mode& mode,
              capacity& slots, job_queue& jobs, schedule& timers, notifier& waiters,
              health_monitor& health) noexcept
      : rules_(rules),
        status_(status),
        mode_(mode),
        capacity_(slots),
        jobs_(jobs),
        schedule_(timers),
        notifier_(waiters),
        health_(health) {}

  /// Whether a job may start that no waiter has asked for.
  bool may_start_background_job() const noexcept {
    return !status_.suspended && mode_.can_run_background_jobs();
  }

  bool has_punctual_timer() const noexcept { return mode_.has_punctual_timer(); }
  attempt_planner attempts() const noexcept { return {rules_, jobs_}; }
  overdue_hooks overdue_on(const origin& o) const noexcept { return overdue_hooks_of(o, jobs_); }

  /// Waiters count on the create if it is `expected`. Returns false if memory has run out.
  LENDPOOL_COLD bool start_create(origin& o, bool expected, ticks now) noexcept {
    subpool& p = *o.subpool;
    const std::exception_ptr thrown = thrown_by([&] { p.slots.reserve_one_more(rules_.max_size); });
    slot* s = thrown ? nullptr : capacity_.allocate(o);
    s ? submit(*s, expected, false) : on_no_memory(o, thrown, now);
    return s != nullptr;
  }

  /// `kind` is `probing`, `keeping_alive` or `inspecting`.
  LENDPOOL_COLD void start_test(slot& s, slot_state kind, ticks now) noexcept {
    subpool_of(s).slots.move(s, kind);
    // A silent server must not swallow every slot, so one probe goes ahead of the others, unless
    // the origin has answered within the time that a probe takes.
    const origin& o = *s.origin;
    const bool canary = kind != slot_state::inspecting && mode_.probes_in_background() &&
                        now > after(o.health.answered_at(), o.probe_time.get());
    submit(s, true, canary);
  }

  /// Starts a probe that no caller waits for, if that is possible and no other is under way.
  bool try_probe_in_background(slot& s, ticks now) noexcept {
    if (!mode_.probes_in_background() || subpool_of(s).jobs.expected_probes > 0 ||
        overdue_on(*s.origin).late_probes > 0) {
      return false;
    }
    start_test(s, slot_state::probing, now);
    return true;
  }

  /// Has the subpool dispatched again at `when`.
  LENDPOOL_COLD void set_alarm(subpool& p, ticks when) noexcept {
    if (when == forever) return;
    schedule_.dispatch_on_alarm(p);
    schedule_.wake_by(when);
    waiter* w = mode_.timekeeper_of(p);
    if (!w || when >= w->alarm) return;
    w->alarm = when;
    if (w->state == waiter_state::asleep && !w->in_request) {
      notifier_.set_state(*w, waiter_state::woken);
    }
  }

 private:
  LENDPOOL_COLD void submit(slot& s, bool expected, bool canary) noexcept {
    const bool for_waiters =
        expected && (s.state == slot_state::creating || s.state == slot_state::probing);
    waiter* runner = for_waiters ? mode_.runner_of(s.state, subpool_of(s)) : nullptr;
    jobs_.push(s, expected, canary, runner);
    if (!runner) return;
    runner->given = &s;
    runner->ran_job = true;
    notifier_.set_state(*runner, waiter_state::working);
  }

  /// It counts as a failed create. `thrown` is from the storage's `reserve`, if that is the cause.
  LENDPOOL_COLD void on_no_memory(origin& o, const std::exception_ptr& thrown, ticks now) noexcept {
    subpool& p = *o.subpool;
    // An earlier failure that holds the user's exception must not be destroyed under the lock.
    if (const maybe_error& last = o.health.last_failure(); !last || !last->cause()) {
      maybe_error failure =
          thrown ? hook_failure("reserve", thrown) : failure_of("a slot", "cannot be allocated");
      o.health.exchange_failure(failure);
    }
    ++p.counters.create_failures;
    health_.on_failure(o, {.refused = true}, now);
    set_alarm(p, o.health.retry_at());
    // A waiter that runs its own create gets that create's failure at once.
    if (mode_.runner_of(slot_state::creating, p)) notifier_.fail_all(p, errc::backend_failing);
  }

  const pool_rules& rules_;
  const pool_status& status_;
  const threading_mode& mode_;
  capacity& capacity_;
  job_queue& jobs_;
  schedule& schedule_;
  notifier& notifier_;
  health_monitor& health_;
};

}  // namespace lendpool::detail
