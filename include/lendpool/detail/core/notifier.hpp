// Changes the state of waiters, and sees to it that sleeping ones hear of it.
#pragma once

#include "effects.hpp"
#include "schedule.hpp"

namespace lendpool::detail {

class notifier {
 public:
  notifier(schedule& timers, effects& out) noexcept : schedule_(timers), effects_(out) {}

  /// Signals the waiter if it was asleep.
  LENDPOOL_NOINLINE void set_state(waiter& w, waiter_state to) noexcept {
    LENDPOOL_ASSERT(to != waiter_state::asleep, "only its own request puts a waiter to sleep");
    const bool was_asleep = w.state == waiter_state::asleep;
    w.subpool->waiters.set_state(w, to);
    if (!was_asleep) return;
    if (w.is_async) schedule_.remove_deadline(w);
    w.signalled = true;
    w.dequeued = to != waiter_state::woken;
    effects_.add_signal(w);
  }

  void fail(waiter& w, errc reason) noexcept {
    w.reason = reason;
    set_state(w, waiter_state::failed);
  }

  LENDPOOL_COLD void fail_all(subpool& p, errc reason) noexcept {
    while (waiter* w = p.waiters.oldest()) fail(*w, reason);
  }

 private:
  schedule& schedule_;
  effects& effects_;
};

}  // namespace lendpool::detail
