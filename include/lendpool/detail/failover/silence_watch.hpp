// Finds the endpoints that have gone silent, and takes back the places that they hold.
#pragma once

#include <algorithm>

#include "../core/views.hpp"
#include "failover_log.hpp"

namespace lendpool::detail {

/// It lives for one review of the routes.
class silence_watch {
 public:
  silence_watch(router_view& pool, ticks now) noexcept
      : pool_(pool), subpool_(pool.routed()), now_(now) {}

  void review() noexcept {
    for (job& j : pool_.running_jobs()) {
      const origin& from = *j.slot->origin;
      if (j.left_behind || from.is_up() || !has_alternative(from)) continue;
      if (j.overdue) {
        pool_.leave_behind(j);
      } else if (pool_.has_punctual_timer() && j.slot->is.expected && from.health.unresponsive() &&
                 j.started < from.health.troubled_at()) {
        // It began before the silence was noticed, and callers should not wait for it either.
        make_overdue(j);
      }
    }
    const bool exhausted = !subpool_.waiters.empty() && pool_.room() == 0;
    std::size_t listed_slots = 0;
    for (origin& o : subpool_.origins) {
      listed_slots += o.slots;
      if (!has_alternative(o)) continue;
      // The probes of its other objects would hang too, and another endpoint needs their places.
      if (o.health.probe_overdue() && o.objects > 0) pool_.retire_unproven(o, now_);
      if (!pool_.has_punctual_timer()) continue;
      if (o.attempts > 0 && pool_.lacks_history(o)) limit_first_create(o);
      if (exhausted && pool_.may_exceed_max_size()) watch_leases(as_endpoint(o));
    }
    if (exhausted && listed_slots < subpool_.slots.size()) watch_dropped_endpoints();
  }

 private:
  /// An endpoint that has left the list can be reached only through its leases.
  void watch_dropped_endpoints() noexcept {
    if (!pool_.has_punctual_timer()) return;
    for (const slot& s : subpool_.slots.leased()) {
      origin& o = *s.origin;
      if (subpool_.origins.contains(o) || !holds_place(s, o) || !has_alternative(o)) continue;
      if (pool_.may_exceed_max_size()) watch_leases(as_endpoint(o));
    }
  }

  bool has_alternative(const origin& to) const noexcept {
    for (const origin& o : subpool_.origins) {
      if (&o != &to && o.health.mark() == owner_mark::none && !o.health.unresponsive()) return true;
    }
    return false;
  }

  /// An endpoint with no history gets three quarters of the time that its caller has left.
  void limit_first_create(const origin& o) noexcept {
    const waiter* w = subpool_.waiters.oldest();
    ticks deadline = subpool_.supply.warm_ups > 0 ? subpool_.supply.warm_up_deadline : forever;
    if (w && w->can_wait) deadline = (std::min)(deadline, w->deadline);
    if (deadline == forever) return;
    for (job& j : pool_.running_jobs()) {
      if (j.slot->origin != &o || j.kind != slot_state::creating || j.overdue) continue;
      const ticks share = (deadline - j.watched_since) / 4 * 3;
      const ticks limit = after(j.watched_since, (std::max)(share, least_patience));
      return now_ < limit ? pool_.set_alarm(limit) : make_overdue(j);
    }
  }

  void make_overdue(job& j) noexcept {
    j.overdue_at = (std::min)(j.overdue_at, now_);
    pool_.set_alarm(now_);
  }

  /// When every borrower hangs, no hook runs that could show it. So if an endpoint's loans have
  /// stopped coming back, it gets one create. A host whose queries are merely slow answers that.
  void watch_leases(endpoint_origin& e) noexcept {
    if (e.objects == 0 || e.attempts > 0) return;
    // A check that has just found the endpoint silent is acted on at once.
    if (now_ < e.watch_at && (e.is_up() || !e.stalled)) return pool_.set_alarm(e.watch_at);

    ticks last_loan = long_ago;
    for (const slot& s : subpool_.slots.leased()) {
      if (holds_place(s, e)) last_loan = (std::max)(last_loan, s.proven_at.get());
    }
    e.stalled = false;
    if (last_loan == long_ago) return;
    e.watch_at = after(last_loan, e.service.longest_gap());
    if (now_ < e.watch_at) return pool_.set_alarm(e.watch_at);

    if (!e.is_up()) {
      for (slot& s : subpool_.slots.leased()) {
        if (holds_place(s, e)) pool_.give_up_on_lease(s);
      }
    } else if (pool_.may_start_background_job() && e.health.healthy()) {
      e.stalled = true;
      // Each check comes when the stall has lasted twice as long.
      e.watch_at = after(now_, now_ - last_loan);
      pool_.start_create(e, false, now_);
    }
  }

  static bool holds_place(const slot& s, const origin& of) noexcept {
    return s.origin == &of && !s.is.hung && !s.is.left_behind;
  }

  router_view& pool_;
  subpool& subpool_;
  const ticks now_;
};

}  // namespace lendpool::detail
