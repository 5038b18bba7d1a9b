// The eviction policy: when an object that still works should be retired.
#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <utility>

#include "../detail/policy/hooks.hpp"
#include "../duration.hpp"
#include "../error.hpp"

namespace lendpool {

/// What an eviction predicate knows of an object.
struct usage {
  /// The time since the object was made.
  duration age{};
  /// The time since its return. Zero on return, and for the objects that `min_idle` keeps.
  duration idle{};
  /// Loans so far.
  std::uint64_t uses = 0;
};

/// Limits that the pool enforces with timers, and before each loan.
struct timed_eviction {
  /// How long an object may stay idle. It never takes the pool below `min_idle`.
  duration idle_timeout = std::chrono::minutes{10};
  /// The greatest age at which an object is lent. Each object gets up to 5% less, so that objects
  /// made together do not expire together.
  duration max_lifetime = std::chrono::minutes{30};
  /// The most loans of one object.
  std::size_t max_uses = unlimited;

  /// Returns these limits, which makes this struct an eviction policy.
  constexpr timed_eviction limits() const noexcept { return *this; }
};

/// Objects live until they break or the pool closes.
struct no_eviction {};

/// Throws `options_error`, naming the field, if a pool would refuse these limits.
LENDPOOL_NOINLINE inline void validate(const timed_eviction& e) {
  constexpr const char* positive = "must be positive, or lendpool::never";
  detail::require(e.idle_timeout > duration{}, "idle_timeout", positive);
  detail::require(e.max_lifetime > duration{}, "max_lifetime", positive);
  detail::require_count(e.max_uses, "max_uses");
  detail::require(e.max_uses > 0, "max_uses", "must be at least 1, or lendpool::unlimited");
}

namespace detail {

LENDPOOL_DETECT_NAME(limits)
LENDPOOL_DETECT_NAME(evict)
LENDPOOL_DETECT_NAME(sweep_every)

template <class E>
concept has_limits = requires(const E& e) {
  { e.limits() } -> std::same_as<timed_eviction>;
};
template <class E>
concept has_sweep_every = requires(const E& e) {
  { e.sweep_every() } -> std::convertible_to<duration>;
};
template <class E, class... Args>
concept evicts_by_member = requires(E& e, const Args&... args) {
  { e.evict(args...) } -> std::same_as<bool>;
};
template <class E, class... Args>
concept evicts_by_call = requires(const E& e, const Args&... args) {
  { e(args...) } -> std::same_as<bool>;
};
template <class E, class T>
concept has_evict = evicts_by_member<E, usage> || evicts_by_member<E, usage, T>;
template <class E, class T>
concept is_combination = requires(const E& e) {
  e.template sweep_interval_for<T>();
};
template <class E, class T>
concept combines_only_limits = is_combination<E, T> && !E::template has_predicate_for<T>;
template <class E, class T>
concept has_predicate =
    !combines_only_limits<E, T> &&
    (has_evict<E, T> || evicts_by_call<E, usage> || evicts_by_call<E, usage, T>);

template <class E, class T>
concept has_evict_or_limits_or_is_a_const_predicate =
    std::same_as<E, no_eviction> || has_limits<E> || has_predicate<E, T>;
template <class E, class T>
concept evict_takes_usage_and_returns_bool = !names_evict<E> || has_evict<E, T>;
template <class E>
concept limits_is_const_and_returns_timed_eviction = !names_limits<E> || has_limits<E>;
template <class E>
concept sweep_every_is_const_and_returns_a_duration = !names_sweep_every<E> || has_sweep_every<E>;

}  // namespace detail

/// `no_eviction`; a predicate `bool(const usage& [, const T&])`; or a struct with such a member
/// `evict`, with `timed_eviction limits() const`, or with both. A predicate runs before and after
/// each loan, and on idle objects every `sweep_every()`, by default every second.
template <class E, class T>
concept eviction_for =
    std::move_constructible<E> && detail::has_evict_or_limits_or_is_a_const_predicate<E, T> &&
    detail::evict_takes_usage_and_returns_bool<E, T> &&
    detail::limits_is_const_and_returns_timed_eviction<E> &&
    detail::sweep_every_is_const_and_returns_a_duration<E>;

namespace detail {

template <class E>
timed_eviction limits_of(const E& e) {
  if constexpr (has_limits<E>) return e.limits();
  return {.idle_timeout = never, .max_lifetime = never};
}

template <class T, class E>
duration sweep_interval_of(const E& e) {
  if constexpr (!has_predicate<E, T>) return never;
  if constexpr (is_combination<E, T>) return e.template sweep_interval_for<T>();
  if constexpr (has_sweep_every<E>) return e.sweep_every();
  return std::chrono::seconds{1};
}

template <class E, class T>
bool evicts(E& e, const usage& used, const T& object) {
  if constexpr (evicts_by_member<E, usage, T>) {
    return e.evict(used, object);
  } else if constexpr (evicts_by_member<E, usage>) {
    return e.evict(used);
  } else if constexpr (evicts_by_call<E, usage, T>) {
    return std::as_const(e)(used, object);
  } else if constexpr (evicts_by_call<E, usage>) {
    return std::as_const(e)(used);
  } else {
    return false;
  }
}

/// What `any_of` returns.
template <class First, class Second>
struct either_eviction {
  First first;
  Second second;

  timed_eviction limits() const {
    const timed_eviction a = detail::limits_of(first);
    const timed_eviction b = detail::limits_of(second);
    return {(std::min)(a.idle_timeout, b.idle_timeout), (std::min)(a.max_lifetime, b.max_lifetime),
            (std::min)(a.max_uses, b.max_uses)};
  }

  template <class T>
  requires eviction_for<First, T> && eviction_for<Second, T>
  bool evict(const usage& used, const T& object) {
    return detail::evicts(first, used, object) || detail::evicts(second, used, object);
  }

  /// If false, `evict` is never called, and the pool sets no timer for it.
  template <class T>
  static constexpr bool has_predicate_for = has_predicate<First, T> || has_predicate<Second, T>;

  template <class T>
  duration sweep_interval_for() const {
    return (std::min)(detail::sweep_interval_of<T>(first), detail::sweep_interval_of<T>(second));
  }
};

}  // namespace detail

/// An eviction policy that retires an object as soon as any of the given policies would. It costs
/// no more than its parts: without a predicate among them, it only combines their limits.
template <std::move_constructible First, std::move_constructible... Rest>
auto any_of(First first, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else {
    auto others = lendpool::any_of(std::move(rest)...);
    return detail::either_eviction<First, decltype(others)>{std::move(first), std::move(others)};
  }
}

}  // namespace lendpool
