// What hooks are given, and what becomes of the pool when they throw or hang.
#include <map>

#include "support/rig.hpp"

namespace {

/// A pool with no reset, whose eviction predicate and object destructor a test decides.
struct judged_pool : stage<std::shared_ptr<int>> {
  using object = std::shared_ptr<int>;
  using rule_type = std::function<bool(const lendpool::usage&, const object&)>;

  explicit judged_pool(lendpool::options o = {})
      : pool(
            [this] {
              return object{new int{++made}, [this](int* p) { delete p, on_end(); }};
            },
            wired(std::move(o)), {},
            [this](const auto& u, const object& p) { return rule(u, *p); }) {}
  ~judged_pool() {
    pool.close();
    clear();
  }
  lendpool::pool_stats stats() { return audited(pool); }

  std::function<bool(const lendpool::usage&, int id)> rule = [](auto&, int) { return false; };
  std::function<void()> on_end = [] {};
  std::atomic<int> made{0};
  lendpool::pool<std::function<object()>, lendpool::always_valid, rule_type> pool;
};

}  // namespace

TEST_CASE("each hook is given its own time limit") {
  rig r{with_workers(), {.create_timeout = 7s, .hook_timeout = 3s}};
  const hook asked =
      GENERATE(hook::create, hook::probe, hook::activate, hook::check, hook::reset, hook::destroy);
  r.script.always(hook::create, take(r.clock, 100ms));
  lendpool::duration allowed;
  r.script.next(asked, [&](const auto& c) { return allowed = c.deadline() - r.clock.now(), true; });
  auto& caller = r.call();
  r.clock.advance(200ms);
  caller.loan().release();
  r->invalidate_all();
  r.clock.settle();
  CHECK(allowed == (asked == hook::create ? 7s : 3s));
}

TEST_CASE("an object whose reset overran is not lent again") {
  rig r{every_mode(), {.hook_timeout = 100ms}};
  auto held = r.acquire();
  r.script.next(hook::reset, take(r.clock, 101ms));
  r.in_background([&] { held.release(); });
  r.clock.advance(101ms);
  CHECK(r.stats().destroyed_for(destroy_reason::reset_failed) == 1);
  CHECK(r.acquire()->id == 2);
}

TEST_CASE("an object whose reset or check is running when the pool closes is destroyed once") {
  rig r{every_mode()};
  const gate g = r.new_gate();
  r.script.next(GENERATE(hook::check, hook::reset), park_at(g, GENERATE(pass(), fail())));
  r.in_background([&] { (void)r.try_for(1s); });
  REQUIRE(g.waiting() == 1);
  CHECK_FALSE(r->drain(0s));
  g.open();
  CHECK(r->drain(0s));
  CHECK(r.script.calls(hook::destroy) == 1);
  CHECK(r.script.calls(hook::create) == 1);
}

TEST_CASE("an object that is evicted or spoilt on return frees its slot for the waiter") {
  std::atomic<int> ended{0};
  judged_pool p{{.max_size = 1, .threading = GENERATE(threading::background, threading::none)}};
  p.on_end = [&] { ++ended; };
  auto held = p.pool.acquire();
  auto& waiter = p.start([&] { return p.pool.try_acquire_for(never); });
  SECTION("the predicate says so") {
    p.rule = [](auto&, int id) { return id == 1; };
    held.release();
    CHECK(p.stats().destroyed_for(destroy_reason::evicted) == 1);
  }
  SECTION("the predicate throws") {
    p.rule = [](auto&, int id) { return id == 1 ? throw std::runtime_error("oops") : false; };
    held.release();
    CHECK(p.events->of(event_kind::hook_failed).at(0).error == "evict threw: oops");
  }
  SECTION("an exception unwinds") {
    const auto give_up = [&] {
      const auto mine = std::move(held);
      throw std::runtime_error("gave up");
    };
    CHECK_THROWS_AS(give_up(), std::runtime_error);
  }
  CHECK(p.stats().size == 1);
  CHECK(**waiter.loan() == 2);
  CHECK(ended == 1);
}

