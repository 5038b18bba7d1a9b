// Finding and running the queued tasks that a future depends on.
#pragma once

#include <utility>
#include <vector>

#include "state.hpp"

namespace lendpool::detail {

/// One depth-first walk over the states that a future waits for, directly or through other
/// futures. It is the only place where a waiting thread chooses tasks to run.
class dependency_walk {
 public:
  struct result {
    bool ran_a_task;
    /// Whether a later walk could find a task that this one did not.
    bool may_find_more;
  };

  /// Runs each task that `goal` depends on and that is queued in the pool of `worker`.
  static result run_tasks(future_core& goal, worker_context& worker) {
    dependency_walk walk{worker};
    const bool may_find_more = walk.from(goal);
    return {walk.ran_a_task_, may_find_more};
  }

 private:
  struct frame {
    state_ref state;
    bool visited = false;
  };

  explicit dependency_walk(worker_context& worker) noexcept : worker_(worker) {}

  /// Returns whether a later walk could find more.
  bool from(future_core& goal) {
    // A state whose source has just become ready may have a new source, so it is visited again.
    for (bool source_completed = true; source_completed;) {
      if (!visit(goal)) return false;
      source_completed = false;
      while (!stack_.empty() && !goal.ready()) {
        future_core& state = *stack_.back().state;
        if (!state.ready() && (!std::exchange(stack_.back().visited, true) || source_completed)) {
          source_completed = false;
          visit(state);
        } else {
          source_completed = state.ready();
          stack_.pop_back();
        }
      }
    }
    return true;
  }

  /// Runs the task of `state` if it can, and pushes the sources that are not ready, with the first
  /// on top. Returns whether `state` is pending and may have sources, now or later.
  bool visit(future_core& state) {
    if (state.run_on_waiter(worker_)) {
      ran_a_task_ = true;
      future_core::run_postponed();
    }
    const bool may_have_sources = !state.ready() && state.list_sources(sources_);
    for (; !sources_.empty(); sources_.pop_back()) {
      if (!sources_.back()->ready()) stack_.push_back({std::move(sources_.back())});
    }
    return may_have_sources;
  }

  worker_context& worker_;
  /// An explicit stack, because a chain of futures can be of any length.
  std::vector<frame> stack_;
  /// Scratch space for `visit`.
  std::vector<state_ref> sources_;
  bool ran_a_task_ = false;
};

}  // namespace lendpool::detail
