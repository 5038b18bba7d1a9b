// What a thread can ask of the system and of its processor.
#pragma once

#include "compiler.hpp"

#include <atomic>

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

/// One turn of a busy wait. It leaves the core's resources to its other hardware thread.
LENDPOOL_INLINE void cpu_pause() noexcept {
#if defined(__GNUC__) && defined(__x86_64__) && !defined(LENDPOOL_STANDARD_ONLY)
  __builtin_ia32_pause();
#else
  std::atomic_signal_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace lendpool::detail
