// The work that a row asks for, and the contenders that can do it.
#pragma once

#include <cstddef>
#include <vector>

#include "support/measure.hpp"

namespace bench {

/// Each pattern measures million cycles a second, and `overload` two more quantities.
enum class pattern {
  cycle,       ///< Acquire, touch, release.
  overload,    ///< Each loan sleeps.
  batch,       ///< Take every object, then return them in the same order.
  four_pools,  ///< One cycle on each of four pools in turn.
  hand_over,   ///< One thread acquires, and another releases.
};

enum quantity : std::size_t { rate, worst_wait_ms, least_over_most_served };

struct workload {
  bench::pattern pattern = bench::pattern::cycle;
  std::size_t threads = 1;
  std::size_t objects = 32;
  seconds length{0.3};
};

inline constexpr const char* with_hooks = "lendpool with hooks";

contender default_lendpool(const workload& w);
/// With the check, probe and reset that HikariCP's cycle has. For `cycle` and `overload`.
contender hooked_lendpool(const workload& w);
/// With `no_eviction`. For `cycle`.
contender timeless_lendpool(const workload& w);
contender object_lendpool(const workload& w);

/// The pools that have one of the storages which keep an order. For `cycle`.
struct ordered_pools {
  const char* storage;
  contender pool;
  contender object_pool;
};
std::vector<ordered_pools> ordered_lendpools(const workload& w);

std::vector<contender> cpp_peers(const workload& w);
contender mutex_peer(const workload& w);
contender poco_peer(const workload& w);
/// The floor under any lock-free pool. For `cycle` on one thread.
contender two_swaps(const workload& w);

}  // namespace bench
