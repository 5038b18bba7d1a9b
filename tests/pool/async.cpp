// Acquiring, creating and probing without a thread.
#include <numeric>
#include <random>

#include <lendpool/thread_pool.hpp>

#include "support/async_rig.hpp"
#include "support/keyed_rig.hpp"

using namespace async_tests;

TEST_CASE("an idle object gives a ready future, and nothing is posted") {
  busy_pool p;
  p.held.release();
  auto coming = p.ask();
  CHECK(coming.ready());
  CHECK(p.turn() == 0);
  CHECK(coming.get()->id == 1);
}

TEST_CASE("completion and the borrower's hooks run on the executor, never inside a release") {
  busy_pool p;
  auto id = p.ask().then([](scripted_lease lease) { return lease->id; });
  p.held.release();
  CHECK_FALSE(p.pool.try_acquire());
  CHECK_FALSE(id.ready());
  CHECK(p.script.calls(hook::check) == 1);
  CHECK(p.turn() == 1);
  CHECK(p.script.calls(hook::check) == 2);
  CHECK(id.get() == 1);
}

TEST_CASE("async and blocking waiters share one queue") {
  busy_pool p;
  auto first = p.ask();
  auto& second = p.start([&] { return p.pool.try_acquire_for(never); });
  auto third = p.ask();
  CHECK(p.pool.stats().waiting == 3);
  p.held.release();
  p.turn();
  CHECK(second.waiting());
  first.get().release();
  p.turn();
  CHECK_FALSE(third.ready());
  second.loan().release();
  p.turn();
  CHECK(third.ready());
}

TEST_CASE("async deadlines fire in their own order, with no thread for each") {
  busy_pool p;
  std::vector<int> timeouts(300);
  std::iota(timeouts.begin(), timeouts.end(), 1);
  std::shuffle(timeouts.begin(), timeouts.end(), std::mt19937{7});
  std::map<int, lendpool::future<scripted_lease>> coming;
  for (const int ms : timeouts) coming.emplace(ms, p.ask(std::chrono::milliseconds{ms}));
  std::erase_if(coming, [](const auto& each) { return each.first % 3 == 0; });
  CHECK(p.clock.threads() <= 3);
  for (int ms = 1; ms <= 300; ++ms) {
    p.clock.advance(1ms);
    CHECK(p.turn() == (ms % 3 == 0 ? 0U : 1U));
    if (ms % 3 != 0) CHECK(reason_of(coming.at(ms)) == errc::exhausted);
  }
  CHECK(p.pool.stats().timeouts == 200);
  CHECK(p.pool.stats().cancelled == 100);
}

TEST_CASE("an async waiter fails as a blocking one does") {
  busy_pool p;
  std::stop_source stop;
  auto coming = p.ask(never, stop.get_token());
  errc expected = errc::cancelled;
  each_of({[&] { stop.request_stop(); },
           [&] {
             p.pool.close();
             expected = errc::closed;
           },
           [&] {
             auto o = p.pool.current_options();
             o.max_waiters = 0;
             p.pool.reconfigure(o);
             coming = p.ask();
             expected = errc::queue_full;
           }});
  CHECK_FALSE(coming.ready());
  CHECK(p.turn() == 1);
  CHECK(reason_of(coming) == expected);
}

TEST_CASE("a stop request after the grant does not lose the object") {
  busy_pool p;
  std::stop_source stop;
  auto coming = p.ask(never, stop.get_token());
  p.held.release();
  stop.request_stop();
  p.turn();
  CHECK(coming.get()->id == 1);
}

TEST_CASE("an async waiter keeps its place and its deadline when its object proves bad") {
  busy_pool p;
  auto first = p.ask(1s);
  auto second = p.ask();
  p.script.next(hook::check, fail());
  const bool in_time = GENERATE(true, false);
  p.script.next(hook::create, take(p.clock, in_time ? 200ms : 2s));
  p.held.release();
  p.turn();
  p.clock.advance(1s);
  p.turn();
  CHECK_FALSE(second.ready());
  CHECK(first.try_get().has_value() == in_time);
}

