// The core's part of failover: which endpoint gets the next create, when a failing one is tried
// again, and how objects move back. Like the core, it runs under the lock and calls no user code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "../../policy/failover_options.hpp"
#include "../core/views.hpp"
#include "failover_log.hpp"
#include "silence_watch.hpp"

namespace lendpool::detail {

class endpoint_router final : public router {
 public:
  explicit endpoint_router(const failover_options& settings) noexcept
      : selection_(settings.selection),
        recheck_every_(settings.recheck_every.nanoseconds()),
        rebalance_every_(settings.rebalance_every.nanoseconds()),
        rebalances_(!settings.choose && settings.rebalance_every != never) {}

  failover_log& log() noexcept { return log_; }

  origin* pick(subpool& p) noexcept override {
    origin* best = nullptr;
    bool past_last = false;
    for (origin& o : p.origins) {
      if (selection_ == selection::ordered && o.is_up()) return &o;
      if (o.health.healthy()) {
        if (selection_ == selection::round_robin && past_last) return last_picked_ = &o;
        if (!best || (selection_ == selection::least_loaded && o.objects < best->objects))
          best = &o;
      }
      past_last = past_last || &o == last_picked_;
    }
    return best ? last_picked_ = best : nullptr;
  }

  void review(router_view& pool, ticks now) noexcept override {
    subpool& p = pool.routed();
    for (origin& o : p.origins) note_health(pool, as_endpoint(o), now);
    if (log_.has_pending()) pool.note_pending_events();
    silence_watch{pool, now}.review();
    if (!pool.may_start_background_job()) return;
    const bool has_healthy = p.first_healthy_origin() != nullptr;
    bool on_last_resort = false;
    for (origin& o : p.origins) {
      endpoint_origin& e = as_endpoint(o);
      if (e.is_last_resort && has_healthy) leave_last_resort(pool, e, now);
      on_last_resort = on_last_resort || e.is_last_resort;
    }
    if (!has_healthy && !on_last_resort) return;
    if (p.slots.objects() > 0 || freeing_slot_) recheck_failing(pool, now);
    if (!has_healthy) return;
    create_replacement(pool, now);
    if (rebalances_) rebalance(pool, now);
  }

  void on_create_ended(origin& o, bool passed) noexcept override {
    if (passed) {
      if (o.health.mark() == owner_mark::down) as_endpoint(o).is_last_resort = true;
      log_.end(as_endpoint(o));
    } else if (log_.failing_over()) {
      log_.on_attempt_failed(as_endpoint(o));
    } else if (!o.is_up() && !o.subpool->first_healthy_origin()) {
      begin_failover(as_endpoint(o));
    }
  }

  /// One object is made at once, so that the failover ends even in an idle pool.
  void begin_failover(endpoint_origin& from) noexcept {
    if (log_.begin(from)) replacement_due_ = true;
  }

  void on_list_changed() noexcept {
    last_picked_ = replace_on_ = nullptr;
    uneven_ = true;
  }

 private:
  /// A full pool must give up an object to try an endpoint, so it tries this many times less often.
  static constexpr ticks slowdown_when_full = 5;

  void note_health(router_view& pool, endpoint_origin& e, ticks now) noexcept {
    if (e.is_up() == e.reported_up) return;
    e.reported_up = e.is_up();
    e.tried_at = now;
    log_.on_health_changed(e);
    if (e.reported_up) {
      uneven_ = true;
    } else if (e.health.mark() == owner_mark::none) {
      pool.suspect_all(e, now);
      begin_failover(e);
    }
  }

  /// An endpoint that is marked down is used only for as long as no other works.
  static void leave_last_resort(router_view& pool, endpoint_origin& e, ticks now) noexcept {
    e.is_last_resort = false;
    pool.invalidate(e, now);
  }

  static bool is_being_tried(const router_view& pool, const origin& o) noexcept {
    for (const job& j : pool.running_jobs()) {
      if (j.slot->origin == &o && j.kind == slot_state::creating && !j.stuck) return true;
    }
    return false;
  }

  /// Tries each failing endpoint with one create, for which no caller waits.
  void recheck_failing(router_view& pool, ticks now) noexcept {
    freeing_slot_ = freeing_slot_ && pool.room() == 0;
    for (origin& o : pool.routed().origins) {
      endpoint_origin& e = as_endpoint(o);
      if (state_of(e) != endpoint_state::failing) continue;
      if (!pool.may_retry(e) || is_being_tried(pool, e) || offer_trial(pool, e, now)) continue;
      ticks due = (std::max)(e.tried_at, e.health.failed_at());
      for (ticks n = pool.room() > 0 ? 1 : slowdown_when_full; n > 0; --n) {
        due = after(due, recheck_every_);
      }
      due = (std::max)({due, e.health.retry_at(), pool.overdue_on(e).retry_at()});
      now < due ? pool.set_alarm(due) : recheck(pool, e, now);
    }
  }

