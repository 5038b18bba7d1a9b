// Several endpoints behind one pool.
#include "support/cluster.hpp"

TEST_CASE("each selection spreads objects its own way") {
  SECTION("ordered") {
    cluster c{{'a', 'b', 'c'}};
    const auto leases = c.acquire(6);
    CHECK(c.spread() == counts{6, 0, 0});
  }
  SECTION("round robin") {
    cluster c{{'a', 'b', 'c'}, {}, {.selection = selection::round_robin}};
    auto leases = c.acquire(6);
    leases[1].discard();
    CHECK(c.next_host() == 'a');
  }
  SECTION("least loaded") {
    cluster c{{'a', 'b', 'c'}, {}, {.selection = selection::least_loaded}};
    auto leases = c.acquire(6);
    leases[1].discard();
    CHECK(c.next_host() == 'b');
  }
  SECTION("the user's own, among the healthy endpoints") {
    cluster c{
        {'a', 'b', 'c'}, {}, {.choose = [](const auto& healthy) { return healthy.size() - 1; }}};
    c.host['c'].always(hook::create, fail());
    const auto leases = c.acquire(4);
    CHECK(c.spread() == counts{0, 4, 0});
  }
}

TEST_CASE("a refusal sends the caller to the next endpoint at once") {
  cluster c{{'a', 'b'}, {.threading = GENERATE(threading::background, threading::none)}};
  c.host['a'].always(GENERATE(hook::create, hook::probe), fail());
  for (const auto& lease : c.acquire(5)) CHECK(lease->host == 'b');
  CHECK(c.host['a'].calls(hook::create) == 1);
  CHECK(c.state_of(0) == endpoint_state::failing);
}

TEST_CASE("when every endpoint fails, the error gives each one's last failure") {
  cluster c{{'a', 'b'}, {.threading = GENERATE(threading::background, threading::none)}};
  c.host['a'].always(hook::create, throws("refused"));
  c.host['b'].always(hook::create, throws("read-only"));
  auto& caller = c.call();
  REQUIRE(caller.failed_with(errc::backend_failing));
  CHECK(contains(caller.error().what(), "host a: last failure 0 ms ago: create threw: refused"));
  CHECK(contains(caller.error().what(), "host b: last failure 0 ms ago: create threw: read-only"));
}

TEST_CASE("a silent endpoint is raced, takes no slot from the next, and gets the blame alone") {
  cluster c{{'a', 'b'}, {.max_size = 1}};
  c.acquire(1)[0].discard();
  c.host['a'].always(hook::create, park_at(c.new_gate()));
  auto& caller = c.call();
  c.clock.advance(300ms);
  CHECK(caller.loan()->host == 'b');
  CHECK(c.state_of(0) == endpoint_state::failing);
  CHECK(c.state_of(1) == endpoint_state::up);
  CHECK(c.pool.endpoints().status()[0].left_behind == 1);
  caller.loan().release();
  c.clock.advance(9min);
  // The first create, the one that hung, and one recheck.
  CHECK(c.host['a'].calls(hook::create) == 3);
}

TEST_CASE("without workers, each endpoint gets a share of the caller's deadline") {
  cluster c{{'a', 'b'}, {.threading = threading::none}};
  c.host['a'].always(hook::create, [&](const lendpool::context& limit) {
    return c.clock.sleep_for(limit.deadline() - c.clock.now()), false;
  });
  auto& caller = c.call(2s);
  c.clock.advance(1s);
  CHECK(caller.loan()->host == 'b');
}

TEST_CASE("a full, idle pool leaves a primary that has gone silent in 300 ms") {
  cluster c{{'a', 'b'}};
  c.acquire(10);
  c.clock.advance(1s);
  const gate g = c.new_gate();
  for (const hook h : {hook::create, hook::probe}) c.host['a'].always(h, park_at(g));
  const bool destroys_hang = GENERATE(false, true);
  if (destroys_hang) c.host['a'].always(hook::destroy, park_at(g));
  std::vector<cluster::caller*> callers;
  while (callers.size() < 8) callers.push_back(&c.call());
  c.clock.advance(300ms);
  CHECK(callers[0]->loan()->host == 'b');
  c.clock.advance(destroys_hang ? 300ms : 0ms);
  for (auto* caller : callers) CHECK(caller->loan()->host == 'b');
}

