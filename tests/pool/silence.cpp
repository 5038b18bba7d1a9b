// Telling a slow backend from a silent one, and what a silence may cost.
#include "support/cluster.hpp"

namespace {

/// Makes every hook of host 'a' hang until the gate opens.
gate silence_primary(cluster& c) {
  gate g = c.new_gate();
  for (const hook h : {hook::create, hook::probe}) c.host['a'].always(h, park_at(g));
  return g;
}

}  // namespace

TEST_CASE("with no history, one caller causes one create, however slow") {
  rig r{with_workers()};
  r.script.always(hook::create, take(r.clock, 9s));
  auto& caller = r.call();
  r.clock.advance(9s);
  CHECK(caller.served());
  CHECK(r.script.calls(hook::create) == 1);
}

TEST_CASE("a caller that waits long for a cold pool's first create is told of the backend") {
  rig r{with_workers()};
  r.script.always(hook::create, park_at(r.new_gate()));
  auto& hasty = r.call(10ms);
  auto& patient = r.call(2s);
  r.clock.advance(2s);
  CHECK(hasty.failed_with(errc::exhausted));
  CHECK(patient.failed_with(errc::backend_failing));
  CHECK(contains(patient.error().what(), "no create has made an object yet"));
}

TEST_CASE("an error does not quote a failure that ended before its call") {
  rig r{with_workers(), {.max_size = 1}};
  r.fill(1);
  r->invalidate_all();
  r.script.next(hook::create, throws("an old outage"));
  auto& holder = r.call();
  r.clock.advance(1s);
  REQUIRE(holder.served());
  auto& late = r.call(1s);
  r.clock.advance(1s);
  CHECK_FALSE(contains(late.error().what(), "an old outage"));
}

TEST_CASE("a hook is overdue at four times its usual time, or at overdue_after") {
  const lendpool::duration setting = GENERATE(0s, 3s);
  rig r{with_workers(), {.overdue_after = setting}};
  r.script.next(hook::create, take(r.clock, 1s));
  auto& first = r.call();
  r.clock.advance(1s);
  first.loan().discard();
  r.script.next(hook::create, park_at(r.new_gate()));
  auto& caller = r.call();
  r.clock.advance(setting == 0s ? 4s - 1ms : 3s - 1ms);
  CHECK(caller.waiting());
  r.clock.advance(1ms);
  CHECK(caller.served());
}

TEST_CASE("callers with little time each get a create in a cold pool") {
  rig r{with_workers()};
  r.script.always(hook::create, take(r.clock, 2s));
  std::vector<rig::caller*> callers;
  while (callers.size() < 10) callers.push_back(&r.call(3s));
  r.clock.advance(2200ms);
  for (auto* caller : callers) CHECK(caller->served());
}

TEST_CASE("a spike on a backend that has become slower starts two creates") {
  rig r{with_workers(), {.max_size = 50}};
  r.fill(2);
  r.clock.advance(100ms);
  r.script.always(hook::create, take(r.clock, 250ms));
  for (int i = 0; i < 40; ++i) {
    r.in_background([&] {
      const auto lease = r.try_for(30s);
      r.clock.sleep_for(1ms);
    });
  }
  r.clock.advance(1s);
  CHECK(r.stats().acquired == 42);
  CHECK(r.stats().created <= 4);
}

TEST_CASE("a create races an overdue probe, and no object is thrown away for it") {
  rig r{with_workers()};
  r.fill(5);
  r.clock.advance(1s);
  r.script.next(hook::probe, take(r.clock, 4s));
  auto& caller = r.call();
  r.clock.advance(300ms);
  CHECK(caller.loan()->id == 6);
  r.clock.advance(10s);
  CHECK(r.stats().destroyed == 0);
}

TEST_CASE("the refusal of a spare create does not fail the caller whose create still runs") {
  rig r{with_workers(), {.overdue_after = 100ms}};
  r.script.next(hook::create, take(r.clock, 500ms));
  r.script.always(hook::create, throws("too many connections"));
  auto& caller = r.call();
  r.clock.advance(500ms);
  CHECK(r.stats().create_failures > 0);
  CHECK(caller.served());
}

