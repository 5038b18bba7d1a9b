// An origin is a backend from which objects come.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "../support/list.hpp"
#include "backend_health.hpp"

namespace lendpool::detail {

struct subpool;

/// A plain pool has one origin, and so has each key. `failover` has one for each endpoint.
struct origin {
  links<origin> link;
  detail::subpool* subpool = nullptr;
  std::string name;
  backend_health health;
  /// Goes up when one of its objects breaks, so that the others need a probe.
  std::uint32_t generation = 0;

  // `slot_table` keeps these two counts.

  std::size_t slots = 0;
  /// Its slots that are not being destroyed.
  std::size_t objects = 0;

  // `job_queue` keeps these two counts.

  /// Its creates that are queued, or running and not overdue.
  std::size_t attempts = 0;
  /// Its overdue hooks that no longer count against `max_size`, as the pool has gone elsewhere.
  std::size_t left_behind = 0;
};

}  // namespace lendpool::detail
