// How long an acquire may take.
#pragma once

#include <chrono>
#include <cstdint>

#include "clock.hpp"
#include "duration.hpp"

namespace lendpool {
namespace detail {

enum class limit_kind : std::uint8_t {
  timeout,
  deadline,
  usual,    ///< The pool's `acquire_timeout`.
  no_wait,  ///< As in `try_acquire()`.
};

struct limit_parts {
  limit_kind kind = limit_kind::timeout;
  /// The timeout, or the deadline on `steady_clock`.
  ticks amount = 0;
};

}  // namespace detail

/// A parameter that takes a timeout or a deadline. You never need to name it.
class time_limit {
 public:
  /// A timeout, counted from the start of the call. It may be `never`.
  constexpr time_limit(duration timeout) noexcept : parts_{.amount = timeout.nanoseconds()} {}
  /// The same, from any chrono duration.
  template <class Rep, class Period>
  constexpr time_limit(std::chrono::duration<Rep, Period> timeout) noexcept
      : time_limit(duration{timeout}) {}

  /// A deadline on `steady_clock`, or on the pool's manual clock.
  template <class Duration>
  constexpr time_limit(std::chrono::time_point<std::chrono::steady_clock, Duration> at) noexcept
      : parts_{detail::limit_kind::deadline, duration{at.time_since_epoch()}.nanoseconds()} {}
  /// A deadline on another steady clock, which is read once.
  template <steady Clock, class Duration>
  time_limit(std::chrono::time_point<Clock, Duration> at) noexcept
      : parts_{.amount = detail::time_left(at)} {}

  /// For the library's own use.
  constexpr explicit time_limit(detail::limit_kind kind) noexcept : parts_{kind} {}

 private:
  friend constexpr detail::limit_parts parts_of(time_limit limit) noexcept { return limit.parts_; }

  detail::limit_parts parts_;
};

namespace detail {
inline constexpr time_limit usual_limit{limit_kind::usual};
inline constexpr time_limit no_wait{limit_kind::no_wait};
}  // namespace detail

}  // namespace lendpool
