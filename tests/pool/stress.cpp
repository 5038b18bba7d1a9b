// Real threads on the real clock. The sanitizers judge these as much as the assertions do.
#include <random>

#include "support/meeting.hpp"
#include "support/rig.hpp"

namespace {

/// Plain fields: two borrowers at once are a data race, and upset the count.
struct guarded {
  int borrowers = 0;
  std::uint64_t loans = 0;
};

struct tally {
  std::atomic<int> live{0};
  std::atomic<int> peak{0};
  std::atomic<int> faults{0};
  std::atomic<std::uint64_t> loans_destroyed{0};
  std::atomic<std::uint64_t> calls{0};
  /// One call in this many fails; none if zero.
  std::uint64_t failing_one_in = 0;

  bool lucky() { return failing_one_in == 0 || ++calls % failing_one_in != 0; }
  void use(guarded& g) {
    faults += ++g.borrowers != 1;
    ++g.loans;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    faults += --g.borrowers != 0;
  }
};

struct counting_factory {
  guarded create() const {
    if (!t->lucky()) throw std::runtime_error("refused");
    const int now = ++t->live;
    for (int peak = t->peak; peak < now && !t->peak.compare_exchange_weak(peak, now);) {
    }
    return {};
  }
  void destroy(guarded& g) const {
    t->loans_destroyed += g.loans;
    --t->live;
  }
  tally* t;
};

struct flaky_factory : counting_factory {
  bool reset(guarded& g) const { return g.borrowers == 0 && t->lucky(); }
};

struct flaky_validator {
  bool check(guarded& g) const { return g.borrowers == 0 && t->lucky(); }
  bool probe(guarded& g) const { return g.borrowers == 0 && t->lucky(); }
  tally* t;
};

template <class Work>
void on_threads(unsigned count, Work work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (unsigned i = 0; i < count; ++i) threads.emplace_back(work, i);
}

template <class Storage>
void churn(lendpool::threading threads, lendpool::fairness fairness) {
  tally t{.failing_one_in = 997};
  std::atomic<std::uint64_t> served{0};
  std::atomic<std::uint64_t> refused{0};
  lendpool::pool pool{flaky_factory{{&t}},
                      {.max_size = 4,
                       .min_idle = 1,
                       .probe_after = 1ms,
                       .keep_alive = 2ms,
                       .fairness = fairness,
                       .threading = threads,
                       .observer = std::make_shared<recorder>()},
                      flaky_validator{&t},
                      lendpool::timed_eviction{3ms, 10ms, 500},
                      Storage{}};
  on_threads(8, [&](unsigned seed) {
    std::mt19937 random{seed};
    for (int i = 0; i < 1500; ++i) {
      const auto roll = random() % 400;
      if (roll == 0) pool.invalidate_all();
      if (roll == 1) pool.resize(1 + random() % 4);
      if (roll == 2) pool.maintain();
      if (roll == 3) pool.suspend(), pool.resume();
      if (const auto s = roll == 4 ? pool.stats() : lendpool::pool_stats{}; roll == 4) {
        t.faults += s.size != s.idle + s.leased + s.creating + s.probing + s.destroying;
      }
      auto lease = roll < 40   ? pool.try_acquire()
                   : roll < 80 ? pool.try_acquire_for(50us)
                               : pool.try_acquire_for(never);
      ++(lease ? served : refused);
      if (!lease) continue;
      t.use(**lease);
      if (roll % 16 == 0) std::this_thread::yield();
      if (roll == 100) lease->discard();
      if (roll == 101) lease->report_broken();
      if (roll == 102) lease->report_suspect();
    }
  });
  REQUIRE(pool.drain(1min));
  const auto s = pool.stats();
  CHECK(t.faults == 0);
  CHECK(t.peak <= 4);
  CHECK(t.live == 0);
  CHECK(t.loans_destroyed == served);
  CHECK(s.acquired == served);
  CHECK(s.timeouts + s.misses + s.failed == refused);
  CHECK(s.created == s.destroyed);
}

}  // namespace

