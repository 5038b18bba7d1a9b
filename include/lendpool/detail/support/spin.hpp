// Waiting for a moment without the kernel.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <thread>

#include "../platform/clocks.hpp"
#include "../platform/scheduling.hpp"
#include "../platform/this_thread.hpp"

namespace lendpool::detail {

/// About what it costs to sleep and be woken.
inline constexpr ticks spin_before_sleep = 20'000;

/// `allowed_cpus`, as it was at the first call.
inline std::size_t hardware_threads() noexcept {
  static const std::size_t count = allowed_cpus();
  return count;
}

inline void pause_for(unsigned turns) noexcept {
  while (turns-- > 0) cpu_pause();
}

/// Polls `done` for about a microsecond, and returns its last answer. It reads no clock.
template <class Done>
bool spin_briefly(Done done) noexcept {
  for (unsigned turns = 1; turns <= 16; turns *= 2) {
    if (done()) return true;
    pause_for(turns);
  }
  return done();
}

/// Polls `done` until it is true, for a thread that is about to let go of a flag. That thread may
/// have been preempted, and spinning could keep it off the processor for ever, so this also sleeps.
template <class Done>
void wait_for_holder(Done done) noexcept {
  while (!spin_briefly(done)) std::this_thread::sleep_for(std::chrono::microseconds{1});
}

/// Polls `done` for up to `span`, with `turns` pauses between looks. Returns its last answer.
template <class Done>
bool spin_until(ticks span, unsigned turns, Done done) noexcept {
  if (hardware_threads() == 1) return done();
  const ticks deadline = precise_now() + span;
  do {
    pause_for(turns);
    if (done()) return true;
  } while (precise_now() < deadline);
  return false;
}

}  // namespace lendpool::detail
