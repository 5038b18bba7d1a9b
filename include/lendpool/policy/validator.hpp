// The validator policy: whether an object still works.
#pragma once

#include <concepts>
#include <utility>

#include "../detail/policy/hooks.hpp"

namespace lendpool {

/// The default validator. It has no hook, so no object is ever checked or probed.
struct always_valid {};

namespace detail {

LENDPOOL_DEFINE_HOOK(check)
LENDPOOL_DEFINE_HOOK(probe)

/// A plain callable is a `check`.
template <class V>
using checker = std::conditional_t<names_check<V> || names_probe<V>, check_hook, call_hook>;

template <class V, class T>
concept has_check = returns_bool<checker<V>, V, T>;
template <class V, class T>
concept probes_later = future_like<hook_result<probe_hook, V, T>> &&
                       std::same_as < typename hook_result<probe_hook, V, T>::value_type,
bool > ;
template <class V, class T>
concept has_probe = returns_bool<probe_hook, V, T> || probes_later<V, T>;

template <class V, class T>
concept has_check_or_probe_or_is_a_const_predicate =
    std::same_as<V, always_valid> || names_check<V> || names_probe<V> || has_check<V, T>;
template <class V, class T>
concept check_takes_the_object_and_returns_bool = !names_check<V> || has_check<V, T>;
template <class V, class T>
concept probe_takes_the_object_and_returns_bool = !names_probe<V> || has_probe<V, T>;

/// A validator of the library's own, which stands in for the user's.
template <class V>
concept is_internal_validator = requires {
  typename V::is_lendpool_internal;
};

/// For a pool that tests a factory alone, and leaves the factory's `check` and `probe` uncalled.
struct skips_validation {
  using is_lendpool_internal = void;
  static bool check(const auto& /*object*/) noexcept { return true; }
};

template <class Fn>
struct probe_function {
  Fn fn;

  template <class T>
  requires has_hook<call_hook, Fn, T>
  auto probe(T& object, const context& c) const { return detail::call<call_hook>(fn, c, object); }
};

}  // namespace detail

/// `always_valid`; a callable `bool(T&)`, taken as `check`; or a struct with either or both of:
///
///     bool check(T&)   quick: before every loan, on the borrower's thread
///     bool probe(T&)   may block: on a pool worker, for new objects and those not used lately
///
/// Each may take a trailing `const context&`. Throwing counts as false. `probe` may return a
/// `future<bool>`, so that no thread waits for it.
template <class V, class T>
concept validator_for =
    std::move_constructible<V> && detail::has_check_or_probe_or_is_a_const_predicate<V, T> &&
    detail::check_takes_the_object_and_returns_bool<V, T> &&
    detail::probe_takes_the_object_and_returns_bool<V, T>;

/// A validator whose `probe` is `fn`.
template <std::move_constructible Fn>
detail::probe_function<Fn> as_probe(Fn fn) {
  return {std::move(fn)};
}

}  // namespace lendpool
