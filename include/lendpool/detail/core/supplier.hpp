// Chooses the probes and creates for the demand that idle objects cannot meet.
#pragma once

#include <algorithm>
#include <cstddef>

#include "inventory.hpp"
#include "job_starter.hpp"

namespace lendpool::detail {

class supplier {
 public:
  supplier(const pool_rules& rules, const threading_mode& mode, const capacity& slots,
           notifier& waiters, inventory& objects, job_starter& starter) noexcept
      : rules_(rules),
        mode_(mode),
        capacity_(slots),
        notifier_(waiters),
        inventory_(objects),
        starter_(starter) {}

  /// `arbiter` is null unless the pool has keys.
  LENDPOOL_COLD void supply(subpool& p, capacity_arbiter* arbiter, ticks now) noexcept {
    const bool has_proven =
        !p.waiters.empty() && inventory_.find_proven(p, now, rules_.probe_after);
    // A waiter whose own job is overdue cannot take another object until that hook returns.
    const std::size_t waiting =
        p.waiters.size() +
        (std::min)(p.jobs.run_by_waiters, p.jobs.expected_creates + p.jobs.expected_probes);
    const std::size_t lacking = surplus(waiting, has_proven ? idle_in(p) : 0);

    // A late hook may only be slow, so it still stands for one waiter. One other hook races it: a
    // spare create if that is allowed, and otherwise a probe.
    const std::size_t late = late_hooks_in(p);
    const std::size_t unserved = surplus(lacking, late);
    const bool races = late > 0 && lacking > 0;
    const bool makes_spare = races && !p.supply.has_spare && !capacity_.is_full(p);
    if (!has_proven) {
      const std::size_t creates = std::max<std::size_t>(p.jobs.expected_creates, makes_spare);
      const std::size_t racing_probes = races && creates == 0 ? 1 : 0;
      start_probes(p, (std::max)(unserved, racing_probes), late > 0 ? late + creates : 0, now);
    }

    std::size_t needed =
        mode_.creates_needed({.unserved = unserved,
                              .unproven = has_proven ? 0 : idle_in(p),
                              .probing = p.jobs.expected_probes,
                              .failed_probes_in_a_row = p.supply.failed_probes_in_a_row});
    bool& owed = p.supply.create_owed;
    owed = owed && p.jobs.expected_creates + p.spare() == 0 && capacity_.room_in(p) > 0;
    if (owed) needed = std::max<std::size_t>(needed, 1);
    if (needed == 0) p.supply.growth.on_no_demand();
    const bool only_spare = makes_spare && needed == 0 && p.jobs.expected_creates == 0;
    start_creates(p, only_spare ? 1 : needed, arbiter, now);
    if (only_spare && p.jobs.expected_creates > 0) p.supply.has_spare = true;

    const bool may_have_object = has_proven || p.spare() + p.slots.count(slot_state::cached) > 0;
    if (!p.waiters.empty() && !may_have_object && should_refuse(p, now)) {
      notifier_.fail_all(p, errc::backend_failing);
    }
  }

 private:
  static std::size_t idle_in(const subpool& p) noexcept { return p.slots.count(slot_state::idle); }

  std::size_t late_hooks_in(const subpool& p) const noexcept {
    std::size_t late = 0;
    for (const origin& o : p.origins) late += starter_.overdue_on(o).awaited;
    return late;
  }

  /// Whether some waiter has no time left for the pool to hold jobs back. If not, the subpool is
  /// dispatched again when that changes.
  bool is_pressed(subpool& p, ticks now) noexcept {
    if (!mode_.holds_jobs_back()) return true;
    const ticks until = p.waiters.hold_until(now);
    if (until > now) starter_.set_alarm(p, until);
    return until <= now;
  }

