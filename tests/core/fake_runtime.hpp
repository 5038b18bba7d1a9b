// Makes the calls that the runtime makes, one locked step at a time, with no thread.
#pragma once

#include "audit.hpp"

namespace core_test {

class fake_runtime : public world {
 public:
  using world::world;

  /// Off while a prefix that has been audited before is replayed.
  bool auditing = true;

 protected:
  /// What the runtime does on unlocking. `ended` is the slot of a create or probe that just passed.
  void flush_effects(const caller* asking = nullptr, const slot* ended = nullptr,
                     const waiter* worker = nullptr) {
    const bool has_effects = pool.effects().take_change();
    waiter* next = pool.effects().take_signals();
    demand(has_effects ||
               (!next && pool.jobs().ready() <= jobs_known_ && pool.timers().wake_at() >= wake_at_),
           "the runtime is told of every signal, job and earlier timer");
    wake_at_ = pool.timers().wake_at();
    jobs_known_ = pool.jobs().ready();
    for (; next; next = next->next_signal) next->signal();

    for (const job& j : jobs) {
      const bool silent = j.overdue && j.asks_backend();
      backend_has_failed_ = backend_has_failed_ || (silent && is.fail_fast);
    }
    for (modelled_slot* s : slots) {
      if (s->state == slot_state::vacant || std::exchange(s->model.counted, true)) continue;
      audit_create(*this, *s->origin);
    }
    for (caller& c : callers) {
      demand(c.signals == (c.sleeping && c.state != waiter_state::asleep ? 1 : 0),
             "a waiter gets one signal each time it stops being asleep");
      if (c.state != waiter_state::granted || c.must_create || std::exchange(c.holds, true))
        continue;
      lend(*c.given, {.to = c.subpool,
                      .taker = &c,
                      .asking = asking,
                      .accepts_stale = c.accepts_stale,
                      .just_proven = c.given == ended,
                      .own_work = c.given == ended && &c == worker});
    }
    for (gathering& b : batches) {
      if (!b.admitted || std::exchange(b.seen, true)) continue;
      demand(limits_changed || !overcommitted(*b.subpool, 2),
             "batches are admitted only if all can have their objects");
    }
    while (pool.jobs().next_to_stop()) {
    }
    if (pool.sweeper().has_leaks())
      pool.sweeper().collect_leaks(now, unlimited, [](slot& /*leaked*/) {});
    demand(!is.no_workers || maintaining || warming() > 0 || pool.status().closed ||
               pool.jobs().ready() == 0 || pool.jobs().first_queued_destroy(),
           "with no workers, no job is left to nobody");
    if (auditing) audit(*this);
  }

  // Callers.

  /// Null if it would have to wait.
  slot* take_idle(subpool& sub, bool accepts_stale) {
    const bool has_shards = pool.rules().caching == caching::in_shards;
    if (slot* s = has_shards ? sub.cache.pop() : sub.slots.take_cached<slot_storage>()) {
      if (s->uses.get() + 1 < pool.rules().max_uses &&
          (s->hit_until == forever || rough_now() <= s->hit_until)) {
        if (s->hit_until != forever) s->proven_at.set(rough_now());
        lend(*s, {.to = &sub});
        flush_effects();
        return s;
      }
      has_shards ? release_unused(*s) : pool.on_loan().release_chosen(*s, now);
    }
    slot* s = pool.on_loan().take(sub, accepts_stale, time_for(sub));
    if (s) lend(*s, {.to = &sub, .accepts_stale = accepts_stale});
    flush_effects();
    return s;
  }

  void acquire(subpool& sub, ticks timeout, bool async) {
    slot* s = pool.on_vacancy().should_create(sub) ? nullptr : take_idle(sub, timeout == 0);
    if (s) return accept(*s);
    if (pool.on_vacancy().should_create(sub)) return begin_filling(sub, true);
    join(sub, timeout, async);
  }

  void join(subpool& sub, ticks timeout, bool async, bool urgent = false,
            gathering* part_of = nullptr) {
    caller& c = callers.emplace_back();
    c.urgent = urgent;
    c.part_of = part_of;
    c.subpool = &sub;
    c.since = now;
    c.deadline = after(now, timeout);
    c.can_wait = timeout > 0;
    c.accepts_stale = timeout == 0;
    c.is_async = async;
    ask(c);
  }

