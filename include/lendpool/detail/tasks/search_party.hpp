// The protocol that lets a post skip the wake-up without losing it.
#pragma once

#include <cstddef>

#include "../platform/atomic.hpp"

namespace lendpool::detail {

/// Counts the searchers: workers that have no task and are sure to look at every queue again.
///
/// A poster pushes, and then calls a worker if `needs_searcher()`. Whoever may have made that true
/// (by `leave` or `set_spare`) then looks at every queue's `size()`, and acts if one has a task.
/// All of these are sequentially consistent, so at least one of the two sees the other.
class search_party {
 public:
  /// Nobody searches, and a worker could be called or started.
  LENDPOOL_INLINE bool needs_searcher() const noexcept {
    return (word_.load(std::memory_order_seq_cst) & ~watched) == spare;
  }
  /// Acquires what the searchers' tasks did. After `set_watched`, it misses only a searcher that
  /// finds the flag set, and so looks for idleness itself.
  std::size_t size() const noexcept { return word_.load(std::memory_order_acquire) / one; }

  /// Returns whether somebody waits for the pool to be idle. A poster that misses the new searcher
  /// only calls one too many.
  bool join() noexcept { return (word_.fetch_add(one, std::memory_order_release) & watched) != 0; }
  void leave() noexcept { word_.fetch_sub(one, std::memory_order_seq_cst); }

  /// One thread at a time may call these.
  void set_spare(bool on) noexcept { set(spare, on); }
  void set_watched(bool on) noexcept { set(watched, on); }

 private:
  static constexpr std::size_t spare = 1, watched = 2, one = 4;

  void set(std::size_t flag, bool on) noexcept {
    if (((word_.load(std::memory_order_relaxed) & flag) != 0) == on) return;
    word_.fetch_xor(flag, std::memory_order_seq_cst);
  }

  atomic<std::size_t> word_{0};
};

}  // namespace lendpool::detail