TEST_CASE("callers never pay for re-testing a dead endpoint") {
  cluster c{{'a', 'b'}, {.max_size = 60}};
  c.host['a'].next(hook::create, fail());
  c.host['a'].always(hook::create, park_at(c.new_gate()));
  const auto first = c.acquire(1);
  c.clock.advance(1s);
  for (const auto& lease : c.acquire(50)) CHECK(lease->host == 'b');
  c.clock.advance(5s);
  CHECK(c.host['a'].calls(hook::create) == 2);
}

TEST_CASE("objects move back to the primary gradually, within max_size") {
  cluster c{{'a', 'b'}, {.max_size = 4}};
  c.host['a'].always(hook::create, fail());
  auto leases = c.acquire(4);
  leases.resize(1);
  c.host['a'].always(hook::create, pass());
  c.clock.advance(5s);
  CHECK(c.state_of(0) == endpoint_state::up);
  CHECK(c.spread() == counts{2, 2});
  c.clock.advance(1min);
  CHECK(c.spread() == counts{3, 1});
  leases.clear();
  CHECK(c.spread() == counts{4, 0});
  CHECK(c.events->of(event_kind::endpoint_down).at(0).origin == "host a");
  CHECK(c.events->of(event_kind::endpoint_up).at(0).origin == "host a");
}

TEST_CASE("fail-back goes on when the slot that it freed is taken from it") {
  cluster c{{'a', 'b'}, {.max_size = 4}};
  c.pool.endpoints().mark_down('a');
  c.acquire(4);
  c.host['b'].next(hook::destroy, take(c.clock, 10ms));
  c.pool.endpoints().mark_up('a');
  c.pool.resize(3);
  c.clock.advance(2s);
  CHECK(c.spread() == counts{3, 0});
}

TEST_CASE("a dead endpoint's share is split evenly, and it gets that share back") {
  cluster c{{'a', 'b', 'c'},
            {.max_size = 102},
            {.selection = GENERATE(selection::round_robin, selection::least_loaded)}};
  c.host['a'].always(hook::create, fail());
  c.acquire(100);
  CHECK(c.spread() == counts{0, 50, 50});
  c.host['a'].always(hook::create, pass());
  c.clock.advance(30s);
  for (const std::size_t objects : c.spread()) CHECK((objects == 33 || objects == 34));
}

TEST_CASE("after an outage of every endpoint, any that recovers serves within one backoff") {
  cluster c{{'a', 'b'}};
  c.acquire(1)[0].discard();
  for (const char h : {'a', 'b'}) c.host[h].always(hook::create, fail());
  if (GENERATE(false, true)) {
    for (const char h : {'a', 'b'}) c.pool.endpoints().mark_down(h);
  }
  auto& caller = c.call(never);
  c.clock.advance(1min);
  const char recovered = GENERATE('a', 'b');
  c.host[recovered].always(hook::create, pass());
  c.clock.advance(200ms);
  CHECK(caller.loan()->host == recovered);
}

TEST_CASE("mark_down retires idle objects at once and signals borrowers") {
  cluster c{{'a', 'b'}, {}, {.selection = selection::round_robin}};
  auto leases = c.acquire(6);
  leases.resize(4);
  bool told = false;
  const std::stop_callback on_down{leases[0].stop_token(),
                                   [&] { told = c.pool.stats().leased == 4; }};
  const auto elsewhere = leases[1].stop_token();
  c.pool.endpoints().mark_down('a');
  CHECK(told);
  CHECK(leases[2].stop_token().stop_requested());
  CHECK_FALSE(elsewhere.stop_requested());
  CHECK(c.spread()[0] == 2);
  leases.clear();
  c.clock.advance(5min);
  CHECK(c.spread()[0] == 0);
  CHECK(c.state_of(0) == endpoint_state::marked_down);
  for (const auto& lease : c.acquire(6)) CHECK(lease->host == 'b');
}

