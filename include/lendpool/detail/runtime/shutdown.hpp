// The end of a pool: closing, draining, abandoning and destroying it.
#pragma once

#include <algorithm>
#include <memory>
#include <stop_token>
#include <vector>

#include "control.hpp"

namespace lendpool::detail {

LENDPOOL_NOINLINE inline void close_pool(runtime& rt) noexcept {
  rt.state.enter([&](pool_lock& lock) {
    if (lock.core().status().closed) return;
    lock.core().close(rt.now());
    rt.state.note_progress();
    rt.executor->on_close();
    run_background_work(rt, lock);
    lock.unlock();
    rt.reports.report({.kind = event_kind::closed});
  });
}

/// Fires the stop token of every lease of a closed pool, which has no cached slot.
LENDPOOL_COLD inline void ask_borrowers_to_stop(runtime& rt) noexcept {
  std::vector<std::stop_source> borrowers;
  rt.state.enter([&](pool_lock& lock) {
    for (const subpool& p : lock.core().subpools()) {
      for (slot& s : p.slots.leased()) {
        const std::stop_source source = loan_events::request_stop(s);
        if (source.stop_possible()) thrown_by([&] { borrowers.push_back(source); });
      }
    }
  });
  for (std::stop_source& borrower : borrowers) borrower.request_stop();
}

/// Returns whether every object was destroyed in time.
LENDPOOL_NOINLINE inline bool drain_pool(runtime& rt, duration timeout) noexcept {
  const auto alive = new_reference(rt.state.owner());
  rt.settings.start_clock();
  const ticks deadline = after(rt.now(), timeout.nanoseconds());
  close_pool(rt);
  bool empty = true;
  rt.state.enter([&](pool_lock& lock) {
    while (lock.core().capacity().size() > 0 && rt.state.wait_for_progress(lock, deadline)) {
    }
    empty = lock.core().capacity().size() == 0;
  });
  if (!empty) ask_borrowers_to_stop(rt);
  return empty;
}

/// A hook's future does not count: the event loop that would complete it may be this very thread.
inline bool other_threads_have_jobs(runtime& rt, const pool_lock& lock) noexcept {
  return rt.state.in_jobs().include_other_thread() ||
         rt.state.in_creates().include_other_thread() || lock.core().jobs().has_queued() ||
         rt.runner.has_resumed();
}

/// Closes the pool, and waits for hooks only until they are overdue.
LENDPOOL_NOINLINE inline void abandon_pool(runtime& rt) noexcept {
  const auto alive = new_reference(rt.state.owner());
  close_pool(rt);
  rt.state.enter([&](pool_lock& lock) {
    rt.state.note_abandoned();
    ticks deadline = long_ago;
    for (const subpool& p : lock.core().subpools()) {
      deadline = (std::max)(deadline, after(rt.now(), p.supply.growth.patience()));
    }
    while (other_threads_have_jobs(rt, lock) && lock.core().jobs().has_on_time() &&
           rt.state.wait_for_progress(lock, deadline)) {
    }
  });
}

/// Until when the destructor waits for the workers to leave the pool. After `abandon()`, one that
/// is outside a job may still hang, in an observer for example. But it may as well be about to
/// leave, and then its thread should be joined.
inline ticks deadline_for_workers(runtime& rt, const pool_lock& lock) noexcept {
  constexpr ticks grace = 300 * millisecond;
  if (!rt.state.abandoned()) return forever;
  return other_threads_have_jobs(rt, lock) ? long_ago : after(rt.now(), grace);
}

/// For the pool's destructor. The runtime lives on until its last lease has ended. The child of a
/// fork leaks the runtime, because its objects and threads are the parent's.
LENDPOOL_NOINLINE inline void destroy_pool(runtime& rt) noexcept {
  const auto alive = new_reference(rt.state.owner());
  close_pool(rt);
  std::shared_ptr<meter> attached;
  rt.state.enter([&](pool_lock& /*lock*/) { attached = rt.reports.attach(nullptr); });
  if (attached) attached->on_pool_destroyed();

  rt.state.enter([&](pool_lock& lock) {
    while (!rt.state.abandoned()) {
      if (rt.executor->help(lock)) continue;
      if (!other_threads_have_jobs(rt, lock)) break;
      rt.state.wait_for_progress(lock, forever);
    }
    rt.executor->stop(lock, deadline_for_workers(rt, lock));
    rt.state.orphan();
  });
}

}  // namespace lendpool::detail
