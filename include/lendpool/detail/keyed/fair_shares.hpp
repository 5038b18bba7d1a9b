// The core's part of a keyed pool: how lanes share one cap. It runs under the lock.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "../core/core.hpp"
#include "../support/heap.hpp"

namespace lendpool {

/// The limits of one key.
struct per_key {
  /// `options::max_size` limits all keys together.
  std::size_t max_size = unlimited;
  /// Kept warm from the key's first object on, while no other key's caller needs the slots.
  std::size_t min_idle = 0;
  std::size_t max_idle = unlimited;
};

namespace detail {

/// What a lane has to give up, cheapest first.
enum class stock : std::uint8_t { surplus, loose, warm, warming, dormant, none };

struct shared_lane : lane {
  struct books {
    per_key limits;
    bool overridden = false;
    detail::stock stock = stock::none;
    /// The place in line of the oldest waiter that needs a slot.
    std::uint64_t ticket = 0;
    /// Slots that its waiters need from other lanes.
    std::size_t short_by = 0;
    std::size_t idle_counted = 0;
    ticks returned_at = long_ago;
  } share;
  heap_links<shared_lane> heap_link;
  links<shared_lane> stock_link;

  bool precedes(const shared_lane& other) const noexcept {
    return share.ticket < other.share.ticket;
  }
};

class fair_shares final : public sharer {
 public:
  void prepare(lane& base) noexcept override {
    shared_lane& l = shared(base);
    withdraw(l);
    // Otherwise each mistyped key would be retried for ever.
    const bool keep_warm = l.made > 0 || l.share.overridden || l.warming > 0;
    l.max_size = l.share.limits.max_size;
    l.min_idle = keep_warm ? l.share.limits.min_idle : 0;
    l.max_idle = l.share.limits.max_idle;
  }

  bool admit(core& c, lane& base, std::size_t creates, std::size_t unserved) noexcept override {
    shared_lane& l = shared(base);
    // A key may have creates in only half of the slots that other keys' creates leave, so that
    // whichever keys hang, there is a slot for the next.
    const std::size_t mine = l.count(phase::creating);
    const std::size_t others_leave = surplus(c.rules().max_size, c.creating() - mine);
    creates = (std::min)(creates, surplus(std::max<std::size_t>(others_leave / 2, 1), mine));
    if (creates == 0) return false;

    const std::size_t needed = unserved == 0 && l.warming > 0 && l.objects() == 0 ? 1 : unserved;
    const std::size_t for_waiters = (std::min)(creates, surplus(needed, l.creates_counted_on));
    const waiter* w = l.waiters.oldest();
    for (auto covered = (std::min)(l.creates_counted_on, most_passed); w && covered > 0;
         --covered) {
      if (const waiter* behind = list<waiter>::next(*w)) w = behind;
    }
    if (for_waiters == 0) {
      l.share.ticket = refill_ticket;
    } else if (unserved == 0) {
      l.share.ticket = warm_up_ticket;
    } else {
      l.share.ticket = w ? w->ticket : (std::min)(l.share.ticket, owed_ticket);
    }
    const shared_lane* first = starved_.top();
    if (c.room() > 0 && (!first || !first->precedes(l))) return true;
    l.share.short_by = for_waiters;
    short_by_ += for_waiters;
    starved_.push(l);
    return false;
  }

  void review(core& c, lane& base, ticks now) noexcept override {
    classify(shared(base));
    if (c.suspended()) return;
    while (starved_.top() && c.room() > 0) {
      shared_lane& first = *starved_.top();
      prepare(first);
      c.supply(first, now);
      classify(first);
    }
    while (is_short(c)) {
      // Two calls of `warm_up` must not take one slot from each other in turn.
      const stock dearest =
          starved_.top()->share.ticket < warm_up_ticket ? stock::warming : stock::warm;
      if (!retire_idle(c, dearest, destroy_reason::rebalanced, now)) break;
    }
    while (idle_ > c.rules().max_idle &&
           retire_idle(c, stock::surplus, destroy_reason::max_idle, now)) {
    }
  }

