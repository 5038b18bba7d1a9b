// How many objects a subpool lacks. These are pure functions of its counts.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../../duration.hpp"

namespace lendpool::detail {

struct demand {
  /// Waiters that idle objects cannot serve as they are.
  std::size_t unserved = 0;
  /// Idle objects that need a probe.
  std::size_t unproven = 0;
  /// Probes that are expected to end soon.
  std::size_t probing = 0;
  std::size_t failed_probes_in_a_row = 0;
};

/// How many waiters need a new object, in a pool whose workers go on to probe the unproven objects.
constexpr std::size_t creates_needed_with_workers(const demand& d) noexcept {
  // After two dead objects in a row, a new object is a better bet than the next probe.
  if (d.failed_probes_in_a_row >= 2) return d.unserved;
  return surplus(d.unserved, d.probing + d.unproven);
}

/// The same in a pool whose waiters each run one job for themselves.
constexpr std::size_t creates_needed_on_callers(const demand& d) noexcept {
  return surplus(d.unserved, d.probing);
}

/// How many objects a `warm_up` for `count` wants. It makes none that `max_idle` would destroy at
/// once, apart from a first one, which shows that the backend works.
constexpr std::size_t warm_up_target(std::size_t count, std::size_t max_idle) noexcept {
  return std::max<std::size_t>((std::min)(count, max_idle), 1);
}

/// How many creates to keep in flight, for waiters and for the objects that `min_idle` lacks. In
/// steady use the latter are made one at a time, since returns often make up for them.
constexpr std::size_t creates_in_flight(std::size_t for_waiters, std::size_t missing_spares,
                                        bool fill_in_parallel) noexcept {
  if (fill_in_parallel) return for_waiters + missing_spares;
  return (std::max)(for_waiters, std::min<std::size_t>(missing_spares, 1));
}

}  // namespace lendpool::detail
