// The life of one of a thread pool's threads.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "../future/worker_context.hpp"
#include "../support/assert.hpp"
#include "pool_parts.hpp"
#include "task_finder.hpp"
#include "thread_name.hpp"

namespace lendpool::detail::tasks {

/// Runs the start hook, then tasks until it leaves the group, and then the stop hook. It lives on
/// its thread's stack, and only that thread uses it.
class worker final : public worker_context {
 public:
  /// The whole life of a thread of `owner`.
  static void run_thread(const ref_counted& owner, pool_parts& parts,
                         workers::worker& thread) noexcept {
    parts.clock.enter_thread();
    pool_lock lock{parts.mutex};
    parts.threads.arrive(thread);
    worker self{owner, parts, parts.queues.per_worker().acquire()};
    lock.unlock();

    current_worker = &self;
    name_worker_thread(parts.options.name, self.queue_.number());
    self.run_hook("on_thread_start", parts.options.on_thread_start);
    self.run_until_leaving(thread);
    // If a task forked and this is the child, all the pool's state belongs to the parent.
    const bool in_child = parts.forks.forked();
    if (!in_child) self.run_hook("on_thread_stop", parts.options.on_thread_stop);
    current_worker = nullptr;
    if (in_child) return;

    lock.lock();
    parts.queues.per_worker().release(self.queue_);
    parts.lifecycle.end_thread(thread, lock);
  }

  /// The worker of `owner` that runs on the calling thread, or null.
  static worker* current(const ref_counted& owner) noexcept {
    worker_context* context = current_worker;
    return context && context->pool == &owner ? static_cast<worker*>(context) : nullptr;
  }

  /// False during the hooks. A task that a hook posts counts as coming from outside, because the
  /// worker may never look at its own queue again.
  bool takes_tasks() const noexcept { return takes_tasks_; }

  /// Queues a task that this worker has posted. Throws `std::bad_alloc`, and then queues nothing.
  LENDPOOL_INLINE void push(const queued_task& entry) {
    LENDPOOL_ASSERT(takes_tasks_, "a hook does not post to its worker's own queue");
    if (!queue_.is_listed()) list_queue();
    queue_.entries.push(entry, [&] { queue_.counters.submitted.increment(); });
  }

  /// Runs a task whose result this worker is waiting for, and which it has claimed.
  void run_awaited(claimable_task& claimed) noexcept {
    parts_.runner.run_claimed(claimed, queue_.counters);
    // The task's entry is still queued. Such entries are removed now, so that a long task which
    // submits and waits in a loop does not pile them up.
    const auto is_stale = [](const queued_task& entry) {
      const claimable_task* submitted = entry.submitted();
      return submitted && submitted->is_claimed();
    };
    for (const queue_end end : {queue_end::newest, queue_end::oldest}) {
      queued_task entry;
      while (queue_.entries.pop_if(end, entry, is_stale)) entry.submitted()->release_entry();
    }
  }

  // The members of `worker_context`. In the child of a fork, this is the only worker.

  void set_waiting(bool waiting) noexcept override {
    if (parts_.forks.forked()) return;
    const pool_lock lock{parts_.mutex};
    parts_.group.set_waiting(waiting);
  }
  bool all_others_wait() noexcept override {
    if (parts_.forks.forked()) return true;
    const pool_lock lock{parts_.mutex};
    return parts_.group.all_others_wait();
  }

 private:
  worker(const ref_counted& owner, pool_parts& parts, worker_queue& queue) noexcept
      : worker_context(parts.clock, owner), parts_(parts), queue_(queue), finder_(parts, queue) {}

  void run_hook(const char* name, const std::function<void()>& hook) noexcept {
    if (!hook) return;
    if (auto thrown = thrown_by(hook)) parts_.reporter.report(name, std::move(thrown));
  }

  /// Runs tasks and parks by turns, until the worker has left the group or a task has forked.
  void run_until_leaving(workers::worker& thread) noexcept {
    takes_tasks_ = true;
    pool_lock lock{parts_.mutex};
    parts_.group.finish_starting();
    finder_.start_spinning(lock);
    bool stays = true;
    do {
      lock.unlock();
      stays = run_while_tasks_come();
      if (parts_.forks.forked()) return;
      LENDPOOL_ASSERT(queue_.entries.is_empty_for_owner(), "a worker leaves no task behind");
      queue_.entries.shrink();
      lock.lock();
      parts_.queues.per_worker().unlist(queue_);
    } while (stays && park(thread, lock));
    takes_tasks_ = false;
  }

  /// For a spinning worker. Returns true, with the worker spinning again, when no task has come for
  /// a while. Returns false when the worker has left the group, or is in the child of a fork.
  bool run_while_tasks_come() noexcept {
    queued_task entry;
    for (bool found = finder_.poll(entry); found || finder_.spin(entry); found = false) {
      idle_since_.reset();
      do {
        parts_.runner.run(entry, queue_.counters);
        if (parts_.forks.forked()) return false;
        if (rarely(parts_.group.has_surplus()) && leave_if_above_maximum()) return false;
      } while (finder_.take_next(entry));
      pool_lock lock{parts_.mutex, std::defer_lock};
      finder_.start_spinning(lock);
    }
    return true;
  }

  /// Returns true when the worker is spinning again, and false when it has left the group.
  bool park(workers::worker& thread, pool_lock& lock) noexcept {
    parts_.lifecycle.check_idle();
    if (!idle_since_) idle_since_ = clock.now();
    if (parts_.group.park(thread, lock, *idle_since_)) return true;
    after_leaving();
    return false;
  }

  /// For a busy worker of a pool that was made smaller. Returns whether the worker has left.
  LENDPOOL_COLD bool leave_if_above_maximum() noexcept {
    const pool_lock lock{parts_.mutex};
    const bool left = parts_.group.is_above_maximum() && parts_.queues.move_to_shared(queue_) &&
                      parts_.group.try_leave();
    if (left) after_leaving();
    return left;
  }

  /// Without this worker, the pool may be idle, or may have tasks that no worker is looking for.
  void after_leaving() noexcept {
    parts_.lifecycle.check_idle();
    parts_.group.wake_if_needed();
  }

  LENDPOOL_NOINLINE void list_queue() noexcept {
    const pool_lock lock{parts_.mutex};
    parts_.queues.per_worker().enlist(queue_);
  }

  pool_parts& parts_;
  worker_queue& queue_;
  task_finder finder_;
  /// When the worker first parked after its last task. `keep_alive` counts from then.
  std::optional<ticks> idle_since_;
  bool takes_tasks_ = false;
};

}  // namespace lendpool::detail::tasks
