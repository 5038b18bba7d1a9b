// A worker that waits for a future.
#include <lendpool/pool.hpp>

#include "fixtures.hpp"

using namespace fixtures;

namespace {

int fibonacci(thread_pool& pool, int n) {
  if (n < 2) return n;
  auto other = pool.submit([&pool, n] { return fibonacci(pool, n - 1); });
  return fibonacci(pool, n - 2) + other.get();
}

}  // namespace

TEST_CASE("a worker that waits for a task runs that task, and no other") {
  thread_pool pool{{.max_threads = 1, .queue_capacity = GENERATE(std::size_t{0}, unlimited)}};
  std::string order;
  pool.post([&] {
    pool.post([&] { order += 'x'; });
    auto wanted = pool.submit([&] { order += '1'; });
    pool.submit([&] { order += 'x'; });
    if (!wanted.wait_for(0s)) order += '0';
    wanted.get();
    order += '2';
  });
  pool.wait_idle();
  CHECK(order == "012xx");
  CHECK(pool.stats().completed == 4);
  CHECK(pool.stats().queued == 0);
}

TEST_CASE("a worker's wait reaches tasks through continuations, groups and coroutines") {
  thread_pool pool{{.max_threads = 1}};
  const auto one = [&] { return pool.submit([] { return 1; }); };
  const auto next = [](int n) { return n + 1; };
  const auto on_worker = [&](auto make) { return pool.submit([&] { return make().get(); }).get(); };
  const auto sum = [&]() -> future<int> {
    const int first = co_await one();
    co_return first + co_await one();
  };
  CHECK(on_worker([&] { return one().then(next); }) == 2);
  CHECK(on_worker([&] { return pool.submit(one); }) == 1);
  CHECK(on_worker(sum) == 2);
  CHECK(std::get<1>(on_worker([&] { return when_all(one(), one().then(pool, next)); })) == 2);
  CHECK(on_worker([&] { return when_any(one(), one()); }).value == 1);
  CHECK(on_worker([&] {
          auto chain = one();
          for (int i = 0; i < 10'000; ++i) chain = chain.then(pool, next);
          return chain;
        }) == 10'001);
}

TEST_CASE("a waiting worker runs a step of its chain that is queued later") {
  rig r{{.max_threads = 1}};
  promise<int> p;
  auto f =
      r.pool.submit([&] { return p.get_future().then(r.pool, [](int n) { return n; }).get(); });
  r.clock.settle();
  p.set_value(4);
  r.clock.advance(64ms);
  REQUIRE(f.ready());
  CHECK(f.get() == 4);
}

TEST_CASE("the only worker can acquire an object that has yet to be created") {
  lendpool::pool objects{[] { return 5; }};
  thread_pool tasks{{.max_threads = 1}};
  const auto borrow = [&] {
    const auto object = objects.acquire();
    return *object;
  };
  CHECK(tasks.submit(borrow).get() == 5);
}

TEST_CASE("a worker runs no task of another pool") {
  rig other{{.max_threads = 1}};
  other.occupy(1);
  thread_pool pool{other.on_clock({.max_threads = 1})};
  auto f = pool.submit([&] { other.pool.submit([] {}).get(); });
  CHECK(other.settled().queued == 1);
  CHECK_FALSE(f.ready());
  other.gate.open();
  CHECK(f.ready());
}

TEST_CASE("tasks may fork and join on any number of workers") {
  thread_pool pool{{.max_threads = GENERATE(1U, 2U, 5U)}};
  CHECK(pool.submit([&] { return fibonacci(pool, 18); }).get() == 2584);
}

TEST_CASE("a worker that waits for a task from outside runs it ahead of its turn") {
  std::string order;
  future<void> wanted;
  rig r{{.max_threads = 1, .queue_capacity = GENERATE(std::size_t{2}, unlimited)}};
  r.pool.post([&] {
    r.gate.wait();
    wanted.get();
    order += '2';
  });
  r.clock.settle();
  r.pool.post([&] { order += '3'; });
  wanted = r.pool.submit([&] { order += '1'; });
  r.gate.open();
  CHECK(order == "123");
  CHECK(r.settled().completed == 3);
}

TEST_CASE("a waiting worker does not sleep between tasks that release each other") {
  rig r{{.max_threads = 1}};
  auto done = r.pool.submit([&] {
    std::vector<promise<void>> turns(8);
    std::vector<future<void>> steps;
    for (const std::size_t i : {5U, 3U, 1U, 0U, 2U, 4U, 6U}) {
      steps.push_back(turns[i].get_future().then(r.pool, [&, i] { turns[i + 1].set_value(); }));
    }
    turns[0].set_value();
    when_all(std::move(steps)).get();
  });
  r.clock.settle();
  CHECK(done.ready());
  r.clock.advance(1s);
}

TEST_CASE("a worker that waits for a race does not run the slow side, however that is wrapped") {
  rig r{{.core_threads = 0, .max_threads = GENERATE(1U, 4U)}};
  const int wrapping = GENERATE(0, 1, 2);
  const auto slow = [&] { return r.clock.sleep_for(1min), 1; };
  promise<int> timer;
  auto winner = r.pool.submit([&] {
    auto side = r.pool.submit(slow);
    if (wrapping == 1) side = side.then([](int n) { return n; });
    auto race = when_any(std::move(side), timer.get_future());
    if (wrapping == 2) return std::get<0>(when_all(std::move(race)).get()).index;
    return race.get().index;
  });
  r.clock.advance(100ms);
  timer.set_value(2);
  r.clock.settle();
  CHECK(winner.ready());
  r.clock.advance(1min);
  CHECK(winner.get() == 1);
}

TEST_CASE("a race between tasks is left to a worker that will be free") {
  rig r{{.max_threads = 2}};
  r.occupy(1);
  auto winner = r.pool.submit([&] {
    auto fast = r.pool.submit([] { return 1; });
    auto slow = r.pool.submit([&] { return r.clock.sleep_for(1min), 2; });
    return when_any(std::move(slow), std::move(fast)).get().value;
  });
  r.clock.advance(100ms);
  r.gate.open();
  CHECK(winner.ready());
  r.clock.advance(1min);
  CHECK(winner.get() == 1);
}

TEST_CASE("a race that only its waiter can decide does not deadlock") {
  rig r{{.max_threads = 1}};
  promise<int> never_set;
  auto winner = r.pool.submit([&] {
    return when_any(r.pool.submit([] { return 1; }), never_set.get_future()).get().value;
  });
  r.clock.advance(1100ms);
  CHECK(winner.ready());
  never_set.set_value(2);
  CHECK(winner.get() == 1);
}

TEST_CASE("workers that all wait for races between tasks lose no time") {
  rig r{{.core_threads = 3, .max_threads = 3}};
  const auto one = [&] { return r.pool.submit([] { return 1; }); };
  std::vector<future<int>> races;
  while (races.size() < 3) {
    races.push_back(
        r.pool.submit([&] { return r.gate.wait(), when_any(one(), one()).get().value; }));
  }
  r.clock.settle();
  r.gate.open();
  r.clock.advance(64ms);
  for (const future<int>& race : races) CHECK(race.ready());
  r.clock.advance(2s);
}
