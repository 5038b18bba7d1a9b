#include "scenarios.hpp"

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "servers/packet_filter.hpp"
#include "servers/postgres.hpp"
#include "servers/tcp_proxy.hpp"

namespace recovery {
namespace {

using namespace std::chrono_literals;
using bench::seconds;
using std::this_thread::sleep_for;

// Longer than the 500 ms for which lendpool and HikariCP trust a connection that was just used.
constexpr auto idle_spell = 700ms;

seconds now() { return std::chrono::steady_clock::now().time_since_epoch(); }

void expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("the scenario went wrong: ") + what);
}

// Watches the pool until `done` or for `limit`, whichever is first.
template <class Done>
outcomes watch(client& pool, seconds limit, Done done) {
  const seconds end = now() + limit;
  for (;; sleep_for(20ms)) {
    const outcomes seen = pool.so_far();
    if (done(seen) || now() > end) return seen;
  }
}

// How long after `start` the first call succeeded, or `limit` if none did.
seconds time_to_success(client& pool, seconds start, seconds limit) {
  const outcomes seen = watch(pool, limit, [](const outcomes& o) { return o.served > 0; });
  return seen.served > 0 ? std::clamp<seconds>(seen.first_success - start, 0s, limit) : limit;
}

outcomes finish(client& pool) {
  const outcomes seen = watch(pool, 60s, [](const outcomes& o) { return o.callers_left == 0; });
  expect(seen.callers_left == 0, "callers are still running");
  return seen;
}

// A server behind a proxy, and a pool that is open for as long as this lives.
struct stage {
  stage(client& subject, pool_shape shape, std::chrono::milliseconds connect_time = 0ms)
      : pool(subject) {
    network.delay_connects(connect_time);
    shape.ports.insert(shape.ports.begin(), network.port());
    pool.open(shape);
  }
  ~stage() {
    network.refuse();  // Frees whatever hangs.
    try {
      pool.close();
    } catch (const std::exception&) {  // A peer that has died is reported by its next use.
    }
  }

  client& pool;
  servers::postgres server;
  servers::tcp_proxy network{server.port()};
};

// A second host, whose connects are counted. It must outlive the stage.
struct standby {
  servers::postgres server;
  servers::tcp_proxy network{server.port()};
};

double time_to_leave_busy_host(client& pool, bool marks_down) {
  const standby second;
  stage s{pool, {.ports = {second.network.port()}}};
  pool.use(10);
  pool.start({.callers = 16, .hold = 20ms});
  sleep_for(1s);
  expect(second.network.attempts() == 0, "the pool left a healthy host");
  seconds start = now();
  const servers::dropped_packets silence{s.network.port()};
  // By then every connection has a borrower that hangs.
  sleep_for(150ms);
  pool.forget();
  if (marks_down) {
    start = now();
    pool.mark_first_host_down();
  }
  return time_to_success(pool, start, failover_watched).count();
}

double connects_to_standby(client& pool, std::chrono::milliseconds connect_time, const load& work,
                           seconds watched) {
  standby second;
  const stage s{pool, {.ports = {second.network.port()}}, connect_time};
  pool.start(work);
  sleep_for(watched);
  expect(pool.so_far().served > 0, "no call succeeded");
  second.network.refuse();  // Or the callers would go on there when the stage ends.
  return second.network.attempts();
}

double dead_after_restart(client& pool, seconds pause) {
  // A restart that outlasts a pool's trust would hide the dead connections, so it is done again.
  for (int tries = 0; tries < 10; ++tries) {
    stage s{pool, {}};
    pool.use(10);
    if (bench::time_of([&] { s.server.restart(); }) > 250ms) continue;
    sleep_for(pause);
    pool.start({.callers = 1, .calls_each = 8});
    const outcomes seen = finish(pool);
    expect(seen.refused == 0, "an acquire failed after the restart");
    return seen.dead;
  }
  throw std::runtime_error("this machine restarts PostgreSQL too slowly");
}

}  // namespace

