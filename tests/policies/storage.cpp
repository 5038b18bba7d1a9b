// Storage as a policy: the built-ins as parts, and what a user's storage can see and ask for.
#include <algorithm>
#include <deque>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <lendpool/keyed_pool.hpp>
#include <lendpool/policy/failover.hpp>
#include <lendpool/testing/contract.hpp>
#include <lendpool/testing/manual_clock.hpp>

#include "support/catch.hpp"

namespace storages {
namespace {

using namespace std::chrono_literals;
using lendpool::always_valid;
using lendpool::idle;
using lendpool::idle_object;
using lendpool::no_eviction;
using lendpool::testing::manual_clock;

constexpr auto threadless = lendpool::threading::none;

struct numbers {
  int create() { return ++made; }
  int made = 0;
};

/// Makes objects 1 to `count`, and returns them in that order.
template <class Pool>
void fill(Pool& pool, std::size_t count) {
  std::vector<typename Pool::lease_type> all(count);
  for (auto& each : all) each = pool.acquire();
  for (auto& each : all) each.release();
}

/// Counts the loans that had to ask `Inner`.
template <class Inner, bool Caches = false, std::size_t Capacity = 0>
struct counting {
  static constexpr bool thread_caches = Caches;
  static constexpr std::size_t fixed_capacity = Capacity;
  void put(idle_object object) noexcept { inner.put(object); }
  idle_object take() noexcept { return ++*takes, inner.take(); }
  void remove(idle_object object) noexcept { inner.remove(object); }

  int* takes;
  Inner inner{};
};

/// Lends the even numbers first.
struct evens_first {
  void put(idle<int> object) noexcept { side_of(object).put(object); }
  idle_object take() noexcept { return evens.empty() ? odds.take() : evens.take(); }
  void remove(idle<int> object) noexcept { side_of(object).remove(object); }
  lendpool::fifo_storage& side_of(idle<int> object) { return *object % 2 == 0 ? evens : odds; }

