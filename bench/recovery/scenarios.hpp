// What a pool is put through. Each scenario starts its own servers, and is the same for every pool.
#pragma once

#include <chrono>
#include <vector>

#include "client.hpp"

namespace recovery {

inline constexpr std::chrono::milliseconds slow_connect{150};
/// How long a pool that hangs is watched. No time that a scenario gives is longer.
inline constexpr std::chrono::seconds outage_watched{30};
inline constexpr std::chrono::seconds silence_watched{7};
inline constexpr std::chrono::seconds failover_watched{15};

/// Runs connects and queries, so that a JVM has compiled them.
void warm_up(client& pool);

/// Seconds from the server being ready to the first success; connect attempts during the outage.
std::vector<double> outage(client& pool);
/// Dead connections given to 8 callers in turn: just after the pool was used; 2 s later.
std::vector<double> restart_while_idle(client& pool);
/// The longest acquire, in seconds.
std::vector<double> silent_server(client& pool);
/// Seconds to the first success on the second host; acquires that failed.
std::vector<double> silent_first_host(client& pool);
/// Seconds from dropping the first host's packets, under load, to the first success on the second.
std::vector<double> busy_silent_host(client& pool);
/// The same, from a call of `mark_down`.
std::vector<double> busy_host_marked_down(client& pool);
/// These two give the connects to the second host, though the first is healthy.
std::vector<double> slow_queries(client& pool);
std::vector<double> slow_primary(client& pool);
/// The connects that one caller causes.
std::vector<double> one_slow_create(client& pool);
/// Callers not served.
std::vector<double> cold_start_with_little_time(client& pool);
/// The most connections at once; the longest acquire, in milliseconds.
std::vector<double> spike(client& pool);
/// Callers not served; the longest acquire, in connect times.
std::vector<double> cold_start(client& pool);

}  // namespace recovery
