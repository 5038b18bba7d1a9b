// The producer's side of a future.
#pragma once

#include <concepts>
#include <memory>
#include <utility>

#include "future.hpp"

namespace lendpool {

/// Completes one future, once. It is move-only, and for one thread at a time. If it is destroyed or
/// assigned to before it has a result, its future fails with `task_errc::abandoned`.
template <future_value T>
class promise {
 public:
  /// Allocates the state that the promise shares with its future.
  promise() : state_(new detail::future_state<T>), future_(state_.get()) {}

  /// The future, which may be taken before or after the result is set. Throws `std::logic_error`
  /// on a second call.
  future<T> get_future() {
    if (!future_) detail::misuse("this promise has given its future, or was moved from");
    return detail::future_of(future_.release());
  }

  /// Completes the future with a value made from `args`, or with what making the value throws. The
  /// future's continuation runs on the calling thread. Throws `std::logic_error` if a result was
  /// set before.
  template <class... Args>
  requires std::constructible_from<detail::stored<T>, Args...>
  void set_value(Args&&... args) {
    take_state()->complete_with([&] { return detail::stored<T>(std::forward<Args>(args)...); });
  }
  /// Like `set_value`, but fails the future with `error`.
  void set_error(fault error) { take_state()->fail(std::move(error)); }

 private:
  struct fail_as_abandoned {
    void operator()(detail::future_state<T>* state) const noexcept {
      state->fail(task_error{task_errc::abandoned});
    }
  };

  detail::future_state<T>* take_state() {
    if (!state_) detail::misuse("this promise has its result already, or was moved from");
    return state_.release();
  }

  /// The producer's reference, until a result is set.
  std::unique_ptr<detail::future_state<T>, fail_as_abandoned> state_;
  /// The consumer's reference, until `get_future`.
  detail::state_ptr<T> future_;
};

}  // namespace lendpool
