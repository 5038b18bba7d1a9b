// The settings, states and events of failover.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "../endpoint_status.hpp"
#include "../error.hpp"

namespace lendpool {

/// Which healthy endpoint gets the next object.
enum class selection {
  ordered,       ///< The first in the list: a primary and its standbys.
  round_robin,   ///< Each in turn.
  least_loaded,  ///< The one with the fewest of this pool's objects.
};

/// How far a failover has come.
enum class failover_stage {
  begin,  ///< The endpoint has failed, or was marked down or drained while in use.
  error,  ///< An attempt on the endpoint failed. The callback says whether callers go on waiting.
  end,    ///< The endpoint has made an object.
  abort,  ///< The callback gave up, and the waiters have got `backend_failing`.
};

/// The answer to `failover_stage::error`.
enum class failover_action {
  retry,  ///< Callers go on waiting.
  abort,  ///< The current waiters get `backend_failing`.
};

/// What `on_failover` is told. Views and pointers last until the callback returns.
struct failover_event {
  /// How far the failover has come.
  failover_stage stage{};
  /// The name of the endpoint that the stage concerns.
  std::string_view endpoint{};
  /// Attempts that have failed since `begin`.
  std::size_t failed_attempts = 0;
  /// The endpoint's last failure, if it is failing.
  const acquire_error* error = nullptr;
};

/// The third argument of `failover`.
struct failover_options {
  /// Must stay `ordered` if `choose` is set.
  lendpool::selection selection = lendpool::selection::ordered;
  /// Your own selection: returns a position in the given list of healthy endpoints. It runs on
  /// the threads that create. With it, objects move between endpoints only as they are replaced.
  std::function<std::size_t(const std::vector<endpoint_status>&)> choose{};
  /// How often a failing endpoint is tried while another one serves.
  duration recheck_every = std::chrono::seconds{1};
  /// How often one object is moved to an endpoint that has come back. `never`: none is.
  duration rebalance_every = std::chrono::milliseconds{250};
  /// Gets one event at a time, in order. Its answer counts only for `failover_stage::error`.
  std::function<failover_action(const failover_event&)> on_failover{};
};

}  // namespace lendpool