TEST_CASE("under churn no object is lent twice, no slot is lost and no waiter is forgotten") {
  const auto threads = GENERATE(threading::background, threading::none);
  const auto fairness = GENERATE(lendpool::fairness::bounded, lendpool::fairness::strict);
  churn<lendpool::affine_storage>(threads, fairness);
  churn<least_used_storage>(threads, fairness);
}

TEST_CASE("threads that keep one object each give it up when it is wanted") {
  tally t;
  std::atomic<std::uint64_t> served{0};
  {
    lendpool::pool pool{counting_factory{&t}, {.max_size = GENERATE(1U, 3U)}};
    on_threads(4, [&](unsigned seed) {
      std::mt19937 random{seed};
      for (int burst = 0; burst < 30; ++burst) {
        const auto loans = random() % 6000;
        for (auto left = loans; left > 0; --left) {
          const auto lease = pool.acquire(never);
          t.use(*lease);
        }
        served += loans;
        if (random() % 8 == 0) pool.invalidate_all();
        if (random() % 4 == 0) pool.maintain();
      }
    });
    CHECK(pool.stats().acquired == served);
  }
  CHECK(t.faults == 0);
  CHECK(t.loans_destroyed == served);
}

TEST_CASE("an object that one thread has kept is free for others, whatever became of that thread") {
  tally t;
  const manual_clock clock;
  auto pool = std::make_unique<
      lendpool::pool<counting_factory, lendpool::always_valid, lendpool::no_eviction>>(
      counting_factory{&t}, lendpool::options{.max_size = 1, .clock = clock});
  const auto keep_using = [&] {
    for (int round = 0; round < 2; ++round) {
      for (int i = 0; i < 5000; ++i) pool->acquire().release();
      clock.settle();
    }
    return pool->acquire();
  };
  SECTION("it has ended") {
    std::jthread{[&] { keep_using().release(); }}.join();
    CHECK(pool->stats().idle == 1);
    CHECK(pool->try_acquire());
  }
  SECTION("it has passed its lease on") {
    auto lease = keep_using();
    CHECK_FALSE(pool->try_acquire());
    std::jthread{[&] { lease.release(); }}.join();
    CHECK(pool->try_acquire());
  }
  SECTION("it still holds it, and someone waits") {
    auto lease = keep_using();
    auto waiter = clock.start([&] { return pool->acquire(); });
    CHECK_FALSE(waiter.done());
    lease.release();
    CHECK(waiter.get());
  }
  SECTION("the pool is gone") {
    auto lease = keep_using();
    if (GENERATE(true, false)) lease.release();
    pool.reset();
    lease.release();
    CHECK(t.live == 0);
  }
}

TEST_CASE("pools are destroyed while their leases end on other threads") {
  tally t;
  const auto threads = GENERATE(threading::background, threading::none);
  std::optional<lendpool::pool<counting_factory>> pool;
  meeting together{3};
  on_threads(3, [&](unsigned me) {
    for (int round = 0; round < 200; ++round) {
      if (me == 0) pool.emplace(counting_factory{&t}, lendpool::options{.threading = threads});
      together.arrive_and_wait();
      auto lease = pool->acquire();
      together.arrive_and_wait();
      if (me == 0) pool.reset();
      t.use(*lease);
    }
  });
  CHECK(t.live == 0);
  CHECK(t.loans_destroyed == 600);
}

TEST_CASE("a grant that races a stop request has one outcome") {
  lendpool::pool pool{
      [] { return 1; },
      {.max_size = 1,
       .fairness = GENERATE(lendpool::fairness::bounded, lendpool::fairness::strict)}};
  for (int round = 0; round < 300; ++round) {
    auto held = pool.acquire();
    std::jthread waiter{
        [&](const std::stop_token& stop) { (void)pool.try_acquire_for(never, stop); }};
    while (round % 2 == 0 && pool.stats().waiting == 0) std::this_thread::yield();
    if (round % 3 == 0) waiter.request_stop();
    held.release();
  }
  const auto s = pool.stats();
  CHECK(s.acquired + s.cancelled == 600);
  CHECK(s.idle == 1);
}
