// The shortcuts of seats and of the pool's lock.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <mutex>

#include "../source_location.hpp"
#include "platform/fork.hpp"
#include "platform/this_thread.hpp"
#include "platform/wakeup.hpp"

#if LENDPOOL_LINUX
#include <linux/membarrier.h>
#endif

#if LENDPOOL_EXCEPTIONS && LENDPOOL_LINUX && defined(__GLIBCXX__)
#define LENDPOOL_ITANIUM_EH 1
#include <cxxabi.h>
#else
#define LENDPOOL_ITANIUM_EH 0
#endif

namespace lendpool::detail {

/// Tells whether an exception is unwinding the stack of the thread that called `locate`.
class unwind_watch {
 public:
#if LENDPOOL_ITANIUM_EH
  // It reads the count that std::uncaught_exceptions() returns, as that call costs a whole hit.
  void locate() noexcept {
    const char* globals = reinterpret_cast<const char*>(abi::__cxa_get_globals());
    count_ = reinterpret_cast<const unsigned*>(globals + sizeof(void*));
  }
  LENDPOOL_INLINE bool unwinding() const noexcept { return *count_ != 0; }

 private:
  const unsigned* count_ = nullptr;
#else
  void locate() noexcept {}
  bool unwinding() const noexcept { return std::uncaught_exceptions() != 0; }
#endif
};

/// A value for each thread, readied by its `locate()`. A compiler may keep the address of a
/// thread_local across a call, in which a stackful fiber can move to another thread. `mine` is
/// right even then.
template <class T>
class per_thread {
 public:
  LENDPOOL_INLINE static T& mine() noexcept {
#if LENDPOOL_LINUX && (defined(__x86_64__) || defined(__aarch64__))
    block* b = &block_;
    asm("" : "+r"(b));  // So that the owner and the value are found from one and the same address.
    if (b->owner.load(std::memory_order_relaxed) == thread_pointer()) [[likely]] {
      return b->value;
    }
#endif
    return look_up_();
  }

 private:
  struct block {
    std::atomic<const void*> owner;
    T value;
  };

  LENDPOOL_INLINE static const void* thread_pointer() noexcept {
    const void* pointer = &block_;
#if LENDPOOL_LINUX && defined(__x86_64__)
    asm volatile("mov %%fs:0, %0" : "=r"(pointer));
#elif LENDPOOL_LINUX && defined(__aarch64__)
    asm volatile("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
    return pointer;
  }

  static T& look_up() noexcept {
    if (!block_.owner.load(std::memory_order_relaxed)) {
      block_.value.locate();
      block_.owner.store(thread_pointer(), std::memory_order_relaxed);
    }
    return block_.value;
  }

  // No compiler may look through a volatile pointer.
  static inline T& (*const volatile look_up_)() noexcept = look_up;
  static inline constinit thread_local block block_{};
};

// An asymmetric fence: a light fence on one thread and a heavy one on another order memory as two
// sequentially consistent fences do. Standard C++ has none, and there the pool does without seats.

/// May take milliseconds. Returns whether `heavy_fence` can be used from now on.
inline bool enable_heavy_fence() noexcept {
#if LENDPOOL_LINUX
  return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0 &&
         syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0;
#else
  return false;
#endif
}

LENDPOOL_INLINE void light_fence() noexcept { std::atomic_signal_fence(std::memory_order_seq_cst); }

inline void heavy_fence() noexcept {
#if LENDPOOL_LINUX
  // Once it has worked, it fails only while the kernel is short of memory, or if a filter on
  // system calls was installed since. Going on without it could lend one object twice.
  while (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0) {
    if (errno == ENOMEM) continue;
    std::fputs("lendpool: the membarrier system call was forbidden while in use\n", stderr);
    std::abort();
  }
#endif
}

/// Guards short sections that run no user code.
#if LENDPOOL_LINUX
// Unlocking is a plain store, which halves the cost of std::mutex. The store can overwrite the
// mark of a thread that is just going to sleep, so a thread that made the mark sleeps only briefly.
// It ends up holding the lock as `contended`, and so wakes the others.
class mutex {
 public:
  LENDPOOL_INLINE void lock() noexcept {
    if (!try_lock()) [[unlikely]] {
      contend();
    }
  }
  LENDPOOL_INLINE void unlock() noexcept {
    void* key = &state_;
    const bool has_sleepers = state_.load(std::memory_order_relaxed) == contended;
    state_.store(unlocked, std::memory_order_release);
    if (has_sleepers) [[unlikely]] {
      syscall(SYS_futex, key, FUTEX_WAKE_PRIVATE, 1, nullptr, nullptr, 0);
    }
  }

 private:
  static constexpr std::uint32_t unlocked = 0, locked = 1, contended = 2;

  LENDPOOL_INLINE bool try_lock() noexcept {
    std::uint32_t expected = unlocked;
    return state_.compare_exchange_strong(expected, locked, std::memory_order_acquire,
                                          std::memory_order_relaxed);
  }
  LENDPOOL_NOINLINE void contend() noexcept {
    // Threads that slept here on their way to a release would soon hold all of a pool's objects.
    // The looks are far apart, so that the winner keeps the cache lines for a run of turns.
    for (unsigned turns = 64; turns <= 512; turns *= 2) {
      for (unsigned turn = 0; turn < turns; ++turn) cpu_pause();
      if (try_lock()) return;
    }
    const timespec nap{0, 250'000};
    bool marked = false;
    while (const std::uint32_t seen = state_.exchange(contended, std::memory_order_acquire)) {
      marked = marked || seen == locked;
      syscall(SYS_futex, &state_, FUTEX_WAIT_PRIVATE, contended, marked ? &nap : nullptr, nullptr,
              0);
    }
  }

  atomic<std::uint32_t> state_{unlocked};
};
#else
using mutex = std::mutex;
#endif

}  // namespace lendpool::detail
