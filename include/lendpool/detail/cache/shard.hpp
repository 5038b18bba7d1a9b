// A shard is a small cache of idle slots, behind a try-lock of its own.
#pragma once

#include <cstdint>
#include <utility>

#include "slot.hpp"

namespace lendpool::detail {

/// An intrusive stack of slots.
class slot_stack {
 public:
  bool empty() const noexcept { return top_ == nullptr; }
  LENDPOOL_INLINE void push(slot& s) noexcept { s.idle_link.next = std::exchange(top_, &s); }
  /// Returns null if the stack is empty.
  LENDPOOL_INLINE slot* pop() noexcept {
    slot* s = top_;
    if (s) top_ = s->idle_link.next;
    return s;
  }

 private:
  slot* top_ = nullptr;
};

/// Whoever changes the flag from `open` owns the stack. Closing a shard is the same as locking it
/// for a long time, on behalf of the pool. A closed shard is empty.
class alignas(cache_line) shard {
 public:
  enum class flag : std::uint32_t { closed, open, locked };

  // Acquire order makes the last holder's writes visible: those to the stack, and to its objects.

  /// Returns what the flag was. If it was `open`, the caller now holds the shard.
  LENDPOOL_INLINE flag try_lock() noexcept {
    flag seen = flag::open;
    flag_.compare_exchange_strong(seen, flag::locked, std::memory_order_acquire,
                                  std::memory_order_relaxed);
    return seen;
  }
  /// Fails if a thread holds the shard. Otherwise the caller must empty it.
  bool try_close() noexcept {
    flag seen = flag::open;
    return flag_.compare_exchange_strong(seen, flag::closed, std::memory_order_acquire,
                                         std::memory_order_relaxed);
  }
  /// Releases a shard that the caller holds. For the pool, this opens a closed one.
  LENDPOOL_INLINE void unlock() noexcept { flag_.store(flag::open, std::memory_order_release); }

  /// Only for a shard that no other thread uses.
  LENDPOOL_INLINE bool is_open() const noexcept {
    return flag_.load(std::memory_order_relaxed) == flag::open;
  }

  // The rest is only for whoever holds the shard, or has closed it.

  LENDPOOL_INLINE slot_stack& slots() noexcept { return slots_; }
  /// Takes the newest slot for a loan. Returns null if there is none.
  LENDPOOL_INLINE slot* pop() noexcept {
    slot* s = slots_.pop();
    if (usually(s)) s->in_cache.store(false, std::memory_order_relaxed);
    return s;
  }
  /// Takes back a borrowed slot, unless that slot must go back under the pool's lock.
  LENDPOOL_INLINE bool push(slot& s) noexcept {
    if (rarely(s.state != slot_state::cached)) return false;
    s.in_cache.store(true, std::memory_order_relaxed);
    slots_.push(s);
    return true;
  }

 private:
  atomic<flag> flag_{flag::closed};
  slot_stack slots_;
};

}  // namespace lendpool::detail
