// The owner of a thread pool's parts, and the operations on the pool as a whole.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "../support/assert.hpp"
#include "../support/ref_counted.hpp"
#include "dispatcher.hpp"
#include "metrics_source.hpp"
#include "pool_parts.hpp"
#include "worker.hpp"

namespace lendpool::detail::tasks {

/// What a `thread_pool` points to. It is reference-counted, because a task may destroy the
/// `thread_pool` while the workers, and calls on other threads, are still running.
///
/// Every member is thread-safe. In the child of a fork, a pool that had started a thread acts as
/// closed, and never takes its lock, which a thread of the parent may have held.
class thread_pool_state final : public ref_counted, public metrics_source {
 public:
  /// The caller gets the first reference, and must end it with `close_and_release`.
  explicit thread_pool_state(thread_pool_options settings)
      : ref_counted(1), parts_(std::move(settings), *this, thread_main) {}

  tasks::dispatcher& dispatcher() noexcept { return dispatcher_; }
  error_reporter& reporter() noexcept { return parts_.reporter; }
  std::stop_token stop_token() const noexcept { return parts_.runner.stop_token(); }

  /// Starts the core threads if `prestart` is set. Returns a fault if the system refuses one.
  LENDPOOL_COLD fault prestart() noexcept {
    if (!parts_.options.prestart) return {};
    const pool_lock lock{parts_.mutex};
    return parts_.group.start_core_workers() ? fault{} : parts_.errors.make(task_errc::no_thread);
  }

  /// Throws `options_error` if the limits are bad.
  LENDPOOL_COLD void resize(thread_limits limits) {
    check_limits(limits, parts_.options);
    if (forked()) return;
    const auto keep_alive = new_reference(*this);
    const pool_lock lock{parts_.mutex};
    parts_.group.set_limits(limits);
    if (parts_.options.prestart && !parts_.lifecycle.is_closed()) parts_.group.start_core_workers();
    parts_.backpressure.unblock_while_room();
    parts_.group.wake_if_needed();
  }

  /// Returns whether the pool was idle in time.
  LENDPOOL_NOINLINE bool wait_idle(duration timeout) {
    if (worker::current(*this)) misuse("wait_idle on the pool's own thread would wait for itself");
    if (forked()) return true;
    const auto keep_alive = new_reference(*this);
    future_core::run_postponed();
    pool_lock lock{parts_.mutex};
    return parts_.lifecycle.wait_until_idle(lock, deadline_after(timeout));
  }

  /// Returns whether every thread has ended in time. On a worker, it returns false without waiting.
  LENDPOOL_COLD bool shutdown(shutdown_mode mode, duration timeout) noexcept {
    if (forked()) return true;
    const auto keep_alive = new_reference(*this);
    const ticks deadline = deadline_after(timeout);
    future_core::run_postponed();
    pool_lock lock{parts_.mutex};
    parts_.lifecycle.close();
    parts_.backpressure.refuse_blocked();
    if (mode == shutdown_mode::cancel) cancel_tasks(lock);
    parts_.lifecycle.check_idle();
    return !worker::current(*this) && parts_.lifecycle.join_threads(lock, deadline);
  }

  /// Drains the pool, and ends the reference of the `thread_pool`. A worker cannot wait for itself,
  /// so on a worker the threads are detached, and the last of them frees the state.
  LENDPOOL_COLD void close_and_release() noexcept {
    // The child of a fork leaks the state, because its tasks and threads are the parent's.
    if (forked()) return;
    const ref_ptr<thread_pool_state> owners_reference{this};
    if (const std::shared_ptr<task_meter> meter = attach(nullptr)) meter->on_pool_destroyed();
    if (shutdown(shutdown_mode::drain, never)) return;
    const pool_lock lock{parts_.mutex};
    parts_.threads.detach_all();
  }

  // The members of `metrics_source`.

  const std::string& name() const noexcept override { return parts_.options.name; }
  timebase clock() const noexcept override { return parts_.clock; }
  bool forked() const noexcept override { return parts_.forks.forked(); }

  thread_pool_stats stats() noexcept override {
    if (forked()) return {.queue_capacity = parts_.options.queue_capacity, .closed = true};
    const pool_lock lock{parts_.mutex};
    thread_pool_stats result = parts_.backpressure.counts();
    parts_.queues.add_counts_to(result);
    parts_.group.add_counts_to(result);
    parts_.launcher.add_counts_to(result);
    result.queue_capacity = parts_.options.queue_capacity;
    result.closed = parts_.lifecycle.is_closed();
    return result;
  }

  std::shared_ptr<task_meter> attach(std::shared_ptr<task_meter> candidate) noexcept override {
    if (forked()) return candidate;
    const pool_lock lock{parts_.mutex};
    if (!meter_) meter_ = std::move(candidate);
    return meter_;
  }

  void set_metering(bool on) noexcept override {
    LENDPOOL_ASSERT(meter_, "a meter is attached before it is switched");
    dispatcher_.set_meter(on ? meter_.get() : nullptr);
  }

 private:
  ~thread_pool_state() override {
    LENDPOOL_ASSERT(parts_.threads.live() == 0, "each thread keeps its pool's state alive");
    LENDPOOL_ASSERT(parts_.queues.size() == 0, "every accepted task is run or dropped");
  }

  static void thread_main(void* pool, workers::worker& thread) noexcept {
    const ref_ptr<ref_counted> reference{static_cast<ref_counted*>(pool)};
    worker::run_thread(*reference, static_cast<thread_pool_state&>(*reference).parts_, thread);
  }

  ticks deadline_after(duration timeout) const noexcept {
    return after(parts_.clock.now(), timeout.nanoseconds());
  }

  /// Fires the stop token and drops the queued tasks. The workers would drop them too, but every
  /// worker may be stuck in a task. Unlocks meanwhile.
  LENDPOOL_COLD void cancel_tasks(pool_lock& lock) noexcept {
    const fault& why = parts_.runner.cancel(parts_.errors.make(task_errc::cancelled));
    lock.unlock();
    parts_.runner.request_stop();
    lock.lock();
    parts_.queues.take_all(
        [&](queued_task& entry) { parts_.backpressure.cancel(entry, why, lock); });
  }

  pool_parts parts_;
  tasks::dispatcher dispatcher_{*this, parts_};
  /// Set once, under the pool's lock.
  std::shared_ptr<task_meter> meter_;
};

}  // namespace lendpool::detail::tasks
