// Decides who gets which idle object, and whether that object may then use the thread caches.
#pragma once

#include <algorithm>
#include <cstdint>

#include "inventory.hpp"
#include "job_starter.hpp"

namespace lendpool::detail {

class lending {
 public:
  lending(const pool_rules& rules, const pool_status& status, const capacity& slots,
          schedule& timers, notifier& waiters, inventory& objects, job_starter& starter) noexcept
      : rules_(rules),
        status_(status),
        capacity_(slots),
        schedule_(timers),
        notifier_(waiters),
        inventory_(objects),
        starter_(starter) {}

  /// Lends a proven object to the calling thread, unless that would overtake a waiter unfairly.
  /// `caller` is that thread's waiter, if it has one. Returns null if there is no such object.
  slot* lend_to_caller(subpool& p, waiter* caller, bool accepts_stale, const void* preference,
                       ticks now) noexcept {
    if (!p.waiters.empty()) {
      // An urgent caller must take its place in line before that line is served.
      if (caller && caller->urgent && !caller->queued()) return nullptr;
      serve_waiters(p, now);
    }
    if (caller && caller->state == waiter_state::granted) return caller->given;
    if (status_.suspended || p.waiters.has_strict()) return nullptr;
    const ticks max_age = accepts_stale && p.waiters.empty()
                              ? (std::max)(rules_.probe_after, rules_.keep_alive)
                              : rules_.probe_after;
    // Other threads' shards come first. Otherwise each thread would keep an object of its own in
    // use, and a pool with light traffic from many threads would never shrink. Under heavy
    // traffic it is better to bring the spare objects into use, so that steals become rare.
    if (p.slots.count(slot_state::cached) > 0 &&
        (p.slots.count(slot_state::idle) == 0 || allows_steal(now))) {
      inventory_.steal(p, now, true);
    }
    slot* s = nullptr;
    while (!(s = take_idle(p, now, max_age, preference))) {
      if (!inventory_.reclaim(p, now)) return nullptr;
    }
    if (caller) {
      caller->given = s;
      count_wait(*caller, now);
      p.waiters.set_state(*caller, waiter_state::granted);
    }
    lend_now(*s, now);
    return s;
  }

  /// Begins a loan to the calling thread.
  void lend_now(slot& s, ticks now) noexcept {
    const ticks until = hits_allowed_until(subpool_of(s));
    now < until&& may_cache(subpool_of(s), s) ? lend_cached(s, until, now) : lend_uncached(s, now);
  }

  /// Hands idle objects to the waiters that must not be overtaken, and wakes enough of the others.
  LENDPOOL_NOINLINE void serve_waiters(subpool& p, ticks now) noexcept {
    while (!status_.suspended && p.slots.count(slot_state::idle) > 0) {
      const bool strict = p.waiters.has_strict();
      waiter* w = strict ? p.waiters.oldest() : p.waiters.oldest_asleep();
      if (!w) return;
      if (strict || p.wakes.hands_over_to(*w, now)) {
        slot* s = take_idle(p, now, rules_.probe_after, w->preference);
        if (!s) return;
        p.wakes.note_hand_over(*s, now);
        hand_over(*s, *w, now);
      } else if (!inventory_.find_proven(p, now, rules_.probe_after) || !wake(*w, now)) {
        return;
      }
    }
  }

  LENDPOOL_NOINLINE void hand_over(slot& s, waiter& w, ticks now) noexcept {
    lend_uncached(s, now);
    w.given = &s;
    count_wait(w, now);
    notifier_.set_state(w, waiter_state::granted);
  }

  /// Puts a waiter back in its old place, after its own job or an object that failed its check.
  /// Past its deadline it stays outside, or failing checks could keep it for ever.
  void requeue(waiter& w, ticks now) noexcept {
    const bool in_time = w.can_wait && now < w.deadline && !w.cancelled && !status_.closed;
    w.subpool->waiters.set_state(w, in_time ? waiter_state::woken : waiter_state::outside);
    if (in_time && w.strict_order) inventory_.recall(*w.subpool, now);
  }

