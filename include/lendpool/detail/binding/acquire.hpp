// The blocking acquire forms, for an engine with or without keys.
#pragma once

#include <concepts>
#include <cstddef>
#include <stop_token>
#include <utility>
#include <vector>

#include "../../lease.hpp"
#include "../../result.hpp"
#include "../runtime/batch_wait.hpp"
#include "engine_base.hpp"

namespace lendpool::detail {

template <class Engine>
using lease_of = lease<typename Engine::value_type>;

template <class Engine>
LENDPOOL_INLINE lease_of<Engine> to_lease(slot* s) noexcept {
  return lease_access::adopt<typename Engine::value_type>(s);
}

/// The part of every acquire that does not wait.
template <class Engine, class... Key>
LENDPOOL_INLINE attempt try_lend(Engine& e, time_limit limit, call_terms terms,
                                 source_location site, const Key&... key) noexcept {
  if (terms.stop && terms.stop->stop_requested()) return {};
  const bool accepts_stale = parts_of(limit).kind == limit_kind::no_wait;
  if constexpr (!std::same_as<typename Engine::preference_type, no_preference>) {
    if (terms.preference) {
      maybe_error reported_by_the_wait;
      const auto p = e.subpool_for(reported_by_the_wait, key...);
      if (!p) return {};
      return static_cast<engine_base&>(e).lend_preferred(*p, accepts_stale, site, terms.preference);
    }
  }
  return e.try_lend(accepts_stale, site, key...);
}

template <class Engine, class... Key>
LENDPOOL_NOINLINE result<lease_of<Engine>> wait(Engine& e, const acquire_request& request,
                                                const Key&... key) noexcept {
  const auto alive = adopt_reference(e.rt(), request.started);
  maybe_error error;
  const auto p = e.subpool_for(error, key...);
  slot* s = p ? static_cast<engine_base&>(e).wait_for_slot(*p, request, error) : nullptr;
  if (s) return to_lease<Engine>(s);
  return *error;
}

/// Returns the value, or throws the error. An engine may pass on the exception of a hook instead.
template <class Engine, class T>
T value_or_throw(result<T>&& outcome) {
  if constexpr (requires { Engine::throw_cause(outcome.error()); }) {
    if (!outcome) Engine::throw_cause(outcome.error());
  }
  return std::move(outcome).value();
}

template <class Engine, class... Key>
LENDPOOL_NOINLINE slot* wait_or_throw(Engine& e, const acquire_request& request,
                                      const Key&... key) {
  return lease_access::take(detail::value_or_throw<Engine>(detail::wait(e, request, key...)));
}

template <class Engine, class... Key>
LENDPOOL_INLINE lease_of<Engine> acquire(Engine& e, time_limit limit, call_terms terms,
                                         source_location site, const Key&... key) {
  auto [s, started] = detail::try_lend(e, limit, terms, site, key...);
  if (rarely(!s)) s = detail::wait_or_throw(e, {limit, terms, site, started}, key...);
  return to_lease<Engine>(s);
}

template <class Engine, class... Key>
LENDPOOL_INLINE result<lease_of<Engine>> try_acquire(Engine& e, time_limit limit, call_terms terms,
                                                     source_location site,
                                                     const Key&... key) noexcept {
  const auto [s, started] = detail::try_lend(e, limit, terms, site, key...);
  if (usually(s)) return to_lease<Engine>(s);
  return detail::wait(e, {limit, terms, site, started}, key...);
}

template <class Engine, class... Key>
LENDPOOL_NOINLINE result<std::vector<lease_of<Engine>>> try_acquire_many(
    Engine& e, std::size_t count, const acquire_request& request, const Key&... key) {
  require_number(count);
  const auto alive = new_reference(e.rt().state.owner());
  maybe_error error;
  const auto p = e.subpool_for(error, key...);
  if (!p) return *error;
  batch_wait turn{e.rt(), *p, count, request};
  if (const maybe_error refusal = turn.wait()) return *refusal;
  // After a failure these go back before the turn ends, and before an exception could spoil them.
  std::vector<lease_of<Engine>> all;
  all.reserve(count);
  while (all.size() < count) {
    auto one = detail::try_acquire(e, turn.remaining(), request.terms, request.site, key...);
    if (!one) return one.error();
    all.push_back(*std::move(one));
  }
  return all;
}

template <class Engine, class... Key>
result<void> try_warm_up(Engine& e, std::size_t count, duration timeout,
                         const Key&... key) noexcept {
  maybe_error error;
  if (const auto p = e.subpool_for(error, key...)) error = warm_up(e.rt(), *p, count, timeout);
  if (error) return *error;
  return {};
}

/// It is out of line, so that none of its cold calls is inlined into the user's code.
template <class Engine, class... Parts>
LENDPOOL_NOINLINE Engine* make_engine(Parts&... parts) {
  return new Engine(std::move(parts)...);
}

/// Lets the library's free functions reach a pool's engine.
struct pool_access {
  template <class Pool>
  LENDPOOL_INLINE static auto& engine(Pool& p) noexcept {
    return p.engine();
  }
  template <class Pool, class K>
  LENDPOOL_INLINE static decltype(auto) as_key(const K& key) {
    return Pool::as_key(key);
  }
};

}  // namespace lendpool::detail
