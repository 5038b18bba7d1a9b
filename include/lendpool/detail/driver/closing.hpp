// The driver: the end of a pool.
#pragma once

#include <algorithm>

#include "driver.hpp"

namespace lendpool::detail {

LENDPOOL_NOINLINE inline void driver::close() noexcept {
  if (forked()) return;
  const pin pinned{*this};
  step locked{*this};
  if (core_.closed()) return;
  core_.close(now());
  progress_ = true;
  while (workers_.call_one()) {
  }
  while (!has_workers_ && run_chore(locked)) {
  }
  locked.unlock();
  report({.kind = event_kind::closed});
}

LENDPOOL_NOINLINE inline bool driver::drain(duration timeout) noexcept {
  if (forked()) return true;
  const pin pinned{*this};
  const ticks deadline = after(now(), timeout.nanoseconds());
  close();
  step locked{*this};
  while (core_.size() > 0 && watch(locked, deadline)) {
  }
  return core_.size() == 0;
}

// A hook's future does not count: the event loop that would complete it may be this very thread.
inline bool driver::others_are_working() const noexcept {
  for (const busy_thread& t : busy_threads_) {
    if (t.id != std::this_thread::get_id()) return true;
  }
  return core_.has_queued_jobs() || !resumed_.empty();
}

LENDPOOL_NOINLINE inline void driver::abandon() noexcept {
  if (forked()) return;
  const pin pinned{*this};
  close();
  step locked{*this};
  abandoned_ = true;
  // Hooks that are merely running get as long as it takes to be overdue.
  ticks deadline = long_ago;
  for (const lane& l : core_.lanes()) {
    deadline = (std::max)(deadline, after(now(), l.growth.patience()));
  }
  while (others_are_working() && core_.has_prompt_jobs() && watch(locked, deadline)) {
  }
}

LENDPOOL_NOINLINE inline void driver::shut_down() noexcept {
  // The child of a fork leaks the state: its objects and threads are the parent's.
  if (forked()) return;
  const pin pinned{*this};
  close();
  if (const std::shared_ptr<meter> m = attach(nullptr)) m->pool_is_going();
  step locked{*this};
  while (!abandoned_) {
    if (run_chore(locked)) continue;
    if (!others_are_working()) break;
    watch(locked, forever);
  }
  if (others_are_working()) {
    workers_.detach_all();
  } else {
    dismissed_ = true;
    workers_.join_all(locked);
  }
  orphaned_ = true;
  core_.note_news();
}

}  // namespace lendpool::detail
