// The core's part of a keyed pool: how the keys share one `max_size`. It runs under the lock.
// docs/keyed.md states the rules.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "dormant_keys.hpp"
#include "shared_subpool.hpp"

namespace lendpool::detail {

/// Turns each key's demand into claims, and has the objects of other keys give way to them.
class fair_arbiter final : public capacity_arbiter {
 public:
  explicit fair_arbiter(arbiter_view& pool) noexcept : pool_(pool) {}

  void prepare(subpool& base) noexcept override {
    shared_subpool& p = shared(base);
    withdraw_claims(p);
    // A key is kept warm only once it has worked, or each mistyped key would be retried for ever.
    const bool keep_warm =
        p.supply.objects_made > 0 || p.share.has_own_limits || p.supply.warm_ups > 0;
    p.limits = {p.share.limits.max_size, keep_warm ? p.share.limits.min_idle : 0,
                p.share.limits.max_idle};
    // Asking for one slot at a time would let a busy key's other returns go by.
    if (p.slots_kept() < p.limits.min_idle && pool_.room() == 0) p.supply.refilling = true;
    count_minimum(p);
    any_key_has_worked_ = any_key_has_worked_ || is_working(p);
  }

  bool admit(subpool& base, std::size_t creates, std::size_t unserved,
             ticks now) noexcept override {
    shared_subpool& p = shared(base);
    // A key may have creates in only half of the slots that other keys' creates leave. So one key
    // that hangs leaves room for the next, however many callers it has.
    const std::size_t own = pool_.creating_in(p);
    const std::size_t others_leave = surplus(pool_.max_size(), surplus(pool_.creating(), own));
    creates = (std::min)(creates, surplus(std::max<std::size_t>(others_leave / 2, 1), own));
    if (creates == 0) return false;

    claim_for_demand(p, creates, unserved, now);
    claim_for_minimum(p, creates);
    const claim* first = next_to_supply();
    if (!first || first->key != &p) return false;
    withdraw_claims(p);
    return true;
  }

  void review(subpool& p, ticks now) noexcept override {
    track(shared(p), now);
    rebalance(now);
  }

  // Moving a slot to another key costs a create. So a key whose own callers are waiting gives a
  // slot up only for a guaranteed minimum, or to an older waiter whose key has clearly fewer or has
  // had no return for a long time.
  bool wants_slot(const slot& s, ticks now) noexcept override {
    shared_subpool& p = shared(subpool_of(s));
    p.share.returns.on_return(now - s.proven_at.get(), now);
    const waiter* own = p.waiters.oldest();
    if (!own || !needs_slots()) return false;
    if (p.slots_kept() <= p.limits.min_idle && is_guaranteed(p.share.minimum.kind)) return false;
    const claim* first = claims_.next(limits());
    if (!first || first->key == &p) return false;
    const shared_subpool& other = *first->key;
    if (first == &other.share.for_minimum) return true;
    if (first->ticket > own->ticket) return false;
    if (other.slots.size() == 0 || other.slots.size() + 1 < p.slots.size()) return true;
    const waiter* theirs = other.waiters.oldest();
    return theirs && now - (std::max)(theirs->since, other.share.returns.returned_at()) >=
                         other.supply.growth.patience();
  }

  bool accept_waiter(const waiter& w) noexcept override {
    shared_subpool& p = shared(*w.subpool);
    const claim& wish = p.share.for_demand;
    // The key needs a slot, and none will be free before a lease or a create ends.
    const bool starves = wish.shortfall > 0 &&
                         (needs_slots() || claim_queue::may_displace(wish.kind, limits()) == 0);
    if (w.can_wait) return !starves || !pool_.exceeds_max_waiters(p);
    p.supply.create_owed =
        !starves && p.jobs.expected_creates + p.spare() == 0 && pool_.room() == 0;
    return true;
  }

  std::size_t reserved() const noexcept override { return minimums_.total(); }
  bool contended() const noexcept override { return !claims_.empty(); }

