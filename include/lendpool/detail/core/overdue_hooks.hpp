// A tally of the creates and probes that a backend has left unanswered.
#pragma once

#include <algorithm>
#include <cstddef>

#include "job_queue.hpp"
#include "rules.hpp"

namespace lendpool::detail {

/// How many unanswered hooks the pool risks on one backend of its own accord, and how many stuck
/// ones count against `max_size`.
inline constexpr std::size_t hooks_at_risk = 2;

/// Each hook that is left behind keeps a thread, so their number has a limit. It allows for a full
/// pool of them, and for the attempts of a very long silence.
constexpr bool may_leave_more_behind(std::size_t left_behind, const pool_rules& rules) noexcept {
  return surplus(left_behind, 32) < rules.max_size;
}

/// A hook is late from when it is overdue until it is stuck.
struct overdue_hooks {
  /// The end of the pause that follows stuck hooks. It is half as long as they have been stuck.
  ticks retry_at() const noexcept {
    return stuck == 0 ? long_ago : after(last_deadline, (last_deadline - first_deadline) / 2);
  }

  std::size_t late = 0;
  std::size_t late_probes = 0;
  /// The late hooks whose objects the waiters in line may still get.
  std::size_t awaited = 0;
  /// Only those that began after the backend last answered.
  std::size_t stuck = 0;
  /// Late and stuck ones.
  std::size_t creates = 0;
  /// These three are of the stuck hooks.
  ticks last_start = long_ago;
  ticks first_deadline = forever;
  ticks last_deadline = long_ago;
};

LENDPOOL_COLD inline overdue_hooks overdue_hooks_of(const origin& o,
                                                    const job_queue& jobs) noexcept {
  overdue_hooks found;
  if (o.overdue == 0) return found;
  for (const job& j : jobs.running()) {
    if (!j.overdue || j.slot->origin != &o || !j.asks_backend() || j.slot->is.invalidated) continue;
    if (j.stuck && j.started < o.health.answered_at()) continue;
    const bool creates = j.kind == slot_state::creating;
    if (creates) ++found.creates;
    if (j.stuck) {
      ++found.stuck;
      found.last_start = (std::max)(found.last_start, j.started);
      found.first_deadline = (std::min)(found.first_deadline, j.deadline);
      found.last_deadline = (std::max)(found.last_deadline, j.deadline);
    } else {
      ++found.late;
      if (!creates) ++found.late_probes;
      if (!j.left_behind && !j.caller) ++found.awaited;
    }
  }
  return found;
}

}  // namespace lendpool::detail
