// Finds the idle object that has been unused for longest, among all keys.
//
// The core does not see hits, so a key's place in the queue may be too early. The first key is
// therefore checked before it gives anything up. If its object has been used since, the key moves
// back. Each such move follows a loan, so the cost for each loan is at most logarithmic.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>

#include "../core/views.hpp"
#include "../support/heap.hpp"
#include "minimums.hpp"

namespace lendpool::detail {

/// A key that has, or may have, an idle object to give up.
struct donor {
  /// Tells whether an object has been used between two looks.
  struct last_use {
    ticks at = forever;
    std::uint64_t uses = 0;
    bool operator==(const last_use&) const = default;
  };

  bool precedes(const donor& other) const noexcept {
    return std::pair{unused_since, turn} < std::pair{other.unused_since, other.turn};
  }

  heap_links<donor> heap_link;
  subpool* key = nullptr;
  ticks unused_since = 0;
  /// Orders the keys that the clock cannot tell apart.
  std::uint64_t turn = 0;
  /// Of its coldest object, when the key took its place.
  last_use seen;
  /// The minimum that all its idle objects belong to, or `none` if it has one to spare.
  minimum_kind kept_by = minimum_kind::none;
};

class donor_queue {
 public:
  /// Call it whenever the key's objects, waiters or limits may have changed. `minimum` is the kind
  /// of its `min_idle`.
  void update(const arbiter_view& pool, donor& d, minimum_kind minimum, ticks now) noexcept {
    latest_ = (std::max)(latest_, now);
    const subpool& p = *d.key;
    const std::size_t count = p.slots.maybe_free();
    const bool gives = may_give(p, count);
    const minimum_kind kept_by = count > p.limits.min_idle ? minimum_kind::none : minimum;
    if (gives && kept_by == d.kept_by && heap_of(kept_by).contains(d)) return;
    remove(d);
    if (!gives) return;

    d.kept_by = kept_by;
    d.seen = coldest_of(p).used;
    // The object may have been used as late as this, because loans read a clock that lags.
    d.unused_since = (std::min)(after(d.seen.at, pool.clock_lag()), latest_);
    d.turn = ++last_turn_;
    heap_of(kept_by).push(d);
  }

  void remove(donor& d) noexcept {
    if (heap_of(d.kept_by).contains(d)) heap_of(d.kept_by).erase(d);
  }

  /// The key that seems to have the coldest object. `is_open(minimum_kind)` says whether the
  /// objects of such a minimum may be taken.
  template <class IsOpen>
  donor* first(IsOpen is_open) noexcept {
    donor* best = heap_of(minimum_kind::none).top();
    for (const minimum_kind kind : {minimum_kind::by_default, minimum_kind::own}) {
      donor* top = heap_of(kind).top();
      if (top && (!best || top->precedes(*best)) && is_open(kind)) best = top;
    }
    return best;
  }

  /// For a key with no cached slot. Returns its coldest object, if that is the one for which the
  /// key has its place. Otherwise it returns null.
  static slot* confirm(const donor& d) noexcept {
    const subpool& p = *d.key;
    LENDPOOL_ASSERT(p.slots.count(slot_state::cached) == 0, "the key has been recalled");
    const bool spare = p.slots.count(slot_state::idle) > p.limits.min_idle;
    const candidate coldest = coldest_of(p);
    const bool same = coldest.used == d.seen && spare == (d.kept_by == minimum_kind::none);
    return same && may_give(p, p.slots.count(slot_state::idle)) ? coldest.object : nullptr;
  }

 private:
  struct candidate {
    slot* object = nullptr;
    donor::last_use used;
  };

  /// `warm_up` must get to see its object, or two calls would take one slot from each other in
  /// turn.
  static bool may_give(const subpool& p, std::size_t objects) noexcept {
    return p.waiters.empty() && objects > (p.supply.warm_ups > 0 ? 1 : 0);
  }

  /// The lists are in the order of use, apart from what happened between two recalls. So looking
  /// at the first few is enough, and keeps a key with very many objects cheap.
  static candidate coldest_of(const subpool& p) noexcept {
    candidate coldest;
    for (const list<slot>* slots : {&p.slots.idle(), &p.slots.cached()}) {
      slot* s = slots->front();
      for (int left = 32; s && left > 0; --left, s = list<slot>::next(*s)) {
        const bool cached = s->state == slot_state::cached;
        if (!cached && s->state != slot_state::idle) continue;
        // A borrower may be writing the `idle_since` of a cached slot.
        const ticks at = cached ? s->proven_at.get() : s->idle_since;
        if (at < coldest.used.at) coldest = {s, {at, s->uses.get()}};
      }
    }
    if (coldest.object || p.slots.count(slot_state::idle) == 0) return coldest;
    slot& s = p.slots.coldest();
    return {&s, {s.idle_since, s.uses.get()}};
  }

  heap<donor>& heap_of(minimum_kind kept_by) noexcept {
    return heaps_[static_cast<std::size_t>(kept_by)];
  }

  heap<donor> heaps_[3];
  /// The latest time so far. Events get their time from two clocks, so it may go back a little.
  ticks latest_ = long_ago;
  std::uint64_t last_turn_ = 0;
};

}  // namespace lendpool::detail
