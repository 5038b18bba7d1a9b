// Work at the total cap. What counts is how many objects a pool makes for it.
#pragma once

#include <cstdint>

namespace bench {

/// Each thread picks at random among `live_keys` keys in a row. KeyedChurnPeer.java does the same.
struct churn {
  const char* name;
  std::uint64_t cap;
  /// Keys that are used twice before the run, and never again.
  std::uint64_t stale_keys;
  std::uint64_t live_keys;
  /// After so many loans of all threads, one key leaves the live ones and a new one joins.
  std::uint64_t loans_per_key_change;
  std::uint64_t threads;
  std::uint64_t loans_per_thread;
  std::uint64_t create_ms;
  std::uint64_t loan_ms;
  /// The time between two loans of a thread.
  std::uint64_t pause_ms;
};

/// Runs the work on a new pool, and returns how many objects that pool made.
double lendpool_creates(const churn& work);

}  // namespace bench
