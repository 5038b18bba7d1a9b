// Outages, silence, and growth.
#include "support/rig.hpp"

namespace {

/// Callers that each take one object, hold it, and return it.
void crowd(rig& r, int callers, lendpool::duration hold, std::atomic<int>& served) {
  for (int i = 0; i < callers; ++i) {
    r.in_background([&r, &served, hold] {
      const auto lease = r.try_for(2s);
      served += lease.has_value();
      r.clock.sleep_for(hold);
    });
  }
}

}  // namespace

TEST_CASE("until the first object is made, a failure reaches every waiter at once") {
  rig r{with_workers()};
  const gate g = r.new_gate();
  r.script.always(hook::create, park_at(g, throws("wrong password")));
  const auto callers = {&r.call(), &r.call(), &r.call()};
  g.open();
  for (auto* caller : callers) {
    REQUIRE(caller->failed_with(errc::backend_failing));
    CHECK(contains(caller->error().what(), "create threw: wrong password"));
    CHECK_THROWS_AS(std::rethrow_exception(caller->error().cause()), std::runtime_error);
  }
  CHECK(r.script.calls(hook::create) == 1);
}

TEST_CASE("callers wait out an outage, with one attempt at a time and capped backoff") {
  rig r{with_workers()};
  r.acquire().discard();
  r.script.always(GENERATE(hook::create, hook::probe, hook::check), fail());
  std::vector<rig::caller*> callers;
  while (callers.size() < 8) callers.push_back(&r.call());
  r.clock.advance(10s);
  CHECK(r.script.calls(hook::create) >= 50);
  CHECK(r.script.calls(hook::create) <= 75);
  CHECK(r.stats().backend_failing);

  for (const hook h : {hook::create, hook::probe, hook::check}) r.script.always(h, pass());
  r.clock.advance(200ms);
  for (auto* caller : callers) CHECK(caller->served());
  CHECK_FALSE(r.stats().backend_failing);
}

TEST_CASE("with the clock stopped, or nobody waiting, a failed create is not retried") {
  rig r{with_workers()};
  r.acquire().discard();
  r.script.always(hook::create, fail());
  auto& caller = r.call(1s);
  for (int i = 0; i < 100; ++i) (void)r.try_now();
  r.clock.settle();
  CHECK(r.script.calls(hook::create) == 2);
  r.clock.advance(1s);
  CHECK(caller.failed_with(errc::backend_failing));
  const auto attempts = r.script.calls(hook::create);
  r.clock.advance(1h);
  CHECK(r.script.calls(hook::create) == attempts);

  r.script.always(hook::create, pass());
  CHECK(r.call().served());
}

TEST_CASE("without workers, a failed create goes to its caller, and the next one backs off") {
  rig r{{every_storage(), threading::none}};
  r.acquire().discard();
  r.script.always(hook::create, throws("refused"));
  CHECK(r.call().failed_with(errc::backend_failing));
  auto& first = r.call();
  auto& second = r.call();
  CHECK(r.script.calls(hook::create) == 2);
  r.clock.advance(10ms);
  CHECK(first.failed_with(errc::backend_failing));
  r.script.always(hook::create, pass());
  r.clock.advance(20ms);
  CHECK(second.served());
}

TEST_CASE("backoff stays between its floor and its cap for any number of failures") {
  using namespace lendpool::detail;
  ticks shortest = forever;
  ticks longest = 0;
  for (std::uint64_t failures = 1; failures <= 1'000'000; ++failures) {
    for (const auto jitter : {std::uint8_t{0}, std::uint8_t{255}}) {
      shortest = std::min(shortest, backoff(failures, jitter));
      longest = std::max(longest, backoff(failures, jitter));
    }
  }
  CHECK(shortest >= 7 * millisecond);
  CHECK(longest == 200 * millisecond);
  CHECK(backoff(UINT64_MAX, 255) >= 150 * millisecond);
}

TEST_CASE("min_idle fills one at a time, but in parallel after an outage") {
  rig r{with_workers(), {.min_idle = 5}};
  r.script.always(hook::create, take(r.clock, 100ms));
  SECTION("ordinarily") {
    r->invalidate_all();
    r.clock.advance(250ms);
    CHECK(r.stats().idle == 2);
    CHECK(r.stats().creating == 1);
  }
  SECTION("after an outage") {
    r.script.next(hook::create, fail());
    r->invalidate_all();
    r.clock.advance(150ms);
    CHECK(r.stats().idle == 1);
    CHECK(r.stats().creating == 4);
  }
}

