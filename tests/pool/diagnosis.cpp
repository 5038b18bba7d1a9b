// What errors, events and snapshots say.
#include <sstream>

#include <lendpool/print.hpp>

#include "support/cluster.hpp"

TEST_CASE("every kind of error has its own reason, and the pool's counts") {
  rig r{every_mode(), {.name = "db", .max_size = 1, .max_waiters = 1}};
  const auto held = r.acquire();
  std::stop_source stop;
  const auto check = [](const lendpool::acquire_error& error, const std::string& reason) {
    CHECK(to_string(error.reason()) == reason);
    CHECK(
        contains(error.what(), "\"db\": " + reason + " after 0 ms (size 1 of 1, idle 0, leased 1"));
  };
  check(r.try_now().error(), "exhausted");
  auto& waiter = r.call(never, stop.get_token());
  check(r.call().error(), "queue_full");
  stop.request_stop();
  r.clock.settle();
  check(waiter.error(), "cancelled");
  r->close();
  check(r.call().error(), "closed");
}

TEST_CASE("an error that is only a reason says that reason") {
  const lendpool::acquire_error error{errc::queue_full};
  CHECK(std::string{error.what()} == "queue_full");
  CHECK_FALSE(error.cause());
  CHECK(std::string{to_string(static_cast<errc>(99))} == "unknown");
}

TEST_CASE("an error says why each endpoint is out of use") {
  cluster c{{'a', 'b', 'c'}};
  c.pool.endpoints().mark_down('a', never);
  c.pool.endpoints().drain('b');
  c.acquire(1)[0].report_suspect();
  const gate g = c.new_gate();
  for (const hook h : {hook::create, hook::probe}) c.host['c'].always(h, park_at(g));
  auto& caller = c.call(1s);
  c.clock.advance(1s);
  for (const char* part :
       {"host a: marked down", "host b: drained", "host c: a probe has had no answer"}) {
    CHECK(contains(caller.error().what(), part));
  }
}

TEST_CASE("warm_up that times out on a silent backend says that it is failing") {
  rig r{with_workers()};
  r.acquire().discard();
  r.script.always(hook::create, park_at(r.new_gate()));
  auto warming = r.clock.start([&] { return r.warm_up(1s); });
  r.clock.advance(1s);
  const auto outcome = warming.get();
  REQUIRE_FALSE(outcome.has_value());
  CHECK(outcome.error().reason() == errc::backend_failing);
}

TEST_CASE("holders lists leases that were taken without the lock, and no idle object") {
  lendpool::pool pool{[] { return 1; },
                      {.threading = threading::none},
                      lendpool::always_valid{},
                      lendpool::no_eviction{}};
  for (int round = 0; round < 2; ++round) {
    const lendpool::lease<int> both[] = {pool.acquire(), pool.acquire()};
    CHECK(pool.holders().size() == std::size(both));
  }
  const unsigned line = __LINE__ + 1;
  const auto held = pool.acquire();
  const auto holders = pool.holders();
  REQUIRE(holders.size() == 1);
  CHECK(holders[0].where.line() == line);
  CHECK(holders[0].held_for == 0s);
}

TEST_CASE("an observer hears of loans unless it declines, and an event prints as one line") {
  struct printer final : lendpool::observer {
    void on_event(const lendpool::event& e) override { out << e << '\n'; }
    std::ostringstream out;
  };
  const auto heard = std::make_shared<printer>();
  rig r{{store::affine, threading::none}, {.name = "db", .observer = heard}};
  r.fill(1);
  CHECK(contains(heard->out.str(), "lendpool \"db\": created\nlendpool \"db\": acquired, "));
  CHECK(contains(heard->out.str(), "\nlendpool \"db\": released, "));
}

TEST_CASE("a printed snapshot says that the pool is failing or suspended") {
  rig r{with_workers()};
  r.script.always(hook::create, fail());
  r.call();
  r->suspend();
  CHECK(to_string(r.stats()).ends_with("; backend failing; suspended"));
}

TEST_CASE("what cannot change in a running pool is refused by name") {
  rig r{mode{}};
  auto o = r->current_options();
  std::string field;
  each_of({[&] { o.name = field = "name"; },
           [&] { o.threading = threading::none, field = "threading"; },
           [&] { o.observer = nullptr, field = "observer"; },
           [&] { o.clock = nullptr, field = "clock"; }});
  CHECK(refused_field([&] { r->reconfigure(o); }) == field);
}

TEST_CASE("a closed pool ignores its controls, and reports none of them") {
  rig r{every_mode()};
  r->close();
  r->resize(3);
  r->suspend();
  CHECK(r.stats().max_size == 10);
  CHECK_FALSE(r.stats().suspended);
  CHECK(r.events->of(event_kind::reconfigured).empty());
}
