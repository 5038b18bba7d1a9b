// Running work again on another object.
#include <lendpool/retry.hpp>

#include "support/cluster.hpp"
#include "support/keyed_rig.hpp"

TEST_CASE("retry runs the work again only when the classifier says the object broke") {
  struct link_lost : std::exception {};
  std::atomic<int> made{0};
  lendpool::pool pool{lendpool::make_factory([&] { return ++made; }).with_reset([](int&) {})};
  const lendpool::retry_policy policy{[](const link_lost&) { return true; }};
  int runs = 0;
  SECTION("until it works") {
    CHECK(lendpool::retry(pool, policy, [](int id) { return id < 3 ? throw link_lost{} : id; }) ==
          3);
  }
  SECTION("up to max_attempts") {
    CHECK_THROWS_AS(lendpool::retry(pool, policy, [&](int) { ++runs, throw link_lost{}; }),
                    link_lost);
    CHECK(runs == 3);
  }
  SECTION("never for another failure") {
    CHECK_THROWS_AS(lendpool::retry(pool, policy, [&](int) { ++runs, throw 5; }), int);
    CHECK(runs == 1);
    CHECK(pool.stats().idle == 1);
  }
  SECTION("by a returned value") {
    const lendpool::retry_policy by_value{[](int id) { return id == 1; }};
    CHECK(lendpool::retry(pool, by_value, [](int id) { return id; }) == 2);
  }
}

TEST_CASE("the acquires of a retry share one timeout, which slow work does not use up") {
  cluster c{{'a'}, {.acquire_timeout = 250ms}};
  c.host['a'].always(hook::create, take(c.clock, 100ms));
  int runs = 0;
  auto& work = c.in_background([&] {
    lendpool::retry(c.pool, lendpool::retry_policy{[](const std::exception_ptr&) { return true; }},
                    [&](session&) {
                      ++runs;
                      c.clock.sleep_for(1min);
                      throw std::runtime_error("lost");
                    });
  });
  c.clock.advance(2min + 250ms);
  REQUIRE(work.done());
  CHECK(runs == 2);
  CHECK_THROWS_AS(work.get(), lendpool::acquire_error);
}

TEST_CASE("retry gives the last value as it is, and has every object that gave one destroyed") {
  cluster c{{'a'}};
  const lendpool::retry_policy policy{[](std::size_t /*id*/) { return true; }, std::size_t{2}};
  CHECK(lendpool::retry(c.pool, policy, [](session& s) { return s.object.id; }) == 2);
  CHECK(c.stats().destroyed_for(destroy_reason::broken) == 2);
}

TEST_CASE("retry waits for its own timeout, or until its stop request") {
  cluster c{{'a'}, {.max_size = 1}};
  const auto held = c.acquire(1);
  std::stop_source stop;
  lendpool::retry_policy policy{[](int /*code*/) { return false; }};
  policy.timeout = 100ms;
  policy.stop = stop.get_token();
  const auto run = [&] { lendpool::retry(c.pool, policy, [](session&) { return 0; }); };
  auto& work = c.in_background(run);
  c.clock.advance(99ms);
  CHECK_FALSE(work.done());
  const bool stopped = GENERATE(false, true);
  if (stopped) stop.request_stop();
  c.clock.advance(stopped ? 0ms : 1ms);
  REQUIRE(work.done());
  CHECK((stopped ? c.stats().cancelled : c.stats().timeouts) == 1);

  policy.max_attempts = 0;
  CHECK_THROWS_AS(run(), lendpool::options_error);
}

TEST_CASE("retry uses an idle object") {
  cluster c{{'a'}};
  c.acquire(1);
  const lendpool::retry_policy policy{[](std::size_t /*id*/) { return false; }};
  CHECK(lendpool::retry(c.pool, policy, [](session& s) { return s.object.id; }) == 1);
}

TEST_CASE("retry takes a key, and breaks only that key's objects") {
  keyed_rig r{{.threading = either_threading()}};
  r.acquire("a", 1);
  r.acquire("b", 1);
  const lendpool::retry_policy policy{[](std::size_t id) { return id == 1; }};
  const auto work = [](keyed_object& o) { return o.key == "a" ? o.object.id : std::size_t{0}; };
  CHECK(lendpool::retry(r.pool, "a", policy, work) == 2);
  CHECK(lendpool::retry(r.pool, std::string_view{"a"}, policy, work) == 2);
  r.clock.settle();  // A worker destroys the broken object.
  CHECK(r.pool.stats("a").destroyed_for(destroy_reason::broken) == 1);
  CHECK(r.pool.stats("b").idle == 1);
}
