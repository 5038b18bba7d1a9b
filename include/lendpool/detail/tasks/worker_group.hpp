// How many workers a thread pool has, and which of them sleep.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../../thread_pool_options.hpp"
#include "../../thread_pool_stats.hpp"
#include "../support/assert.hpp"
#include "../threads/workers.hpp"
#include "spinning_workers.hpp"
#include "task_queues.hpp"
#include "thread_launcher.hpp"
#include "wait_list.hpp"

namespace lendpool::detail::tasks {

/// Decides when a worker starts, parks, wakes and leaves. A worker of the group is in one of four
/// states: starting (until its start hook returns), spinning, busy or parked.
///
/// Every member but `has_surplus` needs the pool's lock.
class worker_group {
 public:
  worker_group(const thread_pool_options& settings, task_queues& queues, spinning_workers& spinning,
               workers& threads, thread_launcher& launcher) noexcept
      : options_(settings),
        queues_(queues),
        spinning_(spinning),
        threads_(threads),
        launcher_(launcher),
        limits_(limits_of(settings)),
        allows_unlocked_posts_(settings.queue_capacity == unlimited) {}

  /// The number of workers. A worker stops counting when it decides to leave.
  std::size_t size() const noexcept { return size_; }
  thread_limits limits() const noexcept { return limits_; }
  /// How far the group may grow while the queue has room.
  std::size_t eager_limit() const noexcept {
    if (options_.grow_when == grow_when::threads_busy) return limits_.maximum;
    return std::max<std::size_t>(limits_.core, 1);
  }
  /// The workers that will take a task without being woken: the spinning and the starting.
  std::size_t available() const noexcept { return spinning_.count() + starting_; }
  /// Whether every worker is spinning or parked.
  bool all_idle() const noexcept { return spinning_.count() + parked_ == size_; }
  bool is_above_maximum() const noexcept { return size_ > limits_.maximum; }
  bool is_stopping() const noexcept { return stopping_; }
  /// A hint that some worker should leave, because the group is stopping or above its maximum.
  LENDPOOL_INLINE bool has_surplus() const noexcept {
    return has_surplus_.load(std::memory_order_relaxed);
  }

  /// Starts a worker. Returns false if the group has `limit` workers, is stopping, or was refused.
  LENDPOOL_COLD bool start_worker(std::size_t limit) noexcept {
    LENDPOOL_ASSERT(limit <= limits_.maximum, "no worker starts above max_threads");
    if (size_ >= limit || stopping_ || !launcher_.launch()) return false;
    ++starting_;
    peak_size_ = (std::max)(peak_size_, ++size_);
    publish();
    return true;
  }
  /// Starts the missing core workers. Returns whether the group has them all.
  bool start_core_workers() noexcept {
    while (start_worker(limits_.core)) {
    }
    return size_ >= limits_.core;
  }
  /// Wakes a parked worker, which counts as spinning at once. Returns false if none is parked.
  bool wake_parked() noexcept {
    if (parked_ == 0) return false;
    count_parked_as_spinning();
    return threads_.call_one();
  }
  /// Wakes or starts a worker if tasks are queued and no worker is spinning. One is enough, because
  /// a spinning worker that takes a task calls this in its turn. But a new thread is slow to get
  /// that far, so two are started if there are tasks for both.
  void wake_if_needed() noexcept {
    if (!spinning_.needs_wake()) return;
    const std::size_t queued = queues_.size();
    if (queued == 0 || wake_parked()) return;
    const auto start_for_a_task = [&] { return queued > starting_ && start_worker(eager_limit()); };
    if (start_for_a_task()) start_for_a_task();
  }

  /// If the new limits are lower, wakes the parked workers to check how long they may stay.
  void set_limits(thread_limits wanted) noexcept {
    const bool shrinks = size_ > wanted.maximum || wanted.core < (std::min)(limits_.core, size_);
    limits_ = wanted;
    publish();
    if (shrinks) wake_all_parked();
  }
  /// From now on, every task from outside goes through the pool's lock, and few workers park.
  void close() noexcept {
    most_parked_ = (std::max)(hardware_threads(), std::size_t{8});
    allows_unlocked_posts_ = false;
    publish();
  }
  /// Makes every worker leave, and starts no more.
  void stop() noexcept {
    LENDPOOL_ASSERT(!allows_unlocked_posts_, "a pool is closed before its workers are stopped");
    stopping_ = true;
    publish();
    wake_all_parked();
  }

