// How a policy's optional members are found and called.
#pragma once

#include <concepts>
#include <type_traits>

#include "../../context.hpp"

// Defines `names_NAME<P>`: P has a member of that name, of any kind, signature or access. Overloads
// and templates are found by deriving from P and from a class with the same name: the name is
// ambiguous only if P has it.
#define LENDPOOL_DETECT_NAME(NAME)  \
  struct with_##NAME {              \
    int NAME;                       \
  };                                \
  template <class P>                \
  concept names_##NAME = requires { \
    &P::NAME;                       \
  }                                 \
  || (std::is_class_v<P> && !std::is_final_v<P> && !requires { &both<P, with_##NAME>::NAME; });

// Defines `names_NAME<P>`, and `NAME_hook`, a function object that calls that member.
#define LENDPOOL_DEFINE_HOOK(NAME)                                                      \
  LENDPOOL_DETECT_NAME(NAME)                                                            \
  struct NAME##_hook {                                                                  \
    static constexpr const char* name = #NAME;                                          \
    template <class P, class... Args>                                                   \
    auto operator()(P& policy, Args&... args) const -> decltype(policy.NAME(args...)) { \
      return policy.NAME(args...);                                                      \
    }                                                                                   \
    template <class Signature, class P>                                                 \
    static auto select() -> decltype(Signature::match(&P::NAME));                       \
  };

namespace lendpool::detail {

template <class A, class B>
struct both : A, B {};

/// Calls the policy itself, as const: hooks run concurrently, so a mutable lambda does not match.
struct call_hook {
  template <class P, class... Args>
  auto operator()(const P& policy, Args&... args) const -> decltype(policy(args...)) {
    return policy(args...);
  }
  template <class Signature, class P>
  static auto select() -> decltype(Signature::match(&P::operator()));
};

template <class Hook, class P, class... Args>
concept takes_context = std::is_invocable_v<Hook, P&, Args&..., const context&>;

template <class Hook, class P, class... Args>
concept has_hook = takes_context<Hook, P, Args...> || std::is_invocable_v<Hook, P&, Args&...>;

/// Calls a hook, with the context if it takes one.
template <class Hook, class P, class... Args>
requires has_hook<Hook, P, Args...>
decltype(auto) call(P& policy, const context& c, Args&... args) {
  if constexpr (takes_context<Hook, P, Args...>) {
    return Hook{}(policy, args..., c);
  } else {
    return Hook{}(policy, args...);
  }
}

template <class Hook, class P, class... Args>
using hook_result = decltype(detail::call<Hook>(std::declval<P&>(), std::declval<const context&>(),
                                                std::declval<Args&>()...));

// Exactly bool: a C function's 0 for success must not be read as a rejection.
template <class Hook, class P, class... Args>
concept returns_bool = std::same_as < hook_result<Hook, P, Args...>,
bool > ;

template <class Hook, class P, class... Args>
concept returns_void_or_bool =
    returns_bool<Hook, P, Args...> || std::is_void_v<hook_result<Hook, P, Args...>>;

/// `match` accepts a function, or a member of `P`, whose parameters are exactly `Parameters`. It
/// also picks such a function out of overloads and templates.
template <class R, class P, class... Parameters>
struct signature {
  static void match(R (*)(Parameters...));
  static void match(R (P::*)(Parameters...));
  static void match(R (P::*)(Parameters...) const);
};

template <class Hook, class P, class R, class... Parameters>
concept has_signature =
    (std::is_pointer_v<P> && std::is_convertible_v<P, R (*)(Parameters...)>) || requires {
  Hook::template select<signature<R, P, Parameters...>, P>();
};

/// A copy of such a class refers to the same thing as the original: a smart pointer or a span.
template <class T>
concept is_handle = requires {
  typename T::element_type;
}
|| requires(const T& handle) {
  requires !std::is_const_v<std::remove_pointer_t<decltype(handle.operator->())>>;
};

/// The hook would work on a copy, and leave the pooled object as it was.
template <class Hook, class P, class T>
concept gets_a_copy = std::is_class_v<T> && !is_handle<T> && has_hook<Hook, P, T> &&
                      (has_signature<Hook, P, hook_result<Hook, P, T>, T> ||
                       has_signature<Hook, P, hook_result<Hook, P, T>, T, const context&> ||
                       has_signature<Hook, P, hook_result<Hook, P, T>, T, context>);

/// A `lendpool::future`, which the pool's own headers do not include.
template <class R>
concept future_like = requires(R r) {
  typename R::promise_type;
  r.try_get();
};

/// Calls a hook that may reject its object. One that is absent or returns void accepts it.
template <class Hook, class P, class... Args>
bool accepts(P& policy, const context& c, Args&... args) {
  if constexpr (returns_bool<Hook, P, Args...>) {
    return detail::call<Hook>(policy, c, args...);
  } else {
    if constexpr (has_hook<Hook, P, Args...>) {
      static_cast<void>(detail::call<Hook>(policy, c, args...));
    }
    return true;
  }
}

}  // namespace lendpool::detail
