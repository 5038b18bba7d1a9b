// Time for a pool that talks to real servers on a machine of any speed.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

/// A quick hook is overdue after 300 ms, and on a busy machine a healthy one can last
/// longer. This clock keeps up with real time, but waits for each hook that will get an answer.
class paced_clock {
  struct running_hook {
    std::chrono::nanoseconds started;
    std::function<bool()> silenced;
  };

 public:
  using duration = std::chrono::nanoseconds;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<paced_clock>;
  static constexpr bool is_steady = true;

  static time_point now() noexcept { return time_point{shared().time.load()}; }

  static void sleep_for(duration span) {
    for (const time_point end = now() + span; now() < end;) std::this_thread::sleep_for(tick);
  }

  /// While this lives, the clock moves no more than `longest_hook`, unless `silenced()`.
  class hook {
   public:
    explicit hook(std::function<bool()> silenced) {
      state& s = shared();
      const std::lock_guard lock{s.mutex};
      entry_ = s.hooks.insert(s.hooks.end(), {s.time, std::move(silenced)});
    }
    hook(const hook&) = delete;
    hook& operator=(const hook&) = delete;
    ~hook() {
      const std::lock_guard lock{shared().mutex};
      shared().hooks.erase(entry_);
    }

   private:
    std::list<running_hook>::iterator entry_;
  };

 private:
  static constexpr std::chrono::milliseconds tick{2};
  static constexpr std::chrono::milliseconds longest_hook{50};

  struct state {
    std::atomic<duration> time{std::chrono::hours{1}};
    std::mutex mutex;  // Guards hooks.
    std::list<running_hook> hooks;
    // Counting ticks leaves out any time for which the whole process stood still.
    std::jthread ticker{[this](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(tick)) advance();
    }};

    void advance() {
      const std::lock_guard lock{mutex};
      const duration next = time.load() + tick;
      const auto holds_back = [next](const running_hook& h) {
        return next - h.started > longest_hook && !h.silenced();
      };
      if (std::none_of(hooks.begin(), hooks.end(), holds_back)) time = next;
    }
  };

  static state& shared() {
    static state s;
    return s;
  }
};
