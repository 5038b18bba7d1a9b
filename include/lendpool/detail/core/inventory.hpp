// Looks after objects between loans: keeps those that are fit to lend, retires the others, and gets
// objects back from the thread caches.
#pragma once

#include <algorithm>
#include <stop_token>

#include "capacity.hpp"
#include "schedule.hpp"

namespace lendpool::detail {

class inventory {
 public:
  inventory(const pool_rules& rules, const pool_status& status, capacity& slots, job_queue& jobs,
            schedule& timers) noexcept
      : rules_(rules), status_(status), capacity_(slots), jobs_(jobs), schedule_(timers) {}

  /// Makes a slot that has come back idle, or retires it.
  void put(slot& s, ticks now) noexcept {
    drop_stop_source(s);
    s.is.leak_reported = s.is.sorted = s.brand_new = false;
    if (retire_if_unfit(s, now)) return;
    subpool_of(s).slots.move(s, slot_state::idle);
    schedule_.on_idle(s, now);
  }

  /// The same for a slot whose return was not timed. Its last loan was short, or a sweep would have
  /// recalled it, so its idle time counts from the start of that loan.
  void put_untimed(slot& s, ticks now) noexcept {
    s.idle_since = (std::max)(s.idle_since, s.proven_at.get());
    put(s, now);
  }

  // Retiring.

  /// Queues the object's destroy.
  LENDPOOL_NOINLINE void retire(slot& s, destroy_reason why) noexcept {
    s.reason = why;
    drop_stop_source(s);
    subpool_of(s).slots.move(s, slot_state::destroying);
    capacity_.on_retired(s);
    jobs_.push_destroy(s);
  }

  /// Frees the slot of a retired object.
  void on_destroyed(slot& s) noexcept {
    pool_counters& counters = subpool_of(s).counters;
    ++counters.destroyed;
    ++counters.destroyed_by_reason[static_cast<std::size_t>(s.reason)];
    capacity_.free(s);
  }

  /// Retires an object that the pool may not keep. Returns whether it did.
  bool retire_if_unfit(slot& s, ticks now) noexcept {
    if (status_.closed) {
      retire(s, destroy_reason::closed);
    } else if (s.is.invalidated) {
      retire(s, s.reason);
    } else if (s.uses.get() >= rules_.max_uses) {
      retire(s, destroy_reason::max_uses);
    } else if (now >= rules_.expiry_of(s)) {
      retire(s, destroy_reason::max_lifetime);
    } else if (capacity_.is_over_limit(subpool_of(s))) {
      retire(s, destroy_reason::resized);
    } else {
      return false;
    }
    return true;
  }

  /// Retires an idle object that is too old, or has been idle for too long. Returns whether it did.
  /// Loans check this as well as sweeps, because timers stop while a process is frozen.
  bool retire_if_expired(slot& s, ticks now) noexcept {
    const subpool& p = subpool_of(s);
    if (now >= rules_.expiry_of(s)) {
      retire(s, destroy_reason::max_lifetime);
    } else if (now - s.idle_since >= rules_.idle_timeout && p.spare() > p.limits.min_idle) {
      retire(s, destroy_reason::idle_timeout);
    } else {
      return false;
    }
    return true;
  }

  /// The object is never lent again. It is retired now if idle, and otherwise when it comes back.
  LENDPOOL_COLD void invalidate(slot& s, destroy_reason why) noexcept {
    LENDPOOL_ASSERT(s.state != slot_state::cached, "a slot is recalled before it is invalidated");
    if (s.state == slot_state::destroying) return;
    if (s.state == slot_state::idle) return retire(s, why);
    s.is.invalidated = true;
    s.reason = why;
    job_queue::stop_expecting(s);
  }

  // In these two, a null `only` stands for every origin.

  LENDPOOL_COLD void invalidate_objects(subpool& p, const origin* only, destroy_reason why,
                                        ticks now) noexcept {
    recall(p, now);
    for (origin& o : p.origins) {
      if (only && &o != only) continue;
      o.health.on_invalidated();
      o.service.expire();
    }
    for (const list<slot>* slots : {&p.slots.idle(), &p.slots.leased()}) {
      for (slot& s : *slots) {
        if (!only || s.origin == only) invalidate(s, why);
      }
    }
  }

