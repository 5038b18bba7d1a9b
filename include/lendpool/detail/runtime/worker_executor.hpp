// The executor of `threading::background`: threads that all pools share do the pool's work.
#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <utility>

#include "../threads/shared_threads.hpp"
#include "job_executor.hpp"

namespace lendpool::detail {

/// Tells the shared threads what the pool needs, and takes their visits. It joins them when the
/// pool first needs a thread. From then until they release it, it keeps the pool's state alive.
class worker_executor final : public job_executor, thread_client {
 public:
  worker_executor(pool_state& state, std::shared_ptr<time_source> clock, job_runner& runner,
                  background_work& work) noexcept
      : job_executor(runner, work), state_(state), clock_(std::move(clock)) {}

  bool is_autonomous() const noexcept override { return true; }
  bool is_busy() const noexcept override { return working_ > 0 || runner().is_running(); }

  LENDPOOL_COLD const acquire_error* failure() noexcept override {
    forget_threads_of_parent();
    const std::exception_ptr refusal = threads_ ? threads_->refusal() : join_failure_;
    if (!refusal) return nullptr;
    no_thread_ = hook_failure("starting a thread", refusal);
    return &*no_thread_;
  }
  bool has_no_thread() const noexcept override { return shortage_ == shortage::all_threads; }
  ticks retry_after() const noexcept override {
    return shortage_ == shortage::timekeeper ? shared_threads::retry_interval : forever;
  }

  void wake_workers() noexcept override {
    if (stage_ == stage::stopped) return;
    forget_threads_of_parent();
    const shared_threads::demand wanted = current_demand();
    const bool timer_changes = wanted.timer < timer_ ||
                               (wanted.timer != timer_ && state_.core().status().closed) ||
                               (wanted.timer_is_deadline && !timer_is_deadline_);
    if (wanted.more_workers > 0 || timer_changes || shortage_ != shortage::none) request(wanted);
  }

  /// Once the workers have gone, late futures and returns are dealt with where they happen.
  bool run_urgent_work(pool_lock& lock) noexcept override {
    if (stage_ != stage::stopped) return false;
    // A destroy may complete the future of another job.
    for (bool destroyed = false;; destroyed = true) {
      while (runner().run_resumed(lock)) {
      }
      if (!runner().run_queued_destroys(lock)) return destroyed;
    }
  }
  bool run_one(pool_lock& /*lock*/) noexcept override { return false; }

  void on_close() noexcept override {
    forget_threads_of_parent();
    threads_ ? threads_->close(entry_) : void(entry_.is_open = false);
  }

  void stop(pool_lock& lock, ticks deadline) noexcept override {
    forget_threads_of_parent();
    if (deadline == long_ago) {
      wake_workers();
      stage_ = stage::finishing;
      if (requested_ + working_ > 0) return;
    }
    leave(lock, deadline);
    lock.lock();
  }

 private:
  using shortage = shared_threads::shortage;

  enum class stage {
    running,
    /// The pool is gone, and its last worker will stop the executor.
    finishing,
    /// The executor asks for no more threads.
    stopped,
  };

  /// Workers are requested a few at a time. Each requests more when it takes up its work.
  static constexpr std::size_t most_requests = 3;

  shared_threads::demand current_demand() const noexcept {
    state_machine& core = state_.core();
    const bool has_jobs = core.jobs().has_queued() || !core.jobs().running().empty();
    return {
        .more_workers = surplus((std::min)(background().count(core), most_requests), requested_),
        .timer = !core.status().closed || has_jobs ? core.timers().wake_at() : forever,
        .timer_is_deadline = core.timers().earliest_deadline() != nullptr};
  }

  LENDPOOL_COLD void request(const shared_threads::demand& wanted) noexcept {
    shortage_ = shortage::all_threads;
    if (threads_ || join_threads()) {
      shortage_ = threads_->update(entry_, wanted);
      requested_ += wanted.more_workers;
      timer_ = wanted.timer;
      timer_is_deadline_ = wanted.timer_is_deadline;
    }
    if (shortage_ >= shortage::timekeeper) fail_waiters();
  }

  /// Fails the waiters that nobody would serve or time out. The jobs stay queued.
  LENDPOOL_COLD void fail_waiters() noexcept {
    state_machine& core = state_.core();
    if (has_no_thread() && background().count(core) > 0) {
      state_.note_progress();
      for (subpool& p : core.subpools()) core.on_waiter().give_up_on(p);
    }
    while (waiter* w = core.timers().earliest_deadline()) core.on_waiter().give_up_on(*w);
  }

  /// Returns false if memory has run out.
  bool join_threads() noexcept {
    join_failure_ = thrown_by([&] { threads_ = shared_threads::join(registry_, entry_, clock_); });
    if (!threads_) return false;
    joined_in_.start();
    state_.owner().retain();
    return true;
  }

  /// A pool that had made nothing goes on in the child of a fork, with threads of the child's.
  void forget_threads_of_parent() noexcept {
    if (usually(!joined_in_.forked())) return;
    joined_in_.stop();
    parents_threads_ = threads_.release();
    state_.owner().release();
    entry_ = {.client = this, .is_open = !state_.core().status().closed};
    requested_ = 0;
    timer_ = forever;
    timer_is_deadline_ = false;
  }

  /// Leaves the lock unlocked.
  void leave(pool_lock& lock, ticks deadline) noexcept {
    stage_ = stage::stopped;
    joined_in_.stop();
    lock.unlock();
    if (threads_) threads_->leave(entry_, deadline);
  }

  // The members of `thread_client`.

  LENDPOOL_COLD void work() noexcept override {
    pool_lock lock{state_};
    --requested_;
    ++working_;
    while (background().run_one(lock)) {
    }
    --working_;
    state_.drop_orphan_ref();
    const bool is_last = stage_ == stage::finishing && requested_ + working_ == 0;
    is_last ? leave(lock, long_ago) : lock.unlock();
  }

  LENDPOOL_COLD void on_timer() noexcept override {
    pool_lock lock{state_};
    state_machine& core = lock.core();
    timer_ = forever;
    timer_is_deadline_ = false;
    const ticks now = timebase{clock_.get()}.now();
    if (stage_ != stage::stopped && now >= core.timers().wake_at()) core.on_timer(now);
    wake_workers();
    // The signal of an asynchronous waiter calls the user's executor.
    if (core.effects().has_async_signal()) threads_->hand_over_timers();
    lock.unlock();
  }

  void on_released() noexcept override { state_.owner().release(); }

  pool_state& state_;
  const std::shared_ptr<time_source> clock_;

  shared_threads::registry& registry_ = shared_threads::registry::instance();
  ref_ptr<shared_threads> threads_;
  /// Never used or freed. The pointer only keeps leak checkers quiet.
  shared_threads* parents_threads_ = nullptr;
  fork_watch joined_in_;
  client_entry entry_{.client = this};

  stage stage_ = stage::running;
  /// Workers that were requested and have not arrived, and workers that have.
  std::size_t requested_ = 0;
  std::size_t working_ = 0;
  /// What the shared threads were last told. A timer that is no longer needed is left to fire.
  ticks timer_ = forever;
  bool timer_is_deadline_ = false;

  /// What they last answered.
  shortage shortage_ = shortage::none;
  std::exception_ptr join_failure_;
  maybe_error no_thread_;
};

}  // namespace lendpool::detail
