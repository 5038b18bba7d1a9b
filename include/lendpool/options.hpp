// A pool's settings.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>

#include "duration.hpp"
#include "error.hpp"

namespace lendpool {

class observer;
class time_source;

/// Whether a new caller may take an object ahead of those who wait.
enum class fairness {
  bounded,  ///< A newcomer may overtake a waiter for a short time, but no waiter starves.
  strict,   ///< First come, first served.
};

/// Which threads run the hooks that may block.
enum class threading {
  background,  ///< Creates, probes, destroys and upkeep run on the pool's workers.
  none,        ///< No thread ever starts: hooks run on callers, and upkeep in `maintain()`.
};

/// A pool's settings. Counts may be `unlimited` and times `never`, unless `validate` says
/// otherwise.
struct options {
  /// For errors and metrics.
  std::string name{};
  /// Most objects at once, counting those being created or destroyed. May be `unlimited`.
  std::size_t max_size = 10;
  /// Spare objects kept warm, while `max_size` has room for them.
  std::size_t min_idle = 0;
  /// Most objects kept idle.
  std::size_t max_idle = unlimited;
  /// Most callers waiting for someone else's lease to end. More get `errc::queue_full`.
  std::size_t max_waiters = unlimited;
  /// The timeout of `acquire()`.
  duration acquire_timeout = std::chrono::seconds{30};
  /// The deadline in the `context` of `create`. Past it, the hook is stuck.
  duration create_timeout = std::chrono::seconds{10};
  /// The deadline in the `context` of every hook but `create`.
  duration hook_timeout = std::chrono::seconds{5};
  /// Probe an object before a loan if it was not lent or probed for this long. 0: every loan.
  duration probe_after = std::chrono::milliseconds{500};
  /// Probe idle objects this often, one at a time.
  duration keep_alive = std::chrono::minutes{2};
  /// Report a lease that is held this long.
  duration leak_after = never;
  /// While the backend is failing, fail at once instead of waiting.
  bool fail_fast = false;
  /// Stuck hooks, and leases of a silent endpoint, whose slots may be replaced beyond `max_size`.
  std::size_t max_stuck = 0;
  /// Whether a new caller may take an object ahead of those who wait.
  lendpool::fairness fairness = lendpool::fairness::bounded;
  /// Whether the pool may use background threads.
  lendpool::threading threading = lendpool::threading::background;
  /// Is told of every event.
  std::shared_ptr<lendpool::observer> observer{};
  /// Stands in for `std::chrono::steady_clock`.
  std::shared_ptr<time_source> clock{};
  /// A hook that takes this long is overdue. 0: the pool learns the limit from the usual times.
  duration overdue_after{};
};

/// The limits of one key of a `keyed_pool`.
struct per_key {
  /// Most objects of this key. `options::max_size` limits all keys together.
  std::size_t max_size = unlimited;
  /// Kept warm from the key's first object on. No other key takes these while the minimums fit.
  std::size_t min_idle = 0;
  /// Most objects of this key kept idle.
  std::size_t max_idle = unlimited;
};

/// Throws `options_error`, naming the field, if a pool would refuse these settings.
LENDPOOL_NOINLINE inline void validate(const options& o) {
  using detail::require;
  constexpr duration zero;
  constexpr const char* positive = "must be positive, or lendpool::never";
  detail::require_count(o.max_size, "max_size");
  detail::require_count(o.min_idle, "min_idle");
  detail::require_count(o.max_idle, "max_idle");
  detail::require_count(o.max_waiters, "max_waiters");
  detail::require_count(o.max_stuck, "max_stuck");
  require(o.max_size > 0, "max_size", "must be at least 1, or lendpool::unlimited");
  require(o.min_idle != unlimited, "min_idle", "cannot be unlimited");
  require(o.min_idle <= o.max_size, "min_idle", "must not exceed max_size");
  require(o.min_idle <= o.max_idle, "min_idle", "must not exceed max_idle");
  require(o.acquire_timeout >= zero, "acquire_timeout", "must be 0 or more, or lendpool::never");
  require(o.create_timeout > zero, "create_timeout", positive);
  require(o.hook_timeout > zero, "hook_timeout", positive);
  require(o.probe_after >= zero, "probe_after", "must be 0 or more, or lendpool::never");
  require(o.overdue_after >= zero, "overdue_after", "must be 0 or more, or lendpool::never");
  require(o.keep_alive > zero, "keep_alive", positive);
  require(o.leak_after > zero, "leak_after", positive);
  require(o.fairness == fairness::bounded || o.fairness == fairness::strict, "fairness",
          "must be bounded or strict");
  require(o.threading == threading::background || o.threading == threading::none, "threading",
          "must be background or none");
}

}  // namespace lendpool