  /// `at_risk` is the number of other hooks that a backend which seems silent already has.
  void start_probes(subpool& p, std::size_t wanted, std::size_t at_risk, ticks now) noexcept {
    while (p.jobs.expected_probes < wanted && idle_in(p) > 0 && !p.waiters.empty()) {
      const bool too_many = at_risk > 0 && at_risk + p.jobs.expected_probes >= hooks_at_risk;
      if ((p.jobs.canaries > 0 || too_many) && !is_pressed(p, now)) return;
      slot& s = p.slots.take_chosen(p.waiters.preference_at(p.jobs.expected_probes));
      if (inventory_.retire_if_expired(s, now + rules_.clock_lag)) continue;
      starter_.start_test(s, slot_state::probing, now);
    }
  }

  void start_creates(subpool& p, std::size_t needed, capacity_arbiter* arbiter,
                     ticks now) noexcept {
    // An arbiter can make room in a full pool.
    const auto may_grow = [&] { return (arbiter ? capacity_.room_in(p) : capacity_.room()) > 0; };
    const std::size_t wanted = may_grow() ? creates_wanted(p, needed, now) : 0;
    while (p.jobs.expected_creates < wanted && may_grow() &&
           (starter_.may_start_background_job() || !p.waiters.empty())) {
      origin* o = choose_origin(p, now);
      if (!o) return;
      const std::size_t more = (std::min)(wanted - p.jobs.expected_creates, capacity_.room_in(p));
      if (arbiter && !arbiter->admit(p, more, needed, now)) return;
      p.supply.create_owed = false;
      if (!starter_.start_create(*o, true, now)) return;
    }
  }

  /// How many creates should be in flight, if `needed` waiters need a new object.
  std::size_t creates_wanted(subpool& p, std::size_t needed, ticks now) noexcept {
    std::size_t for_waiters = needed > 0 ? p.supply.growth.creates_for(needed, now) : 0;
    if (for_waiters < needed && is_pressed(p, now)) for_waiters = needed;
    if (for_waiters < needed) starter_.set_alarm(p, p.supply.growth.next_estimate(now));

    // Idle objects in the caches count towards `min_idle`.
    while (capacity_.room() > 0 && p.spare() < p.limits.min_idle && inventory_.reclaim(p, now)) {
    }
    const bool warming_up = p.supply.warm_ups > 0;
    std::size_t missing = surplus(p.limits.min_idle, p.spare());
    if (warming_up) {
      const std::size_t target = warm_up_target(p.supply.warm_up_count, capacity_.max_idle_of(p));
      missing = (std::max)(missing, surplus(target, p.slots.objects()));
    }
    if (missing == 0) p.supply.refilling = false;
    if (!starter_.may_start_background_job()) return for_waiters;
    return creates_in_flight(for_waiters, missing, p.supply.refilling || warming_up);
  }

  /// A healthy origin, or else one whose next attempt is due. Null if all must wait.
  LENDPOOL_COLD origin* choose_origin(subpool& p, ticks now) noexcept {
    origin* up = p.router ? p.router->pick(p) : p.first_healthy_origin();
    if (up && up->health.healthy()) return up;
    const bool pressed = is_pressed(p, now);
    const attempt_planner plan = starter_.attempts();
    const planned_attempt next = up ? plan.next_on(*up, pressed) : plan.next_in(p, pressed, now);
    if (next.at <= now) return next.on;
    starter_.set_alarm(p, next.at);
    return nullptr;
  }

  /// Whether the waiters should fail now, because of `fail_fast` or a permanent failure.
  LENDPOOL_COLD bool should_refuse(subpool& p, ticks now) noexcept {
    for (origin& o : p.origins) {
      if (o.is_up()) return false;
      health_monitor::expire_evidence(o, now);
      if (!o.service.serves()) continue;
      if (now < o.service.expires_at()) starter_.set_alarm(p, o.service.expires_at());
      return false;
    }
    if (!(rules_.fail_fast || p.has_failed_permanently()) || !capacity_.is_failing(p)) return false;
    // Old trouble refuses nobody: the first caller after a lull waits for a fresh attempt.
    for (const origin& o : p.origins) {
      if (o.attempts > 0 && now >= after(o.health.troubled_at(), second)) return false;
    }
    return true;
  }

  const pool_rules& rules_;
  const threading_mode& mode_;
  const capacity& capacity_;
  notifier& notifier_;
  inventory& inventory_;
  job_starter& starter_;
};

}  // namespace lendpool::detail
