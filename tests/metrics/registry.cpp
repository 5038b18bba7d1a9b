#include <sys/wait.h>
#include <unistd.h>

#include <memory>
#include <optional>
#include <thread>

#include "scrape.hpp"

namespace {

template <class Pool>
std::string refusal_of(registry& pools, const Pool& pool) {
  try {
    pools.add(pool);
  } catch (const lendpool::options_error& e) {
    return e.what();
  }
  return "";
}

/// Whether `check` holds in a forked child, and ends.
template <class Check>
bool holds_in_a_child(Check check) {
  const pid_t child = servers::checked(::fork(), "fork");
  if (child == 0) {
    ::alarm(30);
    ::_exit(check() ? 0 : 1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

TEST_CASE("a registry refuses an empty name, and a name that is taken") {
  const number_pool first{{}, threadless("db")};
  const number_pool second{{}, threadless("db", 3)};
  registry pools;
  pools.add(first);
  CHECK(contains(refusal_of(pools, second), "name \"db\" is already in this registry"));
  CHECK(contains(refusal_of(pools, first), "already"));
  CHECK(contains(refusal_of(pools, lendpool::thread_pool{{.name = "db"}}), "already"));
  CHECK(contains(refusal_of(pools, number_pool{{}}), "name must not be empty"));
  CHECK(scrape{pools}[R"(lendpool_max_size{pool="db"})"] == 10);

  CHECK(pools.remove("db"));
  CHECK_FALSE(pools.remove("db"));
  pools.add(second);
  CHECK(scrape{pools}[R"(lendpool_max_size{pool="db"})"] == 3);
}

TEST_CASE("a pool that dies drops out, frees its name, and leaves its leases safe") {
  registry pools{{.histograms = true}};
  lendpool::lease<int> loan;
  {
    number_pool pool{{}, {.name = "a"}};
    lendpool::thread_pool tasks{{.name = "b"}};
    pools.add(pool);
    pools.add(tasks);
    loan = pool.acquire();
    tasks.post([] {});
  }
  const site_pool successor{{}, threadless("a")};
  pools.add(successor);
  loan.release();
  const lendpool::registry_snapshot all = pools.snapshot();
  CHECK(all.thread_pools.empty());
  REQUIRE(all.pools.size() == 1);
  CHECK(all.pools[0].key_count == 0U);
}

TEST_CASE("a registry that is never read forgets dead pools, and no living one") {
  registry pools;
  const number_pool lasting{{}, threadless("lasting")};
  pools.add(lasting);
  const auto meter_of = [](const number_pool& pool) {
    return metrics_source_of(pool).attach(nullptr);
  };
  std::weak_ptr<void> first_meter;
  for (int i = 0; i < 40; ++i) {
    const number_pool passing{{}, threadless(std::to_string(i))};
    pools.add(passing);
    if (i == 0) first_meter = meter_of(passing);
    if (i == 1) CHECK_FALSE(first_meter.expired());
  }
  CHECK(first_meter.expired());
  CHECK(pools.remove("lasting"));
}

TEST_CASE("a scrape shows a create that hangs, and does not wait for it") {
  const manual_clock clock;
  const lendpool::testing::gate hung{clock};
  const lendpool::testing::script script;
  script.next(hook::create, lendpool::testing::park_at(hung));
  const threading threads = GENERATE(threading::background, threading::none);
  scripted_pool pool{script.factory(),
                     {.name = "p", .create_timeout = 1s, .threading = threads, .clock = clock}};
  registry pools{{.histograms = true}};
  pools.add(pool);
  auto caller = clock.start([&] { return pool.try_acquire_for(1min).has_value(); });
  const scrape s{pools};
  clock.advance(2s);
  const scrape later{pools};
  hung.open();
  // With no workers, nobody is there to find a hook stuck.
  CHECK(later[R"(lendpool_stuck_hooks{pool="p"})"] == (threads == threading::background ? 1 : 0));
  CHECK(s[R"(lendpool_objects{pool="p",state="creating"})"] == 1);
  CHECK(s[R"(lendpool_pending_requests{pool="p"})"] == 1);
}

TEST_CASE("hooks may use the registry, even those that switching histograms sets off") {
  const manual_clock clock;
  const lendpool::testing::script script;
  registry pools;
  int scrapes = 0;
  for (const hook each : {hook::create, hook::destroy}) {
    script.always(each, [&](const lendpool::context&) {
      scrapes += static_cast<int>(pools.snapshot().pools.size());
      return true;
    });
  }
  scripted_pool pool{script.factory(), {.name = "p", .threading = threading::none, .clock = clock}};
  pools.add(pool);
  pool.acquire().release();
  clock.advance(1h);
  pools.set_histograms(true);
  CHECK(scrapes == 2);
}

TEST_CASE("a forked child does not export its parent's pools, even if a scrape was under way") {
  number_pool pool{{}, threadless("p")};
  pool.acquire().release();
  registry pools{{.histograms = true}};
  pools.add(pool);
  const auto starts_afresh = [&] {
    if (!pools.snapshot().pools.empty()) return false;
    const number_pool own{{}, threadless("p")};
    pools.add(own);
    return pools.snapshot().pools.size() == 1;
  };
  CHECK(holds_in_a_child(starts_afresh));
  CHECK(pools.snapshot().pools.size() == 1);

  // To a child, a lock that its own thread held at the fork is like any other thread's.
  lendpool::detail::fork_safe<int> guarded;
  guarded.with([&](int& half_changed) {
    half_changed = 1;
    CHECK(holds_in_a_child([&] { return guarded.with([](int value) { return value == 0; }); }));
  });
}
