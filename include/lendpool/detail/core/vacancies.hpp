// Vacant slots that callers fill themselves, in a pool that starts no create.
#pragma once

#include "inventory.hpp"
#include "notifier.hpp"

namespace lendpool::detail {

/// Such a slot is in the state `creating`, but has no job: so it has no deadline, and its failure
/// says nothing about a backend.
class vacancies {
 public:
  vacancies(const pool_rules& rules, capacity& slots, notifier& waiters) noexcept
      : rules_(rules), capacity_(slots), notifier_(waiters) {}

  /// The slots that callers are filling.
  const list<slot>& taken() const noexcept { return taken_; }

  /// The subpool must have room. Returns null if memory has run out.
  slot* take(subpool& p) noexcept {
    LENDPOOL_ASSERT(!capacity_.is_full(p), "there is room for another object");
    if (thrown_by([&] { p.slots.reserve_one_more(rules_.max_size); })) return nullptr;
    slot* s = capacity_.allocate(p.home);
    if (s) taken_.push_back(*s);
    return s;
  }

  /// The caller has made the slot's object, or has failed to.
  void end(slot& s) noexcept {
    LENDPOOL_ASSERT(s.state == slot_state::creating, "the slot was being filled");
    taken_.erase(s);
    capacity_.on_create_ended();
  }

  /// Grants a vacant slot to each waiter that no idle object will serve, while there is room.
  LENDPOOL_COLD void offer(subpool& p, ticks now) noexcept {
    if (rules_.creation != creation::by_borrowers) return;
    const std::size_t idle = p.slots.count(slot_state::idle);
    while (p.waiters.size() > idle && !capacity_.is_full(p)) {
      // Waiters that are awake must be left to take the objects that may be there for them.
      const bool has_objects = idle + p.slots.count(slot_state::cached) > 0;
      waiter* w = has_objects ? p.waiters.oldest_asleep() : p.waiters.oldest();
      if (!w) return;
      // Without memory, the waiter is granted no slot at all, and reports that itself.
      w->given = take(p);
      w->must_create = true;
      count_wait(*w, now);
      notifier_.set_state(*w, waiter_state::granted);
    }
  }

 private:
  const pool_rules& rules_;
  capacity& capacity_;
  notifier& notifier_;
  list<slot> taken_;
};

}  // namespace lendpool::detail
