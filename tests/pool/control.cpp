// Live control, settings, and what the pool tells its owner.
#include <sstream>

#include <lendpool/print.hpp>

#include "support/rig.hpp"

TEST_CASE("invalidate_all retires idle, leased and unfinished objects") {
  rig r{every_mode()};
  auto leases = r.acquire(2);
  const gate g = r.new_gate();
  r.script.next(hook::create, park_at(g));
  auto& caller = r.call();
  r->suspend();
  leases[0].release();
  r->invalidate_all();
  r->resume();
  r.clock.settle();
  CHECK_FALSE(r.script.destroyed(leases[1]->id));
  g.open();
  leases[1].release();
  REQUIRE(caller.served());
  CHECK(r.stats().destroyed_for(destroy_reason::invalidated) == 3);
  CHECK(r.stats().size == 1);
}

TEST_CASE("a failure from before an invalidation does not count against the backend") {
  rig r{with_workers()};
  const gate g = r.new_gate();
  r.script.next(hook::create, park_at(g, fail()));
  r.script.next(hook::create, take(r.clock, 10ms));
  auto& caller = r.call();
  r->invalidate_all();
  g.open();
  CHECK_FALSE(r.stats().backend_failing);
  r.clock.advance(10ms);
  CHECK(caller.served());
}

TEST_CASE("credentials rotate with invalidate_all and a factory that reads the current secret") {
  std::atomic<int> secret{1};
  lendpool::pool pool{[&] { return secret.load(); }};
  auto old = pool.acquire();
  pool.acquire().release();
  secret = 2;
  pool.invalidate_all();
  CHECK(*old == 1);
  old.release();
  const auto a = pool.acquire();
  const auto b = pool.acquire();
  CHECK(*a + *b == 4);
}

TEST_CASE("shrinking retires idle objects now and leased ones on return") {
  rig r{every_mode(), {.max_size = 5}};
  auto leases = r.acquire(5);
  leases.resize(3);
  r->resize(2);
  CHECK(r.stats().size == 3);
  auto& waiter = r.call();
  r.clock.advance(1ms);
  leases.pop_back();
  CHECK(r.stats().size == 2);
  CHECK(waiter.waiting());
  leases.pop_back();
  CHECK(r.stats().destroyed_for(destroy_reason::resized) == 3);
  CHECK(waiter.served());
}

TEST_CASE("a suspended pool lends and makes nothing, and deadlines still hold") {
  rig r{every_mode()};
  r.fill(1);
  r.try_now().value().release();
  r->suspend();
  CHECK_FALSE(r.try_now());
  auto& hasty = r.call(100ms);
  auto& patient = r.call();
  r.clock.advance(100ms);
  REQUIRE(hasty.failed_with(errc::exhausted));
  CHECK(contains(hasty.error().what(), "suspended"));
  CHECK(r.stats().created == 1);
  r->resume();
  CHECK(r.stats().probes == 1);
  CHECK(patient.loan()->id == 1);
}

TEST_CASE("timeouts change while the pool runs") {
  rig r{every_mode()};
  r.fill(1);
  auto o = r->current_options();
  o.acquire_timeout = 3s;
  o.probe_after = 0s;
  o.hook_timeout = 7s;
  r->reconfigure(o);
  CHECK(r->acquire_timeout() == 3s);
  lendpool::time_point deadline;
  r.script.next(hook::probe, [&](const auto& c) { return deadline = c.deadline(), true; });
  r.fill(1);
  CHECK(deadline == r.clock.now() + 7s);
}

TEST_CASE("bad settings are refused with the field's name") {
  using o = lendpool::options;
  using e = lendpool::timed_eviction;
  const auto refused = [](const o& settings, const e& limits = {}) {
    return refused_field([&] {
      lendpool::pool pool{[] { return 1; }, settings, lendpool::always_valid{}, limits,
                          lendpool::fixed_storage<10>{}};
    });
  };
  CHECK(refused({}) == "accepted");
  CHECK(refused({.max_size = 0}) == "max_size");
  CHECK(refused({.max_size = 11}) == "max_size");
  CHECK(refused({.min_idle = 11}) == "min_idle");
  CHECK(refused({.min_idle = 2, .max_idle = 1}) == "min_idle");
  CHECK(refused({.max_size = unlimited, .min_idle = unlimited}) == "min_idle");
  CHECK(refused({.acquire_timeout = -1s}) == "acquire_timeout");
  CHECK(refused({.create_timeout = 0s}) == "create_timeout");
  CHECK(refused({.hook_timeout = 0s}) == "hook_timeout");
  CHECK(refused({.probe_after = -1ms}) == "probe_after");
  CHECK(refused({.overdue_after = -1ms}) == "overdue_after");
  CHECK(refused({.keep_alive = 0s}) == "keep_alive");
  CHECK(refused({.leak_after = 0s}) == "leak_after");
  CHECK(refused({}, {.idle_timeout = 0s}) == "idle_timeout");
  CHECK(refused({}, {.max_lifetime = -1s}) == "max_lifetime");
  CHECK(refused({}, {.max_uses = 0}) == "max_uses");
}

