// A pool for each key, under one cap.
#pragma once

#include <chrono>
#include <concepts>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "detail/binding/acquire.hpp"
#include "detail/binding/keyed_engine.hpp"
#include "pool_base.hpp"
#include "time_limit.hpp"

namespace lendpool {

namespace detail {

template <class Hash, class Key>
concept hashes_the_key = std::move_constructible<Hash> && requires(const Hash& hash, const Key& k) {
  { hash(k) } -> std::convertible_to<std::size_t>;
};
template <class Equal, class Key>
concept compares_two_keys =
    std::move_constructible<Equal> && std::predicate<const Equal&, const Key&, const Key&>;

template <class K, class Key, class Hash, class Equal>
concept stands_for = std::same_as<K, Key> ||(requires {
  typename Hash::is_transparent;
  typename Equal::is_transparent;
} && hashes_the_key<Hash, K> && std::predicate<const Equal&, const Key&, const K&> &&
                                             std::constructible_from<Key, const K&>);

template <class Key>
concept has_no_std_hash = !hashes_the_key<std::hash<Key>, Key>;

/// A `failover` is checked as a factory that would do, so that `keyed_pool` can refuse it in one
/// line. Otherwise the compiler would list the ways in which it has no `create`.
template <class F, class Key>
using factory_for_key = std::conditional_t<!is_failover<F>, F, int (*)(const Key&)>;
template <class F, class Key>
using made_for_key = made_by<factory_for_key<F, Key>, Key>;

template <class S, class T>
concept storage_can_be_copied_for_each_key = storage<S, T> && std::copy_constructible<S>;

}  // namespace detail

/// `std::hash`, except that a `std::string` key can be looked up by a view.
template <class Key>
struct key_hash : std::hash<Key> {};

/// Hashes a `std::string` and a `std::string_view` alike.
template <>
struct key_hash<std::string> : std::hash<std::string_view> {
  /// Lets a lookup take a view, with no allocation.
  using is_transparent = void;
};

/// For a key with no `std::hash`: a compile error that says what to do.
template <detail::has_no_std_hash Key>
struct key_hash<Key> {
  static_assert(!detail::has_no_std_hash<Key>,
                "the key has no hash: specialise std::hash, or give the keyed pool a Hash");
  /// Never called. It keeps the compiler from reporting further errors.
  std::size_t operator()(const Key& /*key*/) const noexcept { return 0; }
};

/// A factory with `T create(const Key&)`, the usual hooks, and optionally `std::string
/// describe(const Key&)`: the key's name in errors and metrics, by default its text or number.
template <class F, class Key>
concept keyed_factory = factory<detail::factory_for_key<F, Key>, Key> &&
    detail::describe_takes_its_input_and_returns_a_string<F, Key>;

/// A pool for each key, under one cap. An object is lent only for the key that it was made for.
/// `options::max_size` and `max_idle` limit all keys together, and `max_waiters` each key. Every
/// member is thread-safe.
template <std::copy_constructible Key, keyed_factory<Key> Factory,
          validator_for<detail::made_for_key<Factory, Key>> Validator = always_valid,
          eviction_for<detail::made_for_key<Factory, Key>> Eviction = timed_eviction,
          detail::storage_can_be_copied_for_each_key<detail::made_for_key<Factory, Key>> Storage =
              affine_storage,
          detail::hashes_the_key<Key> Hash = key_hash<Key>,
          detail::compares_two_keys<Key> Equal = std::equal_to<>>
class keyed_pool : public pool_base {
  static_assert(!detail::is_failover<Factory>,
                "failover is not supported in a keyed pool: use a pool for each key");

  template <class K>
  static constexpr bool is_key =
      detail::stands_for<K, Key, Hash, Equal> || std::convertible_to<const K&, Key>;

 public:
  /// The type of the keys.
  using key_type = Key;
  /// The type of the objects, from the factory's `create`.
  using value_type = detail::made_for_key<Factory, Key>;
  /// What the acquire forms give.
  using lease_type = lease<value_type>;
  /// The parameter that takes a stop token, `urgent` or `prefer(value)`.
  using terms_type = acquire_terms<detail::preference_of<Storage>>;

