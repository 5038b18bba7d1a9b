// The fast path: the shards through which threads borrow and return without the pool's lock.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "../support/assert.hpp"
#include "../support/spin.hpp"
#include "shard.hpp"

namespace lendpool::detail {

/// Picks the calling thread's shard, in every pool. Zero means that the thread has no number yet.
/// The number is only a hint: threads that share a shard are slower, but still correct.
inline constinit thread_local std::uint32_t this_threads_shard = 0;
inline constinit std::atomic<std::uint32_t> threads_numbered{0};

/// Returns whether the caller now holds `mine`. If another thread does, the caller moves on to the
/// next shard for its later calls.
LENDPOOL_INLINE bool lock_or_move_on(shard& mine) noexcept {
  const shard::flag seen = mine.try_lock();
  if (usually(seen == shard::flag::open)) return true;
  if (seen == shard::flag::locked) ++this_threads_shard;
  return false;
}

/// Threads that keep a shard locked from one call to the next.
class shard_keepers {
 public:
  /// Unlocks every shard that is kept. The caller holds the pool's lock.
  virtual void revoke() noexcept = 0;

 protected:
  ~shard_keepers() = default;
};

/// The members up to `only_shard` need no lock. Every other member needs the pool's lock.
class shard_set {
 public:
  shard_set() noexcept = default;
  shard_set(const shard_set&) = delete;
  shard_set& operator=(const shard_set&) = delete;

  /// Takes the newest slot from this thread's shard. Returns null if there is none to be had.
  LENDPOOL_INLINE slot* pop() noexcept {
    shard* mine = lock_own_shard();
    if (rarely(!mine)) return nullptr;
    slot* s = mine->pop();
    mine->unlock();
    return s;
  }

  /// Returns a borrowed slot to this thread's shard. If that fails, the slot must go back under the
  /// pool's lock. The pool changes the state of a borrowed slot only while all shards are closed,
  /// so holding a shard makes it safe to read.
  LENDPOOL_INLINE bool push(slot& s) noexcept {
    shard* mine = lock_own_shard();
    if (rarely(!mine)) return false;
    const bool cached = mine->push(s);
    mine->unlock();
    return cached;
  }

  /// From now on, each steal and each recall begins with `keepers.revoke()`.
  void set_keepers(shard_keepers& keepers) noexcept {
    keepers_.store(&keepers, std::memory_order_relaxed);
  }
  /// Locks this thread's shard until the keepers unlock it. Returns null if it is closed or in use.
  shard* keep_own_shard() noexcept { return lock_own_shard(); }

  /// For a set that never grows.
  LENDPOOL_INLINE shard& only_shard() noexcept {
    LENDPOOL_ASSERT(size() == 1, "the set has one shard");
    return first_;
  }

  void open_own_shard() noexcept {
    const std::uint32_t index = own_index();
    if (is_open(index)) return;
    open_ |= std::uint64_t{1} << index;
    at(index).unlock();
  }

  /// Takes one slot from any shard. With `refill`, all but one of that shard's other slots move to
  /// this thread's shard. It skips shards that stay in use, so null does not prove that all are
  /// empty.
  slot* steal(bool refill) noexcept {
    revoke_kept_shards();
    if (refill) open_own_shard();
    // Each steal starts one shard further on, so that no shard's slots are left out of use.
    const int first = static_cast<int>(++steals_ & (size() - 1));
    for (std::uint64_t left = std::rotr(open_, first); left != 0; left &= left - 1) {
      shard& victim = at((lowest(left) + static_cast<std::uint32_t>(first)) % most_shards);
      if (!spin_briefly([&] { return victim.try_lock() == shard::flag::open; })) continue;
      slot* s = victim.slots().pop();
      if (s && refill) move_slots(victim, at(own_index()));
      victim.unlock();
      if (s) return leave_shards(*s);
    }
    return nullptr;
  }

  /// Whether each shard was seen to be empty. One that is in use may not be.
  bool is_empty() noexcept {
    for (std::uint64_t left = open_; left != 0; left &= left - 1) {
      shard& each = at(lowest(left));
      if (each.try_lock() != shard::flag::open) return false;
      const bool empty = each.slots().empty();
      each.unlock();
      if (!empty) return false;
    }
    return true;
  }

  /// Closes every shard, and calls `take(slot&)` for each slot that was in one, the oldest first.
  template <class Take>
  void close_all(Take take) noexcept {
    slot_stack oldest_on_top;
    wait_for_holder([&] { return close_unused(oldest_on_top); });
    while (slot* s = oldest_on_top.pop()) take(*leave_shards(*s));
  }