void warm_up(client& pool) {
  for (int round = 0; round < 3; ++round) {
    const stage s{pool, {.max_size = 50}};
    pool.use(50);
    pool.start({.callers = 50, .calls_each = 50});
    expect(finish(pool).served == 50 * 50, "a call failed on a healthy server");
  }
}

std::vector<double> outage(client& pool) {
  stage s{pool, {}};
  pool.use(10);
  pool.start({});
  sleep_for(200ms);
  const int attempts_before = s.network.attempts();
  s.server.stop();
  sleep_for(10s);
  pool.forget();
  s.server.start();
  const seconds ready = now();
  const int attempts = s.network.attempts() - attempts_before;
  return {time_to_success(pool, ready, outage_watched).count(), static_cast<double>(attempts)};
}

std::vector<double> restart_while_idle(client& pool) {
  return {dead_after_restart(pool, 0s), dead_after_restart(pool, 2s)};
}

std::vector<double> silent_server(client& pool) {
  stage s{pool, {}};
  pool.use(10);
  sleep_for(idle_spell);
  s.network.go_silent();
  pool.start({});
  sleep_for(silence_watched + 100ms);
  const outcomes seen = pool.so_far();
  expect(seen.served == 0, "a silent server answered");
  expect(seen.refused > 0 || seen.worst_wait > acquire_timeout, "callers hang outside acquire");
  return {std::min<seconds>(seen.worst_wait, silence_watched).count()};
}

std::vector<double> silent_first_host(client& pool) {
  const servers::postgres second;
  stage s{pool, {.ports = {second.port()}}};
  pool.use(10);
  expect(s.network.connections() == 10, "the pool did not start on the first host");
  sleep_for(idle_spell);
  s.network.go_silent();
  const seconds start = now();
  pool.start({});
  const seconds took = time_to_success(pool, start, failover_watched);
  // One caller's success does not mean that the others will not time out.
  if (took < failover_watched) sleep_for(acquire_timeout + 200ms);
  return {took.count(), pool.so_far().refused};
}

std::vector<double> busy_silent_host(client& pool) {
  return {time_to_leave_busy_host(pool, false)};
}

std::vector<double> busy_host_marked_down(client& pool) {
  return {time_to_leave_busy_host(pool, true)};
}

std::vector<double> slow_queries(client& pool) {
  return {connects_to_standby(pool, 0ms, {.callers = 16, .query = 20s}, 22s)};
}

std::vector<double> slow_primary(client& pool) { return {connects_to_standby(pool, 1s, {}, 6s)}; }

std::vector<double> one_slow_create(client& pool) {
  const stage s{pool, {.timeout = 30s}, 8s};
  // HikariCP has made and closed a connection by now, to check its settings.
  const int before = s.network.attempts();
  pool.start({.callers = 1, .calls_each = 1});
  expect(finish(pool).served == 1, "the caller was not served");
  return {static_cast<double>(s.network.attempts() - before)};
}

std::vector<double> cold_start_with_little_time(client& pool) {
  const stage s{pool, {.timeout = 3s}, 2s};
  pool.start({.callers = 10, .calls_each = 1, .hold = 2s});
  return {10 - finish(pool).served};
}

std::vector<double> spike(client& pool) {
  const stage s{pool, {.max_size = 50, .min_idle = 5}, slow_connect};
  sleep_for(5 * slow_connect + idle_spell);
  expect(s.network.connections() == 5, "the pool does not have 5 idle connections");
  pool.start({.callers = 50, .calls_each = 1, .hold = 2ms});
  int peak = 0;
  for (const seconds end = now() + 1s; now() < end; sleep_for(10ms)) {
    peak = std::max(peak, s.network.connections());
  }
  const outcomes seen = finish(pool);
  expect(seen.served == 50, "a caller in the spike was not served");
  return {static_cast<double>(peak), seen.worst_wait / 1ms};
}

std::vector<double> cold_start(client& pool) {
  const stage s{pool, {.max_size = 50}, slow_connect};
  pool.start({.callers = 50, .calls_each = 1, .hold = 500ms});
  const outcomes seen = finish(pool);
  return {50 - seen.served, seen.worst_wait / slow_connect};
}

}  // namespace recovery
