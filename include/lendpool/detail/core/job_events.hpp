// Events of jobs: one begins, ends or takes too long.
#pragma once

#include <algorithm>
#include <cstddef>

#include "sweeper.hpp"

namespace lendpool::detail {

class job_events {
 public:
  job_events(const pool_rules& rules, const pool_status& status, capacity& slots, job_queue& jobs,
             schedule& timers, notifier& waiters, health_monitor& health, inventory& objects,
             lending& loans, dispatcher& next, sweeper& upkeep) noexcept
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
        sweeper_(upkeep) {}

  /// Fills in `j` for the slot's job, which came from the queue or was given to `j.caller`.
  LENDPOOL_COLD void begin(job& j, slot& s, ticks now) noexcept {
    const bool creates = s.state == slot_state::creating;
    j.slot = &s;
    j.kind = s.state;
    j.started = now;
    j.deadline = after(now, creates ? rules_.create_timeout : rules_.hook_timeout);
    j.overdue_at = (std::min)(j.deadline, after(now, subpool_of(s).supply.growth.patience()));
    j.generation = s.origin->generation;
    j.is_retry = !s.origin->health.healthy();
    jobs_.begin(j);
    // A closed pool needs the timer only to let queued destroys pass those that hang.
    if (!status_.closed || jobs_.first_queued_destroy()) schedule_.wake_by(j.overdue_at);
  }

  /// A create has made its object, and goes on to probe it.
  void begin_first_probe(job& j, ticks now) noexcept {
    if (j.stuck) return;
    j.deadline = after(now, rules_.hook_timeout);
    j.overdue_at = (std::min)(j.overdue_at, j.deadline);
    schedule_.wake_by(j.deadline);
  }

  LENDPOOL_COLD void created(job& j, ticks now) noexcept {
    slot& s = *j.slot;
    subpool& p = subpool_of(s);
    end(j, now);
    ++p.counters.created;
    ++p.supply.objects_made;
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
    end(j, now);
    // A create that began before an invalidation says nothing about the origin as it is now.
    const bool current = !s.is.invalidated && !status_.closed;
    const bool conclusive = !j.cut_short(now);
    // An endpoint that used up its caller's time must still make way for the others.
    const bool makes_way = !conclusive && p.router && !j.caller->cancelled;
    if (has_object) {
      ++p.counters.created;
      s.created_at = now;
      retire_unproven(s);
    } else {
      capacity_.free(s);
    }
    if (!status_.closed) ++p.counters.create_failures;
    if (current && (conclusive || makes_way)) {
      o.health.exchange_failure(failure);
      o.health.on_create_refused(!j.overdue);
      health_.on_failure(o, now, conclusive);
      if (conclusive && j.caller && p.all_origins_failed()) {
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
      deliver(j, j.generation, now);
    } else {
      ++p.supply.failed_probes_in_a_row;
      retire_unproven(s);
      if (!s.is.invalidated && !j.cut_short(now)) inventory_.suspect_all(*s.origin, now);
    }
    dispatcher_.dispatch(p, now);
    sweeper_.start_upkeep(now);
  }

  LENDPOOL_COLD void destroyed(job& j, ticks now) noexcept {
    slot& s = *j.slot;
    subpool& p = subpool_of(s);
    end(j, now);
    ++p.counters.destroyed;
    ++p.counters.destroyed_by_reason[static_cast<std::size_t>(s.reason)];
    capacity_.free(s);
    dispatcher_.dispatch(p, now);
  }

  /// Marks the jobs that have become overdue or stuck, and sets the alarm for the next such time.
  LENDPOOL_COLD void check_deadlines(ticks now) noexcept {
    for (job& j : jobs_.running()) {
      if (!j.overdue && now >= j.overdue_at) on_overdue(j, now);
      if (!j.stuck && now >= j.deadline) {
        jobs_.mark_stuck(j);
        schedule_.dispatch_on_alarm(subpool_of(*j.slot));
      }
      if (!j.stuck) schedule_.wake_by(j.overdue ? j.deadline : j.overdue_at);
    }
  }

 private:
  LENDPOOL_COLD void end(job& j, ticks now) noexcept {
    LENDPOOL_ASSERT(j.slot->state == j.kind, "a slot keeps its state while its job runs");
    jobs_.end(j);
    if (j.kind == slot_state::creating) capacity_.on_create_ended();
    if (j.caller) lending_.requeue(*j.caller, now);
    // The objects that were made in this job's place may now be too many.
    if (j.stuck || j.left_behind) schedule_.sweep_by(now);
  }

  /// An object that has just been proven goes straight to the oldest waiter.
  LENDPOOL_COLD void deliver(job& j, std::uint32_t generation, ticks now) noexcept {
    slot& s = *j.slot;
    s.generation = generation;
    s.proven_at.set(now);
    s.origin->health.on_answer(now);
    waiter* w = j.caller ? j.caller : subpool_of(s).waiters.oldest();
    if (inventory_.retire_if_unfit(s, now)) return;
    w && !status_.suspended ? lending_.hand_over(s, *w, now) : inventory_.put(s, now);
  }

  void retire_unproven(slot& s) noexcept {
    inventory_.retire(s, status_.closed ? destroy_reason::closed : destroy_reason::probe_failed);
  }

  void on_overdue(job& j, ticks now) noexcept {
    origin& o = *j.slot->origin;
    subpool& p = *o.subpool;
    jobs_.mark_overdue(j);
    schedule_.dispatch_on_alarm(p);
    if (j.slot->is.invalidated || status_.closed) return;

    if (j.kind == slot_state::creating) {
      o.health.on_create_overdue(now, p.supply.growth.patience(), j.is_retry);
    } else if (j.kind == slot_state::probing || j.kind == slot_state::keeping_alive) {
      // The probes of the origin's other objects would hang too.
      o.health.on_probe_overdue();
      inventory_.recall(p, now);
      for (slot& s : p.slots.idle()) {
        if (s.state == slot_state::idle && s.origin == &o &&
            !inventory_.is_proven(s, now, rules_.probe_after)) {
          inventory_.retire(s, destroy_reason::silent);
        }
      }
    }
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
};

}  // namespace lendpool::detail
