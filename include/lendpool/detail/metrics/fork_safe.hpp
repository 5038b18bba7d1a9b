// Locks that the child of a fork can take, even if another of its parent's threads held them.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "../platform/fork.hpp"

namespace lendpool::detail {

class fork_safe_mutex {
 public:
  /// Returns false if it took the lock from a thread that the fork left behind.
  bool lock() noexcept {
    const unsigned here = fork_count().load(std::memory_order_relaxed) + 1;
    for (;;) {
      const unsigned holder = held_in_.exchange(here, std::memory_order_acquire);
      if (holder != here) return holder == nowhere;
      held_in_.wait(here, std::memory_order_relaxed);
    }
  }
  void unlock() noexcept {
    held_in_.store(nowhere);
    held_in_.notify_all();
  }

 private:
  static constexpr unsigned nowhere = 0;
  /// The fork count, plus one, of the process that holds the lock.
  std::atomic<unsigned> held_in_{nowhere};
};

/// A `T` under a lock. If it was in use at a fork it may be half changed, so the child gets a new
/// `T`.
template <class T>
class fork_safe {
 public:
  template <class Use>
  auto with(const Use& use) {
    if (!mutex_.lock()) abandoned_ = value_.release();
    const std::lock_guard lock{mutex_, std::adopt_lock};
    if (!value_) value_ = std::make_unique<T>();
    return use(*value_);
  }

 private:
  fork_safe_mutex mutex_;
  std::unique_ptr<T> value_ = std::make_unique<T>();
  T* abandoned_ = nullptr;
};

}  // namespace lendpool::detail