  /// Hands out the free slots, and frees those that the claims and `max_idle` call for.
  void rebalance(ticks now) noexcept {
    if (pool_.paused()) return;
    while (const claim* first = next_to_supply()) {
      shared_subpool& p = *first->key;
      prepare(p);
      pool_.supply(p, *this, now);
      track(p, now);
    }
    while (needs_slots() && retire_coldest(destroy_reason::rebalanced, now)) {
    }
    while (idle_ > pool_.max_idle() && retire_coldest(destroy_reason::max_idle, now)) {
    }
  }

  dormant_keys& dormant() noexcept { return dormant_; }

  /// A dispatch must follow.
  void set_limits(shared_subpool& p, const per_key& limits, bool own) noexcept {
    p.share.limits = limits;
    p.share.has_own_limits = own;
    prepare(p);
    dormant_.update(p);
  }

  void add(shared_subpool& p, const per_key& limits) noexcept {
    p.share = {};
    p.share.donor.key = p.share.for_demand.key = p.share.for_minimum.key = &p;
    p.share.for_demand.tie_break = p.share.for_minimum.tie_break = ++keys_added_;
    set_limits(p, limits, false);
  }
  /// `rebalance` must follow, since the other keys' minimums may fit now.
  void remove(shared_subpool& p) noexcept {
    LENDPOOL_ASSERT(p.is_dormant(), "only a dormant key is forgotten");
    withdraw_claims(p);
    donors_.remove(p.share.donor);
    dormant_.remove(p);
    idle_ -= p.share.idle_counted;
    minimums_.replace(p.share.minimum, {});
  }

 private:
  /// Places in line behind all waiters. Whoever has had a slot freed must come before those that
  /// only hope for a free one, which would otherwise take that slot for ever.
  static constexpr std::uint64_t owed_ticket = UINT64_MAX - 3;
  static constexpr std::uint64_t warm_up_ticket = UINT64_MAX - 2;
  static constexpr std::uint64_t awaits_return_ticket = UINT64_MAX - 1;
  static constexpr std::uint64_t refill_ticket = UINT64_MAX;

  static shared_subpool& shared(subpool& p) noexcept { return static_cast<shared_subpool&>(p); }
  claim_limits limits() const noexcept {
    return {pool_.max_size(), pool_.creating(), minimums_, any_key_has_worked_};
  }
  bool is_guaranteed(minimum_kind kind) const noexcept {
    return minimums_.fit(kind, pool_.max_size());
  }
  const claim* next_to_supply() const noexcept {
    return contended() && pool_.room() > 0 ? claims_.next(limits()) : nullptr;
  }
  /// Whether the claims need more slots than the destroys under way will free.
  bool needs_slots() const noexcept {
    return contended() && claims_.shortfall(limits()) > pool_.pending_destroys();
  }

  // Claims.

  /// A minimum of its own is the owner's word that a key exists.
  static bool is_working(const shared_subpool& p) noexcept {
    return p.home.health.healthy() &&
           (p.supply.objects_made > 0 || p.share.minimum.kind == minimum_kind::own);
  }

  /// The oldest waiter that no create in flight will serve. The walk is bounded, so a waiter that
  /// is further back counts as the 256th.
  static const waiter* first_uncovered(const subpool& p) noexcept {
    const waiter* w = p.waiters.oldest();
    auto covered = std::min<std::size_t>(p.jobs.expected_creates, 256);
    for (; w && list<waiter>::next(*w) && covered > 0; --covered) w = list<waiter>::next(*w);
    return w;
  }

  /// Whether `w` should wait for one of its key's loans, rather than have another key's object
  /// destroyed. It waits for at most the time of a create, and only if its deadline allows that.
  bool awaits_return(shared_subpool& p, const waiter& w, ticks now) noexcept {
    if (!w.can_wait || pool_.room() > 0 || pool_.exceeds_max_waiters(p)) return false;
    const ticks create = p.supply.growth.create_time();
    const ticks until = (std::min)({p.share.returns.expected_until(p.slots, create, now),
                                    after(w.since, create), p.waiters.hold_until(now)});
    if (until > now) pool_.set_alarm(p, until);
    return until > now;
  }

