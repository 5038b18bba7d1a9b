// The timer thread and the workers that all pools on one clock share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include "group_registry.hpp"
#include "thread_client.hpp"
#include "workers.hpp"

namespace lendpool::detail {

/// Each request for a worker gets a thread of its own, idle or new, so a client whose work hangs
/// delays no other. While any timer is set, one thread is the *timekeeper*, and takes no work.
///
/// If the system refuses a thread, the timekeeper takes work after all, unless a deadline depends
/// on it. In that case it keeps asking for a thread.
///
/// Thread-safe. A client may hold its own lock in every call but `leave`, because no client is
/// called under the lock of this class.
class shared_threads final : public ref_counted,
                             public group_registry<shared_threads>::listed_group {
 public:
  using registry = group_registry<shared_threads>;

  /// How long to wait before asking again for a thread that the system has refused.
  static constexpr ticks retry_interval = 50 * millisecond;

  /// What a client needs.
  struct demand {
    std::size_t more_workers = 0;
    ticks timer = forever;
    /// A caller's deadline depends on the timer.
    bool timer_is_deadline = false;
  };

  /// What the clients lack. Each value includes those before it.
  enum class shortage { none, workers, timekeeper, all_threads };

  LENDPOOL_COLD shared_threads(registry& home, std::shared_ptr<time_source> source) noexcept
      : ref_counted(1), registry_(home), source_(std::move(source)) {}

  /// Makes `entry` a client of the threads for `clock`, until `leave`. Throws `std::bad_alloc`.
  LENDPOOL_COLD static ref_ptr<shared_threads> join(registry& home, client_entry& entry,
                                                    const std::shared_ptr<time_source>& clock) {
    ref_ptr<shared_threads> group = home.add_member(clock);
    const std::lock_guard lock{group->mutex_};
    if (entry.is_open) ++group->open_clients_;
    return group;
  }

  timebase clock() const noexcept { return clock_; }

  /// Adds the requests for workers, and replaces the client's timer. Both stand even if threads are
  /// short, and each later call asks the system again.
  LENDPOOL_COLD shortage update(client_entry& entry, const demand& wanted) noexcept {
    const std::lock_guard lock{mutex_};
    requests_.push(entry, wanted.more_workers);
    set_timer(entry, wanted.timer, wanted.timer_is_deadline);
    if (call_threads()) return shortage::none;
    if (timers_are_kept()) return shortage::workers;
    return workers_.live() > 0 ? shortage::timekeeper : shortage::all_threads;
  }

  /// Why the system refused a thread that is still missing. Null if none is.
  std::exception_ptr refusal() noexcept {
    const std::lock_guard lock{mutex_};
    return refusal_;
  }

  /// For the timekeeper, inside `on_timer`: has another thread keep time, if one can be had.
  LENDPOOL_COLD void hand_over_timers() noexcept {
    const std::lock_guard lock{mutex_};
    LENDPOOL_ASSERT(timekeeper_, "only the timekeeper hands the timers over");
    workers::worker* self = std::exchange(timekeeper_, nullptr);
    if (!call_threads() && !timers_are_kept()) timekeeper_ = self;
  }

  /// The client expects little more work. Once no client is open, idle threads end at once.
  LENDPOOL_COLD void close(client_entry& entry) noexcept {
    const std::lock_guard lock{mutex_};
    if (!std::exchange(entry.is_open, false) || --open_clients_ > 0) return;
    while (workers_.call_one()) {
    }
  }

  /// Cancels the requests and the timer of a closed client, and waits until `deadline` for its
  /// visits on other threads. If no visit is left, the client is released before this returns, and
  /// the last client joins the threads. Otherwise the last visitor releases the client.
  LENDPOOL_COLD void leave(client_entry& entry, ticks deadline) noexcept {
    std::unique_lock lock{mutex_};
    LENDPOOL_ASSERT(!entry.is_open && !entry.has_left, "a client closes, and then leaves once");
    requests_.cancel(entry);
    set_timer(entry, forever, false);
    while (entry.visits.include_other_thread() && clock_.now() < deadline) {
      wakeup signal;
      entry.on_visit_end = &signal;
      lock.unlock();
      clock_.sleep(signal, deadline);
      lock.lock();
      entry.on_visit_end = nullptr;
    }
    entry.has_left = true;
    if (!entry.visits.empty()) {
      // The visit may never end, and then nobody would join the threads that are ending now.
      if (open_clients_ == 0) workers_.detach_present();
      return;
    }
    if (!release_client(entry, lock)) return;
    // A pool may be a thread_local of a retired thread, which the other threads are waiting to
    // join.
    retired_from_ == this ? workers_.detach_all() : workers_.join_all(lock);
  }

 private:
  using lock_type = std::unique_lock<std::mutex>;

  /// How long a thread waits for work before it ends.
  static constexpr ticks linger = 10 * second;
  /// Threads are called a few at a time. Each calls more on its arrival, if work is still left.
  static constexpr std::size_t most_on_their_way = 3;

  // The rest needs the lock. Members that are given the lock release it for a while.

  bool needs_timekeeper() const noexcept { return !timekeeper_ && timers_.next() != forever; }
  bool timers_are_kept() const noexcept { return timekeeper_ || workers_.on_their_way() > 0; }

  void set_timer(client_entry& entry, ticks when, bool is_deadline) noexcept {
    const ticks before = timers_.next();
    timers_.set(entry, when, is_deadline);
    const ticks next = timers_.next();
    if (timekeeper_ && (next < before || next == forever)) workers_.wake(*timekeeper_);
  }

  /// Gets threads on their way to the requests and the timers. Returns false if one was refused.
  bool call_threads() noexcept {
    const std::size_t wanted = requests_.size() + (needs_timekeeper() ? 1 : 0);
    refusal_ = nullptr;
    while (workers_.on_their_way() < (std::min)(wanted, most_on_their_way)) {
      if (workers_.call_one()) continue;
      refusal_ = workers_.start(thread_main, this);
      if (refusal_) {
        // The timekeeper must plan another attempt.
        if (timekeeper_) workers_.wake(*timekeeper_);
        return false;
      }
      // This is early enough, because the new thread can do nothing until it gets the lock.
      retain();
    }
    return true;
  }

  static void thread_main(void* group, workers::worker& self) noexcept {
    const ref_ptr<shared_threads> reference{static_cast<shared_threads*>(group)};
    reference->run(self);
  }

  LENDPOOL_COLD void run(workers::worker& self) noexcept {
    clock_.enter_thread();
    name_this_thread("lendpool");
    lock_type lock{mutex_};
    workers_.arrive(self);
    for (bool lingered = false;;) {
      if (client_entry* entry = take_request()) {
        visit(*entry, &thread_client::work, self, lock);
        lingered = false;
      } else if (needs_timekeeper()) {
        keep_time(self, lock);
      } else if (lingered || open_clients_ == 0 || !self.has_main_priority) {
        // A thread that is stuck with a borrower's low priority must not serve later borrowers.
        break;
      } else {
        lingered = !workers_.park(self, lock, after(clock_.now(), linger));
      }
    }
    retired_from_ = this;
    workers_.retire(self, lock);
  }

  /// Returns null if there is no request, or if only this thread can keep a deadline.
  client_entry* take_request() noexcept {
    if (requests_.size() == 0) return nullptr;
    client_entry& entry = requests_.pop();
    if (call_threads() || timers_are_kept() || !timers_.has_deadlines()) return &entry;
    requests_.push(entry, 1);
    return nullptr;
  }

  /// Fires one timer, or sleeps until there may be something to do.
  void keep_time(workers::worker& self, lock_type& lock) noexcept {
    timekeeper_ = &self;
    const ticks now = clock_.now();
    if (client_entry* entry = timers_.pop_due(now)) {
      visit(*entry, &thread_client::on_timer, self, lock);
    } else {
      const ticks retry_at = requests_.size() > 0 ? after(now, retry_interval) : forever;
      workers_.sleep(self, lock, (std::min)(timers_.next(), retry_at));
    }
    if (timekeeper_ == &self) timekeeper_ = nullptr;
  }

  void visit(client_entry& entry, void (thread_client::*call)() noexcept, workers::worker& self,
             lock_type& lock) noexcept {
    entry.visits.during([&] {
      lock.unlock();
      (entry.client->*call)();
      lock.lock();
    });
    if (wakeup* signal = std::exchange(entry.on_visit_end, nullptr)) clock_.wake(*signal);
    if (!entry.has_left || !entry.visits.empty()) return;

    // Releasing the client may run the destructors of its policies, which may block.
    if (timekeeper_ == &self) {
      timekeeper_ = nullptr;
      call_threads();
    }
    if (release_client(entry, lock)) workers_.detach_all();
  }

  /// Returns true if that was the last client. Every thread is then on its way out.
  bool release_client(client_entry& entry, lock_type& lock) noexcept {
    lock.unlock();
    entry.client->on_released();
    const bool was_last = registry_.remove_member(*this);
    lock.lock();
    return was_last;
  }

  /// The group that the calling thread worked for, once that thread is on its way out.
  static inline constinit thread_local const shared_threads* retired_from_ = nullptr;

  registry& registry_;
  /// Keeps the clock alive for threads that outlast their clients.
  const std::shared_ptr<time_source> source_;
  const timebase clock_{source_.get()};

  /// Guards the rest, and the clients' entries.
  std::mutex mutex_;
  workers workers_{clock_};
  request_queue requests_;
  timer_queue timers_;
  workers::worker* timekeeper_ = nullptr;
  std::size_t open_clients_ = 0;
  std::exception_ptr refusal_;
};

}  // namespace lendpool::detail
