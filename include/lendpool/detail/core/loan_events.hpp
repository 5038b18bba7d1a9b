// Events of borrowers: a loan without waiting, and the ways in which a loan ends.
#pragma once

#include <stop_token>

#include "dispatcher.hpp"

namespace lendpool::detail {

class loan_events {
 public:
  loan_events(notifier& waiters, health_monitor& health, inventory& objects, lending& loans,
              dispatcher& next) noexcept
      : notifier_(waiters),
        health_(health),
        inventory_(objects),
        lending_(loans),
        dispatcher_(next) {}

  /// Lends an idle object that needs no probe. Returns null if the caller would have to wait.
  slot* take(subpool& p, bool accepts_stale, ticks now, const void* preference = nullptr) noexcept {
    slot* s = lending_.lend_to_caller(p, nullptr, accepts_stale, preference, now);
    dispatcher_.dispatch(p, now);
    return s;
  }

  void release(slot& s, ticks now) noexcept {
    assert_on_loan(s);
    subpool& p = subpool_of(s);
    // A thread that only returns objects gets its shard opened here.
    if (s.state == slot_state::cached) p.cache.open_own_shard();
    if (s.is.loan_timed) p.wakes.note_return(now - s.proven_at.get());
    s.idle_since = now;
    if (!s.is.invalidated) s.origin->service.on_return(now - s.proven_at.get(), now);
    inventory_.put(s, now);
    p.supply.growth.on_return();
    dispatcher_.dispatch_return(s, now);
  }

  /// Takes back a slot that no borrower has used: a hit found it stale, or its waiter has gone.
  LENDPOOL_NOINLINE void release_unused(slot& s, ticks now) noexcept {
    assert_on_loan(s);
    inventory_.put_untimed(s, now);
    dispatcher_.dispatch(subpool_of(s), now);
  }

  /// The same for the storage's choice, which stays its choice. `take` must follow.
  LENDPOOL_NOINLINE void release_chosen(slot& s, ticks now) noexcept {
    assert_on_loan(s);
    inventory_.put_untimed(s, now);
    if (s.state == slot_state::idle) subpool_of(s).slots.prefer(s);
  }

  /// By the slot's borrower: the slot must come back under the lock.
  static void uncache(slot& s) noexcept {
    assert_on_loan(s);
    if (s.state == slot_state::cached) subpool_of(s).slots.move(s, slot_state::leased);
  }

  /// By the slot's borrower: the object must pass a probe before its next loan.
  static void suspect(slot& s) noexcept {
    uncache(s);
    s.generation = s.origin->generation - 1;
  }

  /// By the slot's borrower: the source of its lease's stop token. `fresh` is used if it has none.
  static std::stop_source& stop_source_of(slot& s, std::stop_source& fresh) noexcept {
    if (s.borrower_stop.stop_possible()) return s.borrower_stop;
    // The source must not pass on to the next borrower, and only a return under the lock drops it.
    uncache(s);
    // Nobody has this token yet, so no callback runs under the lock.
    if (s.is.stop_requested) fresh.request_stop();
    s.borrower_stop.swap(fresh);
    return s.borrower_stop;
  }

  /// Returns the source that the caller must fire, after unlocking, to ask a borrower to stop.
  static std::stop_source request_stop(slot& s) noexcept {
    s.is.stop_requested = true;
    return s.borrower_stop;
  }

  /// Retires a leased object. If it had been granted to `w`, that waiter goes back in line.
  LENDPOOL_COLD void discard(slot& s, destroy_reason why, waiter* w, ticks now) noexcept {
    assert_on_loan(s);
    if (w && w->state == waiter_state::granted) lending_.requeue(*w, now);
    inventory_.retire(s, why);
    const bool broke = why == destroy_reason::broken || why == destroy_reason::check_failed;
    if (broke && !s.is.invalidated) inventory_.suspect_all(*s.origin, now);
    dispatcher_.dispatch(subpool_of(s), now);
  }

  /// `activate` or `check` has failed. For a new object, that counts as a failed create.
  /// `failure` may be swapped with an earlier one, which the caller destroys after unlocking.
  LENDPOOL_COLD void check_failed(slot& s, maybe_error& failure, waiter* w, ticks now) noexcept {
    subpool& p = subpool_of(s);
    origin& o = *s.origin;
    // An unused object that has been idle for long may simply have gone stale.
    const bool is_new = s.uses.get() == 0 && (s.brand_new || now - s.created_at < second);
    if (is_new && !s.is.invalidated) {
      if (s.brand_new) --p.supply.objects_made;
      ++p.counters.create_failures;
      const failure_kind kind = failure ? failure->kind() : failure_kind::unclassified;
      o.health.exchange_failure(failure);
      o.health.on_check_failed();
      health_.on_failure(o, {.kind = kind}, now);
      if (w && s.brand_new && p.has_failed_for_now() &&
          (p.supply.objects_made == 0 || w->ran_job)) {
        notifier_.fail(*w, errc::backend_failing);
      }
    }
    discard(s, destroy_reason::check_failed, w, now);
  }

  /// An object has passed `activate` and `check` for the first time.
  LENDPOOL_COLD void first_check_passed(slot& s, ticks now) noexcept {
    if (!s.origin->health.awaits_check() || s.is.invalidated) return;
    health_.on_success(*s.origin, now);
    dispatcher_.dispatch(subpool_of(s), now);
  }

 private:
  static void assert_on_loan(const slot& s) noexcept {
    LENDPOOL_ASSERT(s.state == slot_state::leased || (s.state == slot_state::cached &&
                                                      !s.in_cache.load(std::memory_order_relaxed)),
                    "the slot is on loan");
  }

  notifier& notifier_;
  health_monitor& health_;
  inventory& inventory_;
  lending& lending_;
  dispatcher& dispatcher_;
};

}  // namespace lendpool::detail
