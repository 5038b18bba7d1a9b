// Which backend gets the next create when none is healthy, and when.
#pragma once

#include <algorithm>
#include <tuple>

#include "overdue_hooks.hpp"
#include "rules.hpp"

namespace lendpool::detail {

/// An attempt is a create on an origin that is not healthy.
struct planned_attempt {
  origin* on = nullptr;
  ticks at = forever;
};

class attempt_planner {
 public:
  attempt_planner(const pool_rules& rules, const job_queue& jobs) noexcept
      : rules_(rules), jobs_(jobs) {}

  /// Whether the origin may get an attempt at all, now or after a pause.
  bool may_retry(const origin& o) const noexcept { return o.attempts == 0 && is_usable(o); }

  /// The origin's next attempt. `pressed` says that some waiter has no time left to lose.
  LENDPOOL_COLD planned_attempt next_on(origin& o, bool pressed) const noexcept {
    const overdue_hooks hung = overdue_hooks_of(o, jobs_);
    // A backend that may only be slow gets a create for each caller, as in a plain pool.
    if (pressed && is_usable(o) && is_only_slow(o, hung)) return {&o, long_ago};
    if (!may_retry(o)) return {};

    const subpool& p = *o.subpool;
    const bool has_callers = !p.waiters.empty() || p.supply.warm_ups > 0;
    if (o.health.failed_as(failure_kind::permanent) && !has_callers) return {};
    const ticks due = o.health.retry_at();
    if (hung.creates == 0 || hung.late + hung.stuck < hooks_at_risk) return {&o, due};

    // Hooks that may never return cost a thread each. So it takes a new caller to start another,
    // and the pause before that grows with the silence.
    const waiter* newest = p.waiters.newest();
    if (hung.late > 0 || !newest || newest->since <= hung.last_start) return {};
    return {&o, (std::max)(due, hung.retry_at())};
  }

  /// The next attempt on any origin. One that is marked down is the last resort.
  LENDPOOL_COLD planned_attempt next_in(subpool& p, bool pressed, ticks now) const noexcept {
    bool one_may_work = false;
    for (const origin& o : p.origins) {
      one_may_work = one_may_work || o.is_up() || is_only_slow(o, overdue_hooks_of(o, jobs_));
    }
    const auto rank = [now](const planned_attempt& a) {
      return std::tuple{(std::max)(a.at, now), a.on->health.mark(), a.on->left_behind, a.at};
    };
    planned_attempt first;
    for (origin& o : p.origins) {
      if (one_may_work && o.health.mark() != owner_mark::none) continue;
      const planned_attempt next = next_on(o, pressed);
      if (next.on && (!first.on || rank(next) < rank(first))) first = next;
    }
    return first;
  }

 private:
  bool is_usable(const origin& o) const noexcept {
    return o.health.mark() != owner_mark::drained && may_leave_more_behind(o.left_behind, rules_);
  }

  static bool is_only_slow(const origin& o, const overdue_hooks& hung) noexcept {
    return o.health.failures() == 0 && o.health.mark() == owner_mark::none && hung.stuck == 0;
  }

  const pool_rules& rules_;
  const job_queue& jobs_;
};

}  // namespace lendpool::detail
