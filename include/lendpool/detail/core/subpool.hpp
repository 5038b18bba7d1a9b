// A subpool is a set of objects that can stand in for each other, and the callers who wait for one.
// A plain pool has one subpool, and a keyed pool has one for each key.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../stats.hpp"
#include "../cache/shard_set.hpp"
#include "growth.hpp"
#include "slot_table.hpp"
#include "wait_queue.hpp"
#include "wake_policy.hpp"

namespace lendpool::detail {

class router;

struct subpool_limits {
  std::size_t max_size = unlimited;
  std::size_t min_idle = 0;
  std::size_t max_idle = unlimited;
};

/// A subpool's share of the jobs. Only `job_queue` changes these counts.
struct job_counts {
  /// Jobs that are expected to supply an object soon: not overdue, and not invalidated.
  std::size_t expected_creates = 0;
  std::size_t expected_probes = 0;
  std::size_t canaries = 0;
  /// Jobs that waiters run for themselves. Such waiters are out of the queue meanwhile.
  std::size_t run_by_waiters = 0;
  std::size_t stuck = 0;
};

/// A subpool's calls of `acquire_many`. Only `batch_gate` changes these.
struct batch_counts {
  std::size_t waiting = 0;
  /// The objects that its admitted batches want.
  std::size_t claimed = 0;
  /// Its first waiting batch does not fit, so the later ones must wait too.
  bool held_up = false;
};

/// What a subpool remembers about its need for more objects.
struct supply_state {
  detail::growth growth;
  /// Calls of `warm_up` that are under way.
  std::size_t warm_ups = 0;
  /// The deadline of the latest of them.
  ticks warm_up_deadline = forever;
  /// The most objects that one of them has asked for, as far as the other keys leave room.
  std::size_t warm_up_count = 0;
  /// Objects made, less those that were invalid by then or failed their very first check.
  std::uint64_t objects_made = 0;
  std::size_t failed_probes_in_a_row = 0;
  /// An outage has just ended, so `min_idle` is filled in parallel.
  bool refilling = false;
  /// A create has raced an overdue hook, and nothing has been destroyed or become stuck since. So
  /// the subpool may have an object more than its callers needed, and makes no further one.
  bool has_spare = false;
  /// Another key's slot is being freed for a caller that could not wait, and must get its create.
  bool create_owed = false;
};

/// The pool's lock guards all but `cache`.
struct subpool {
  explicit subpool(slot_storage& storage) noexcept : slots(storage) {
    home.subpool = this;
    origins.push_back(home);
  }
  subpool(const subpool&) = delete;
  subpool& operator=(const subpool&) = delete;
  LENDPOOL_COLD ~subpool() = default;

  /// Idle objects outside the caches, counting those whose probe is expected to end soon.
  std::size_t spare() const noexcept {
    return slots.count(slot_state::idle) + jobs.expected_probes;
  }
  /// Whether no origin is left that has neither failed nor been marked.
  bool all_origins_failed() const noexcept {
    for (const origin& o : origins) {
      if (o.health.failures() == 0 && o.health.mark() == owner_mark::none) return false;
    }
    return true;
  }
  /// Whether all origins have failed, and neither the factory nor a running create gives hope.
  bool has_failed_for_now() const noexcept {
    for (const origin& o : origins) {
      if (o.health.failed_as(failure_kind::transient)) return false;
    }
    return all_origins_failed() &&
           (supply.objects_made > 0 || slots.count(slot_state::creating) <= jobs.stuck);
  }
  /// Whether some origin has failed permanently, and all others have too, or are marked.
  bool has_failed_permanently() const noexcept {
    bool any = false;
    for (const origin& o : origins) {
      const bool failed = o.health.failed_as(failure_kind::permanent);
      if (!failed && o.health.mark() == owner_mark::none) return false;
      any = any || failed;
    }
    return any;
  }
  origin* first_healthy_origin() const noexcept {
    for (origin& o : origins) {
      if (o.health.healthy()) return &o;
    }
    return nullptr;
  }

  shard_set cache;
  slot_table slots;
  wait_queue waiters;
  wake_policy wakes;
  subpool_limits limits;
  /// Null unless the pool uses `failover`.
  detail::router* router = nullptr;
  job_counts jobs;
  batch_counts batches;
  supply_state supply;
  /// `home` alone, unless there is a router.
  list<origin> origins;
  origin home;
  /// `acquired` stays zero here: `slots.loans()` has that count.
  pool_counters counters;

  links<subpool> link;
  links<subpool> alarm_link;
  links<subpool> upkeep_link;
};

inline subpool& subpool_of(const slot& s) noexcept { return *s.origin->subpool; }

/// The waiter has an answer. If it must ask again, its further time is added to the same wait.
inline void count_wait(waiter& w, ticks now) noexcept {
  if (!w.has_waited) return;
  pool_counters& c = w.subpool->counters;
  if (w.counted_until == long_ago) {
    ++c.waits;
    w.counted_until = w.since;
  }
  if (now <= w.counted_until) return;
  c.wait_time = to_duration(after(c.wait_time.nanoseconds(), now - w.counted_until));
  w.counted_until = now;
}

}  // namespace lendpool::detail
