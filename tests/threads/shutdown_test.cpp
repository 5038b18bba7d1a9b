#include "fixtures.hpp"

#if LENDPOOL_POSIX
#include <sys/wait.h>
#include <unistd.h>
#endif

using namespace fixtures;

TEST_CASE("every idle-waiter returns, once the tasks and their children have ended") {
  rig r{{.max_threads = 2}};
  CHECK(r.pool.wait_idle_for(0s));
  r.pool.post([&] { r.pool.post([&] { r.gate.wait(); }); });
  auto first = r.clock.start([&] { r.pool.wait_idle(); });
  auto hasty = r.clock.start([&] { return r.pool.wait_idle_for(1s); });
  auto second = r.clock.start([&] { r.pool.wait_idle(); });
  r.clock.advance(1s);
  CHECK_FALSE(hasty.get());
  CHECK_FALSE((first.done() || second.done()));
  r.gate.open();
  CHECK((first.done() && second.done()));
}

TEST_CASE("wait_idle on the pool's own thread is an error") {
  thread_pool pool;
  CHECK_THROWS_AS(pool.submit([&] { pool.wait_idle(); }).get(), std::logic_error);
}

TEST_CASE("the destructor runs every accepted task, and those that they post") {
  std::atomic<int> ran{0};
  {
    thread_pool pool{{.max_threads = 2}};
    for (int i = 0; i < 100; ++i) pool.post([&] { pool.post([&] { ++ran; }); });
  }
  CHECK(ran == 100);
}

TEST_CASE("a drain refuses outsiders, may time out, and goes on") {
  rig r{{.max_threads = 1, .queue_capacity = 1, .when_full = when_full::block}};
  r.occupy(1);
  auto queued = r.pool.submit([&](const std::stop_token& stop) {
    return r.pool.submit([stop] { return stop.stop_requested(); });
  });
  auto blocked = r.clock.start([&] { return r.pool.try_submit([] {}); });
  auto drain = r.clock.start([&] { return r.pool.shutdown(shutdown_mode::drain, 5s); });
  CHECK(reason_of(blocked.get()) == "closed");
  CHECK(reason_of(r.pool.try_post([] {}).error()) == "closed");
  CHECK(r.settled().closed);
  r.clock.advance(5s);
  CHECK_FALSE(drain.get());
  r.gate.open();
  CHECK_FALSE(queued.get());
  CHECK(r.pool.shutdown(shutdown_mode::drain, 0s));
  CHECK(r.clock.threads() == 0);
  CHECK(r.pool.wait_idle_for(0s));
}

TEST_CASE("cancelling reports queued tasks at once, and tells the running ones") {
  const auto token = std::make_shared<int>();
  rig r{{.max_threads = 1}};
  future<void> child;
  auto running = r.pool.submit([&](const std::stop_token& stop) {
    child = r.pool.submit([] {});
    r.gate.wait();
    r.pool.post([token] { ++*token; });
    const std::string late = reason_of(r.pool.submit([] {}).try_get().error());
    return stop.stop_requested() ? late : "not told";
  });
  auto queued = r.pool.submit([] {});
  r.pool.post([token] { ++*token; });
  r.clock.settle();
  CHECK_FALSE(r.pool.shutdown(shutdown_mode::cancel, 0s));
  CHECK(reason_of(queued) == "cancelled");
  CHECK(reason_of(child) == "cancelled");
  CHECK(token.use_count() == 1);
  r.gate.open();
  CHECK(running.get() == "cancelled");
  CHECK(*token == 0);
  const thread_pool_stats stats = r.settled();
  CHECK(stats.submitted == 6);
  CHECK(stats.cancelled == 5);
  CHECK(stats.queued == 0);
}

TEST_CASE("a continuation that blocks on the pool first runs those that it set off") {
  rig r{{.max_threads = 1, .queue_capacity = 0, .when_full = when_full::block}};
  promise<void> go;
  r.pool.post([signal = go.get_future().then([] {})]() mutable { signal.get(); });
  r.clock.settle();
  const int call = GENERATE(0, 1, 2);
  const auto blocks = [&] {
    go.set_value();
    if (call == 0) r.pool.wait_idle();
    if (call == 1) r.pool.shutdown();
    if (call == 2) r.pool.post([] {});
  };
  auto caller = r.clock.start([&] { deep_in_a_chain(blocks); });
  CHECK(caller.done());
}

TEST_CASE("a shutdown ends a worker that has not yet looked for work") {
  const testing::manual_clock clock;
  const testing::gate starting{clock};
  thread_pool pool{{.prestart = true, .on_thread_start = [&] { starting.wait(); }, .clock = clock}};
  auto first = clock.start([&] { return pool.shutdown(); });
  auto second = clock.start([&] { return pool.shutdown(); });
  CHECK_FALSE(first.done());
  starting.open();
  CHECK((first.get() && second.get()));
}

TEST_CASE("a pool may be destroyed by its own task, and still drains") {
  const testing::manual_clock clock;
  const testing::gate gate{clock};
  auto pool = std::make_unique<thread_pool>(thread_pool_options{.max_threads = 1, .clock = clock});
  pool->post([&] {
    gate.wait();
    pool.reset();
  });
  auto later = pool->submit([] { return 1; });
  gate.open();
  CHECK(later.get() == 1);
  CHECK(clock.threads() == 0);
}

#if LENDPOOL_POSIX
TEST_CASE("in a forked child the pool is closed, and the parent's still works") {
  rig r{{.max_threads = 1}};
  r.occupy(1);
  auto queued = r.pool.submit([] { return 1; });
  const pid_t child = fork();
  if (child == 0) {
    thread_pool& pool = r.pool;
    const bool closed = contains(pool.try_post([] {}).error().message(), "forked child") &&
                        pool.stats().closed && pool.wait_idle_for(never) && pool.shutdown();
    pool.~thread_pool();
    _exit(closed && !queued.ready() ? 0 : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  r.gate.open();
  CHECK(queued.get() == 1);
}
#endif
