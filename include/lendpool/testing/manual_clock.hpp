// Time that moves only when a test says so.
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "../clock.hpp"

namespace lendpool::testing {

/// A call that runs on its own thread, from `manual_clock::start`. Its destructor waits for it.
template <class R>
class call {
 public:
  /// For `manual_clock::start`.
  call(std::future<R> outcome, std::jthread thread) noexcept
      : outcome_(std::move(outcome)), thread_(std::move(thread)) {}

  /// Whether the call has returned or thrown. It does not wait.
  bool done() const {
    return outcome_.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
  }
  /// Waits for the call, and returns or throws what it did. Once only.
  R get() { return outcome_.get(); }

 private:
  std::future<R> outcome_;
  std::jthread thread_;
};

/// Time that moves only when a test says so.
/// Set it as `options::clock`. Copies share one time. It knows the pool's workers and the threads
/// of `start`, and so can tell when all of them are asleep: a test needs no sleeps or polling.
class manual_clock {
 public:
  /// A clock that stands still until `advance` or `jump`.
  manual_clock() : state_(std::make_shared<state>()) {}

  /// Lets the clock be assigned to `options::clock`.
  operator std::shared_ptr<time_source>() const noexcept { return state_; }

  /// The time on this clock.
  time_point now() const noexcept { return state_->now(); }

  /// Returns when every known thread is asleep or has ended.
  void settle() const {
    std::unique_lock lock{state_->mutex};
    state_->settle(lock);
  }

  /// Moves time on, stopping at each timer on the way until all is at rest again.
  void advance(duration span) const {
    std::unique_lock lock{state_->mutex};
    const detail::ticks target = detail::after(state_->time, span.nanoseconds());
    do {
      state_->settle(lock);
    } while (state_->fire_next_timers(target));
    state_->time = target;
  }

  /// Moves time on and fires no timer until the next `advance`, as if the process had been frozen.
  void jump(duration span) const {
    std::unique_lock lock{state_->mutex};
    state_->settle(lock);
    state_->time = detail::after(state_->time, span.nanoseconds());
  }

  /// For hooks and for the threads of `start`: takes this long on this clock.
  void sleep_for(duration span) const {
    detail::wakeup unused;
    state_->sleep(unused, detail::after(state_->time, span.nanoseconds()));
  }

  /// Runs `work` on a new thread, and settles.
  template <std::invocable Work>
  [[nodiscard]] call<std::invoke_result_t<Work>> start(Work work) const {
    std::packaged_task<std::invoke_result_t<Work>()> task{std::move(work)};
    auto outcome = task.get_future();
    state_->expect_threads(1);
    std::jthread thread{[clock = state_, task = std::move(task)]() mutable {
      clock->enter_thread();
      task();
      task = {};
      clock->expect_threads(-1);
    }};
    settle();
    return {std::move(outcome), std::move(thread)};
  }

  /// Sleeps that have ended at their deadline.
  std::size_t timers_fired() const noexcept { return state_->fired; }
  /// How often the time has been read.
  std::size_t readings() const noexcept { return state_->readings; }
  /// Known threads that have not ended.
  std::size_t threads() const noexcept { return static_cast<std::size_t>(state_->threads); }

 private:
  friend class gate;

  struct state final : time_source {
    struct sleeper {
      detail::wakeup* signal;
      detail::ticks deadline;
      bool known;
      bool released = false;
      bool signalled = false;
      std::condition_variable changed{};
    };

    time_point now() const noexcept override {
      readings.fetch_add(1, std::memory_order_relaxed);
      return detail::to_time_point(time);
    }

    bool sleep(detail::wakeup& signal, detail::ticks deadline) noexcept override {
      std::unique_lock lock{mutex};
      if (signal.wait_until(detail::long_ago)) return true;
      if (time >= deadline) return false;
      sleeper me{&signal, deadline, this_threads_clock == this};
      sleepers.push_back(&me);
      if (me.known && --awake == 0) at_rest.notify_all();
      me.changed.wait(lock, [&] { return me.released; });
      return me.signalled;
    }

    void wake(detail::wakeup& signal) noexcept override {
      const std::lock_guard lock{mutex};
      if (release_if(true, [&](const sleeper& s) { return s.signal == &signal; }) == 0) {
        signal.send();
      }
    }

    void expect_threads(int more) noexcept override {
      const std::lock_guard lock{mutex};
      threads += more;
      awake += more;
      at_rest.notify_all();
    }

    void enter_thread() noexcept override { this_threads_clock = this; }

    void settle(std::unique_lock<std::mutex>& lock) {
      const bool known = this_threads_clock == this;
      if (known && --awake == 0) at_rest.notify_all();
      at_rest.wait(lock, [&] { return awake == 0; });
      if (known) ++awake;
    }

    bool fire_next_timers(detail::ticks limit) {
      detail::ticks next = detail::forever;
      for (const sleeper* s : sleepers) next = (std::min)(next, s->deadline);
      if (next > limit || next == detail::forever) return false;
      time = (std::max)(time.load(), next);
      fired += release_if(false, [&](const sleeper& s) { return s.deadline <= time; });
      return true;
    }

    template <class Due>
    std::size_t release_if(bool signalled, Due due) {
      return std::erase_if(sleepers, [&](sleeper* s) {
        if (!due(*s)) return false;
        s->released = true;
        s->signalled = signalled;
        if (s->known) ++awake;
        s->changed.notify_one();
        return true;
      });
    }

    LENDPOOL_SHARED static inline thread_local const state* this_threads_clock = nullptr;

    std::atomic<detail::ticks> time{3600 * detail::second};
    std::atomic<std::size_t> fired{0};
    std::atomic<int> threads{0};
    mutable std::atomic<std::size_t> readings{0};
    std::mutex mutex;  // Guards the rest.
    std::condition_variable at_rest;
    std::vector<sleeper*> sleepers;
    int awake = 0;
  };

  std::shared_ptr<state> state_;
};

/// Holds the threads that reach it until it is opened. Copies share one gate.
class gate {
 public:
  /// A closed gate. Threads that wait at it count as asleep on `clock`.
  explicit gate(manual_clock clock) : clock_(std::move(clock)), state_(std::make_shared<state>()) {}

  /// Blocks until the gate is open.
  void wait() const {
    detail::wakeup signal;
    {
      const std::lock_guard lock{state_->mutex};
      if (state_->open) return;
      state_->waiting.push_back(&signal);
    }
    clock_.state_->sleep(signal, detail::forever);
  }

  /// Lets everyone through from now on, and settles.
  void open() const {
    {
      const std::lock_guard lock{state_->mutex};
      state_->open = true;
      for (detail::wakeup* signal : std::exchange(state_->waiting, {})) {
        clock_.state_->wake(*signal);
      }
    }
    clock_.settle();
  }

  /// How many threads the gate holds.
  std::size_t waiting() const {
    const std::lock_guard lock{state_->mutex};
    return state_->waiting.size();
  }

 private:
  struct state {
    std::mutex mutex;
    std::vector<detail::wakeup*> waiting;
    bool open = false;
  };

  manual_clock clock_;
  std::shared_ptr<state> state_;
};

}  // namespace lendpool::testing
