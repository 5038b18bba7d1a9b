// The blocking acquire forms, for an engine with or without keys.
#pragma once

#include <stop_token>

#include "../../lease.hpp"
#include "../../result.hpp"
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
LENDPOOL_INLINE attempt try_lend(Engine& e, time_limit limit, const std::stop_token* stop,
                                 source_location site, const Key&... key) noexcept {
  if (stop && stop->stop_requested()) return {};
  return e.try_lend(parts_of(limit).kind == limit_kind::no_wait, site, key...);
}

template <class Engine, class... Key>
LENDPOOL_NOINLINE result<lease_of<Engine>> wait(Engine& e, const acquire_request& request,
                                                const Key&... key) noexcept {
  maybe_error error;
  const auto p = e.subpool_for(error, key...);
  slot* s = p ? static_cast<engine_base&>(e).wait_for_slot(*p, request, error) : nullptr;
  if (s) return to_lease<Engine>(s);
  return *error;
}

template <class Engine, class... Key>
LENDPOOL_NOINLINE slot* wait_or_throw(Engine& e, const acquire_request& request,
                                      const Key&... key) {
  return lease_access::take(detail::wait(e, request, key...).value());
}

template <class Engine, class... Key>
LENDPOOL_INLINE lease_of<Engine> acquire(Engine& e, time_limit limit, const std::stop_token* stop,
                                         source_location site, const Key&... key) {
  auto [s, started] = detail::try_lend(e, limit, stop, site, key...);
  if (rarely(!s)) s = detail::wait_or_throw(e, {limit, stop, site, started}, key...);
  return to_lease<Engine>(s);
}

template <class Engine, class... Key>
LENDPOOL_INLINE result<lease_of<Engine>> try_acquire(Engine& e, time_limit limit,
                                                     const std::stop_token* stop,
                                                     source_location site,
                                                     const Key&... key) noexcept {
  const auto [s, started] = detail::try_lend(e, limit, stop, site, key...);
  if (usually(s)) return to_lease<Engine>(s);
  return detail::wait(e, {limit, stop, site, started}, key...);
}

template <class Engine, class... Key>
result<void> try_warm_up(Engine& e, duration timeout, const Key&... key) noexcept {
  maybe_error error;
  if (const auto p = e.subpool_for(error, key...)) error = warm_up(e.rt(), *p, timeout);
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
