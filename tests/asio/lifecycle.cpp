// Awaiting warm_up and drain, on the loop that also runs the hooks.
#include "asio/lifecycle.hpp"

#include <boost/asio/deferred.hpp>

#include "rig.hpp"

namespace asio_tests {

using lendpool::asio::async_drain;
using lendpool::asio::async_warm_up;

struct waiting_loop : one_loop {
  int calls = 0;
  lendpool::fault error;
  bool drained = false;
  net::cancellation_signal signal;

  auto when_warm() {
    return net::bind_cancellation_slot(signal.slot(), std::function{[this](std::exception_ptr e) {
                                         ++calls;
                                         error = std::move(e);
                                       }});
  }
  auto when_drained() {
    return net::bind_cancellation_slot(signal.slot(),
                                       std::function{[this](std::exception_ptr e, bool all_gone) {
                                         when_warm()(std::move(e));
                                         drained = all_gone;
                                       }});
  }

  void warm_up(lendpool::duration timeout = never) {
    async_warm_up(*sessions, io->get_executor(), timeout, when_warm());
  }
  void drain(lendpool::duration timeout = never) {
    async_drain(*sessions, io->get_executor(), timeout, when_drained());
  }
  /// Runs the loop until the one wait has ended.
  void finish() {
    REQUIRE(run_until([&] { return calls > 0; }));
    REQUIRE(std::exchange(calls, 0) == 1);
  }
  /// Lets the wait look at the pool a few times.
  bool still_waits() {
    io->restart();
    for (int i = 0; i < 3; ++i) io->run_one();
    return calls == 0;
  }
  bool failed_with(errc reason) const {
    const auto why = error.as<lendpool::acquire_error>();
    return why && why->reason() == reason;
  }
  lendpool::lease<counted> borrow() {
    warm_up();
    finish();
    return sessions->acquire();
  }
};

TEST_CASE_METHOD(waiting_loop, "an awaited warm-up fills the pool, and takes no loan") {
  const std::size_t min_idle = GENERATE(0U, 5U);
  open({.min_idle = min_idle});
  for (int round = 0; round < 2; ++round) {
    warm_up();
    CHECK(calls == 0);
    finish();
    CHECK_FALSE(error);
    CHECK(sessions->stats().idle == std::max<std::size_t>(min_idle, 1));
  }
  CHECK(sessions->stats().acquired == 0);
  // A signal after the end finds nothing to cancel.
  signal.emit(net::cancellation_type::terminal);
  CHECK(calls == 0);
}

TEST_CASE_METHOD(waiting_loop, "an awaited warm-up ends at a failure, but not at an earlier one") {
  open();
  server.refuses = true;
  warm_up();
  finish();
  CHECK(failed_with(errc::backend_failing));
  CHECK(contains(error.message(), "refused"));

  server.refuses = false;
  warm_up();
  CHECK(still_waits());
  clock.advance(5s);
  finish();
  CHECK_FALSE(error);
}

TEST_CASE_METHOD(waiting_loop, "an awaited warm-up ends at its timeout, or when the pool closes") {
  open();
  server.connect_hangs = true;
  warm_up(100ms);
  REQUIRE(run_until([&] { return server.hanging == 1; }));
  clock.advance(99ms);
  CHECK(still_waits());
  const bool closes = GENERATE(true, false);
  closes ? sessions->close() : clock.advance(1ms);
  finish();
  CHECK(failed_with(closes ? errc::closed : errc::exhausted));
  CHECK(contains(error.message(), closes ? "after 99 ms" : "after 100 ms"));
}

TEST_CASE("an awaited warm-up is refused if its creates would run on the loop") {
  lendpool::pool<int (*)()> numbers{[] { return 7; }, {.threading = lendpool::threading::none}};
  waiting_loop rig;
  async_warm_up(numbers, rig.io->get_executor(), 1s, rig.when_warm());
  rig.finish();
  CHECK(rig.error.as<lendpool::options_error>());
  CHECK(numbers.stats().created == 0);
}

TEST_CASE_METHOD(waiting_loop, "an awaited drain closes the pool, and waits for its leases") {
  open();
  auto held = borrow();
  auto later = async_drain(*sessions, io->get_executor(), 1s, net::deferred);
  CHECK_FALSE(sessions->stats().closed);
  std::move(later)(when_drained());
  CHECK(sessions->stats().closed);
  clock.advance(999ms);
  CHECK(still_waits());
  const bool returns = GENERATE(true, false);
  returns ? held.release() : clock.advance(1ms);
  finish();
  CHECK_FALSE(error);
  CHECK(drained == returns);
  CHECK(server.sessions == (returns ? 0 : 1));
}

TEST_CASE_METHOD(waiting_loop, "an awaited drain lets the loop end a coroutine hook") {
  open();
  hang_in_either_hook();
  drain();
  finish();
  CHECK(drained);
  CHECK(server.hanging == 0);
  CHECK(server.sessions == 0);
}

TEST_CASE_METHOD(waiting_loop, "the pool or the loop may go while a wait is pending") {
  open();
  const auto held = borrow();
  // Now neither wait can end: a drain lacks the lease, and a warm-up lacks a spare object.
  server.connect_hangs = true;
  sessions->reconfigure({.max_size = 2, .min_idle = 1, .clock = clock});
  const bool drains = GENERATE(true, false);
  SECTION("the pool, after a cancellation of any type") {
    drains ? drain() : warm_up();
    CHECK(still_waits());
    signal.emit(GENERATE(net::cancellation_type::terminal, net::cancellation_type::partial,
                         net::cancellation_type::total));
    sessions.reset();
    CHECK(calls == 0);
    finish();
    CHECK(failed_with(errc::cancelled));
  }
  SECTION("the pool, if the wait has a weak pointer") {
    const std::weak_ptr weak = sessions;
    drains ? async_drain(weak, io->get_executor(), never, when_drained())
           : async_warm_up(weak, io->get_executor(), never, when_warm());
    CHECK(still_waits());
    sessions.reset();
    finish();
    CHECK(failed_with(errc::closed));
  }
  SECTION("both, in either order") {
    drains ? drain() : warm_up();
    CHECK(still_waits());
    if (GENERATE(true, false)) sessions.reset();
    io.reset();
    CHECK(calls == 0);
  }
}

}  // namespace asio_tests