  // For the workers themselves.

  /// The caller's start hook has returned. The caller must start spinning before it unlocks.
  void finish_starting() noexcept {
    LENDPOOL_ASSERT(starting_ > 0, "each worker finishes starting once");
    --starting_;
  }

  /// The caller is about to sleep until a future is ready, or has woken.
  void set_waiting(bool waiting) noexcept { waiting ? ++waiting_ : --waiting_; }
  bool all_others_wait() const noexcept { return waiting_ + 1 >= size_; }

  /// Parks a spinning worker that has had no task since `idle_since`, and unlocks meanwhile.
  /// Returns true when the worker is spinning again, and false when it has left the group.
  bool park(workers::worker& thread, pool_lock& lock, ticks idle_since) noexcept {
    LENDPOOL_ASSERT(lock.owns_lock(), "a worker parks under the pool's lock");
    spinning_.remove();
    if ((has_surplus() || parked_ >= most_parked_) && try_leave()) return false;
    ++parked_;
    publish();
    // A post that saw this worker spinning woke nobody, so the queues are read after the change.
    while (queues_.size() == 0) {
      const ticks keep_alive = size_ > limits_.core ? options_.keep_alive.nanoseconds() : forever;
      if (threads_.park(thread, lock, after(idle_since, keep_alive))) return true;
      if (size_ <= limits_.core) continue;
      --parked_;
      if (try_leave()) return false;
      ++parked_;
    }
    count_parked_as_spinning();
    return true;
  }

  /// Removes a worker that is neither spinning nor parked. Returns false, and changes nothing, if
  /// it is the last worker and a task has just been queued.
  bool try_leave() noexcept {
    LENDPOOL_ASSERT(size_ > parked_ + starting_, "a parked or starting worker does not leave");
    --size_;
    publish();
    if (size_ > 0 || queues_.shared().size() == 0) return true;
    ++size_;
    publish();
    return false;
  }

  void add_counts_to(thread_pool_stats& stats) const noexcept {
    stats.threads = size_;
    stats.peak_threads = peak_size_;
    stats.active = size_ - parked_ - available();
    stats.core_threads = limits_.core;
    stats.max_threads = limits_.maximum;
  }

 private:
  void wake_all_parked() noexcept {
    while (wake_parked()) {
    }
  }

  void count_parked_as_spinning() noexcept {
    spinning_.add();
    --parked_;
    publish();
  }

  /// Updates the three flags that threads read without the lock. Each is written only if it
  /// changes, to spare the readers' caches.
  void publish() noexcept {
    LENDPOOL_ASSERT(parked_ + starting_ <= size_, "parked and starting workers are in the group");
    spinning_.set_can_wake(parked_ > 0 || size_ < eager_limit());
    if (const bool too_many = stopping_ || is_above_maximum(); too_many != has_surplus()) {
      has_surplus_.store(too_many, std::memory_order_relaxed);
    }
    // With no worker, a post must take the lock to learn whether one can be started.
    if (const bool open = allows_unlocked_posts_ && size_ > 0; open != queues_.shared().is_open()) {
      queues_.shared().set_open(open);
    }
  }

  const thread_pool_options& options_;
  task_queues& queues_;
  spinning_workers& spinning_;
  workers& threads_;
  thread_launcher& launcher_;

  thread_limits limits_;
  std::size_t size_ = 0;
  std::size_t starting_ = 0;
  std::size_t parked_ = 0;
  /// Busy workers that sleep until a future is ready.
  std::size_t waiting_ = 0;
  /// In a closed pool, most workers would park only to be woken and stopped.
  std::size_t most_parked_ = unlimited;
  std::size_t peak_size_ = 0;
  bool allows_unlocked_posts_;
  bool stopping_ = false;
  /// Read after every task, so it has its cache lines to itself.
  alignas(2 * cache_line) atomic<bool> has_surplus_{false};
};

}  // namespace lendpool::detail::tasks