TEST_CASE("valid settings read back unchanged, and a bad change changes nothing") {
  lendpool::pool pool{[] { return 1; },
                      {"db", 9, 0, 7, 6, 1ms, 2ms, 3ms, 4ms, 5ms, std::chrono::seconds::max(), true,
                       5, lendpool::fairness::strict, threading::none},
                      lendpool::always_valid{},
                      lendpool::timed_eviction{6ms, 7ms, 8}};
  auto changed = pool.current_options();
  changed.max_idle = 3;
  changed.threading = threading::background;
  CHECK_THROWS_AS(pool.reconfigure(changed), lendpool::options_error);
  CHECK_THROWS_AS(pool.resize(0), lendpool::options_error);
  CHECK_THROWS_AS(pool.set_limits({.max_uses = 0}), lendpool::options_error);

  const auto o = pool.current_options();
  const auto e = pool.current_limits();
  CHECK(std::vector{o.max_size, o.min_idle, o.max_idle, o.max_waiters, o.max_stuck, e.max_uses} ==
        std::vector<std::size_t>{9, 0, 7, 6, 5, 8});
  CHECK(std::vector{o.acquire_timeout, o.create_timeout, o.hook_timeout, o.probe_after,
                    o.keep_alive, o.leak_after, e.idle_timeout, e.max_lifetime} ==
        std::vector<lendpool::duration>{1ms, 2ms, 3ms, 4ms, 5ms, never, 6ms, 7ms});
  CHECK((o.name == "db" && o.fail_fast && o.fairness == lendpool::fairness::strict));
}

TEST_CASE("an error names the pool, its counts and the backend's last failure") {
  rig r{with_workers(), {.name = "orders", .max_size = 2}};
  auto held = r.acquire();
  r.script.always(hook::create, throws("connection refused"));
  auto& caller = r.call(5ms);
  r.clock.advance(5ms);
  CHECK(std::string{caller.error().what()} ==
        "lendpool \"orders\": backend_failing after 5 ms (size 1 of 2, idle 0, leased 1, "
        "creating 0, probing 0, destroying 0, stuck 0, waiting 0); last failure 5 ms ago: "
        "create threw: connection refused");

  r.script.always(hook::create, pass());
  r.clock.advance(1s);
  const auto second = r.acquire();
  const auto busy = r.try_now();
  CHECK(busy.error().reason() == errc::exhausted);
  CHECK_FALSE(busy.error().cause());
  CHECK_THROWS_AS(busy.value(), lendpool::acquire_error);
}

TEST_CASE("a leak is reported once, with the acquire's place and the lease's age") {
  const manual_clock clock;
  auto events = std::make_shared<recorder>();
  lendpool::pool pool{[] { return 1; },
                      {.max_size = 2,
                       .leak_after = 10s,
                       .threading = GENERATE(threading::background, threading::none),
                       .observer = events,
                       .clock = clock},
                      lendpool::always_valid{},
                      lendpool::no_eviction{}};
  const auto leaks_after = [&](lendpool::duration span) {
    clock.advance(span);
    pool.maintain();
    clock.settle();
    return events->of(event_kind::leaked);
  };
  pool.acquire().release();
  pool.acquire().release();
  const unsigned line = __LINE__ + 1;
  auto leaked = pool.acquire();
  CHECK(leaks_after(10s - 1ms).empty());
  const auto leaks = leaks_after(1ms);
  REQUIRE(leaks.size() == 1);
  CHECK(leaks[0].where.line() == line);
  CHECK(contains(leaks[0].where.file_name(), "control.cpp"));
  CHECK(leaks[0].elapsed == 10s);
  CHECK(leaks_after(1min).size() == 1);
  CHECK(*leaked == 1);

  const auto recent = pool.acquire();
  const auto holders = pool.holders();
  REQUIRE(holders.size() == 2);
  CHECK(holders[0].where.line() == line);
  CHECK(holders[0].held_for == 70s);
  CHECK(holders[1].held_for == 0s);
  CHECK(contains(pool.try_acquire().error().what(),
                 "control.cpp:" + std::to_string(line) + " for 70 s, "));

  leaked = {};
  leaked = pool.acquire();
  CHECK(leaks_after(10s).size() == 3);
  CHECK(pool.stats().leaks == 3);
}