  /// `limits` are for every key that gets none of its own, and `storage` is copied for each key.
  /// Throws `options_error`, naming the field, if a setting is bad.
  explicit keyed_pool(Factory factory, options settings = {}, per_key limits = {},
                      Validator validator = {}, Eviction eviction = {}, Storage storage = {},
                      Hash hash = {}, Equal equal = {})
      : pool_base(detail::make_engine<engine_type>(factory, settings, limits, validator, eviction,
                                                   storage, hash, equal)) {}

  // The acquire forms of `pool`, with the key first. A key that is not known yet is added.

  /// Lends an object of this key within `acquire_timeout`, or throws `acquire_error`.
  template <class K = Key>
  requires is_key<K> LENDPOOL_INLINE lease_type
  acquire(const K& key, source_location site = source_location::current()) {
    return detail::acquire(engine(), detail::usual_limit, nullptr, site, as_key(key));
  }

  /// The same on `terms`.
  template <class K = Key>
  requires is_key<K> LENDPOOL_INLINE lease_type acquire(
      const K& key, const terms_type& terms, source_location site = source_location::current()) {
    return detail::acquire(engine(), detail::usual_limit, terms, site, as_key(key));
  }

  /// The same with a timeout or a deadline.
  template <class K = Key>
  requires is_key<K> LENDPOOL_INLINE lease_type
  acquire(const K& key, time_limit limit, const terms_type& terms = {},
          source_location site = source_location::current()) {
    return detail::acquire(engine(), limit, terms, site, as_key(key));
  }

  /// Like `acquire` with a timeout, but returns the error instead of throwing it.
  template <class K = Key>
  requires is_key<K> LENDPOOL_INLINE result<lease_type> try_acquire_for(
      const K& key, duration timeout, const terms_type& terms = {},
      source_location site = source_location::current()) {
    return detail::try_acquire(engine(), timeout, terms, site, as_key(key));
  }

  /// Like `acquire` with a deadline, but returns the error instead of throwing it.
  template <class K = Key, steady Clock, class Duration>
  requires is_key<K> LENDPOOL_INLINE result<lease_type> try_acquire_until(
      const K& key, std::chrono::time_point<Clock, Duration> deadline, const terms_type& terms = {},
      source_location site = source_location::current()) {
    return detail::try_acquire(engine(), deadline, terms, site, as_key(key));
  }

  /// Never waits. If no object of this key is idle, it starts a create for the next caller.
  template <class K = Key>
  requires is_key<K> LENDPOOL_INLINE result<lease_type> try_acquire(
      const K& key, source_location site = source_location::current()) {
    return detail::try_acquire(engine(), detail::no_wait, nullptr, site, as_key(key));
  }

  /// The same on `terms`.
  template <class K = Key>
  requires is_key<K> LENDPOOL_INLINE result<lease_type> try_acquire(
      const K& key, const terms_type& terms, source_location site = source_location::current()) {
    return detail::try_acquire(engine(), detail::no_wait, terms, site, as_key(key));
  }

  /// Lends `count` objects, or none: it throws `acquire_error` unless all come within the limit.
  /// Such calls never deadlock each other. More than can ever be lent at once is refused without
  /// waiting, and a negative count throws `options_error`.
  std::vector<lease_type> acquire_many(const Key& key, std::size_t count,
                                       time_limit limit = detail::usual_limit,
                                       const terms_type& terms = {},
                                       source_location site = source_location::current()) {
    return try_acquire_many(key, count, limit, terms, site).value();
  }

  /// Like `acquire_many`, but returns the `acquire_error` instead of throwing it.
  result<std::vector<lease_type>> try_acquire_many(
      const Key& key, std::size_t count, time_limit limit = detail::usual_limit,
      const terms_type& terms = {}, source_location site = source_location::current()) {
    return detail::try_acquire_many(engine(), count, {limit, terms, site}, key);
  }

  /// Fills the key to its `min_idle`, and to at least one object. Throws as `pool::warm_up` does.
  void warm_up(const Key& key, duration timeout) { try_warm_up(key, timeout).value(); }

  /// Like `warm_up`, but returns the error instead of throwing it.
  result<void> try_warm_up(const Key& key, duration timeout) noexcept {
    return detail::try_warm_up(engine(), 1, timeout, key);
  }

  /// Also waits until the key has `count` objects, leased ones included, as far as the limits
  /// allow. They expire like any others. A negative count throws `options_error`.
  void warm_up(const Key& key, std::size_t count, duration timeout) {
    try_warm_up(key, count, timeout).value();
  }