TEST_CASE("a pause of the process is no silence") {
  cluster c{{'a', 'b'}};
  c.acquire(3);
  c.clock.advance(1s);
  const gate g = silence_primary(c);
  auto& caller = c.call(1min);
  c.clock.jump(GENERATE(290ms, 310ms, 1000ms, 20'000ms));
  c.clock.advance(50ms);
  g.open();
  CHECK(caller.loan()->host == 'a');
  CHECK(c.stats().destroyed == 0);
  CHECK(c.events->of(event_kind::endpoint_down).empty());
}

TEST_CASE("one caller leaves two hooks on a silent backend, and the next caller is served") {
  rig r{with_workers()};
  r.acquire().discard();
  r.script.always(hook::create, park_at(r.new_gate()));
  r.call(1min);
  r.clock.advance(1min);
  CHECK(r.stats().creating == 2);
  r.script.always(hook::create, pass());
  CHECK(r.call().served());
}

TEST_CASE("the timer rests while callers wait for a silent backend") {
  rig r{with_workers()};
  r.acquire().discard();
  r.clock.advance(1s);
  r.script.always(hook::create, park_at(r.new_gate()));
  for (int i = 0; i < 5; ++i) r.call();
  const auto before = r.clock.timers_fired();
  r.clock.advance(9s);
  CHECK(r.stats().creating == 2);
  CHECK(r.clock.timers_fired() - before < 20);
}

TEST_CASE("a long silence under many callers costs two slots") {
  rig r{{}};
  r.allow_up_to(28);
  r.acquire().discard();
  r.script.always(hook::create, park_at(r.new_gate()));
  const lendpool::duration timeout = GENERATE(2s, 30s);
  for (int round = 0; round < 20; ++round) {
    for (int i = 0; i < 12; ++i) r.call(timeout);
    r.clock.advance(timeout);
  }
  CHECK(r.stats().creating <= 20);
  r.script.always(hook::create, pass());
  r.clock.advance(10min);
  const auto held = r.acquire(8);
  CHECK(r.call().waiting());
}

TEST_CASE("a factory that is always slower than its timeout keeps to max_size") {
  rig r{with_workers(), {.max_size = 4, .create_timeout = 1s}};
  r.script.always(hook::create, take(r.clock, 5s));
  for (int i = 0; i < 8; ++i) {
    r.call(1500ms);
    r.clock.advance(i < 3 ? 0s : 1s);
  }
  r.clock.advance(1min);
  CHECK(r.script.peak() == 4);
}

TEST_CASE("an endpoint with no history gets three quarters of its caller's time") {
  cluster c{{'a', 'b'}};
  silence_primary(c);
  const bool warms_up = GENERATE(false, true);
  auto& asking = c.in_background([&] { warms_up ? c.pool.warm_up(4s) : void(c.pool.acquire(4s)); });
  c.clock.advance(3s - 1ms);
  CHECK(c.host['b'].calls(hook::create) == 0);
  c.clock.advance(1ms);
  REQUIRE(asking.done());
  CHECK_NOTHROW(asking.get());
}

TEST_CASE("after mark_down, an endpoint's leases do not hold the places of the others") {
  cluster c{{'a', 'b'}, {.max_size = 4}};
  auto hung = c.acquire(4);
  auto& caller = c.call();
  c.pool.endpoints().mark_down('a');
  c.clock.settle();
  CHECK(caller.loan()->host == 'b');
  const auto others = c.acquire(3);
  CHECK(c.call().waiting());
  CHECK(c.pool.endpoints().status()[0].left_behind == 4);
  hung.clear();
  CHECK(c.stats().size == 4);
  CHECK(c.pool.endpoints().status()[0].left_behind == 0);
}

TEST_CASE("a pool whose borrowers all hang leaves the silent host, as far as max_stuck allows") {
  const std::size_t allowed = GENERATE(0U, 2U, 4U);
  cluster c{{'a', 'b'}, {.max_size = 4, .max_stuck = allowed}};
  const auto hung = c.acquire(4);
  silence_primary(c);
  for (int i = 0; i < 6; ++i) c.call(1min);
  c.clock.advance(1400ms);
  CHECK(c.spread()[1] == allowed);
  CHECK(c.stats().waiting == 6 - allowed);
}

TEST_CASE("hung borrowers of an endpoint that was drained or dropped make way too") {
  cluster c{{'a', 'b'}, {.max_size = 2, .max_stuck = 2}};
  const auto hung = c.acquire(2);
  GENERATE(true, false) ? c.pool.endpoints().drain('a') : c.pool.endpoints().assign({'b'});
  auto& caller = c.call(1min);
  c.clock.advance(1400ms);
  CHECK(caller.served());
}

TEST_CASE("a host whose queries are slow is asked ever more rarely, and is not left") {
  cluster c{{'a', 'b'}, {.max_size = 4, .max_stuck = 4}};
  auto slow = c.acquire(4);
  if (GENERATE(false, true)) c.host['a'].always(hook::create, throws("too many connections"));
  auto& caller = c.call(1min);
  c.clock.advance(20s);
  CHECK(c.host['a'].calls(hook::create) == 4 + 5);
  CHECK(caller.waiting());
  slow.clear();
  c.clock.settle();
  CHECK(caller.loan()->host == 'a');
  CHECK(c.events->of(event_kind::endpoint_down).empty());
  CHECK(c.stats().size == 4);
}
