// The settings and switches that every part of the core obeys.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "../cache/slot.hpp"

namespace lendpool::detail {

/// Who makes a pool's objects.
enum class creation : std::uint8_t {
  by_jobs,       ///< The pool, with backoff and deadlines: `pool` and `keyed_pool`.
  by_borrowers,  ///< A caller that finds nothing idle, in a vacant slot: `object_pool`.
  by_owner,      ///< Nobody can make one again: `pool_of`.
};

/// Where a cached slot waits between loans.
enum class caching : std::uint8_t {
  none,
  in_shards,   ///< In the thread caches, so that hits take no lock.
  in_storage,  ///< In the storage, which keeps its order. Hits hold the lock, but briefly.
};

/// A pool's options, together with what its policies imply.
struct pool_rules {
  std::size_t max_size = 1;
  std::size_t max_idle = unlimited;
  std::size_t max_waiters = unlimited;
  std::size_t max_stuck = 0;
  std::uint64_t max_uses = UINT64_MAX;
  ticks create_timeout = forever;
  ticks hook_timeout = forever;
  /// Zero if the pool is to learn it.
  ticks overdue_after = 0;
  ticks probe_after = forever;
  ticks keep_alive = forever;
  ticks leak_after = forever;
  ticks idle_timeout = forever;
  ticks max_lifetime = forever;
  /// How often the eviction predicate sees the idle objects.
  ticks inspect_every = forever;
  /// How far the clock that loans read may be behind.
  ticks clock_lag = 0;
  /// An object that was made before the pool read any clock counts as made at this time.
  ticks clock_started_at = long_ago;
  detail::creation creation = creation::by_jobs;
  detail::caching caching = caching::none;
  /// One shard is enough.
  bool single_thread = false;
  /// The validator has a probe.
  bool probes = false;
  /// The eviction policy has a predicate.
  bool inspects = false;
  /// The pool has keys, whose objects give way in the order of their last use.
  bool keyed = false;
  bool fail_fast = false;
  bool strict_order = false;
  /// The runtime wants to time loans.
  bool samples_loans = false;

  bool has_time_limit() const noexcept {
    return (std::min)({create_timeout, hook_timeout, probe_after, keep_alive, leak_after,
                       idle_timeout, max_lifetime, inspect_every}) != forever;
  }

  /// When the object reaches `max_lifetime`, less its jitter of up to 5% (255/5120).
  ticks expiry_of(const slot& s) const noexcept {
    if (max_lifetime == forever) return forever;
    const ticks made = (std::max)(s.created_at, clock_started_at);
    return after(made, max_lifetime - max_lifetime / 5120 * s.jitter);
  }
};

/// What the pool's owner has switched.
struct pool_status {
  bool closed = false;
  bool suspended = false;
};

}  // namespace lendpool::detail