  /// Like `warm_up`, but returns the `acquire_error` instead of throwing it.
  result<void> try_warm_up(const Key& key, std::size_t count, duration timeout) {
    detail::require_number(count);
    return detail::try_warm_up(engine(), count, timeout, key);
  }

  /// Without a key, the idle objects of all keys.
  using pool_base::clear_idle;

  /// Destroys the idle objects of this key, and returns how many there were.
  std::size_t clear_idle(const Key& key) {
    std::size_t cleared = 0;
    engine().with_key(key, detail::if_unknown::skip, [&](auto& lock, auto& p) {
      cleared = lock.core().clear_idle(p, engine().rt().now());
    });
    return cleared;
  }

  /// A copy of each live key, the oldest first. A key is live while it has an object, a create, a
  /// waiter or limits of its own. Keys that come or go during the call may or may not be listed.
  std::vector<Key> keys() const { return engine().live_keys(); }

  /// Without a key, the numbers of all keys together.
  using pool_base::stats;

  /// The numbers of one key, with that key's own limits. All are zero for a key that is not known.
  pool_stats stats(const Key& key) const {
    pool_stats one;
    engine().with_key(key, detail::if_unknown::skip,
                      [&](auto& lock, auto& p) { one = detail::stats_of(p, lock.core()); });
    return one;
  }

  /// No object of this key that exists or is being made now is lent again.
  void invalidate(const Key& key) {
    engine().with_key(key, detail::if_unknown::skip, [&](auto& lock, auto& p) {
      lock.core().invalidate(p.home, destroy_reason::invalidated, engine().rt().now());
    });
  }

  /// Invalidates the key, drops its own limits, and stops keeping it warm until it is used again.
  void forget(const Key& key) {
    engine().with_key(key, detail::if_unknown::skip,
                      [&](auto& lock, auto& p) { engine().subpools().reset(lock, p); });
  }

  /// Gives one key limits of its own, and starts to fill its `min_idle`.
  /// Throws `options_error`, and changes nothing, if a limit is bad.
  void set_key_limits(const Key& key, const per_key& limits) {
    detail::validate_key_limits(limits, current_options());
    engine().with_key(key, detail::if_unknown::add, [&](auto& lock, auto& p) {
      engine().subpools().set_limits(lock, p, limits);
    });
  }

  /// Gives the key the default limits again.
  void clear_key_limits(const Key& key) {
    engine().with_key(key, detail::if_unknown::skip, [&](auto& lock, auto& p) {
      engine().subpools().set_limits(lock, p, std::nullopt);
    });
  }

  /// Replaces the limits of every key that has none of its own.
  /// Throws `options_error`, and changes nothing, if a limit is bad.
  void set_default_key_limits(const per_key& limits) {
    detail::validate_key_limits(limits, current_options());
    engine().rt().state.enter(
        [&](auto& lock) { engine().subpools().set_default_limits(lock, limits); });
  }

 private:
  friend detail::pool_access;
  using engine_type = detail::keyed_engine<Key, detail::factory_for_key<Factory, Key>, Validator,
                                           Eviction, Storage, Hash, Equal>;

  engine_type& engine() const noexcept { return engine_as<engine_type>(); }

  template <class K>
  LENDPOOL_INLINE static decltype(auto) as_key(const K& key) {
    if constexpr (detail::stands_for<K, Key, Hash, Equal>) {
      return (key);
    } else {
      return static_cast<Key>(key);
    }
  }
};

/// A `keyed_pool` whose policies are deduced.
template <std::copy_constructible Key, detail::hashes_the_key<Key> Hash = key_hash<Key>,
          detail::compares_two_keys<Key> Equal = std::equal_to<>, keyed_factory<Key> Factory,
          validator_for<detail::made_for_key<Factory, Key>> Validator = always_valid,
          eviction_for<detail::made_for_key<Factory, Key>> Eviction = timed_eviction,
          detail::storage_can_be_copied_for_each_key<detail::made_for_key<Factory, Key>> Storage =
              affine_storage>
auto make_keyed_pool(Factory factory, options settings = {}, per_key limits = {},
                     Validator validator = {}, Eviction eviction = {}, Storage storage = {},
                     Hash hash = {}, Equal equal = {}) {
  return keyed_pool<Key, Factory, Validator, Eviction, Storage, Hash, Equal>{
      std::move(factory),  std::move(settings), limits,          std::move(validator),
      std::move(eviction), std::move(storage),  std::move(hash), std::move(equal)};
}

}  // namespace lendpool