  lendpool::fifo_storage evens, odds;
};

/// Keeps what it is told of each object that it is given.
struct nosy : lendpool::lifo_storage {
  struct sighting {
    std::string origin;
    lendpool::duration age;
    lendpool::time_point created_at;
  };
  explicit nosy(sighting* into) : last(into) {}
  void put(idle_object object) noexcept {
    *last = {std::string{object.origin()}, object.age(), object.created_at()};
    lifo_storage::put(object);
  }
  sighting* last;
};

static_assert(lendpool::storage<evens_first, int> && !lendpool::storage<evens_first, long>);

TEST_CASE("each built-in storage keeps the contract of a user's storage") {
  using lendpool::testing::check_storage;
  CHECK(check_storage(lendpool::affine_storage{}).text().empty());
  CHECK(check_storage(lendpool::lifo_storage{}).text().empty());
  CHECK(check_storage(lendpool::fifo_storage{}).text().empty());
  CHECK(check_storage(lendpool::fixed_storage<40>{}).text().empty());
  CHECK(check_storage(evens_first{}, [n = 0]() mutable { return ++n; }).text().empty());
}

TEST_CASE("a storage can wrap a built-in, and keeps its order") {
  int takes = 0;
  lendpool::pool pool{numbers{},
                      {.threading = threadless},
                      always_valid{},
                      no_eviction{},
                      counting<lendpool::fifo_storage>{&takes}};
  fill(pool, 3);
  for (const int expected : {1, 2, 3, 1}) CHECK(*pool.acquire().operator->() == expected);
  CHECK(takes == 4);
}

/// Borrows and returns at random, and checks each loan against a queue or a stack of the returns.
template <class Storage>
void check_order(bool oldest_first) {
  const manual_clock clock;
  // No object is idle for this long, but time and again one has been cached for longer.
  const lendpool::timed_eviction limits{.idle_timeout = 100s, .max_lifetime = lendpool::never};
  lendpool::pool pool{numbers{},
                      {.max_size = 5, .threading = threadless, .clock = clock},
                      always_valid{},
                      limits,
                      Storage{}};
  std::vector<lendpool::lease<int>> held;
  std::deque<int> returned;
  std::minstd_rand random{7};
  const auto borrow = [&] {
    held.push_back(pool.acquire());
    if (returned.empty()) return;
    REQUIRE(*held.back() == (oldest_first ? returned.front() : returned.back()));
    oldest_first ? returned.pop_front() : returned.pop_back();
  };
  for (int step = 0; step < 2000; ++step) {
    clock.advance(1s);
    if (step % 50 == 0) {
      while (held.size() < 5) borrow();
    } else if (step % 301 == 0) {
      pool.maintain();
    } else if (held.empty() || (held.size() < 5 && random() % 2 == 0)) {
      borrow();
    } else {
      const auto loan = held.begin() + static_cast<std::ptrdiff_t>(random() % held.size());
      returned.push_back(**loan);
      held.erase(loan);
    }
    REQUIRE(pool.stats().leased == held.size());
  }
  CHECK(pool.stats().created == 5);
}

TEST_CASE("a storage without thread caches keeps its order through hits, sweeps and stale slots") {
  check_order<lendpool::lifo_storage>(false);
  check_order<lendpool::fifo_storage>(true);
}

TEST_CASE("a user's storage can ask for the thread caches, and for a fixed capacity") {
  int takes = 0;
  using storage = counting<lendpool::fifo_storage, true, 4>;
  lendpool::pool pool{numbers{},
                      {.max_size = 4, .threading = threadless},
                      always_valid{},
                      no_eviction{},
                      storage{&takes}};
  fill(pool, 3);
  for (int i = 0; i < 100; ++i) CHECK(*pool.acquire().operator->() == 1);
  CHECK(takes == 1);
  CHECK_THROWS_AS(pool.resize(5), lendpool::options_error);
}

TEST_CASE("a storage can choose by what the objects hold") {
  lendpool::pool pool{
      numbers{}, {.threading = threadless}, always_valid{}, no_eviction{}, evens_first{}};
  fill(pool, 4);
  std::vector<lendpool::lease<int>> held;
  for (const int expected : {2, 4, 1, 3}) CHECK(*held.emplace_back(pool.acquire()) == expected);
}

TEST_CASE("a storage that reads objects does not hold one while it is being probed") {
  const manual_clock clock;
  // The probe changes the object, so a storage that still held it would look on the wrong side.
  lendpool::pool pool{numbers{},
                      {.keep_alive = 1min, .clock = clock},
                      lendpool::as_probe([](int& n) { return ++n > 0; }),
                      no_eviction{},
                      evens_first{}};
  fill(pool, 1);
  clock.advance(61s);
  REQUIRE(pool.stats().probes == 1);
  pool.invalidate_all();
  clock.settle();
  CHECK(pool.stats().size == 0);
}

TEST_CASE("a storage is told an object's age, and its endpoint or key") {
  const manual_clock clock;
  const lendpool::time_point start = clock.now();
  const lendpool::options settings{.threading = threadless, .clock = clock};
  nosy::sighting seen;
  const auto hold = [&](lendpool::lease<int> /*loan*/) { clock.advance(3s); };

  const bool has_endpoints = GENERATE(true, false);
  if (has_endpoints) {
    struct hosts {
      int create(const std::string& /*host*/) { return 1; }
      std::string describe(const std::string& host) { return host; }
    };
    lendpool::pool pool{lendpool::failover{std::vector<std::string>{"east"}, hosts{}}, settings,
                        always_valid{}, no_eviction{}, nosy{&seen}};
    hold(pool.acquire());
  } else {
    auto pool =
        lendpool::make_keyed_pool<std::string>([](const std::string&) { return 1; }, settings, {},
                                               always_valid{}, no_eviction{}, nosy{&seen});
    hold(pool.acquire("east"));
  }
  CHECK(seen.origin == "east");
  CHECK(seen.age == lendpool::duration{3s});
  CHECK(seen.created_at == start);
}

TEST_CASE("a thread that holds several objects gets all of them without the lock") {
  int takes = 0;
  lendpool::pool pool{numbers{},
                      {.max_size = 1000, .threading = threadless},
                      always_valid{},
                      no_eviction{},
                      counting<lendpool::lifo_storage, true>{&takes}};
  fill(pool, 1000);
  fill(pool, 1000);
  takes = 0;
  fill(pool, 1000);
  CHECK(takes == 0);

  // Another thread takes them over in batches.
  std::jthread{[&] { fill(pool, 1000); }}.join();
  CHECK(takes < 100);
  CHECK(pool.stats().created == 1000);
}

TEST_CASE("any_of sets no timer for a predicate unless it has one") {
  const manual_clock clock;
  const lendpool::timed_eviction hour{.idle_timeout = 1h, .max_lifetime = lendpool::never};
  const auto timers_in_five_minutes = [&](auto eviction) {
    lendpool::pool pool{numbers{}, {.clock = clock}, always_valid{}, eviction};
    fill(pool, 1);
    clock.advance(1min);
    const std::size_t before = clock.timers_fired();
    clock.advance(5min);
    return clock.timers_fired() - before;
  };
  struct every_minute {
    bool evict(const lendpool::usage& /*used*/) { return false; }
    lendpool::duration sweep_every() const { return 1min; }
  };
  CHECK(timers_in_five_minutes(lendpool::any_of(hour, no_eviction{}, hour)) == 0);
  const std::size_t alone = timers_in_five_minutes(every_minute{});
  CHECK(alone >= 5);
  CHECK(timers_in_five_minutes(lendpool::any_of(every_minute{}, hour, no_eviction{})) == alone);
}

}  // namespace
}  // namespace storages
