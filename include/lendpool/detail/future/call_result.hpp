// The types that tasks and continuations take and return.
#pragma once

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include "access.hpp"

namespace lendpool::detail {

/// `T` for a `future<T>` or an `outcome<T>`. Any other type stays as it is.
template <class R>
struct unwrapped {
  using type = R;
};
template <class T>
struct unwrapped<future<T>> {
  using type = T;
};
template <class T>
struct unwrapped<outcome<T>> {
  using type = T;
};

template <class F, class... Args>
using returned = std::remove_cvref_t<std::invoke_result_t<F, Args...>>;
/// The value of the future that stands for a call: a returned future or outcome is flattened.
template <class F, class... Args>
using value_of_call = typename unwrapped<returned<F, Args...>>::type;

template <class R>
inline constexpr bool is_future = false;
template <class T>
inline constexpr bool is_future<future<T>> = true;

/// Calls `f`. If `f` returns a future, returns that future. Otherwise returns an `outcome<T>`.
template <class T, class F, class... Args>
auto call_for(F& f, Args&&... args) {
  if constexpr (is_future<returned<F&, Args...>>) {
    return std::invoke(f, std::forward<Args>(args)...);
  } else if constexpr (std::is_void_v<returned<F&, Args...>>) {
    std::invoke(f, std::forward<Args>(args)...);
    return outcome<T>{};
  } else {
    return outcome<T>(std::invoke(f, std::forward<Args>(args)...));
  }
}

/// `F` can be called with a `T`, passed as `As`, or with nothing if `T` is void.
template <class F, class T, class As = stored<T>>
concept callable_with = std::move_constructible<F> &&
    ((std::is_void_v<T> && std::invocable<F&>) || (!std::is_void_v<T> && std::invocable<F&, As>));

/// Calls `f(value)`, or `f()` if `T` is void.
template <class T, class F, class Value>
decltype(auto) pass_value(F& f, [[maybe_unused]] Value&& value) {
  if constexpr (std::is_void_v<T>) {
    return std::invoke(f);
  } else {
    return std::invoke(f, std::forward<Value>(value));
  }
}

}  // namespace lendpool::detail
