// A result that comes later.
#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "../detail/future/continuation.hpp"
#include "../detail/future/coroutine.hpp"
#include "../detail/future/run_on.hpp"
#include "../detail/future/wait.hpp"
#include "../executor.hpp"
#include "../outcome.hpp"

namespace lendpool {

/// A `T` or a fault, now or later. A future is move-only, and is for one thread at a time.
///
/// `get`, `try_get`, `co_await` and every continuation use the future up. After that it is not
/// `valid()`, and waiting for it or using it again throws `std::logic_error`.
///
/// Destroying a future does not wait, and does not stop a task or a continuation.
template <future_value T>
class future {
  using stored_type = detail::stored<T>;

 public:
  /// What `get` returns.
  using value_type = T;
  /// Lets a coroutine return a future. The coroutine starts at once.
  using promise_type = detail::coroutine_promise<T>;

  /// A future that is not `valid()`.
  future() noexcept = default;
  /// A ready future, whose value is made from `args`. The future allocates nothing.
  template <class... Args>
  requires std::constructible_from<stored_type, Args...>
  explicit future(std::in_place_t /*tag*/, Args&&... args)
      : value_(std::in_place, std::forward<Args>(args)...) {}
  /// A ready future that has failed with `error`.
  explicit future(fault error) : state_(new detail::future_state<T>) {
    state_->fail(std::move(error));
  }
  /// Moving leaves `other` not `valid()`.
  future(future&& other) noexcept(std::is_nothrow_move_constructible_v<stored_type>) {
    take(other);
  }
  /// Drops this future's result, and leaves `other` not `valid()`.
  future& operator=(future&& other) noexcept(std::is_nothrow_move_constructible_v<stored_type>) {
    if (this != &other) take(other);
    return *this;
  }

  /// Whether the future has a result, or will have one. False once it is used up or moved from.
  bool valid() const noexcept { return value_ || state_; }
  /// Whether `get` would return or throw without waiting. False if the future is not `valid()`.
  bool ready() const noexcept { return value_ || (state_ && state_->ready()); }

  /// Blocks until the future is ready. On a thread pool's worker, it meanwhile runs the submitted
  /// tasks of that pool that the future depends on.
  void wait() {
    if (!ready()) detail::wait_until_ready(state());
  }
  /// Blocks for at most `timeout`, and returns whether the future is ready. It runs no task.
  bool wait_for(duration timeout) {
    return ready() || detail::wait_until_ready(
                          state(), detail::after(detail::precise_now(), timeout.nanoseconds()));
  }
  /// Like `wait_for`, with a deadline on any steady clock.
  template <steady Clock, class Duration>
  bool wait_until(std::chrono::time_point<Clock, Duration> deadline) {
    return wait_for(detail::to_duration(detail::time_left(deadline)));
  }

  /// Waits as `wait` does, and then returns the value or throws the error.
  LENDPOOL_INLINE T get() {
    if (!value_) return get_from_state();
    const reset_on_exit used{value_};
    if constexpr (!std::is_void_v<T>) return std::move(*value_);
  }
  /// Like `get`, but returns the error instead of throwing it.
  outcome<T> try_get() {
    if (!value_) return std::move(take_ready_state()->result());
    const reset_on_exit used{value_};
    return std::move(*value_);
  }

  /// Gives the value or throws the error. The coroutine resumes on the thread that completes the
  /// future, and is not suspended if the future is ready.
  detail::awaiter<T, false> operator co_await() noexcept {
    return detail::awaiter<T, false>{*this};
  }
  /// `co_await f.as_outcome()` gives the error instead of throwing it.
  detail::awaiter<T, true> as_outcome() noexcept { return detail::awaiter<T, true>{*this}; }

  // A continuation runs on the thread that completes this future, or at once if the future is
  // ready. Each of the members below returns a future of what `f` returns or throws. If `f` returns
  // a `future<U>` or an `outcome<U>`, the result is a `future<U>`. A null `f` throws
  // `std::logic_error`.

  /// Calls `f(outcome<T>)`, on success and on failure.
  template <detail::callable_with<outcome<T>> F>
  auto handle(F f) {
    detail::require_callable(f);
    return detail::continuation<T, F>::attach(*this, std::move(f));
  }

