// The driver: getting what the core leaves to do onto a thread.
#pragma once

#include <algorithm>

#include "driver.hpp"

namespace lendpool::detail {

/// Ends a step that had effects.
void driver::conclude() noexcept {
  const pin pinned{*this};
  step locked{*this, std::adopt_lock};
  while (dismissed_ && !resumed_.empty()) carry_on(locked, *resumed_.pop_front());
  if (!has_workers_ || dismissed_) destroy_queued(locked);
  let_go_if_empty();
  locked.unlock();
}

/// The caller has a pin of its own.
inline void driver::let_go_if_empty() noexcept {
  if (!orphaned_ || core_.size() > 0) return;
  orphaned_ = false;
  pins_.fetch_sub(1, std::memory_order_release);
}

LENDPOOL_NOINLINE inline void driver::unlock_and_signal() noexcept {
  core_.take_effects();
  if (core_.size() > 0) forks_.start();
  if (has_workers_) summon_workers();
  if (std::exchange(progress_, false)) {
    while (watcher* w = watchers_.pop_front()) clock_.wake(w->signal);
  }
  waiter* next = core_.take_signals();
  mutex_.unlock();
  // Threads first, so that no executor can keep one past its deadline.
  waiter* later = nullptr;
  for (waiter** last = &later; waiter* w = next;) {
    next = std::exchange(w->next_signal, nullptr);
    w->posts ? void(*std::exchange(last, &w->next_signal) = w) : w->signal();
  }
  while (later) std::exchange(later, later->next_signal)->signal();
}

LENDPOOL_NOINLINE inline void driver::unpin() noexcept {
  if (pins_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

LENDPOOL_COLD inline bool driver::destroy_queued(step& locked) noexcept {
  const bool any = core_.queued_destroy() != nullptr;
  while (slot* s = core_.queued_destroy()) destroy_here(locked, *s);
  return any;
}

inline bool driver::needs_timer() const noexcept {
  return core_.wake_at() != forever && !dismissed_ &&
         (!core_.closed() || core_.has_queued_jobs() || !core_.running().empty());
}

inline bool driver::has_news() const noexcept {
  return only_lane_ && only_lane_->router && !telling_news_ && only_lane_->router->has_news();
}

LENDPOOL_NOINLINE inline void driver::summon_workers() noexcept {
  if (timekeeper_ && (core_.wake_at() < timekeeper_until_ || (core_.closed() && !needs_timer()))) {
    workers_.wake(*timekeeper_);
  }
  if (dismissed_) return;
  std::size_t chores = core_.jobs_ready();
  for (const bool due : {core_.has_alerts(), core_.has_leaks(), has_news(), !resumed_.empty(),
                         fence_.load(std::memory_order_relaxed) == fence_state::wanted,
                         !timekeeper_ && needs_timer()}) {
    chores += due ? 1 : 0;
  }
  // A few at a time: each summons more as it takes up its chore, if any are still left.
  while (workers_.on_their_way() < std::min<std::size_t>(chores, 3)) {
    if (!workers_.call_one() && !start_worker()) return;
  }
}

LENDPOOL_COLD inline bool driver::start_worker() noexcept {
  const auto body = [](void* owner, workers::worker& self) noexcept {
    auto& d = *static_cast<driver*>(owner);
    d.work(self);
    d.unpin();
  };
  const std::exception_ptr thrown = workers_.start(body, this);
  if (!thrown) {
    add_pin();
    no_thread_.reset();
    return true;
  }
  if (timekeeper_) {
    workers_.wake(*timekeeper_);
  } else if (workers_.live() == 0) {
    // The jobs stay queued, and the next call tries again.
    no_thread_ = hook_failure("starting a thread", thrown);
    progress_ = true;
    for (lane& l : core_.lanes()) core_.fail_waiters(l, errc::backend_failing);
  }
  return false;
}

LENDPOOL_COLD inline void driver::work(workers::worker& self) noexcept {
  clock_.enter_thread();
  name_this_thread("lendpool");
  step locked{*this};
  workers_.arrive(self);
  for (bool lingered = false;;) {
    if (run_chore(locked)) {
      lingered = false;
    } else if (!timekeeper_ && needs_timer()) {
      timekeeper_ = &self;
      timekeeper_until_ = core_.wake_at();
      workers_.sleep(self, locked, timekeeper_until_);
      timekeeper_ = nullptr;
      if (const ticks time = now(); time >= core_.wake_at()) core_.tick(time);
    } else if (lingered || core_.closed()) {
      break;
    } else {
      lingered = !workers_.park(self, locked, after(now(), worker_linger));
    }
  }
  let_go_if_empty();
  workers_.retire(self, locked);
}

/// Returns false if there was none.
LENDPOOL_COLD inline bool driver::run_chore(step& locked) noexcept {
  if (job* j = core_.next_alert()) {
    alert(locked, *j);
  } else if (has_news()) {
    // One thread at a time, so that the news comes in order.
    telling_news_ = true;
    tell_news(locked);
    telling_news_ = false;
  } else if (running_job* resumed = resumed_.pop_front()) {
    carry_on(locked, *resumed);
  } else if (slot* s = core_.next_job()) {
    run_job(locked, *s);
  } else if (core_.has_leaks()) {
    report_leaks(locked);
  } else if (fence_.load(std::memory_order_relaxed) == fence_state::wanted) {
    fence_.store(fence_state::pending, std::memory_order_relaxed);
    locked.unlock();
    const bool enabled = enable_heavy_fence();
    locked.lock();
    fence_.store(enabled ? fence_state::ready : fence_state::unavailable,
                 std::memory_order_relaxed);
  } else {
    return false;
  }
  return true;
}

/// Asks a running hook to stop. Its job may end meanwhile, so nothing of it is used unlocked.
LENDPOOL_COLD inline void driver::alert(step& locked, job& j) noexcept {
  std::stop_source stop = static_cast<running_job&>(j).stop;
  const bool stuck = std::exchange(j.unreported, false);
  std::string origin_name;
  thrown_by([&] { origin_name = j.slot->origin->name; });
  const event e{.kind = event_kind::hook_stuck,
                .origin = origin_name,
                .elapsed = to_duration(now() - j.started),
                .hook = j.kind == phase::creating     ? "create"
                        : j.kind == phase::destroying ? "destroy"
                        : j.kind == phase::inspecting ? "evict"
                                                      : "probe"};
  locked.unlock();
  if (stuck) report(e, nullptr, true);
  stop.request_stop();
  locked.lock();
}

LENDPOOL_COLD inline void driver::report_leaks(step& locked) noexcept {
  constexpr std::size_t batch = 256;
  holder found[batch];
  std::size_t count = 0;
  const ticks time = now();
  core_.collect_leaks(time, batch, [&](const slot& s) {
    found[count++] = {s.site.get(), to_duration(time - s.proven_at.get())};
  });
  locked.unlock();
  for (std::size_t i = 0; i < count; ++i) {
    report({.kind = event_kind::leaked, .elapsed = found[i].held_for, .where = found[i].where},
           nullptr, true);
  }
  locked.lock();
}

/// Sleeps until a job ends or the pool closes. Returns false at `deadline`.
LENDPOOL_COLD inline bool driver::watch(step& locked, ticks deadline) noexcept {
  if (now() >= deadline) return false;
  watcher w;
  watchers_.push_back(w);
  locked.unlock();
  clock_.sleep(w.signal, deadline);
  locked.lock();
  if (watchers_.contains(w)) watchers_.erase(w);
  return true;
}

}  // namespace lendpool::detail
