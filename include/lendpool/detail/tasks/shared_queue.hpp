// The queue of tasks that come from outside the pool's workers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>
#include <type_traits>
#include <utility>

#include "../support/spin_lock.hpp"

namespace lendpool::detail::tasks {

/// A first-in, first-out queue for any number of threads, in a linked list of blocks. Each end has
/// its own lock and cache line. A pop reads the back's cache line only when the items that the
/// front knew of have all been taken.
template <class T, std::size_t BlockSize = 128>
requires std::is_trivially_copyable_v<T>
class shared_queue {
 public:
  shared_queue() = default;
  shared_queue(const shared_queue&) = delete;
  shared_queue& operator=(const shared_queue&) = delete;
  ~shared_queue() {
    while (front_) delete std::exchange(front_, front_->next);
    delete spare_.load(std::memory_order_relaxed);
  }

  /// Pushes whether or not the queue is open. Throws `std::bad_alloc`, and then changes nothing.
  void push(const T& item) {
    const std::lock_guard lock{back_lock_};
    append(item);
  }
  /// Like `push`, but returns false if the queue is not open. It calls `on_pushed` under the lock,
  /// so no such call is still running once `set_open(false)` has returned.
  template <class Callback>
  LENDPOOL_INLINE bool push_if_open(const T& item, Callback on_pushed) {
    const std::lock_guard lock{back_lock_};
    if (!open_) return false;
    append(item);
    on_pushed();
    return true;
  }
  /// A new queue is not open. Only one thread at a time may call `is_open` or `set_open`.
  bool is_open() const noexcept { return open_; }
  void set_open(bool open) noexcept {
    const std::lock_guard lock{back_lock_};
    open_ = open;
  }

  /// Takes the oldest item, or returns false if there is none.
  LENDPOOL_INLINE bool pop(T& item) noexcept {
    block* used = nullptr;
    {
      const std::lock_guard lock{front_lock_};
      const std::uint64_t position = popped_.load(std::memory_order_relaxed);
      if (position == known_pushed_.load(std::memory_order_relaxed)) {
        const std::uint64_t end = pushed_.load(std::memory_order_acquire);
        if (position == end) return false;
        known_pushed_.store(end, std::memory_order_relaxed);
        near_back_.store(end - position < BlockSize, std::memory_order_relaxed);
      }
      if (position % BlockSize == 0 && position > 0) used = std::exchange(front_, front_->next);
      item = front_->items[position % BlockSize];
      popped_.store(position + 1, std::memory_order_release);
    }
    if (used) delete spare_.exchange(used, std::memory_order_acq_rel);
    return true;
  }

  /// Whether the consumers are close behind the producers: the next pop will read the back's cache
  /// line, and the last pop that read it found less than a block of items.
  bool is_near_back() const noexcept {
    return popped_.load(std::memory_order_relaxed) ==
               known_pushed_.load(std::memory_order_relaxed) &&
           near_back_.load(std::memory_order_relaxed);
  }
  /// A cheap hint, which may miss a push that is under way.
  bool looks_empty() const noexcept {
    const std::uint64_t position = popped_.load(std::memory_order_relaxed);
    return position >= known_pushed_.load(std::memory_order_relaxed) &&
           position >= pushed_.load(std::memory_order_relaxed);
  }
  /// Before it returns 0, it waits for a push that is under way: see `wait_until_unlocked`.
  std::size_t size() const noexcept {
    const auto count = [&] {
      const std::uint64_t position = popped_.load(std::memory_order_acquire);
      return static_cast<std::size_t>(pushed() - position);
    };
    if (const std::size_t seen = count()) return seen;
    back_lock_.wait_until_unlocked();
    return count();
  }
  /// How many items have ever been pushed. The load orders no memory.
  std::uint64_t pushed() const noexcept { return pushed_.load(std::memory_order_relaxed); }

 private:
  struct block {
    alignas(sizeof(void*) * 2) T items[BlockSize];
    block* next = nullptr;
  };

  LENDPOOL_INLINE void append(const T& item) {
    const std::uint64_t position = pushed_.load(std::memory_order_relaxed);
    if (position % BlockSize == 0 && position > 0) [[unlikely]] {
      add_block();
    }
    back_->items[position % BlockSize] = item;
    pushed_.store(position + 1, std::memory_order_release);
  }
  LENDPOOL_NOINLINE void add_block() {
    block* fresh = spare_.exchange(nullptr, std::memory_order_acquire);
    if (!fresh) fresh = new block;
    // Zeroing fetches all the block's cache lines at once. Otherwise the pushes would wait for them
    // one by one, each under the lock.
    ::new (static_cast<void*>(fresh)) block{};
    back_->next = fresh;
    back_ = fresh;
  }

  alignas(2 * cache_line) spin_lock front_lock_;
  block* front_ = new block;
  atomic<std::uint64_t> popped_{0};
  /// The value of `pushed_` that a pop last read.
  atomic<std::uint64_t> known_pushed_{0};
  atomic<bool> near_back_{false};

  alignas(2 * cache_line) spin_lock back_lock_;
  bool open_ = false;
  block* back_ = front_;
  atomic<std::uint64_t> pushed_{0};

  /// One emptied block, kept so that a steady flow of items allocates nothing.
  alignas(cache_line) atomic<block*> spare_{nullptr};
};

}  // namespace lendpool::detail::tasks
