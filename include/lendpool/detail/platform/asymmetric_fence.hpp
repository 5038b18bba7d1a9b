// A pair of fences, of which one costs nothing and the other costs a system call. A light fence on
// one thread and a heavy fence on another order memory as two sequentially consistent fences do.
// Standard C++ has no such pair.
#pragma once

#include "compiler.hpp"

#include <atomic>
#include <chrono>
#include <thread>

#if LENDPOOL_LINUX
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace lendpool::detail {

/// The values of `MEMBARRIER_CMD_PRIVATE_EXPEDITED` and of the command that registers for it. They
/// are written out because kernel headers before 4.14 lack them.
enum class membarrier_command : int { fence = 1 << 3, register_process = 1 << 4 };

inline bool call_membarrier([[maybe_unused]] membarrier_command command) noexcept {
#if LENDPOOL_LINUX && defined(SYS_membarrier)
  return syscall(SYS_membarrier, static_cast<int>(command), 0, 0) == 0;
#else
  return false;
#endif
}

/// Returns whether the fences can be used. The first call in a process may take milliseconds.
inline bool enable_heavy_fence() noexcept {
  return call_membarrier(membarrier_command::register_process) &&
         call_membarrier(membarrier_command::fence);
}

LENDPOOL_INLINE void light_fence() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

/// Returns false if the kernel refused, as it may under a seccomp filter that was installed since.
/// Memory is ordered even then, but slowly, so the caller should stop relying on light fences.
inline bool heavy_fence() noexcept {
  if (call_membarrier(membarrier_command::fence)) return true;
  // All that a light fence leaves undone is to make the thread's earlier stores visible. A
  // processor does that by itself within microseconds, and a thread switch does it at once. So
  // waiting for far longer has the same effect. The loop is for a filter that refuses sleeps too.
  using clock = std::chrono::steady_clock;
  const clock::time_point end = clock::now() + std::chrono::milliseconds{20};
  while (clock::now() < end) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  return false;
}

}  // namespace lendpool::detail
