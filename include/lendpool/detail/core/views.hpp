// All that a router and an arbiter may see of the core, and do to it.
#pragma once

#include <cstddef>

#include "supplier.hpp"

namespace lendpool::detail {

/// A router's view of its one subpool.
class router_view {
 public:
  router_view(subpool& p, const pool_rules& rules, capacity& slots, job_queue& jobs,
              inventory& objects, job_starter& starter, effects& out) noexcept
      : subpool_(p),
        rules_(rules),
        capacity_(slots),
        jobs_(jobs),
        inventory_(objects),
        starter_(starter),
        effects_(out) {}

  subpool& routed() const noexcept { return subpool_; }
  std::size_t room() const noexcept { return capacity_.room(); }
  std::size_t pending_destroys() const noexcept { return jobs_.pending_destroys(); }
  const list<job>& running_jobs() const noexcept { return jobs_.running(); }
  bool may_start_background_job() const noexcept { return starter_.may_start_background_job(); }
  bool may_retry(const origin& o) const noexcept { return starter_.attempts().may_retry(o); }
  overdue_hooks overdue_on(const origin& o) const noexcept { return starter_.overdue_on(o); }
  bool has_punctual_timer() const noexcept { return starter_.has_punctual_timer(); }
  bool may_exceed_max_size() const noexcept { return capacity_.may_exceed_max_size(); }
  /// Whether nothing says how long a create on this origin should take.
  bool lacks_history(const origin& o) const noexcept {
    return rules_.overdue_after == 0 && !o.create_time.known();
  }

  void start_create(origin& o, bool expected, ticks now) noexcept {
    starter_.start_create(o, expected, now);
  }
  void leave_behind(job& j) noexcept { jobs_.leave_behind(j); }
  /// The loan's object is never lent again, and `max_stuck` may replace it.
  void give_up_on_lease(slot& s) noexcept {
    inventory_.invalidate(s, destroy_reason::silent);
    capacity_.mark_hung(s);
  }
  void retire_unproven(const origin& o, ticks now) noexcept { inventory_.retire_unproven(o, now); }
  void invalidate(const origin& o, ticks now) noexcept {
    inventory_.invalidate_objects(subpool_, &o, destroy_reason::endpoint_down, now);
    inventory_.invalidate_jobs(&o, destroy_reason::endpoint_down);
  }
  /// Frees the slot of an idle object for another endpoint.
  void rebalance(slot& s) noexcept { inventory_.retire(s, destroy_reason::rebalanced); }
  void recall(ticks now) noexcept { inventory_.recall(subpool_, now); }
  void suspect_all(origin& o, ticks now) noexcept { inventory_.suspect_all(o, now); }
  void set_alarm(ticks when) noexcept { starter_.set_alarm(subpool_, when); }
  /// Says that the router has events for the user.
  void note_pending_events() noexcept { effects_.note_change(); }

 private:
  subpool& subpool_;
  const pool_rules& rules_;
  capacity& capacity_;
  job_queue& jobs_;
  inventory& inventory_;
  job_starter& starter_;
  effects& effects_;
};

/// An arbiter's view of the whole pool.
class arbiter_view {
 public:
  arbiter_view(const pool_rules& rules, const pool_status& status, const capacity& slots,
               const job_queue& jobs, inventory& objects, job_starter& starter,
               supplier& supplies) noexcept
      : rules_(rules),
        status_(status),
        capacity_(slots),
        jobs_(jobs),
        inventory_(objects),
        starter_(starter),
        supplier_(supplies) {}

  /// The pool starts no create just now.
  bool paused() const noexcept { return status_.suspended || status_.closed; }
  std::size_t max_size() const noexcept { return rules_.max_size; }
  std::size_t max_idle() const noexcept { return rules_.max_idle; }
  ticks clock_lag() const noexcept { return rules_.clock_lag; }
  std::size_t room() const noexcept { return capacity_.room(); }
  std::size_t pending_destroys() const noexcept { return jobs_.pending_destroys(); }
  /// The creates that count against `max_size`: of all subpools, and of one.
  std::size_t creating() const noexcept {
    return surplus(capacity_.creating(), capacity_.excused());
  }
  std::size_t creating_in(const subpool& p) const noexcept {
    return surplus(p.slots.count(slot_state::creating), capacity_.excused_in(p));
  }
  /// Whether the subpool has more than `max_waiters`, if it can get no further slot.
  bool exceeds_max_waiters(const subpool& p) const noexcept {
    return capacity_.exceeds_max_waiters(p, p.waiters.size(), paused() ? 0 : p.slots.size());
  }

  void supply(subpool& p, capacity_arbiter& arbiter, ticks now) noexcept {
    supplier_.supply(p, &arbiter, now);
  }
  void recall(subpool& p, ticks now) noexcept { inventory_.recall(p, now); }
  void retire(slot& s, destroy_reason why) noexcept { inventory_.retire(s, why); }
  void set_alarm(subpool& p, ticks when) noexcept { starter_.set_alarm(p, when); }

 private:
  const pool_rules& rules_;
  const pool_status& status_;
  const capacity& capacity_;
  const job_queue& jobs_;
  inventory& inventory_;
  job_starter& starter_;
  supplier& supplier_;
};

}  // namespace lendpool::detail
