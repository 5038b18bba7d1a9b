// Many keys under one cap.
#include <map>
#include <random>

#include <lendpool/keyed_pool.hpp>

#include "support/keyed_rig.hpp"

namespace {

struct route {
  std::string host;
  bool verify = true;
  bool operator==(const route&) const = default;
};
struct constant_hash {
  std::size_t operator()(const route& /*key*/) const { return 1; }
};

}  // namespace

TEST_CASE("each key has its own objects, cap and statistics") {
  keyed_rig r{{.max_size = 5, .threading = either_threading()}, {.max_size = 2}};
  auto a = r.acquire("a", 2);
  const auto b = r.acquire("b", 1);
  CHECK(a[1]->key == "a");
  CHECK(b[0]->key == "b");
  auto& third = r.call("a");
  CHECK(third.waiting());
  CHECK(r.call("b").served());
  a.pop_back();
  CHECK(r.stats().leased == 4);
  CHECK(third.loan()->key == "a");
  CHECK(r.pool.stats("a").acquired == 3);
  CHECK(r.pool.stats("a").max_size == 2);
  CHECK(r.pool.stats("unknown").size == 0);
  CHECK(r.stats().acquired == 5);
  CHECK(contains(r.pool.try_acquire("a").error().what(),
                 "a: exhausted after 0 ms (size 2 of 2, all keys 4 of 5,"));
}

TEST_CASE("every acquire form takes the key first") {
  keyed_rig r{{.max_size = 1, .acquire_timeout = 0s}};
  r.pool.warm_up("a", 1s);
  const std::string_view view = "a";
  CHECK(r.pool.acquire(view));
  CHECK(r.pool.acquire("a", 1s));
  CHECK(r.pool.acquire(std::string{"a"}, r.clock.now() + 1s, {}));
  CHECK(r.pool.try_acquire_until(view, r.clock.now()));
  const auto held = r.pool.try_acquire(view);
  CHECK_THROWS_AS(r.pool.acquire(view), lendpool::acquire_error);
  std::stop_source stop;
  stop.request_stop();
  CHECK(r.pool.try_acquire_for("b", 1s, stop.get_token()).error().reason() == errc::cancelled);
}

TEST_CASE("at the total cap, an idle object of another key makes room") {
  keyed_rig r{{.max_size = 2, .threading = either_threading()}};
  r.acquire("old", 1);
  r.clock.advance(GENERATE(0s, 5s));
  r.acquire("recent", 1);
  CHECK(r.call("new").served());
  CHECK(r.stats().destroyed_for(destroy_reason::rebalanced) == 1);
  CHECK(r.pool.stats("recent").idle == 1);
}

TEST_CASE("a miss of try_acquire at the total cap makes an object for the next caller") {
  keyed_rig r{{.max_size = 1}};
  r.acquire("a", 1);
  CHECK_FALSE(r.pool.try_acquire("b"));
  r.clock.settle();
  CHECK(r.pool.try_acquire("b"));
}

TEST_CASE("however another key's slot is freed, the waiter gets it") {
  keyed_rig r{{.max_size = 1, .threading = either_threading()}};
  r.acquire("a", 1);
  auto held = r.pool.acquire("a");
  auto& waiter = r.call("b");
  REQUIRE(waiter.waiting());
  each_of({[&] { held.release(); }, [&] { held.discard(); },
           [&] {
             r.pool.invalidate("a");
             held.release();
           },
           [&] { r.pool.resize(2); }});
  r.clock.settle();
  CHECK(waiter.loan()->key == "b");
}

TEST_CASE("a freed slot goes to the oldest waiter that can use it") {
  keyed_rig r{{.max_size = 3, .threading = either_threading()}, {.max_size = 1}};
  const auto a = r.acquire("a", 1);
  auto b = r.acquire("b", 1);
  auto c = r.acquire("c", 1);
  auto& on_full_key = r.call("a");
  auto& older = r.call("x");
  auto& younger = r.call("y");
  b[0].discard();
  r.clock.settle();
  CHECK(older.served());
  CHECK(younger.waiting());
  c.clear();
  r.clock.settle();
  CHECK(younger.served());
  CHECK(on_full_key.waiting());
}

TEST_CASE("a busy key does not starve a key that has nothing") {
  keyed_rig r{{.max_size = 1, .threading = either_threading()}};
  auto held = r.acquire("busy", 1);
  auto& before = r.call("busy");
  auto& other = r.call("other");
  auto& behind = r.call("busy");
  r.clock.advance(1ms);
  for (auto* next : {&before, &other, &behind}) {
    CHECK(next->waiting());
    held.clear();
    r.clock.settle();
    held.push_back(std::move(next->loan()));
  }
}

