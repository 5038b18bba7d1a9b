// The slot: one atomic word beside each object. A hit touches nothing else that is shared.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <stop_token>

#include "../duration.hpp"
#include "../source_location.hpp"
#include "../stats.hpp"
#include "platform/atomic.hpp"
#include "seat.hpp"
#include "support/list.hpp"

namespace lendpool::detail {

struct origin;
struct slot;

/// Who owns a slot. `idle` and `leased` change into each other without the pool's lock; `held`
/// is every state that only the lock may change, a recalled lease included.
class slot_word {
 public:
  /// Acquire order sees the last borrower's writes.
  LENDPOOL_INLINE bool idle_to_leased() noexcept {
    return swap(idle, leased, std::memory_order_acquire);
  }
  /// Release order publishes this borrower's writes to whoever claims the slot next.
  /// Failure means that the slot was recalled, and must go back under the lock.
  LENDPOOL_INLINE bool leased_to_idle() noexcept {
    return swap(leased, idle, std::memory_order_release);
  }
  /// By the owner, under the lock. Nobody can claim a leased slot, so nothing is published yet.
  void held_to_leased() noexcept { state_.store(leased, std::memory_order_relaxed); }
  void leased_to_held() noexcept { state_.store(held, std::memory_order_relaxed); }
  /// Under the lock. True if the slot was idle, and is now the caller's. Otherwise it is on loan,
  /// and its `leased_to_idle` will fail.
  bool recall() noexcept { return state_.exchange(held, std::memory_order_acquire) == idle; }

  bool looks_idle() const noexcept { return state_.load(std::memory_order_relaxed) == idle; }

 private:
  static constexpr std::uint8_t held = 0, idle = 1, leased = 2;

  // The load spares a locked instruction, and the owner's cache line, when the swap would fail.
  LENDPOOL_INLINE bool swap(std::uint8_t from, std::uint8_t to, std::memory_order order) noexcept {
    return state_.load(std::memory_order_relaxed) == from &&
           state_.compare_exchange_strong(from, to, order, std::memory_order_relaxed);
  }

  atomic<std::uint8_t> state_{held};
};

/// A value that the slot's owner writes, and that `stats()` or a sweep may read meanwhile.
template <class T>
class shared_value {
 public:
  LENDPOOL_INLINE T get() const noexcept {
    std::uint64_t copy[word_count];
    for (std::size_t i = 0; i < word_count; ++i) {
      copy[i] = words_[i].load(std::memory_order_relaxed);
    }
    T value;
    std::memcpy(static_cast<void*>(&value), copy, sizeof value);
    return value;
  }
  LENDPOOL_INLINE void set(const T& value) noexcept {
    std::uint64_t copy[word_count] = {};
    std::memcpy(copy, &value, sizeof value);
    for (std::size_t i = 0; i < word_count; ++i) {
      words_[i].store(copy[i], std::memory_order_relaxed);
    }
  }

 private:
  static constexpr std::size_t word_count = (sizeof(T) + 7) / 8;
  atomic<std::uint64_t> words_[word_count]{};
};

/// What the core knows of a slot.
enum class phase : std::uint8_t {
  vacant,
  creating,
  resting,  ///< Idle, and reached only under the lock.
  loose,    ///< Idle or leased: hits come and go, and the core does not see them.
  lent,     ///< Leased, and due back under the lock.
  probing,
  keeping_alive,
  inspecting,  ///< With the eviction predicate.
  destroying,
};
inline constexpr std::size_t phase_count = 9;

enum class ending { suspect, discard, broken, detach };

/// What a lease needs of its pool. It lives as long as any of its slots is in use.
class lender {
 public:
  virtual void release(slot& s) noexcept = 0;
  virtual void end_loan(slot& s, ending how) noexcept = 0;
  virtual std::stop_token stop_token_of(slot& s) = 0;

 protected:
  ~lender() = default;
};

struct slot {
  // Belong to whoever owns the slot.
  slot_word word;
  bool quick_return : 1 = false;   // Nothing needs to run on release.
  bool watched : 1 = false;        // The driver wants to hear of this loan's end.
  bool brand_new : 1 = false;      // Went from its create straight to a waiter.
  std::uint8_t until_watched = 0;  // Loans until the next watched one. Zero: none will be.
  std::uint8_t stride = 0;         // The loans that one stands for.
  std::uint32_t position = 0;      // In the loose table. Under the lock.
  ticks hit_until = 0;             // From then on, a loan needs the core's judgement.
  shared_value<std::uint64_t> uses;
  shared_value<ticks> proven_at;  // The start of the last loan or probe.
  shared_value<source_location> site;
  ticks idle_since = 0;
  ticks created_at = 0;
  lender* owner = nullptr;
  detail::seat* seat = nullptr;  // While it has one, the word stays `leased`.

  // Guarded by the pool's lock.
  links<slot> link;
  detail::origin* origin = nullptr;  // Fixed from create to destroy, so the owner may read it.
  std::stop_source borrower_stop{std::nostopstate};
  std::uint32_t trust = 0;  // Suspect unless equal to its origin's.
  detail::phase phase = detail::phase::vacant;
  destroy_reason reason{};
  std::uint8_t jitter = 0;
  struct {
    bool doomed : 1;      // Never to be lent again, for `reason`.
    bool stored : 1;      // In the user's storage.
    bool counted_on : 1;  // Its job is expected to serve a waiter.
    bool scout : 1;       // Its probe will tell whether the origin answers.
    bool inspection_due : 1;
    bool leak_reported : 1;
    bool ranked : 1;   // In its place among the loans, by age.
    bool alarmed : 1;  // Its borrower was told that the endpoint is down.
  } is{};

  /// By the borrower. False if the slot must go back under the lock.
  LENDPOOL_INLINE bool return_unlocked(const thread_state& me = this_thread()) noexcept {
    if (rarely(!seat)) return word.leased_to_idle();
    return usually(seat->belongs_to(me)) && seat->leave();
  }

  /// By a hit. False if the loan needs the core's judgement.
  LENDPOOL_INLINE bool renew(ticks now) noexcept {
    if (rarely(now > hit_until)) return false;
    proven_at.set(now);
    return true;
  }

  bool looks_idle() const noexcept { return seat ? seat->looks_idle() : word.looks_idle(); }

  /// Under the lock, by whoever owns the slot: no hit can claim it any more.
  void close_to_hits() noexcept {
    word.leased_to_held();
    if (!seat) return;
    seat->revoke();
    std::exchange(seat, nullptr)->drop_share();
  }
};

/// A slot and its object, on cache lines of their own.
template <class T>
struct alignas((std::max)(cache_line, alignof(T))) cell : slot {
  cell() noexcept {}  // NOLINT(modernize-use-equals-default): the union would delete it
  union {
    T object;
  };
};

template <class T>
LENDPOOL_INLINE T& object_in(slot& s) noexcept {
  return static_cast<cell<T>&>(s).object;
}

}  // namespace lendpool::detail
