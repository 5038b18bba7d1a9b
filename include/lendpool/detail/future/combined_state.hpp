// The shared state behind `when_all` and `when_any`.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "access.hpp"

namespace lendpool::detail {

/// The consumer's reference to a state of any value type.
using any_state_ptr = std::unique_ptr<future_core, abandon_state>;
using input_states = std::vector<any_state_ptr>;

/// The outcome of an input that is ready, and whose value type is `T`.
template <class T>
outcome<T>& result_of(const any_state_ptr& input) noexcept {
  return static_cast<future_state<T>&>(*input).result();
}

/// The first fault among the inputs, in their order, or an empty fault if all have values.
template <class... T>
fault first_fault(const input_states& inputs) noexcept {
  fault found;
  [[maybe_unused]] std::size_t i = 0;
  static_cast<void>(((found = result_of<T>(inputs[i++]).error()) || ...));
  return found;
}

/// A state that completes when one, or all, of several input states are ready. If its own future is
/// destroyed first, it abandons the inputs.
template <class T>
class combined_state final : public future_state<T> {
 public:
  /// Makes the outcome. With `until::any`, `first` is the index of the input that was ready first.
  using collector = outcome<T> (*)(input_states& inputs, std::size_t first);
  enum class until { any, all };

  static future<T> start(input_states inputs, until goal, collector collect) {
    LENDPOOL_ASSERT(goal == until::all || !inputs.empty(), "waiting for any input needs an input");
    auto* self = new combined_state{std::move(inputs), goal, collect};
    future<T> result = detail::future_of<T>(self);
    for (std::size_t i = 0; i < self->listeners_.size(); ++i) {
      self->listeners_[i].owner = self;
      self->retain();
      if (!self->inputs_[i]->listen(self->listeners_[i])) self->listeners_[i].on_ready();
    }
    self->count_down();
    return result;
  }

 private:
  /// Listens to the input that has the same index. It holds a reference to `owner` meanwhile.
  struct input_listener final : listener {
    void on_ready() noexcept override {
      owner->on_input_ready(static_cast<std::size_t>(this - owner->listeners_.data()));
    }
    combined_state* owner = nullptr;
  };

  combined_state(input_states inputs, until goal, collector collect)
      : inputs_(std::move(inputs)),
        listeners_(inputs_.size()),
        collect_(collect),
        goal_(goal),
        missing_(1 + (goal == until::all ? inputs_.size() : 1)) {}

  void on_input_ready(std::size_t index) noexcept {
    std::size_t none = unlimited;
    if (goal_ == until::all ||
        first_.compare_exchange_strong(none, index, std::memory_order_relaxed)) {
      count_down();
    }
    this->release();
  }

  void count_down() noexcept {
    if (missing_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    finish([&](input_states& inputs) {
      return collect_(inputs, first_.load(std::memory_order_relaxed));
    });
  }

  void on_abandoned() noexcept override {
    finish([](input_states& /*inputs*/) { return fault{}; });
  }

  /// The first call completes the state with `make(inputs)`, and abandons the inputs that are not
  /// ready. Later calls do nothing.
  template <class Make>
  void finish(Make make) noexcept {
    input_states inputs;
    {
      const std::lock_guard lock{mutex_};
      if (std::exchange(finished_, true)) return;
      inputs.swap(inputs_);
    }
    this->store([&] { return make(inputs); });
    for (const any_state_ptr& input : inputs) {
      if (input->withdraw()) this->release();
    }
    inputs.clear();
    this->publish();
  }

  bool is_race() const noexcept override { return goal_ == until::any && listeners_.size() > 1; }

  bool list_sources(std::vector<state_ref>& out) override {
    const std::lock_guard lock{mutex_};
    for (const any_state_ptr& input : inputs_) {
      if (!input->ready()) out.push_back(new_reference(*input));
    }
    return true;
  }

  /// Guards `finished_` and `inputs_`, once `start` has returned.
  std::mutex mutex_;
  bool finished_ = false;
  input_states inputs_;
  std::vector<input_listener> listeners_;
  const collector collect_;
  const until goal_;
  /// The inputs that must still become ready, plus one until `start` has registered every listener.
  atomic<std::size_t> missing_;
  /// The index of the input that was ready first, or `unlimited`. Only `until::any` sets it.
  atomic<std::size_t> first_{unlimited};
};

/// Uses up the futures.
template <class T>
input_states states_of(std::vector<future<T>>& futures) {
  input_states inputs;
  inputs.reserve(futures.size());
  for (future<T>& f : futures) inputs.emplace_back(future_access::take_state(f));
  return inputs;
}

}  // namespace lendpool::detail
