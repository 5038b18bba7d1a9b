// Turns events into the stand-in's steps, and into the calls of a pool's owner.
#pragma once

#include <iterator>
#include <memory>

#include "fake_runtime.hpp"

namespace core_test {

class player : public fake_runtime {
 public:
  explicit player(const setup& s) : fake_runtime(s) {
    if (is.made == creation::by_jobs) pool.dispatcher().enable_supplier();
    if (is.keys > 0) pool.dispatcher().set_arbiter(arbiter);
    for (test_subpool& sub : subpools) add_subpool(sub);
    if (is.endpoints > 0) {
      subpools[0].router = &router;
      subpools[0].origins.pop_front();
      for (std::size_t i = 0; i < is.endpoints; ++i) add_endpoint();
    }
    configure();
    flush_effects();
  }

  /// How many ways the act can happen just now.
  std::size_t ways(act what) {
    const bool open = !pool.status().closed;
    const std::size_t queued = pool.jobs().ready() > 0 ? 1 : 0;
    const bool runs_jobs = is.made == creation::by_jobs;
    switch (what) {
      case act::async_acquire:
      case act::async_acquire_for:
        if (is.no_workers) return 0;
        [[fallthrough]];
      case act::acquire:
      case act::acquire_for:
      case act::try_acquire:
      case act::urgent_acquire:
      case act::join: return callers.size() < most_callers ? subpools.size() : 0;
      case act::fail_check: return idle(nullptr) > 0 ? subpools.size() : 0;
      case act::stray_hit:
        return count_slots(nullptr, [](auto& s) { return s.in_cache.load(); }) > 0 ? subpools.size()
                                                                                   : 0;
      case act::change_thread: return 4;
      case act::wake:
      case act::reject:
      case act::cancel:
      case act::withdraw: return callers_for(what).size();
      case act::release:
      case act::suspect:
      case act::discard:
      case act::report_broken: return leases.size();
      case act::start: return queued;
      case act::succeed:
      case act::fail: return jobs.size() + queued;
      case act::fail_first_probe: return is.probes ? jobs.size() + queued : 0;
      case act::pass_time: return std::size(jumps);
      case act::timer: return next_timer() != forever;
      case act::resize: return open ? 4 : 0;
      case act::acquire_many: return batches.size() < 3 ? 3 * subpools.size() : 0;
      case act::gather:
      case act::abandon_batch: return batches_for(what).size();
      case act::add:
        return !runs_jobs && !pool.status().suspended && pool.on_vacancy().may_add(subpools[0]);
      case act::fill:
      case act::fail_to_fill: return fillings.size();
      case act::clear_idle: return subpools.size();
      case act::set_min_idle: return open && runs_jobs ? 3 : 0;
      case act::set_max_idle: return open ? 3 : 0;
      case act::toggle_strict:
      case act::toggle_timed:
      case act::close: return open;
      case act::limit_key: return 3 * is.keys;
      case act::forget_key: return arbiter.dormant().size();
      case act::invalidate: return open ? is.keys + 1 : 0;
      case act::suspend: return open && !pool.status().suspended;
      case act::resume: return open && pool.status().suspended;
      case act::maintain: return !maintaining;
      case act::warm_up: return warming() < 2 && runs_jobs ? 2 * subpools.size() : 0;
      case act::end_upkeep: return maintaining || warming() > 0;
      case act::mark_down:
      case act::drain:
      case act::mark_up:
      case act::replace_endpoint: return is.endpoints;
      case act::choose: return queued * is.endpoints;
      case act::deliver_event:
      case act::abort_failover: return router.log().has_pending();
    }
    return 0;
  }

  /// False if it cannot happen just now. Otherwise `e` is reduced to the way that it happened.
  bool play(event& e) {
    const std::size_t count = ways(e.what);
    if (count == 0) return false;
    e.which %= count;
    if (e.what < act::resize) {
      use(e.what, e.which);
    } else {
      control(e.what, e.which);
      flush_effects();
    }
    return true;
  }
  bool play(act what, std::size_t which = 0) {
    event e{what, which};
    return play(e);
  }

