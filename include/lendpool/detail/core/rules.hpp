// The settings and switches that every part of the core obeys.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "../cache/slot.hpp"

namespace lendpool::detail {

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
  /// The storage asks for the thread caches.
  bool caches = false;
  /// The validator has a probe.
  bool probes = false;
  /// The eviction policy has a predicate.
  bool inspects = false;
  bool fail_fast = false;
  bool strict_order = false;
  /// The runtime wants to time loans.
  bool samples_loans = false;

  /// When the object reaches `max_lifetime`, less its jitter of up to 5% (255/5120).
  ticks expiry_of(const slot& s) const noexcept {
    if (max_lifetime == forever) return forever;
    return after(s.created_at, max_lifetime - max_lifetime / 5120 * s.jitter);
  }
};

/// What the pool's owner has switched.
struct pool_status {
  bool closed = false;
  bool suspended = false;
};

}  // namespace lendpool::detail
