// The core behind its lock. Unlocking carries out the effects of what the core has decided.
#pragma once

#include <mutex>
#include <utility>

#include "../../clock.hpp"
#include "../core/state_machine.hpp"
#include "../platform/fork.hpp"
#include "../support/adaptive_mutex.hpp"
#include "../support/ref_counted.hpp"
#include "../support/visitors.hpp"
#include "executor.hpp"

namespace lendpool::detail {

class pool_state {
 public:
  /// `owner` is the object that contains this one.
  pool_state(ref_counted& owner, lender& lends, cell_layout layout, threading mode, timebase clock,
             std::uint64_t seed) noexcept
      : owner_(owner), clock_(clock), core_(layout, &lends, mode, seed) {}

  void set_executor(pool_executor& executor) noexcept { executor_ = &executor; }

  /// For a pool that one thread uses: locking does nothing. The lock must not be held.
  void confine_to_one_thread() noexcept { shared_ = false; }
  /// Ends that, because a registry or a stop token may bring in another thread.
  void share() noexcept {
    if (!shared_) shared_ = true;
  }

  /// Whoever unlocks, and may outlast both the pool and its last object, holds a reference to this.
  ref_counted& owner() const noexcept { return owner_; }

  /// In the child of a fork, a pool that had made anything belongs to the parent. It counts as
  /// closed, and must not be locked: the thread that held the lock may not exist in the child.
  LENDPOOL_INLINE bool forked() const noexcept { return forks_.forked(); }

  /// Calls `use(pool_lock&)` under the lock, unless `forked`. Returns whether it did.
  template <class Use>
  bool enter(Use use);

  // The rest needs the lock.

  state_machine& core() noexcept { return core_; }

  /// The threads that are running a job.
  visitors& in_jobs() noexcept { return in_jobs_; }
  /// The threads that are making an object without a job, as callers of an `object_pool` do.
  visitors& in_creates() noexcept { return in_creates_; }

  /// A job has ended or the pool has closed, so those in `wait_for_progress` must look again.
  void note_progress() noexcept {
    progress_ = true;
    core_.effects().note_change();
  }
  /// Sleeps until there is progress. Returns false, without sleeping, if `deadline` has passed.
  bool wait_for_progress(pool_lock& lock, ticks deadline) noexcept;

  /// After `abandon()`, the pool's destructor waits for no hook.
  void note_abandoned() noexcept { abandoned_ = true; }
  bool abandoned() const noexcept { return abandoned_; }

  /// The pool is gone. Its reference to `owner` now lasts for as long as any object does.
  void orphan() noexcept {
    orphaned_ = true;
    core_.effects().note_change();
  }
  /// Drops that reference after the last object. The caller must hold a reference of its own.
  void drop_orphan_ref() noexcept {
    if (orphaned_ && core_.capacity().size() == 0) {
      orphaned_ = false;
      owner_.release();
    }
  }

 private:
  friend class pool_lock;

  struct progress_waiter {
    links<progress_waiter> link;
    wakeup signal;
  };

  /// Ends a hold of the lock in which something has changed.
  void flush_effects() noexcept;

  LENDPOOL_NOINLINE void unlock_and_signal() noexcept {
    drop_orphan_ref();
    core_.effects().take_change();
    executor_->wake_workers();
    if (std::exchange(progress_, false)) {
      while (progress_waiter* w = progress_waiters_.pop_front()) clock_.wake(w->signal);
    }
    waiter* const first = core_.effects().take_signals();
    unlock();
    signal_all(first);
  }

  LENDPOOL_INLINE void lock() noexcept {
    if (usually(shared_)) mutex_.lock();
  }
  LENDPOOL_INLINE void unlock() noexcept {
    if (rarely(!shared_)) return core_.capacity().size() > 0 ? forks_.start() : void();
    if (rarely(mutex_.blocks_forks())) prepare_for_forks();
    mutex_.unlock();
  }

