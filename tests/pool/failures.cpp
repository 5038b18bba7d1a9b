// What a failure means: its kind, the evidence of working objects, and the owner's marks.
#include "support/cluster.hpp"

namespace {

using lendpool::failure_kind;

action throws_as(failure_kind kind) {
  return [kind](const lendpool::context&) -> bool {
    throw lendpool::classified{std::runtime_error("said the server"), kind};
  };
}

}  // namespace

TEST_CASE("a permanent failure reaches callers at once, and is rarely tried again") {
  rig r{every_mode()};
  const auto held = r.acquire();
  r.script.always(hook::create, throws_as(failure_kind::permanent));
  for (int i = 0; i < 100; ++i) {
    auto& caller = r.call();
    REQUIRE(caller.failed_with(errc::backend_failing));
    CHECK(caller.error().kind() == failure_kind::permanent);
    CHECK_THROWS_AS(std::rethrow_exception(caller.error().cause()), std::runtime_error);
    r.clock.advance(600ms);
  }
  CHECK(r.stats().create_failures <= 6);

  r.script.always(hook::create, pass());
  each_of({[&] { r->invalidate_all(); }, [&] { r.clock.advance(32s); }});
  CHECK(r.call().served());
}

TEST_CASE("min_idle does not retry a permanent failure") {
  rig r{with_workers(), {.min_idle = 1}};
  r.script.always(hook::create, throws_as(failure_kind::permanent));
  r->invalidate_all();
  r.clock.advance(1h);
  CHECK(r.stats().create_failures == 1);
}

TEST_CASE("a transient failure is waited out even before the first success") {
  rig r{every_mode()};
  r.script.always(hook::create, throws_as(failure_kind::transient));
  const bool warms_up = GENERATE(false, true);
  auto& asking =
      r.in_background([&] { warms_up ? r.warm_up(30s).value() : void(r.try_for(30s).value()); });
  r.clock.advance(3s);
  CHECK_FALSE(asking.done());
  r.script.always(hook::create, pass());
  r.clock.advance(200ms);
  REQUIRE(asking.done());
  CHECK_NOTHROW(asking.get());
}

TEST_CASE("a create that returns a result can give its failure a kind") {
  lendpool::pool pool{[]() -> lendpool::result<int> {
    return lendpool::failure("wrong password", failure_kind::permanent);
  }};
  CHECK(pool.try_acquire_for(1min).error().kind() == failure_kind::permanent);
}

TEST_CASE("a permanent failure of one endpoint sends callers on, and slows its rechecks") {
  cluster c{{'a', 'b'}};
  c.host['a'].always(hook::create, throws_as(failure_kind::permanent));
  CHECK(c.next_host() == 'b');
  c.clock.advance(1min);
  CHECK(c.host['a'].calls(hook::create) <= 6);
}

TEST_CASE("fail_fast refuses nobody while objects come back, and everybody once they stop") {
  rig r{with_workers(), {.fail_fast = true}};
  auto held = r.acquire();
  const gate g = r.new_gate();
  r.script.always(hook::create, GENERATE(false, true) ? park_at(g) : throws("full"));
  for (int i = 0; i < 10; ++i) {
    auto& caller = r.call();
    r.clock.advance(400ms);
    held.release();
    r.clock.settle();
    held = std::move(caller.loan());
    CHECK_FALSE(r.stats().backend_failing);
  }
  auto& last = r.call();
  r.clock.advance(2s);
  CHECK(last.failed_with(errc::backend_failing));
}

TEST_CASE("fail_fast refuses at once on a silent backend") {
  rig r{with_workers(), {.fail_fast = true}};
  r.acquire().discard();
  r.script.always(hook::create, park_at(r.new_gate()));
  auto& first = r.call();
  r.clock.advance(300ms);
  CHECK(first.failed_with(errc::backend_failing));
  for (int i = 0; i < 5; ++i) {
    CHECK(r.call().failed_with(errc::backend_failing));
    r.clock.advance(1s);
  }
}

TEST_CASE("backend_failing clears when an object comes back") {
  rig r{with_workers()};
  auto held = r.acquire();
  r.script.always(hook::create, fail());
  r.call(5ms);
  r.clock.advance(5ms);
  CHECK(r.stats().backend_failing);
  held.release();
  CHECK_FALSE(r.stats().backend_failing);
}

TEST_CASE("a primary that is full is left only when its objects stop coming back") {
  cluster c{{'a', 'b'}};
  auto held = c.acquire(1);
  c.host['a'].always(hook::create, throws("too many connections"));
  for (int i = 0; i < 10; ++i) {
    auto& caller = c.call();
    c.clock.advance(400ms);
    held[0].release();
    c.clock.settle();
    held[0] = std::move(caller.loan());
  }
  CHECK(c.host['b'].calls(hook::create) == 0);
  CHECK(c.state_of(0) == endpoint_state::up);
  auto& last = c.call();
  c.clock.advance(1500ms);
  CHECK(last.loan()->host == 'b');
}

TEST_CASE("mark_down holds while another endpoint is merely slow") {
  cluster c{{'a', 'b'}};
  c.pool.endpoints().mark_down('a');
  const auto held = c.acquire(1);
  c.clock.advance(1min);
  c.host['b'].always(hook::create, take(c.clock, 1s));
  auto& caller = c.call();
  c.clock.advance(1s);
  CHECK(caller.loan()->host == 'b');
  CHECK(c.host['a'].calls(hook::create) == 0);
}

TEST_CASE("a last resort keeps its mark, and is left when another endpoint works") {
  cluster c{{'a', 'b'}};
  c.acquire(1);
  c.host['b'].always(hook::create, fail());
  c.pool.endpoints().mark_down('a', 0s);
  CHECK(c.next_host() == 'a');
  CHECK(c.state_of(0) == endpoint_state::marked_down);
  c.host['b'].always(hook::create, pass());
  c.clock.advance(2s);
  CHECK(c.spread() == counts{0, 1});
  CHECK(c.state_of(0) == endpoint_state::marked_down);
}

TEST_CASE("mark_up forgets a failure, and its pause") {
  cluster c{{'a'}};
  c.host['a'].next(hook::create, throws_as(failure_kind::permanent));
  REQUIRE(c.call().failed_with(errc::backend_failing));
  c.pool.endpoints().mark_up('a');
  CHECK(c.pool.endpoints().status()[0].last_failure.empty());
  CHECK(c.call().served());
}

TEST_CASE("mark_up forgets the hold") {
  cluster c{{'a'}};
  c.pool.endpoints().mark_down('a', 1h);
  c.pool.endpoints().mark_up('a');
  c.acquire(1)[0].report_suspect();
  c.host['a'].next(hook::probe, take(c.clock, 400ms, fail()));
  auto& caller = c.call();
  c.clock.advance(400ms);
  CHECK(caller.served());
}

TEST_CASE("a primary whose new object once failed its check gets its traffic back") {
  const manual_clock clock;
  std::atomic<bool> first{true};
  lendpool::pool pool{lendpool::failover{std::vector{'a', 'b'}, [](const char& h) { return h; }},
                      {.clock = clock},
                      [&](char& h) { return h != 'a' || !first.exchange(false); }};
  const lendpool::duration pause = GENERATE(10ms, 3000ms);
  char host = 0;
  for (const auto end = clock.now() + 7s; clock.now() < end; clock.advance(pause)) {
    const auto lease = pool.acquire();
    host = *lease;
  }
  CHECK(host == 'a');
  CHECK(pool.endpoints().status()[0].state == endpoint_state::up);
}
