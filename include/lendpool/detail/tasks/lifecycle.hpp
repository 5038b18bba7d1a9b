// Noticing that a thread pool is idle, and ending a closed pool when it is.
#pragma once

#include "../../clock.hpp"
#include "../threads/workers.hpp"
#include "spinning_workers.hpp"
#include "task_queues.hpp"
#include "wait_list.hpp"
#include "worker_group.hpp"

namespace lendpool::detail::tasks {

/// Takes a pool from open through closed to ended, and holds the callers of `wait_idle` and
/// `shutdown`. A closed pool still runs tasks, which may post more. Once it is also idle, no task
/// can come any more, and its workers are stopped. Every member needs the pool's lock.
class lifecycle {
 public:
  lifecycle(timebase clock, task_queues& queues, spinning_workers& spinning, workers& threads,
            worker_group& group) noexcept
      : queues_(queues),
        spinning_(spinning),
        threads_(threads),
        group_(group),
        idle_waiters_(clock),
        end_waiters_(clock) {}

  bool is_closed() const noexcept { return closed_; }
  /// Refuses tasks from outside from now on. `check_idle` must follow.
  void close() noexcept {
    closed_ = true;
    group_.close();
    spinning_.set_idle_wanted(true);
  }

  /// If the pool is idle, releases those who wait for that, and stops the workers of a closed pool.
  /// Whoever may have made the pool idle must call this.
  void check_idle() noexcept {
    if (group_.is_stopping() || !is_idle_wanted() || !is_idle()) return;
    idle_waiters_.release_all();
    spinning_.set_idle_wanted(false);
    if (closed_) group_.stop();
  }

  /// Returns whether the pool was idle by `deadline`. Unlocks meanwhile.
  bool wait_until_idle(pool_lock& lock, ticks deadline) noexcept {
    if (group_.is_stopping()) return true;
    spinning_.set_idle_wanted(true);
    wait_list::waiter self;
    const bool idle = is_idle() || idle_waiters_.wait(self, lock, deadline);
    spinning_.set_idle_wanted(is_idle_wanted());
    return idle;
  }

  /// Returns whether every thread had ended by `deadline`, and joins them if so. Unlocks meanwhile.
  bool join_threads(pool_lock& lock, ticks deadline) noexcept {
    LENDPOOL_ASSERT(closed_, "only the threads of a closed pool are sure to end");
    wait_list::waiter self;
    if (threads_.live() > 0 && !end_waiters_.wait(self, lock, deadline)) return false;
    threads_.join_all(lock);
    return true;
  }

  /// The last call of a worker's thread. It leaves the lock unlocked.
  void end_thread(workers::worker& thread, pool_lock& lock) noexcept {
    const bool join_follows = !end_waiters_.empty();
    if (group_.is_stopping() && threads_.live() == 1) end_waiters_.release_all();
    threads_.retire(thread, lock, join_follows);
  }

 private:
  bool is_idle_wanted() const noexcept { return closed_ || !idle_waiters_.empty(); }

  // The queue is read before the workers. A worker stops spinning before it takes an entry, and
  // spins again only when the task has ended and its own queue is empty. So a task that has left
  // the shared queue shows as a busy worker.
  bool is_idle() const noexcept { return queues_.shared().size() == 0 && group_.all_idle(); }

  task_queues& queues_;
  spinning_workers& spinning_;
  workers& threads_;
  worker_group& group_;
  wait_list idle_waiters_;
  wait_list end_waiters_;
  bool closed_ = false;
};

}  // namespace lendpool::detail::tasks