TEST_CASE("two busy keys at the total cap do not trade objects back and forth") {
  keyed_rig r{{.max_size = 4}};
  for (int i = 0; i < 16; ++i) {
    r.in_background([&r, key = i % 2 == 0 ? "a" : "b"] {
      for (int loan = 0; loan < 20; ++loan) {
        const auto lease = r.pool.acquire(key);
        r.clock.sleep_for(2ms);
      }
    });
  }
  r.clock.advance(100ms);
  CHECK(r.stats().acquired >= 200);
  CHECK(r.stats().created <= 6);
}

TEST_CASE("a failing key delays no other, and has a backoff of its own") {
  keyed_rig r{{.threading = either_threading()}};
  r.script("bad").always(hook::create, throws("no such host"));
  auto& failed = r.call("bad");
  CHECK(failed.failed_with(errc::backend_failing));
  CHECK(contains(failed.error().what(), "bad: backend_failing"));
  CHECK(r.call("bad").waiting());
  CHECK(r.call("good").served());
  CHECK(r.pool.stats("bad").backend_failing);
  CHECK_FALSE(r.pool.stats("good").backend_failing);
}

TEST_CASE("hung creates of some keys cannot take the whole cap") {
  keyed_rig r{{.max_size = 8}};
  for (const char* key : {"x", "y"}) {
    r.acquire(key, 1)[0].discard();
    r.script(key).always(hook::create, park_at(r.new_gate()));
    for (int i = 0; i < 10; ++i) r.call(key, never);
  }
  r.clock.advance(1min);
  CHECK(r.pool.stats("x").creating == 4);
  CHECK(r.pool.stats("y").creating == 2);
  CHECK(r.call("good").served());
}

TEST_CASE("each key is kept warm once it is used, and no busy key takes that away") {
  keyed_rig r{{.max_size = 4}, {.min_idle = 2}};
  r.script("typo").always(hook::create, fail());
  CHECK_FALSE(r.call("typo").served());
  r.acquire("a", 1);
  r.clock.advance(20min);
  CHECK(r.script("typo").calls(hook::create) == 1);
  CHECK(r.pool.stats("a").idle == 2);
  auto b = r.acquire("b", 2);
  auto& third = r.call("b", 1s);
  r.clock.advance(1s);
  CHECK(third.failed_with(errc::exhausted));
  CHECK(r.pool.stats("a").idle == 2);
  for (auto& lease : b) lease.discard();
  r.clock.settle();
  CHECK(r.pool.stats("a").idle == 2);
  CHECK(r.pool.stats("b").idle == 2);
  r.pool.forget("a");
  r.clock.advance(1s);
  CHECK(r.pool.stats("a").size == 0);
}

TEST_CASE("one key's limits change while the pool runs") {
  keyed_rig r{{}, {.max_size = 1}};
  auto held = r.acquire("a", 1);
  auto& waiter = r.call("a");
  r.pool.set_key_limits("a", {.max_size = 3, .min_idle = 1});
  CHECK(r.stats().size == 3);
  CHECK(waiter.served());
  r.pool.clear_key_limits("a");
  held.clear();
  CHECK(r.stats().size == 1);
  r.pool.set_default_key_limits({.max_size = 2});
  CHECK(r.call("a").served());
}

TEST_CASE("max_idle holds for each key, and for all together") {
  keyed_rig r{{.max_idle = 3}, {.max_idle = 2}};
  r.acquire("a", 4);
  r.clock.advance(100ms);
  CHECK(r.stats().idle == 2);
  r.acquire("b", 2);
  r.clock.advance(100ms);
  CHECK(r.stats().idle == 3);
}

TEST_CASE("max_waiters counts for each key, and knows when the total cap is leased") {
  keyed_rig r{{.max_size = 2, .max_waiters = 0, .threading = either_threading()}};
  r.acquire("a", 2);
  auto b = r.acquire("b", 2);
  CHECK(r.call("b").failed_with(errc::queue_full));
  CHECK(r.call("c").failed_with(errc::queue_full));
}

TEST_CASE("invalidation reaches one key, or all") {
  keyed_rig r;
  r.acquire("a", 2);
  r.acquire("b", 2);
  r.pool.invalidate("a");
  CHECK(r.stats().idle == 2);
  r.pool.invalidate_all();
  CHECK(r.stats().size == 0);
}

TEST_CASE("bad limits for keys are refused by name") {
  const auto refused = [](const lendpool::options& o, const lendpool::per_key& k) {
    return refused_field(
        [&] { lendpool::make_keyed_pool<int>([](int key) { return key; }, o, k); });
  };
  CHECK(refused({}, {.max_size = 20}) == "accepted");
  CHECK(refused({.min_idle = 1}, {}) == "min_idle");
  CHECK(refused({}, {.max_size = 0}) == "per_key::max_size");
  CHECK(refused({}, {.min_idle = 11}) == "per_key::min_idle");
  CHECK(refused({}, {.min_idle = 2, .max_idle = 1}) == "per_key::min_idle");
}