  /// Takes a runnable caller to its next unlock.
  void wake(caller& c) {
    get_up(c);
    gathering* const part_of = c.part_of;
    if (c.must_create) {
      fillings.push_back({c.given, true, part_of});
      leave(c);
    } else if (c.state == waiter_state::working) {
      c.in_hook = true;
      start(*c.given, &c);
    } else if (c.state == waiter_state::granted && c.is_async && c.given->is.invalidated) {
      c.holds = false;
      discard(*c.given, c.given->reason, &c);
    } else if (c.state == waiter_state::granted) {
      slot& s = *c.given;
      leave(c);
      accept(s, part_of);
    } else if (c.state == waiter_state::failed) {
      demand(c.timed_out                    ? now >= c.deadline
             : c.reason == errc::closed     ? pool.status().closed
             : c.reason == errc::cancelled  ? c.cancelled
             : c.reason == errc::queue_full ? is.max_waiters != unlimited
                                            : backend_has_failed_,
             "a waiter fails only for a true reason");
      leave(c);
      if (part_of) abandon(*part_of);
    } else {
      ask(c);
    }
  }

  void reject(slot& s, caller* c) {
    if (c) get_up(*c), c->holds = false;
    if (is.made != creation::by_jobs) return discard(s, destroy_reason::check_failed, c);
    note_break(s);
    take_back(s).invalidated = true;
    maybe_error failure;
    pool.on_loan().check_failed(s, failure, c, now);
    flush_effects();
  }

  void withdraw(caller& c) {
    slot& s = *c.given;
    take_back(s);
    pool.on_waiter().withdraw(c, now);
    leave(c);
    flush_effects();
  }

  void release_unused(slot& s) {
    pool.on_loan().release_unused(s, time_for(subpool_of(s)));
    flush_effects();
  }

  // Batches.

  void begin_batch(subpool& sub, std::size_t count, bool urgent) {
    if (count > pool.capacity().most_loans_of(sub)) return;
    gathering& b = batches.emplace_back();
    b.subpool = &sub;
    b.count = count;
    b.urgent = urgent;
    demand(pool.on_batch().join(b) || !b.admitted, "the runtime is told of every admission");
    flush_effects();
  }

  void gather(gathering& b) {
    b.asking = true;
    join(*b.subpool, forever, false, b.urgent, &b);
  }

  void abandon(gathering& b) {
    for (slot* s : std::exchange(b.got, {})) release(*s);
    end_batch(b);
  }

  // Objects that callers make.

  void begin_filling(subpool& sub, bool for_loan) {
    fillings.push_back({pool.on_vacancy().begin(sub), for_loan});
    flush_effects();
  }

  void end_filling(std::size_t which, bool has_object) {
    const filling f = fillings[which];
    fillings.erase(fillings.begin() + static_cast<std::ptrdiff_t>(which));
    slot& s = *f.vacant;
    facts& m = model_of(s);
    m.exists = has_object;
    m.made_at = m.proven_at = now;
    has_object ? void(++made) : void(m = {});
    if (f.part_of) f.part_of->asking = false;
    if (!has_object) {
      pool.on_vacancy().failed(s, now);
    } else if (pool.on_vacancy().filled(s, f.for_loan, now)) {
      lend(s, {.to = &subpool_of(s), .just_proven = true, .own_work = true});
      return accept(s, f.part_of);
    }
    flush_effects();
    if (!has_object && f.part_of) abandon(*f.part_of);
  }

  // Leases.