  void claim_for_demand(shared_subpool& p, std::size_t creates, std::size_t unserved,
                        ticks now) noexcept {
    claim& wish = p.share.for_demand;
    const bool warms_first_object = p.supply.warm_ups > 0 && p.slots.objects() == 0;
    const std::size_t needed = std::max<std::size_t>(unserved, warms_first_object ? 1 : 0);
    wish.shortfall = (std::min)(creates, surplus(needed, p.jobs.expected_creates));
    const waiter* w = first_uncovered(p);
    if (wish.shortfall == 0) {
      wish.ticket = refill_ticket;
    } else if (unserved == 0) {
      wish.ticket = warm_up_ticket;
    } else if (!w) {
      wish.ticket = (std::min)(wish.ticket, owed_ticket);
    } else if (awaits_return(p, *w, now)) {
      wish.ticket = awaits_return_ticket;
      wish.shortfall = 0;
    } else {
      wish.ticket = w->ticket;
    }
    wish.kind = is_working(p) ? claim_kind::working : claim_kind::doubtful;
    claims_.add(wish);
  }

  void claim_for_minimum(shared_subpool& p, std::size_t creates) noexcept {
    const std::size_t missing = (std::min)(creates, surplus(p.limits.min_idle, p.slots_kept()));
    if (missing == 0 || !is_working(p)) return;
    claim& wish = p.share.for_minimum;
    wish.ticket = p.share.for_demand.ticket;
    wish.shortfall = surplus(missing, p.share.for_demand.shortfall);
    wish.kind = p.share.has_own_limits ? claim_kind::own_minimum : claim_kind::default_minimum;
    claims_.add(wish);
  }

  void withdraw_claims(shared_subpool& p) noexcept {
    claims_.remove(p.share.for_demand);
    claims_.remove(p.share.for_minimum);
  }

  // Keeping track of the keys.

  void count_minimum(shared_subpool& p) noexcept {
    const minimum_kind kind = p.limits.min_idle == 0   ? minimum_kind::none
                              : p.share.has_own_limits ? minimum_kind::own
                                                       : minimum_kind::by_default;
    const bool in_use =
        p.slots.size() + p.waiters.size() + p.supply.warm_ups > 0 || p.supply.create_owed;
    minimums_.replace(p.share.minimum, {kind, p.limits.min_idle, in_use});
  }

  void track(shared_subpool& p, ticks now) noexcept {
    const std::size_t idle = p.waiters.empty() ? p.slots.count(slot_state::idle) : 0;
    idle_ += idle - std::exchange(p.share.idle_counted, idle);
    count_minimum(p);
    donors_.update(pool_, p.share.donor, p.share.minimum.kind, now);
    dormant_.update(p);
  }

  // Moving slots.

  /// Retires the object that has been unused for longest. Returns false if none may go. Then no
  /// slot that could change that is left cached, so the return that does will be seen.
  LENDPOOL_COLD bool retire_coldest(destroy_reason why, ticks now) noexcept {
    const auto is_open = [&](minimum_kind kind) {
      return why == destroy_reason::rebalanced && !is_guaranteed(kind);
    };
    const std::size_t destroys = pool_.pending_destroys();
    while (donor* first = donors_.first(is_open)) {
      shared_subpool& p = shared(*first->key);
      // The recall itself retires the objects that have expired.
      pool_.recall(p, now);
      slot* coldest = pool_.pending_destroys() > destroys ? nullptr : donor_queue::confirm(*first);
      if (coldest) pool_.retire(*coldest, why);
      // A `warm_up` of this key has as many objects as the pool will keep, and must not make more.
      if (coldest && why == destroy_reason::max_idle) {
        p.supply.warm_up_count = (std::min)(p.supply.warm_up_count, p.slots.objects());
      }
      donors_.remove(*first);
      track(p, now);
      if (pool_.pending_destroys() > destroys) return true;
    }
    return false;
  }

  arbiter_view& pool_;
  minimums minimums_;
  claim_queue claims_;
  donor_queue donors_;
  dormant_keys dormant_;
  /// Idle objects that nobody waits for.
  std::size_t idle_ = 0;
  std::uint64_t keys_added_ = 0;
  bool any_key_has_worked_ = false;
};

}  // namespace lendpool::detail
