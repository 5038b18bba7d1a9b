// The core's part of a keyed pool: how the keys share one `max_size`. It runs under the lock.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "../../options.hpp"
#include "../core/views.hpp"
#include "../support/heap.hpp"

namespace lendpool::detail {

/// What a subpool could give up to another. The ranks up to `warming_up` have an object to give,
/// and the first is the one that would be missed least.
enum class donor_rank : std::uint8_t {
  surplus,     ///< It has more idle objects than its `min_idle`.
  cached,      ///< It has cached slots, which may be idle.
  warm,        ///< Its idle objects are those of `min_idle`.
  warming_up,  ///< Its only idle object is the one that `warm_up` waits to see.
  dormant,     ///< It has no slot and no waiter, so it can be reused for another key.
  none,
};

/// A subpool, with what the arbiter knows about it.
struct shared_subpool : subpool {
  /// The order in which subpools get free slots.
  bool precedes(const shared_subpool& other) const noexcept {
    return share.ticket < other.share.ticket;
  }

  struct share_state {
    per_key limits;
    /// `limits` are the key's own, and not the default ones.
    bool has_own_limits = false;
    donor_rank rank = donor_rank::none;
    /// The place in line of its oldest waiter that needs a slot.
    std::uint64_t ticket = 0;
    /// Slots that its waiters need from other subpools.
    std::size_t shortfall = 0;
    /// Its part of the arbiter's count of idle objects.
    std::size_t idle_counted = 0;
    ticks returned_at = long_ago;
  } share;
  heap_links<shared_subpool> heap_link;
  links<shared_subpool> rank_link;
};

class fair_arbiter final : public capacity_arbiter {
 public:
  using ranked_list = list<shared_subpool, &shared_subpool::rank_link>;

  void prepare(subpool& base) noexcept override {
    shared_subpool& p = shared(base);
    stop_starving(p);
    // A key is kept warm only once it has worked, or each mistyped key would be retried for ever.
    const bool keep_warm =
        p.supply.objects_made > 0 || p.share.has_own_limits || p.supply.warm_ups > 0;
    p.limits = {p.share.limits.max_size, keep_warm ? p.share.limits.min_idle : 0,
                p.share.limits.max_idle};
  }

  bool admit(const capacity_use& use, subpool& base, std::size_t creates,
             std::size_t unserved) noexcept override {
    shared_subpool& p = shared(base);
    // A key may have creates in only half of the slots that other keys' creates leave. So whichever
    // keys hang, there is a slot for the next key.
    const std::size_t own = p.slots.count(slot_state::creating);
    const std::size_t others_leave = surplus(use.max_size, use.creating - own);
    creates = (std::min)(creates, surplus(std::max<std::size_t>(others_leave / 2, 1), own));
    if (creates == 0) return false;

    const bool warms_first_object =
        unserved == 0 && p.supply.warm_ups > 0 && p.slots.objects() == 0;
    const std::size_t needed = warms_first_object ? 1 : unserved;
    const std::size_t for_callers = (std::min)(creates, surplus(needed, p.jobs.expected_creates));
    p.share.ticket = for_callers == 0 ? refill_ticket
                     : unserved == 0  ? warm_up_ticket
                                      : ticket_of_first_uncovered(p);
    const shared_subpool* first = starving_.top();
    if (use.room > 0 && (!first || !first->precedes(p))) return true;
    p.share.shortfall = for_callers;
    shortfall_ += for_callers;
    starving_.push(p);
    return false;
  }

  void review(arbiter_view& pool, subpool& base, ticks now) noexcept override {
    rank(shared(base));
    if (pool.suspended()) return;
    while (starving_.top() && pool.room() > 0) {
      shared_subpool& first = *starving_.top();
      prepare(first);
      pool.supply(first, *this, now);
      rank(first);
    }
    while (needs_slots(pool)) {
      // Two calls of `warm_up` must not take one slot from each other in turn.
      const bool for_waiter = starving_.top()->share.ticket < warm_up_ticket;
      const donor_rank last_resort = for_waiter ? donor_rank::warming_up : donor_rank::warm;
      if (!retire_idle(pool, last_resort, destroy_reason::rebalanced, now)) break;
    }
    while (idle_ > pool.max_idle() &&
           retire_idle(pool, donor_rank::surplus, destroy_reason::max_idle, now)) {
    }
  }

  // Moving a slot to another key costs a create. So a key whose own callers are waiting gives a
  // slot up only to an older waiter whose key has clearly fewer, or has had no return for a long
  // time.
  bool wants_slot_of(const arbiter_view& pool, subpool& p, ticks now) noexcept override {
    shared(p).share.returned_at = now;
    const shared_subpool* first = starving_.top();
    const waiter* own = p.waiters.oldest();
    if (!needs_slots(pool) || !own || first == &p || first->share.ticket > own->ticket)
      return false;
    if (first->slots.size() == 0 || first->slots.size() + 1 < p.slots.size()) return true;
    const waiter* theirs = first->waiters.oldest();
    return theirs && now - (std::max)(theirs->since, first->share.returned_at) >=
                         first->supply.growth.patience();
  }

