// Callers that block until another thread releases them.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../../clock.hpp"
#include "../future/state.hpp"
#include "../platform/fork.hpp"
#include "../support/adaptive_mutex.hpp"
#include "../support/assert.hpp"
#include "../support/list.hpp"
#include "../support/spin.hpp"

namespace lendpool::detail::tasks {

/// A fork waits for this lock until the pool has a thread.
using pool_mutex = fork_blocking_mutex<adaptive_mutex>;
using pool_lock = std::unique_lock<pool_mutex>;

/// A condition variable that releases its waiters in order, and times them on the pool's clock.
/// Every member needs the pool's lock.
class wait_list {
 public:
  /// Lives on the stack of the thread that waits. It may be derived from, to carry a request.
  class waiter {
    friend wait_list;
    links<waiter> link_;
    wakeup signal_;
    /// Written under the lock, and polled without it.
    atomic<bool> released_{false};
  };

  explicit wait_list(timebase clock) noexcept : clock_(clock) {}

  bool empty() const noexcept { return size_ == 0; }
  std::size_t size() const noexcept { return size_; }
  /// The waiter that came first.
  waiter& front() const noexcept {
    LENDPOOL_ASSERT(!empty(), "an empty wait list has no first waiter");
    return *waiters_.front();
  }

  /// Unlocks, and blocks until `self` is released or `deadline` has passed. Then locks again, and
  /// returns whether `self` was released.
  bool wait(waiter& self, pool_lock& lock, ticks deadline) noexcept {
    LENDPOOL_ASSERT(lock.owns_lock(), "a waiter joins the list under the pool's lock");
    const auto released = [&] { return self.released_.load(std::memory_order_relaxed); };
    // Only the first waiter spins, because the others have longer to wait.
    const ticks spin = empty() ? spin_before_sleep : 0;
    waiters_.push_back(self);
    ++size_;
    for (ticks now; !released() && (now = clock_.now()) < deadline;) {
      lock.unlock();
      future_core::run_postponed();
      spin_until((std::min)(after(now, spin), deadline) - now, 1, released);
      clock_.sleep(self.signal_, deadline);
      lock.lock();
    }
    if (!released()) remove(self);
    return released();
  }

  void release_front() noexcept {
    waiter& first = front();
    remove(first);
    clock_.wake(first.signal_);
    first.released_.store(true, std::memory_order_relaxed);
  }
  void release_all() noexcept {
    while (!empty()) release_front();
  }

 private:
  void remove(waiter& w) noexcept {
    waiters_.erase(w);
    --size_;
  }

  const timebase clock_;
  list<waiter, &waiter::link_> waiters_;
  std::size_t size_ = 0;
};

}  // namespace lendpool::detail::tasks
