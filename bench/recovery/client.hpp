// An application with a pool, as the scenarios see it.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "support/measure.hpp"

namespace recovery {

inline constexpr std::chrono::milliseconds acquire_timeout{2000};

struct pool_shape {
  std::vector<int> ports{};  ///< Loopback servers, in order of preference.
  int max_size = 10;
  int min_idle = 0;
  std::chrono::milliseconds timeout = acquire_timeout;
};

/// Each caller acquires, runs a query, holds the connection, releases it, and pauses for 5 ms.
struct load {
  static constexpr int until_closed = -1;

  int callers = 8;
  int calls_each = until_closed;
  std::chrono::milliseconds hold{0};
  /// How long the server sleeps in the query. With none, it is `SELECT 1`.
  std::chrono::seconds query{0};
};

struct outcomes {
  double served = 0;
  double refused = 0;  ///< Acquires that failed, by a timeout or otherwise.
  double dead = 0;     ///< Acquires that gave a connection whose query failed.
  double callers_left = 0;
  bench::seconds worst_wait{};     ///< Counts acquires that have not returned yet.
  bench::seconds first_success{};  ///< On the monotonic clock, which Java and C++ share.
};

class client {
 public:
  virtual ~client() = default;

  virtual void open(const pool_shape& shape) = 0;
  /// Holds `count` connections at once and uses each, which leaves as many idle and just used.
  virtual void use(int count) = 0;
  /// Releases the callers together, and returns.
  virtual void start(const load& work) = 0;
  /// What has happened since `open` or `forget`.
  virtual outcomes so_far() = 0;
  virtual void forget() = 0;
  /// Tells the pool that its first host is down. The peers cannot be told.
  virtual void mark_first_host_down() {}
  /// Waits for the callers, and closes the pool.
  virtual void close() = 0;
};

std::unique_ptr<client> lendpool_client(bool probe_every_loan);
/// `pool` is "hikari" or "dbcp". With `short_limits`, its validation and its driver's connects
/// give up as early as they can be told to.
std::unique_ptr<client> java_client(const std::string& pool, bool short_limits);

}  // namespace recovery
