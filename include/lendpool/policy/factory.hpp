// The factory policy: how an object is made, readied, cleaned and closed.
#pragma once

#include <concepts>
#include <string>
#include <type_traits>
#include <utility>

#include "../detail/policy/hooks.hpp"
#include "../result.hpp"

namespace lendpool {
namespace detail {

LENDPOOL_DEFINE_HOOK(create)
LENDPOOL_DEFINE_HOOK(activate)
LENDPOOL_DEFINE_HOOK(reset)
LENDPOOL_DEFINE_HOOK(destroy)

/// A plain callable is a `create`.
template <class F>
using creator = std::conditional_t<names_create<F>, create_hook, call_hook>;

template <class R>
struct object_in_result {
  using type = std::remove_cv_t<R>;
};
template <class T>
struct object_in_result<result<T>> {
  using type = T;
};

template <future_like R>
struct object_in_result<R> {
  using type = typename R::value_type;
};

/// `Input` is nothing, an endpoint or a key.
template <class F, class... Input>
using create_result = hook_result<creator<F>, F, const Input...>;
template <class F, class... Input>
using made_by = typename object_in_result<create_result<F, Input...>>::type;

template <class F, class... Input>
concept has_create_or_is_a_const_callable = has_hook < creator<F>,
        F,
const Input... > ;
template <class T>
concept create_returns_an_object_by_value =
    std::is_object_v<T> && std::is_nothrow_destructible_v<T>;
template <class F, class T>
concept activate_takes_the_object_and_returns_void_or_bool =
    !names_activate<F> || returns_void_or_bool<activate_hook, F, T>;
template <class F, class T>
concept reset_takes_the_object_and_returns_void_or_bool =
    !names_reset<F> || returns_void_or_bool<reset_hook, F, T>;
template <class F, class T>
concept destroy_takes_the_object = !names_destroy<F> || has_hook<destroy_hook, F, T>;

// A factory from `make_factory` passes the object on, so the function that it wraps is checked too.
template <class F, class T>
concept activates_a_copy =
    gets_a_copy<activate_hook, F, T> || gets_a_copy<call_hook, typename F::activate_callable, T>;
template <class F, class T>
concept resets_a_copy =
    gets_a_copy<reset_hook, F, T> || gets_a_copy<call_hook, typename F::reset_callable, T>;
template <class F, class T>
concept activate_must_take_the_object_by_reference = !activates_a_copy<F, T>;
template <class F, class T>
concept reset_must_take_the_object_by_reference = !resets_a_copy<F, T>;

/// A future or a coroutine, from any library.
template <class R>
concept ends_later = requires {
  typename R::promise_type;
}
|| requires(R& r) { r.wait(); }
|| requires(R& r) { r.await_ready(); };
template <class F, class T>
concept destroy_must_finish_its_work_and_not_return_a_future =
    !names_destroy<F> || !ends_later<hook_result<destroy_hook, F, T>>;

template <class F, class T>
concept hooks_fit = create_returns_an_object_by_value<T> &&
    activate_takes_the_object_and_returns_void_or_bool<F, T> &&
    reset_takes_the_object_and_returns_void_or_bool<F, T> && destroy_takes_the_object<F, T> &&
    activate_must_take_the_object_by_reference<F, T> &&
    reset_must_take_the_object_by_reference<F, T> &&
    destroy_must_finish_its_work_and_not_return_a_future<F, T>;

/// Wrappers of C libraries return a null pointer when they fail.
template <class T>
bool is_null([[maybe_unused]] const T& object) noexcept {
  if constexpr (std::is_pointer_v<T>) {
    return object == nullptr;
  } else if constexpr (is_handle<T> &&
                       requires { requires std::is_pointer_v<decltype(object.get())>; }) {
    return object.get() == nullptr;
  } else {
    return false;
  }
}

LENDPOOL_DETECT_NAME(describe)

template <class F, class Input>
concept has_describe = requires(F& f, const Input& input) {
  { f.describe(input) } -> std::convertible_to<std::string>;
};
template <class F, class Input>
concept describe_takes_its_input_and_returns_a_string =
    !names_describe<F> || has_describe<F, Input>;

// Defines `NAME_function<Fn>`, whose member NAME calls a function with the same arguments.
#define LENDPOOL_HOOK_FUNCTION(NAME)                                              \
  template <class Fn>                                                             \
  struct NAME##_function {                                                        \
    using NAME##_callable = Fn;                                                   \
    Fn NAME##_fn;                                                                 \
    template <class... Args>                                                      \
    auto NAME(Args&... args) const -> std::invoke_result_t<const Fn&, Args&...> { \
      return NAME##_fn(args...);                                                  \
    }                                                                             \
  };
LENDPOOL_HOOK_FUNCTION(create)
LENDPOOL_HOOK_FUNCTION(activate)
LENDPOOL_HOOK_FUNCTION(reset)
LENDPOOL_HOOK_FUNCTION(destroy)
#undef LENDPOOL_HOOK_FUNCTION

/// What `make_factory` returns. Each `with_` call uses it up, and returns a new factory.
template <class... Parts>
struct built_factory : Parts... {
  /// Adds `fn(T&)` as the `activate` hook, which runs before each loan.
  template <std::move_constructible Fn>
  auto with_activate(Fn fn) && {
    return add(activate_function<Fn>{std::move(fn)});
  }
  /// Adds `fn(T&)` as the `reset` hook, which runs on each return.
  template <std::move_constructible Fn>
  auto with_reset(Fn fn) && {
    return add(reset_function<Fn>{std::move(fn)});
  }
  /// Adds `fn(T&)` as the `destroy` hook, which runs before the object's destructor.
  template <std::move_constructible Fn>
  auto with_destroy(Fn fn) && {
    return add(destroy_function<Fn>{std::move(fn)});
  }

 private:
  template <class Part>
  built_factory<Parts..., Part> add(Part part) {
    return {std::move(static_cast<Parts&>(*this))..., std::move(part)};
  }
};

}  // namespace detail

/// A callable `T()`, or a struct with `T create()` and any of:
///
///     void activate(T&)   before each loan; may return false to destroy
///     void reset(T&)      on each return; may return false to destroy
///     void destroy(T&)    before ~T
///
/// Each may take a trailing `const context&`. `create` fails by throwing, or by returning a null
/// pointer or a failed `result<T>`; it may return a `future<T>`, so that no thread waits for it.
/// Under `failover` or a keyed pool, it first takes an `Input`: the endpoint or key.
template <class F, class... Input>
concept factory =
    std::move_constructible<F> && detail::has_create_or_is_a_const_callable<F, Input...> &&
    detail::hooks_fit<F, detail::made_by<F, Input...>>;

/// A factory from lambdas: `make_factory(create).with_reset(fn).with_destroy(fn)`.
template <std::move_constructible Create>
detail::built_factory<detail::create_function<Create>> make_factory(Create create) {
  return {{std::move(create)}};
}

}  // namespace lendpool