  /// Decides what the child of a fork would get, until the pool has made its first object. The
  /// child can use the pool unless a create is under way or a caller waits, for their threads are
  /// lost.
  LENDPOOL_NOINLINE void prepare_for_forks() noexcept {
    bool in_use = core_.capacity().size() > 0 || !progress_waiters_.empty() || executor_->is_busy();
    bool has_made = false;
    for (const subpool& p : core_.subpools()) {
      in_use = in_use || !p.waiters.empty() || p.supply.warm_ups > 0;
      has_made = has_made || p.counters.created > 0;
    }
    in_use || has_made ? forks_.start() : forks_.stop();
    if (has_made) mutex_.allow_forks();
  }

  /// Threads come first, so that no slow executor can keep a thread past its deadline.
  static void signal_all(waiter* next) noexcept {
    waiter* async = nullptr;
    for (waiter** last = &async; waiter* w = next;) {
      next = std::exchange(w->next_signal, nullptr);
      w->is_async ? void(*std::exchange(last, &w->next_signal) = w) : w->signal();
    }
    while (async) std::exchange(async, async->next_signal)->signal();
  }

  // Hits read these, so they stay off the lock's cache line.
  fork_watch forks_;
  ref_counted& owner_;
  const timebase clock_;
  pool_executor* executor_ = nullptr;
  /// Only the pool's one thread ever changes this.
  bool shared_ = true;

  /// Guards the rest. It is never held while a hook runs.
  alignas(cache_line) fork_blocking_mutex<adaptive_mutex> mutex_;
  bool progress_ = false;
  bool abandoned_ = false;
  bool orphaned_ = false;
  list<progress_waiter> progress_waiters_;
  visitors in_jobs_;
  visitors in_creates_;
  state_machine core_;
};

/// Holds the pool's lock.
class pool_lock {
 public:
  LENDPOOL_INLINE explicit pool_lock(pool_state& state) noexcept : state_(state) {
    LENDPOOL_ASSERT(!state.forked(), "the child of a fork leaves its parent's pool alone");
    state_.lock();
  }
  pool_lock(pool_state& state, std::adopt_lock_t /*locked*/) noexcept : state_(state) {}
  pool_lock(const pool_lock&) = delete;
  pool_lock& operator=(const pool_lock&) = delete;
  LENDPOOL_INLINE ~pool_lock() {
    if (!locked_) return;
    core().effects().take_change() ? state_.flush_effects() : state_.unlock();
  }

  state_machine& core() const noexcept {
    LENDPOOL_ASSERT(locked_, "the core is used only under the lock");
    return state_.core_;
  }

  /// The caller must hold a reference to the state's owner.
  void unlock() noexcept {
    LENDPOOL_ASSERT(locked_, "the lock is held");
    locked_ = false;
    state_.unlock_and_signal();
  }
  LENDPOOL_NOINLINE void lock() noexcept {
    LENDPOOL_ASSERT(!locked_, "the lock is not held");
    state_.lock();
    locked_ = true;
  }

 private:
  pool_state& state_;
  bool locked_ = true;
};

template <class Use>
bool pool_state::enter(Use use) {
  if (forked()) return false;
  const auto alive = new_reference(owner_);
  pool_lock lock{*this};
  use(lock);
  return true;
}

LENDPOOL_NOINLINE inline void pool_state::flush_effects() noexcept {
  const auto alive = new_reference(owner_);
  pool_lock lock{*this, std::adopt_lock};
  // A destroy that ends a lease must not run the other destroys inside itself, or the stack would
  // grow with their number. They run when it has ended.
  if (!in_jobs_.include_this_thread()) executor_->run_urgent_work(lock);
  lock.unlock();
}

LENDPOOL_COLD inline bool pool_state::wait_for_progress(pool_lock& lock, ticks deadline) noexcept {
  if (clock_.now() >= deadline) return false;
  progress_waiter w;
  progress_waiters_.push_back(w);
  lock.unlock();
  clock_.sleep(w.signal, deadline);
  lock.lock();
  if (progress_waiters_.contains(w)) progress_waiters_.erase(w);
  return true;
}

}  // namespace lendpool::detail
