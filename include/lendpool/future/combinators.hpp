// One future that stands for several.
#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "../detail/future/combined_state.hpp"
#include "future.hpp"

namespace lendpool {

/// A future that is ready when all of `futures` are, even if one fails early. It gives a vector of
/// their values in order (nothing for `void`), or the first fault in that order. Destroying it
/// destroys the futures. Throws `std::logic_error` if one of them is not `valid()`.
template <class T>
auto when_all(std::vector<future<T>> futures) {
  using values = std::conditional_t<std::is_void_v<T>, void, std::vector<detail::stored<T>>>;
  using combined = detail::combined_state<values>;
  const auto collect = [](detail::input_states& inputs, std::size_t) -> outcome<values> {
    detail::stored<values> all;
    if constexpr (!std::is_void_v<T>) all.reserve(inputs.size());
    for (const detail::any_state_ptr& input : inputs) {
      outcome<T>& one = detail::result_of<T>(input);
      if (!one) return one.error();
      if constexpr (!std::is_void_v<T>) all.push_back(std::move(*one));
    }
    return outcome<values>{std::move(all)};
  };
  return combined::start(detail::states_of(futures), combined::until::all, collect);
}

/// `when_all` for futures of different types. It gives a tuple, with `std::monostate` for `void`.
template <class... T>
future<std::tuple<detail::stored<T>...>> when_all(future<T>... futures) {
  using values = std::tuple<detail::stored<T>...>;
  using combined = detail::combined_state<values>;
  detail::input_states states;
  (states.emplace_back(detail::future_access::take_state(futures)), ...);
  const auto collect = [](detail::input_states& inputs, std::size_t) -> outcome<values> {
    if (fault error = detail::first_fault<T...>(inputs)) return error;
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return values{std::move(*detail::result_of<T>(inputs[I]))...};
    }
    (std::index_sequence_for<T...>{});
  };
  return combined::start(std::move(states), combined::until::all, collect);
}

/// What `when_any` gives.
template <future_value T>
struct first_ready {
  /// The position of the future that was ready first.
  std::size_t index;
  /// The value of that future, or a `std::monostate` for `void`.
  detail::stored<T> value;
};

/// A future of the value or the fault of whichever of `futures` is ready first. The others are then
/// destroyed. Throws `std::logic_error` if `futures` is empty, or one of them is not `valid()`.
template <class T>
future<first_ready<T>> when_any(std::vector<future<T>> futures) {
  using combined = detail::combined_state<first_ready<T>>;
  if (futures.empty()) detail::misuse("when_any needs at least one future");
  const auto collect = [](detail::input_states& inputs,
                          std::size_t first) -> outcome<first_ready<T>> {
    outcome<T>& one = detail::result_of<T>(inputs[first]);
    if (!one) return one.error();
    return first_ready<T>{first, std::move(*one)};
  };
  return combined::start(detail::states_of(futures), combined::until::any, collect);
}

/// `when_any` for futures that are passed one by one.
template <class T, std::same_as<future<T>>... More>
future<first_ready<T>> when_any(future<T> first, More... more) {
  std::vector<future<T>> futures;
  futures.push_back(std::move(first));
  (futures.push_back(std::move(more)), ...);
  return lendpool::when_any(std::move(futures));
}

}  // namespace lendpool
