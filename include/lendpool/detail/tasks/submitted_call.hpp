// The shared state of the future that `thread_pool::submit` returns.
#pragma once

#include <utility>
#include <vector>

#include "../future/call_state.hpp"
#include "claimable_task.hpp"
#include "worker.hpp"

namespace lendpool::detail::tasks {

/// A function, its future's state and its `claimable_task`, in one allocation.
template <class F>
class submitted_call final : public call_state<F>, public claimable_task {
 public:
  submitted_call(F f, const ref_counted& pool)
      : call_state<F>(std::move(f)),
        claimable_task(static_cast<ref_counted&>(*this)),
        pool_(&pool) {}

  // `call_handle` calls exactly one of these.

  void run() noexcept {
    this->call([this](bool failed) { set_failed(failed); });
  }
  void drop() noexcept { this->skip(drop_reason()); }

 private:
  /// Only a function that returns a future can make this state wait for another.
  bool list_sources(std::vector<state_ref>& out) override {
    return is_future<returned<F&>> && call_state<F>::list_sources(out);
  }
  bool is_queued_for(const worker_context& waiting) const noexcept override {
    return waiting.pool == pool_ && !is_claimed();
  }
  bool run_on_waiter(worker_context& waiting) noexcept override {
    if (waiting.pool != pool_ || !try_claim()) return false;
    static_cast<worker&>(waiting).run_awaited(*this);
    return true;
  }

  /// Only compared, because the future may outlive the pool.
  const ref_counted* const pool_;
};

}  // namespace lendpool::detail::tasks
