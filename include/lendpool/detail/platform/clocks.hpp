// Reading the system's steady clock, exactly or cheaply.
#pragma once

#include "../../duration.hpp"

#include <chrono>
#include <ctime>

#if !defined(LENDPOOL_STANDARD_ONLY) && \
    (defined(_WIN32) || (defined(__APPLE__) && defined(CLOCK_MONOTONIC_RAW_APPROX)))
#define LENDPOOL_CACHED_CLOCK 1
#include "cached_clock.hpp"
#else
#define LENDPOOL_CACHED_CLOCK 0
#endif

namespace lendpool::detail {

inline ticks precise_now() noexcept { return to_ticks(std::chrono::steady_clock::now()); }

// `coarse_now()` is a cheaper reading of the same clock, which may be behind by `coarse_lag()`.

#if LENDPOOL_LINUX

LENDPOOL_INLINE ticks coarse_now() noexcept {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * second + now.tv_nsec;
}

inline ticks coarse_lag() noexcept {
  timespec step{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &step);
  // The kernel updates the clock once in each step, to a time that may already be a step old.
  return 2 * (step.tv_sec * second + step.tv_nsec);
}

#elif LENDPOOL_CACHED_CLOCK

#if defined(_WIN32)
// Declared as <windows.h> does, to keep that header's macros out of users' code.
extern "C" __declspec(dllimport) unsigned long long __stdcall GetTickCount64();

/// Changes with the system timer, every 10 to 16 ms, and counts sleep and hibernation.
LENDPOOL_INLINE std::uint64_t cheap_counter() noexcept { return GetTickCount64(); }
#else
/// The kernel updates this clock at each context switch and at the end of each time slice of 10 ms.
/// It counts sleep. Whole milliseconds keep a busy system from updating the cache all the time.
LENDPOOL_INLINE std::uint64_t cheap_counter() noexcept {
  return clock_gettime_nsec_np(CLOCK_MONOTONIC_RAW_APPROX) / 1'000'000;
}
#endif

LENDPOOL_INLINE ticks coarse_now() noexcept {
  static constinit cached_clock cache;
  return cache.now(cheap_counter(), precise_now);
}

/// The longest step of either counter, and a margin.
inline ticks coarse_lag() noexcept { return 20 * millisecond; }

#else

LENDPOOL_INLINE ticks coarse_now() noexcept { return precise_now(); }
inline ticks coarse_lag() noexcept { return 0; }

#endif

}  // namespace lendpool::detail
