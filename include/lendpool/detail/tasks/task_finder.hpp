// The order in which a worker takes tasks, and how it spins for more.
#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>

#include "../support/spin.hpp"
#include "pool_parts.hpp"

namespace lendpool::detail::tasks {

/// Finds the tasks of one worker, and switches that worker between busy and spinning. A worker
/// spins only while its own queue is empty, and stops spinning before it takes a task.
class task_finder {
 public:
  task_finder(pool_parts& parts, worker_queue& own) noexcept
      : parts_(parts), own_(own), bounded_(parts.options.queue_capacity != unlimited) {}

  /// For a busy worker: takes its next task, or returns false if every queue looks empty.
  ///
  /// The worker's own newest task comes first. The other queues get a turn now and then, so that
  /// tasks which keep posting tasks starve nothing.
  LENDPOOL_INLINE bool take_next(queued_task& entry) noexcept {
    const unsigned turn = ++turn_;
    if (turn % shared_queue_period == 0 && take_shared(entry)) return true;
    if (turn % stealing_period == 0 && steal(entry)) return true;
    if (own_.entries.pop(queue_end::newest, entry)) return true;
    if (turn % stealing_period_when_empty == 0 && steal(entry)) return true;
    // A worker that keeps up with a stream of tiny tasks costs their poster a cache miss for each.
    // Pausing lets a batch build up.
    if (shared_streak_ > 2 && parts_.queues.shared().is_near_back()) pause_for(4 * poll_pauses);
    const bool found = take_shared(entry);
    shared_streak_ = found ? shared_streak_ + 1 : 0;
    return found || steal(entry);
  }

  /// Counts the worker as spinning. That makes room in a bounded queue and may make the pool idle,
  /// so this locks `lock` if it needs to, and leaves it locked.
  void start_spinning(pool_lock& lock) noexcept {
    if (bounded_ && !lock) lock.lock();
    const bool idle_wanted = parts_.spinning.add();
    if (bounded_) parts_.backpressure.unblock_while_room();
    if (!idle_wanted) return;
    if (!lock) lock.lock();
    parts_.lifecycle.check_idle();
  }

  /// For a spinning worker: looks at the queues once. If it returns true, the worker is busy.
  bool poll(queued_task& entry) noexcept {
    if (parts_.group.has_surplus() || parts_.queues.looks_empty()) return false;
    pool_lock lock{parts_.mutex, std::defer_lock};
    if (bounded_) lock.lock();
    parts_.spinning.remove();
    if (!parts_.queues.shared().pop(entry) && !steal(entry)) {
      start_spinning(lock);
      return false;
    }
    // Posts that saw this worker spinning woke nobody, so it must wake a worker for their tasks.
    if (parts_.spinning.needs_wake() && parts_.queues.size() > 0) {
      if (!lock) lock.lock();
      parts_.group.wake_if_needed();
    }
    return true;
  }

  /// Polls for a while, so that a task which comes soon needs no wake-up. It gives up at once if
  /// more than half of the cores are spinning, to leave the rest to the threads that post.
  bool spin(queued_task& entry) noexcept {
    if (parts_.spinning.count() > std::max<std::size_t>(hardware_threads() / 2, 1)) return false;
    bool found = false;
    spin_until(spin_time, poll_pauses, [&] {
      found = poll(entry);
      return found || parts_.group.has_surplus();
    });
    return found;
  }

 private:
  // The periods, in tasks, have no common factor, so that no turn always hides another.
  static constexpr unsigned shared_queue_period = 31;
  static constexpr unsigned stealing_period = 509;
  static constexpr unsigned stealing_period_when_empty = 8;

  static constexpr ticks spin_time = 50'000;
  /// Processor pauses between two polls. Each poll takes cache lines away from the posters.
  static constexpr unsigned poll_pauses = 32;

  LENDPOOL_INLINE bool take_shared(queued_task& entry) noexcept {
    shared_queue<queued_task>& shared = parts_.queues.shared();
    if (shared.looks_empty()) return false;
    if (!bounded_) return shared.pop(entry);
    const pool_lock lock{parts_.mutex};
    const bool found = shared.pop(entry);
    parts_.backpressure.unblock_while_room();
    return found;
  }

  bool steal(queued_task& entry) noexcept {
    return parts_.queues.per_worker().steal(next_victim_, entry);
  }

  pool_parts& parts_;
  worker_queue& own_;
  /// Whether the shared queue has a capacity.
  const bool bounded_;
  worker_queue* next_victim_ = nullptr;
  unsigned turn_ = 0;
  /// How many attempts in a row have found a task in the shared queue.
  unsigned shared_streak_ = 0;
};

}  // namespace lendpool::detail::tasks
