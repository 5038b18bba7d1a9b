// The protocol that lets a post skip the wake-up of a worker without ever losing one.
#pragma once

#include <cstddef>

#include "../platform/atomic.hpp"
#include "../support/assert.hpp"

namespace lendpool::detail::tasks {

/// Counts the spinning workers. A worker is spinning while it has no task and is certain to look at
/// every queue again. A task that is posted meanwhile needs no wake-up.
///
/// A poster pushes its task, and then wakes a worker if `needs_wake()`. A thread that may have made
/// `needs_wake()` true, by `remove` or `set_can_wake`, then reads every queue's `size()`, and acts
/// if it finds a task. All these steps are sequentially consistent, so at least one of the two
/// threads sees what the other did.
class spinning_workers {
 public:
  /// Whether no worker is spinning, and one could be woken or started.
  LENDPOOL_INLINE bool needs_wake() const noexcept {
    return (word_.load(std::memory_order_seq_cst) & ~idle_wanted) == can_wake;
  }
  /// How many workers are spinning. The caller also sees the effects of those workers' tasks. After
  /// `set_idle_wanted(true)`, the count misses only workers whose `add` returns true.
  std::size_t count() const noexcept { return word_.load(std::memory_order_acquire) / one_worker; }

  /// Counts one more worker. Returns true if that worker must check whether the pool is now idle.
  /// Release order is enough: a poster that misses the new worker merely wakes one too many.
  bool add() noexcept {
    return (word_.fetch_add(one_worker, std::memory_order_release) & idle_wanted) != 0;
  }
  void remove() noexcept {
    [[maybe_unused]] const auto before = word_.fetch_sub(one_worker, std::memory_order_seq_cst);
    LENDPOOL_ASSERT(before >= one_worker, "only a spinning worker stops spinning");
  }

  // These need the pool's lock.

  /// Says whether a worker is parked or may be started.
  void set_can_wake(bool on) noexcept { set_flag(can_wake, on); }
  /// Says whether any thread waits for the pool to become idle.
  void set_idle_wanted(bool on) noexcept { set_flag(idle_wanted, on); }

 private:
  static constexpr std::size_t can_wake = 1, idle_wanted = 2, one_worker = 4;

  void set_flag(std::size_t flag, bool on) noexcept {
    if (((word_.load(std::memory_order_relaxed) & flag) != 0) == on) return;
    word_.fetch_xor(flag, std::memory_order_seq_cst);
  }

  /// The count, with the two flags in the low bits, so that a post needs one load.
  atomic<std::size_t> word_{0};
};

}  // namespace lendpool::detail::tasks
