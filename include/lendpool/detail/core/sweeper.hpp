// Visits the slots when a sweep is due. It retires what has expired, finds leaks, and starts the
// keep-alive probes and inspections.
#pragma once

#include <cstddef>

#include "dispatcher.hpp"

namespace lendpool::detail {

class sweeper {
 public:
  sweeper(const pool_rules& rules, const pool_status& status, const list<subpool>& subpools,
          const capacity& slots, const job_queue& jobs, schedule& timers, inventory& objects,
          job_starter& starter, dispatcher& next, effects& out) noexcept
      : rules_(rules),
        status_(status),
        subpools_(subpools),
        capacity_(slots),
        jobs_(jobs),
        schedule_(timers),
        inventory_(objects),
        starter_(starter),
        dispatcher_(next),
        effects_(out) {}

  LENDPOOL_COLD void sweep_all(ticks now) noexcept {
    for (subpool& p : subpools_) inventory_.recall(p, now);
    const bool inspect = schedule_.begin_sweep(capacity_.size(), now);
    if (status_.closed) return;
    for (subpool& p : subpools_) sweep_recalled(p, now, inspect);
    start_upkeep(now);
  }

  /// Sweeps one subpool, and leaves the sweep timer running.
  void sweep(subpool& p, ticks now) noexcept {
    inventory_.recall(p, now);
    sweep_recalled(p, now, false);
    start_upkeep(now);
  }

  /// Starts the next inspection or keep-alive probe. They run one at a time, so that most objects
  /// stay ready to lend.
  LENDPOOL_COLD void start_upkeep(ticks now) noexcept {
    if (status_.closed || !starter_.may_start_background_job()) return;
    for (subpool& p : upkeep_due_) {
      while (p.slots.upkeep_cursor() && !jobs_.upkeep_busy() && p.jobs.canaries == 0) {
        advance_upkeep(p, now);
      }
      if (!p.slots.upkeep_cursor()) upkeep_due_.erase(p);
      if (jobs_.upkeep_busy()) return;
    }
  }

  void forget(subpool& p) noexcept {
    if (upkeep_due_.contains(p)) upkeep_due_.erase(p);
  }

  bool has_leaks() const noexcept { return has_leaks_; }
  /// Calls `report(slot&)` for up to `most` leases that are past `leak_after`, once for each.
  template <class Report>
  void collect_leaks(ticks now, std::size_t most, Report report) {
    for (subpool& p : subpools_) {
      for (slot& s : p.slots.leased()) {
        if (s.is.leak_reported || now - s.proven_at.get() < rules_.leak_after) continue;
        if (most-- == 0) return;
        s.is.leak_reported = true;
        ++p.counters.leaks;
        report(s);
      }
    }
    has_leaks_ = false;
  }

 private:
  LENDPOOL_COLD void sweep_recalled(subpool& p, ticks now, bool inspect) noexcept {
    for (slot& s : p.slots.idle()) {
      if (s.state == slot_state::idle && !inventory_.retire_if_unfit(s, now)) {
        inventory_.retire_if_expired(s, now);
      }
    }
    plan_upkeep(p, now, inspect);
    if (rules_.leak_after != forever) find_leaks(p, now);
    dispatcher_.dispatch(p, now);
  }

  void plan_upkeep(subpool& p, ticks now, bool inspect) noexcept {
    slot* first_due = nullptr;
    for (slot& s : p.slots.idle()) {
      if (s.state != slot_state::idle) continue;
      if (inspect) s.is.inspection_due = true;
      if (s.is.inspection_due || keep_alive_due(s, now)) {
        schedule_.sweep_by(rules_.expiry_of(s));
        if (!first_due) first_due = &s;
      } else {
        schedule_.plan_sweep_of_idle(s);
      }
    }
    p.slots.set_upkeep_cursor(first_due);
    if (first_due && !upkeep_due_.contains(p)) upkeep_due_.push_back(p);
  }

  void find_leaks(const subpool& p, ticks now) noexcept {
    for (const slot& s : p.slots.leased()) {
      if (s.is.leak_reported) continue;
      if (now - s.proven_at.get() < rules_.leak_after) {
        schedule_.on_leased(s);
      } else {
        has_leaks_ = true;
        effects_.note_change();
      }
    }
  }

  /// Deals with the slot at the cursor.
  void advance_upkeep(subpool& p, ticks now) noexcept {
    slot& s = *p.slots.upkeep_cursor();
    if (s.state == slot_state::idle && s.is.inspection_due) {
      // The cursor stays, because the slot may be due for a probe as well.
      s.is.inspection_due = false;
      return starter_.start_test(s, slot_state::inspecting, now);
    }
    p.slots.set_upkeep_cursor(list<slot>::next(s));
    if (s.state != slot_state::idle || !keep_alive_due(s, now)) return;
    // A sweep follows when the late probe ends or becomes stuck.
    if (starter_.overdue_on(*s.origin).late_probes > 0) return;
    starter_.start_test(s, slot_state::keeping_alive, now);
  }

  bool keep_alive_due(const slot& s, ticks now) const noexcept {
    return rules_.probes && now - s.proven_at.get() >= rules_.keep_alive;
  }

  const pool_rules& rules_;
  const pool_status& status_;
  const list<subpool>& subpools_;
  const capacity& capacity_;
  const job_queue& jobs_;
  schedule& schedule_;
  inventory& inventory_;
  job_starter& starter_;
  dispatcher& dispatcher_;
  effects& effects_;
  list<subpool, &subpool::upkeep_link> upkeep_due_;
  bool has_leaks_ = false;
};

}  // namespace lendpool::detail
