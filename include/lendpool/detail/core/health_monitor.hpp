// Turns the outcomes of creates into an origin's health, and into failures for its waiters.
#pragma once

#include <cstdint>

#include "../support/jitter.hpp"
#include "extensions.hpp"
#include "notifier.hpp"

namespace lendpool::detail {

class health_monitor {
 public:
  health_monitor(notifier& waiters, std::uint64_t seed) noexcept
      : notifier_(waiters), jitter_(seed) {}

  /// A create has made the object in this slot.
  void on_created(slot& s, ticks now) noexcept {
    origin& o = *s.origin;
    s.jitter = jitter_.draw();
    if (s.is.invalidated) return;
    o.health.on_created(now, s.jitter);
    if (!o.health.awaits_check()) on_success(o);
  }

  void on_success(origin& o) noexcept {
    subpool& p = *o.subpool;
    if (o.health.failures() > 0) p.supply.refilling = true;
    o.health.on_success();
    if (p.router) p.router->on_create_ended(o, true);
  }

  /// A failure is not `conclusive` if the hook only ran out of its caller's time.
  LENDPOOL_COLD void on_failure(origin& o, ticks now, bool conclusive = true) noexcept {
    subpool& p = *o.subpool;
    o.health.on_failure(now, jitter_.draw());
    if (p.router) p.router->on_create_ended(o, false);
    // A pool that has never worked may have a wrong password, which should be an error at once.
    if (conclusive && p.supply.objects_made == 0 && p.all_origins_failed()) {
      notifier_.fail_all(p, errc::backend_failing);
    }
  }

 private:
  notifier& notifier_;
  jitter_source jitter_;
};

}  // namespace lendpool::detail
