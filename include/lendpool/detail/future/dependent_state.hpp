// A shared state that waits for another.
#pragma once

#include <mutex>
#include <vector>

#include "../support/spin_lock.hpp"
#include "state.hpp"

namespace lendpool::detail {

/// A state that waits for one other state at a time, its source. It records which, so that a
/// waiting worker can follow the chain to a task that it can run.
template <class T>
class dependent_state : public future_state<T> {
 public:
  /// `source` may be null. Otherwise the caller must keep it alive until the next call.
  void set_source(future_core* source) noexcept {
    const std::lock_guard lock{lock_};
    source_ = source;
  }

 protected:
  bool list_sources(std::vector<state_ref>& out) override {
    const std::lock_guard lock{lock_};
    if (source_) out.push_back(new_reference(*source_));
    return true;
  }

 private:
  /// Keeps `source_` from being freed while `list_sources` adds a reference to it.
  spin_lock lock_;
  future_core* source_ = nullptr;
};

}  // namespace lendpool::detail
