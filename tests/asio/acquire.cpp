// Async acquire as an Asio operation.
#include "asio/acquire.hpp"

#include <atomic>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <functional>
#include <lendpool/keyed_pool.hpp>
#include <lendpool/pool.hpp>
#include <lendpool/testing/manual_clock.hpp>
#include <thread>
#include <vector>

#include "support/catch.hpp"

namespace asio_tests {

namespace net = boost::asio;
using namespace std::chrono_literals;
using lendpool::errc;
using lendpool::never;
using lendpool::asio::async_acquire;
using loan = lendpool::lease<int>;

struct sevens {
  int create() const { return 7; }
};
struct not_negative {
  bool check(int& n) const { return n >= 0; }
};
using pool = lendpool::pool<sevens, not_negative>;

/// What a handler was called with.
struct inbox {
  int calls = 0;
  std::exception_ptr error;
  loan got;

  std::function<void(std::exception_ptr, loan)> handler() {
    return [this](std::exception_ptr e, loan l) {
      ++calls;
      error = std::move(e);
      got = std::move(l);
    };
  }

  bool failed_with(errc reason) const {
    const auto why = lendpool::fault{error}.as<lendpool::acquire_error>();
    return calls == 1 && !got && why && why->reason() == reason;
  }
};

/// A pool whose one object is out.
struct busy_pool {
  lendpool::testing::manual_clock clock;
  pool numbers{{}, {.name = "numbers", .max_size = 1, .clock = clock}};
  loan held = numbers.acquire();
  net::io_context io;
  inbox in;
};

void rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

TEST_CASE_METHOD(busy_pool, "a handler never runs inside the call that starts the acquire") {
  held.release();
  net::post(io, [&] {
    async_acquire(numbers, io.get_executor(), 1s, in.handler());
    CHECK(in.calls == 0);
  });
  io.run();
  CHECK(in.calls == 1);
  CHECK_FALSE(in.error);
  CHECK(*in.got == 7);
}

TEST_CASE_METHOD(busy_pool, "a queued acquire is work for the loop, and no release runs it") {
  async_acquire(numbers, io.get_executor(), never, in.handler());
  io.poll();
  CHECK_FALSE(io.stopped());
  net::post(io, [&] {
    held.release();
    CHECK(in.calls == 0);
  });
  io.run();
  CHECK(in.got);
}

TEST_CASE_METHOD(busy_pool, "an acquire goes on waiting when its object fails the check") {
  async_acquire(numbers, io.get_executor(), never, in.handler());
  *held = -1;
  held.release();
  io.run();
  REQUIRE(in.calls == 1);
  CHECK(*in.got == 7);
}

TEST_CASE_METHOD(busy_pool, "an Asio acquire ends at its timeout or deadline, and says why") {
  if (GENERATE(true, false)) {
    async_acquire(numbers, io.get_executor(), 100ms, in.handler());
  } else {
    async_acquire(numbers, io.get_executor(), clock.now() + 100ms, in.handler());
  }
  clock.advance(99ms);
  io.poll();
  CHECK(in.calls == 0);
  clock.advance(1ms);
  io.run();
  CHECK(in.failed_with(errc::exhausted));
  CHECK(contains(lendpool::fault{in.error}.message(), "numbers"));
}

TEST_CASE_METHOD(busy_pool, "closing the pool completes an Asio acquire") {
  async_acquire(numbers, io.get_executor(), never, in.handler());
  numbers.close();
  io.run();
  CHECK(in.failed_with(errc::closed));
}

TEST_CASE_METHOD(busy_pool, "each type of cancellation takes an acquire out of the queue") {
  net::cancellation_signal signal;
  async_acquire(numbers, io.get_executor(), never,
                net::bind_cancellation_slot(signal.slot(), in.handler()));
  signal.emit(net::cancellation_type::none);
  CHECK(numbers.stats().waiting == 1);
  signal.emit(GENERATE(net::cancellation_type::terminal, net::cancellation_type::partial,
                       net::cancellation_type::total));
  CHECK(numbers.stats().waiting == 0);
  CHECK(in.calls == 0);
  io.run();
  CHECK(in.failed_with(errc::cancelled));
  signal.emit(net::cancellation_type::terminal);
  io.restart();
  io.run();
  CHECK(in.calls == 1);
}

TEST_CASE_METHOD(busy_pool, "a cancellation that races with a grant has one outcome") {
  for (int round = 0; round < 200; ++round) {
    in = {};
    net::cancellation_signal signal;
    async_acquire(numbers, io.get_executor(), never,
                  net::bind_cancellation_slot(signal.slot(), in.handler()));
    std::jthread releaser{[this] { held.release(); }};
    if (round % 2 == 0) std::this_thread::yield();
    signal.emit(net::cancellation_type::terminal);
    io.restart();
    io.run();
    releaser.join();
    REQUIRE((in.got ? in.calls == 1 && !in.error : in.failed_with(errc::cancelled)));
    in.got.release();
    held = numbers.try_acquire().value();
  }
}

TEST_CASE_METHOD(busy_pool, "a handler runs on its own executor, and keeps that one running") {
  net::io_context other;
  async_acquire(numbers, io.get_executor(), never, net::bind_executor(other, in.handler()));
  other.poll();
  CHECK_FALSE(other.stopped());
  held.release();
  io.run();
  CHECK(in.calls == 0);
  other.run();
  CHECK(in.got);
}

TEST_CASE_METHOD(busy_pool, "what a handler throws comes out of run, and the object goes back") {
  in.got = std::move(held);
  async_acquire(
      numbers, io.get_executor(), never,
      std::function{[](const std::exception_ptr&, loan) { throw std::range_error{"handler"}; }});
  in.got.release();
  CHECK_THROWS_AS(io.run(), std::range_error);
  CHECK(numbers.stats().leased == 0);
}

TEST_CASE_METHOD(busy_pool,
                 "a deferred acquire starts when it is given a token, such as a future") {
  auto later = async_acquire(numbers, io.get_executor(), never, net::deferred);
  CHECK(numbers.stats().waiting == 0);
  std::future<loan> coming = std::move(later)(net::use_future);
  CHECK(numbers.stats().waiting == 1);
  held.release();
  io.run();
  const loan got = coming.get();
  CHECK(*got == 7);
}

TEST_CASE("a deferred acquire keeps its own copy of the key") {
  auto sizes = lendpool::make_keyed_pool<std::string>(
      [](const std::string& key) { return static_cast<int>(key.size()); });
  net::io_context io;
  inbox in;
  auto later = async_acquire(sizes, std::string(40, 'k'), io.get_executor(), 30s, net::deferred);
  std::move(later)(in.handler());
  io.run();
  REQUIRE(in.got);
  CHECK(*in.got == 40);
}

TEST_CASE_METHOD(busy_pool, "holders() names the caller of an Asio acquire") {
  const auto is_held_at = [](auto& from, unsigned line) {
    const auto holders = from.holders();
    return holders.size() == 1 && holders[0].where.line() == line &&
           contains(holders[0].where.file_name(), "asio/acquire.cpp");
  };
  SECTION("after a wait, or with none") {
    if (GENERATE(true, false)) held.release();
    const unsigned line = __LINE__ + 1;
    async_acquire(numbers, io.get_executor(), never, net::deferred)(in.handler());
    held.release();
    io.run();
    CHECK(is_held_at(numbers, line));
  }
  SECTION("with a key") {
    auto keyed = lendpool::make_keyed_pool<int>([](int key) { return key; });
    const unsigned line = __LINE__ + 1;
    async_acquire(keyed, 1, io.get_executor(), never, in.handler());
    io.run();
    CHECK(is_held_at(keyed, line));
  }
}

TEST_CASE("an Asio acquire is refused under threading::none, and leaves no work behind") {
  pool numbers{{}, {.threading = lendpool::threading::none}};
  net::io_context io;
  inbox in;
  CHECK_THROWS_AS(async_acquire(numbers, io.get_executor(), 1s, in.handler()),
                  lendpool::options_error);
  io.poll();
  CHECK(io.stopped());
  CHECK(in.calls == 0);
}

using strand = net::strand<net::io_context::executor_type>;

net::awaitable<void> take_turns(pool& numbers, strand mine, int& turns_on_my_strand) {
  for (int turn = 0; turn < 50; ++turn) {
    const loan got =
        co_await async_acquire(numbers, mine.get_inner_executor(), never, net::use_awaitable);
    if (mine.running_in_this_thread()) ++turns_on_my_strand;
    ++*got;
  }
}

TEST_CASE_METHOD(busy_pool,
                 "a coroutine resumes on its strand, whichever thread frees the object") {
  std::vector<int> turns(8);
  for (int& shared_by_four : turns) {
    const strand theirs = net::make_strand(io);
    for (int i = 0; i < 4; ++i) {
      net::co_spawn(theirs, take_turns(numbers, theirs, shared_by_four), &rethrow);
    }
  }
  {
    const auto run = [this] { io.run(); };
    const std::jthread runners[]{std::jthread{run}, std::jthread{run}, std::jthread{run}};
    held.release();
  }
  CHECK(turns == std::vector<int>(8, 4 * 50));
  held = numbers.acquire();
  CHECK(*held == 7 + 8 * 4 * 50);
}

/// Holds `owned`, and waits for another.
net::awaitable<void> wait_with(pool& numbers, [[maybe_unused]] loan owned,
                               std::shared_ptr<int> resumed) {
  const loan got =
      co_await async_acquire(numbers, co_await net::this_coro::executor, never, net::use_awaitable);
  ++*resumed;
}

TEST_CASE_METHOD(busy_pool, "cancelling a coroutine makes its acquire throw") {
  net::cancellation_signal signal;
  const std::function ended = [this](std::exception_ptr e) { in.handler()(std::move(e), {}); };
  net::co_spawn(io, wait_with(numbers, {}, nullptr),
                net::bind_cancellation_slot(signal.slot(), ended));
  io.poll();
  signal.emit(net::cancellation_type::terminal);
  io.run();
  CHECK(in.failed_with(errc::cancelled));
}

TEST_CASE_METHOD(busy_pool, "a destroyed loop cancels its acquires, and destroys their handlers") {
  const auto resumed = std::make_shared<int>(0);
  {
    net::io_context doomed;
    const int waiters = 2000;
    const auto spawn = [&](loan owned) {
      net::co_spawn(net::make_strand(doomed), wait_with(numbers, std::move(owned), resumed),
                    &rethrow);
    };
    for (int i = 1; i < waiters; ++i) spawn({});
    const int holder = GENERATE(0, 1, 2);
    spawn(holder == 0 ? std::move(held) : loan{});
    doomed.poll();
    REQUIRE(numbers.stats().waiting == waiters);
    // The object is with one of the coroutines, or on its way to one, or still out.
    if (holder == 1) held.release();
  }
  CHECK(numbers.stats().waiting == 0);
  CHECK(resumed.use_count() == 1);
  held.release();
  CHECK(numbers.try_acquire());
  CHECK(*resumed == 0);
}

TEST_CASE_METHOD(busy_pool, "a loop may be destroyed while another thread frees an object for it") {
  for (int round = 0; round < 300; ++round) {
    auto doomed = std::make_unique<net::io_context>();
    async_acquire(numbers, net::make_strand(*doomed), never, in.handler());
    std::atomic<bool> started = false;
    std::jthread releaser{[&] {
      started = true;
      held.release();
    }};
    while (!started) std::this_thread::yield();
    if (round % 2 == 0) doomed->run();
    doomed.reset();
    releaser.join();
    REQUIRE(std::exchange(in, {}).calls == (round % 2 == 0 ? 1 : 0));
    held = numbers.try_acquire().value();
  }
}

}  // namespace asio_tests