TEST_CASE("a lease's stop token does not reach the next borrower") {
  cluster c{{'a', 'b'}};
  const auto earlier = c.acquire(1)[0].stop_token();
  const auto later = c.acquire(1);
  c.pool.endpoints().mark_down('a');
  CHECK_FALSE(earlier.stop_requested());
  CHECK(later[0].stop_token().stop_requested());
}

TEST_CASE("a caller does not wait for a create on an endpoint that is marked down") {
  cluster c{{'a', 'b'}};
  const gate g = c.new_gate();
  c.host['a'].next(hook::create, park_at(g));
  auto& caller = c.call();
  c.pool.endpoints().mark_down('a');
  c.clock.settle();
  CHECK(caller.loan()->host == 'b');
  g.open();
  CHECK(c.host['a'].live() == 0);
}

TEST_CASE("drain lets loans finish, and holds until mark_up") {
  cluster c{{'a', 'b'}};
  auto leases = c.acquire(2);
  c.pool.endpoints().drain('a');
  CHECK_FALSE(leases[0].stop_token().stop_requested());
  CHECK(c.next_host() == 'b');
  leases.clear();
  c.pool.invalidate_all();
  c.host['b'].always(hook::create, fail());
  auto& caller = c.call(1min);
  c.clock.advance(59s);
  CHECK(c.spread()[0] == 0);
  c.pool.endpoints().mark_up('a');
  c.clock.settle();
  CHECK(caller.loan()->host == 'a');
}

TEST_CASE("the list of endpoints changes while the pool runs") {
  cluster c{{'a', 'b'}, {}, {.selection = selection::least_loaded}};
  auto leases = c.acquire(4);
  c.pool.endpoints().assign({'b', 'c'});
  c.pool.endpoints().assign({'d', 'b'});
  CHECK(leases[0]->host == 'a');
  leases.clear();
  c.clock.advance(1s);
  CHECK(c.host['a'].live() == 0);
  CHECK(c.spread() == counts{1, 1});
  c.pool.endpoints().assign({'a'});
  CHECK(c.next_host() == 'a');

  CHECK_THROWS_AS(c.pool.endpoints().assign({}), lendpool::options_error);
  CHECK_THROWS_AS(c.pool.endpoints().assign({'b', 'b'}), lendpool::options_error);
  CHECK_THROWS_AS(c.pool.endpoints().mark_down('b'), lendpool::options_error);
  CHECK(c.pool.endpoints().status().at(0).name == "host a");
}

TEST_CASE("the callback hears begin, error and end, or aborts; new objects are restored") {
  const bool aborts = GENERATE(false, true);
  std::vector<std::pair<failover_stage, std::string>> heard;
  cluster c{{'a', 'b'}, {}, {.on_failover = [&](const lendpool::failover_event& e) {
              heard.emplace_back(e.stage, e.endpoint);
              return aborts ? failover_action::abort : failover_action::retry;
            }}};
  auto first = c.acquire(1);
  CHECK_FALSE(first[0]->restored);
  c.host['a'].always(hook::create, fail());
  c.host['b'].next(hook::create, fail());
  c.host['b'].next(hook::create, pass());
  first[0].report_broken();
  auto& caller = c.call();
  REQUIRE(heard.size() >= 2);
  CHECK(heard[0] == std::pair{failover_stage::begin, std::string{"host a"}});
  CHECK(heard[1] == std::pair{failover_stage::error, std::string{"host b"}});
  c.clock.advance(10ms);
  CHECK(heard.back() ==
        std::pair{aborts ? failover_stage::abort : failover_stage::end, std::string{"host b"}});
  CHECK((aborts ? caller.failed_with(errc::backend_failing) : caller.loan()->restored));
}

TEST_CASE("an endpoint's text reaches no error unless the factory describes it") {
  lendpool::pool pool{lendpool::failover{std::vector<std::string>{"password=secret"},
                                         [](const std::string&) -> int { throw 1; }}};
  const std::string message = pool.try_acquire_for(1min).error().what();
  CHECK(contains(message, "endpoint 1"));
  CHECK_FALSE(contains(message, "secret"));
}