  // Changing an object's key costs a create, so a key whose own callers are waiting gives one up
  // only to an older waiter whose key has clearly fewer, or is getting nowhere.
  bool wants_slot_of(const core& c, lane& base, ticks now) noexcept override {
    shared(base).share.returned_at = now;
    const shared_lane* first = starved_.top();
    const waiter* own = base.waiters.oldest();
    if (!is_short(c) || !own || first == &base || first->share.ticket > own->ticket) return false;
    if (first->size == 0 || first->size + 1 < base.size) return true;
    const waiter* theirs = first->waiters.oldest();
    return theirs &&
           now - (std::max)(theirs->since, first->share.returned_at) >= first->growth.patience();
  }

  bool take_on(const core& c, const waiter& w) noexcept override {
    shared_lane& l = shared(*w.lane);
    // The lane needs a slot, and none will be free before a lease ends.
    const bool starves = l.share.short_by > 0 && is_short(c);
    if (w.patient) return !starves || !c.queue_overflows(l, l.waiters.size(), l.size);
    l.owed = !starves && l.creates_counted_on + l.spare() == 0 && c.room() == 0;
    return true;
  }
  bool contended() const noexcept override { return starved_.top() != nullptr; }

  /// Lanes with no slot and no waiter, the longest unused first.
  const list<shared_lane, &shared_lane::stock_link>& dormant() const noexcept {
    return stocked_[index(stock::dormant)];
  }
  std::size_t dormant_count() const noexcept { return dormant_count_; }

  void forget(shared_lane& l) noexcept {
    withdraw(l);
    file_under(l, stock::none);
  }

  void classify(shared_lane& l) noexcept {
    const std::size_t resting = l.waiters.empty() ? l.count(phase::resting) : 0;
    idle_ += resting - std::exchange(l.share.idle_counted, resting);
    file_under(l, !l.waiters.empty()                   ? stock::none
                  : resting == 1 && l.warming > 0      ? stock::warming
                  : resting > l.min_idle               ? stock::surplus
                  : l.loose.size() > 0                 ? stock::loose
                  : resting > 0                        ? stock::warm
                  : l.size == 0 && !l.share.overridden ? stock::dormant
                                                       : stock::none);
  }

 private:
  /// Places in line behind all waiters. Whoever frees a slot must come before a refill of
  /// `min_idle`, which would otherwise take it back for ever.
  static constexpr std::uint64_t owed_ticket = UINT64_MAX - 2;
  static constexpr std::uint64_t warm_up_ticket = UINT64_MAX - 1;
  static constexpr std::uint64_t refill_ticket = UINT64_MAX;

  /// Bounds the walk past waiters that creates will serve. One further back counts as this far.
  static constexpr std::size_t most_passed = 256;

  static shared_lane& shared(lane& l) noexcept { return static_cast<shared_lane&>(l); }
  static constexpr std::size_t index(stock s) noexcept { return static_cast<std::size_t>(s); }

  /// The destroys under way will not free enough slots.
  bool is_short(const core& c) const noexcept { return short_by_ > c.prompt_destroys(); }

  void withdraw(shared_lane& l) noexcept {
    if (!starved_.contains(l)) return;
    starved_.erase(l);
    short_by_ -= std::exchange(l.share.short_by, 0);
  }

  void file_under(shared_lane& l, stock to) noexcept {
    const stock from = std::exchange(l.share.stock, to);
    if (from == to) return;
    if (from != stock::none) stocked_[index(from)].erase(l);
    if (to != stock::none) stocked_[index(to)].push_back(l);
    if (from == stock::dormant) --dormant_count_;
    if (to == stock::dormant) ++dormant_count_;
  }

  /// Retires the idle object that will be missed least. Finding none recalls every loose slot.
  bool retire_idle(core& c, stock dearest, destroy_reason why, ticks now) noexcept {
    for (std::size_t tier = 0; tier <= index(dearest);) {
      shared_lane* l = stocked_[tier].front();
      if (!l) {
        ++tier;
        continue;
      }
      const std::size_t destroys = c.prompt_destroys();
      classify(*l);
      if (index(l->share.stock) == tier) {
        l->share.stock == stock::loose ? void(c.pull(*l, now)) : c.retire_coldest(*l, why);
        classify(*l);
      }
      if (c.prompt_destroys() > destroys) return true;
      tier = 0;
    }
    return false;
  }

  heap<shared_lane> starved_;
  std::size_t short_by_ = 0;
  list<shared_lane, &shared_lane::stock_link> stocked_[5];
  std::size_t dormant_count_ = 0;
  /// Resting objects that nobody waits for.
  std::size_t idle_ = 0;
};

}  // namespace detail
}  // namespace lendpool
