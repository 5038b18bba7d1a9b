// The way of a task from `post` or `submit` into a queue.
#pragma once

#include <utility>

#include "../../task.hpp"
#include "../support/ref_counted.hpp"
#include "metrics_source.hpp"
#include "pool_parts.hpp"
#include "worker.hpp"

namespace lendpool::detail::tasks {

/// Decorates a task, chooses its queue, and wakes a worker if one is needed. Thread-safe.
///
/// A task may start as soon as it is queued, and may then let the pool's owner destroy the pool.
/// So a call that uses the pool after queuing holds a reference to it.
class dispatcher {
 public:
  dispatcher(ref_counted& pool, pool_parts& parts) noexcept : pool_(pool), parts_(parts) {}

  // These return why the task was refused, if it was. The first two throw what the decorator
  // throws.

  LENDPOOL_INLINE fault post(task work) {
    decorate(work);
    queued_task entry{std::move(work)};
    return enqueue(entry, capacity_rule::enforce);
  }
  /// `work` completes the future that `submitted` is a part of.
  LENDPOOL_NOINLINE fault submit(claimable_task& submitted, task work) {
    decorate(work);
    submitted.prepare(std::move(work));
    queued_task entry{submitted};
    return enqueue(entry, capacity_rule::enforce);
  }
  /// Posts the completion of an `async_acquire`. It is not decorated, because the posting thread is
  /// unrelated to the caller. No capacity applies, because `max_waiters` already bounds these
  /// tasks.
  fault post_completion(task work) noexcept {
    queued_task entry{std::move(work)};
    return enqueue(entry, capacity_rule::ignore);
  }

  /// New tasks are timed by `meter`, unless it is null.
  void set_meter(task_meter* meter) noexcept { meter_.store(meter, std::memory_order_release); }

 private:
  LENDPOOL_INLINE void decorate(task& work) {
    if (parts_.options.decorator) [[unlikely]] {
      work = parts_.options.decorator(std::move(work));
    }
    if (!work) misuse("an empty task was posted, or returned by the decorator");
    if (task_meter* meter = meter_.load(std::memory_order_acquire)) [[unlikely]] {
      work = meter->timed(std::move(work));
    }
  }

  // This is not inlined, because some compilers keep the address of a thread-local variable across
  // a coroutine's suspension, after which the coroutine may be on another thread.
  LENDPOOL_NOINLINE fault enqueue(queued_task& entry, capacity_rule rule) noexcept {
    if (parts_.forks.forked()) [[unlikely]] {
      return refuse_in_forked_child(entry);
    }
    // Set if this call must wake a worker, and so needs the pool after the task is queued.
    ref_ptr<ref_counted> pool_for_wake;
    const auto check_for_wake = [&] {
      if (parts_.spinning.needs_wake()) pool_for_wake = new_reference(pool_);
    };
    bool queued = false;
    // If memory runs out here, the locked path tries again and reports the failure.
    thrown_by([&] {
      if (worker* self = worker::current(pool_); self && self->takes_tasks()) {
        self->push(entry);
        queued = true;
        check_for_wake();
      } else {
        queued = parts_.queues.shared().push_if_open(entry, check_for_wake);
      }
    });
    if (!queued) [[unlikely]] {
      return enqueue_under_lock(entry, rule);
    }
    if (pool_for_wake) [[unlikely]] {
      wake_worker();
    }
    return {};
  }

  /// For a pool that has a capacity, has no worker, or is closed.
  LENDPOOL_NOINLINE fault enqueue_under_lock(queued_task& entry, capacity_rule rule) noexcept {
    const auto keep_alive = new_reference(pool_);
    pool_lock lock{parts_.mutex};
    if (!parts_.lifecycle.is_closed()) return parts_.backpressure.offer(entry, rule, lock);
    return parts_.backpressure.reject(entry, parts_.errors.make(task_errc::closed), lock);
  }

  LENDPOOL_NOINLINE void wake_worker() noexcept {
    const pool_lock lock{parts_.mutex};
    parts_.group.wake_if_needed();
  }

  LENDPOOL_COLD fault refuse_in_forked_child(queued_task& entry) const noexcept {
    fault why = parts_.errors.make_for_forked_child();
    entry.drop(why);
    return why;
  }

  ref_counted& pool_;
  pool_parts& parts_;
  atomic<task_meter*> meter_{nullptr};
};

}  // namespace lendpool::detail::tasks
