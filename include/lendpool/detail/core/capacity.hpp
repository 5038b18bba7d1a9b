// Hands out and takes back the slots of all subpools, and knows how many more the limits allow.
#pragma once

#include <algorithm>
#include <cstddef>

#include "arena.hpp"
#include "job_queue.hpp"
#include "rules.hpp"

namespace lendpool::detail {

class capacity {
 public:
  capacity(const pool_rules& rules, const job_queue& jobs, cell_layout layout,
           lender* owner) noexcept
      : rules_(rules), jobs_(jobs), arena_(layout, owner) {}

  /// Returns false if memory has run out.
  bool preallocate(std::size_t slots) noexcept { return arena_.add(slots); }
  void release_vacant_slots() noexcept { arena_.trim(); }

  /// A slot in the state `creating`, or null if memory has run out.
  slot* allocate(origin& from) noexcept {
    slot* s = arena_.take();
    if (!s) return nullptr;
    from.subpool->slots.add(*s, from);
    peak_size_ = (std::max)(peak_size_, ++size_);
    ++creating_;
    return s;
  }
  void on_create_ended() noexcept { --creating_; }
  void on_retired(slot& s) noexcept {
    ++destroying_;
    if (s.is.hung) --hung_leases_;
    if (s.is.left_behind) {
      --leases_left_behind_;
      --s.origin->leases_left_behind;
    }
    s.is.hung = s.is.left_behind = false;
  }
  void free(slot& s) noexcept {
    if (s.state == slot_state::destroying) --destroying_;
    subpool_of(s).supply.has_spare = false;
    subpool_of(s).wakes.forget(s);
    subpool_of(s).slots.remove(s);
    --size_;
    arena_.give_back(s);
  }

  /// The lease stops counting against `max_size`. Its object must have been invalidated.
  void leave_behind(slot& s) noexcept {
    LENDPOOL_ASSERT(s.state == slot_state::leased && s.is.invalidated, "the loan is the last one");
    if (s.is.left_behind) return;
    if (s.is.hung) --hung_leases_;
    s.is.hung = false;
    s.is.left_behind = true;
    ++leases_left_behind_;
    ++s.origin->leases_left_behind;
  }
  /// The same, but only as far as `max_stuck` allows.
  void mark_hung(slot& s) noexcept {
    LENDPOOL_ASSERT(s.is.invalidated && !s.is.hung && !s.is.left_behind, "the loan has a place");
    s.is.hung = true;
    ++hung_leases_;
  }
  /// Whether `max_stuck` allows one more slot in a pool that is full.
  bool may_exceed_max_size() const noexcept {
    return surplus(counted(), rules_.max_size) < surplus(rules_.max_stuck, stuck());
  }

  std::size_t size() const noexcept { return size_; }
  std::size_t peak_size() const noexcept { return peak_size_; }
  std::size_t creating() const noexcept { return creating_; }
  /// The slots that are stuck or left behind, and count against no limit.
  std::size_t excused() const noexcept { return size_ - counted(); }
  std::size_t excused_in(const subpool& p) const noexcept { return p.slots.size() - counted_in(p); }

  /// How many more slots `max_size` allows in the whole pool.
  std::size_t room() const noexcept { return surplus(rules_.max_size, counted()); }
  /// How many more slots the subpool's own limit allows.
  std::size_t room_in(const subpool& p) const noexcept {
    return surplus(p.limits.max_size, counted_in(p));
  }
  bool is_full(const subpool& p) const noexcept { return room() == 0 || room_in(p) == 0; }
  /// The most slots that the subpool can have.
  std::size_t limit_of(const subpool& p) const noexcept {
    return (std::min)(p.limits.max_size, rules_.max_size);
  }
  /// The most objects that the subpool can lend at once.
  std::size_t most_loans_of(const subpool& p) const noexcept {
    return rules_.creation == creation::by_owner ? p.slots.objects() : limit_of(p);
  }
  /// The most idle objects that the subpool can keep.
  std::size_t max_idle_of(const subpool& p) const noexcept {
    return (std::min)(p.limits.max_idle, rules_.max_idle);
  }

  /// Whether a limit will still be exceeded when the destroys under way have ended.
  bool is_over_limit(const subpool& p) const noexcept {
    return (size_ > rules_.max_size && surplus(counted(), destroying_) > rules_.max_size) ||
           (p.slots.size() > p.limits.max_size &&
            surplus(counted_in(p), p.slots.count(slot_state::destroying)) > p.limits.max_size);
  }

  /// Whether so many waiters are more than `max_waiters`, in a subpool that can have `slots` slots.
  /// Each slot that is neither on loan nor stuck can serve one waiter, who does not count.
  bool exceeds_max_waiters(const subpool& p, std::size_t waiters,
                           std::size_t slots) const noexcept {
    const std::size_t stuck = surplus(surplus(p.jobs.stuck, jobs_.left_behind()), rules_.max_stuck);
    const std::size_t taken = places_on_loan(p) + p.jobs.run_by_waiters + stuck;
    return surplus(waiters, surplus(slots, taken)) > rules_.max_waiters;
  }

  /// Whether the subpool could use another object, no origin can make one just now, and the objects
  /// that exist do not show that one works.
  LENDPOOL_COLD bool is_failing(const subpool& p) const noexcept {
    for (const origin& o : p.origins) {
      if (o.health.healthy() || o.service.is_confirmed()) return false;
    }
    return places_on_loan(p) < limit_of(p);
  }

  /// The error of a caller whose time has run out after `waited`. A backend that has never answered
  /// may only be slow, so it does not count as failing. But the caller was not kept out by loans.
  LENDPOOL_COLD errc reason_for_timeout(const subpool& p, ticks waited) const noexcept {
    const bool never_answered = rules_.creation == creation::by_jobs && p.counters.created == 0 &&
                                p.slots.count(slot_state::creating) > 0 && waited >= least_patience;
    return never_answered || is_failing(p) ? errc::backend_failing : errc::exhausted;
  }

 private:
  /// What `max_stuck` applies to.
  std::size_t stuck() const noexcept { return jobs_.stuck() + hung_leases_; }
  /// The slots that count against `max_size`.
  std::size_t counted() const noexcept {
    return size_ - jobs_.left_behind() - leases_left_behind_ -
           (std::min)(stuck(), rules_.max_stuck);
  }
  /// Only keys have limits of their own, and a key leaves behind nothing but stuck hooks.
  std::size_t counted_in(const subpool& p) const noexcept {
    const std::size_t left = p.home.left_behind;
    return p.slots.size() - left - (std::min)(p.jobs.stuck - left, rules_.max_stuck);
  }
  std::size_t places_on_loan(const subpool& p) const noexcept {
    return p.slots.out() - leases_left_behind_ - (std::min)(hung_leases_, rules_.max_stuck);
  }

  const pool_rules& rules_;
  const job_queue& jobs_;
  std::size_t size_ = 0;
  std::size_t peak_size_ = 0;
  std::size_t creating_ = 0;
  std::size_t destroying_ = 0;
  /// These two are zero unless the pool has endpoints, and so only one subpool.
  std::size_t leases_left_behind_ = 0;
  std::size_t hung_leases_ = 0;
  arena arena_;
};

}  // namespace lendpool::detail
