// Starting, parking and retiring threads. The owner has the queue and the lock.
#pragma once

#include <cstddef>
#include <exception>
#include <initializer_list>
#include <thread>
#include <utility>

#include "../../clock.hpp"
#include "../../error.hpp"
#include "../platform/scheduling.hpp"
#include "../platform/signals.hpp"
#include "../platform/this_thread.hpp"
#include "../support/list.hpp"

namespace lendpool::detail {

/// Every member needs the owner's lock. Those that take it unlock it for a while.
class workers {
 public:
  struct worker {
    links<worker> link;
    links<worker> parked_link;
    std::thread thread;
    wakeup signal;
    bool asleep = false;
    /// It was started or called to take up work, and has not looked for it yet.
    bool on_its_way = true;
    /// False if it has had to keep the priority of the thread that started it.
    bool has_main_priority = true;
  };
  /// A thread's whole life. It calls `arrive` first and `retire` last.
  using body = void (*)(void* owner, worker& self) noexcept;

  explicit workers(timebase clock) noexcept : clock_(clock) {}
  workers(const workers&) = delete;
  workers& operator=(const workers&) = delete;
  /// Every thread has retired, and has been joined or detached.
  ~workers() {
    for (worker& w : retired_) delete &w;
  }

  std::size_t live() const noexcept { return live_count_; }
  std::size_t on_their_way() const noexcept { return on_their_way_; }

  /// Returns why, if the system refused a thread. Nothing has changed then.
  LENDPOOL_COLD std::exception_ptr start(body run, void* owner) noexcept {
    worker* w = nullptr;
    clock_.expect_threads(1);
    std::exception_ptr thrown = thrown_by([&] {
      w = new worker;
      [[maybe_unused]] const blocked_signals inherited;
      w->thread = std::thread{[run, owner, w] {
        w->has_main_priority = adopt_main_thread_scheduling();
        run(owner, *w);
      }};
    });
    if (thrown) {
      clock_.expect_threads(-1);
      delete w;
      return thrown;
    }
    if (detached_) w->thread.detach();
    live_.push_back(*w);
    ++live_count_;
    ++on_their_way_;
    return nullptr;
  }

  void arrive(worker& self) noexcept {
    if (std::exchange(self.on_its_way, false)) --on_their_way_;
  }

  /// Sleeps until `deadline`, or until `call_one` picks this worker. Returns whether it was called.
  template <class Lock>
  bool park(worker& self, Lock& lock, ticks deadline) noexcept {
    parked_.push_back(self);
    const bool called = sleep(self, lock, deadline);
    if (!called) parked_.erase(self);
    arrive(self);
    return called;
  }

  /// Calls the worker that parked last, so that under a trickle of work the others retire.
  bool call_one() noexcept {
    worker* w = parked_.back();
    if (!w) return false;
    parked_.erase(*w);
    w->on_its_way = true;
    ++on_their_way_;
    wake(*w);
    return true;
  }

  /// Sleeps until `deadline` or `wake`, without being on call. Returns whether it was woken.
  template <class Lock>
  bool sleep(worker& self, Lock& lock, ticks deadline) noexcept {
    self.asleep = true;
    lock.unlock();
    const bool signalled = clock_.sleep(self.signal, deadline);
    lock.lock();
    if (std::exchange(self.asleep, false)) return false;
    if (!signalled) clock_.sleep(self.signal, forever);  // Sent under the lock, so it is there.
    return true;
  }

  void wake(worker& w) noexcept {
    if (std::exchange(w.asleep, false)) clock_.wake(w.signal);
  }

  /// Leaves the lock unlocked. A thread cannot join itself, so each joins those that retired before
  /// it. That makes threads end one by one, so if `join_all` will follow, only a few do it.
  template <class Lock>
  void retire(worker& self, Lock& lock, bool join_all_follows = false) noexcept {
    live_.erase(self);
    --live_count_;
    const bool joins = !join_all_follows || ++retirements_ % 32 == 0;
    const list<worker> earlier = joins ? std::exchange(retired_, {}) : list<worker>{};
    retired_.push_back(self);
    lock.unlock();
    join_and_delete(earlier);
    clock_.expect_threads(-1);
  }

  /// Waits for every thread but the calling one, which is detached. They must be on their way out.
  template <class Lock>
  void join_all(Lock& lock) noexcept {
    for (;;) {
      std::thread thread = take_live_thread();
      const list<worker> retired = std::exchange(retired_, {});
      if (retired.empty() && !thread.joinable()) return;
      lock.unlock();
      join_and_delete(retired);
      join(thread);
      lock.lock();
    }
  }

  /// Also detaches the threads that start later.
  void detach_all() noexcept {
    detached_ = true;
    detach_present();
  }

  /// Detaches the threads that exist now, running or retired.
  void detach_present() noexcept {
    for (const list<worker>* some : {&live_, &retired_}) {
      for (worker& w : *some) {
        if (w.thread.joinable()) w.thread.detach();
      }
    }
  }

 private:
  static void join(std::thread& thread) noexcept {
    if (!thread.joinable()) return;
    thread.get_id() == std::this_thread::get_id() ? thread.detach() : thread.join();
  }
  static void join_and_delete(const list<worker>& retired) noexcept {
    for (worker& w : retired) {
      join(w.thread);
      delete &w;
    }
  }

  /// Returns an empty thread if none is left to join.
  std::thread take_live_thread() noexcept {
    for (worker& w : live_) {
      if (w.thread.joinable()) return std::move(w.thread);
    }
    return {};
  }

  timebase clock_;
  list<worker> live_;
  list<worker, &worker::parked_link> parked_;
  list<worker> retired_;
  std::size_t live_count_ = 0;
  std::size_t on_their_way_ = 0;
  std::size_t retirements_ = 0;
  bool detached_ = false;
};

}  // namespace lendpool::detail
