// Making a future from a shared state, and taking the state out again.
#pragma once

#include "state.hpp"

namespace lendpool {
template <future_value T>
class future;
}

namespace lendpool::detail {

struct future_access {
  template <class T>
  static future<T> adopt(future_state<T>* state) noexcept {
    return future<T>{state_ptr<T>{state}};
  }
  /// Leaves `f` empty. If `f` was ready from the start, and so has no state, this allocates one.
  template <class T>
  static state_ptr<T> take_state(future<T>& f) {
    return f.take_state();
  }
};

/// The future of a new state. It takes over the consumer's reference.
template <class T>
future<T> future_of(future_state<T>* state) noexcept {
  return future_access::adopt(state);
}

}  // namespace lendpool::detail