 private:
  static constexpr std::size_t most_callers = 6;
  static constexpr ticks timeout = 50 * millisecond;
  static constexpr ticks jumps[] = {millisecond,
                                    millisecond / 3,
                                    30 * millisecond,
                                    497 * millisecond,
                                    1500 * millisecond,
                                    3600 * second,
                                    1'000};

  void use(act what, std::size_t which) {
    switch (what) {
      case act::acquire: return acquire(subpools[which], forever, false);
      case act::acquire_for: return acquire(subpools[which], timeout, false);
      case act::try_acquire: return acquire(subpools[which], 0, false);
      case act::async_acquire: return acquire(subpools[which], forever, true);
      case act::async_acquire_for: return acquire(subpools[which], timeout, true);
      case act::join: return join(subpools[which], forever, false);
      case act::fail_check:
        if (slot* s = take_idle(subpools[which], false)) reject(*s, nullptr);
        return;
      case act::stray_hit:
        if (slot* s = subpools[which].cache.pop()) release_unused(*s);
        return;
      case act::change_thread:
        return void(this_threads_shard = static_cast<std::uint32_t>(which + 1));
      case act::wake: return wake(*callers_for(what)[which]);
      case act::reject: {
        caller* c = callers_for(what)[which];
        return reject(*c->given, c);
      }
      case act::cancel:
        return pool.on_waiter().cancel(*callers_for(what)[which], now), flush_effects();
      case act::withdraw: return withdraw(*callers_for(what)[which]);
      case act::suspect:
        model_of(*leases[which]).suspect = true;
        loan_events::suspect(*leases[which]);
        [[fallthrough]];
      case act::release: return release(*leases[which]);
      case act::discard: return discard(*leases[which], destroy_reason::discarded);
      case act::report_broken: return discard(*leases[which], destroy_reason::broken);
      case act::start: return void(start(*pool.jobs().pop()));
      case act::succeed: return finish(job_at(which), true, true);
      case act::fail: return finish(job_at(which), false, false);
      case act::fail_first_probe: return finish(job_at(which), false, true);
      case act::urgent_acquire: return join(subpools[which], forever, false, true);
      case act::acquire_many: {
        const std::size_t kind = which / subpools.size();
        return begin_batch(subpools[which % subpools.size()], kind == 1 ? 3 : 2, kind == 2);
      }
      case act::gather: return gather(*batches_for(what)[which]);
      case act::abandon_batch: return abandon(*batches_for(what)[which]);
      case act::add: return begin_filling(subpools[0], false);
      case act::fill: return end_filling(which, true);
      case act::fail_to_fill: return end_filling(which, false);
      case act::pass_time: return void(now += jumps[which]);
      default:
        now = std::max(now, next_timer());
        if (keeps_timer() && now >= pool.timers().wake_at()) tick();
    }
  }

  void control(act what, std::size_t which) {
    limits_changed = limits_changed || what == act::resize || what == act::set_max_idle ||
                     what == act::toggle_timed || what == act::limit_key;
    switch (what) {
      case act::clear_idle: return clear_idle(subpools[which]);
      case act::resize: return is.max_size = std::max(which + 1, is.min_idle), configure();
      case act::set_min_idle:
        return is.min_idle = std::min({which, is.max_size, is.max_idle, is.key_max_size}),
               configure();
      case act::set_max_idle:
        return is.max_idle = which == 2 ? unlimited : std::max(which, is.min_idle), configure();
      case act::toggle_strict: return is.strict = !is.strict, configure();
      case act::toggle_timed: return is.timed = !is.timed, configure();
      case act::limit_key: return limit_key(subpools[which % is.keys], which / is.keys);
      case act::forget_key: return forget_key(which);
      case act::invalidate: return invalidate(which);
      case act::suspend: return pool.suspend(now);
      case act::resume:
        for (modelled_slot* s : slots) s->model.suspect = s->model.exists;
        return pool.resume(now);
      case act::maintain:
        return maintaining = true, pool.begin_maintenance(nullptr, now),
               pool.effects().note_change();
      case act::warm_up: {
        subpool& sub = subpools[which % subpools.size()];
        pool.begin_maintenance(&sub, now, which < subpools.size() ? 1 : 3);
        return pool.dispatcher().dispatch(sub, now), pool.effects().note_change();
      }
      case act::end_upkeep: return end_upkeep();
      case act::mark_down: return leave(endpoint(which), owner_mark::down);
      case act::drain: return leave(endpoint(which), owner_mark::drained);
      case act::mark_up: return mark_endpoint_up(pool, endpoint(which), now);
      case act::replace_endpoint: return replace(endpoint(which));
      case act::choose: return choose(endpoint(which));
      case act::deliver_event: return void(router.log().take());
      case act::abort_failover: return abort_failover();
      default: return pool.close(now);
    }
  }

  std::vector<caller*> callers_for(act what) {
    std::vector<caller*> found;
    for (caller& c : callers) {
      const bool fits = what == act::wake     ? runnable(c)
                        : what == act::cancel ? !c.cancelled
                                              : c.holds && (what == act::reject || c.is_async);
      if (fits) found.push_back(&c);
    }
    return found;
  }

  std::vector<gathering*> batches_for(act what) {
    std::vector<gathering*> found;
    for (gathering& b : batches) {
      if (!b.asking && (b.admitted || what == act::abandon_batch)) found.push_back(&b);
    }
    return found;
  }

  void clear_idle(subpool& sub) {
    std::size_t expected = 0;
    for (modelled_slot* s : slots) {
      const bool in_upkeep =
          s->state == slot_state::keeping_alive || s->state == slot_state::inspecting;
      if ((s->state != slot_state::idle && !s->in_cache && !in_upkeep) || &subpool_of(*s) != &sub)
        continue;
      s->model.invalidated = true;
      ++expected;
    }
    demand(pool.clear_idle(sub, now) <= expected, "clear_idle spares the leased objects");
  }

  /// Past those that are running comes the next in the queue.
  job& job_at(std::size_t which) {
    if (which == jobs.size()) return start(*pool.jobs().pop());
    return *std::next(jobs.begin(), static_cast<std::ptrdiff_t>(which));
  }

  void configure() {
    const auto when = [](bool on, ticks limit) { return on ? limit : forever; };
    for (test_subpool& sub : subpools) {
      if (is.keys == 0) {
        sub.limits.min_idle = is.min_idle;
        sub.limits.max_idle = is.max_idle;
      } else if (!sub.share.has_own_limits) {
        arbiter.set_limits(sub, default_limits(), false);
      }
    }
    pool.configure({.max_size = is.max_size,
                    .max_idle = is.max_idle,
                    .max_waiters = is.max_waiters,
                    .max_stuck = is.max_stuck,
                    .max_uses = is.max_uses,
                    .create_timeout = second,
                    .hook_timeout = 600 * millisecond,
                    .probe_after = when(is.probes, is.probes_every_loan ? 0 : 500 * millisecond),
                    .keep_alive = when(is.probes, 1200 * millisecond),
                    .leak_after = when(is.timed, 3 * second),
                    .idle_timeout = when(is.timed, 2 * second),
                    .max_lifetime = when(is.timed, 5 * second),
                    .inspect_every = when(is.inspects, second),
                    .clock_lag = is.coarse_clock ? 4 * millisecond : 0,
                    .creation = is.made,
                    .caching = caching_of_storage(),
                    .probes = is.probes,
                    .inspects = is.inspects,
                    .keyed = is.keys > 0,
                    .fail_fast = is.fail_fast,
                    .strict_order = is.strict},
                   now);
  }

  caching caching_of_storage() const {
    if (is.storage == storage_kind::affine || is.storage == storage_kind::cached_custom) {
      return caching::in_shards;
    }
    return is.keys > 0 ? caching::none : caching::in_storage;
  }

  void expect_invalid(const subpool& sub, const origin* only) {
    for (modelled_slot* s : slots) {
      if (s->model.counted && &subpool_of(*s) == &sub && (!only || s->origin == only)) {
        s->model.invalidated = true;
      }
    }
  }

  void end_upkeep() {
    if (maintaining) pool.end_maintenance(nullptr, now);
    for (subpool& sub : subpools) {
      while (sub.supply.warm_ups > 0) pool.end_maintenance(&sub, now);
    }
    // With no workers, the caller still runs what is queued.
    maintaining = true;
    while (is.no_workers && pool.jobs().ready() > 0) start(*pool.jobs().pop());
    maintaining = false;
  }

  // Keys.

  lendpool::per_key default_limits() const {
    return {.max_size = is.key_max_size, .min_idle = is.min_idle};
  }

  void add_subpool(test_subpool& sub) {
    std::destroy_at(&sub);
    std::construct_at(&sub, is.storage);
    pool.add(sub);
    if (is.keys > 0) arbiter.add(sub, default_limits());
  }

  void limit_key(test_subpool& sub, std::size_t how) {
    constexpr lendpool::per_key choices[] = {{.max_size = 1}, {.max_idle = 0}, {.max_size = 3}};
    arbiter.set_limits(sub, choices[how], true);
    pool.note_key_idle_limit(sub.limits.max_idle, now);
    pool.sweeper().sweep(sub, now);
  }

  /// Gives a dormant subpool to a new key.
  void forget_key(std::size_t which) {
    shared_subpool* dormant = arbiter.dormant().oldest();
    while (which-- > 0) dormant = dormant->dormant_link.next;
    auto& sub = static_cast<test_subpool&>(*dormant);
    const auto pins = [&](const caller& c) { return c.subpool == &sub; };
    if (!sub.is_dormant() || sub.supply.warm_ups > 0) return;
    if (std::any_of(callers.begin(), callers.end(), pins)) return;
    if (sub.batches.waiting + sub.batches.claimed > 0) return;
    add_counters_of(sub, forgotten);
    arbiter.remove(sub);
    pool.remove(sub);
    add_subpool(sub);
    arbiter.rebalance(now);
  }

  // Endpoints.

  endpoint_origin& endpoint(std::size_t which) {
    origin* o = subpools[0].origins.front();
    while (which-- > 0) o = o->link.next;
    return static_cast<endpoint_origin&>(*o);
  }

  void add_endpoint() {
    endpoint_origin& e = endpoints.emplace_back();
    e.subpool = subpools.data();
    e.subpool->origins.push_back(e);
    router.on_list_changed();
  }

  void leave(endpoint_origin& e, owner_mark as) {
    backend_has_failed_ = true;
    expect_invalid(*e.subpool, &e);
    as == owner_mark::down ? mark_endpoint_down(pool, router, e, 0, now)
                           : drain_endpoint(pool, router, e, now);
  }

  /// One key, or the whole pool if it has no keys or `key` is past them.
  void invalidate(std::size_t key) {
    if (is.keys > 0 && key < subpools.size()) {
      expect_invalid(subpools[key], nullptr);
      return pool.invalidate(subpools[key].home, destroy_reason::invalidated, now);
    }
    for (subpool& sub : subpools) expect_invalid(sub, nullptr);
    pool.invalidate_all(destroy_reason::invalidated, now);
  }

  void replace(endpoint_origin& e) {
    backend_has_failed_ = true;
    expect_invalid(*e.subpool, &e);
    std::vector<origin*> listed;
    for (origin& o : e.subpool->origins) {
      if (&o != &e) listed.push_back(&o);
    }
    listed.push_back(&endpoints.emplace_back());
    replace_endpoints(pool, router, *e.subpool, listed, {&e}, now);
  }

  /// Starts a job, and lets the user's `choose` steer it if it is a create.
  void choose(endpoint_origin& e) {
    slot& s = *start(*pool.jobs().pop()).slot;
    if (s.state == slot_state::creating && s.is.expected && e.health.healthy())
      job_queue::change_origin(s, e);
  }

  void abort_failover() {
    const failover_log::entry next = router.log().take();
    if (next.what == failover_log::topic::error && router.log().abort(*next.about)) {
      pool.on_waiter().give_up_on(subpools[0]);
    }
  }
};

}  // namespace core_test
