// Blocking until a future is ready.
#pragma once

#include <algorithm>

#include "../support/spin.hpp"
#include "dependency_walk.hpp"
#include "state.hpp"

namespace lendpool::detail {

/// Sleeps until `state` is ready or `deadline` has passed. Returns whether `state` is ready.
inline bool sleep_until_ready(future_core& state, timebase clock, ticks deadline) noexcept {
  struct sleeper final : listener {
    explicit sleeper(timebase c) noexcept : clock(c) {}
    // The clock is copied, because the woken thread may destroy this object during the call.
    void on_ready() noexcept override { timebase{clock}.wake(signal); }
    timebase clock;
    wakeup signal;
  } self{clock};

  if (!state.listen(self, true)) return true;
  while (!clock.sleep(self.signal, deadline)) {
    if (state.withdraw()) return state.ready();
    deadline = forever;  // The producer has taken the listener, so `self` must outlive its call.
  }
  return true;
}

/// Waits without running any task, because a task could overrun `deadline`. Returns whether
/// `state` is ready.
LENDPOOL_NOINLINE inline bool wait_until_ready(future_core& state, ticks deadline) noexcept {
  future_core::run_postponed();
  if (state.ready()) return true;
  const ticks now = precise_now();
  if (deadline <= now) return false;
  const ticks spin = (std::min)(spin_before_sleep, deadline - now);
  return spin_until(spin, 1, [&] { return state.ready(); }) ||
         sleep_until_ready(state, timebase{}, deadline);
}

/// Waits on a pool's worker, and runs the tasks of that pool that `state` depends on.
///
/// Another thread may queue a later step of the chain while no worker is free to run it, and
/// nothing wakes the waiter for that. So the waiter looks again, at growing intervals.
///
/// The sides of a race are left to the other workers. The waiter runs one only to end a deadlock:
/// at once if no side has begun and every other worker waits too, and otherwise after
/// `race_patience`.
inline void help_until_ready(future_core& state, worker_context& worker) {
  constexpr ticks first_interval = millisecond, longest_interval = 64 * millisecond;
  constexpr ticks race_patience = second;
  future_core::run_postponed();
  ticks patient_until = forever;
  for (ticks interval = first_interval; !state.ready();) {
    dependency_walk::result found = dependency_walk::run_tasks(state, worker);
    if (!found.contender) {
      patient_until = forever;
    } else if (!found.ran_a_task && !state.ready()) {
      const ticks now = worker.clock.now();
      patient_until = (std::min)(patient_until, after(now, race_patience));
      if (now >= patient_until || (!found.race_is_under_way && worker.all_others_wait())) {
        found.ran_a_task = found.contender->run_on_waiter(worker);
        future_core::run_postponed();
      }
    }
    // By setting a promise, the task may have queued a step that the walk had already passed.
    if (found.ran_a_task) {
      interval = first_interval;
      continue;
    }
    if (state.ready() || spin_until(spin_before_sleep, 1, [&] { return state.ready(); })) return;
    worker.set_waiting(true);
    sleep_until_ready(state, worker.clock,
                      found.may_find_more ? after(worker.clock.now(), interval) : forever);
    worker.set_waiting(false);
    interval = (std::min)(2 * interval, longest_interval);
  }
}

/// Waits with no deadline. On a pool's worker, it runs the tasks that `state` depends on.
LENDPOOL_NOINLINE inline void wait_until_ready(future_core& state) {
  if (worker_context* worker = current_worker) return help_until_ready(state, *worker);
  wait_until_ready(state, forever);
}

}  // namespace lendpool::detail
