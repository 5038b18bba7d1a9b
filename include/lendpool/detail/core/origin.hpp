// An origin is a backend from which objects come.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "../support/list.hpp"
#include "backend_health.hpp"
#include "service_record.hpp"

namespace lendpool::detail {

struct subpool;

/// A plain pool has one origin, and so has each key. `failover` has one for each endpoint.
struct origin {
  /// It refuses further objects while its existing ones work. That is no reason to leave it.
  bool is_full() const noexcept {
    return service.is_full() && health.failures() > 0 && health.mark() == owner_mark::none;
  }
  bool is_up() const noexcept { return health.healthy() || is_full(); }

  links<origin> link;
  detail::subpool* subpool = nullptr;
  std::string name;
  backend_health health;
  service_record service;
  /// A create includes the first probe of its object.
  usual_time create_time;
  usual_time probe_time;
  /// Goes up when one of its objects breaks, so that the others need a probe.
  std::uint32_t generation = 0;

  // `slot_table` keeps these two counts.

  std::size_t slots = 0;
  /// Its slots that are not being destroyed.
  std::size_t objects = 0;

  /// Its leases that no longer count against `max_size`. `capacity` keeps this count.
  std::size_t leases_left_behind = 0;

  // `job_queue` keeps these three counts.

  /// Its creates that are queued, or running and not overdue.
  std::size_t attempts = 0;
  /// Its running jobs that are overdue.
  std::size_t overdue = 0;
  /// Its overdue hooks that no longer count against `max_size`.
  std::size_t left_behind = 0;
};

}  // namespace lendpool::detail
