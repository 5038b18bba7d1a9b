// A function that runs on an executor.
#pragma once

#include <concepts>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "../detail/future/run_on.hpp"
#include "../executor.hpp"
#include "future.hpp"

namespace lendpool {

/// A function that runs on an executor, as `async` returns it. Copies share the function.
template <executor E, std::move_constructible F>
class async_function {
 public:
  /// Usually called through `async`, which also refuses a null `f`.
  async_function(E&& where, F f)
      : executor_{std::forward<E>(where)}, function_(std::make_shared<const F>(std::move(f))) {}

  /// Posts a call of the function, and returns the future of its result. The arguments are copied
  /// or moved, as by `std::thread`. If the executor refuses or drops the call, the future fails.
  template <class... Args>
  requires std::invocable<const F&, std::decay_t<Args>...>
  auto operator()(Args&&... args) const {
    auto call = [f = function_, arguments = std::tuple<std::decay_t<Args>...>{
                                    std::forward<Args>(args)...}]() mutable {
      return std::apply(*f, std::move(arguments));
    };
    return detail::run_on(executor_.where, std::move(call));
  }

 private:
  mutable detail::executor_holder<E> executor_;
  std::shared_ptr<const F> function_;
};

/// Turns `f` into a function that runs on `where` and returns a future. `where` is copied if it is
/// a temporary, and must otherwise outlive the calls. Throws `std::logic_error` if `f` is null.
template <executor E, std::move_constructible F>
async_function<E, F> async(E&& where, F f) {
  detail::require_callable(f);
  return {std::forward<E>(where), std::move(f)};
}

}  // namespace lendpool
