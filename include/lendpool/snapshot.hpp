// What a registry says about its pools.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "endpoint_status.hpp"
#include "histogram.hpp"
#include "stats.hpp"
#include "thread_pool_stats.hpp"

namespace lendpool {

/// One key of a keyed pool. Keys that have the same name are added together.
struct key_snapshot {
  /// From the factory's `describe`, or else the key's text or number.
  std::string name{};
  /// The key's numbers.
  pool_stats stats{};
  /// False for a key that is listed only while it is in trouble. Its counters are zero.
  bool counted = false;
};

/// The counters of an endpoint. They count only while histograms are on.
struct endpoint_counters {
  /// Objects made on the endpoint.
  std::uint64_t created = 0;
  /// Creates that failed there.
  std::uint64_t create_failures = 0;
  /// Its objects that have left the pool.
  std::uint64_t destroyed = 0;
  /// Times that it stopped being up.
  std::uint64_t outages = 0;
};

/// One endpoint of a pool. Endpoints that have the same name are added together.
struct endpoint_snapshot {
  /// From the factory's `describe`, or else "endpoint" and a number.
  std::string name{};
  /// `up` only if all of them are.
  endpoint_state state{};
  /// Counting those being made.
  std::size_t objects = 0;
  /// Overdue hooks that no longer count against `max_size`.
  std::size_t left_behind = 0;
  /// Failed creates in a row.
  std::uint64_t failure_streak = 0;
  /// Empty until histograms are first switched on.
  std::optional<endpoint_counters> counters{};
};

/// The histograms of a pool.
struct pool_times {
  /// Of every acquire, failed ones too. One that found an idle object counts as zero.
  histogram wait;
  /// Loans under 10 microseconds are sampled, so its counts are estimates.
  histogram hold;
  /// Of each create that made an object, with its first probe.
  histogram create;
};

/// One `pool` or `keyed_pool`.
struct pool_snapshot {
  /// `options::name`.
  std::string name{};
  /// What the pool's `stats()` gives.
  pool_stats stats{};
  /// `options::max_waiters`.
  std::size_t max_waiters = 0;
  /// Empty until histograms are first switched on.
  std::optional<pool_times> times{};
  /// How many keys a keyed pool knows. `keys` has some of them.
  std::optional<std::size_t> key_count{};
  /// The keys that `registry_options::max_keys` leaves room for.
  std::vector<key_snapshot> keys{};
  /// Empty unless the pool's factory is a `failover`.
  std::vector<endpoint_snapshot> endpoints{};
};

/// The histograms of a thread pool.
struct thread_pool_times {
  /// From the post to the start.
  histogram wait;
  /// From the start of a task to its end.
  histogram run;
};

/// One `thread_pool`.
struct thread_pool_snapshot {
  /// `thread_pool_options::name`.
  std::string name{};
  /// What the pool's `stats()` gives.
  thread_pool_stats stats{};
  /// Empty until histograms are first switched on.
  std::optional<thread_pool_times> times{};
};

/// Pools are in the order of their names. Names are valid UTF-8: any other byte, and any control
/// code but newline and tab, is spelled `\xNN`.
struct registry_snapshot {
  /// The pools that lend objects.
  std::vector<pool_snapshot> pools{};
  /// The thread pools.
  std::vector<thread_pool_snapshot> thread_pools{};
};

}  // namespace lendpool
