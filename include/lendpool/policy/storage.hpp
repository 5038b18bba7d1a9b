// The storage policy: which idle object is lent next.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "../acquire_terms.hpp"
#include "../detail/cache/shard_entry.hpp"
#include "../detail/policy/hooks.hpp"
#include "idle_object.hpp"

namespace lendpool {
namespace detail {

/// The built-in storages' container. It uses links inside the slots, so it never allocates, and an
/// object can be in only one built-in storage at a time.
class storage_list {
 public:
  /// Adds an object.
  void put(idle_object object) noexcept {
    LENDPOOL_ASSERT(!idle_.contains(slot_of(object)), "an object is in one built-in storage");
    idle_.push_back(slot_of(object));
  }
  /// Removes an object that this storage holds.
  void remove(idle_object object) noexcept {
    LENDPOOL_ASSERT(idle_.contains(slot_of(object)), "a storage removes only what it holds");
    idle_.erase(slot_of(object));
  }
  /// Whether it holds no object.
  bool empty() const noexcept { return idle_.empty(); }

 protected:
  idle_object take_newest() noexcept { return take(idle_.back()); }
  idle_object take_oldest() noexcept { return take(idle_.front()); }

 private:
  idle_object take(slot* s) noexcept {
    LENDPOOL_ASSERT(s, "take is not called on an empty storage");
    idle_.erase(*s);
    return idle_object{*s};
  }

  list<slot, &slot::idle_link> idle_;
};

}  // namespace detail

/// Lends the object that was returned last. Spare objects age, and so the pool shrinks.
/// Like every built-in storage it has `put`, `take`, `remove` and `empty`, all in constant time.
class lifo_storage : public detail::storage_list {
 public:
  /// Removes and returns the newest object. The storage must not be empty.
  idle_object take() noexcept { return take_newest(); }
};

/// Lends the object that was returned first, so that every object stays in use.
class fifo_storage : public detail::storage_list {
 public:
  /// Removes and returns the oldest object. The storage must not be empty.
  idle_object take() noexcept { return take_oldest(); }
};

/// The default: a `lifo_storage` behind the thread caches. A thread usually gets the object that it
/// returned last, without the pool's lock.
class affine_storage : public lifo_storage {
 public:
  /// Returned objects go to the thread caches, and reach the storage only when the pool needs them.
  static constexpr bool thread_caches = true;
};

/// An `affine_storage` whose pool allocates `N` slots when it is built.
template <std::size_t N>
requires(N > 0 && N <= INT32_MAX) class fixed_storage : public affine_storage {
 public:
  /// `max_size` must not exceed it.
  static constexpr std::size_t fixed_capacity = N;
};

/// An `affine_storage` for a pool that only one thread uses, such as a game loop's or a
/// `thread_local` one. Nothing is synchronised, so every loan must begin and end on that thread.
/// `LENDPOOL_ASSERTIONS` checks that. A `pool` needs `threading::none` for it.
class single_thread_storage : public affine_storage {
 public:
  /// For the library's own use.
  using shard_entry = detail::single_thread_entry;
};

namespace detail {

LENDPOOL_DETECT_NAME(reserve)
LENDPOOL_DETECT_NAME(thread_caches)
LENDPOOL_DETECT_NAME(fixed_capacity)

template <class S>
concept takes_plain_handles = requires(S& s, idle_object object) {
  s.put(object);
};

/// The handle that `S` is given for objects of type `T`.
template <class S, class T>
struct handle_for {
  using type = idle_object;
};
template <class S, class T>
requires(std::is_object_v<T> && !takes_plain_handles<S>) struct handle_for<S, T> {
  using type = idle<T>;
};

template <class S>
concept has_reserve = requires(S& s, std::size_t count) {
  s.reserve(count);
};
template <class S>
concept has_thread_caches = requires {
  typename std::bool_constant<S::thread_caches>;
};
template <class S>
concept has_fixed_capacity = requires {
  typename std::integral_constant<std::size_t, S::fixed_capacity>;
};

template <class S>
concept has_preferences = requires {
  typename S::preference_type;
};
template <class S>
struct preference_for {
  using type = no_preference;
};
template <has_preferences S>
struct preference_for<S> {
  using type = typename S::preference_type;
};
template <class S>
using preference_of = typename preference_for<S>::type;

template <class S>
concept has_noexcept_take_for_its_preference_type =
    !has_preferences<S> || requires(S & s, const preference_of<S>& wanted) {
  { s.take(wanted) }
  noexcept->std::derived_from<idle_object>;
};
/// A storage cannot choose among objects that it does not see.
template <class S>
concept preferences_need_thread_caches_to_be_false =
    !has_preferences<S> || !has_thread_caches<S> || !S::thread_caches;

template <class S, class Handle>
concept has_noexcept_put = requires(S& s, Handle object) {
  { s.put(object) }
  noexcept;
};
template <class S>
concept has_noexcept_take = requires(S& s) {
  { s.take() }
  noexcept->std::derived_from<idle_object>;
};
template <class S, class Handle>
concept has_noexcept_remove = requires(S& s, Handle object) {
  { s.remove(object) }
  noexcept;
};
template <class S>
concept reserve_takes_a_count = !names_reserve<S> || has_reserve<S>;
template <class S>
concept thread_caches_is_a_static_constexpr_bool = !names_thread_caches<S> || has_thread_caches<S>;
template <class S>
concept fixed_capacity_is_a_static_constexpr_count =
    !names_fixed_capacity<S> || has_fixed_capacity<S>;

}  // namespace detail

/// A container of idle objects, with these `noexcept` members, which run under the pool's lock:
///
///     void put(idle_object)      an object has become idle
///     idle_object take()         chooses an object and gives it up; never called while empty
///     void remove(idle_object)   an object leaves for another reason
///
/// To read the objects, take `idle<T>` in place of `idle_object`. It may also have:
///
///     void reserve(std::size_t n)                  comes before it holds n objects; may throw
///     static constexpr bool thread_caches          true puts the thread caches in front of it
///     static constexpr std::size_t fixed_capacity  slots to allocate up front; 0 is no limit
///     using preference_type = P;                   with `take(const P&)`: see `lendpool::prefer`
///
/// `T` is the pool's object type. It can be left out for a storage that does not read objects.
template <class S, class T = void>
concept storage = std::move_constructible<S> &&
    detail::has_noexcept_put<S, typename detail::handle_for<S, T>::type> &&
    detail::has_noexcept_take<S> &&
    detail::has_noexcept_remove<S, typename detail::handle_for<S, T>::type> &&
    detail::reserve_takes_a_count<S> && detail::thread_caches_is_a_static_constexpr_bool<S> &&
    detail::fixed_capacity_is_a_static_constexpr_count<S> &&
    detail::has_noexcept_take_for_its_preference_type<S> &&
    detail::preferences_need_thread_caches_to_be_false<S>;

}  // namespace lendpool