  LENDPOOL_COLD void invalidate_jobs(const origin* only, destroy_reason why) noexcept {
    jobs_.visit_slots([&](slot& s) {
      if (!only || s.origin == only) invalidate(s, why);
    });
  }

  // The need for a probe.

  /// Whether the object may be lent without a probe, to a caller who accepts a proof `max_age` old.
  bool is_proven(const slot& s, ticks now, ticks max_age) const noexcept {
    return !rules_.probes ||
           (s.generation == s.origin->generation && s.proven_at.get() > oldest_proof(now, max_age));
  }

  /// Any idle slot that `is_proven`, or null.
  slot* find_proven(subpool& p, ticks now, ticks max_age) const noexcept {
    if (p.slots.count(slot_state::idle) == 0) return nullptr;
    if (!rules_.probes) return p.slots.warmest();
    return p.slots.find_proven_after(oldest_proof(now, max_age));
  }

  /// The origin's objects no longer vouch for it, and each needs a probe before its next loan.
  LENDPOOL_COLD void suspect_all(origin& o, ticks now) noexcept {
    o.service.on_break();
    if (!rules_.probes) return;
    ++o.generation;
    recall(*o.subpool, now);
  }

  /// Retires the origin's idle objects that would need a probe. It leaves the caches alone.
  LENDPOOL_COLD void retire_unproven(const origin& o, ticks now) noexcept {
    for (slot& s : o.subpool->slots.idle()) {
      if (s.state == slot_state::idle && s.origin == &o && !is_proven(s, now, rules_.probe_after)) {
        retire(s, destroy_reason::silent);
      }
    }
  }

  // The thread caches.

  /// Leaves no slot cached. Those that are not on loan become idle, and the others leased.
  LENDPOOL_NOINLINE void recall(subpool& p, ticks now) noexcept {
    p.cache.close_all([&](slot& s) { put_untimed(s, now); });
    for (slot& s : p.slots.cached()) {
      if (s.is.stored) {
        put_untimed(p.slots.leave_storage(s), now);
      } else {
        p.slots.move(s, slot_state::leased);
        schedule_.on_leased(s);
      }
    }
  }

  /// Makes one slot from the shards idle, and returns whether it found one. With `refill`, the
  /// calling thread's shard also gets slots for its next loans.
  LENDPOOL_NOINLINE bool steal(subpool& p, ticks now, bool refill = false) noexcept {
    slot* s = rules_.caching == caching::in_shards ? p.cache.steal(refill) : nullptr;
    if (s) put_untimed(*s, now);
    return s != nullptr;
  }

  /// Steals one slot, or else recalls them all. Returns false if none was cached.
  LENDPOOL_NOINLINE bool reclaim(subpool& p, ticks now) noexcept {
    if (p.slots.count(slot_state::cached) == 0) return false;
    if (!steal(p, now)) recall(p, now);
    return true;
  }

  /// Call it when the subpool has gained an object.
  void grow_cache(subpool& p, ticks now) noexcept {
    if (rules_.caching != caching::in_shards || rules_.single_thread) return;
    if (p.cache.has_shards_for(p.slots.size())) return;
    recall(p, now);
    p.cache.grow_for(p.slots.size());
  }

 private:
  static void drop_stop_source(slot& s) noexcept {
    if (rarely(s.borrower_stop.stop_possible())) {
      s.borrower_stop = std::stop_source{std::nostopstate};
    }
  }

  /// A proof counts only if it is later than this.
  ticks oldest_proof(ticks now, ticks max_age) const noexcept {
    if (max_age == 0) return forever;
    return max_age == forever ? long_ago : now + rules_.clock_lag - max_age;
  }

  const pool_rules& rules_;
  const pool_status& status_;
  capacity& capacity_;
  job_queue& jobs_;
  schedule& schedule_;
};

}  // namespace lendpool::detail