 private:
  /// Wakes the oldest sleeper, or the whole line. Returns false if enough waiters are awake.
  bool wake(waiter& first, ticks now) noexcept {
    subpool& p = *first.subpool;
    if (p.wakes.wakes_all(first, now)) {
      for (waiter* w = &first; w; w = list<waiter>::next(*w)) {
        notifier_.set_state(*w, waiter_state::woken);
      }
      return true;
    }
    if (p.waiters.woken() >= p.slots.maybe_free()) return false;
    notifier_.set_state(first, waiter_state::woken);
    return true;
  }

  /// Counts a steal, unless the whole pool has made so many in this second that their cost matters.
  bool allows_steal(ticks now) noexcept {
    if (now - steals_since_ >= second) {
      steals_since_ = now;
      steals_ = 0;
    }
    return ++steals_ <= 4096;
  }

  /// Takes the storage's choice among the idle slots, or else any that is proven.
  slot* take_idle(subpool& p, ticks now, ticks max_age, const void* preference) noexcept {
    while (slot* proven = inventory_.find_proven(p, now, max_age)) {
      slot* s = &p.slots.take_chosen(preference);
      if (s != proven && !inventory_.is_proven(*s, now, max_age)) {
        // Nobody waits for a probe while a proven object is idle. The probe readies the storage's
        // choice for a later caller.
        if (!starter_.try_probe_in_background(*s, now)) p.slots.put_back(*s);
        s = proven;
      }
      if (!inventory_.retire_if_expired(*s, now + rules_.clock_lag)) return s;
    }
    return nullptr;
  }

  /// Until when hits may go ahead of the sleepers. A return to a cache wakes nobody, so they may do
  /// so only while a woken waiter is on its way for each object. It pays only if loans are short.
  static ticks hits_allowed_until(const subpool& p) noexcept {
    if (p.waiters.has_strict()) return long_ago;
    if (p.waiters.asleep() == 0) return forever;
    const bool may_pass = p.waiters.woken() >= p.slots.maybe_free() && p.wakes.loans_are_short();
    return may_pass ? wake_policy::overtaken_until(*p.waiters.oldest_asleep()) : long_ago;
  }

  /// The spares of `min_idle` are not cached, so that the loan of one is seen and it is replaced.
  bool may_cache(const subpool& p, const slot& s) const noexcept {
    // Without the thread caches, `max_idle` holds at every return.
    if (rules_.caching == caching::in_storage && rules_.max_idle < rules_.max_size) return false;
    return rules_.caching != caching::none && p.limits.max_idle > 0 && rules_.max_idle > 0 &&
           rules_.probe_after > 0 && s.uses.get() + 1 < rules_.max_uses &&
           (p.limits.min_idle == 0 || p.spare() > p.limits.min_idle || capacity_.is_full(p));
  }

  /// Begins a loan whose end the core must see.
  void lend_uncached(slot& s, ticks now) noexcept {
    begin_loan(s, slot_state::leased, now);
    schedule_.on_leased(s);
  }

  void lend_cached(slot& s, ticks until, ticks now) noexcept {
    begin_loan(s, slot_state::cached, now);
    if (rules_.caching == caching::in_shards) subpool_of(s).cache.open_own_shard();
    s.hit_until = until;
    if (!schedule_.needs_clock()) return;
    const ticks fresh_until = after(now, (std::min)(rules_.idle_timeout, rules_.probe_after));
    const ticks fit_until = (std::min)(rules_.expiry_of(s), fresh_until) - rules_.clock_lag - 1;
    s.hit_until = (std::min)(until, fit_until);
    schedule_.on_cached(s, now);
  }

  void begin_loan(slot& s, slot_state as, ticks now) noexcept {
    LENDPOOL_ASSERT(!s.is.invalidated && !status_.closed, "the object may be lent");
    subpool& p = subpool_of(s);
    // An object that `min_idle` keeps warm does not count as idle.
    if (p.limits.min_idle > 0 && p.spare() <= p.limits.min_idle) s.idle_since = now;
    s.proven_at.set(now);
    s.is.loan_timed = as == slot_state::leased;
    s.sampler.restart(rules_.samples_loans);
    p.slots.move(s, as);
  }

  const pool_rules& rules_;
  const pool_status& status_;
  const capacity& capacity_;
  schedule& schedule_;
  notifier& notifier_;
  inventory& inventory_;
  job_starter& starter_;
  ticks steals_since_ = 0;
  std::uint64_t steals_ = 0;
};

}  // namespace lendpool::detail
