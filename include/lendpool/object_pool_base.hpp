// The acquire forms that `object_pool` and `pool_of` have in common.
#pragma once

#include <chrono>
#include <cstddef>
#include <vector>

#include "detail/binding/acquire.hpp"
#include "detail/binding/object_engine.hpp"
#include "pool_base.hpp"

namespace lendpool::detail {

/// The acquire forms are those of `pool`. A caller waits only if the pool is full or suspended, and
/// never under `single_thread_storage`. The forms that throw pass on a hook's own exception.
template <class T, class Storage>
class object_pool_base : public pool_base {
 public:
  /// The type of the objects.
  using value_type = T;
  /// What the acquire forms give.
  using lease_type = lease<T>;
  /// The parameter that takes a stop token, `urgent` or `prefer(value)`.
  using terms_type = acquire_terms<preference_of<Storage>>;

  /// Lends an object. Throws `acquire_error` if none came within `acquire_timeout`.
  LENDPOOL_INLINE lease_type acquire(const terms_type& terms = {},
                                     source_location site = source_location::current()) {
    return detail::acquire(engine(), usual_limit, terms, site);
  }

  /// The same with a timeout, or a deadline on a steady clock.
  LENDPOOL_INLINE lease_type acquire(time_limit limit, const terms_type& terms = {},
                                     source_location site = source_location::current()) {
    return detail::acquire(engine(), limit, terms, site);
  }

  /// Never waits, and returns the error instead of throwing it. A miss allocates nothing.
  LENDPOOL_INLINE result<lease_type> try_acquire(
      const terms_type& terms = {}, source_location site = source_location::current()) noexcept {
    return detail::try_acquire(engine(), no_wait, terms, site);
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

  /// Lends `count` objects, or none: it throws `acquire_error` unless all come within the limit.
  /// Such calls never deadlock each other. More than can ever be lent at once is refused without
  /// waiting, and a negative count throws `options_error`.
  std::vector<lease_type> acquire_many(std::size_t count, time_limit limit = usual_limit,
                                       const terms_type& terms = {},
                                       source_location site = source_location::current()) {
    return detail::value_or_throw<view>(try_acquire_many(count, limit, terms, site));
  }

  /// Like `acquire_many`, but returns the `acquire_error` instead of throwing it.
  result<std::vector<lease_type>> try_acquire_many(
      std::size_t count, time_limit limit = usual_limit, const terms_type& terms = {},
      source_location site = source_location::current()) {
    view kept = engine();  // The pool may be destroyed while this call waits.
    return detail::try_acquire_many(kept, count, {limit, terms, site});
  }

 protected:
  using view = object_engine_view<T, preference_of<Storage>>;

  explicit object_pool_base(view made) noexcept
      : pool_base(&static_cast<engine_base&>(made)), view_(made) {}
  object_pool_base(object_pool_base&& other) noexcept
      : pool_base(other.take_engine()), view_(other.view_) {}
  object_pool_base& operator=(object_pool_base&& other) noexcept {
    view_ = other.view_;
    replace_engine(other.take_engine());
    return *this;
  }
  ~object_pool_base() = default;

  LENDPOOL_INLINE view& engine() noexcept {
    LENDPOOL_ASSERT(&engine_as<engine_base>() == &static_cast<engine_base&>(view_),
                    "the view is of this pool's engine");
    return view_;
  }

 private:
  friend pool_access;

  view view_;
};

}  // namespace lendpool::detail
