// A pool with one PostgreSQL server that stops, restarts, goes silent or changes its password.
#include <lendpool/retry.hpp>

#include "rig.hpp"

namespace {

auto pool_on(const host& h, lendpool::options settings, pg::connections factory = with_password()) {
  return lendpool::pool{paced_connections_to{{h.named("only"), std::move(factory)}, &h.network},
                        paced(std::move(settings)), paced_writable{}};
}

template <class Pool>
lendpool::acquire_error error_within(Pool& pool, lendpool::duration timeout) {
  const auto c = pool.try_acquire_for(timeout);
  REQUIRE_FALSE(c.has_value());
  return c.error();
}

}  // namespace

TEST_CASE("a wrong password is an error at once, in the server's words") {
  const host h;
  auto pool = pool_on(h, {}, with_password("not-the-one"));

  const lendpool::acquire_error error = error_within(pool, 30s);
  CHECK(error.reason() == lendpool::errc::backend_failing);
  CHECK(contains(error.what(), "password authentication failed"));
  CHECK_FALSE(contains(error.what(), "not-the-one"));
  CHECK_THROWS_AS(std::rethrow_exception(error.cause()), pg::connection_error);
  CHECK(pool.stats().timeouts == 0);
  CHECK(error.kind() == lendpool::failure_kind::permanent);
}

TEST_CASE("a pool that starts before its server waits for it") {
  host h;
  h.server.stop();
  auto pool = pool_on(h, {});
  const std::jthread starter{[&] {
    if (eventually([&] { return pool.stats().create_failures >= 2; })) h.server.start();
  }};
  CHECK(works(pool.acquire()));
}

TEST_CASE("callers wait out an outage without hammering the server") {
  host h;
  auto pool = pool_on(h, {.max_size = 4});
  take(pool, 4);
  traffic callers{8, [&] { works(pool.acquire()); }};
  REQUIRE(callers.does(50));

  const int attempts_before = h.network.attempts();
  const auto stopped = paced_clock::now();
  h.server.stop();
  REQUIRE(eventually([&] { return pool.stats().backend_failing && pool.stats().waiting == 8; }));
  const lendpool::acquire_error error = error_within(pool, 1s);
  CHECK(error.reason() == lendpool::errc::backend_failing);
  CHECK(contains(error.what(), "connection to server"));
  // Beyond the first few, attempts are at least 150 ms apart.
  const int attempts = h.network.attempts() - attempts_before;
  CHECK(attempts <= 12 + (paced_clock::now() - stopped) / 150ms);

  h.server.start();
  CHECK(callers.does(50));
  CHECK(callers.stop() == traffic::no_error);
  CHECK_FALSE(pool.stats().backend_failing);
  for (pg_lease& c : take(pool, 4)) CHECK(works(c));
}

TEST_CASE("fail_fast refuses during an outage, and serves again after it") {
  host h;
  auto pool = pool_on(h, {.fail_fast = true});
  pg_lease c = pool.acquire();
  h.server.kill();
  REQUIRE_FALSE(works(c));

  CHECK(error_within(pool, 30s).reason() == lendpool::errc::backend_failing);
  CHECK(pool.stats().timeouts == 0);
  h.server.start();
  CHECK(eventually([&] {
    auto again = pool.try_acquire_for(30s);
    return again && works(*again);
  }));
}

TEST_CASE("min_idle is restored after an outage with no caller's help") {
  host h;
  auto pool = pool_on(h, {.min_idle = 3, .keep_alive = 50ms});
  pool.warm_up(30s);
  h.server.stop();
  REQUIRE(eventually([&] { return pool.stats().destroyed >= 3 && pool.stats().backend_failing; }));

  h.server.start();
  CHECK(eventually([&] {
    return h.server.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'app'") == "3";
  }));
  CHECK(pool.stats().acquired == 0);
}

TEST_CASE("a restart leaves the idle connections dead") {
  host h;
  const auto dead_of_eight = [&](const lendpool::options& settings,
                                 std::chrono::milliseconds wait) {
    auto pool = pool_on(h, settings);
    take(pool, 10);
    h.server.restart();
    paced_clock::sleep_for(wait);
    int dead = 0;
    for (int i = 0; i < 8; ++i) dead += !works(pool.acquire());
    return dead;
  };

  // The long trust stands for callers that come just after the last use, on however slow a machine.
  SECTION("one caller finds out for all") { CHECK(dead_of_eight({.probe_after = 1h}, 0s) == 1); }
  SECTION("probe_after 0 spares every caller") {
    CHECK(dead_of_eight({.probe_after = 0s}, 0s) == 0);
  }
  SECTION("by default, no caller gets one after a pause") { CHECK(dead_of_eight({}, 550ms) == 0); }
}