TEST_CASE("fail_fast fails callers at once during an outage, and still recovers") {
  rig r{every_mode(), {.fail_fast = true}};
  r.acquire().discard();
  r.script.always(hook::create, throws("refused"));
  for (int i = 0; i < 20; ++i) {
    CHECK(r.call().failed_with(errc::backend_failing));
    r.clock.advance(50ms);
  }
  CHECK(r.script.calls(hook::create) <= 12);
  r.script.always(hook::create, take(r.clock, 5ms));
  r.clock.advance(1h);
  auto& after_a_lull = r.call();
  r.clock.advance(5ms);
  CHECK(after_a_lull.served());
}

TEST_CASE("fail_fast lets callers wait for a pool that is merely busy") {
  rig r{every_mode(), {.max_size = 1, .fail_fast = true}};
  const auto held = r.acquire();
  CHECK(r.call().waiting());
}

TEST_CASE("warm_up fills min_idle in parallel") {
  rig r{with_workers(), {.min_idle = 5}};
  r.script.always(hook::create, take(r.clock, 100ms));
  r->invalidate_all();
  auto& warming = r.in_background([&] { r.warm_up(1s).value(); });
  r.clock.advance(100ms);
  REQUIRE(warming.done());
  CHECK_NOTHROW(warming.get());
  CHECK(r.stats().idle == 5);
}

TEST_CASE("warm_up makes one object if min_idle is zero, and reports the first failure") {
  rig r{every_mode()};
  r.script.next(hook::create, throws("no such database"));
  CHECK(contains(r.warm_up(1min).error().what(), "no such database"));
  auto& again = r.in_background([&] { r.warm_up(1s).value(); });
  r.clock.advance(10ms);
  REQUIRE(again.done());
  CHECK_NOTHROW(again.get());
  CHECK(r.warm_up(0s));
  CHECK(r.stats().size == 1);
  r->close();
  CHECK(r.warm_up(1s).error().reason() == errc::closed);
}

TEST_CASE("warm_up keeps its deadline while a create hangs") {
  rig r{with_workers()};
  r.script.always(hook::create, park_at(r.new_gate()));
  auto& warming = r.in_background([&] { r.warm_up(100ms).value(); });
  r.clock.advance(99ms);
  CHECK_FALSE(warming.done());
  r.clock.advance(1ms);
  CHECK_THROWS_AS(warming.get(), lendpool::acquire_error);
}

TEST_CASE("a short spike adds one object") {
  std::atomic<int> served{0};
  rig r{with_workers(), {.max_size = 50}};
  r.script.always(hook::create, take(r.clock, 150ms));
  crowd(r, 5, 1s, served);
  r.clock.advance(1400ms);
  REQUIRE(r.stats().idle == 5);
  r.clock.advance(1s);

  crowd(r, 50, 2ms, served);
  r.clock.advance(20ms);
  CHECK(served == 55);
  r.clock.advance(1s);
  CHECK(r.script.peak() == 6);
}

TEST_CASE("cold, lasting demand fills the pool in parallel") {
  std::atomic<int> served{0};
  rig r{with_workers(), {.max_size = 50}};
  r.script.always(hook::create, take(r.clock, 150ms));
  crowd(r, 50, 500ms, served);
  r.clock.advance(320ms);
  CHECK(served == 50);
}

TEST_CASE("creates in flight never exceed the waiters, however often the pool looks") {
  rig r{with_workers(), {.max_size = 50}};
  r.acquire().discard();
  r.script.always(hook::create, park_at(r.new_gate()));
  for (int i = 0; i < 3; ++i) r.call(1s);
  for (int i = 0; i < 29; ++i) {
    r.clock.advance(10ms);
    r->maintain();
  }
  CHECK(r.stats().creating == 3);
}

