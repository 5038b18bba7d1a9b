// The core decides what a pool does. It has no threads, reads no clock and calls no hook. It takes
// an event and the time, and leaves jobs to run, waiters to signal and a time to be woken.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "job_events.hpp"
#include "loan_events.hpp"
#include "vacancy_events.hpp"
#include "waiter_events.hpp"

namespace lendpool::detail {

/// Owns the parts of the core, and takes the events that concern the whole pool. Each part uses
/// only those that are declared before it. The pool's lock guards everything here.
class state_machine {
 public:
  state_machine(cell_layout layout, lender* owner, threading mode, std::uint64_t seed) noexcept
      : mode_(mode), capacity_(rules_, jobs_, layout, owner), health_(notifier_, seed) {}

  // The other events.

  loan_events& on_loan() noexcept { return loan_events_; }
  waiter_events& on_waiter() noexcept { return waiter_events_; }
  job_events& on_job() noexcept { return job_events_; }
  vacancy_events on_vacancy() noexcept {
    return {rules_, status_, capacity_, dispatcher_.vacant(), inventory_, lending_, dispatcher_};
  }
  batch_gate& on_batch() noexcept { return waiter_events_.batches(); }

  // What the runtime must act on, and may ask.

  detail::effects& effects() noexcept { return effects_; }
  job_queue& jobs() noexcept { return jobs_; }
  detail::sweeper& sweeper() noexcept { return sweeper_; }
  detail::dispatcher& dispatcher() noexcept { return dispatcher_; }
  const schedule& timers() const noexcept { return schedule_; }
  const detail::capacity& capacity() const noexcept { return capacity_; }
  const pool_rules& rules() const noexcept { return rules_; }
  const pool_status& status() const noexcept { return status_; }
  const list<subpool>& subpools() const noexcept { return subpools_; }

  // Setting up.

  /// Returns false if memory has run out.
  bool preallocate(std::size_t slots) noexcept { return capacity_.preallocate(slots); }
  void release_vacant_slots() noexcept { capacity_.release_vacant_slots(); }
  void add(subpool& p) noexcept { subpools_.push_back(p); }
  void remove(subpool& p) noexcept {
    LENDPOOL_ASSERT(p.slots.size() == 0 && p.waiters.empty(), "only an empty subpool is removed");
    subpools_.erase(p);
    schedule_.forget(p);
    sweeper_.forget(p);
  }

  LENDPOOL_COLD void configure(const pool_rules& rules, ticks now) noexcept {
    if (!schedule_.needs_clock()) {
      // Nothing has been timed so far, so every loan and every idle spell starts now.
      for (subpool& p : subpools_) {
        inventory_.recall(p, now);
        for (slot& s : p.slots.leased()) {
          s.proven_at.set(now);
          s.is.loan_timed = false;
        }
        for (slot& s : p.slots.idle()) s.idle_since = now;
      }
    }
    rules_ = rules;
    schedule_.apply_rules();
    sweeper_.sweep_all(now);
  }

  /// Some key has been given this `max_idle`.
  void note_key_idle_limit(std::size_t max_idle, ticks now) noexcept {
    if (max_idle != unlimited && schedule_.note_key_idle_limit()) configure(rules_, now);
  }

  // Time.

  LENDPOOL_COLD void on_timer(ticks now) noexcept {
    const ticks due = (std::min)(schedule_.alarm_at(), now);
    schedule_.clear_alarm();
    watchdog_.check(mode_.has_punctual_timer() ? now - due : 0, now);
    waiter* first = schedule_.earliest_deadline();
    for (; first && first->deadline <= now; first = schedule_.earliest_deadline()) {
      waiter_events_.time_out(*first, now);
    }
    if (first) schedule_.wake_by(first->deadline);
    schedule_.take_alarmed([&](subpool& p) { dispatcher_.dispatch(p, now); });
    schedule_.sweep_due(now) ? sweeper_.sweep_all(now) : sweeper_.start_upkeep(now);
  }

  /// Sweeps now. Until `end_maintenance`, even a pool without workers may queue background jobs.
  /// `warm_up` names the subpool that it fills, and the number of objects that it wants.
  void begin_maintenance(subpool* warming_up, ticks now, std::size_t count = 1) noexcept {
    if (warming_up) {
      supply_state& supply = warming_up->supply;
      supply.warm_up_count = (std::max)(supply.warm_ups++ > 0 ? supply.warm_up_count : 0, count);
    }
    mode_.begin_maintenance();
    // Warming up one key must not cost as much as all keys.
    warming_up&& dispatcher_.has_arbiter() ? sweeper_.sweep(*warming_up, now)
                                           : schedule_.force_sweep(now);
    on_timer(now);
  }