TEST_CASE("a forgotten transaction does not reach the next borrower") {
  const host h;
  auto pool = pool_on(h, {.max_size = 1});
  pool.acquire()->run("CREATE TABLE orders (id int)");
  {
    const pg_lease c = pool.acquire();
    c->run("BEGIN");
    c->run("INSERT INTO orders VALUES (1)");
  }
  CHECK(pool.acquire()->run("SELECT count(*) FROM orders") == "0");
}

TEST_CASE("deadlines hold while the server is silent, and the pool heals when it answers") {
  host h;
  auto pool = pool_on(h, {.probe_after = 0s});
  const ends_silence at_exit{h.network};
  take(pool, 10);
  h.network.go_silent();

  // No hook can return now, so a caller that comes back at all was not waiting for one.
  traffic callers{8, [&] { static_cast<void>(pool.try_acquire_for(400ms)); }};
  CHECK(callers.does(16));
  CHECK(pool.stats().timeouts >= 16);
  CHECK(pool.stats().acquired == 10);

  h.network.forward();
  callers.stop();
  CHECK(works(pool.acquire()));
}

TEST_CASE("idle connections that have gone silent do not swallow the pool") {
  host h;
  auto pool = pool_on(h, {.hook_timeout = 1s});
  const ends_silence at_exit{h.network};
  take(pool, 10);
  // As when a firewall has forgotten them: new connections work.
  h.network.go_silent();
  h.network.forward_new();
  paced_clock::sleep_for(550ms);

  traffic callers{8, [&] { pool.acquire()->run("SELECT 1"); }};
  CHECK(callers.does(50));
  CHECK(callers.stop() == traffic::no_error);
  // The two that hang stay, when any probe of a new connection has ended.
  CHECK(eventually([&] { return pool.stats().probing == 2; }));
  CHECK(eventually(
      [&] { return pool.stats().destroyed_for(lendpool::destroy_reason::silent) == 8; }));
}

TEST_CASE("max_stuck replaces the slot of a probe that never returns") {
  host h;
  auto pool = pool_on(h, {.max_size = 1, .hook_timeout = 400ms, .probe_after = 0s, .max_stuck = 1});
  const ends_silence at_exit{h.network};
  take(pool, 1);
  h.network.go_silent();
  h.network.forward_new();

  CHECK(works(pool.acquire()));
  CHECK(pool.stats().stuck == 1);
}

TEST_CASE("invalidate_all moves a busy pool to a new password") {
  const host h;
  const auto password = std::make_shared<pg::secret>(servers::postgres::password);
  auto pool = pool_on(h, {.max_size = 4}, {password});
  pg_lease held = pool.acquire();
  traffic callers{4, [&] { pool.acquire()->run("SELECT 1"); }};
  REQUIRE(callers.does(50));

  // Quotes and spaces would change the meaning of a connection string.
  const std::string rotated_at = h.server.sql("ALTER ROLE app PASSWORD 'it''s new'; SELECT now()");
  password->set("it's new");
  pool.invalidate_all();
  const auto old_sessions = [&] {
    return h.server.sql("SELECT count(*) FROM pg_stat_activity WHERE usename = 'app' AND " +
                        ("backend_start < '" + rotated_at + "'"));
  };

  CHECK(callers.does(50));
  CHECK(eventually([&] { return old_sessions() == "1"; }));
  CHECK(works(held));
  CHECK(eventually([&] { return old_sessions() == "0"; }));
  CHECK(callers.stop() == traffic::no_error);
}

TEST_CASE("retry repeats work only when its connection broke") {
  const host h;
  auto pool = pool_on(h, {});
  int runs = 0;

  SECTION("a session that is ended in the middle") {
    const std::string answer =
        lendpool::retry(pool, pg::on_lost_connection(), [&](pg::connection& c) {
          if (++runs == 1) c.run("SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(30)");
          return c.run("SELECT 6 * 7");
        });
    CHECK(answer == "42");
    CHECK(runs == 2);
    CHECK(eventually(
        [&] { return pool.stats().destroyed_for(lendpool::destroy_reason::broken) == 1; }));
  }
  SECTION("a statement that the server refuses") {
    const auto divide = [&](pg::connection& c) {
      ++runs;
      c.run("SELECT 1 / 0");
    };
    CHECK_THROWS_AS(lendpool::retry(pool, pg::on_lost_connection(), divide), pg::error);
    CHECK(runs == 1);
    CHECK(works(pool.acquire()));
    CHECK(pool.stats().created == 1);
  }
}
