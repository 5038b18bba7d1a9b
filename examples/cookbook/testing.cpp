// Testing code that uses a pool, with no server and no sleeping.
#include "support/catch.hpp"

#include <chrono>
#include <lendpool/pool.hpp>
#include <lendpool/testing/script.hpp>

using namespace std::chrono_literals;
namespace testing = lendpool::testing;

/// The code under test. It is a template, so that a test can pass it a pool of fakes.
int health_status(auto& pool) {
  const auto connection = pool.try_acquire_for(1s);
  if (connection) return 200;
  return connection.error().reason() == lendpool::errc::exhausted ? 429 : 503;
}

TEST_CASE("a full pool gives 429 after one second") {
  const testing::manual_clock clock;
  const testing::script backend;
  lendpool::pool pool{backend.factory(), {.max_size = 1, .clock = clock}, backend.validator()};
  const auto held = pool.acquire();

  auto request = clock.start([&] { return health_status(pool); });  // It blocks on its own thread.
  clock.advance(999ms);
  CHECK_FALSE(request.done());
  clock.advance(1ms);
  CHECK(request.get() == 429);
}

TEST_CASE("an outage gives 503, and its end gives 200") {
  const testing::manual_clock clock;
  const testing::script backend;
  lendpool::pool pool{backend.factory(), {.clock = clock}, backend.validator()};
  const auto status = [&] {
    auto request = clock.start([&] { return health_status(pool); });
    clock.advance(1s);
    return request.get();
  };
  CHECK(status() == 200);

  backend.kill_all();  // The pool notices at its next probe, due 500 ms after the last loan began.
  backend.always(testing::hook::create, testing::fail());
  CHECK(status() == 503);

  backend.always(testing::hook::create, testing::pass());
  CHECK(status() == 200);
}
