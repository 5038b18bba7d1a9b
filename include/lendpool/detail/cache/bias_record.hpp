// What a pool knows about one thread that may keep a shard: the two sides of Dekker's algorithm.
#pragma once

#include <cstdint>
#include <utility>

#include "../platform/asymmetric_fence.hpp"
#include "../support/spin.hpp"
#include "shard.hpp"

namespace lendpool::detail {

/// The owner marks itself busy, and then reads which shard it keeps. A revoker takes that shard
/// away, and then reads the mark. With a fence between each side's two steps, at least one of them
/// sees the other.
///
/// A record never passes to another identity. A former owner could be just about to write the mark,
/// and would overwrite its successor's.
class alignas(cache_line) bias_record {
 public:
  // For the owner. `me` is the caller's `thread_identity`.

  /// Returns whether the record is the caller's, or was free and now is.
  bool claim(std::uintptr_t me) noexcept {
    std::uintptr_t seen = owner();
    if (seen != nobody) return seen == me;
    return owner_.compare_exchange_strong(seen, me, std::memory_order_relaxed);
  }

  /// Returns the shard that the caller keeps, and may use until `leave`, or else null.
  LENDPOOL_INLINE shard* enter(std::uintptr_t me) noexcept {
    if (rarely(owner() != me)) return nullptr;
    owner_.store(me | busy, std::memory_order_relaxed);
    light_fence();
    shard* mine = kept();
    if (rarely(!mine)) leave(me);
    return mine;
  }
  LENDPOOL_INLINE void leave(std::uintptr_t me) noexcept {
    owner_.store(me, std::memory_order_release);
  }

  LENDPOOL_INLINE shard* kept() const noexcept { return kept_.load(std::memory_order_relaxed); }
  /// The owner has locked the shard.
  void keep(shard& locked) noexcept { kept_.store(&locked, std::memory_order_relaxed); }

  /// Returns whether `revocations` is the same as at the owner's last call.
  bool was_undisturbed(std::uint32_t revocations) noexcept {
    return std::exchange(revocations_seen_, revocations) == revocations;
  }

  // For the revoker, who holds the pool's lock, and makes a heavy fence between these two.

  void begin_revoking() noexcept { revoked_ = kept_.exchange(nullptr, std::memory_order_relaxed); }
  void finish_revoking() noexcept {
    wait_for_holder([this] { return (owner() & busy) == 0; });
    revoked_->unlock();
  }

 private:
  static constexpr std::uintptr_t nobody = 0, busy = 1;

  /// Acquire order shows the owner's work to a revoker. It also shows that work to a new thread
  /// which has the identity of an owner that has ended, and so inherits the record and its shard.
  LENDPOOL_INLINE std::uintptr_t owner() const noexcept {
    return owner_.load(std::memory_order_acquire);
  }

  atomic<std::uintptr_t> owner_{nobody};
  atomic<shard*> kept_{nullptr};
  std::uint32_t revocations_seen_ = 0;
  shard* revoked_ = nullptr;
};

}  // namespace lendpool::detail
