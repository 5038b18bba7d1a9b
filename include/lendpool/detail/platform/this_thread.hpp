// What a thread can ask of the system and of its processor.
#pragma once

#include "compiler.hpp"

#include <atomic>
#include <cstdint>

#if LENDPOOL_LINUX
#include <pthread.h>
#include <cstdio>
#endif

namespace lendpool::detail {

/// Names the calling thread for `top` and debuggers, where the system allows it.
inline void name_this_thread([[maybe_unused]] const char* name) noexcept {
#if LENDPOOL_LINUX
  char cut[16] = {};
  std::snprintf(cut, sizeof cut, "%.15s", name);
  pthread_setname_np(pthread_self(), cut);
#endif
}

/// An even number, other than zero, that no other living thread has. A later thread may get the
/// same. The compiler cannot reuse an earlier result, so it is right in a fiber that changes
/// thread.
#if LENDPOOL_LINUX && defined(__GNUC__) && defined(__x86_64__)
LENDPOOL_INLINE std::uintptr_t thread_identity() noexcept {
  std::uintptr_t thread_pointer = 0;
  __asm__ volatile("mov {%%fs:0, %0|%0, QWORD PTR fs:0}" : "=r"(thread_pointer));
  return thread_pointer;
}
#else
LENDPOOL_NOINLINE inline std::uintptr_t thread_identity() noexcept {
  static constinit thread_local std::uintptr_t anchor = 0;
  const volatile std::uintptr_t address = reinterpret_cast<std::uintptr_t>(&anchor);
  return address;
}
#endif

/// One turn of a busy wait. It leaves the core's resources to its other hardware thread.
LENDPOOL_INLINE void cpu_pause() noexcept {
#if defined(__GNUC__) && defined(__x86_64__) && !defined(LENDPOOL_STANDARD_ONLY)
  __builtin_ia32_pause();
#else
  std::atomic_signal_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace lendpool::detail
