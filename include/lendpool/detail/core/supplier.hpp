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
    const std::size_t unserved = surplus(waiting, has_proven ? idle_in(p) : 0);
    if (!has_proven) start_probes(p, unserved, now);

    std::size_t needed =
        mode_.creates_needed({.unserved = unserved,
                              .unproven = has_proven ? 0 : idle_in(p),
                              .probing = p.jobs.expected_probes,
                              .failed_probes_in_a_row = p.supply.failed_probes_in_a_row});
    bool& owed = p.supply.create_owed;
    owed = owed && p.jobs.expected_creates + p.spare() == 0 && capacity_.room_in(p) > 0;
    if (owed) needed = std::max<std::size_t>(needed, 1);
    if (needed == 0) p.supply.growth.on_no_demand();
    start_creates(p, needed, arbiter, now);

    if (rules_.fail_fast && !has_proven && p.spare() == 0 && should_fail_fast(p, now)) {
      notifier_.fail_all(p, errc::backend_failing);
    }
  }

 private:
  static std::size_t idle_in(const subpool& p) noexcept { return p.slots.count(slot_state::idle); }

  void start_probes(subpool& p, std::size_t wanted, ticks now) noexcept {
    while (p.jobs.expected_probes < wanted && idle_in(p) > 0 && p.jobs.canaries == 0 &&
           !p.waiters.empty()) {
      slot& s = p.slots.take_chosen();
      if (inventory_.retire_if_expired(s, now + rules_.clock_lag)) continue;
      if (s.origin->health.probe_overdue()) {
        inventory_.retire(s, destroy_reason::silent);
      } else {
        starter_.start_test(s, slot_state::probing, now);
      }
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
      const capacity_use use{rules_.max_size, capacity_.room(), capacity_.creating()};
      const std::size_t more = (std::min)(wanted - p.jobs.expected_creates, capacity_.room_in(p));
      if (arbiter && !arbiter->admit(use, p, more, needed)) return;
      p.supply.create_owed = false;
      if (!starter_.start_create(*o, true, now)) return;
    }
  }

  /// How many creates should be in flight, if `needed` waiters need a new object.
  std::size_t creates_wanted(subpool& p, std::size_t needed, ticks now) noexcept {
    const std::size_t for_waiters = mode_.creates_to_run(p, needed, now);
    if (for_waiters < needed) starter_.set_alarm(p, p.supply.growth.next_estimate());

    // Idle objects in the caches count towards `min_idle`.
    while (capacity_.room() > 0 && p.spare() < p.limits.min_idle && inventory_.reclaim(p, now)) {
    }
    const bool warming_up = p.supply.warm_ups > 0;
    std::size_t missing = surplus(p.limits.min_idle, p.spare());
    if (warming_up && p.slots.objects() == 0) missing = std::max<std::size_t>(missing, 1);
    if (missing == 0) p.supply.refilling = false;
    if (!starter_.may_start_background_job()) return for_waiters;
    return creates_in_flight(for_waiters, missing, p.supply.refilling || warming_up);
  }

  /// A healthy origin, or else the one whose backoff ended first. Null if all must wait.
  LENDPOOL_COLD origin* choose_origin(subpool& p, ticks now) noexcept {
    if (origin* o = p.router ? p.router->pick(p) : p.first_healthy_origin()) return o;
    origin* first = nullptr;
    for (origin& o : p.origins) {
      if (starter_.may_retry(o) && (!first || o.health.retry_at() < first->health.retry_at())) {
        first = &o;
      }
    }
    if (!first || first->health.retry_at() <= now) return first;
    starter_.set_alarm(p, first->health.retry_at());
    return nullptr;
  }

  /// An old failure refuses nobody: the first caller after a lull waits for a fresh attempt.
  LENDPOOL_COLD bool should_fail_fast(const subpool& p, ticks now) const noexcept {
    if (p.waiters.empty() || !p.all_origins_failed() || !capacity_.is_failing(p)) return false;
    for (const origin& o : p.origins) {
      const bool failed_long_ago = now >= after(o.health.failed_at(), second);
      if (o.attempts > 0 && !o.health.unresponsive() && failed_long_ago) return false;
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
