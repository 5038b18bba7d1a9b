// Noticing that the process is the child of a fork().
#pragma once

#include "compiler.hpp"

#include <atomic>
#include <mutex>

#if LENDPOOL_POSIX
#include <pthread.h>
#endif

namespace lendpool::detail {

using fork_handler = void (*)();

/// `before` and `in_parent` may be null. Unloading a shared library removes its handlers.
inline bool on_fork([[maybe_unused]] fork_handler before, [[maybe_unused]] fork_handler in_parent,
                    [[maybe_unused]] fork_handler in_child) noexcept {
#if LENDPOOL_POSIX
  return pthread_atfork(before, in_parent, in_child) == 0;
#else
  return true;
#endif
}

/// A counter that goes up in the child of each fork().
inline const std::atomic<unsigned>& fork_count() noexcept {
  static constinit std::atomic<unsigned> count{0};
  [[maybe_unused]] static const bool registered =
      on_fork(nullptr, nullptr, [] { count.fetch_add(1, std::memory_order_relaxed); });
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
  /// Undoes `start`, for an owner that has nothing of this process any more.
  void stop() noexcept { started_in_.store(nowhere, std::memory_order_relaxed); }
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

/// A mutex that fork() takes first, and so waits for.
inline std::mutex& fork_mutex() noexcept {
  static immortal<std::mutex> mutex;
  constexpr fork_handler lock = [] { mutex.value.lock(); };
  constexpr fork_handler unlock = [] { mutex.value.unlock(); };
  [[maybe_unused]] static const bool registered = on_fork(lock, unlock, unlock);
  return mutex.value;
}

/// The lock of a pool that the child of a fork may still use. Until `allow_forks`, a fork waits
/// while the lock is held, so the child finds the lock free and no change half made. A thread must
/// not hold two such locks.
template <class Mutex>
class fork_blocking_mutex {
 public:
  template <class... Settings>
  explicit fork_blocking_mutex(Settings... settings) noexcept : mutex_(settings...) {}

  LENDPOOL_INLINE void lock() noexcept {
    usually(!blocks_forks()) ? mutex_.lock() : lock_and_block_forks();
  }
  LENDPOOL_INLINE void unlock() noexcept {
    usually(!blocks_forks()) ? mutex_.unlock() : unlock_and_unblock_forks();
  }

  LENDPOOL_INLINE bool blocks_forks() const noexcept {
    return blocks_forks_.load(std::memory_order_relaxed);
  }
  /// From now on this is a plain mutex, and no child may use it. The caller holds the lock.
  void allow_forks() noexcept {
    if (!blocks_forks()) return;
    blocks_forks_.store(false, std::memory_order_relaxed);
    fork_mutex_.unlock();
  }

 private:
  LENDPOOL_NOINLINE void lock_and_block_forks() noexcept {
    fork_mutex_.lock();
    if (!blocks_forks()) fork_mutex_.unlock();
    mutex_.lock();
  }
  LENDPOOL_NOINLINE void unlock_and_unblock_forks() noexcept {
    // Once `mutex_` is free, another thread may destroy this object.
    std::mutex& outer = fork_mutex_;
    mutex_.unlock();
    outer.unlock();
  }

  Mutex mutex_;
  /// It changes only under both mutexes.
  std::atomic<bool> blocks_forks_{true};
  std::mutex& fork_mutex_ = fork_mutex();
};

}  // namespace lendpool::detail
