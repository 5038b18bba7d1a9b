// Noticing that the process is the child of a fork().
#pragma once

#include "compiler.hpp"

#include <atomic>

// LENDPOOL_STANDARD_ONLY does not switch this off: a child must never touch its parent's objects.
#if defined(__unix__) || defined(__APPLE__)
#define LENDPOOL_FORKS 1
#include <pthread.h>
#else
#define LENDPOOL_FORKS 0
#endif

namespace lendpool::detail {

inline bool on_fork_in_child([[maybe_unused]] void (*handler)()) noexcept {
#if LENDPOOL_FORKS
  return pthread_atfork(nullptr, nullptr, handler) == 0;
#else
  return true;
#endif
}

/// A counter that goes up in the child of each fork().
inline const std::atomic<unsigned>& fork_count() noexcept {
  static constinit std::atomic<unsigned> count{0};
  [[maybe_unused]] static const bool registered =
      on_fork_in_child([] { count.fetch_add(1, std::memory_order_relaxed); });
  return count;
}

/// Tells the child of a fork that the objects and threads of a pool are its parent's.
class fork_watch {
 public:
  /// Call it, under the owner's lock, once the owner has an object or a thread. From then on,
  /// `forked` is true in every child process.
  void start() noexcept {
    if (started_in_.load(std::memory_order_relaxed) != nowhere) return;
    started_in_.store(here(), std::memory_order_relaxed);
  }
  LENDPOOL_INLINE bool forked() const noexcept {
    const unsigned started_in = started_in_.load(std::memory_order_relaxed);
    if (usually(started_in == here())) return false;
    return started_in != nowhere;
  }

 private:
  static constexpr unsigned nowhere = ~0U;
  LENDPOOL_INLINE unsigned here() const noexcept { return count_.load(std::memory_order_relaxed); }

  const std::atomic<unsigned>& count_ = fork_count();
  std::atomic<unsigned> started_in_{nowhere};
};

}  // namespace lendpool::detail