TEST_CASE("an object that is invalidated on its way to an async waiter is not lent") {
  busy_pool p;
  auto coming = p.ask();
  p.held.release();
  p.pool.invalidate_all();
  p.turn();
  p.turn();
  REQUIRE(coming.ready());
  CHECK(coming.get()->id == 2);
}

TEST_CASE("an executor that blocks delays no blocking waiter") {
  busy_pool p;
  stalling stalled{p.new_gate()};
  const auto coming = lendpool::async_acquire(p.pool, stalled);
  auto& blocked = p.start([&] { return p.pool.try_acquire_for(never); });
  p.in_background([&] { p.pool.close(); });
  CHECK(blocked.failed_with(errc::closed));
  stalled.at.open();
}

TEST_CASE("an object that nobody collects goes back") {
  busy_pool p;
  int loans = 0;
  const int when = GENERATE(0, 1, 2);
  const auto abandon = [&](auto owner) {
    if (when > 0) p.held.release();
    if (when > 1) p.turn();
    owner.reset();
    p.held.release();
    CHECK(p.turn() == (when == 1 ? 1U : 0U));
  };
  SECTION("a future") { abandon(std::optional{p.ask()}); }
  SECTION("a coroutine") {
    abandon(std::optional{borrow(p.pool, p.events_loop, loans)});
    CHECK(loans == (when == 2 ? 1 : 0));
  }
  CHECK(p.pool.stats().idle == 1);
  CHECK(p.pool.stats().waiting == 0);
}

TEST_CASE("an event loop that drops the completion gives the object back") {
  busy_pool p;
  auto coming = p.ask();
  bool called = false;
  lendpool::async_acquire(p.pool, p.events_loop, never, [&](auto) { called = true; });
  p.held.release();
  p.events_loop.drop_all();
  CHECK(reason_of(coming) == errc::cancelled);
  CHECK_FALSE(called);
  CHECK(p.pool.stats().idle == 1);
}

TEST_CASE("the callback form always posts, with a lease or an error") {
  busy_pool p;
  std::vector<bool> outcomes;
  const auto ask = [&] {
    lendpool::async_acquire(
        p.pool, p.events_loop, 1s,
        [&](const lendpool::result<scripted_lease>& r) { outcomes.push_back(r.has_value()); });
  };
  ask();
  p.clock.advance(1s);
  ask();
  p.held.release();
  p.turn();
  ask();
  CHECK(outcomes.size() == 2);
  p.turn();
  CHECK(outcomes == std::vector{false, true, true});
}

