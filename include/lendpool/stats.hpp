// A pool's statistics: counters, a snapshot of its state, and its current leases.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "duration.hpp"
#include "source_location.hpp"

namespace lendpool {

/// Why an object left its pool.
enum class destroy_reason : std::uint8_t {
  idle_timeout,   ///< It was idle for `timed_eviction::idle_timeout`.
  max_lifetime,   ///< It reached `timed_eviction::max_lifetime`.
  max_uses,       ///< It was lent `timed_eviction::max_uses` times.
  max_idle,       ///< More than `max_idle` objects were idle.
  evicted,        ///< The eviction predicate said so, or threw.
  check_failed,   ///< `activate` or `check` rejected it, threw or overran.
  probe_failed,   ///< `probe` rejected it, threw or overran.
  reset_failed,   ///< `reset` rejected it, threw or overran.
  exception,      ///< Its lease ended while an exception unwound, and there is no `reset`.
  discarded,      ///< `discard()`.
  broken,         ///< `report_broken()`.
  detached,       ///< It left the pool alive.
  invalidated,    ///< `invalidate_all()`, `clear_idle()`, or their forms for a key.
  resized,        ///< `max_size` was lowered.
  silent,         ///< Its origin had stopped answering.
  endpoint_down,  ///< Its endpoint was marked down, drained or removed.
  rebalanced,     ///< Its slot went to another endpoint or key.
  closed,         ///< The pool was closed.
};

/// The number of enumerators in `destroy_reason`.
inline constexpr std::size_t destroy_reason_count = 18;

/// The enumerator's name, such as "idle_timeout".
constexpr const char* to_string(destroy_reason reason) noexcept {
  constexpr const char* names[destroy_reason_count] = {
      "idle_timeout", "max_lifetime", "max_uses",  "max_idle",      "evicted",    "check_failed",
      "probe_failed", "reset_failed", "exception", "discarded",     "broken",     "detached",
      "invalidated",  "resized",      "silent",    "endpoint_down", "rebalanced", "closed"};
  return names[static_cast<std::size_t>(reason)];
}

/// Totals since the pool was constructed. They never go down.
struct pool_counters {
  // Each acquire call counts under exactly one of these seven.

  std::uint64_t acquired = 0;     ///< Got an object.
  std::uint64_t timeouts = 0;     ///< Waited until its deadline.
  std::uint64_t misses = 0;       ///< Had no time to wait, and found nothing idle.
  std::uint64_t failed = 0;       ///< Got `backend_failing` before its deadline.
  std::uint64_t rejected = 0;     ///< Got `queue_full`.
  std::uint64_t cancelled = 0;    ///< Got `cancelled`.
  std::uint64_t after_close = 0;  ///< Got `closed`.

  /// Acquires that found nothing to take and had time to wait, whatever their outcome. Each counts
  /// when its wait ends.
  std::uint64_t waits = 0;
  /// The total time of those waits.
  duration wait_time{};

  /// Objects made.
  std::uint64_t created = 0;
  /// Creates that failed, or whose object was rejected before its first loan.
  std::uint64_t create_failures = 0;
  /// Objects that have left the pool, detached ones included.
  std::uint64_t destroyed = 0;
  /// Probes run.
  std::uint64_t probes = 0;
  /// Leases that were held for longer than `leak_after`.
  std::uint64_t leaks = 0;
  /// `destroyed`, split by `destroy_reason`. Read it through `destroyed_for`.
  std::uint64_t destroyed_by_reason[destroy_reason_count] = {};

  /// How many of the `destroyed` objects left for this reason.
  std::uint64_t destroyed_for(destroy_reason reason) const noexcept {
    return destroyed_by_reason[static_cast<std::size_t>(reason)];
  }
};

/// A snapshot, in which `size == idle + leased + creating + probing + destroying`.
struct pool_stats : pool_counters {
  /// Objects that count against `max_size`.
  std::size_t size = 0;
  /// Objects that wait for a borrower.
  std::size_t idle = 0;
  /// Objects on loan.
  std::size_t leased = 0;
  /// Objects being made.
  std::size_t creating = 0;
  /// Being probed, or looked at by the eviction predicate.
  std::size_t probing = 0;
  /// Objects being destroyed.
  std::size_t destroying = 0;
  /// Callers that wait for an object.
  std::size_t waiting = 0;
  /// Running hooks that are past their deadline.
  std::size_t stuck = 0;
  /// The greatest `size` so far.
  std::size_t peak_size = 0;

  /// The `max_size` in force.
  std::size_t max_size = 0;
  /// The `min_idle` in force.
  std::size_t min_idle = 0;
  /// The `max_idle` in force.
  std::size_t max_idle = 0;
  /// Whether creates fail or get no answer.
  bool backend_failing = false;
  /// Whether `suspend` is in effect.
  bool suspended = false;
  /// Whether the pool is closed.
  bool closed = false;
};

namespace detail {
inline void add_counters(const pool_counters& from, pool_counters& to) noexcept {
  using c = pool_counters;
  for (auto field : {&c::acquired, &c::timeouts, &c::misses, &c::failed, &c::rejected,
                     &c::cancelled, &c::after_close, &c::waits, &c::created, &c::create_failures,
                     &c::destroyed, &c::probes, &c::leaks}) {
    to.*field += from.*field;
  }
  to.wait_time = to_duration(after(to.wait_time.nanoseconds(), from.wait_time.nanoseconds()));
  for (std::size_t i = 0; i < destroy_reason_count; ++i) {
    to.destroyed_by_reason[i] += from.destroyed_by_reason[i];
  }
}
}  // namespace detail

/// One current lease, as `holders()` lists it.
struct holder {
  /// The call that acquired it.
  source_location where{};
  /// Zero in a pool that reads no clock.
  duration held_for{};
};

}  // namespace lendpool
