// The executor of `threading::background`: threads that start on demand do the pool's work.
#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>

#include "../threads/workers.hpp"
#include "background_work.hpp"

namespace lendpool::detail {

/// One worker is the timekeeper. It runs no hook meanwhile, so a hook that hangs delays no timer.
class worker_executor final : public pool_executor {
 public:
  worker_executor(pool_state& state, timebase clock, job_runner& runner,
                  background_work& work) noexcept
      : state_(state), clock_(clock), runner_(runner), work_(work), workers_(clock) {}

  bool is_autonomous() const noexcept override { return true; }
  const acquire_error* failure() const noexcept override {
    return no_thread_ ? &*no_thread_ : nullptr;
  }

  void wake_workers() noexcept override {
    state_machine& core = state_.core();
    if (timekeeper_ &&
        (core.timers().wake_at() < timekeeper_until_ || (core.status().closed && !needs_timer()))) {
      workers_.wake(*timekeeper_);
    }
    if (stopped_) return;
    const std::size_t wanted = work_.count(core) + (!timekeeper_ && needs_timer() ? 1 : 0);
    // Only a few at a time. Each wakes more when it takes up its work, if any is still left.
    while (workers_.on_their_way() < std::min<std::size_t>(wanted, 3)) {
      if (!workers_.call_one() && !start_worker()) return;
    }
  }

  /// Once the workers have ended, late futures and returns are dealt with where they happen.
  bool run_urgent_work(pool_lock& lock) noexcept override {
    if (!stopped_) return false;
    while (runner_.run_resumed(lock)) {
    }
    return runner_.run_queued_destroys(lock);
  }
  bool run_one(pool_lock& /*lock*/) noexcept override { return false; }

  void on_close() noexcept override {
    while (workers_.call_one()) {
    }
  }

  void stop(pool_lock& lock, bool wait) noexcept override {
    if (!wait) return workers_.detach_all();
    stopped_ = true;
    workers_.join_all(lock);
  }

 private:
  /// How long a worker waits for work before it ends.
  static constexpr ticks linger = 10 * second;

  bool needs_timer() const noexcept {
    state_machine& core = state_.core();
    const bool has_jobs = core.jobs().has_queued() || !core.jobs().running().empty();
    return core.timers().wake_at() != forever && !stopped_ && (!core.status().closed || has_jobs);
  }

  LENDPOOL_COLD bool start_worker() noexcept {
    const auto body = [](void* executor, workers::worker& self) noexcept {
      auto& me = *static_cast<worker_executor*>(executor);
      me.work(self);
      me.state_.owner().release();
    };
    const std::exception_ptr thrown = workers_.start(body, this);
    if (!thrown) {
      state_.owner().retain();
      no_thread_.reset();
      return true;
    }
    if (timekeeper_) {
      workers_.wake(*timekeeper_);
    } else if (workers_.live() == 0) {
      // The jobs stay queued, and the next call tries again.
      no_thread_ = hook_failure("starting a thread", thrown);
      state_.note_progress();
      for (subpool& p : state_.core().subpools()) state_.core().on_waiter().give_up_on(p);
    }
    return false;
  }

  LENDPOOL_COLD void work(workers::worker& self) noexcept {
    clock_.enter_thread();
    name_this_thread("lendpool");
    pool_lock lock{state_};
    workers_.arrive(self);
    for (bool lingered = false;;) {
      if (work_.run_one(lock)) {
        lingered = false;
      } else if (!timekeeper_ && needs_timer()) {
        keep_time(self, lock);
      } else if (lingered || lock.core().status().closed) {
        break;
      } else {
        lingered = !workers_.park(self, lock, after(clock_.now(), linger));
      }
    }
    state_.drop_orphan_ref();
    workers_.retire(self, lock);
  }

  void keep_time(workers::worker& self, pool_lock& lock) noexcept {
    state_machine& core = lock.core();
    timekeeper_ = &self;
    timekeeper_until_ = core.timers().wake_at();
    workers_.sleep(self, lock, timekeeper_until_);
    timekeeper_ = nullptr;
    if (const ticks now = clock_.now(); now >= core.timers().wake_at()) core.on_timer(now);
  }

  pool_state& state_;
  const timebase clock_;
  job_runner& runner_;
  background_work& work_;
  workers workers_;
  workers::worker* timekeeper_ = nullptr;
  ticks timekeeper_until_ = forever;
  /// Why no worker runs, if the system refused the first.
  maybe_error no_thread_;
  /// No more workers start.
  bool stopped_ = false;
};

}  // namespace lendpool::detail
