// Running a function on an executor, with a future for its result.
#pragma once

#include <concepts>
#include <utility>

#include "call_state.hpp"

namespace lendpool {
class thread_pool;
}

namespace lendpool::detail {

/// Posts `work`, and returns what the executor threw, if anything. An executor that refuses or
/// drops `work` destroys it uncalled, so the destructor of `work` can handle both cases.
template <class Executor, class F>
fault post_to(Executor& where, F work) noexcept {
  return thrown_by([&] { where.post(std::move(work)); });
}

/// The state of a call that was posted to an executor other than a `thread_pool`.
template <class F>
class posted_call final : public call_state<F> {
 public:
  using call_state<F>::call_state;
  void run() noexcept {
    this->call([](bool /*failed*/) {});
  }
  void drop() noexcept { this->skip(task_error{task_errc::abandoned}); }
};

/// Runs `work` on `where`, and returns the future of its result. A refusal fails the future.
template <class Executor, class F>
future<value_of_call<F&>> run_on(Executor& where, F work) {
  if constexpr (std::same_as<Executor, thread_pool>) {
    // A submitted task, unlike a posted one, can be run by a worker that waits for it.
    return where.try_submit(std::move(work));
  } else {
    auto* state = new posted_call<F>{std::move(work)};
    auto result = detail::future_of(state);
    if (fault refusal = detail::post_to(where, call_handle{state}))
      return decltype(result){std::move(refusal)};
    return result;
  }
}

/// Refers to an executor that was passed as an lvalue, and owns an executor that was a temporary.
template <class Executor>
struct executor_holder {
  Executor where;
};

}  // namespace lendpool::detail
