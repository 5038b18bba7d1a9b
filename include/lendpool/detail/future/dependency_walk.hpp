// Finding and running the queued tasks that a future depends on.
#pragma once

#include <utility>
#include <vector>

#include "state.hpp"

namespace lendpool::detail {

/// One depth-first walk over the states that a future waits for, directly or through other
/// futures. It is the only place where a waiting thread chooses tasks to run.
///
/// A *contender* is a task on one side of a `when_any`. The walk runs none, because a waiter that
/// is inside a slow contender could not return when another side wins.
class dependency_walk {
 public:
  struct result {
    bool ran_a_task = false;
    /// Whether a later walk could find a task that this one did not.
    bool may_find_more = false;
    /// The first contender that is queued in the worker's pool, if any.
    state_ref contender;
    /// Whether some side of a race waits for anything else, such as a promise or a running task.
    bool race_is_under_way = false;
  };

  /// Runs each task that `goal` needs and that is queued in the pool of `worker`.
  static result run_tasks(future_core& goal, worker_context& worker) {
    dependency_walk walk{worker};
    walk.result_.may_find_more = walk.from(goal);
    return std::move(walk.result_);
  }

 private:
  struct frame {
    state_ref state;
    bool in_race;
    bool visited = false;
  };

  explicit dependency_walk(worker_context& worker) noexcept : worker_(worker) {}

  /// Returns whether a later walk could find more.
  bool from(future_core& goal) {
    // A state whose source has just become ready may have a new source, so it is visited again.
    for (bool source_completed = true; source_completed;) {
      if (!visit(goal, false)) return false;
      source_completed = false;
      while (!stack_.empty() && !goal.ready()) {
        future_core& state = *stack_.back().state;
        if (!state.ready() && (!std::exchange(stack_.back().visited, true) || source_completed)) {
          source_completed = false;
          visit(state, stack_.back().in_race);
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
  bool visit(future_core& state, bool in_race) {
    if (in_race && state.is_queued_for(worker_)) {
      if (!result_.contender) result_.contender = new_reference(state);
      return true;
    }
    if (!in_race && state.run_on_waiter(worker_)) {
      result_.ran_a_task = true;
      future_core::run_postponed();
    }
    const bool may_have_sources = !state.ready() && state.list_sources(sources_);
    if (in_race && sources_.empty()) result_.race_is_under_way = true;
    const bool sources_race = in_race || (!sources_.empty() && state.is_race());
    for (; !sources_.empty(); sources_.pop_back()) {
      if (!sources_.back()->ready()) stack_.push_back({std::move(sources_.back()), sources_race});
    }
    return may_have_sources;
  }

  worker_context& worker_;
  /// An explicit stack, because a chain of futures can be of any length.
  std::vector<frame> stack_;
  /// Scratch space for `visit`.
  std::vector<state_ref> sources_;
  result result_;
};

}  // namespace lendpool::detail
