// Events of callers that make an object themselves: taking a vacant slot, filling it, emptying it.
#pragma once

#include "dispatcher.hpp"

namespace lendpool::detail {

class vacancy_events {
 public:
  vacancy_events(const pool_rules& rules, const pool_status& status, capacity& slots,
                 vacancies& vacant, inventory& objects, lending& loans, dispatcher& next) noexcept
      : rules_(rules),
        status_(status),
        capacity_(slots),
        vacancies_(vacant),
        inventory_(objects),
        lending_(loans),
        dispatcher_(next) {}

  /// Whether a borrower should make an object, because none is idle and there is room.
  bool should_create(subpool& p) const noexcept {
    return rules_.creation == creation::by_borrowers && may_add(p) && !status_.suspended &&
           p.waiters.empty() && !p.slots.has_unlent() && p.cache.is_empty();
  }
  /// Whether the owner may make or give a spare object.
  bool may_add(const subpool& p) const noexcept { return !status_.closed && !capacity_.is_full(p); }

  /// The subpool must have room. Returns null if memory has run out.
  slot* begin(subpool& p) noexcept { return vacancies_.take(p); }

  /// The slot has its object. With `lend`, the caller wants it as a loan. Returns whether the
  /// caller got it: the pool may have been closed, suspended, invalidated or resized meanwhile.
  bool filled(slot& s, bool lend, ticks now) noexcept {
    subpool& p = subpool_of(s);
    vacancies_.end(s);
    ++p.counters.created;
    s.created_at = s.idle_since = now;
    s.proven_at.set(now);
    inventory_.grow_cache(p, now);
    bool lent = false;
    if (!lend || status_.suspended) {
      inventory_.put(s, now);
    } else if (!inventory_.retire_if_unfit(s, now)) {
      lending_.lend_now(s, now);
      lent = true;
    }
    dispatcher_.dispatch(p, now);
    return lent;
  }

  /// The caller has made no object.
  LENDPOOL_COLD void failed(slot& s, ticks now) noexcept {
    subpool& p = subpool_of(s);
    vacancies_.end(s);
    capacity_.free(s);
    dispatcher_.dispatch(p, now);
  }

  /// The caller has destroyed the object of a retired slot.
  void emptied(slot& s, ticks now) noexcept {
    subpool& p = subpool_of(s);
    inventory_.on_destroyed(s);
    dispatcher_.dispatch(p, now);
  }

 private:
  const pool_rules& rules_;
  const pool_status& status_;
  capacity& capacity_;
  vacancies& vacancies_;
  inventory& inventory_;
  lending& lending_;
  dispatcher& dispatcher_;
};

}  // namespace lendpool::detail