TEST_CASE("leak reports can be switched on in a pool that kept no time") {
  const manual_clock clock;
  auto events = std::make_shared<recorder>();
  lendpool::pool pool{[] { return 1; },
                      {.observer = events, .clock = clock},
                      lendpool::always_valid{},
                      lendpool::no_eviction{}};
  pool.acquire().release();
  const auto held = pool.acquire();
  auto o = pool.current_options();
  o.leak_after = 1s;
  pool.reconfigure(o);
  clock.advance(999ms);
  CHECK(pool.stats().leaks == 0);
  clock.advance(1ms);
  CHECK(pool.stats().leaks == 1);
}

TEST_CASE("the observer hears of every event, with the times on the pool's clock") {
  auto events = std::make_shared<recorder>(true);
  rig r{every_mode(), {.name = "db", .max_size = 1, .observer = events}};
  r.script.next(hook::create, take(r.clock, 40ms));
  auto& caller = r.call();
  r.clock.advance(45ms);
  caller.loan().release();
  auto hit = r.try_now().value();
  (void)r.try_now();
  hit.report_suspect();
  r.acquire().discard();
  r->invalidate_all();
  r->resize(1);
  r->suspend();
  r->resume();
  CHECK(r->drain(1s));

  CHECK(events->of(event_kind::created).at(0).elapsed == 40ms);
  CHECK(events->of(event_kind::created).at(0).pool == "db");
  CHECK(events->of(event_kind::acquired).at(0).elapsed == 40ms);
  CHECK(events->of(event_kind::acquired).at(1).elapsed == 0ms);
  CHECK(events->of(event_kind::released).at(0).elapsed == 5ms);
  CHECK(events->of(event_kind::released).size() == 3);
  CHECK(events->of(event_kind::destroyed).at(0).reason == destroy_reason::discarded);
  for (const auto kind :
       {event_kind::acquire_failed, event_kind::probed, event_kind::invalidated,
        event_kind::reconfigured, event_kind::suspended, event_kind::resumed, event_kind::closed}) {
    CHECK(events->of(kind).size() == 1);
  }
}

TEST_CASE("an observer that throws or is parked harms nobody else") {
  auto events = std::make_shared<recorder>();
  rig r{with_workers(), {.leak_after = 1s, .observer = events}};
  const gate g = r.new_gate();
  events->also = [g](const lendpool::event& e) {
    if (e.kind == event_kind::leaked) g.wait();
    if (e.kind == event_kind::closed) throw std::runtime_error("an observer's bug, on purpose");
  };
  const auto held = r.acquire();
  r.clock.advance(1s);
  REQUIRE(g.waiting() == 1);
  r.fill(1);
  r.clock.advance(11min);
  CHECK(r.stats().destroyed_for(destroy_reason::idle_timeout) == 1);
}

TEST_CASE("each acquire counts under one outcome, and a snapshot prints as one line") {
  rig r{every_mode(), {.max_size = 1, .max_waiters = 1}};
  r.script.next(hook::create, fail());
  r.call();
  r.clock.advance(1s);
  const auto held = r.acquire();
  (void)r.try_now();
  r.call(1ms);
  r.call();
  r.clock.advance(1ms);
  std::stop_source stop;
  r.call(never, stop.get_token());
  stop.request_stop();
  r->close();
  r.call();
  const auto s = r.stats();
  for (const auto count :
       {s.acquired, s.timeouts, s.misses, s.failed, s.rejected, s.cancelled, s.after_close}) {
    CHECK(count == 1);
  }
  std::ostringstream out;
  out << s;
  CHECK(out.str() ==
        "size 1 of 1: idle 0, leased 1, creating 0, probing 0, destroying 0; waiting 0, stuck 0, "
        "peak size 1; acquired 1, waits 4 for 1 ms, timeouts 1, misses 1, failed 1, rejected 1, "
        "cancelled 1, after close 1, created 1, create failures 1, destroyed 0, leaks 0; closed");
}

TEST_CASE("each exhausted error names the three longest holders of that moment, oldest first") {
  rig r{every_mode(), {.max_size = 7, .leak_after = 1h}};
  std::vector<lendpool::lease<scripted_object>> held(7);
  for (auto& each : held) each = r.acquire();
  const auto renew = [&](std::initializer_list<std::size_t> which) {
    for (const std::size_t index : which) {
      held[index].release();
      held[index] = r.acquire();
      r.clock.advance(10ms);
    }
  };
  const auto named_ages = [&] {
    const std::string message = r.try_now().error().what();
    std::vector<int> ages;
    for (auto at = message.find(" for "); at != std::string::npos; at = message.find(" for ", at)) {
      ages.push_back(std::stoi(message.substr(at += 5)));
    }
    return ages;
  };
  renew({3, 0, 6, 1, 5, 2, 4});
  CHECK(named_ages() == std::vector{70, 60, 50});
  renew({0, 5, 6});
  CHECK(named_ages() == std::vector{100, 70, 50});
  renew({3, 1, 2, 4});
  CHECK(named_ages() == std::vector{70, 60, 50});
}