  void release(slot& s) {
    const ticks held = now - model_of(s).proven_at;
    had_short_loan = had_short_loan || (held > 0 && held < 5'000);
    take_back(s);
    subpool& sub = subpool_of(s);
    const bool has_shards = pool.rules().caching == caching::in_shards;
    const bool cached = has_shards ? sub.cache.push(s) : sub.slots.put_cached<slot_storage>(s);
    if (!cached) pool.on_loan().release(s, time_for(sub));
    flush_effects();
  }

  void discard(slot& s, destroy_reason why, caller* c = nullptr) {
    if (why == destroy_reason::broken) note_break(s);
    take_back(s).invalidated = true;
    pool.on_loan().discard(s, why, c, now);
    flush_effects();
  }

  // Jobs.

  job& start(slot& s, caller* c = nullptr) {
    facts& m = model_of(s);
    demand(!m.held && !std::exchange(m.in_hook, true), "a hook has its slot to itself");
    demand(m.exists == (s.state != slot_state::creating), "an object is created once, and first");
    if (s.state != slot_state::inspecting) m.suspect = false;
    job& j = jobs.emplace_back();
    j.caller = c;
    jobs_known_ = pool.jobs().ready();
    pool.on_job().begin(j, s, now);
    flush_effects();
    return j;
  }

  /// A create that fails may have made an object that failed its first probe.
  void finish(job& running, bool passed, bool has_object) {
    std::list<job> ending;
    ending.splice(ending.end(), jobs, std::find_if(jobs.begin(), jobs.end(), [&](const job& each) {
                    return &each == &running;
                  }));
    job& j = ending.front();
    slot& s = *j.slot;
    facts& m = model_of(s);
    m.in_hook = false;
    if (j.caller) static_cast<caller*>(j.caller)->in_hook = false;
    if (passed && j.kind != slot_state::inspecting) m.proven_at = now;
    // A hook that ends because its caller has given up says nothing of the backend.
    const waiter* c = j.caller;
    const bool late = c && c->can_wait && c->deadline <= now && c->deadline < j.deadline;
    const bool cut_short = late || (c && c->cancelled);

    if (j.kind == slot_state::destroying) {
      m = {};
      ++destroyed;
      pool.on_job().destroyed(j, now);
    } else if (j.kind != slot_state::creating) {
      if (!passed && !cut_short && j.kind != slot_state::inspecting) note_break(s);
      m.invalidated = m.invalidated || !passed;
      pool.on_job().tested(j, passed, now);
    } else {
      if (passed && is.probes && !pool.status().closed) pool.on_job().begin_first_probe(j, now);
      m.exists = has_object;
      m.made_at = now;
      m.suspect = false;
      m.invalidated = m.invalidated || !passed;
      has_object ? void(++made) : void(m = {});
      backend_has_failed_ = backend_has_failed_ || (!passed && (!cut_short || is.endpoints > 0));
      maybe_error failure;
      passed ? pool.on_job().created(j, now)
             : pool.on_job().create_failed(j, has_object, failure, now);
    }
    demand(!cut_short || c->state != waiter_state::failed,
           "a caller that gave up is told just that");
    pool.effects().note_change();
    flush_effects(nullptr, passed && j.kind != slot_state::inspecting ? &s : nullptr, j.caller);
  }

  void tick() {
    pool.on_timer(now);
    wake_at_ = forever;
    pool.effects().note_change();
    flush_effects();
    ticks_in_a_row_ = pool.timers().wake_at() <= now + millisecond / 20 ? ticks_in_a_row_ + 1 : 0;
    demand(ticks_in_a_row_ < 8, "no timer keeps falling due at once");
  }

 private:
  ticks rough_now() const { return now - now % std::max<ticks>(pool.rules().clock_lag, 1); }
  ticks time_for(const subpool& sub) const {
    if (!pool.dispatcher().is_uncontended(sub)) return now;
    return pool.timers().needs_clock() ? rough_now() : 0;
  }

  void lend(slot& s, const loan& how) {
    audit_loan(*this, s, how);
    model_of(s).held = true;
    model_of(s).proven_at = now;
  }

  void accept(slot& s, gathering* part_of = nullptr) {
    if (s.uses.get() == 0) pool.on_loan().first_check_passed(s, now);
    s.uses.set(s.uses.get() + 1);
    ++model_of(s).loans;
    ++loans;
    (part_of ? part_of->got : leases).push_back(&s);
    flush_effects();
    if (!part_of) return;
    part_of->asking = false;
    if (part_of->got.size() == part_of->count) end_batch(*part_of);
  }

  void end_batch(gathering& b) {
    leases.insert(leases.end(), b.got.begin(), b.got.end());
    const bool told = pool.on_batch().leave(b);
    batches.remove_if([&](const gathering& each) { return &each == &b; });
    for (const gathering& each : batches) {
      demand(told || each.admitted == each.seen, "the runtime is told of every admission");
    }
    flush_effects();
  }

  facts& take_back(slot& s) {
    std::erase(leases, &s);
    model_of(s).held = false;
    return model_of(s);
  }

  void note_break(slot& broken) {
    backend_has_failed_ = true;
    // The router also invalidates by itself: a hung lease, or an object of a last resort.
    const bool by_router = is.endpoints > 0 && broken.is.invalidated;
    if (model_of(broken).invalidated || by_router) return;
    for (modelled_slot* s : slots) {
      if (s->model.exists && s->origin == broken.origin) s->model.suspect = true;
    }
  }

  void ask(caller& c) {
    pool.on_waiter().request(c, now);
    c.sleeping = c.state == waiter_state::asleep || c.signalled;
    c.until = c.is_async ? forever : std::min(c.deadline, c.alarm);
    demand(c.state != waiter_state::asleep || c.until > now,
           "no waiter sleeps until a time that is past");
    demand(c.sleeping || (c.state != waiter_state::outside && c.state != waiter_state::woken),
           "a request is answered or put to sleep");
    flush_effects(&c);
  }

  void get_up(caller& c) {
    if (c.state == waiter_state::asleep) waiter_events::mark_woken(c);
    c.sleeping = c.signalled = false;
    c.signals = 0;
  }

  /// The address sanitizer catches a core that touches it afterwards.
  void leave(caller& c) {
    demand(!c.heap_link.back && pool.timers().earliest_deadline() != &c,
           "a waiter that has ended has no timer");
    callers.remove_if([&](const caller& each) { return &each == &c; });
  }

  ticks wake_at_ = forever;
  std::size_t jobs_known_ = 0;
  int ticks_in_a_row_ = 0;

 protected:
  bool backend_has_failed_ = false;
};

}  // namespace core_test
