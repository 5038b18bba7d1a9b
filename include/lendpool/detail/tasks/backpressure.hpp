// The queue's capacity, and what happens to the tasks that do not fit.
#pragma once

#include <cstddef>
#include <utility>

#include "../../thread_pool_options.hpp"
#include "../../thread_pool_stats.hpp"
#include "../support/assert.hpp"
#include "error_factory.hpp"
#include "task_queues.hpp"
#include "task_runner.hpp"
#include "wait_list.hpp"
#include "worker_group.hpp"

namespace lendpool::detail::tasks {

/// Whether `queue_capacity` and `when_full` apply to a task.
enum class capacity_rule : bool { enforce, ignore };

/// Queues a task from outside if there is room, and otherwise applies `when_full`. It also counts
/// the tasks that never reach a worker.
///
/// Every member needs the pool's lock. In a pool that has a capacity, every step that makes or uses
/// room holds that lock, so the capacity is exact.
class backpressure {
 public:
  backpressure(const thread_pool_options& settings, timebase clock, task_queues& queues,
               worker_group& group, task_runner& runner, const error_factory& errors) noexcept
      : options_(settings),
        queues_(queues),
        group_(group),
        runner_(runner),
        errors_(errors),
        blocked_(clock) {}

  /// Takes over `entry`. Returns why the task was refused, if it was. It may leave `lock` unlocked.
  fault offer(queued_task& entry, capacity_rule rule, pool_lock& lock) noexcept {
    // A newcomer does not overtake the callers that are blocked.
    const bool fits = rule == capacity_rule::ignore ? make_room() || group_.size() > 0
                                                    : blocked_.empty() && make_room();
    if (fits) {
      fault no_memory = push(entry);
      return no_memory ? reject(entry, std::move(no_memory), lock) : fault{};
    }
    if (group_.size() == 0) return reject(entry, errors_.make(task_errc::no_thread), lock);
    return apply_when_full(entry, lock);
  }

  /// Drops an entry that was never queued, and returns `why`. It leaves `lock` unlocked.
  fault reject(queued_task& entry, fault why, pool_lock& lock) noexcept {
    LENDPOOL_ASSERT(why, "a task is rejected for a reason");
    ++counts_.rejected;
    lock.unlock();
    entry.drop(why);
    return why;
  }

  /// Drops an entry that was taken from a queue, unless a waiting worker has claimed its task.
  /// Unlocks meanwhile.
  void cancel(queued_task& entry, const fault& why, pool_lock& lock) noexcept {
    claimable_task* submitted = entry.submitted();
    const bool claimed_here = !submitted || submitted->try_claim();
    if (claimed_here) ++counts_.cancelled;
    lock.unlock();
    claimed_here ? entry.drop(why) : submitted->release_entry();
    lock.lock();
  }

  /// Queues the tasks of blocked callers, in order, while there is room. Whoever makes room must
  /// call this before unlocking.
  void unblock_while_room() noexcept {
    while (!blocked_.empty() && make_room()) release_first_blocked(push(first_blocked().entry));
  }
  /// Refuses the task of every blocked caller, because the pool has closed.
  void refuse_blocked() noexcept {
    while (!blocked_.empty()) release_first_blocked(errors_.make(task_errc::closed));
  }

  /// The counts of the tasks that never reached a worker, and of the blocked callers.
  thread_pool_stats counts() const noexcept {
    thread_pool_stats result = counts_;
    result.blocked = blocked_.size();
    return result;
  }

 private:
  /// A caller that `when_full::block` holds.
  struct blocked_post : wait_list::waiter {
    explicit blocked_post(const queued_task& waiting) noexcept : entry(waiting) {}
    const queued_task& entry;
    /// Set if the caller was released without its task being queued.
    fault refusal;
  };

  bool is_bounded() const noexcept { return options_.queue_capacity != unlimited; }

  /// Returns whether one more task may be queued. With a capacity, workers are woken or started
  /// first, so that a burst is refused only when every worker really is in use.
  bool make_room() noexcept {
    if (!is_bounded()) return group_.size() > 0 || group_.start_worker(1);
    while (!has_room(0)) {
      if (group_.wake_parked()) continue;
      const bool fits = has_room(options_.queue_capacity);
      if (!group_.start_worker(fits ? group_.eager_limit() : group_.limits().maximum)) return fits;
    }
    return true;
  }

  /// Whether one more task fits in `capacity`. A queued task for which a worker is available is
  /// about to start, and takes no room.
  bool has_room(std::size_t capacity) const noexcept {
    const std::size_t available = group_.available();
    const std::size_t queued = queues_.shared().size();
    return queued < available || (group_.size() > 0 && queued - available < capacity);
  }

  /// Returns a fault if there is no memory for the entry.
  fault push(const queued_task& entry) noexcept {
    fault no_memory = thrown_by([&] { queues_.shared().push(entry); });
    // With a capacity, `make_room` has already woken a worker.
    if (!no_memory && !is_bounded()) group_.wake_if_needed();
    return no_memory;
  }

  fault apply_when_full(queued_task& entry, pool_lock& lock) noexcept {
    LENDPOOL_ASSERT(is_bounded(), "only a queue that has a capacity can be full");
    switch (options_.when_full) {
      case when_full::reject: break;
      case when_full::block: return block(entry, lock);
      case when_full::run_on_caller: run_on_caller(entry, lock); return {};
      case when_full::discard: reject(entry, errors_.make(task_errc::discarded), lock); return {};
      case when_full::discard_oldest: return replace_oldest(entry, lock);
    }
    return reject(entry, errors_.make(task_errc::queue_full), lock);
  }

  fault block(queued_task& entry, pool_lock& lock) noexcept {
    blocked_post self{entry};
    blocked_.wait(self, lock, forever);
    return self.refusal ? reject(entry, self.refusal, lock) : fault{};
  }
  blocked_post& first_blocked() const noexcept {
    return static_cast<blocked_post&>(blocked_.front());
  }
  void release_first_blocked(fault refusal) noexcept {
    first_blocked().refusal = std::move(refusal);
    blocked_.release_front();
  }

  void run_on_caller(queued_task& entry, pool_lock& lock) noexcept {
    task_counters counters;
    lock.unlock();
    runner_.run(entry, counters);
    lock.lock();
    ++counts_.submitted;
    ++counts_.ran_on_caller;
    counters.add_endings_to(counts_);
  }

  /// Pushes before it pops, so that no task is discarded if memory runs out.
  fault replace_oldest(queued_task& entry, pool_lock& lock) noexcept {
    const fault why = errors_.make(task_errc::discarded);
    if (fault no_memory = push(entry)) return reject(entry, std::move(no_memory), lock);
    queued_task oldest;
    if (queues_.shared().pop(oldest)) cancel(oldest, why, lock);
    return {};
  }

  const thread_pool_options& options_;
  task_queues& queues_;
  worker_group& group_;
  task_runner& runner_;
  const error_factory& errors_;
  wait_list blocked_;
  thread_pool_stats counts_;
};

}  // namespace lendpool::detail::tasks
