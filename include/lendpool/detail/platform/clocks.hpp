// Reading the system's steady clock, exactly or cheaply.
#pragma once

#include "../../duration.hpp"

#include <chrono>

#if LENDPOOL_LINUX
#include <ctime>
#endif

namespace lendpool::detail {

inline ticks precise_now() noexcept { return to_ticks(std::chrono::steady_clock::now()); }

/// A cheaper reading of the same clock, which may be behind by `coarse_lag()`.
LENDPOOL_INLINE ticks coarse_now() noexcept {
#if LENDPOOL_LINUX
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * second + now.tv_nsec;
#else
  return precise_now();
#endif
}

inline ticks coarse_lag() noexcept {
#if LENDPOOL_LINUX
  timespec step{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &step);
  // The kernel updates the clock once in each step, to a time that may already be a step old.
  return 2 * (step.tv_sec * second + step.tv_nsec);
#else
  return 0;
#endif
}

}  // namespace lendpool::detail
