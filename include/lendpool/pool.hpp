// The pool.
#pragma once

#include <chrono>
#include <cstddef>
#include <utility>
#include <vector>

#include "detail/binding/acquire.hpp"
#include "detail/binding/made_by_jobs.hpp"
#include "detail/binding/pool_engine.hpp"
#include "lease.hpp"
#include "options.hpp"
#include "pool_base.hpp"
#include "result.hpp"
#include "time_limit.hpp"

namespace lendpool {

/// Lends objects that `Factory` makes, to one borrower at a time. Every member is thread-safe, and
/// may be called from a hook. `pool_base` has the members that watch, control and end the pool.
///
/// Each acquire form records where it was called, for leak reports: leave `site` to its default.
template <detail::pool_factory Factory,
          validator_for<detail::object_of<Factory>> Validator = always_valid,
          eviction_for<detail::object_of<Factory>> Eviction = timed_eviction,
          storage<detail::object_of<Factory>> Storage = affine_storage>
class pool : public pool_base {
 public:
  /// The type of the objects, from the factory's `create`.
  using value_type = detail::object_of<Factory>;
  /// What the acquire forms give.
  using lease_type = lease<value_type>;
  /// The parameter that takes a stop token, `urgent` or `prefer(value)`.
  using terms_type = acquire_terms<detail::preference_of<Storage>>;

  /// Takes the policies, and starts to fill `min_idle` without waiting for it.
  /// Throws `options_error`, naming the field, if a setting is bad.
  explicit pool(Factory factory, options settings = {}, Validator validator = {},
                Eviction eviction = {}, Storage storage = {})
      : pool_base(
            detail::make_engine<engine_type>(factory, settings, validator, eviction, storage)) {
    engine().start();
  }

  /// Lends an object. Waiting, creating and probing together take at most `acquire_timeout`.
  /// Throws `acquire_error` if no object came.
  LENDPOOL_INLINE lease_type acquire(source_location site = source_location::current()) {
    return detail::acquire(engine(), detail::usual_limit, nullptr, site);
  }

  /// The same on `terms`. If a stop token among them fires, or has fired already, the error is
  /// `errc::cancelled`.
  LENDPOOL_INLINE lease_type acquire(const terms_type& terms,
                                     source_location site = source_location::current()) {
    return detail::acquire(engine(), detail::usual_limit, terms, site);
  }

  /// The same with a timeout, or a deadline on a steady clock.
  LENDPOOL_INLINE lease_type acquire(time_limit limit, const terms_type& terms = {},
                                     source_location site = source_location::current()) {
    return detail::acquire(engine(), limit, terms, site);
  }

  /// Like `acquire` with a timeout, but returns the error instead of throwing it.
  LENDPOOL_INLINE result<lease_type> try_acquire_for(
      duration timeout, const terms_type& terms = {},
      source_location site = source_location::current()) noexcept {
    return detail::try_acquire(engine(), timeout, terms, site);
  }

  /// Like `acquire` with a deadline, but returns the error instead of throwing it.
  template <steady Clock, class Duration>
  LENDPOOL_INLINE result<lease_type> try_acquire_until(
      std::chrono::time_point<Clock, Duration> deadline, const terms_type& terms = {},
      source_location site = source_location::current()) noexcept {
    return detail::try_acquire(engine(), deadline, terms, site);
  }

  /// Takes an idle object that was lent or probed within `keep_alive`, and never waits. If there is
  /// none, it starts a create or a probe for the next caller, and returns an error. Under
  /// `threading::none` it runs that hook itself.
  LENDPOOL_INLINE result<lease_type> try_acquire(
      source_location site = source_location::current()) noexcept {
    return detail::try_acquire(engine(), detail::no_wait, nullptr, site);
  }

  /// The same on `terms`.
  LENDPOOL_INLINE result<lease_type> try_acquire(
      const terms_type& terms, source_location site = source_location::current()) noexcept {
    return detail::try_acquire(engine(), detail::no_wait, terms, site);
  }

  /// Lends `count` objects, or none: it throws `acquire_error` unless all come within the limit.
  /// Such calls never deadlock each other. More than can ever be lent at once is refused without
  /// waiting, and a negative count throws `options_error`.
  std::vector<lease_type> acquire_many(std::size_t count, time_limit limit = detail::usual_limit,
                                       const terms_type& terms = {},
                                       source_location site = source_location::current()) {
    return try_acquire_many(count, limit, terms, site).value();
  }

  /// Like `acquire_many`, but returns the `acquire_error` instead of throwing it.
  result<std::vector<lease_type>> try_acquire_many(
      std::size_t count, time_limit limit = detail::usual_limit, const terms_type& terms = {},
      source_location site = source_location::current()) {
    return detail::try_acquire_many(engine(), count, {limit, terms, site});
  }

  /// Waits until the pool has `min_idle` spare objects, and at least one object.
  /// Throws `acquire_error` at the first failure that is not transient, or after `timeout`.
  void warm_up(duration timeout) { try_warm_up(timeout).value(); }

  /// Like `warm_up`, but returns the error instead of throwing it.
  result<void> try_warm_up(duration timeout) noexcept {
    return detail::try_warm_up(engine(), 1, timeout);
  }

  /// Also waits until the pool has `count` objects, leased ones included, as far as `max_size` and
  /// `max_idle` allow. They expire like any others. A negative count throws `options_error`.
  void warm_up(std::size_t count, duration timeout) { try_warm_up(count, timeout).value(); }

  /// Like `warm_up`, but returns the `acquire_error` instead of throwing it.
  result<void> try_warm_up(std::size_t count, duration timeout) {
    detail::require_number(count);
    return detail::try_warm_up(engine(), count, timeout);
  }

  /// The `endpoint_controls` of a `failover` factory. They are valid for as long as the pool is.
  auto& endpoints() noexcept requires detail::is_failover<Factory> {
    return engine().source().controls();
  }

 private:
  friend detail::pool_access;
  using engine_type =
      detail::pool_engine<Factory, Validator, Eviction, Storage, detail::made_by_jobs>;

  engine_type& engine() const noexcept { return engine_as<engine_type>(); }
};

// This guide is never chosen. Clang names the rule that a policy broke only if a guide has that
// rule.
#if defined(__clang__)
template <detail::pool_factory F, validator_for<detail::object_of<F>> V = always_valid,
          eviction_for<detail::object_of<F>> E = timed_eviction,
          storage<detail::object_of<F>> S = affine_storage>
requires std::is_void_v<F> pool(F, options = {}, V = {}, E = {}, S = {})
->pool<int (*)()>;
#endif

}  // namespace lendpool
