// The threads that pools share, and the user code that the end of a pool or a future never waits
// for.
#include <deque>
#include <optional>

#include <lendpool/async.hpp>
#include <lendpool/policy/failover.hpp>

#include "support/rig.hpp"

namespace guest {

using factory = std::function<int()>;
using int_pool = lendpool::pool<factory>;

int zero() { return 0; }

/// An executor whose `post` hangs until the gate opens, and then drops the work.
struct gated_executor {
  void post(auto /*work*/) const { held.wait(); }
  gate held;
};

struct gated_observer final : lendpool::observer {
  gated_observer(event_kind k, gate g) : kind(k), held(std::move(g)) {}
  void on_event(const lendpool::event& e) override {
    if (e.kind == kind) held.wait();
  }
  event_kind kind;
  gate held;
};

/// Abandons and destroys a pool that has a worker at `g`.
template <class Pool>
void check_that_abandon_ends(const manual_clock& clock, const gate& g, std::optional<Pool>& pool) {
  clock.settle();
  CHECK(g.waiting() == 1);
  const auto owner = clock.start([&] {
    pool->abandon();
    pool.reset();
  });
  clock.advance(10s);
  CHECK(owner.done());
  g.open();
  CHECK(clock.threads() == 0);
}

TEST_CASE("300 pools share their threads, keep one at rest, and leave none") {
  const manual_clock clock;
  std::deque<int_pool> pools;
  for (int i = 0; i < 300; ++i) {
    pools.emplace_back(zero, lendpool::options{.clock = clock}).acquire().release();
    clock.settle();
  }
  CHECK(clock.threads() == 2);
  clock.advance(12s);
  CHECK(clock.threads() == 1);
  pools.clear();
  CHECK(clock.threads() == 0);
}

TEST_CASE("the shared timer serves each pool at its own time, whichever pools have gone") {
  const manual_clock clock;
  std::optional<int_pool> pools[6];
  for (const int i : {3, 0, 5, 1, 4, 2}) {
    pools[i].emplace(zero, lendpool::options{.clock = clock}, lendpool::always_valid{},
                     lendpool::timed_eviction{.idle_timeout = (i + 1) * 1min});
    pools[i]->acquire().release();
  }
  pools[0].reset();
  pools[3].reset();
  clock.advance(30s);
  for (int minutes = 1; minutes <= 6; ++minutes) {
    clock.advance(1min);
    for (const int i : {1, 2, 4, 5}) CHECK(pools[i]->stats().size == (i < minutes ? 0 : 1));
  }
}

TEST_CASE("pools on different clocks share no thread") {
  const manual_clock first, second;
  int_pool a{zero, {.clock = first}};
  int_pool b{zero, {.clock = second}};
  a.acquire().release();
  b.acquire().release();
  first.advance(1h);
  second.advance(1min);
  CHECK(a.stats().size == 0);
  CHECK(first.threads() == 0);
  CHECK(b.stats().size == 1);
  CHECK(second.threads() == 1);
}

TEST_CASE("hooks and executors that hang in one pool delay no other pool") {
  const manual_clock clock;
  const gate g{clock};
  int_pool hung{[&] { return g.wait(), 0; }, {.min_idle = 8, .clock = clock}};
  // The timer ends this wait, and so its thread calls the executor.
  const auto coming = lendpool::async_acquire(hung, gated_executor{g}, 1s);
  std::optional<int_pool> other{std::in_place, zero, lendpool::options{.clock = clock},
                                lendpool::always_valid{},
                                lendpool::timed_eviction{.idle_timeout = 1min}};
  clock.advance(2s);
  const std::size_t hanging = g.waiting();
  CHECK(hanging >= 2);
  CHECK(other->try_acquire_for(1s));
  clock.advance(61s);
  CHECK(other->stats().size == 0);
  other.reset();
  CHECK(g.waiting() >= hanging);
  hung.close();
  g.open();
}

TEST_CASE("a hook may destroy another pool, and its own too") {
  const manual_clock clock;
  const gate g{clock};
  const bool own_too = GENERATE(false, true);
  std::optional<int_pool> victim{std::in_place, zero, lendpool::options{.clock = clock}};
  victim->acquire().release();
  std::optional<int_pool> killer;
  killer.emplace(
      [&] {
        g.wait();
        if (own_too) killer.reset();
        victim.reset();
        return 0;
      },
      lendpool::options{.clock = clock});
  (void)killer->try_acquire();
  clock.settle();
  g.open();
  CHECK_FALSE(victim);
  killer.reset();
  CHECK(clock.threads() == 0);
}

// The manual rules this out on Windows, where a thread_local's destructor cannot join a thread.
#if !defined(_WIN32)
TEST_CASE("the last pool may be a thread_local of a worker") {
  struct raises_flag {
    std::atomic<bool>* flag;
    ~raises_flag() { *flag = true; }
  };
  static std::atomic<bool> destroyed;
  destroyed = false;
  const lendpool::testing::manual_clock clock;
  const auto create = [&] {
    thread_local const raises_flag after_the_pool{&destroyed};
    // Without timers, the worker has no reason to stay.
    thread_local lendpool::pool inner{
        [] { return 1; }, {.clock = clock}, lendpool::always_valid{}, lendpool::no_eviction{}};
    const auto lease = inner.acquire();
    return *lease;
  };
  CHECK(lendpool::pool{create, {.clock = clock}}.try_acquire_for(1min));
  clock.advance(10min);
  // The clock cannot see a thread that is running its thread_local destructors.
  while (!destroyed) std::this_thread::yield();
  clock.settle();
  CHECK(clock.threads() == 0);
}
#endif

TEST_CASE("destroying the future of an acquire does not wait for a post that is under way") {
  const manual_clock clock;
  const gate g{clock};
  int_pool pool{zero, {.max_size = 1, .clock = clock}};
  auto held = pool.acquire();
  std::optional coming{lendpool::async_acquire(pool, gated_executor{g}, 1s)};
  const auto poster = clock.start([&, by_timer = GENERATE(false, true)] {
    if (!by_timer) held.release();
  });
  clock.advance(1s);
  CHECK(g.waiting() == 1);
  coming.reset();
  g.open();
  held.release();
  CHECK(pool.stats().idle == 1);
}

TEST_CASE("abandon does not wait for an on_failover that hangs") {
  const manual_clock clock;
  const gate g{clock};
  const auto connect = [](int host) { return host == 0 ? throw std::runtime_error{"no"} : host; };
  const auto hang = [&](const lendpool::failover_event& e) {
    if (e.stage == lendpool::failover_stage::begin) g.wait();
    return lendpool::failover_action::retry;
  };
  lendpool::failover hosts{std::vector{0, 1}, connect, {.on_failover = hang}};
  std::optional<lendpool::pool<decltype(hosts)>> pool{std::in_place, std::move(hosts),
                                                      lendpool::options{.clock = clock}};
  (void)pool->try_acquire();
  clock.advance(1s);
  check_that_abandon_ends(clock, g, pool);
}

TEST_CASE("abandon does not wait for an observer that hangs") {
  const manual_clock clock;
  const gate g{clock};
  const event_kind kind = GENERATE(event_kind::created, event_kind::leaked);
  std::optional<int_pool> pool{
      std::in_place, zero,
      lendpool::options{
          .leak_after = 1s, .observer = std::make_shared<gated_observer>(kind, g), .clock = clock}};
  (void)pool->try_acquire();
  clock.settle();
  const auto held = pool->try_acquire();
  if (held) clock.advance(2s);
  check_that_abandon_ends(clock, g, pool);
}

TEST_CASE("abandon does not wait for a stop callback that hangs") {
  const manual_clock clock;
  const gate g{clock};
  lendpool::promise<int> never_made;
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
  const auto create = [&](const lendpool::context& c) {
    on_stop.emplace(c.stop_token(), [&] { g.wait(); });
    return never_made.get_future();
  };
  std::optional<lendpool::pool<decltype(create)>> pool{std::in_place, create,
                                                       lendpool::options{.clock = clock}};
  (void)pool->try_acquire();
  clock.settle();
  pool->close();
  check_that_abandon_ends(clock, g, pool);
  never_made.set_value(0);
}

TEST_CASE("abandon does not wait for an executor that hangs on the timer's thread") {
  const manual_clock clock;
  const gate g{clock};
  std::optional<int_pool> pool{std::in_place, zero, lendpool::options{.clock = clock}};
  pool->suspend();
  const auto coming = lendpool::async_acquire(*pool, gated_executor{g}, 1s);
  clock.advance(1s);
  check_that_abandon_ends(clock, g, pool);
}

}  // namespace guest
