// Where work runs.
#pragma once

#include <concepts>
#include <memory>
#include <utility>

namespace lendpool {

namespace detail {
/// The argument with which `executor` tests a `post`.
struct move_only_work {
  std::unique_ptr<int> owned;
  void operator()() noexcept;
};
}  // namespace detail

/// Anything with a member `post` that takes a move-only callable and calls it at most once, on any
/// thread. An executor may drop the callable by destroying it, and may refuse it by throwing.
template <class E>
concept executor = requires(E& e, detail::move_only_work work) {
  e.post(std::move(work));
};

/// Runs work at once, on the thread that posts it.
struct inline_executor {
  /// Calls `work`, and lets its exceptions pass.
  template <std::invocable F>
  void post(F work) const {
    work();
  }
};

}  // namespace lendpool
