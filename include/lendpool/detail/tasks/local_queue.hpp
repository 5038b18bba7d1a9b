// The queue of tasks that one worker has posted.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include "../support/assert.hpp"
#include "../support/spin_lock.hpp"

namespace lendpool::detail::tasks {

enum class queue_end { newest, oldest };

/// A work-stealing deque in a ring buffer that grows. One thread, the owner, pushes. The owner
/// mostly takes the newest item, which keeps a tree of tasks small and in its cache. Other threads
/// steal the oldest item.
template <class T, std::size_t FirstCapacity = 64>
requires(std::is_trivially_copyable_v<T>&& std::has_single_bit(FirstCapacity)) class local_queue {
 public:
  /// Pushes `item`, and calls `on_pushed` before any thread can take the item. Throws
  /// `std::bad_alloc`, and then changes nothing.
  template <class Callback>
  LENDPOOL_INLINE void push(const T& item, Callback on_pushed) {
    if (size_.load(std::memory_order_relaxed) == capacity_) [[unlikely]] {
      reallocate((std::max)(2 * capacity_, FirstCapacity));
    }
    const std::lock_guard lock{lock_};
    const std::size_t size = size_.load(std::memory_order_relaxed);
    LENDPOOL_ASSERT(size < capacity_, "only the owner pushes, so the ring still has room");
    at(size) = item;
    size_.store(size + 1, std::memory_order_relaxed);
    on_pushed();
  }

  /// Takes the item at one end if `wanted(item)` is true. `wanted` runs under the queue's lock.
  template <class Wanted>
  LENDPOOL_INLINE bool pop_if(queue_end end, T& item, Wanted wanted) noexcept {
    if (looks_empty()) return false;
    const std::lock_guard lock{lock_};
    const std::size_t size = size_.load(std::memory_order_relaxed);
    if (size == 0) return false;
    const T& candidate = at(end == queue_end::newest ? size - 1 : 0);
    if (!wanted(candidate)) return false;
    item = candidate;
    if (end == queue_end::oldest) ++first_;
    size_.store(size - 1, std::memory_order_release);
    return true;
  }
  LENDPOOL_INLINE bool pop(queue_end end, T& item) noexcept {
    return pop_if(end, item, [](const T& /*candidate*/) { return true; });
  }

  /// Exact for the owner. Another thread may miss a push that is under way. The load acquires, so
  /// an owner whose last task was stolen also sees the thief as busy, and the pool as not idle.
  bool looks_empty() const noexcept { return size_.load(std::memory_order_acquire) == 0; }
  /// Like `looks_empty`, but it orders no memory, so an assertion that calls it changes nothing.
  bool is_empty_for_owner() const noexcept { return size_.load(std::memory_order_relaxed) == 0; }
  /// Before it returns 0, it waits for a push that is under way: see `wait_until_unlocked`.
  std::size_t size() const noexcept {
    if (const std::size_t seen = size_.load(std::memory_order_relaxed)) return seen;
    lock_.wait_until_unlocked();
    return size_.load(std::memory_order_relaxed);
  }

  /// For the owner: frees the ring if it is empty and a burst has made it large.
  void shrink() noexcept {
    if (capacity_ > 16 * FirstCapacity && looks_empty()) reallocate(0);
  }

 private:
  T& at(std::size_t offset) noexcept { return ring_[(first_ + offset) & (capacity_ - 1)]; }

  LENDPOOL_NOINLINE void reallocate(std::size_t capacity) {
    std::unique_ptr<T[]> ring{capacity > 0 ? new T[capacity] : nullptr};
    const std::lock_guard lock{lock_};
    const std::size_t size = (std::min)(size_.load(std::memory_order_relaxed), capacity);
    for (std::size_t i = 0; i < size; ++i) ring[i] = at(i);
    ring_.swap(ring);
    capacity_ = capacity;
    first_ = 0;
  }

  spin_lock lock_;
  atomic<std::size_t> size_{0};
  /// The index of the oldest item, before it is wrapped around.
  std::size_t first_ = 0;
  /// A power of two, or 0. Only the owner changes it.
  std::size_t capacity_ = 0;
  std::unique_ptr<T[]> ring_;
};

}  // namespace lendpool::detail::tasks