TEST_CASE("keys that differ in one field never share objects, even with a constant hash") {
  const auto check_with = [](auto storage) {
    auto pool = lendpool::make_keyed_pool<route, constant_hash>(
        [](const route& key) { return key; }, {}, {}, lendpool::always_valid{},
        lendpool::no_eviction{}, std::move(storage));
    for (int i = 0; i < 50; ++i) {
      const bool verify = i % 3 != 0;
      CHECK(pool.acquire({"example", verify})->verify == verify);
    }
    CHECK(pool.stats().created == 2);
  };
  check_with(lendpool::affine_storage{});
  check_with(least_used_storage{});
}

TEST_CASE("a key that is in use is kept, while unused ones are forgotten") {
  const auto alive = std::make_shared<int>();
  struct key {
    int id;
    std::shared_ptr<int> counted;
    bool operator==(const key& other) const { return id == other.id; }
  };
  const auto hash = [](const key& k) { return std::hash<int>{}(k.id); };
  auto pool = lendpool::make_keyed_pool<key, decltype(hash)>(
      [](const key& k) { return k.id; }, {.max_size = 2, .threading = threading::none},
      {.max_size = 1});
  const auto held = pool.acquire({0, alive});
  for (int id = 1; id <= 5000; ++id) {
    const auto lease = pool.acquire({id, alive});
    REQUIRE(*lease == id);
  }
  CHECK(alive.use_count() < 1100);
  CHECK_FALSE(pool.try_acquire({0, alive}));
  CHECK(pool.stats().acquired == 5001);
}

TEST_CASE("threads that race over many keys share each key's cap, and get their own key") {
  constexpr int key_count = 1500;
  std::vector<std::atomic<int>> live(key_count);
  std::atomic<int> total{0};
  std::atomic<int> faults{0};
  auto pool = lendpool::make_keyed_pool<int>(
      lendpool::make_factory([&](int key) {
        faults += ++live[static_cast<std::size_t>(key)] > 2;
        faults += ++total > 6;
        return key;
      }).with_destroy([&](int key) { --live[static_cast<std::size_t>(key)], --total; }),
      {.max_size = 6, .threading = either_threading()}, {.max_size = 2});
  {
    std::vector<std::jthread> threads;
    threads.reserve(6);
    for (unsigned seed = 0; seed < 6; ++seed) {
      threads.emplace_back([&, seed] {
        std::mt19937 random{seed};
        for (int i = 0; i < 2 * key_count; ++i) {
          const int key = random() % 2 == 0 ? i % key_count : static_cast<int>(random() % 3);
          const auto lease = pool.acquire(key, never);
          faults += *lease != key;
          if (random() % 16 == 0) std::this_thread::yield();
        }
      });
    }
  }
  CHECK(pool.drain(1min));
  CHECK(faults == 0);
  CHECK(pool.stats().acquired == std::uint64_t{6} * 2 * key_count);
}

TEST_CASE("a keyed lease and a keyed waiter outlast their pool") {
  const manual_clock clock;
  auto make = [](int key) { return key; };
  auto pool = std::make_unique<lendpool::keyed_pool<int, decltype(make)>>(
      make, lendpool::options{.max_size = 1, .clock = clock});
  auto lease = pool->acquire(1);
  auto waiter = clock.start([&] { return pool->try_acquire_for(2, never); });
  pool.reset();
  CHECK(waiter.get().error().reason() == errc::closed);
  CHECK(*lease == 1);
}

TEST_CASE("warming a key up takes a slot from another key's idle objects") {
  keyed_rig r{{.max_size = 2, .threading = either_threading()}};
  r.acquire("a", 2);
  auto& warming = r.in_background([&] { r.pool.warm_up("b", 1s); });
  REQUIRE(warming.done());
  CHECK_NOTHROW(warming.get());
  CHECK(r.script("b").live() == 1);
  CHECK(r.script("a").live() == 1);
}

TEST_CASE("warming a key up stops where the other keys' minimums use up max_idle") {
  keyed_rig r{{.max_idle = 3}};
  r.pool.set_key_limits("kept", {.min_idle = 2});
  r.clock.settle();
  r.script("a").always(hook::create, take(r.clock, 10ms));
  auto& warming = r.in_background([&] { r.pool.warm_up("a", 3, 10s); });
  r.clock.advance(1s);
  CHECK(warming.done());
  CHECK(r.pool.stats("a").created <= 3);
  CHECK(r.stats().idle == 3);
}
