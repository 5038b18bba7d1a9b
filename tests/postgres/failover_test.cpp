// A pool with two PostgreSQL servers.
#include <algorithm>
#include <lendpool/policy/failover.hpp>
#include <lendpool/retry.hpp>
#include <mutex>

#include "rig.hpp"

namespace {

using lendpool::endpoint_state;
using lendpool::failover_stage;

/// The beginning and end of each failover, as "begin first, end second".
class failover_log {
 public:
  lendpool::failover_action add(const lendpool::failover_event& e) {
    const std::lock_guard lock{mutex_};
    if (e.stage == failover_stage::begin || e.stage == failover_stage::end) {
      text_ += text_.empty() ? "" : ", ";
      text_ += e.stage == failover_stage::begin ? "begin " : "end ";
      text_ += e.endpoint;
    }
    return lendpool::failover_action::retry;
  }

  bool shows(const char* events) const {
    return eventually([&] {
      const std::lock_guard lock{mutex_};
      return contains(text_, events);
    });
  }

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

auto pool_over(std::vector<endpoint> hosts, lendpool::options settings,
               lendpool::failover_options how = {}) {
  return lendpool::pool{
      lendpool::failover{std::move(hosts), paced_connections{with_password()}, std::move(how)},
      paced(std::move(settings)), paced_writable{}};
}

// Short periods only make the tests quicker.
lendpool::failover_options brisk(failover_log& log) {
  return {.recheck_every = 50ms,
          .rebalance_every = 10ms,
          .on_failover = [&log](const lendpool::failover_event& e) { return log.add(e); }};
}

struct two_hosts {
  host first;
  host second;
  const std::vector<endpoint> listed{first.named("first"), second.named("second")};
  failover_log log;
};

template <class Pool>
bool all_served_by(Pool& pool, const host& h) {
  const std::vector<pg_lease> held = take(pool, 4);
  return std::all_of(held.begin(), held.end(), [&](const pg_lease& c) { return h.serves(c); });
}

/// The pool's count includes a create that has not reached the network yet.
template <class Pool>
bool leaves(Pool& pool, std::size_t position, const host& h) {
  return eventually([&] {
    return pool.endpoints().status()[position].objects == 0 && h.network.connections() == 0;
  });
}

}  // namespace

TEST_CASE_METHOD(two_hosts, "a busy pool leaves a dead first host, and comes back to it") {
  auto pool = pool_over(listed, {.max_size = 4}, brisk(log));
  CHECK(all_served_by(pool, first));
  traffic callers{8, [&] { works(pool.acquire()); }};
  REQUIRE(callers.does(50));
  CHECK(second.network.attempts() == 0);

  first.server.kill();
  CHECK(log.shows("begin first, end second"));
  CHECK(callers.does(50));
  CHECK(pool.endpoints().status()[0].state == endpoint_state::failing);
  CHECK(contains(pool.endpoints().status()[0].last_failure, "connection to server"));
  CHECK(pool.endpoints().status()[1].last_failure.empty());

  first.server.start();
  CHECK(leaves(pool, 1, second));
  CHECK(callers.stop() == traffic::no_error);
  CHECK(all_served_by(pool, first));
}

TEST_CASE_METHOD(two_hosts, "a pool leaves a silent first host, and comes back to it") {
  // With these limits, no hook on the silent host gives up before the callers would.
  lendpool::options settings{
      .max_size = 4, .create_timeout = 1h, .hook_timeout = 1h, .probe_after = 0s};
  settings.overdue_after = 300ms;
  auto pool = pool_over(listed, settings, brisk(log));
  const ends_silence at_exit{first.network};
  const std::size_t idle_on_first = GENERATE(0U, 4U);
  CAPTURE(idle_on_first);
  take(pool, idle_on_first);

  first.network.go_silent();
  traffic callers{8, [&] { pool.acquire()->run("SELECT 1"); }};
  CHECK(callers.does(50));
  CHECK(log.shows("begin first, end second"));
  CHECK(callers.stop() == traffic::no_error);
  // Hooks that hang on the first host have cost the second none of the four slots.
  CHECK(all_served_by(pool, second));

  first.network.forward();
  CHECK(leaves(pool, 1, second));
  CHECK(all_served_by(pool, first));
}

TEST_CASE_METHOD(two_hosts, "callers do not wait for the retesting of a silent host") {
  auto pool = pool_over(listed, {.create_timeout = 1h, .overdue_after = 300ms}, brisk(log));
  const ends_silence at_exit{first.network};
  first.network.refuse();
  const pg_lease held = pool.acquire();
  REQUIRE(second.serves(held));

  first.network.go_silent();
  REQUIRE(eventually([&] { return pool.endpoints().status()[0].left_behind == 1; }));
  traffic callers{20, [&] { pool.acquire()->run("SELECT pg_sleep(0.005)"); }};
  CHECK(callers.does(200));
  CHECK(callers.stop() == traffic::no_error);
  CHECK(first.network.connections() == 1);
}

TEST_CASE_METHOD(two_hosts,
                 "with both hosts down, the error has both causes, and one host heals it") {
  auto pool = pool_over(listed, {});
  pg_lease c = pool.acquire();
  first.server.stop();
  second.server.stop();
  REQUIRE_FALSE(works(c));

  REQUIRE(eventually([&] {
    return !pool.try_acquire_for(50ms) && !pool.endpoints().status()[1].last_failure.empty();
  }));
  const auto refused = pool.try_acquire_for(50ms);
  REQUIRE_FALSE(refused.has_value());
  INFO(refused.error().what());
  CHECK(refused.error().reason() == lendpool::errc::backend_failing);
  for (const host* h : {&first, &second}) {
    CHECK(contains(refused.error().what(), "port " + std::to_string(h->network.port())));
  }

  second.server.start();
  CHECK(second.serves(pool.acquire()));
}

TEST_CASE_METHOD(two_hosts, "pushed events move the pool off a healthy host and back") {
  auto pool = pool_over(listed, {.max_size = 5}, brisk(log));
  pg_lease held = pool.acquire();
  const std::stop_token alarm = held.stop_token();
  held->run("BEGIN");
  held->run("CREATE TABLE orders (id int)");
  CHECK(all_served_by(pool, first));

  SECTION("mark_down signals the borrower") {
    pool.endpoints().mark_down(listed[0]);
    CHECK(alarm.stop_requested());
  }
  SECTION("drain does not") {
    pool.endpoints().drain(listed[0]);
    CHECK_FALSE(alarm.stop_requested());
  }

  const int attempts = first.network.attempts();
  CHECK(all_served_by(pool, second));
  CHECK(log.shows("begin first, end second"));
  CHECK(eventually([&] { return first.network.connections() == 1; }));
  held->run("COMMIT");
  held.release();
  CHECK(leaves(pool, 0, first));
  CHECK(first.server.sql("SELECT count(*) FROM orders") == "0");
  CHECK(first.network.attempts() == attempts);

  pool.endpoints().mark_up(listed[0]);
  CHECK(leaves(pool, 1, second));
  CHECK(all_served_by(pool, first));
}

TEST_CASE_METHOD(two_hosts, "restore sets up the sessions that are made after a failover") {
  struct restoring : paced_connections {
    void restore(session& s) const {
      const paced_clock::hook running = s.way.pace();
      s.run("SET application_name = 'restored'");
    }
  };
  lendpool::pool pool{lendpool::failover{listed, restoring{{with_password()}}}, paced({}),
                      paced_writable{}};
  const auto session_name = [&] {
    return lendpool::retry(pool, pg::on_lost_connection(),
                           [](pg::connection& c) { return c.run("SHOW application_name"); });
  };
  CHECK(session_name() != "restored");
  first.server.kill();
  CHECK(session_name() == "restored");
}

TEST_CASE("promoting a standby loses no acknowledged commit, and no write goes to it before") {
  servers::postgres primary;
  primary.sql("CREATE TABLE orders (id int PRIMARY KEY); ALTER TABLE orders OWNER TO app");
  const servers::postgres standby{servers::postgres::standby_of{primary}};
  primary.replicate_synchronously();

  const std::size_t standby_position = GENERATE(0U, 1U);
  CAPTURE(standby_position);
  std::vector<endpoint> hosts(2, {{"primary", primary.address()}});
  hosts[standby_position] = {{"standby", standby.address()}};
  auto pool = pool_over(hosts, {.max_size = 8});

  // A crash may kill each connection just after its probe. The insert is safe to repeat.
  auto policy = pg::on_lost_connection();
  policy.max_attempts = 9;
  std::atomic<int> last_id = 0;
  traffic writers{8, [&] {
                    const std::string id = std::to_string(++last_id);
                    lendpool::retry(pool, policy, [&](pg::connection& c) {
                      c.run("INSERT INTO orders VALUES ($1) ON CONFLICT DO NOTHING", {id.c_str()});
                    });
                  }};
  REQUIRE(writers.does(200));

  primary.kill();
  // The writers now have only a read-only node to turn to, and must go on waiting.
  REQUIRE(eventually([&] { return pool.stats().waiting == 8; }));
  CHECK(eventually([&] {
    return contains(pool.endpoints().status()[standby_position].last_failure, "read-only");
  }));
  const auto failures = pool.stats().create_failures;
  REQUIRE(eventually([&] { return pool.stats().create_failures >= failures + 4; }));
  CHECK(pool.stats().leased == 0);

  standby.promote();
  CHECK(writers.does(200));
  // A write on the standby before its promotion would have been an error. With none, every id
  // was acknowledged.
  REQUIRE(writers.stop() == traffic::no_error);
  CHECK(standby.sql("SELECT count(*) FROM orders") == std::to_string(last_id));
}
