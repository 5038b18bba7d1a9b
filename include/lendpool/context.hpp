// What a hook is told about its time.
#pragma once

#include <stop_token>
#include <utility>

#include "detail/platform/compiler.hpp"
#include "duration.hpp"

namespace lendpool {

/// The optional last parameter of every hook. C++ cannot interrupt a hook, so one that can block
/// should give up by `deadline()`, and when the token asks.
class context {
 public:
  /// No deadline, and no token.
  context() noexcept = default;
  /// For calling a hook yourself, as in a test.
  explicit context(time_point deadline, std::stop_token stop = {}) noexcept
      : deadline_(deadline), stop_(std::move(stop)) {}

  /// When the hook should have returned, on `steady_clock` or on the pool's manual clock.
  time_point deadline() const noexcept { return deadline_; }
  /// For `create` and `probe`: fires at the deadline, and when the pool closes.
  std::stop_token stop_token() const noexcept { return stop_; }

 private:
  time_point deadline_ = detail::to_time_point(detail::forever);
  std::stop_token stop_;
};

namespace detail {

// GCC 12 takes a local std::stop_source for uninitialised, unless its constructor is inlined.
LENDPOOL_NOINLINE inline std::stop_source new_stop_source() { return {}; }

}  // namespace detail
}  // namespace lendpool