TEST_CASE("one hung create does not block the next, and is counted, stopped and reported") {
  rig r{with_workers(), {.create_timeout = 10s}};
  r.acquire().discard();
  const gate g = r.new_gate();
  lendpool::context seen;
  r.script.next(hook::create, [&](const lendpool::context& c) { return seen = c, g.wait(), true; });
  auto& caller = r.call();
  CHECK(seen.deadline() == r.clock.now() + 10s);
  r.clock.advance(299ms);
  CHECK(caller.waiting());
  r.clock.advance(1ms);
  CHECK(caller.served());

  r.clock.advance(9699ms);
  CHECK(r.stats().stuck == 0);
  CHECK_FALSE(seen.stop_token().stop_requested());
  r.clock.advance(1ms);
  CHECK(r.stats().stuck == 1);
  CHECK(seen.stop_token().stop_requested());
  CHECK(r.events->of(event_kind::hook_stuck).at(0).hook == "create");

  g.open();
  CHECK(r.stats().stuck == 0);
  CHECK(r.stats().idle == 1);
}

TEST_CASE("a silent backend does not swallow every slot, and is named in the error") {
  rig r{with_workers()};
  r.acquire().discard();
  r.script.always(hook::create, park_at(r.new_gate()));
  auto& caller = r.call(9s);
  r.clock.advance(9s);
  REQUIRE(caller.failed_with(errc::backend_failing));
  CHECK(contains(caller.error().what(), "a create has had no answer"));
  CHECK(r.stats().creating < 10);
}

TEST_CASE("max_stuck replaces the slots of stuck hooks, and no more") {
  const std::size_t allowed = GENERATE(0U, 1U);
  rig r{with_workers(), {.max_size = 1, .create_timeout = 5s, .max_stuck = allowed}};
  const hook hung = GENERATE(hook::create, hook::probe, hook::destroy);
  auto first = r.acquire();
  const gate g = r.new_gate();
  r.script.next(hung, park_at(g));
  hung == hook::probe ? first.report_suspect() : first.discard();
  auto& caller = r.call();
  auto& another = r.call();
  r.clock.advance(5s - 1ms);
  CHECK(caller.waiting());
  r.clock.advance(1ms);
  CHECK(caller.served() == (allowed == 1));
  g.open();
  CHECK(caller.served());
  CHECK(another.waiting());
  CHECK(r.stats().size == 1);
}

TEST_CASE("one probe runs until the origin answers, and then the others run together") {
  rig r{with_workers()};
  r.fill(6);
  r.clock.advance(1s);
  r.script.always(hook::probe, take(r.clock, 20ms));
  for (int i = 0; i < 6; ++i) r.call();
  CHECK(r.stats().probing == 1);
  r.clock.advance(20ms);
  CHECK(r.stats().probing == 5);
  CHECK(r.stats().created == 6);
}

TEST_CASE("only a stuck probe retires the other unproven objects, and two are probed at most") {
  rig r{with_workers()};
  r.fill(10);
  r.clock.advance(1s);
  r.script.always(hook::probe, park_at(r.new_gate()));
  const auto callers = {&r.call(), &r.call(), &r.call()};
  r.clock.advance(5s - 1ms);
  CHECK(r.stats().probing == 2);
  CHECK(r.stats().destroyed == 0);
  r.script.always(hook::probe, pass());
  r.clock.advance(1ms);
  CHECK(r.stats().destroyed_for(destroy_reason::silent) == 8);
  r.clock.advance(1s);
  for (auto* caller : callers) CHECK(caller->loan()->id > 10);
}

TEST_CASE("hung destroys hold up neither other destroys nor callers") {
  rig r{with_workers(), {.max_size = 40}};
  r.fill(40);
  for (int i = 0; i < 20; ++i) r.script.next(hook::destroy, park_at(r.new_gate()));
  r->invalidate_all();
  auto& caller = r.call();
  r.clock.advance(300ms);
  CHECK(caller.served());
  CHECK(r.stats().destroyed == 20);
}

TEST_CASE("without workers, a hook that stops for its caller's sake is no failure of the backend") {
  rig r{{every_storage(), threading::none}, {.max_size = 1}};
  const gate g = r.new_gate();
  r.script.next(GENERATE(hook::create, hook::probe), park_at(g, fail()));
  std::stop_source stop;
  auto& quitter = r.call(100ms, stop.get_token());
  auto& bystander = r.call();
  const errc reason = GENERATE(errc::cancelled, errc::exhausted);
  reason == errc::cancelled ? void(stop.request_stop()) : r.clock.advance(100ms);
  g.open();
  CHECK(quitter.failed_with(reason));
  CHECK(bystander.served());
}
