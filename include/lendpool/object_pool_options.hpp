// The settings of `object_pool` and `pool_of`.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <memory_resource>
#include <string>

#include "options.hpp"

namespace lendpool {

/// The settings of an `object_pool`. Each field but `memory` means what it does in `options`.
struct object_pool_options {
  /// For errors and metrics.
  std::string name{};
  /// Most objects at once. Under `fixed_storage<N>`, `unlimited` means N.
  std::size_t max_size = unlimited;
  /// Most objects kept idle. A further one is destroyed as it comes back.
  std::size_t max_idle = unlimited;
  /// How long `acquire()` waits when `max_size` objects are on loan.
  duration acquire_timeout = std::chrono::seconds{30};
  /// Where the slots, and so the objects themselves, are allocated. Null is the heap. The pool
  /// calls it under its own lock. It must outlive the pool and all its leases.
  std::pmr::memory_resource* memory = nullptr;
  /// Is told of every event. With an observer, the pool reads the clock.
  std::shared_ptr<lendpool::observer> observer{};
  /// With a clock, the pool notes when each object was made.
  std::shared_ptr<time_source> clock{};
};

/// The settings of `pool_of`. None of them can make it destroy an object.
struct pool_of_options {
  /// For errors and metrics.
  std::string name{};
  /// How long `acquire()` waits when all objects are on loan.
  duration acquire_timeout = std::chrono::seconds{30};
  /// As in `object_pool_options`.
  std::pmr::memory_resource* memory = nullptr;
  /// Is told of every event. With an observer, the pool reads the clock.
  std::shared_ptr<lendpool::observer> observer{};
  /// With a clock, the pool notes when each object was added.
  std::shared_ptr<time_source> clock{};
};

}  // namespace lendpool