  /// No more threads can borrow at once than there are objects, so no more shards are needed.
  bool has_shards_for(std::size_t objects) const noexcept {
    return size() >= (std::min)(objects, most_shards);
  }

  /// All shards must be closed. If memory has run out, the set stays as it is.
  LENDPOOL_COLD void grow_for(std::size_t objects) noexcept {
    LENDPOOL_ASSERT(open_ == 0, "shards are replaced only while they are closed");
    if (has_shards_for(objects)) return;
    const std::size_t count = std::bit_ceil((std::min)(objects, most_shards));
    std::unique_ptr<block> grown{new (std::nothrow) block};
    if (grown) grown->shards.reset(new (std::nothrow) shard[count]);
    if (!grown || !grown->shards) return;
    grown->outgrown = std::move(newest_);
    newest_ = std::move(grown);
    // In this order, so that no reader has a mask that is too large for its array.
    shards_.store(newest_->shards.get(), std::memory_order_release);
    mask_.store(static_cast<std::uint32_t>(count - 1), std::memory_order_release);
  }

 private:
  /// An outgrown array stays allocated and closed, because a thread may still be about to try it.
  struct block {
    std::unique_ptr<shard[]> shards;
    std::unique_ptr<block> outgrown;
  };

  /// The width of `open_`.
  static constexpr std::size_t most_shards = 64;

  LENDPOOL_INLINE static std::uint32_t thread_number() noexcept {
    if (rarely(this_threads_shard == 0)) {
      this_threads_shard = threads_numbered.fetch_add(1, std::memory_order_relaxed) + 1;
    }
    return this_threads_shard;
  }

  /// Returns null if the shard is closed or in use.
  LENDPOOL_INLINE shard* lock_own_shard() noexcept {
    const std::uint32_t mask = mask_.load(std::memory_order_acquire);
    shard& mine = shards_.load(std::memory_order_acquire)[thread_number() & mask];
    return lock_or_move_on(mine) ? &mine : nullptr;
  }

  void revoke_kept_shards() noexcept {
    if (shard_keepers* keepers = keepers_.load(std::memory_order_relaxed)) keepers->revoke();
  }

  /// Returns whether all shards are closed now.
  bool close_unused(slot_stack& found) noexcept {
    revoke_kept_shards();  // At each try, because a thread may have begun to keep one since.
    for (std::uint64_t left = open_; left != 0; left &= left - 1) {
      shard& each = at(lowest(left));
      if (!each.try_close()) continue;
      open_ &= ~(std::uint64_t{1} << lowest(left));
      while (slot* s = each.slots().pop()) found.push(*s);
    }
    return open_ == 0;
  }

  /// The caller holds `from`. Does nothing unless `to` is another shard, and is free and empty.
  static void move_slots(shard& from, shard& to) noexcept {
    if (from.slots().empty() || to.try_lock() != shard::flag::open) return;
    if (to.slots().empty()) {
      // A victim that was left with nothing would steal the whole stack back at its next loan.
      slot& kept = *from.slots().pop();
      std::swap(from.slots(), to.slots());
      from.slots().push(kept);
    }
    to.unlock();
  }

  static slot* leave_shards(slot& s) noexcept {
    s.in_cache.store(false, std::memory_order_relaxed);
    return &s;
  }
  static std::uint32_t lowest(std::uint64_t bits) noexcept {
    return static_cast<std::uint32_t>(std::countr_zero(bits));
  }
  std::uint32_t size() const noexcept { return mask_.load(std::memory_order_relaxed) + 1; }
  std::uint32_t own_index() const noexcept { return thread_number() & (size() - 1); }
  shard& at(std::uint32_t index) noexcept { return shards_.load(std::memory_order_relaxed)[index]; }
  bool is_open(std::uint32_t index) const noexcept { return (open_ >> index & 1) != 0; }

  /// The only shard of a pool, or key, that has one object.
  shard first_;
  atomic<shard*> shards_{&first_};
  atomic<std::uint32_t> mask_{0};
  /// A bit for each shard that is not closed.
  std::uint64_t open_ = 0;
  std::uint32_t steals_ = 0;
  std::unique_ptr<block> newest_;
  atomic<shard_keepers*> keepers_{nullptr};
};

}  // namespace lendpool::detail
