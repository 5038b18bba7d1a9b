// Failover: its settings, the user's code that it calls, and objects from before it.
#include "support/cluster.hpp"

TEST_CASE("bad failover settings are refused by name") {
  const auto refused = [](const lendpool::failover_options& f, std::size_t endpoints = 1) {
    return refused_field([&] { const cluster c{std::vector(endpoints, 'a'), {}, f}; });
  };
  CHECK(refused({.recheck_every = never, .rebalance_every = never}) == "accepted");
  CHECK(refused({}, 0) == "endpoints");
  CHECK(refused({.recheck_every = 0s}) == "recheck_every");
  CHECK(refused({.rebalance_every = -1s}) == "rebalance_every");
  CHECK(refused({.selection = selection::round_robin,
                 .choose = [](const auto&) { return std::size_t{0}; }}) == "choose");
}

TEST_CASE("a failing endpoint is tried every recheck_every") {
  cluster c{{'a', 'b'}, {}, {.recheck_every = 20s}};
  c.host['a'].always(hook::create, fail());
  const auto held = c.acquire(1);
  c.clock.advance(19s);
  CHECK(c.host['a'].calls(hook::create) == 1);
  c.clock.advance(42s);
  CHECK(c.host['a'].calls(hook::create) == 4);
}

TEST_CASE("one object moves back every rebalance_every") {
  cluster c{{'a', 'b'}, {.max_size = 4}, {.rebalance_every = 10s}};
  c.pool.endpoints().drain('a');
  c.acquire(4);
  c.pool.endpoints().mark_up('a');
  c.clock.advance(5s);
  const std::size_t moved = c.spread()[0];
  CHECK(moved <= 1);
  c.clock.advance(20s);
  CHECK(c.spread() == counts{moved + 2, 2 - moved});
}

TEST_CASE("with no rebalancing, turnover restores the spread within one lifetime") {
  cluster c{{'a', 'b', 'c'},
            {.max_size = 13, .min_idle = 12},
            {.selection = selection::least_loaded, .rebalance_every = never}};
  c.pool.endpoints().drain('a');
  c.pool.set_limits({.max_lifetime = 1min});
  REQUIRE(c.spread() == counts{0, 6, 6});
  c.pool.endpoints().mark_up('a');
  c.clock.advance(50s);
  CHECK(c.spread() == counts{0, 6, 6});
  c.clock.advance(10s);
  CHECK(c.spread() == counts{4, 4, 4});
}

TEST_CASE("an endpoint that is marked down is a last resort only after its hold") {
  cluster c{{'a'}};
  c.pool.endpoints().mark_down('a', 20s);
  auto& caller = c.call(never);
  c.clock.advance(20s - 1ms);
  CHECK(caller.waiting());
  c.clock.advance(1ms);
  CHECK(caller.served());
}

TEST_CASE("mark_down does not lift a drain") {
  cluster c{{'a'}};
  c.pool.endpoints().drain('a');
  c.pool.endpoints().mark_down('a', 1s);
  c.call(1min);
  c.clock.advance(1min);
  CHECK(c.state_of(0) == endpoint_state::drained);
  CHECK(c.host['a'].calls(hook::create) == 0);
}

TEST_CASE("50 callers that wait when a recheck is due cause one, and are served elsewhere") {
  cluster c{{'a', 'b'}, {.max_size = 60}};
  c.host['a'].next(hook::create, fail());
  c.host['a'].always(hook::create, park_at(c.new_gate()));
  const auto first = c.acquire(1);
  c.pool.suspend();
  std::vector<cluster::caller*> callers;
  while (callers.size() < 50) callers.push_back(&c.call());
  c.clock.advance(1s);
  c.pool.resume();
  c.clock.settle();
  for (auto* caller : callers) CHECK(caller->loan()->host == 'b');
  CHECK(c.host['a'].calls(hook::create) == 2);
}

TEST_CASE("the errors of objects from before an invalidation do not count against an endpoint") {
  cluster c{{'a', 'b'}};
  auto old = c.acquire(1);
  const gate g = c.new_gate();
  const int how = GENERATE(0, 1, 2);
  if (how > 0) {
    c.host['a'].next(how == 1 ? hook::probe : hook::create, park_at(g, fail()));
    if (how == 1) old[0].report_suspect();
    (void)c.pool.try_acquire();
    c.clock.settle();
    REQUIRE(g.waiting() == 1);
  }
  c.pool.invalidate_all();
  c.pool.endpoints().mark_up('a');
  auto& caller = c.call();
  old[0].report_broken();
  g.open();
  caller.loan().release();
  const auto probes = c.stats().probes;
  CHECK(c.next_host() == 'a');
  CHECK(c.stats().probes == probes);
  CHECK(c.state_of(0) == endpoint_state::up);
  CHECK(c.events->of(event_kind::endpoint_down).empty());
}

TEST_CASE("a restore that fails is a failed create, and frees its slot once") {
  cluster c{{'a', 'b'}, {.max_size = 1}};
  c.acquire(1);
  c.host['b'].next(hook::activate, every_failure());
  c.pool.endpoints().drain('a');
  auto& first = c.call();
  auto& second = c.call();
  CHECK(c.stats().size == 0);
  CHECK(contains(c.events->of(event_kind::create_failed).at(0).error, "restore"));
  c.clock.advance(10ms);
  CHECK(first.loan()->restored);
  CHECK(second.waiting());
  CHECK(c.host['b'].peak() == 1);
}

TEST_CASE("a failover callback that throws is reported, and the failover goes on") {
  cluster c{{'a', 'b'}, {}, {.on_failover = [](const auto&) -> failover_action {
              throw std::runtime_error("a bug");
            }}};
  c.host['a'].always(hook::create, fail());
  CHECK(c.next_host() == 'b');
  const auto failures = c.events->of(event_kind::hook_failed);
  REQUIRE(failures.size() == 2);
  CHECK(failures[1].error == "on_failover threw: a bug");
}

TEST_CASE("a choice outside the list of endpoints is an error that names the setting") {
  cluster c{{'a'}, {}, {.choose = [](const auto& healthy) { return healthy.size(); }}};
  CHECK(contains(c.call().error().what(), "choose returned a position outside its list"));
  CHECK(c.stats().size == 0);
}

TEST_CASE("a replacement that fails for want of memory may leave no endpoint to rebalance to") {
  struct storage : lendpool::lifo_storage {
    void reserve(std::size_t /*count*/) const {
      if (*no_memory) throw std::bad_alloc{};
    }
    const bool* no_memory;
  };
  const manual_clock clock;
  bool no_memory = false;
  lendpool::pool pool{
      lendpool::failover{
          std::vector{0, 1}, [](int host) { return host; }, {.selection = selection::round_robin}},
      {.max_size = 4, .clock = clock},
      lendpool::always_valid{},
      lendpool::timed_eviction{},
      storage{{}, &no_memory}};
  pool.endpoints().mark_down(1);
  const auto held = pool.acquire();
  pool.endpoints().mark_down(0);
  clock.settle();
  no_memory = true;
  pool.endpoints().mark_up(1);
  clock.settle();
  CHECK(pool.stats().create_failures == 1);
}
