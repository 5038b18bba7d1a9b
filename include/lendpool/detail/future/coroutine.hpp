// Awaiting a future, and returning one from a coroutine.
#pragma once

#include <concepts>
#include <coroutine>
#include <exception>
#include <utility>

#include "access.hpp"
#include "dependent_state.hpp"

namespace lendpool::detail {

/// The state of a coroutine's future. Storing and publishing are separate steps, because the
/// coroutine's frame is destroyed between them.
template <class T>
class coroutine_state final : public dependent_state<T> {
 public:
  using dependent_state<T>::publish;
  using dependent_state<T>::store;
};

/// The part of the promise type that is the same for `void` and for values. The coroutine starts at
/// once. If it is destroyed before it ends, its future fails with `abandoned`.
template <class T>
class coroutine_promise_base {
 public:
  coroutine_promise_base() = default;
  coroutine_promise_base(const coroutine_promise_base&) = delete;
  coroutine_promise_base& operator=(const coroutine_promise_base&) = delete;
  ~coroutine_promise_base() {
    if (state_) state_->fail(task_error{task_errc::abandoned});
  }

  future<T> get_return_object() noexcept { return detail::future_of<T>(state_); }
  std::suspend_never initial_suspend() const noexcept { return {}; }
  auto final_suspend() noexcept { return final_awaiter{{}, std::exchange(state_, nullptr)}; }
  void unhandled_exception() noexcept {
    state_->store([] { return fault{std::current_exception()}; });
  }

  /// Records which state the coroutine is suspended on, for workers that wait for its future.
  void set_awaited(future_core* source) noexcept { state_->set_source(source); }

 protected:
  coroutine_state<T>* state_ = new coroutine_state<T>;

 private:
  /// Destroys the frame before it publishes, so that a thread which sees the result can rely on
  /// the coroutine's parameters having been destroyed.
  struct final_awaiter : std::suspend_always {
    coroutine_state<T>* state;
    void await_suspend(std::coroutine_handle<> frame) const noexcept {
      coroutine_state<T>* finished = state;
      frame.destroy();
      finished->publish();
    }
  };
};

template <class T>
struct coroutine_promise : coroutine_promise_base<T> {
  template <std::convertible_to<T> U = T>
  void return_value(U&& value) noexcept {
    this->state_->store([&]() -> T { return std::forward<U>(value); });
  }
  void return_value(fault error) noexcept {
    this->state_->store([&] { return std::move(error); });
  }
};
template <>
struct coroutine_promise<void> : coroutine_promise_base<void> {
  void return_void() noexcept {
    state_->store([] { return outcome<void>{}; });
  }
};

/// Awaits a future. `co_await` gives the outcome if `AsOutcome` is true, and otherwise the value.
template <class T, bool AsOutcome>
class awaiter final : listener {
 public:
  explicit awaiter(future<T>& awaited) noexcept : future_(awaited) {}
  awaiter(const awaiter&) = delete;
  awaiter& operator=(const awaiter&) = delete;
  LENDPOOL_INLINE ~awaiter() {
    if (state_) [[unlikely]] {
      release_state();
    }
  }

  LENDPOOL_INLINE bool await_ready() const noexcept { return future_.ready(); }

  // Once `listen` has succeeded, another thread may resume the coroutine and destroy its frame.
  // This is not inlined, because some compilers would then keep its local variables in that frame.
  template <class Promise>
  LENDPOOL_NOINLINE bool await_suspend(std::coroutine_handle<Promise> frame) {
    state_ = future_access::take_state(future_).release();
    frame_ = frame.address();
    if constexpr (requires { frame.promise().set_awaited(state_); }) {
      frame.promise().set_awaited(state_);
      clear_awaited_ = [](void* address) {
        std::coroutine_handle<Promise>::from_address(address).promise().set_awaited(nullptr);
      };
    }
    return state_->listen(*this);
  }

  LENDPOOL_INLINE auto await_resume() {
    if constexpr (AsOutcome) {
      return state_ ? std::move(state_->result()) : future_.try_get();
    } else {
      return state_ ? std::move(state_->result()).value() : future_.get();
    }
  }

 private:
  void on_ready() noexcept override { std::coroutine_handle<>::from_address(frame_).resume(); }

  /// Lets go of the awaited state, whether the coroutine was resumed or is being destroyed.
  LENDPOOL_NOINLINE void release_state() noexcept {
    if (clear_awaited_) clear_awaited_(frame_);
    state_->withdraw();
    state_->abandon();
  }

  future<T>& future_;
  /// Taken from the future on suspension.
  future_state<T>* state_ = nullptr;
  void* frame_ = nullptr;
  /// Calls `set_awaited(nullptr)` on the promise. Null for coroutine types of other libraries.
  void (*clear_awaited_)(void* frame) = nullptr;
};

}  // namespace lendpool::detail
