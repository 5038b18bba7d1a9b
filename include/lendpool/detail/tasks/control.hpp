// The scheduler: resizing, idleness, shutdown, statistics and errors.
#pragma once

#include <algorithm>
#include <string>

#include "../support/text.hpp"
#include "scheduler.hpp"

namespace lendpool::detail {

LENDPOOL_COLD inline fault scheduler::prestart() noexcept {
  const lock_type lock{mutex_};
  while (threads_ < limits_.core) {
    if (!start_thread(limits_.core)) return describe(task_errc::no_thread);
  }
  return {};
}

LENDPOOL_COLD inline void scheduler::resize(thread_limits limits) {
  check_limits(limits, options_);
  if (forked()) return;
  const pin alive = pinned();
  const lock_type lock{mutex_};
  const bool shrinks = threads_ > limits.most || limits.core < (std::min)(limits_.core, threads_);
  limits_ = limits;
  publish_staffing();
  // Each looks again at whether, and how long, it may stay.
  while (shrinks && call_parked()) {
  }
  while (options_.prestart && !closed_ && start_thread(limits_.core)) {
  }
  admit_blocked();
  summon_locked();
}

/// Returns whether `me` was released.
inline bool scheduler::sleep(list<sleeper>& among, sleeper& me, lock_type& lock,
                             ticks deadline) noexcept {
  const auto released = [&] { return me.released.load(std::memory_order_relaxed); };
  // Those further back have longer to wait.
  const ticks spin = among.empty() ? spin_before_sleep : 0;
  among.push_back(me);
  for (ticks now; !released() && (now = clock_.now()) < deadline;) {
    lock.unlock();
    future_core::run_postponed();
    spin_until((std::min)(after(now, spin), deadline) - now, 1, released);
    clock_.sleep(me.signal, deadline);
    lock.lock();
  }
  if (!released()) among.erase(me);
  return released();
}

inline void scheduler::release(list<sleeper>& among, sleeper& one) noexcept {
  among.erase(one);
  clock_.wake(one.signal);
  one.released.store(true, std::memory_order_relaxed);
}

// In this order: whoever emptied the queue had stopped searching, and searches again only when the
// task has ended and its own queue is empty.
inline bool scheduler::is_idle() const noexcept {
  return queue_.size() == 0 && searchers_.size() + parked_ == threads_;
}

inline void scheduler::tell_if_idle() noexcept {
  if (finished_ || (!closed_ && awaiting_idle_.empty()) || !is_idle()) return;
  for (sleeper& s : awaiting_idle_) release(awaiting_idle_, s);
  searchers_.set_watched(false);
  if (!closed_) return;
  finished_ = true;
  publish_staffing();
  while (call_parked()) {
  }
}

LENDPOOL_NOINLINE inline bool scheduler::wait_idle(duration timeout) {
  if (this_worker()) misuse("wait_idle on the pool's own thread would wait for itself");
  if (forked()) return true;
  const pin alive = pinned();
  future_core::run_postponed();
  lock_type lock{mutex_};
  if (finished_) return true;
  searchers_.set_watched(true);
  sleeper me;
  const bool idle =
      is_idle() || sleep(awaiting_idle_, me, lock, after(clock_.now(), timeout.nanoseconds()));
  searchers_.set_watched(closed_ || !awaiting_idle_.empty());
  return idle;
}

/// The workers would drop these too, but they may be stuck in a task.
LENDPOOL_COLD inline void scheduler::cancel_queued(lock_type& lock) noexcept {
  if (!cancellation_) cancellation_ = describe(task_errc::cancelled);
  cancelling_.store(true, std::memory_order_release);
  lock.unlock();
  stop_.request_stop();
  lock.lock();
  raw_task entry;
  while (queue_.pop(entry)) cancel(entry, cancellation_, lock);
  for (station& s : stations_.all()) {
    for (auto left = s.queue.size(); left > 0 && s.queue.pop(queue_end::oldest, entry); --left) {
      cancel(entry, cancellation_, lock);
    }
  }
}

LENDPOOL_COLD inline bool scheduler::shutdown(shutdown_mode mode, duration timeout) noexcept {
  if (forked()) return true;
  const pin alive = pinned();
  const ticks deadline = after(clock_.now(), timeout.nanoseconds());
  future_core::run_postponed();
  lock_type lock{mutex_};
  closed_ = true;
  publish_staffing();
  searchers_.set_watched(true);
  for (sleeper& s : blocked_) {
    s.refusal = describe(task_errc::closed);
    release(blocked_, s);
  }
  if (mode == shutdown_mode::cancel) cancel_queued(lock);
  tell_if_idle();
  if (this_worker()) return false;
  sleeper me;
  if (workers_.live() > 0 && !sleep(awaiting_end_, me, lock, deadline)) return false;
  workers_.join_all(lock);
  return true;
}

LENDPOOL_COLD inline void scheduler::dismiss() noexcept {
  // The child of a fork leaks the state: its tasks and threads are the parent's.
  if (forked()) return;
  const pin last{this};
  if (const std::shared_ptr<task_meter> m = attach(nullptr)) m->pool_is_going();
  if (shutdown(shutdown_mode::drain, never)) return;
  const lock_type lock{mutex_};
  workers_.detach_all();
}

inline std::shared_ptr<task_meter> scheduler::attach(
    std::shared_ptr<task_meter> candidate) noexcept {
  if (forked()) return candidate;
  const lock_type lock{mutex_};
  if (!meter_) meter_ = std::move(candidate);
  return meter_;
}

inline thread_pool_stats scheduler::stats() noexcept {
  if (forked()) return {.queue_capacity = options_.queue_capacity, .closed = true};
  const lock_type lock{mutex_};
  thread_pool_stats all = totals_;
  std::uint64_t started = all.completed + all.failed;
  for (const station& s : stations_.all()) {
    all.completed += s.counts.completed.get();
    all.failed += s.counts.failed.get();
    all.cancelled += s.counts.cancelled.get();
    started += s.counts.started.get();
  }
  // Read last, so that no task has ended without having been submitted.
  for (const station& s : stations_.all()) all.submitted += s.counts.submitted.get();
  all.submitted += queue_.pushed() - handed_over_;

  all.queued = static_cast<std::size_t>(all.submitted - started - all.cancelled);
  all.threads = threads_;
  all.active = threads_ - parked_ - starting_ - searchers_.size();
  for (const sleeper* s = blocked_.front(); s; s = blocked_.next(*s)) ++all.blocked;
  all.core_threads = limits_.core;
  all.max_threads = limits_.most;
  all.queue_capacity = options_.queue_capacity;
  all.closed = closed_;
  return all;
}

LENDPOOL_COLD inline void scheduler::report(const char* subject, const fault& error) noexcept {
  const auto print = [&](const char* who, const fault& what) {
    if (!log_.admit(clock_.now())) return;
    thrown_by([&] {
      text t;
      t.pool(options_.name) << who << " failed: " << what.message();
      log_.write(t.one_line());
    });
  };
  if (!options_.on_error) return print(subject, error);
  if (auto thrown = thrown_by([&] { options_.on_error(error); })) {
    print(subject, error);
    print("on_error", std::move(thrown));
  }
}

/// If there is no memory for its text, it has none.
LENDPOOL_COLD inline fault scheduler::describe(task_errc reason) const noexcept {
  task_error error{reason};
  thrown_by([&] {
    text t;
    t.pool(options_.name) << to_string(reason);
    if (forked()) {
      t << ": this is a forked child, and the threads are the parent's";
    } else {
      (t << " (threads " << threads_ << " of ").limit(limits_.most);
      (t << ", queued " << queue_.size() << " of ").limit(options_.queue_capacity) << ")";
      if (start_failure_) t << "; the system refused a thread: " << start_failure_.message();
    }
    error = {reason, std::move(t).str()};
  });
  return error;
}

}  // namespace lendpool::detail
