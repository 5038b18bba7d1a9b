// What the pool's owner can do to an endpoint. Everything here needs the pool's lock.
#pragma once

#include "../core/state_machine.hpp"
#include "endpoint_router.hpp"

namespace lendpool::detail {

/// Calls `mark()`, and retires the endpoint's objects. Leaving an endpoint in use is a failover.
template <class Mark>
void take_out(state_machine& core, endpoint_router& routes, endpoint_origin& e, ticks now,
              Mark mark) noexcept {
  if (e.objects > 0 && e.health.mark() == owner_mark::none) routes.begin_failover(e);
  mark();
  core.invalidate(e, destroy_reason::endpoint_down, now);
}

inline void mark_endpoint_down(state_machine& core, endpoint_router& routes, endpoint_origin& e,
                               ticks hold, ticks now) noexcept {
  take_out(core, routes, e, now, [&] { e.health.mark_down(after(now, hold)); });
  // Its borrowers may hang, and the other endpoints need their places.
  const list<origin>& all = e.subpool->origins;
  if (all.front() != all.back()) core.leave_leases_behind(e, now);
}

inline void drain_endpoint(state_machine& core, endpoint_router& routes, endpoint_origin& e,
                           ticks now) noexcept {
  take_out(core, routes, e, now, [&] { e.health.drain(); });
}

inline void mark_endpoint_up(state_machine& core, endpoint_origin& e, ticks now) noexcept {
  e.health.reset();
  e.is_last_resort = false;
  core.dispatcher().dispatch(*e.subpool, now);
}

/// Makes `listed` the subpool's origins, and drains `dropped`. Both are ranges of pointers.
template <class Endpoints>
void replace_endpoints(state_machine& core, endpoint_router& routes, subpool& p,
                       const Endpoints& listed, const Endpoints& dropped, ticks now) noexcept {
  while (p.origins.pop_front()) {
  }
  for (const auto& e : listed) {
    e->subpool = &p;
    p.origins.push_back(*e);
  }
  routes.on_list_changed();
  // Marked first, so that a new list does not count as a failover.
  for (const auto& e : dropped) e->health.drain();
  for (const auto& e : dropped) core.invalidate(*e, destroy_reason::endpoint_down, now);
  core.dispatcher().dispatch(p, now);
}

}  // namespace lendpool::detail