TEST_CASE("while a destructor, predicate or observer is parked, others acquire and release") {
  judged_pool p{{.threading = GENERATE(threading::background, threading::none)}};
  const gate g = p.new_gate();
  const auto park_once = [&pool = p.pool, g, first = std::make_shared<std::atomic<bool>>(true)] {
    if (first->exchange(false)) (void)pool.stats(), g.wait();
  };
  const auto on = [&](event_kind kind) {
    p.events->also = [=](const lendpool::event& e) { e.kind == kind ? park_once() : void(); };
  };
  each_of({[&] { p.on_end = park_once; },
           [&] { p.rule = [=](auto&, int) { return park_once(), false; }; },
           [&] { on(event_kind::created); }, [&] { on(event_kind::destroyed); }});
  p.in_background([&] {
    p.pool.acquire().release();
    // It does not wait, or it could take the object that the other borrower returns.
    if (auto again = p.pool.try_acquire()) again->discard();
  });
  REQUIRE(g.waiting() == 1);
  auto& other = p.start([&] { return p.pool.try_acquire_for(never); });
  p.clock.advance(300ms);
  other.loan().release();
  CHECK(p.pool.stats().idle >= 1);
}

TEST_CASE("a predicate that hangs in a sweep is reported, and its object is not lent") {
  judged_pool p;
  p.pool.acquire().release();
  const gate g = p.new_gate();
  p.rule = [g](auto&, int id) { return id == 1 ? g.wait() : void(), false; };
  p.clock.advance(7s);
  CHECK(p.events->of(event_kind::hook_stuck).at(0).hook == "evict");
  CHECK(**p.start([&] { return p.pool.try_acquire_for(never); }).loan() == 2);
}

TEST_CASE("no sweep shows a leased object to a hook") {
  SECTION("a probe or a destroy") {
    rig r{every_mode(), {.keep_alive = 1s}, {.idle_timeout = 2s, .max_lifetime = 5s}};
    r.fill(1);
    const auto held = r.acquire();
    for (int i = 0; i < 10; ++i) r.wait(1s);
    CHECK(r.script.calls(hook::probe) == 1);
    CHECK(r.script.calls(hook::destroy) == 0);
  }
  SECTION("the eviction predicate") {
    judged_pool p;
    p.pool.acquire().release();
    const auto held = p.pool.acquire();
    p.pool.acquire().release();
    p.rule = [](auto&, int /*id*/) { return true; };
    p.clock.advance(10s);
    CHECK(p.stats().destroyed == 1);
    CHECK(p.stats().leased == 1);
  }
}

TEST_CASE("combined predicates are swept as often as the most frequent of them asks") {
  struct retires_idle {
    bool evict(const lendpool::usage& u) const { return u.idle > 0s; }
    lendpool::duration sweep_every() const { return every; }
    lendpool::duration every;
  };
  const auto lasts_ten_seconds = [](auto eviction) {
    const manual_clock clock;
    lendpool::pool pool{[] { return 1; }, {.clock = clock}, lendpool::always_valid{}, eviction};
    pool.acquire().release();
    clock.advance(9s);
    const bool kept = pool.stats().size == 1;
    clock.advance(2s);
    return kept && pool.stats().size == 0;
  };
  CHECK(lasts_ten_seconds(lendpool::any_of(retires_idle{1min}, retires_idle{10s})));
  CHECK(lasts_ten_seconds(lendpool::any_of(retires_idle{10s}, lendpool::no_eviction{})));
}

TEST_CASE("a storage can tell its objects apart by id") {
  struct by_id {
    void put(lendpool::idle_object o) noexcept { objects.emplace(o.id(), o); }
    void remove(lendpool::idle_object o) noexcept { objects.erase(o.id()); }
    lendpool::idle_object take() noexcept { return objects.extract(objects.begin()).mapped(); }
    std::map<std::uintptr_t, lendpool::idle_object> objects;
  };
  lendpool::pool pool{[] { return 1; },
                      {.min_idle = 3, .threading = threading::none},
                      lendpool::always_valid{},
                      lendpool::no_eviction{},
                      by_id{}};
  pool.warm_up(1min);
  const lendpool::lease<int> leases[] = {pool.acquire(), pool.acquire(), pool.acquire()};
  CHECK(pool.stats().leased == 3);
  CHECK(pool.stats().created == 3);
}
