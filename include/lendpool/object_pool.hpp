// A pool for any object, named by the object's type. This header also gives `pool_of`.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "object_pool_base.hpp"
#include "pool_of.hpp"

namespace lendpool {
namespace detail {

template <class T>
struct default_factory {
  static T create() { return T(); }
};

template <class F, class T>
concept create_returns_the_pools_object_type = std::same_as<made_by<F>, T>;
template <class F>
concept create_returns_no_future_as_the_caller_runs_it = !future_like<create_result<F>>;
template <class V, class T>
concept probe_returns_no_future_as_the_caller_runs_it = !probes_later<V, T>;

template <class F, class T>
concept factory_of = !any_pool<F> && factory<F> && create_returns_the_pools_object_type<F, T> &&
                     create_returns_no_future_as_the_caller_runs_it<F>;
template <class V, class T>
concept caller_validator_for =
    validator_for<V, T> && probe_returns_no_future_as_the_caller_runs_it<V, T>;

}  // namespace detail

/// Lends objects of type `T`. A caller that finds none idle makes one itself, and gets the
/// factory's exception if that fails. The pool starts no thread, keeps its objects until told
/// otherwise, and has no limit unless its options set one. It reads no clock until something needs
/// the time.
///
/// It is movable, and its leases stay valid when it moves. A pool that was moved from can only be
/// destroyed or assigned to. All other members are thread-safe, except under
/// `single_thread_storage`. `T` may be incomplete where the pool is declared as a member.
template <class T, storage<T> Storage = affine_storage>
requires std::is_object_v<T>
class object_pool : public detail::object_pool_base<T, Storage> {
  using base = detail::object_pool_base<T, Storage>;

 public:
  /// Makes value-initialised objects. Each is lent again as its last borrower left it.
  template <std::default_initializable U = T>
  object_pool() : object_pool(detail::default_factory<U>{}) {}

  /// The same with options. Throws `options_error`, naming the field, if a setting is bad.
  template <std::default_initializable U = T>
  explicit object_pool(object_pool_options settings)
      : object_pool(detail::default_factory<U>{}, std::move(settings)) {}

  /// Makes objects with `factory`, and runs its other hooks as a `pool` does. A validator's `probe`
  /// runs before every loan, after its `check`.
  /// Throws `options_error`, naming the field, if a setting is bad.
  template <detail::factory_of<T> Factory, detail::caller_validator_for<T> Validator = always_valid>
  explicit object_pool(Factory factory, object_pool_options settings = {}, Validator validator = {},
                       Storage storage = {})
      : base(detail::object_engine<Factory, Validator, Storage>::make(
            detail::creation::by_borrowers, factory, settings, validator, storage)) {}

  /// Makes objects on this thread until there are `count`, leased ones included, as far as
  /// `max_size` and `max_idle` allow. Throws what the factory throws, `acquire_error` if `timeout`
  /// passes first, and `options_error` for a negative count. The objects made so far are kept.
  void warm_up(std::size_t count, duration timeout = never) {
    detail::value_or_throw<typename base::view>(try_warm_up(count, timeout));
  }

  /// Like `warm_up`, but returns the `acquire_error`, with the factory's exception as its cause.
  result<void> try_warm_up(std::size_t count, duration timeout = never) {
    detail::require_number(count);
    const auto& e = this->engine();
    if (const auto error =
            detail::warm_up_on_caller(e.rt(), e.objects(), e.maker(), count, timeout))
      return *error;
    return {};
  }
};

/// Deduces the object's type from a factory.
template <factory Factory, class Validator = always_valid, class Storage = affine_storage>
object_pool(Factory, object_pool_options = {}, Validator = {}, Storage = {})
    -> object_pool<detail::made_by<Factory>, Storage>;

}  // namespace lendpool
