// The slots that a hit may claim, and each thread's guess at which is free.
#pragma once

#include <algorithm>
#include <cstdint>
#include <new>

#include "slot.hpp"

namespace lendpool::detail {

inline constinit std::atomic<std::uint32_t> tables_made{0};

/// Changed under the pool's lock, and read without it. A reader may see any slot that was ever
/// here, so neither slots nor outgrown arrays are freed before the table is.
class loose_table {
 public:
  loose_table() noexcept = default;
  loose_table(const loose_table&) = delete;
  loose_table& operator=(const loose_table&) = delete;
  ~loose_table() {
    while (block* b = newest_) {
      newest_ = b->older;
      delete[] b->entries;
      delete b;
    }
  }

  LENDPOOL_INLINE hint& my_hint() const noexcept { return this_thread().hints[hint_index_]; }
  std::uint32_t hint_index() const noexcept { return hint_index_; }

  /// Leases the slot that this thread used last, if it is idle.
  LENDPOOL_INLINE slot* claim_hinted(const hint& h) const noexcept {
    if (h.index >= size_.load(std::memory_order_acquire)) return nullptr;
    slot& s = at(h.index);
    return s.word.idle_to_leased() ? &s : nullptr;
  }

  /// Tries a few more. Moving on in one direction serves a thread that takes many objects, and one
  /// whose leases come back in order from other threads.
  LENDPOOL_INLINE slot* claim_nearby(hint& h) const noexcept {
    const std::uint32_t size = size_.load(std::memory_order_acquire);
    std::uint32_t index = (std::min)(h.index, size);
    for (std::uint32_t left = (std::min)(size, tries); left > 0; --left) {
      if (++index >= size) index = 0;
      if (slot& s = at(index); s.word.idle_to_leased()) {
        h.index = index;
        return &s;
      }
    }
    return nullptr;
  }

  /// After a loan under the lock, whose slot is probably the newest here.
  LENDPOOL_INLINE void hint_at_newest() const noexcept {
    const std::uint32_t count = size();
    if (count == 0) return;
    hint& h = my_hint();
    h.index = count - 1;
    h.uses_seen = UINT64_MAX;
  }

  std::uint32_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
  LENDPOOL_INLINE slot& at(std::uint32_t index) const noexcept {
    return *entries_.load(std::memory_order_acquire)[index].load(std::memory_order_acquire);
  }

  bool reserve(std::size_t wanted) noexcept { return wanted <= capacity_ || grow(wanted); }

  /// Needs `reserve`.
  void add(slot& s) noexcept {
    const std::uint32_t index = size();
    put(index, s);
    size_.store(index + 1, std::memory_order_release);
  }

  void remove(const slot& s) noexcept {
    const std::uint32_t last = size() - 1;
    if (s.position != last) put(s.position, at(last));
    size_.store(last, std::memory_order_release);
  }

 private:
  struct block {
    atomic<slot*>* entries;
    block* older;
  };
  static constexpr std::uint32_t tries = 8;
  static constexpr std::size_t first_count = 4;

  atomic<slot*>* current() noexcept { return newest_ ? newest_->entries : first_; }

  void put(std::uint32_t index, slot& s) noexcept {
    s.position = index;
    current()[index].store(&s, std::memory_order_release);
  }

  LENDPOOL_COLD bool grow(std::size_t wanted) noexcept {
    const std::size_t capacity = (std::max)(wanted, 2 * capacity_);
    if (capacity > INT32_MAX) return false;
    auto* entries = new (std::nothrow) atomic<slot*>[capacity];
    auto* grown = entries ? new (std::nothrow) block{entries, newest_} : nullptr;
    if (!grown) {
      delete[] entries;
      return false;
    }
    // All of the old array, because a reader may still hold an earlier, larger size.
    for (std::size_t i = 0; i < capacity_; ++i) {
      entries[i].store(current()[i].load(std::memory_order_relaxed), std::memory_order_relaxed);
    }
    entries_.store(entries, std::memory_order_release);
    newest_ = grown;
    capacity_ = capacity;
    return true;
  }

  /// They fill the table's own cache line, which spares a hit on one of many keys a cache miss.
  atomic<slot*> first_[first_count]{};
  atomic<atomic<slot*>*> entries_{first_};
  atomic<std::uint32_t> size_{0};
  const std::uint32_t hint_index_ =
      tables_made.fetch_add(1, std::memory_order_relaxed) % hint_count;
  std::size_t capacity_ = first_count;
  block* newest_ = nullptr;
};

}  // namespace lendpool::detail
