// Time and count limits that cannot overflow.
#pragma once

#include "detail/platform/compiler.hpp"

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace lendpool {

/// No limit on a count.
inline constexpr std::size_t unlimited = SIZE_MAX;

/// An instant on `steady_clock`, or on a pool's manual clock.
using time_point = std::chrono::time_point<std::chrono::steady_clock, std::chrono::nanoseconds>;

/// A span of time in nanoseconds. Any chrono duration converts to it: fractions round up, what is
/// too long to count (292 years) becomes `never`, and NaN becomes negative.
class duration {
 public:
  /// Zero.
  constexpr duration() noexcept = default;

  /// Converts any chrono duration, without overflow.
  template <class Rep, class Period>
  constexpr duration(std::chrono::duration<Rep, Period> span) noexcept : count_(saturate(span)) {}

  /// The span as a chrono duration. `never` is the longest that there is.
  constexpr std::chrono::nanoseconds to_chrono() const noexcept {
    return std::chrono::nanoseconds{count_};
  }
  /// The span as a number.
  constexpr std::int64_t nanoseconds() const noexcept { return count_; }

  /// Whether the spans are equally long.
  friend constexpr bool operator==(duration, duration) noexcept = default;
  /// Orders spans by length. `never` is the longest.
  friend constexpr std::strong_ordering operator<=>(duration a, duration b) noexcept {
    return a.count_ <=> b.count_;
  }

 private:
  template <class Rep, class Period>
  static constexpr std::int64_t saturate(std::chrono::duration<Rep, Period> span) noexcept {
    constexpr long double per_tick = 1e9L * Period::num / Period::den;
    if constexpr (std::is_integral_v<Rep> && std::is_signed_v<Rep> && Period::num == 1 &&
                  1'000'000'000 % Period::den == 0) {
      constexpr std::int64_t factor = 1'000'000'000 / Period::den;
      if (span.count() > INT64_MAX / factor) return INT64_MAX;
      if (span.count() < -INT64_MAX / factor) return -INT64_MAX;
      return static_cast<std::int64_t>(span.count()) * factor;
    } else {
      const long double exact = static_cast<long double>(span.count()) * per_tick;
      if (exact >= static_cast<long double>(INT64_MAX)) return INT64_MAX;
      if (!(exact > -static_cast<long double>(INT64_MAX))) return -INT64_MAX;
      const auto whole = static_cast<std::int64_t>(exact);
      return static_cast<long double>(whole) < exact ? whole + 1 : whole;
    }
  }

  std::int64_t count_ = 0;
};

/// No limit on a time.
inline constexpr duration never = std::chrono::nanoseconds{INT64_MAX};

/// A chrono clock that never jumps. Deadlines on any other clock are refused.
template <class Clock>
concept steady = Clock::is_steady;

namespace detail {

/// Nanoseconds: a span, or an instant on the pool's clock.
using ticks = std::int64_t;
inline constexpr ticks forever = INT64_MAX;
inline constexpr ticks long_ago = -INT64_MAX;
inline constexpr ticks millisecond = 1'000'000;
inline constexpr ticks second = 1'000 * millisecond;

/// `from + span`, saturating at `forever`. A negative span counts as none.
constexpr ticks after(ticks from, ticks span) noexcept {
  if (span <= 0) return from;
  return span == forever || from > forever - span ? forever : from + span;
}

constexpr ticks to_ticks(time_point t) noexcept { return t.time_since_epoch().count(); }
constexpr time_point to_time_point(ticks t) noexcept {
  return time_point{std::chrono::nanoseconds{t}};
}
constexpr duration to_duration(ticks t) noexcept { return std::chrono::nanoseconds{t}; }

/// `have - over`, or zero if that would be negative.
constexpr std::size_t surplus(std::size_t have, std::size_t over) noexcept {
  return have > over ? have - over : 0;
}

}  // namespace detail
}  // namespace lendpool
