// Events of jobs: one begins or ends.
#pragma once

#include <algorithm>
#include <cstddef>

#include "sweeper.hpp"
#include "watchdog.hpp"

namespace lendpool::detail {

class job_events {
 public:
  job_events(const pool_rules& rules, const pool_status& status, capacity& slots, job_queue& jobs,
             schedule& timers, notifier& waiters, health_monitor& health, inventory& objects,
             lending& loans, dispatcher& next, sweeper& upkeep, const watchdog& limits) noexcept
      : rules_(rules),
        status_(status),
        capacity_(slots),
        jobs_(jobs),
        schedule_(timers),
        notifier_(waiters),
        health_(health),
        inventory_(objects),
        lending_(loans),
        dispatcher_(next),
        sweeper_(upkeep),
        watchdog_(limits) {}

  /// Fills in `j` for the slot's job, which came from the queue or was given to `j.caller`.
  LENDPOOL_COLD void begin(job& j, slot& s, ticks now) noexcept {
    j.slot = &s;
    j.kind = s.state;
    watchdog_.start_timing(j, now);
    j.generation = s.origin->generation;
    jobs_.begin(j);
    // A closed pool needs the timer only to let queued destroys pass those that hang.
    if (!status_.closed || jobs_.first_queued_destroy()) schedule_.wake_by(j.next_look(now));
    // The router may give a first create less time.
    if (subpool& p = subpool_of(s); p.router && j.kind == slot_state::creating) {
      dispatcher_.review_routes(p, now);
    }
  }

  /// A create has made its object, and goes on to probe it.
  void begin_first_probe(job& j, ticks now) noexcept {
    if (j.stuck) return;
    const bool has_limit = j.overdue_at < j.deadline;
    j.first_probe_at = now;
    j.deadline = after(now, rules_.hook_timeout);
    j.overdue_at = has_limit ? (std::min)(j.overdue_at, j.deadline) : j.deadline;
    schedule_.wake_by(j.deadline);
  }

  LENDPOOL_COLD void created(job& j, ticks now) noexcept {
    slot& s = *j.slot;
    subpool& p = subpool_of(s);
    end(j, now);
    ++p.counters.created;
    if (!s.is.invalidated) ++p.supply.objects_made;
    p.supply.failed_probes_in_a_row = 0;
    p.supply.growth.on_created((std::min)(now - j.started, rules_.create_timeout), now);
    s.created_at = s.idle_since = now;
    s.brand_new = true;
    health_.on_created(s, now);
    inventory_.grow_cache(p, now);
    deliver(j, s.origin->generation, now);
    dispatcher_.dispatch(p, now);
  }

  /// With `has_object`, the factory made an object that then failed `restore` or its first probe.
  /// `failure` may be swapped with an earlier one, which the caller destroys after unlocking.
  LENDPOOL_COLD void create_failed(job& j, bool has_object, maybe_error& failure,
                                   ticks now) noexcept {
    slot& s = *j.slot;
    subpool& p = subpool_of(s);
    origin& o = *s.origin;
    // This create only tested whether a healthy backend answers. A prompt refusal is an answer.
    const bool only_asked = !s.is.expected && !j.overdue && !has_object && o.health.healthy();
    end(j, now);
    // A create that began before an invalidation says nothing about the origin as it is now.
    const bool current = !s.is.invalidated && !status_.closed && !only_asked;
    const bool conclusive = !j.cut_short(now);
    // An endpoint that used up its caller's time must still make way for the others.
    const bool makes_way = !conclusive && p.router && !j.caller->cancelled;
    if (has_object) {
      ++p.counters.created;
      s.created_at = now;
      retire_failed(s);
    } else {
      capacity_.free(s);
    }
    if (!status_.closed) ++p.counters.create_failures;
    if (current && (conclusive || makes_way)) {
      const failure_kind kind = failure ? failure->kind() : failure_kind::unclassified;
      o.health.exchange_failure(failure);
      o.health.on_create_refused(!j.overdue);
      const bool refused = !has_object && !j.overdue && conclusive;
      health_.on_failure(o, {kind, refused, conclusive}, now);
      if (conclusive && j.caller && p.all_origins_failed() && kind != failure_kind::transient) {
        notifier_.fail(*j.caller, errc::backend_failing);
      }
    }
    dispatcher_.dispatch(p, now);
  }

  /// A probe or an inspection has ended.
  LENDPOOL_COLD void tested(job& j, bool passed, ticks now) noexcept {
    slot& s = *j.slot;
    subpool& p = subpool_of(s);
    end(j, now);
    if (j.kind == slot_state::inspecting) {
      passed ? inventory_.put(s, now) : inventory_.retire(s, destroy_reason::evicted);
    } else if (++p.counters.probes; passed) {
      p.supply.failed_probes_in_a_row = 0;
      if (!s.is.invalidated) s.origin->service.on_work(now);
      deliver(j, j.generation, now);
    } else {
      ++p.supply.failed_probes_in_a_row;
      retire_failed(s);
      if (!s.is.invalidated && !j.cut_short(now)) inventory_.suspect_all(*s.origin, now);
    }
    dispatcher_.dispatch(p, now);
    sweeper_.start_upkeep(now);
  }

  LENDPOOL_COLD void destroyed(job& j, ticks now) noexcept {
    slot& s = *j.slot;
    subpool& p = subpool_of(s);
    end(j, now);
    inventory_.on_destroyed(s);
    dispatcher_.dispatch(p, now);
  }

 private:
  LENDPOOL_COLD void end(job& j, ticks now) noexcept {
    LENDPOOL_ASSERT(j.slot->state == j.kind, "a slot keeps its state while its job runs");
    jobs_.end(j);
    if (j.kind == slot_state::creating) capacity_.on_create_ended();
    if (j.caller) lending_.requeue(*j.caller, now);
    // The objects that were made in this job's place may now be too many.
    // Keep-alive probes may have waited for it, too.
    if (j.overdue) schedule_.sweep_by(now);
  }

  /// An object that has just been proven goes straight to the oldest waiter.
  LENDPOOL_COLD void deliver(job& j, std::uint32_t generation, ticks now) noexcept {
    slot& s = *j.slot;
    s.generation = generation;
    s.proven_at.set(now);
    s.origin->health.on_answer(now);
    watchdog::learn_from(j, now);
    waiter* w = j.caller ? j.caller : subpool_of(s).waiters.oldest();
    if (inventory_.retire_if_unfit(s, now)) return;
    w && !status_.suspended ? lending_.hand_over(s, *w, now) : inventory_.put(s, now);
  }

  void retire_failed(slot& s) noexcept {
    inventory_.retire(s, status_.closed ? destroy_reason::closed : destroy_reason::probe_failed);
  }

  const pool_rules& rules_;
  const pool_status& status_;
  capacity& capacity_;
  job_queue& jobs_;
  schedule& schedule_;
  notifier& notifier_;
  health_monitor& health_;
  inventory& inventory_;
  lending& lending_;
  dispatcher& dispatcher_;
  sweeper& sweeper_;
  const watchdog& watchdog_;
};

}  // namespace lendpool::detail
