// What a pool says about one of its endpoints.
#pragma once

#include <cstddef>
#include <string>

namespace lendpool {

/// Whether an endpoint gets new objects, and if not, why.
enum class endpoint_state {
  up,           ///< It works, as far as the pool knows.
  failing,      ///< A create failed, or a hook had no answer. It is tried in the background.
  marked_down,  ///< By `mark_down`.
  drained,      ///< By `drain`.
};

/// A snapshot of one endpoint.
struct endpoint_status {
  /// Its place in the list.
  std::size_t index = 0;
  /// From the factory's `describe`, or else "endpoint" and a number.
  std::string name{};
  /// Whether it gets new objects.
  endpoint_state state{};
  /// Its objects, counting those being made.
  std::size_t objects = 0;
  /// Its overdue hooks, and its leases from before `mark_down`, that no longer count against
  /// `max_size`.
  std::size_t left_behind = 0;
  /// Empty if no create has failed.
  std::string last_failure{};
};

}  // namespace lendpool