  bool accept_waiter(const arbiter_view& pool, const waiter& w) noexcept override {
    shared_subpool& p = shared(*w.subpool);
    // The key needs a slot, and none will be free before a lease ends.
    const bool starves = p.share.shortfall > 0 && needs_slots(pool);
    if (w.can_wait) return !starves || !pool.exceeds_max_waiters(p);
    p.supply.create_owed = !starves && p.jobs.expected_creates + p.spare() == 0 && pool.room() == 0;
    return true;
  }

  bool contended() const noexcept override { return starving_.top() != nullptr; }

  /// The subpools that can be reused for another key, the longest unused first.
  const ranked_list& dormant() const noexcept { return ranked_[index(donor_rank::dormant)]; }
  std::size_t dormant_count() const noexcept { return dormant_count_; }

  void set_limits(shared_subpool& p, const per_key& limits, bool own) noexcept {
    p.share.limits = limits;
    p.share.has_own_limits = own;
    prepare(p);
  }

  void add(shared_subpool& p, const per_key& limits) noexcept {
    p.share = {};
    set_limits(p, limits, false);
    rank(p);
  }
  void remove(shared_subpool& p) noexcept {
    stop_starving(p);
    set_rank(p, donor_rank::none);
  }

 private:
  /// Places in line behind all waiters. Whoever has had a slot freed must come before a refill of
  /// `min_idle`, which would otherwise take that slot back for ever.
  static constexpr std::uint64_t owed_ticket = UINT64_MAX - 2;
  static constexpr std::uint64_t warm_up_ticket = UINT64_MAX - 1;
  static constexpr std::uint64_t refill_ticket = UINT64_MAX;

  static shared_subpool& shared(subpool& p) noexcept { return static_cast<shared_subpool&>(p); }
  static constexpr std::size_t index(donor_rank r) noexcept { return static_cast<std::size_t>(r); }

  /// The ticket of the oldest waiter that no create in flight will serve. The walk is bounded, so a
  /// waiter that is further back counts as the 256th.
  static std::uint64_t ticket_of_first_uncovered(const shared_subpool& p) noexcept {
    const waiter* w = p.waiters.oldest();
    if (!w) return (std::min)(p.share.ticket, owed_ticket);
    for (auto covered = std::min<std::size_t>(p.jobs.expected_creates, 256); covered > 0;
         --covered) {
      if (const waiter* behind = list<waiter>::next(*w)) w = behind;
    }
    return w->ticket;
  }

  /// Whether waiters need more slots than the destroys under way will free.
  bool needs_slots(const arbiter_view& pool) const noexcept {
    return shortfall_ > pool.pending_destroys();
  }

  void stop_starving(shared_subpool& p) noexcept {
    if (!starving_.contains(p)) return;
    starving_.erase(p);
    shortfall_ -= std::exchange(p.share.shortfall, 0);
  }

  static donor_rank rank_of(const shared_subpool& p, std::size_t idle) noexcept {
    if (!p.waiters.empty()) return donor_rank::none;
    if (idle == 1 && p.supply.warm_ups > 0) return donor_rank::warming_up;
    if (idle > p.limits.min_idle) return donor_rank::surplus;
    if (p.slots.count(slot_state::cached) > 0) return donor_rank::cached;
    if (idle > 0) return donor_rank::warm;
    return p.slots.size() == 0 && !p.share.has_own_limits ? donor_rank::dormant : donor_rank::none;
  }

  /// Brings the subpool's rank, and its part of `idle_`, up to date.
  void rank(shared_subpool& p) noexcept {
    const std::size_t idle = p.waiters.empty() ? p.slots.count(slot_state::idle) : 0;
    idle_ += idle - std::exchange(p.share.idle_counted, idle);
    set_rank(p, rank_of(p, idle));
  }

  void set_rank(shared_subpool& p, donor_rank to) noexcept {
    const donor_rank from = std::exchange(p.share.rank, to);
    if (from == to) return;
    if (from != donor_rank::none) ranked_[index(from)].erase(p);
    if (to != donor_rank::none) ranked_[index(to)].push_back(p);
    if (from == donor_rank::dormant) --dormant_count_;
    if (to == donor_rank::dormant) ++dormant_count_;
  }

  /// Retires the idle object that will be missed least. Returns false if there is none, and then no
  /// slot is left cached, so the next return will be seen.
  bool retire_idle(arbiter_view& pool, donor_rank last_resort, destroy_reason why,
                   ticks now) noexcept {
    for (std::size_t tier = 0; tier <= index(last_resort);) {
      shared_subpool* p = ranked_[tier].front();
      if (!p) {
        ++tier;
        continue;
      }
      const std::size_t destroys = pool.pending_destroys();
      rank(*p);
      if (index(p->share.rank) == tier) {
        p->share.rank == donor_rank::cached ? pool.reclaim(*p, now) : pool.retire_coldest(*p, why);
        rank(*p);
      }
      if (pool.pending_destroys() > destroys) return true;
      tier = 0;
    }
    return false;
  }

  /// The subpools that want a slot and cannot have one yet.
  heap<shared_subpool> starving_;
  /// The sum of their shortfalls.
  std::size_t shortfall_ = 0;
  ranked_list ranked_[static_cast<std::size_t>(donor_rank::none)];
  std::size_t dormant_count_ = 0;
  /// Idle objects that nobody waits for.
  std::size_t idle_ = 0;
};

}  // namespace lendpool::detail
