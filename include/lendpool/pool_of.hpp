// A pool that lends objects which already exist, and which it cannot make again.
#pragma once

#include <concepts>
#include <memory>
#include <new>
#include <ranges>
#include <type_traits>
#include <utility>
#include <vector>

#include "object_pool_base.hpp"

namespace lendpool {
namespace detail {

struct no_reset {};

/// The factory of a `pool_of`. Its `create` is never called.
template <class T, class Reset>
struct given_objects {
  static result<T> create() { return acquire_error{errc::exhausted}; }
  auto reset(T& object) const requires(!std::same_as<Reset, no_reset>) {
    return reset_object(object);
  }

  Reset reset_object;
};

/// Copies or moves one given object into its slot.
template <class T, class Given>
class given_object final : public object_maker {
 public:
  explicit given_object(Given&& object) noexcept : object_(std::forward<Given>(object)) {}

 private:
  maybe_error make_object(slot& s) noexcept override {
    void* place = std::addressof(object_in<T>(s));
    const auto thrown = thrown_by([&] { ::new (place) T(std::forward<Given>(object_)); });
    return thrown ? maybe_error{hook_failure("add", thrown)} : std::nullopt;
  }

  Given&& object_;
};

template <class Reset, class T>
concept reset_must_be_noexcept_as_a_given_object_cannot_be_replaced =
    std::is_nothrow_invocable_v<const Reset&, T&>;
template <class Reset, class T>
concept reset_must_take_the_given_object_by_reference = !gets_a_copy<call_hook, Reset, T>;
template <class Reset, class T>
concept reset_of_given = std::same_as<Reset, no_reset> ||
    (std::move_constructible<Reset>&& returns_void_or_bool<call_hook, Reset, T>&&
         reset_must_take_the_given_object_by_reference<Reset, T>&&
             reset_must_be_noexcept_as_a_given_object_cannot_be_replaced<Reset, T>);

/// Whether the elements end with the range. Those of a view belong to someone else.
template <class Range>
concept owns_its_elements = !std::ranges::borrowed_range<Range> && !std::ranges::view<Range>;

template <class Range>
using element_given_by =
    std::conditional_t<owns_its_elements<Range>, std::ranges::range_rvalue_reference_t<Range>,
                       std::ranges::range_reference_t<Range>>;

template <class Range, class T>
concept range_that_is_moved_in_or_can_be_copied =
    std::ranges::input_range<Range> && std::constructible_from<T, element_given_by<Range>>;

}  // namespace detail

/// Lends the objects that it is given, in turn: ports, devices or API keys. It never destroys one
/// unless its borrower or the pool's owner says so, not even when a lease ends by an exception.
/// In all else it is like `object_pool`, and is movable too.
template <class T, storage<T> Storage = fifo_storage>
requires std::is_object_v<T>
class pool_of : public detail::object_pool_base<T, Storage> {
  using base = detail::object_pool_base<T, Storage>;

 public:
  /// A pool with no objects yet.
  pool_of() : pool_of(std::vector<T>{}) {}

  /// Takes the elements of `objects`. They are moved from a container that is an rvalue, and
  /// otherwise copied. `reset(T&) noexcept` runs on each return, and may return false to have the
  /// object destroyed. Throws `options_error` if a setting is bad, before it takes any element. If
  /// an `add` throws, the elements that were taken by then end with the pool.
  template <detail::range_that_is_moved_in_or_can_be_copied<T> Range,
            detail::reset_of_given<T> Reset = detail::no_reset>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): a pool is not a range
  explicit pool_of(Range&& objects, pool_of_options settings = {}, Reset reset = {},
                   Storage storage = {})
      : base(make(settings, reset, storage)) {
    for (auto each = std::ranges::begin(objects); each != std::ranges::end(objects); ++each) {
      if constexpr (detail::owns_its_elements<Range>) {
        add(std::ranges::iter_move(each));
      } else {
        add(*each);
      }
    }
  }

  /// Adds an object, which takes its turn after those that are idle. Throws `acquire_error`, and
  /// leaves `object` alone, if the pool is closed or full, or memory has run out.
  template <class Given = T>
  requires std::constructible_from<T, Given>
  void add(Given&& object) {
    const auto& e = this->engine();
    detail::given_object<T, Given> maker{std::forward<Given>(object)};
    bool added = false;
    if (const auto error = detail::add_spare(e.rt(), e.objects(), maker, unlimited, added)) {
      base::view::throw_cause(*error);
      detail::raise(*error);
    }
    if (!added)
      detail::raise(acquire_error{errc::exhausted, "lendpool: add would exceed max_size"});
  }

 private:
  template <class Reset>
  static typename base::view make(pool_of_options& given, Reset& reset, Storage& storage) {
    object_pool_options settings{.name = std::move(given.name),
                                 .acquire_timeout = given.acquire_timeout,
                                 .memory = given.memory,
                                 .observer = std::move(given.observer),
                                 .clock = std::move(given.clock)};
    detail::given_objects<T, Reset> factory{std::move(reset)};
    always_valid validator;
    return detail::object_engine<decltype(factory), always_valid, Storage>::make(
        detail::creation::by_owner, factory, settings, validator, storage);
  }
};

/// Deduces the object's type from the range.
template <std::ranges::input_range Range, class Reset = detail::no_reset,
          class Storage = fifo_storage>
pool_of(Range&&, pool_of_options = {}, Reset = {}, Storage = {})
    -> pool_of<std::ranges::range_value_t<Range>, Storage>;

}  // namespace lendpool
