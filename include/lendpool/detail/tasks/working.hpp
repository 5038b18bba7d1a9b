// The scheduler: a worker's life.
#pragma once

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "scheduler.hpp"

namespace lendpool::detail {

inline void scheduler::work(workers::worker& self) noexcept {
  clock_.enter_thread();
  lock_type lock{mutex_};
  workers_.arrive(self);
  hand me{{clock_, this}, &stations_.occupy()};
  lock.unlock();

  this_threads_host = &me;
  name_thread(me.home->number);
  run_hook("on_thread_start", options_.on_thread_start);
  me.on_duty = true;
  lock.lock();
  --starting_;
  join_search(lock);
  do {
    lock.unlock();
    const bool stays = work_while_found(me);
    // A task forked, and this is the child: the other tasks are the parent's.
    if (forked()) return void(this_threads_host = nullptr);
    me.home->queue.shrink();
    lock.lock();
    stations_.close(*me.home);
    if (!stays) break;
  } while (rest(me, self, lock));
  lock.unlock();

  me.on_duty = false;
  run_hook("on_thread_stop", options_.on_thread_stop);
  this_threads_host = nullptr;
  lock.lock();
  stations_.vacate(*me.home);
  if (finished_ && workers_.live() == 1) {
    for (sleeper& s : awaiting_end_) release(awaiting_end_, s);
  }
  workers_.retire(self, lock);
}

/// Linux keeps 15 bytes, so a long prefix gives way to the number.
LENDPOOL_COLD inline void scheduler::name_thread(std::size_t number) const noexcept {
  const std::string_view prefix = options_.name.empty() ? "lendpool-" : options_.name.c_str();
  char digits[24];
  const auto length = static_cast<std::size_t>(std::snprintf(digits, sizeof digits, "%zu", number));
  std::size_t kept = (std::min)(prefix.size(), surplus(15, length));
  while (kept > 0 && kept < prefix.size() && (prefix[kept] & 0xC0) == 0x80) --kept;  // UTF-8
  char name[40] = {};
  prefix.copy(name, kept);
  std::string_view{digits, length}.copy(name + kept, length);
  name_this_thread(name);
}

inline void scheduler::run_hook(const char* subject, const std::function<void()>& hook) noexcept {
  if (!hook) return;
  if (auto thrown = thrown_by(hook)) report(subject, std::move(thrown));
}

/// For a searcher. Returns true when a search has found nothing, and false when it has left.
inline bool scheduler::work_while_found(hand& me) noexcept {
  raw_task entry;
  for (bool found = take_as_searcher(me, entry); found || search(me, entry); found = false) {
    me.idle_since.reset();
    do {
      execute(entry, me.home->counts);
      if (forked()) return false;
      if (overstaffed_.load(std::memory_order_relaxed)) [[unlikely]] {
        const lock_type lock{mutex_};
        if (hand_over_and_leave(me)) return false;
      }
    } while (take_next(me, entry));
    lock_type lock{mutex_, std::defer_lock};
    join_search(lock);
  }
  return true;
}

/// Spins for a while, so that a task that comes soon needs no wake-up. Half of the cores are left
/// to the threads that would post it.
inline bool scheduler::search(hand& me, raw_task& entry) noexcept {
  if (searchers_.size() > std::max<std::size_t>(hardware_threads() / 2, 1)) return false;
  bool found = false;
  spin_until(search_time, search_pause, [&] {
    found = take_as_searcher(me, entry);
    return found || overstaffed_.load(std::memory_order_relaxed);
  });
  return found;
}

inline bool scheduler::take_as_searcher(hand& me, raw_task& entry) noexcept {
  if (overstaffed_.load(std::memory_order_relaxed)) return false;
  if (queue_.looks_empty() && stations_.look_empty()) return false;
  lock_type lock{mutex_, std::defer_lock};
  if (bounded_) lock.lock();
  searchers_.leave();
  if (!queue_.pop(entry) && !steal(me, entry)) {
    join_search(lock);
    return false;
  }
  // Posters counted on this searcher, so it must find its own successor.
  if (searchers_.needs_searcher() && backlog() > 0) lock ? summon_locked() : summon();
  return true;
}

/// Takes the lock if it needs it.
inline void scheduler::join_search(lock_type& lock) noexcept {
  if (bounded_ && !lock) lock.lock();
  const bool watched = searchers_.join();
  if (bounded_) admit_blocked();
  if (!watched) return;
  if (!lock) lock.lock();
  tell_if_idle();
}

/// The worker's newest task comes first, but every queue and end gets a turn, so that tasks which
/// keep posting starve no other. The periods share no factor.
LENDPOOL_INLINE bool scheduler::take_next(hand& me, raw_task& entry) noexcept {
  const unsigned turn = ++me.turn;
  if (turn % 31 == 0 && take_shared(entry)) return true;
  if (turn % 509 == 0 && steal(me, entry)) return true;
  if (me.home->queue.pop(queue_end::newest, entry)) return true;
  if (turn % 8 == 0 && steal(me, entry)) return true;
  // Keeping up with a stream of tiny tasks would cost its poster a cache miss for each.
  if (me.streak > 2 && queue_.chases_back()) pause_for(4 * search_pause);
  const bool found = take_shared(entry);
  me.streak = found ? me.streak + 1 : 0;
  return found || steal(me, entry);
}

LENDPOOL_INLINE bool scheduler::take_shared(raw_task& entry) noexcept {
  if (queue_.looks_empty()) return false;
  if (!bounded_) return queue_.pop(entry);
  const lock_type lock{mutex_};
  const bool found = queue_.pop(entry);
  admit_blocked();
  return found;
}

LENDPOOL_INLINE void scheduler::execute(raw_task& entry, task_tally& counts) noexcept {
  if (ticket* t = ticket::of(entry)) {
    if (t->claim()) execute_claimed(*t, counts);
    return t->state.release();
  }
  if (cancelling_.load(std::memory_order_relaxed)) [[unlikely]] {
    counts.cancelled.add();
    return entry.destroy();
  }
  counts.started.add();
  std::exception_ptr thrown = thrown_by([&] { entry.run(); });
  (thrown ? counts.failed : counts.completed).add();
  if (thrown) report("a task", std::move(thrown));
}

inline void scheduler::execute_claimed(ticket& t, task_tally& counts) noexcept {
  if (cancelling_.load(std::memory_order_acquire)) {
    counts.cancelled.add();
    return t.drop_body(cancellation_);
  }
  counts.started.add();
  std::exception_ptr thrown = thrown_by(t.body);
  (thrown || t.failed.load(std::memory_order_relaxed) ? counts.failed : counts.completed).add();
  if (thrown) report("the decorator", std::move(thrown));
}

inline void scheduler::run_for_waiter(wait_host& host, ticket& t) noexcept {
  station& home = *static_cast<hand&>(host).home;
  execute_claimed(t, home.counts);
  // A long task that submits and waits in a loop must not pile up the entries of finished ones.
  const auto is_spent = [](const raw_task& entry) {
    const ticket* queued = ticket::of(entry);
    return queued && queued->claimed.load(std::memory_order_relaxed);
  };
  for (const queue_end end : {queue_end::newest, queue_end::oldest}) {
    raw_task entry;
    while (home.queue.pop_if(end, entry, is_spent)) ticket::of(entry)->state.release();
  }
}

inline void run_claimed(wait_host& host, ticket& t) noexcept {
  static_cast<scheduler*>(host.pool)->run_for_waiter(host, t);
}

}  // namespace lendpool::detail
