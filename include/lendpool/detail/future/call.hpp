// States that a function completes: tasks and continuations.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "state.hpp"

namespace lendpool {
template <future_value T>
class future;
}

namespace lendpool::detail {

template <class R>
struct unwrapped {
  using type = R;
};
template <class T>
struct unwrapped<future<T>> {
  using type = T;
};
template <class T>
struct unwrapped<outcome<T>> {
  using type = T;
};

template <class F, class... Args>
using returned = std::remove_cvref_t<std::invoke_result_t<F, Args...>>;
/// The value of the future that stands for a call: a returned future or outcome is flattened.
template <class F, class... Args>
using value_of_call = typename unwrapped<returned<F, Args...>>::type;

template <class R>
inline constexpr bool is_future = false;
template <class T>
inline constexpr bool is_future<future<T>> = true;

/// Calls `f`, and gives a future<T> if it does, and otherwise an outcome<T>.
template <class T, class F, class... Args>
auto call_for(F& f, Args&&... args) {
  if constexpr (is_future<returned<F&, Args...>>) {
    return std::invoke(f, std::forward<Args>(args)...);
  } else if constexpr (std::is_void_v<returned<F&, Args...>>) {
    std::invoke(f, std::forward<Args>(args)...);
    return outcome<T>{};
  } else {
    return outcome<T>(std::invoke(f, std::forward<Args>(args)...));
  }
}

struct future_access {
  template <class T>
  static future<T> adopt(future_state<T>* state) noexcept {
    return future<T>{state_ptr<T>{state}};
  }
  /// Gives a value that was ready from the start a state too.
  template <class T>
  static state_ptr<T> take_state(future<T>& f) {
    return f.take_state();
  }
};

/// The future of a new state.
template <class T>
future<T> future_of(future_state<T>* state) noexcept {
  return future_access::adopt(state);
}

/// A state that waits for one other at a time, and can tell a waiting thread which.
template <class T>
class follower : public future_state<T> {
 public:
  /// `source` stays alive until the next call.
  void follow(future_core* source) noexcept {
    const std::lock_guard lock{mutex_};
    source_ = source;
  }

 protected:
  bool list_sources(std::vector<state_ref>& out) override {
    const std::lock_guard lock{mutex_};
    if (source_) out.push_back(source_->share());
    return true;
  }

 private:
  std::mutex mutex_;
  future_core* source_ = nullptr;
};

/// Completes with the result of one call of `F`. The function is destroyed just before that, and no
/// sooner, because a coroutine lambda's captures live in it.
template <class F, class... Args>
class call_state : public follower<value_of_call<F&, Args...>>, protected listener {
 public:
  using value_type = value_of_call<F&, Args...>;

  explicit call_state(F f) : function_(std::in_place, std::move(f)) {}

  /// Completes without the call.
  void skip(fault why) noexcept {
    function_.reset();
    this->fail(std::move(why));
  }

 protected:
  /// `before_completing` learns whether the call failed, while the state is sure to be alive.
  template <class Note>
  void call(Note before_completing, Args&&... args) noexcept {
    const auto invoke = [&] { return call_for<value_type>(*function_, std::move(args)...); };
    if constexpr (is_future<returned<F&, Args...>>) {
      std::exception_ptr thrown = thrown_by([&] {
        future<value_type> inner = invoke();
        inner_ = future_access::take_state(inner);
      });
      before_completing(thrown != nullptr);
      if (thrown) return skip(std::exchange(thrown, nullptr));
      this->follow(inner_.get());
      inner_->subscribe(*this);
    } else {
      this->store(invoke);
      before_completing(!this->result());
      finish();
    }
  }

  /// The future that the call returned is ready.
  void on_ready() noexcept override {
    this->follow(nullptr);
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
  state_ptr<value_type> inner_;
};

/// Calls `F` with the outcome of another future.
template <class T, class F>
class continuation final : public call_state<F, outcome<T>> {
  using base = call_state<F, outcome<T>>;

 public:
  static auto attach(future<T>& source, F f) {
    state_ptr<T> input = future_access::take_state(source);
    auto* self = new continuation{std::move(input), std::move(f)};
    auto result = future_of(self);
    self->follow(self->input_.get());
    self->input_->subscribe(*self);
    return result;
  }

 private:
  continuation(state_ptr<T> input, F f) : base(std::move(f)), input_(std::move(input)) {}

  void on_ready() noexcept override {
    if (std::exchange(called_, true)) {
      input_.reset();
      return base::on_ready();
    }
    this->follow(nullptr);
    // A coroutine may hold a reference to the value until it ends.
    const auto drop_input = [this](bool failed) {
      if (failed || !is_future<returned<F&, outcome<T>>>) input_.reset();
    };
    this->call(drop_input, std::move(input_->result()));
  }

  state_ptr<T> input_;
  bool called_ = false;
};

/// The callable that an executor is given. Whether it is run or dropped, the future completes.
template <class State>
class runner {
 public:
  using is_lendpool_relocatable = void;

  explicit runner(State* state) noexcept : state_(state) {}
  runner(runner&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  runner& operator=(runner&&) = delete;
  ~runner() {
    if (state_) state_->drop();
  }
  void operator()() noexcept {
    if (state_) std::exchange(state_, nullptr)->run();
  }

 private:
  State* state_;
};

}  // namespace lendpool::detail
