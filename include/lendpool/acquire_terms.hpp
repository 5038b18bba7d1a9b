// What a caller can ask of an acquire, besides a time limit.
#pragma once

#include "detail/platform/compiler.hpp"

#include <concepts>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

namespace lendpool {

/// The type of `urgent`.
struct urgent_t {
  /// Explicit, so that `{}` never means `urgent`.
  explicit urgent_t() = default;
};

/// Makes an acquire wait ahead of all that are not urgent. It takes no object from a borrower.
inline constexpr urgent_t urgent{};

/// What `prefer` returns.
template <std::move_constructible Value>
struct preference {
  /// What the storage's `take` is given.
  Value value;
};

/// Passes `value` to the storage's `take`, which chooses among the idle objects with it. The value
/// must convert to the storage's `preference_type`. No caller waits for a better object.
template <std::move_constructible Value>
preference<Value> prefer(Value value) {
  return {std::move(value)};
}

namespace detail {

/// The `preference_type` of a storage that has none.
struct no_preference {};

/// `acquire_terms` without its type. It is valid until the acquire call returns.
struct call_terms {
  constexpr call_terms(const std::stop_token* token = nullptr) noexcept : stop(token) {}

  const std::stop_token* stop;
  /// Points to the storage's `preference_type`.
  const void* preference = nullptr;
  bool urgent = false;
};

template <class Term, class Preference>
concept converts_to_the_storages_preference_type =
    std::same_as<Term, preference<decltype(Term::value)>> &&
    std::convertible_to<const decltype(Term::value)&, Preference>;

template <class Term, class Preference>
concept term_for = std::same_as<Term, std::stop_token> || std::same_as<Term, urgent_t> ||
    converts_to_the_storages_preference_type<Term, Preference>;

}  // namespace detail

/// A parameter that takes a `std::stop_token`, `urgent` or `prefer(value)`, or several of them in
/// braces. It refers to its arguments, so do not keep one. You never need to name it.
template <std::destructible Preference = detail::no_preference>
class acquire_terms {
 public:
  /// An ordinary acquire, which cannot be cancelled.
  acquire_terms() noexcept = default;
  /// Each kind of term may be given once, in any order.
  template <detail::term_for<Preference> First, detail::term_for<Preference>... Rest>
  LENDPOOL_INLINE acquire_terms(const First& first, const Rest&... rest) {
    add(first);
    (add(rest), ...);
  }

  /// For the library's own use.
  LENDPOOL_INLINE operator detail::call_terms() const noexcept {
    detail::call_terms all = terms_;
    if (preference_) all.preference = std::addressof(*preference_);
    return all;
  }

 private:
  void add(const std::stop_token& stop) noexcept { terms_.stop = &stop; }
  void add(urgent_t /*tag*/) noexcept { terms_.urgent = true; }
  template <class Value>
  void add(const preference<Value>& wanted) {
    preference_.emplace(static_cast<Preference>(wanted.value));
  }

  detail::call_terms terms_;
  std::optional<Preference> preference_;
};

}  // namespace lendpool
