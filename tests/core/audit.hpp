// What must hold of every loan, and after every step.
#pragma once

#include "world.hpp"

namespace core_test {

/// How a loan came about.
struct loan {
  subpool* to = nullptr;
  /// Null for a caller that has not queued.
  const caller* taker = nullptr;
  /// The caller whose request led to it.
  const caller* asking = nullptr;
  bool accepts_stale = false;
  /// Straight from a create or probe that passed.
  bool just_proven = false;
  /// The taker ran that hook itself.
  bool own_work = false;
};

inline void audit_loan(const world& w, slot& s, const loan& how) {
  const facts& m = model_of(s);
  const pool_rules& r = w.pool.rules();
  demand(!m.held && !m.in_hook, "a slot has one owner at a time");
  demand(m.exists && &subpool_of(s) == how.to, "a loan is an object of the right key");
  demand(!m.invalidated, "no invalidated object is lent");
  demand(!w.pool.status().closed && !w.pool.status().suspended,
         "a closed or suspended pool lends nothing");
  demand(w.now - m.made_at < r.max_lifetime, "no expired object is lent");
  demand(m.loans < r.max_uses, "no used-up object is lent");
  if (r.probes && !how.just_proven) {
    const ticks trust = how.accepts_stale ? std::max(r.probe_after, r.keep_alive) : r.probe_after;
    demand(!m.suspect, "no suspect object is lent");
    demand(w.now - m.proven_at < trust, "no unproven object is lent");
  }
  for (const caller& c : w.callers) {
    if (c.subpool != how.to || !c.queued() || how.own_work) continue;
    demand(!c.urgent || (how.taker && how.taker->urgent),
           "an urgent waiter goes before all others");
    if (how.taker && c.ticket > how.taker->ticket) continue;
    const bool asleep = c.state == waiter_state::asleep;
    demand(!c.strict_order, "a strict or async waiter is never overtaken");
    demand(!asleep || &c == how.asking || w.now - c.since < millisecond || w.had_short_loan,
           "a sleeping waiter that is 1 ms old is not overtaken");
  }
}

/// For a step in which a create was ordered.
inline void audit_create(const world& w, const origin& from) {
  const subpool& sub = *from.subpool;
  demand(from.health.mark() != owner_mark::drained, "a drained endpoint gets no create");
  const bool only_slow = from.health.failures() == 0 && from.health.mark() == owner_mark::none;
  demand(only_slow || (from.attempts == 1 && (sub.router || w.now >= from.health.retry_at())),
         "a failing backend gets one attempt at a time, after a pause");
  std::size_t stuck = 0;
  std::size_t stuck_here = 0;
  std::size_t left_behind = 0;
  for (const job& j : w.jobs) {
    demand(!j.stuck || w.now >= j.deadline, "only a hook past its deadline is stuck");
    demand(!j.left_behind || j.overdue, "only an overdue hook is left_behind");
    left_behind += j.left_behind;
    stuck += j.stuck && !j.left_behind;
    stuck_here += j.stuck && &subpool_of(*j.slot) == &sub;
  }
  const auto any = [](auto& /*slot*/) { return true; };
  left_behind += w.count_slots(nullptr, [](auto& s) {
    demand(!s.is.left_behind || (s.model.held && s.model.invalidated),
           "only a lease of an endpoint that was taken out is left behind");
    return s.is.left_behind;
  });
  // With endpoints, `max_stuck` also pays for leases that hang, and for finding that out.
  const std::size_t replaced = sub.router ? w.is.max_stuck : std::min(stuck, w.is.max_stuck);
  demand(w.count_slots(nullptr, any) <= w.is.max_size + left_behind + replaced, "max_size holds");
  const std::size_t replaced_here = std::min(stuck_here, w.is.max_stuck + from.left_behind);
  demand(surplus(w.count_slots(&sub, any), replaced_here) <= sub.limits.max_size,
         "a key's max_size holds");
  demand(!w.pool.status().closed && !w.pool.status().suspended,
         "a closed or suspended pool starts no create");
}

inline void audit_slots(const world& w, const test_subpool& sub) {
  std::size_t size = 0;
  std::size_t in_state[slot_state_count] = {};
  job_counts sum;
  for (modelled_slot* s : w.slots) {
    if (s->state == slot_state::vacant || &subpool_of(*s) != &sub) continue;
    ++size;
    ++in_state[static_cast<std::size_t>(s->state)];
    if (s->is.expected) {
      ++(s->state == slot_state::creating ? sum.expected_creates : sum.expected_probes);
    }
    sum.canaries += s->is.canary;
    const bool out =
        s->state == slot_state::leased || (s->state == slot_state::cached && !s->in_cache);
    demand(out == s->model.held, "the slots on loan are those that borrowers hold");
    demand(s->state == slot_state::cached || !s->in_cache, "hits can claim only cached slots");
    demand(!sub.is_custom || s->state != slot_state::idle || sub.own_storage.holds(*s),
           "the user's storage holds every idle slot");
    demand(!sub.is_custom || !s->model.held || !sub.own_storage.holds(*s),
           "the user's storage holds no slot that is on loan");
    demand(!sub.own_storage.reads || s->state == slot_state::idle || !sub.own_storage.holds(*s),
           "a storage that reads objects holds none that a hook may be using");
  }
  demand(!sub.own_storage.misused, "the user's storage is called as its contract says");
  demand(size == sub.slots.size(), "a subpool's size matches its slots");
  for (std::size_t i = 0; i < slot_state_count; ++i) {
    demand(in_state[i] == sub.slots.count(static_cast<slot_state>(i)),
           "a subpool's counts match its slots");
  }
  demand(sum.expected_creates == sub.jobs.expected_creates &&
             sum.expected_probes == sub.jobs.expected_probes && sum.canaries == sub.jobs.canaries,
         "the expected jobs are counted right");
  for (const origin& o : sub.origins) {
    std::size_t slots = 0;
    std::size_t load = 0;
    std::size_t attempts = 0;
    for (const slot* s : w.slots) {
      if (s->state == slot_state::vacant || s->origin != &o) continue;
      ++slots;
      load += s->state != slot_state::destroying;
      attempts += s->state == slot_state::creating && w.is.made == creation::by_jobs;
    }
    for (const job& j : w.jobs) {
      attempts -= j.slot->origin == &o && j.kind == slot_state::creating && j.overdue;
    }
    demand(slots == o.slots && load == o.objects && attempts == o.attempts,
           "an origin's counts match its slots");
  }
}

inline void audit_waiters(const world& w, const subpool& sub) {
  std::size_t asleep = 0;
  std::size_t woken = 0;
  std::size_t working = 0;
  bool someone_runs = false;
  for (const caller& c : w.callers) {
    someone_runs = someone_runs || w.runnable(c);
    if (c.subpool != &sub) continue;
    asleep += c.state == waiter_state::asleep;
    woken += c.state == waiter_state::woken;
    working += c.state == waiter_state::working;
    demand(
        !c.is_async || c.state != waiter_state::asleep || w.pool.timers().wake_at() <= c.deadline,
        "an async waiter's deadline has a timer");
  }
  demand(asleep == sub.waiters.asleep() && woken == sub.waiters.woken() &&
             working == sub.jobs.run_by_waiters,
         "the queue holds those who wait");
  if (asleep == 0) return;
  demand(!w.pool.status().closed, "nobody sleeps in a closed pool");
  const std::size_t cached = sub.slots.count(slot_state::cached);
  demand(cached == 0 || (w.had_short_loan && cached <= woken && !sub.waiters.has_strict()),
         "nothing is cached while a waiter is asleep, unless loans are short and others are awake");
  demand(w.pool.status().suspended ||
             w.count_slots(&sub, [&](auto& s) { return w.usable(s) || s.in_cache; }) <= woken,
         "a waiter and a usable idle object never rest together");
  demand(!w.could_be_served(sub) || someone_runs || !w.fillings.empty() || !w.jobs.empty() ||
             w.pool.jobs().has_queued() || w.next_timer() != forever,
         "a waiter that could be helped has a job, a signal or a timer on its way");
}

inline void audit_timers(const world& w) {
  if (w.is.no_workers || w.pool.status().closed) return;
  const pool_rules& r = w.pool.rules();
  for (const job& j : w.jobs) {
    demand(j.stuck || w.pool.timers().wake_at() <= (j.overdue ? j.deadline : j.overdue_at),
           "a running hook has a timer");
  }
  // Sweeps are kept a little apart.
  const ticks wake = w.pool.timers().wake_at() - r.clock_lag - millisecond;
  for (const modelled_slot* s : w.slots) {
    const auto timed = [&](ticks from, ticks span) {
      return wake <= std::max(w.now, after(from, span));
    };
    demand(!s->model.held || s->is.leak_reported || timed(s->proven_at.get(), r.leak_after),
           "a long loan has a timer");
    if (s->state != slot_state::idle && s->state != slot_state::cached) continue;
    demand(timed(s->model.made_at, r.max_lifetime), "an idle object's lifetime has a timer");
    if (!w.jobs.empty() || w.pool.jobs().has_queued() || w.pool.status().suspended) continue;
    demand(timed(s->model.proven_at, r.keep_alive), "an idle object's next probe has a timer");
    demand(timed(w.now, r.inspect_every), "an idle object's next inspection has a timer");
  }
}

/// For a pool whose objects are made by its borrowers, or given by its owner.
inline void audit_own_creates(const world& w, const subpool& sub) {
  std::size_t being_made = w.fillings.size();
  for (const caller& c : w.callers) {
    demand(!c.must_create || w.is.made == creation::by_borrowers,
           "a given object is not made again");
    being_made += c.must_create;
  }
  demand(being_made == sub.slots.count(slot_state::creating), "the pool starts no create itself");
  demand(sub.home.health.healthy(), "a pool with no backend never backs off");
  demand(surplus(w.idle(&sub), sub.waiters.size()) <= w.is.max_idle,
         "max_idle holds without a sweep");
  const auto lost = [](auto& s) {
    return s.state == slot_state::destroying && !s.model.invalidated;
  };
  demand(w.is.made != creation::by_owner || w.limits_changed || w.pool.status().closed ||
             w.count_slots(&sub, lost) == 0,
         "a given object is destroyed only if its borrower or owner says so");
}

inline void audit_batches(const world& w, const subpool& sub) {
  std::size_t waiting = 0;
  std::size_t claimed = 0;
  bool any_admitted = false;
  for (const gathering& b : w.batches) {
    any_admitted = any_admitted || b.admitted;
    if (b.subpool == &sub) b.admitted ? claimed += b.count : ++waiting;
  }
  demand(waiting == sub.batches.waiting && claimed == sub.batches.claimed,
         "the batches are counted right");
  demand(waiting == 0 || any_admitted, "a batch waits only for another batch");
}

inline void audit(const world& w) {
  for (const test_subpool& sub : w.subpools) {
    audit_slots(w, sub);
    audit_waiters(w, sub);
    audit_batches(w, sub);
    if (w.is.made != creation::by_jobs) audit_own_creates(w, sub);
  }
  audit_timers(w);
  lendpool::pool_stats s = stats_of(w.pool);
  add_counters(w.forgotten, s);
  std::size_t stuck = 0;
  for (const job& j : w.jobs) stuck += j.stuck;
  demand(s.size == s.idle + s.leased + s.creating + s.probing + s.destroying &&
             s.size == w.pool.capacity().size() && s.creating == w.pool.capacity().creating(),
         "the counts add up");
  demand(s.peak_size >= s.size, "the peak is no less than the size");
  demand(s.leased == w.held(nullptr) && s.acquired == w.loans && s.created == w.made &&
             s.destroyed == w.destroyed && s.stuck == stuck &&
             s.size - s.creating == w.made - w.destroyed,
         "the counts match the model");
}

}  // namespace core_test
