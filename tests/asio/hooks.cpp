// Coroutines as the create and probe hooks.
#include <thread>

#include "asio/acquire.hpp"
#include "rig.hpp"

namespace asio_tests {

/// Acquires on the loop, and returns the failure.
lendpool::fault acquire_on(one_loop& rig) {
  std::exception_ptr error;
  const std::function keep = [&](std::exception_ptr e, lendpool::lease<counted> /*got*/) {
    error = std::move(e);
  };
  lendpool::asio::async_acquire(*rig.sessions, rig.io->get_executor(), never, keep);
  rig.io->restart();
  rig.io->run();
  return error;
}

TEST_CASE_METHOD(one_loop, "coroutines create and probe on the loop that waits for them") {
  open();
  SECTION("and succeed") {
    CHECK_FALSE(acquire_on(*this));
    CHECK(server.sessions == 1);
    CHECK(sessions->stats().idle == 1);
  }
  SECTION("and what a coroutine throws is the caller's cause") {
    server.refuses = true;
    const auto error = acquire_on(*this).as<lendpool::acquire_error>();
    REQUIRE(error);
    CHECK(lendpool::fault{error->cause()}.as<std::range_error>());
  }
  SECTION("and false from a probe rejects the object") {
    server.ping_passes = false;
    CHECK(contains(acquire_on(*this).message(), "probe rejected"));
  }
}

TEST_CASE_METHOD(one_loop, "a coroutine hook is cancelled at its deadline, which the error names") {
  open({.max_size = 1, .create_timeout = 5s, .hook_timeout = 5s});
  hang_in_either_hook();
  clock.advance(4s);
  io->poll();
  CHECK(server.hanging == 1);
  clock.advance(1001ms);
  REQUIRE(run_until([&] { return sessions->stats().create_failures == 1; }));
  CHECK(server.hanging == 0);
  CHECK(contains(sessions->try_warm_up(0s).error().what(), "passed its deadline"));
}

TEST_CASE_METHOD(one_loop, "closing the pool cancels a coroutine hook, whose object outlives it") {
  open();
  hang_in_either_hook();
  sessions->close();
  CHECK_FALSE(sessions->drain(0s));
  CHECK(server.sessions == (server.ping_hangs ? 1 : 0));
  io->run();
  CHECK(server.hanging == 0);
  CHECK(sessions->drain(never));
  CHECK(server.sessions == 0);
}

TEST_CASE_METHOD(one_loop, "a coroutine hook that has not begun is cancelled without its loop") {
  open();
  REQUIRE_FALSE(sessions->try_acquire());
  clock.advance(1ms);
  CHECK(sessions->drain(never));
  io->run();
  CHECK(sessions->stats().created == 0);
}

TEST_CASE_METHOD(one_loop, "the pool may be destroyed under a coroutine hook, and then the loop") {
  open();
  hang_in_either_hook();
  sessions.reset();
  if (GENERATE(true, false)) io->run();
  io.reset();
  CHECK(server.hanging == 0);
  CHECK(server.sessions == 0);
}

TEST_CASE_METHOD(one_loop, "coroutine hooks fail once their loop is destroyed") {
  open();
  hang_in_either_hook();
  io.reset();
  CHECK(server.hanging == 0);
  REQUIRE(servers::eventually([&] { return sessions->stats().size == 0; }));
  clock.advance(1min);
  CHECK(contains(sessions->try_warm_up(never).error().what(), "has been destroyed"));
}

TEST_CASE("a loop may be destroyed while another thread starts and cancels a coroutine hook") {
  backend server;
  server.connect_hangs = true;
  for (int round = 0; round < 200; ++round) {
    auto io = std::make_unique<net::io_context>();
    const coroutine_hook connect{io->get_executor(), log_in{&server}};
    std::stop_source stop{};
    const lendpool::context limit{lendpool::time_point::max(), stop.get_token()};
    auto begun = connect(limit);
    io->poll();
    std::jthread other{[&] {
      const lendpool::context no_limit;
      try {
        static_cast<void>(connect(no_limit));
      } catch (const std::runtime_error&) {
        // The loop went first.
      }
      stop.request_stop();
    }};
    if (round % 2 == 0) std::this_thread::yield();
    io.reset();
    other.join();
    REQUIRE(server.hanging == 0);
    REQUIRE_THROWS(begun.get());
  }
}

}  // namespace asio_tests
