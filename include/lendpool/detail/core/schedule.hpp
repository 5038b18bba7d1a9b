// The core's timers: what is due, and when. `state_machine::on_timer` acts on them.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../support/heap.hpp"
#include "effects.hpp"
#include "rules.hpp"
#include "subpool.hpp"

namespace lendpool::detail {

/// There are two timers. The alarm is for running jobs, async deadlines and subpools that asked to
/// be dispatched again. The sweep visits every slot, to retire, probe or report it.
class schedule {
 public:
  schedule(const pool_rules& rules, effects& out) noexcept : rules_(rules), effects_(out) {}

  /// When the runtime must next call `state_machine::on_timer`.
  ticks wake_at() const noexcept { return (std::min)(alarm_at_, sweep_at_); }

  /// Whether any setting depends on time. If none does, loans and returns need not read the clock.
  bool needs_clock() const noexcept { return needs_clock_; }

  /// Call it when the rules have changed.
  void apply_rules() noexcept {
    const pool_rules& r = rules_;
    const ticks shortest =
        (std::min)({r.idle_timeout, r.max_lifetime, r.leak_after, r.keep_alive, r.inspect_every});
    recall_after_ = shortest == forever ? forever : (std::min)(shortest / 8, second);
    if (keys_limit_idle_ || (r.max_idle < r.max_size && r.creation == creation::by_jobs)) {
      recall_after_ = (std::min)(recall_after_, 100 * millisecond);
    }
    needs_clock_ = recall_after_ != forever || r.probes || r.inspects || r.samples_loans || r.keyed;
  }
  /// Some key has a `max_idle`. Returns true the first time, when `apply_rules` must follow.
  bool note_key_idle_limit() noexcept { return !std::exchange(keys_limit_idle_, true); }

  // The alarm.

  ticks alarm_at() const noexcept { return alarm_at_; }
  void wake_by(ticks when) noexcept { bring_forward(alarm_at_, when); }
  /// Whatever still needs the alarm must set it again.
  void clear_alarm() noexcept { alarm_at_ = forever; }

  /// Has the subpool dispatched at the next alarm.
  void dispatch_on_alarm(subpool& p) noexcept {
    if (!alarmed_.contains(p)) alarmed_.push_back(p);
  }
  /// Calls `dispatch(subpool&)` for each such subpool. One that asks again waits for the next
  /// alarm.
  template <class Dispatch>
  void take_alarmed(Dispatch dispatch) noexcept {
    for (const subpool* last = alarmed_.back(); last;) {
      subpool* p = alarmed_.pop_front();
      if (p == last) last = nullptr;
      dispatch(*p);
    }
  }
  void forget(subpool& p) noexcept {
    if (alarmed_.contains(p)) alarmed_.erase(p);
  }

  /// For a sleeping waiter that has no thread to time it out.
  void add_deadline(waiter& w) noexcept {
    if (w.deadline == forever) return;
    deadlines_.push(w);
    wake_by(w.deadline);
  }
  void remove_deadline(waiter& w) noexcept {
    if (deadlines_.contains(w)) deadlines_.erase(w);
  }
  waiter* earliest_deadline() const noexcept { return deadlines_.top(); }

  // The sweep.

  void sweep_by(ticks when) noexcept {
    bring_forward(sweep_at_, (std::max)(when, no_sweep_before_));
  }
  bool sweep_due(ticks now) const noexcept { return now >= sweep_at_; }
  void cancel_sweep() noexcept { sweep_at_ = forever; }
  /// Makes a sweep due now, with a round of the eviction predicate if one is planned.
  void force_sweep(ticks now) noexcept {
    if (inspect_at_ != forever) inspect_at_ = now;
    sweep_at_ = now;
  }

  /// Returns whether the eviction predicate is due too. Whatever still needs a sweep must ask
  /// again.
  bool begin_sweep(std::size_t slots, ticks now) noexcept {
    const bool inspect = now >= inspect_at_;
    if (inspect) inspect_at_ = forever;
    sweep_at_ = forever;
    // The more slots a sweep visits, the further apart sweeps must be.
    no_sweep_before_ = after(now, static_cast<ticks>(slots + 1) * 1000);
    return inspect;
  }

  /// For a slot that has just become idle.
  void on_idle(const slot& s, ticks now) noexcept {
    if (recall_after_ == forever) return;
    if (inspect_at_ == forever) inspect_at_ = after(now, rules_.inspect_every);
    plan_sweep_of_idle(s);
  }

  void plan_sweep_of_idle(const slot& s) noexcept {
    const subpool& p = subpool_of(s);
    ticks due = (std::min)(rules_.expiry_of(s), inspect_at_);
    if (p.spare() > p.limits.min_idle) {
      // Thanks to this slot, `min_idle` may no longer protect an older one.
      const ticks since = (std::min)(s.idle_since, p.slots.coldest().idle_since);
      due = (std::min)(due, after(since, rules_.idle_timeout));
    }
    if (rules_.probes) due = (std::min)(due, after(s.proven_at.get(), rules_.keep_alive));
    sweep_by(due);
  }

  /// The core does not see hits, so a sweep must soon find out what became of a cached slot.
  void on_cached(const slot& s, ticks now) noexcept {
    sweep_by((std::min)(rules_.expiry_of(s), after(now, recall_after_)));
  }

  /// For a slot that is known to be on loan.
  void on_leased(const slot& s) noexcept {
    if (rules_.leak_after != forever) sweep_by(after(s.proven_at.get(), rules_.leak_after));
  }

 private:
  void bring_forward(ticks& timer, ticks when) noexcept {
    if (when >= timer) return;
    timer = when;
    effects_.note_change();
  }

  const pool_rules& rules_;
  effects& effects_;
  ticks alarm_at_ = forever;
  ticks sweep_at_ = forever;
  ticks no_sweep_before_ = long_ago;
  ticks inspect_at_ = forever;
  /// The longest time for which a slot stays cached.
  ticks recall_after_ = forever;
  bool needs_clock_ = false;
  bool keys_limit_idle_ = false;
  list<subpool, &subpool::alarm_link> alarmed_;
  heap<waiter> deadlines_;
};

}  // namespace lendpool::detail