  void recheck(router_view& pool, endpoint_origin& e, ticks now) noexcept {
    if (pool.room() > 0) {
      e.tried_at = now;
      pool.start_create(e, false, now);
    } else if (pool.routed().slots.count(slot_state::destroying) > 0 ||
               retire_one(pool, nullptr, now)) {
      freeing_slot_ = true;
    }
  }

  /// Only a borrower's check can clear an endpoint whose last object failed one. So the next
  /// borrower gets the endpoint's unused object. Returns whether there is such an object.
  static bool offer_trial(router_view& pool, const origin& from, ticks now) noexcept {
    if (!from.health.awaits_check() || from.objects == 0) return false;
    slot_table& slots = pool.routed().slots;
    for (slot& s : slots.idle()) {
      if (s.origin != &from || s.uses.get() > 0) continue;
      if (s.state == slot_state::idle && slots.prefer(s)) pool.recall(now);
      return true;
    }
    return false;
  }

  void create_replacement(router_view& pool, ticks now) noexcept {
    subpool& p = pool.routed();
    if (!replacement_due_ || (pool.room() == 0 && pool.pending_destroys() > 0)) return;
    replacement_due_ = false;
    origin* to = std::exchange(replace_on_, nullptr);
    const bool has_demand =
        p.jobs.expected_creates > 0 || !p.waiters.empty() || p.jobs.run_by_waiters > 0;
    if (pool.room() == 0 || (!to && has_demand)) return;
    if (!to || !to->health.healthy()) to = pick(p);
    if (to->health.healthy()) pool.start_create(*to, true, now);
  }

  /// Moves one object at a time to the endpoint on which the selection would put it now.
  void rebalance(router_view& pool, ticks now) noexcept {
    origin* to = pool.routed().first_healthy_origin();
    if (!to) return;  // The replacement has just failed, for want of memory.
    origin* from = nullptr;
    for (origin* o = to; o; o = list<origin>::next(*o)) {
      if (!o->health.healthy()) continue;
      if (selection_ == selection::ordered) {
        if (o != to && o->objects > 0) from = o;
      } else {
        if (o->objects < to->objects) to = o;
        if (!from || o->objects > from->objects) from = o;
      }
    }
    if (selection_ != selection::ordered) uneven_ = uneven_ && from->objects > to->objects + 1;
    if (!from || (selection_ != selection::ordered && !uneven_)) return;

    if (now >= next_move_at_ && !replacement_due_ && retire_one(pool, from, now)) {
      next_move_at_ = after(now, rebalance_every_);
      replacement_due_ = true;
      replace_on_ = to;
    }
    if (now < next_move_at_) pool.set_alarm(next_move_at_);
  }

  /// Retires an idle object of `from`, or of any endpoint if that is null. If none is idle, the
  /// recall sends the next return through the lock, and so here again.
  bool retire_one(router_view& pool, const origin* from, ticks now) noexcept {
    if (now >= next_recall_at_) {
      pool.recall(now);
      next_recall_at_ = after(now, (std::min)(rebalance_every_, recheck_every_));
    }
    for (slot& s : pool.routed().slots.idle()) {
      if (s.state != slot_state::idle || (from && s.origin != from)) continue;
      pool.rebalance(s);
      next_recall_at_ = long_ago;
      return true;
    }
    if (pool.routed().slots.count(slot_state::cached) > 0) pool.set_alarm(next_recall_at_);
    return false;
  }

  const selection selection_;
  const ticks recheck_every_;
  const ticks rebalance_every_;
  const bool rebalances_;

  origin* last_picked_ = nullptr;
  /// Where the replacement is to be made. If null, the selection decides.
  origin* replace_on_ = nullptr;
  ticks next_move_at_ = long_ago;
  ticks next_recall_at_ = long_ago;
  /// One object must be made, even if nobody waits for it.
  bool replacement_due_ = false;
  /// A recheck is waiting for a slot, which may be that of the pool's only object.
  bool freeing_slot_ = false;
  /// An endpoint has come up or joined since the objects were last spread evenly.
  bool uneven_ = false;
  failover_log log_;
};

}  // namespace lendpool::detail