TEST_CASE("100,000 waiters finish on a bounded stack, even on an executor that runs work at once") {
  lendpool::pool pool{[] { return 1; }, {.max_size = 1}};
  auto held = pool.acquire();
  int loans = 0;
  loop later;
  at_once now;
  const bool inline_work = GENERATE(false, true);
  std::vector<owned_task> tasks;
  tasks.reserve(100'000);
  while (tasks.size() < 100'000) {
    tasks.push_back(inline_work ? borrow(pool, now, loans) : borrow(pool, later, loans));
  }
  held.release();
  CHECK(loans == (inline_work ? 100'000 : 0));
  later.run();
  CHECK(loans == 100'000);
}

TEST_CASE("a completion that runs at once does not hold back the completions that it causes") {
  busy_pool outer;
  busy_pool inner;
  auto coming = inner.ask();
  std::size_t posted = 0;
  lendpool::async_acquire(outer.pool, at_once{}, never, [&](const auto& /*lease*/) {
    inner.held.release();
    posted = inner.events_loop.run();
  });
  outer.held.release();
  CHECK(posted == 1);
  CHECK(coming.ready());
}

TEST_CASE(
    "an acquire outlasts its pool if the hook that destroys the pool rejects an idle object") {
  struct destroys_the_pool {
    std::function<void()>* destroy;
    bool check(int /*object*/) const { return !*destroy || ((*destroy)(), false); }
  };
  std::function<void()> destroy;
  const auto token = std::make_shared<int>();
  const auto create = [token] { return 1; };
  const long users = token.use_count();
  std::optional<lendpool::pool<std::remove_const_t<decltype(create)>, destroys_the_pool>> pool;
  pool.emplace(create, lendpool::options{}, destroys_the_pool{&destroy});
  pool->acquire().release();
  destroy = [&] { pool.reset(); };

  std::optional<errc> reason;
  const auto note = [&](const auto& outcome) { reason = outcome.error().reason(); };
  each_of({[&] { note(pool->try_acquire_for(1s)); },
           [&] { lendpool::async_acquire(*pool, at_once{}, 1s, note); },
           [&] {
             auto coming = lendpool::async_acquire(*pool, at_once{}, 1s);
             reason = coming.try_get().error().as<lendpool::acquire_error>().value().reason();
           }});
  CHECK(reason == errc::closed);
  CHECK(token.use_count() == users);
}

TEST_CASE("async acquire takes a key, and outlasts its pool") {
  loop events_loop;
  const manual_clock clock;
  auto make = [](const std::string& key) { return key; };
  auto pool = std::make_unique<lendpool::keyed_pool<std::string, decltype(make)>>(
      make, lendpool::options{.max_size = 1, .clock = clock});
  auto a = lendpool::async_acquire(*pool, "a", events_loop);
  clock.settle();
  events_loop.run();
  errc reason{};
  lendpool::async_acquire(*pool, std::string_view{"b"}, events_loop, 1s,
                          [&](auto r) { reason = r ? lendpool::errc{} : r.error().reason(); });
  pool.reset();
  events_loop.run();
  const auto lease = a.get();
  CHECK(*lease == "a");
  CHECK(reason == errc::closed);
}

TEST_CASE("async acquire and async hooks are refused without workers") {
  loop events_loop;
  lendpool::pool pool{[] { return 1; }, {.threading = threading::none}};
  pool.acquire().release();
  CHECK_THROWS_AS(lendpool::async_acquire(pool, events_loop), lendpool::options_error);
  const auto later = [] { return lendpool::make_ready_future(1); };
  CHECK_THROWS_AS((lendpool::pool{later, {.threading = threading::none}}), lendpool::options_error);
}

TEST_CASE("an asynchronous create and probe hold no thread, and fail like any other") {
  stage<int> s;
  std::deque<lendpool::promise<int>> connects;
  std::deque<lendpool::promise<bool>> pings;
  std::stop_token stop;
  {
    lendpool::pool pool{
        [&](const lendpool::context& c) {
          return stop = c.stop_token(), connects.emplace_back().get_future();
        },
        {.max_size = 1, .create_timeout = 1h, .clock = s.clock},
        lendpool::as_probe([&](int&) { return pings.emplace_back().get_future(); })};
    auto& caller = s.start([&] { return pool.try_acquire_for(never); });
    s.clock.advance(1min);
    CHECK(s.clock.threads() == 2);
    SECTION("both pass") {
      connects.at(0).set_value(5);
      s.clock.settle();
      CHECK(caller.waiting());
      pings.at(0).set_value(true);
      s.clock.settle();
      CHECK(*caller.loan() == 5);
      caller.loan().report_suspect();
      auto& next = s.start([&] { return pool.try_acquire_for(never); });
      pings.at(1).set_value(true);
      s.clock.settle();
      CHECK(next.served());
    }
    SECTION("the create fails") {
      connects.at(0).set_error(std::runtime_error("refused"));
      s.clock.settle();
      CHECK(contains(caller.error().what(), "create threw: refused"));
    }
    SECTION("the probe's promise is broken") {
      connects.at(0).set_value(5);
      s.clock.settle();
      pings.clear();
      s.clock.settle();
      CHECK(caller.failed_with(errc::backend_failing));
      CHECK(pool.stats().size == 0);
    }
    SECTION("the pool goes first") { CHECK_FALSE(stop.stop_requested()); }
  }
  if (pings.empty() && stop.stop_requested()) connects.at(0).set_value(6);
  s.clock.settle();
}

TEST_CASE("futures are completed, cancelled and destroyed on different threads") {
  loop events_loop;
  lendpool::pool pool{[] { return 0; }, {.max_size = 2}};
  std::atomic<int> loans{0};
  std::jthread runner{[&](const std::stop_token& stop) {
    while (events_loop.run() > 0 || !stop.stop_requested()) std::this_thread::yield();
  }};
  std::vector<std::jthread> callers;
  callers.reserve(4);
  for (unsigned seed = 0; seed < 4; ++seed) {
    callers.emplace_back([&, seed] {
      std::mt19937 random{seed};
      for (int i = 0; i < 1000; ++i) {
        std::stop_source stop;
        const auto roll = random() % 5;
        auto coming =
            lendpool::async_acquire(pool, events_loop, roll == 0 ? 20us : never, stop.get_token());
        if (roll == 1) stop.request_stop();
        if (roll == 2) continue;
        if (auto lease = coming.try_get()) {
          ++**lease, ++loans;
          std::this_thread::yield();
        }
      }
    });
  }
  callers.clear();
  runner = {};
  events_loop.run();
  const auto a = pool.acquire();
  const auto b = pool.acquire();
  CHECK(*a + *b == loans);
}

TEST_CASE("a thread pool takes completions even when its queue is full") {
  using lendpool::when_full;
  busy_pool p;
  const gate g = p.new_gate();
  std::atomic<int> loans{0};
  lendpool::thread_pool tasks{
      {.core_threads = 1,
       .max_threads = 1,
       .queue_capacity = 1,
       .when_full = GENERATE(when_full::reject, when_full::block, when_full::run_on_caller),
       .clock = p.clock}};
  tasks.post([&] { g.wait(); });
  p.clock.settle();
  tasks.post([] {});
  for (int i = 0; i < 50; ++i) {
    lendpool::async_acquire(p.pool, tasks, never, [&](auto lease) { loans += lease.has_value(); });
  }
  p.held.release();
  CHECK(loans == 0);
  g.open();
  CHECK(loans == 50);
}

TEST_CASE("a task may block on an async acquire that completes on its own, only, thread") {
  lendpool::pool pool{[] { return 7; }};
  lendpool::thread_pool tasks{{.core_threads = 1, .max_threads = 1}};
  auto value = tasks.submit([&] {
    const auto lease = lendpool::async_acquire(pool, tasks).get();
    return *lease;
  });
  CHECK(value.get() == 7);
}

TEST_CASE("a thread pool may be destroyed while acquires are still waiting") {
  busy_pool p;
  lendpool::future<scripted_lease> coming;
  {
    lendpool::thread_pool tasks;
    coming = lendpool::async_acquire(p.pool, tasks);
  }
  p.held.release();
  CHECK(reason_of(coming) == errc::cancelled);
  CHECK(p.pool.stats().idle == 1);
}

TEST_CASE("a destroy may end the future of another create, after the pool has gone") {
  /// Breaks a promise when it is destroyed.
  using keeper = std::shared_ptr<void>;
  struct factory {
    lendpool::future<keeper> create() const {
      const std::lock_guard lock{*mutex};
      return promises->emplace_back().get_future();
    }
    std::shared_ptr<std::mutex> mutex;
    std::vector<lendpool::promise<keeper>>* promises;
  };
  const manual_clock clock;
  const auto mutex = std::make_shared<std::mutex>();
  std::vector<lendpool::promise<keeper>> promises;
  {
    lendpool::pool pool{factory{mutex, &promises}, {.clock = clock}};
    auto warming = clock.start([&] { return pool.try_warm_up(2, 1s).has_value(); });
    clock.advance(1s);
    CHECK_FALSE(warming.get());
  }
  REQUIRE(promises.size() == 2);
  promises[0].set_value(std::make_shared<lendpool::promise<keeper>>(std::move(promises[1])));
  CHECK(mutex.use_count() == 1);
}
