// Turns the outcomes of creates into an origin's health, and into failures for its waiters.
#pragma once

#include <algorithm>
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
    if (!o.health.awaits_check()) on_success(o, now);
  }

  void on_success(origin& o, ticks now) noexcept {
    subpool& p = *o.subpool;
    if (o.health.failures() > 0) p.supply.refilling = true;
    o.health.on_success();
    o.service.end_full();
    o.service.on_work(now);
    if (p.router) p.router->on_create_ended(o, true);
  }

  /// How a create has failed.
  struct failed_create {
    failure_kind kind = failure_kind::unclassified;
    /// The backend promptly declined to make an object, as one that is full does.
    bool refused = false;
    /// False if the hook only ran out of its caller's time.
    bool conclusive = true;
  };

  LENDPOOL_COLD void on_failure(origin& o, const failed_create& how, ticks now) noexcept {
    subpool& p = *o.subpool;
    const bool permanent = how.kind == failure_kind::permanent;
    if (o.health.healthy()) {
      o.service.on_trouble(true, now);
    } else if (o.is_full()) {
      // A gap between attempts that is longer than a backoff was a lull, or a pause of the process.
      const ticks last_seen = (std::max)(o.service.worked_at(), o.health.failed_at());
      o.service.extend(now - last_seen - longest_backoff);
    }
    if (permanent || !how.refused) o.service.on_break();
    o.health.on_failure(how.kind, now, jitter_.draw());
    expire_evidence(o, now);
    if (p.router) p.router->on_create_ended(o, false);
    // A pool that has never worked may have a wrong password, even if its factory cannot tell.
    const bool never_worked = p.supply.objects_made == 0 && p.has_failed_for_now();
    if (how.conclusive && (never_worked || p.has_failed_permanently())) {
      notifier_.fail_all(p, errc::backend_failing);
    }
  }

  static void on_overdue(origin& o, bool creates, ticks now) noexcept {
    if (o.health.healthy()) o.service.on_trouble(false, now);
    o.service.end_full();
    o.health.on_overdue(creates, now);
    // The hung hook's own slot is no evidence.
    if (o.subpool->slots.out() == 0) o.service.expire();
  }

  /// Whether a hook is on time that will show whether the origin works.
  static bool awaits_evidence(const origin& o) noexcept {
    return o.attempts > 0 || o.subpool->jobs.expected_probes > 0;
  }

  /// Objects stop vouching for their origin when they are gone, or have long stopped coming back.
  static void expire_evidence(origin& o, ticks now) noexcept {
    if (!o.service.serves() || awaits_evidence(o)) return;
    if (o.objects == 0 || now >= o.service.expires_at()) o.service.expire();
  }

 private:
  notifier& notifier_;
  jitter_source jitter_;
};

}  // namespace lendpool::detail
