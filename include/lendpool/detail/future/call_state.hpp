// A shared state that a function call completes: the base of tasks and continuations.
#pragma once

#include <exception>
#include <optional>
#include <utility>

#include "call_result.hpp"
#include "dependent_state.hpp"

namespace lendpool::detail {

/// Completes with the result of one call of `F`. If the call returns a future, the state completes
/// when that future does. The function is destroyed just before the state completes, and no sooner,
/// because a coroutine lambda's captures live in the function.
template <class F, class... Args>
class call_state : public dependent_state<value_of_call<F&, Args...>>, protected listener {
 public:
  using value_type = value_of_call<F&, Args...>;

  explicit call_state(F f) : function_(std::in_place, std::move(f)) {}

  /// Fails the state without calling the function.
  void skip(fault why) noexcept {
    function_.reset();
    this->fail(std::move(why));
  }

 protected:
  /// Calls the function, then `before_completing(failed)`, and then completes. Completing may free
  /// the state, so `before_completing` is the last chance to touch it.
  template <class Callback>
  void call(Callback before_completing, Args&&... args) noexcept {
    LENDPOOL_ASSERT(function_.has_value(), "a function is called or skipped once");
    const auto invoke = [&] {
      return detail::call_for<value_type>(*function_, std::move(args)...);
    };
    if constexpr (is_future<returned<F&, Args...>>) {
      std::exception_ptr thrown = thrown_by([&] {
        future<value_type> inner = invoke();
        inner_ = future_access::take_state(inner);
      });
      before_completing(thrown != nullptr);
      if (thrown) return skip(std::exchange(thrown, nullptr));
      this->set_source(inner_.get());
      inner_->subscribe(*this);
    } else {
      this->store(invoke);
      before_completing(!this->result());
      finish();
    }
  }

  /// Called when the future that the function returned is ready.
  void on_ready() noexcept override {
    this->set_source(nullptr);
    this->store([&]() -> outcome<value_type>&& { return std::move(inner_->result()); });
    inner_.reset();
    finish();
  }

 private:
  void finish() noexcept {
    function_.reset();
    this->publish();
  }

  std::optional<F> function_;
  /// The state of the future that the function returned, if it returned one.
  state_ptr<value_type> inner_;
};

/// The callable that an executor is given. Calling it calls `State::run`, and destroying it
/// uncalled calls `State::drop`, so the future completes either way.
template <class State>
class call_handle {
 public:
  using is_lendpool_relocatable = void;

  explicit call_handle(State* state) noexcept : state_(state) {}
  call_handle(call_handle&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  call_handle& operator=(call_handle&&) = delete;
  ~call_handle() {
    if (state_) state_->drop();
  }
  void operator()() noexcept {
    if (state_) std::exchange(state_, nullptr)->run();
  }

 private:
  State* state_;
};

}  // namespace lendpool::detail
