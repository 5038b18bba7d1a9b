// Running work again on another object, when the first one broke under it.
#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "pool.hpp"

namespace lendpool {

/// Tells `retry` which failures mean a broken object, and when to give up.
template <std::move_constructible Classifier>
struct retry_policy {
  /// Says whether the object broke. Its parameter is a `const` reference to an exception type, a
  /// `std::exception_ptr`, or the value that the work returns.
  Classifier is_broken;
  /// The most times that the work runs.
  std::size_t max_attempts = 3;
  /// The time for all the acquires together; the work does not use it up. If unset,
  /// the pool's `acquire_timeout`.
  std::optional<duration> timeout{};
  /// Cancels the acquires. It does not interrupt the work.
  std::stop_token stop{};
};

/// Deduces the classifier's type.
template <class Classifier, class... Rest>
retry_policy(Classifier, Rest...) -> retry_policy<Classifier>;

namespace detail {

template <class R, class A>
A parameter_of(R (*)(A));
template <class R, class C, class A>
A parameter_of(R (C::*)(A) const);
template <class F>
auto parameter_of(const F&) -> decltype(detail::parameter_of(&F::operator()));

template <class Classifier>
using classified = std::remove_cvref_t<decltype(detail::parameter_of(std::declval<Classifier>()))>;

template <class Classifier>
concept classifier_has_one_plain_parameter_and_returns_bool =
    std::same_as < std::invoke_result_t < const Classifier&,
        const classified<Classifier>
& >, bool > ;

/// Acquires, and takes the time that this took out of `left`.
template <class Engine, class... Key>
LENDPOOL_INLINE lease_of<Engine> acquire_within(Engine& e, duration& left,
                                                const std::stop_token& stop, source_location site,
                                                const Key&... key) {
  if constexpr (!Engine::validates_loans) {
    // This waits for no object and runs no check, so its time is not worth two clock readings.
    if (slot* s = detail::try_lend(e, left, &stop, site, key...).slot) return to_lease<Engine>(s);
  }
  const ticks asked = e.rt().now();
  auto object = detail::acquire(e, left, &stop, site, key...);
  if (left != never && left > duration{})
    left = to_duration(left.nanoseconds() - (e.rt().now() - asked));
  return object;
}

#if LENDPOOL_EXCEPTIONS
/// For the exception that is being handled.
template <class Classifier>
bool says_broken(const Classifier& is_broken) {
  using subject = classified<Classifier>;
  if constexpr (std::same_as<subject, std::exception_ptr>) {
    return is_broken(std::current_exception());
  } else {
    try {
      throw;
    } catch (const subject& error) {
      return is_broken(error);
    } catch (...) {
      return false;
    }
  }
}
#endif

template <class Pool, class Classifier, class Work, class... Key>
auto run_with_retries(Pool& pool, const retry_policy<Classifier>& policy, Work& work,
                      source_location site, const Key&... key) {
  using returned = std::remove_cvref_t<std::invoke_result_t<Work&, typename Pool::value_type&>>;
  detail::require(policy.max_attempts > 0, "max_attempts", "must be at least 1");
  duration left = policy.timeout ? *policy.timeout : pool.acquire_timeout();

  for (std::size_t attempt = 1;; ++attempt) {
    auto object =
        detail::acquire_within(detail::pool_access::engine(pool), left, policy.stop, site, key...);
    const bool last = attempt == policy.max_attempts;
#if LENDPOOL_EXCEPTIONS
    try {
#endif
      if constexpr (std::same_as<detail::classified<Classifier>, returned>) {
        returned value = work(*object);
        if (!policy.is_broken(value)) return value;
        object.report_broken();
        if (last) return value;
      } else {
        return work(*object);
      }
#if LENDPOOL_EXCEPTIONS
    } catch (...) {
      if (!detail::says_broken(policy.is_broken)) throw;
      object.report_broken();
      if (last) throw;
    }
#endif
  }
}

}  // namespace detail

/// Runs `work(object)` on a leased object, and returns what it returns. If the classifier says that
/// the object broke, reports it broken and runs `work` on another. Use it only for work that is
/// safe to repeat: a failure may come after the backend has acted.
/// Any other failure, and the last one, goes to the caller as it is.
template <detail::has_no_keys Pool,
          detail::classifier_has_one_plain_parameter_and_returns_bool Classifier,
          std::invocable<typename Pool::value_type&> Work>
auto retry(Pool& pool, const retry_policy<Classifier>& policy, Work work,
           source_location site = source_location::current()) {
  return detail::run_with_retries(pool, policy, work, site);
}

/// The same on an object of one key of a keyed pool.
template <detail::has_keys Pool, class K = typename Pool::key_type,
          detail::classifier_has_one_plain_parameter_and_returns_bool Classifier,
          std::invocable<typename Pool::value_type&> Work>
requires requires(Pool& pool, const K& key) { pool.acquire(key); }
auto retry(Pool& pool, const K& key, const retry_policy<Classifier>& policy, Work work,
           source_location site = source_location::current()) {
  return detail::run_with_retries(pool, policy, work, site, detail::pool_access::as_key<Pool>(key));
}

}  // namespace lendpool
