// The shared state behind `then`, `handle` and the other continuations.
#pragma once

#include <utility>

#include "call_state.hpp"

namespace lendpool::detail {

/// Calls `F` with the outcome of another future.
template <class T, class F>
class continuation final : public call_state<F, outcome<T>> {
  using base = call_state<F, outcome<T>>;

 public:
  /// Uses up `source`, and returns the future of the call's result.
  static auto attach(future<T>& source, F f) {
    state_ptr<T> input = future_access::take_state(source);
    auto* self = new continuation{std::move(input), std::move(f)};
    auto result = detail::future_of(self);
    self->set_source(self->input_.get());
    self->input_->subscribe(*self);
    return result;
  }

 private:
  continuation(state_ptr<T> input, F f) : base(std::move(f)), input_(std::move(input)) {}

  /// Called when the input is ready. If the function returns a future, it is called a second time
  /// when that future is ready.
  void on_ready() noexcept override {
    if (std::exchange(called_, true)) {
      input_.reset();
      return base::on_ready();
    }
    this->set_source(nullptr);
    // A function that returns a future may be a coroutine, which can refer to the input until it
    // ends. So in that case the input is kept until the second call.
    const auto drop_input = [this](bool failed) {
      if (failed || !is_future<returned<F&, outcome<T>>>) input_.reset();
    };
    this->call(drop_input, std::move(input_->result()));
  }

  state_ptr<T> input_;
  bool called_ = false;
};

}  // namespace lendpool::detail
