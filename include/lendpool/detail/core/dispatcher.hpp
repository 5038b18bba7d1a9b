// A dispatch follows every event, and matches a subpool's objects, waiters and free slots. So no
// event has to work out by itself who can now be served.
#pragma once

#include <algorithm>
#include <cstddef>

#include "lending.hpp"
#include "vacancies.hpp"
#include "views.hpp"

namespace lendpool::detail {

class dispatcher {
 public:
  dispatcher(const pool_rules& rules, const pool_status& status, capacity& slots, job_queue& jobs,
             inventory& objects, job_starter& starter, lending& loans, supplier& supplies,
             notifier& waiters, effects& out) noexcept
      : rules_(rules),
        status_(status),
        capacity_(slots),
        jobs_(jobs),
        inventory_(objects),
        starter_(starter),
        lending_(loans),
        supplier_(supplies),
        vacancies_(rules, slots, waiters),
        effects_(out),
        arbiter_view_(rules, status, slots, jobs, objects, starter, supplies) {}

  vacancies& vacant() noexcept { return vacancies_; }
  arbiter_view& view_for_arbiter() noexcept { return arbiter_view_; }
  /// For a pool whose objects are made by jobs. A program with no such pool links no supplier.
  void enable_supplier() noexcept { supply_ = &supplier::supply; }
  void set_arbiter(capacity_arbiter& arbiter) noexcept { arbiter_ = &arbiter; }
  /// The most slots that the keys' minimums may keep from other keys.
  std::size_t reserved() const noexcept { return arbiter_ ? arbiter_->reserved() : 0; }
  bool has_arbiter() const noexcept { return arbiter_ != nullptr; }

  void dispatch(subpool& p, ticks now) noexcept {
    const bool nothing_to_do = p.waiters.empty() && !p.router && !arbiter_ &&
                               p.limits.min_idle + p.supply.warm_ups == 0 &&
                               !may_exceed_max_idle(p);
    nothing_to_do ? p.supply.growth.on_no_demand() : dispatch_fully(p, now);
  }

  /// The dispatch that follows the return of `s`.
  void dispatch_return(slot& s, ticks now) noexcept {
    subpool& p = subpool_of(s);
    if (arbiter_ && s.state == slot_state::idle && arbiter_->wants_slot(s, now)) {
      inventory_.retire(s, destroy_reason::rebalanced);
    }
    if (!p.waiters.empty()) {
      // The router may need this slot, and would never see an idle one in a pool that stays busy.
      if (p.router) review_routes(p, now);
      lending_.serve_waiters(p, now);
    }
    dispatch(p, now);
  }

  /// Whether a newcomer that is still in line after its dispatch may stay there.
  bool accept_waiter(const waiter& w) noexcept { return !arbiter_ || arbiter_->accept_waiter(w); }

  /// Whether a loan or a return would start no job and serve no waiter, so that it can make do with
  /// the coarse clock.
  bool is_uncontended(const subpool& p) const noexcept {
    return p.waiters.empty() && !p.router && p.supply.warm_ups == 0 &&
           (p.limits.min_idle == 0 || p.spare() > p.limits.min_idle || capacity_.is_full(p)) &&
           (!arbiter_ || (!p.supply.create_owed && !arbiter_->contended()));
  }

  void review_routes(subpool& p, ticks now) noexcept {
    if (status_.closed) return;
    router_view view{p, rules_, capacity_, jobs_, inventory_, starter_, effects_};
    p.router->review(view, now);
  }

 private:
  LENDPOOL_NOINLINE void dispatch_fully(subpool& p, ticks now) noexcept {
    if (status_.closed) return;
    // Too few woken waiters are left to look into the caches on behalf of the sleepers.
    if (p.waiters.asleep() > 0 && p.waiters.woken() < p.slots.count(slot_state::cached)) {
      inventory_.recall(p, now);
    }
    if (p.router) review_routes(p, now);
    if (arbiter_) arbiter_->prepare(p);
    if (!status_.suspended) {
      if (!p.waiters.empty()) lending_.serve_waiters(p, now);
      const bool has_demand =
          !p.waiters.empty() || p.limits.min_idle + p.supply.warm_ups > 0 || p.supply.create_owed;
      if (rules_.creation != creation::by_jobs) {
        vacancies_.offer(p, now);
      } else {
        has_demand ? (supplier_.*supply_)(p, arbiter_, now) : p.supply.growth.on_no_demand();
      }
    }
    if (may_exceed_max_idle(p)) enforce_max_idle(p, now);
    if (arbiter_) arbiter_->review(p, now);
  }

  /// A pool that runs jobs leaves its cached slots to the sweeps. The others have no sweeps, and so
  /// cache no more slots than may be idle.
  bool may_exceed_max_idle(const subpool& p) const noexcept {
    const bool sweeps = rules_.creation == creation::by_jobs;
    const std::size_t cached = sweeps ? 0 : p.slots.count(slot_state::cached);
    return p.slots.count(slot_state::idle) + cached > p.limits.max_idle;
  }

  void enforce_max_idle(subpool& p, ticks now) noexcept {
    if (rules_.creation != creation::by_jobs) inventory_.recall(p, now);
    // `warm_up` must get to see its object, or it would have one made after another.
    const auto most = std::max<std::size_t>(p.limits.max_idle, p.supply.warm_ups > 0 ? 1 : 0);
    while (surplus(p.slots.count(slot_state::idle), p.waiters.size()) > most) {
      inventory_.retire(p.slots.coldest(), destroy_reason::max_idle);
    }
  }

  const pool_rules& rules_;
  const pool_status& status_;
  capacity& capacity_;
  job_queue& jobs_;
  inventory& inventory_;
  job_starter& starter_;
  lending& lending_;
  supplier& supplier_;
  void (supplier::*supply_)(subpool&, capacity_arbiter*, ticks) noexcept = nullptr;
  vacancies vacancies_;
  effects& effects_;
  capacity_arbiter* arbiter_ = nullptr;
  arbiter_view arbiter_view_;
};

}  // namespace lendpool::detail
