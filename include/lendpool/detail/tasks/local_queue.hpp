// The queue of tasks that one worker has posted.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include "spin_lock.hpp"

namespace lendpool::detail {

enum class queue_end { newest, oldest };

/// Only its owner pushes. The owner mostly takes the newest item, which keeps a tree of tasks small
/// and warm; other threads take the oldest.
template <class T, std::size_t SmallSize = 64>
requires std::is_trivially_copyable_v<T>
class local_queue {
 public:
  /// Throws `std::bad_alloc`, and then changes nothing. Calls `after` before the item can be taken.
  template <class After>
  LENDPOOL_INLINE void push(const T& item, After after) {
    if (size_.load(std::memory_order_relaxed) == capacity_) [[unlikely]] {
      move_to_ring_of((std::max)(2 * capacity_, SmallSize));
    }
    const std::lock_guard lock{lock_};
    const std::size_t size = size_.load(std::memory_order_relaxed);
    at(size) = item;
    size_.store(size + 1, std::memory_order_relaxed);
    after();
  }

  /// Takes the item at one end, if `wanted(item)`.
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

  /// For others than the owner, it may miss a push that is under way. An owner that was robbed
  /// also learns that the thief has stopped searching, and so does not take the pool for idle.
  bool looks_empty() const noexcept { return size_.load(std::memory_order_acquire) == 0; }
  /// An answer of 0 misses no push: see `spin_lock::await_holder`.
  std::size_t size() const noexcept {
    if (const std::size_t seen = size_.load(std::memory_order_relaxed)) return seen;
    lock_.await_holder();
    return size_.load(std::memory_order_relaxed);
  }

  /// For the owner: frees the memory that a burst left behind.
  void shrink() noexcept {
    if (capacity_ > 16 * SmallSize && looks_empty()) move_to_ring_of(0);
  }

 private:
  T& at(std::size_t offset) noexcept { return ring_[(first_ + offset) & (capacity_ - 1)]; }

  LENDPOOL_NOINLINE void move_to_ring_of(std::size_t capacity) {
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
  std::size_t first_ = 0;
  /// A power of two, or 0. Only the owner changes it.
  std::size_t capacity_ = 0;
  std::unique_ptr<T[]> ring_;
};

}  // namespace lendpool::detail