  /// Calls `f(value)`. On failure, `f` is not called, and the new future gets the fault.
  template <detail::callable_with<T> F>
  auto then(F f) {
    detail::require_callable(f);
    return handle([f = std::move(f)](outcome<T>&& in) mutable {
      auto call = [&]() -> decltype(auto) { return detail::pass_value<T>(f, std::move(*in)); };
      using value = detail::value_of_call<decltype(call)&>;
      using result = decltype(detail::call_for<value>(call));
      return in ? detail::call_for<value>(call) : result{in.error()};
    });
  }

  /// Like `then(f)`, but calls `f` on `where`. The executor is copied if it is a temporary, and
  /// must otherwise outlive the call. If it refuses or drops the call, the new future fails.
  template <executor E, detail::callable_with<T> F>
  auto then(E&& where, F f) {
    detail::require_callable(f);
    return handle([on = detail::executor_holder<E>{std::forward<E>(where)},
                   f = std::move(f)](outcome<T>&& in) mutable {
      const fault error = in.error();
      auto call = [f = std::move(f), in = std::move(in)]() mutable {
        return detail::pass_value<T>(f, std::move(*in));
      };
      using result = future<detail::value_of_call<decltype(call)&>>;
      return error ? result{error} : detail::run_on(on.where, std::move(call));
    });
  }

  /// Replaces a fault by what `f` returns, and passes a value on. `f` takes a `fault` or a
  /// `std::exception_ptr`.
  template <detail::callable_with<fault> F>
  future recover(F f) {
    detail::require_callable(f);
    return handle([f = std::move(f)](outcome<T>&& in) mutable {
      if constexpr (detail::is_future<detail::returned<F&, fault>>) {
        return in ? future{std::in_place, std::move(*in)} : std::invoke(f, fault{in.error()});
      } else {
        return in ? std::move(in) : detail::call_for<T>(f, fault{in.error()});
      }
    });
  }

  /// On success, calls `f` with a reference to the value. Passes the outcome on, unless `f` throws.
  template <detail::callable_with<T, stored_type&> F>
  future on_success(F f) {
    detail::require_callable(f);
    return handle([f = std::move(f)](outcome<T>&& in) mutable {
      if (in) detail::pass_value<T>(f, *in);
      return std::move(in);
    });
  }
  /// On failure, calls `f` with the fault. Passes the outcome on, unless `f` throws.
  template <detail::callable_with<fault> F>
  future on_failure(F f) {
    detail::require_callable(f);
    return handle([f = std::move(f)](outcome<T>&& in) mutable {
      if (!in) std::invoke(f, fault{in.error()});
      return std::move(in);
    });
  }

 private:
  friend detail::future_access;

  /// Empties the future after its value has been moved into the return value.
  struct reset_on_exit {
    std::optional<stored_type>& value;
    ~reset_on_exit() { value.reset(); }
  };

  explicit future(detail::state_ptr<T> state) noexcept : state_(std::move(state)) {}

  void take(future& other) {
    state_ = std::move(other.state_);
    if (!other.value_) return value_.reset();
    value_.emplace(std::move(*other.value_));
    other.value_.reset();
  }
  void require_state() const {
    if (!state_) detail::misuse("this future is empty: it was used up, moved from or never set");
  }
  detail::future_state<T>& state() const {
    require_state();
    return *state_;
  }
  detail::state_ptr<T> take_ready_state() {
    wait();
    return std::move(state_);
  }
  LENDPOOL_NOINLINE T get_from_state() { return std::move(take_ready_state()->result()).value(); }
  detail::state_ptr<T> take_state() {
    if (value_) {
      state_.reset(new detail::future_state<T>);
      state_->complete_with([&] { return try_get(); });
    }
    require_state();
    return std::move(state_);
  }

  // At most one of these is set. A future that was ready from the start has no state.
  detail::state_ptr<T> state_;
  std::optional<stored_type> value_;
};

/// A ready future that holds `value`. The future allocates nothing.
template <class T>
requires future_value<std::decay_t<T>> future<std::decay_t<T>> make_ready_future(T&& value) {
  return future<std::decay_t<T>>{std::in_place, std::forward<T>(value)};
}
/// A ready `future<void>`.
inline future<void> make_ready_future() { return future<void>{std::in_place}; }

/// A ready future that has failed with `error`.
template <future_value T>
future<T> make_failed_future(fault error) {
  return future<T>{std::move(error)};
}

}  // namespace lendpool
