// Giving a pool another clock.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "detail/platform/clocks.hpp"
#include "detail/platform/wakeup.hpp"
#include "duration.hpp"

namespace lendpool {

namespace testing {
class manual_clock;
}
namespace detail {
class timebase;
template <class Clock>
class chrono_source;
}  // namespace detail

/// The type of `options::clock`. It comes from `use_clock` or from `testing::manual_clock`.
class time_source {
 public:
  /// Pools share the source, so it ends with the last of them.
  virtual ~time_source() = default;
  /// The current time on this clock. It never goes back.
  virtual time_point now() const noexcept = 0;

 private:
  friend class testing::manual_clock;
  friend class detail::timebase;
  template <class Clock>
  friend class detail::chrono_source;

  time_source() = default;

  // A pool reports each sleep, wake-up and new thread through these functions, so that a manual
  // clock can tell when every thread is blocked.
  virtual bool sleep(detail::wakeup& signal, detail::ticks deadline) noexcept = 0;
  virtual void wake(detail::wakeup& signal) noexcept { signal.send(); }
  /// How far this clock is ahead of `steady_clock`, on which users state their deadlines.
  virtual detail::ticks lead() const noexcept { return 0; }
  /// Is equal for sources that tell the same time, whose pools can therefore share threads.
  virtual std::uintptr_t identity() const noexcept {
    return reinterpret_cast<std::uintptr_t>(this);
  }
  virtual void expect_threads(int /*more*/) noexcept {}
  virtual void enter_thread() noexcept {}
};

namespace detail {

template <class Clock>
ticks read_clock() noexcept {
  return duration{Clock::now().time_since_epoch()}.nanoseconds();
}

/// The time until a deadline on any steady clock: never negative, and `forever` if it is.
template <steady Clock, class Duration>
ticks time_left(std::chrono::time_point<Clock, Duration> deadline) noexcept {
  const ticks at = duration{deadline.time_since_epoch()}.nanoseconds();
  const ticks now = read_clock<Clock>();
  return at == forever ? forever : (std::max)(at, now) - now;
}

template <class Clock>
class chrono_source final : public time_source {
 public:
  time_point now() const noexcept override { return to_time_point(read_clock<Clock>()); }

 private:
  ticks lead() const noexcept override { return read_clock<Clock>() - precise_now(); }
  std::uintptr_t identity() const noexcept override {
    return reinterpret_cast<std::uintptr_t>(&read_clock<Clock>);
  }
  bool sleep(wakeup& signal, ticks deadline) noexcept override {
    const std::chrono::time_point<Clock, std::chrono::nanoseconds> at{
        to_duration(deadline).to_chrono()};
    return signal.wait_until(after(precise_now(), time_left(at)));
  }
};

/// The clock that a pool reads and sleeps on: the system's steady clock, or `options::clock`.
class timebase {
 public:
  explicit timebase(time_source* custom = nullptr) noexcept : custom_(custom) {}

  bool is_custom() const noexcept { return custom_ != nullptr; }
  bool is_same_clock(timebase other) const noexcept {
    if (!custom_ || !other.custom_) return custom_ == other.custom_;
    return custom_->identity() == other.custom_->identity();
  }
  ticks now() const noexcept { return custom_ ? to_ticks(custom_->now()) : precise_now(); }

  /// Users' deadlines are on `steady_clock`, whichever clock the pool reads.
  ticks from_user(ticks t) const noexcept { return custom_ ? shift(t, custom_->lead()) : t; }
  time_point to_user(ticks t) const noexcept {
    return to_time_point(custom_ ? shift(t, -custom_->lead()) : t);
  }

  /// Blocks until `signal` is sent, and returns true, or until `deadline`, and returns false.
  LENDPOOL_NOINLINE bool sleep(wakeup& signal, ticks deadline) const noexcept {
    return custom_ ? custom_->sleep(signal, deadline) : signal.wait_until(deadline);
  }
  LENDPOOL_NOINLINE void wake(wakeup& signal) const noexcept {
    custom_ ? custom_->wake(signal) : signal.send();
  }
  /// +1 before a thread is started, and -1 when it ends or fails to start.
  void expect_threads(int more) const noexcept {
    if (custom_) custom_->expect_threads(more);
  }
  void enter_thread() const noexcept {
    if (custom_) custom_->enter_thread();
  }

 private:
  static ticks shift(ticks t, ticks by) noexcept {
    if (by >= 0 || t == forever) return after(t, by);
    return t < long_ago - by ? long_ago : t + by;
  }

  time_source* custom_;
};

}  // namespace detail

/// A chrono clock for `options::clock`, such as one that goes on while the machine sleeps.
template <steady Clock>
std::shared_ptr<time_source> use_clock() {
  return std::make_shared<detail::chrono_source<Clock>>();
}

}  // namespace lendpool
