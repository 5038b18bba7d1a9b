// The scheduler: when threads start, park and leave.
#pragma once

#include <algorithm>

#include "scheduler.hpp"

namespace lendpool::detail {

/// How far the pool grows while the queue has room.
inline std::size_t scheduler::eager_limit() const noexcept {
  if (options_.grow_when == grow_when::threads_busy) return limits_.most;
  return std::max<std::size_t>(limits_.core, 1);
}

/// The entries of every queue. An answer of 0 misses no push: see `search_party`.
inline std::size_t scheduler::backlog() const noexcept {
  return queue_.size() + stations_.queued();
}

/// Tells the paths that take no lock what has changed.
inline void scheduler::publish_staffing() noexcept {
  searchers_.set_spare(parked_ > 0 || threads_ < eager_limit());
  if (const bool over = finished_ || threads_ > limits_.most;
      over != overstaffed_.load(std::memory_order_relaxed)) {
    overstaffed_.store(over, std::memory_order_relaxed);
  }
  // With no thread, a task must learn first whether one can be started.
  const bool open = !bounded_ && !closed_ && threads_ > 0;
  if (std::exchange(gate_open_, open) != open) queue_.set_open(open);
}

LENDPOOL_NOINLINE inline void scheduler::summon() noexcept {
  const lock_type lock{mutex_};
  summon_locked();
}

/// One worker is enough: when it takes a task, it summons the next.
inline void scheduler::summon_locked() noexcept {
  if (!searchers_.needs_searcher()) return;
  const std::size_t waiting = backlog();
  if (waiting > 0 && !call_parked() && waiting > starting_) start_thread(eager_limit());
}

inline bool scheduler::call_parked() noexcept {
  if (parked_ == 0) return false;
  searchers_.join();
  --parked_;
  publish_staffing();
  return workers_.call_one();
}

/// Returns false at `limit`, or if the system refuses.
LENDPOOL_COLD inline bool scheduler::start_thread(std::size_t limit) noexcept {
  if (threads_ >= limit || finished_) return false;
  forks_.start();
  std::exception_ptr thrown = thrown_by([&] { stations_.reserve(workers_.live() + 1); });
  const auto body = [](void* owner, workers::worker& self) noexcept {
    const pin alive{static_cast<scheduler*>(owner)};
    alive->work(self);
  };
  if (!thrown) thrown = workers_.start(body, this);
  if (thrown) {
    start_failure_ = std::move(thrown);
    ++totals_.start_failures;
    return false;
  }
  pins_.fetch_add(1, std::memory_order_relaxed);  // In time: the thread needs the lock first.
  start_failure_ = {};
  ++starting_;
  ++totals_.threads_started;
  totals_.peak_threads = (std::max)(totals_.peak_threads, ++threads_);
  publish_staffing();
  return true;
}

/// For a searcher that found nothing. Returns true when it is to search again, and false when it
/// has left.
inline bool scheduler::rest(hand& me, workers::worker& self, lock_type& lock) noexcept {
  tell_if_idle();
  searchers_.leave();
  if (overstaffed_.load(std::memory_order_relaxed) && try_to_leave()) return false;
  ++parked_;
  publish_staffing();
  if (!me.idle_since) me.idle_since = clock_.now();
  while (backlog() == 0) {
    const ticks stay = threads_ > limits_.core ? options_.keep_alive.nanoseconds() : forever;
    if (workers_.park(self, lock, after(*me.idle_since, stay))) return true;
    if (threads_ <= limits_.core) continue;
    --parked_;
    if (try_to_leave()) return false;
    ++parked_;
  }
  searchers_.join();
  --parked_;
  publish_staffing();
  return true;
}

/// For a worker that neither searches nor is parked. The last one stays if a task has just come.
inline bool scheduler::try_to_leave() noexcept {
  --threads_;
  publish_staffing();
  if (threads_ == 0 && queue_.size() > 0) {
    ++threads_;
    publish_staffing();
    return false;
  }
  tell_if_idle();
  summon_locked();
  return true;
}

/// For a busy worker of a pool that was made smaller.
LENDPOOL_COLD inline bool scheduler::hand_over_and_leave(hand& me) noexcept {
  if (threads_ <= limits_.most) return false;
  const auto moved = [&](const raw_task& entry) { return !thrown_by([&] { queue_.push(entry); }); };
  raw_task entry;
  while (me.home->queue.pop_if(queue_end::oldest, entry, moved)) ++handed_over_;
  return me.home->queue.looks_empty() && try_to_leave();
}

}  // namespace lendpool::detail