  void end_maintenance(subpool* warming_up, ticks now) noexcept {
    mode_.end_maintenance();
    if (!warming_up) return;
    --warming_up->supply.warm_ups;
    // What the subpool claimed or kept for the sake of `warm_up` is free again.
    dispatcher_.dispatch(*warming_up, now);
  }

  // The owner's calls.

  /// No object of the origin that exists or is being made now is lent again.
  LENDPOOL_COLD void invalidate(origin& o, destroy_reason why, ticks now) noexcept {
    subpool& p = *o.subpool;
    inventory_.invalidate_objects(p, &o, why, now);
    // The jobs of all subpools are in the same lists, so those are searched only if need be.
    if (p.slots.count(slot_state::creating) + p.slots.under_test() > 0)
      inventory_.invalidate_jobs(&o, why);
    dispatcher_.dispatch(p, now);
  }

  LENDPOOL_COLD void invalidate_all(destroy_reason why, ticks now) noexcept {
    for (slot& s : dispatcher_.vacant().taken()) inventory_.invalidate(s, why);
    for (subpool& p : subpools_) inventory_.invalidate_objects(p, nullptr, why, now);
    inventory_.invalidate_jobs(nullptr, why);
    for (subpool& p : subpools_) dispatcher_.dispatch(p, now);
  }

  /// The origin's leases, which must have been invalidated, stop counting against `max_size`.
  void leave_leases_behind(origin& o, ticks now) noexcept {
    for (slot& s : o.subpool->slots.leased()) {
      if (s.origin == &o) capacity_.leave_behind(s);
    }
    dispatcher_.dispatch(*o.subpool, now);
  }

  /// Retires the objects that are idle, or in their upkeep. Returns how many there were.
  LENDPOOL_COLD std::size_t clear_idle(subpool& p, ticks now) noexcept {
    inventory_.recall(p, now);
    std::size_t cleared = 0;
    for (slot& s : p.slots.idle()) {
      cleared += s.is.invalidated ? 0 : 1;
      inventory_.invalidate(s, destroy_reason::invalidated);
    }
    dispatcher_.dispatch(p, now);
    return cleared;
  }

  /// Makes the subpool's counts of idle and leased slots exact. A dispatch must follow.
  void recall(subpool& p, ticks now) noexcept { inventory_.recall(p, now); }

  void suspend(ticks now) noexcept {
    status_.suspended = true;
    for (subpool& p : subpools_) inventory_.recall(p, now);
  }

  /// Anything may have happened to the backend meanwhile, so every object needs a probe.
  LENDPOOL_COLD void resume(ticks now) noexcept {
    status_.suspended = false;
    for (subpool& p : subpools_) {
      for (origin& o : p.origins) inventory_.suspect_all(o, now);
    }
    sweeper_.sweep_all(now);
  }

  LENDPOOL_COLD void close(ticks now) noexcept {
    status_.closed = true;
    effects_.note_change();
    for (subpool& p : subpools_) notifier_.fail_all(p, errc::closed);
    invalidate_all(destroy_reason::closed, now);
    schedule_.cancel_sweep();
    for (job& j : jobs_.running()) {
      if (j.kind != slot_state::destroying) jobs_.request_stop(j);
    }
  }

 private:
  pool_rules rules_;
  pool_status status_;
  threading_mode mode_;
  list<subpool> subpools_;
  detail::effects effects_;
  schedule schedule_{rules_, effects_};
  job_queue jobs_{effects_};
  detail::capacity capacity_;
  notifier notifier_{schedule_, effects_};
  health_monitor health_;
  inventory inventory_{rules_, status_, capacity_, jobs_, schedule_};
  watchdog watchdog_{rules_, status_, jobs_, schedule_, inventory_};
  job_starter starter_{rules_, status_, mode_, capacity_, jobs_, schedule_, notifier_, health_};
  lending lending_{rules_, status_, capacity_, schedule_, notifier_, inventory_, starter_};
  supplier supplier_{rules_, mode_, capacity_, notifier_, inventory_, starter_};
  detail::dispatcher dispatcher_{rules_,   status_,  capacity_, jobs_,     inventory_,
                                 starter_, lending_, supplier_, notifier_, effects_};
  detail::sweeper sweeper_{rules_,    status_,    subpools_, capacity_,   jobs_,
                           schedule_, inventory_, starter_,  dispatcher_, effects_};
  loan_events loan_events_{notifier_, health_, inventory_, lending_, dispatcher_};
  waiter_events waiter_events_{rules_,    status_,    capacity_, schedule_,
                               notifier_, inventory_, lending_,  dispatcher_};
  job_events job_events_{rules_,  status_,    capacity_, jobs_,       schedule_, notifier_,
                         health_, inventory_, lending_,  dispatcher_, sweeper_,  watchdog_};
};

}  // namespace lendpool::detail
