// Blocking until a future is ready.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "../support/spin.hpp"
#include "state.hpp"

namespace lendpool::detail {

/// Returns whether `state` is ready.
inline bool sleep_until_ready(future_core& state, timebase clock, ticks deadline) noexcept {
  struct sleeper final : listener {
    explicit sleeper(timebase c) noexcept : clock(c) {}
    void on_ready() noexcept override { timebase{clock}.wake(signal); }
    timebase clock;
    wakeup signal;
  } me{clock};

  if (!state.listen(me, true)) return true;
  while (!clock.sleep(me.signal, deadline)) {
    if (state.withdraw()) return state.ready();
    deadline = forever;  // The wake-up is on its way to `me`.
  }
  return true;
}

/// Runs the queued tasks that `goal` waits for, directly or through other futures, and sets `ran`
/// if there was one. Returns whether more of them may be queued later.
inline bool run_tasks_behind(future_core& goal, wait_host& host, bool& ran) {
  struct visit {
    state_ref state;
    bool seen = false;
  };
  std::vector<visit> path;
  std::vector<state_ref> sources;
  const auto expand = [&](future_core& state) {
    if (state.run_on_waiter(host)) {
      ran = true;
      future_core::run_postponed();
    }
    const bool may_have_sources = !state.ready() && state.list_sources(sources);
    for (; !sources.empty(); sources.pop_back()) {
      if (!sources.back()->ready()) path.push_back({std::move(sources.back())});
    }
    return may_have_sources;
  };

  // A state whose source has just become ready may have a new one, and so gets another look.
  for (bool advanced = true; advanced;) {
    if (!expand(goal)) return false;
    advanced = false;
    while (!path.empty() && !goal.ready()) {
      future_core& state = *path.back().state;
      if (!state.ready() && (!std::exchange(path.back().seen, true) || advanced)) {
        advanced = false;
        expand(state);
      } else {
        advanced = state.ready();
        path.pop_back();
      }
    }
  }
  return true;
}

/// Runs no task, because a task could overrun the deadline.
LENDPOOL_NOINLINE inline bool wait_until_ready(future_core& state, ticks deadline) noexcept {
  future_core::run_postponed();
  if (state.ready()) return true;
  const ticks now = precise_now();
  if (deadline <= now) return false;
  const ticks spin = (std::min)(spin_before_sleep, deadline - now);
  return spin_until(spin, 1, [&] { return state.ready(); }) ||
         sleep_until_ready(state, timebase{}, deadline);
}

LENDPOOL_NOINLINE inline void wait_until_ready(future_core& state) {
  wait_host* host = this_threads_host;
  if (!host) return void(wait_until_ready(state, forever));
  future_core::run_postponed();
  // Another thread may queue a later step of the chain on this pool, with no thread free to run it.
  for (ticks nap = millisecond; !state.ready();) {
    bool ran = false;
    const bool look_again = run_tasks_behind(state, *host, ran);
    // Through a promise, a task may have queued one that the search had passed.
    if (ran) {
      nap = millisecond;
      continue;
    }
    if (state.ready() || spin_until(spin_before_sleep, 1, [&] { return state.ready(); })) return;
    sleep_until_ready(state, host->clock, look_again ? after(host->clock.now(), nap) : forever);
    nap = (std::min)(2 * nap, 64 * millisecond);
  }
}

}  // namespace lendpool::detail
