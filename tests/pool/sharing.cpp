// The rules by which keys share the cap.
#include <algorithm>
#include <list>
#include <random>

#include "support/keyed_rig.hpp"

TEST_CASE("the object that gives way is the one that has been unused for longest") {
  const auto check_with = [](auto storage, auto eviction) {
    constexpr std::size_t cap = 6;
    const manual_clock clock;
    auto pool = lendpool::make_keyed_pool<unsigned>(
        [](unsigned key) { return key; },
        {.max_size = cap, .threading = threading::none, .clock = clock}, {},
        lendpool::always_valid{}, eviction, storage);
    std::mt19937 random{1};
    std::list<unsigned> by_last_use;
    std::uint64_t misses = 0;
    for (unsigned step = 0; step < 1000; ++step) {
      const auto key = static_cast<unsigned>(step / 50 + random() % (random() % 4 == 0 ? 12 : 4));
      misses += by_last_use.remove(key) == 0;
      by_last_use.push_back(key);
      if (by_last_use.size() > cap) by_last_use.pop_front();
      pool.acquire(key).release();
      clock.advance(1ms);
      REQUIRE(pool.stats().created == misses);
    }
    CHECK(std::ranges::is_permutation(pool.keys(), by_last_use));
  };
  check_with(lendpool::affine_storage{}, lendpool::timed_eviction{});
  check_with(lendpool::affine_storage{}, lendpool::no_eviction{});
  check_with(lendpool::lifo_storage{}, lendpool::no_eviction{});
}

TEST_CASE("an object is unused from the end of its loan, even if no lock saw that") {
  keyed_rig r{{.max_size = 2}};
  r.acquire("long", 1);
  auto held = r.pool.acquire("long");
  r.clock.advance(10ms);
  r.acquire("short", 1);
  r.clock.advance(10ms);
  held.release();
  CHECK(r.call("new").served());
  CHECK(r.pool.keys() == std::vector<std::string>{"long", "new"});
}

TEST_CASE("a busy key's unused object gives way before the only object of a quieter key") {
  keyed_rig r{{.max_size = 3}};
  r.acquire("busy", 2);
  r.clock.advance(10ms);
  r.acquire("quiet", 1);
  r.clock.advance(10ms);
  r.pool.acquire("busy").release();
  CHECK(r.call("new").served());
  CHECK(r.pool.stats("busy").idle == 1);
  CHECK(r.pool.stats("quiet").idle == 1);
}

TEST_CASE("a key that keeps being hit keeps its object, even while the clock stands still") {
  keyed_rig r{{.max_size = 4, .threading = threading::none}};
  for (int key = 0; key < 50; ++key) {
    r.pool.acquire("hot").release();
    r.pool.acquire(std::to_string(key)).release();
  }
  CHECK(r.pool.stats("hot").created == 1);
}

TEST_CASE("at the cap, a caller waits for its key's loan if that is likely to beat a create") {
  keyed_rig r{{.max_size = 2, .threading = either_threading()}};
  r.script("a").always(hook::create, take(r.clock, 100ms));
  r.acquire("other", 1);
  auto& first = r.call("a");
  r.clock.advance(100ms);
  auto held = std::move(first.loan());
  const auto other_is_kept = [&] { return r.pool.stats("other").idle == 1; };

  SECTION("and gets it") {
    auto& second = r.call("a");
    r.clock.advance(99ms);
    held.release();
    r.clock.settle();
    CHECK(second.served());
    CHECK(other_is_kept());
  }
  SECTION("for no longer than a create takes") {
    auto& second = r.call("a");
    r.clock.advance(100ms);
    CHECK_FALSE(other_is_kept());
    r.clock.advance(100ms);
    CHECK(second.served());
  }
  SECTION("but not for a loan that is old already") {
    r.clock.advance(100ms);
    r.call("a");
    CHECK_FALSE(other_is_kept());
  }
  SECTION("nor if the key's loans are usually long") {
    for (int loan = 0; loan < 2; ++loan) {
      r.clock.advance(5s);
      r.pool.maintain();
      held.release();
      held = r.pool.acquire("a");
    }
    r.call("a");
    CHECK_FALSE(other_is_kept());
  }
  SECTION("nor if it has time for only the create") {
    auto& second = r.call("a", 110ms);
    r.clock.advance(100ms);
    CHECK(second.served());
  }
}

TEST_CASE("a key gets its minimum from a busy key, and gets it back") {
  keyed_rig r{{.max_size = 4}};
  auto busy = r.acquire("busy", 4);
  auto& waiter = r.call("busy", never);
  r.script("vip").always(hook::create, take(r.clock, 1ms));
  r.pool.set_key_limits("vip", {.min_idle = 2});
  busy.resize(2);
  r.clock.advance(1ms);
  CHECK(r.pool.stats("vip").idle == 2);
  r.pool.invalidate("vip");
  r.call("newcomer", never);
  r.clock.advance(1min);
  CHECK(r.pool.stats("vip").idle == 2);
  CHECK(r.pool.stats("vip").created == 4);
  CHECK(waiter.waiting());
}

TEST_CASE("default minimums that do not fit are no guarantee, but a key's own still is") {
  keyed_rig r{{.max_size = 4}, {.min_idle = 1}};
  r.pool.set_key_limits("vip", {.min_idle = 1});
  for (const char* key : {"a", "b", "c", "d", "e"}) {
    r.clock.advance(1ms);
    r.acquire(key, 1);
  }
  const auto busy = r.acquire("e", 3);
  const auto created = r.stats().created;
  r.clock.advance(1min);
  CHECK(r.pool.stats("vip").idle == 1);
  CHECK(r.pool.stats("vip").created == 1);
  CHECK(r.stats().created == created);
}

TEST_CASE("minimums that fill the cap shut no other key out") {
  keyed_rig r{{.max_size = 2}};
  r.pool.set_key_limits("a", {.min_idle = 2});
  r.clock.settle();
  for (int loan = 0; loan < 3; ++loan) r.acquire("other", 1);
  CHECK(r.pool.stats("other").created == 1);
  r.pool.forget("other");
  r.clock.settle();
  CHECK(r.pool.stats("a").idle == 2);
}

TEST_CASE("silent keys leave a working key its place, however many they are") {
  keyed_rig r{{.max_size = 6}};
  const auto silent = {"s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8"};
  const bool once_worked = GENERATE(false, true);
  const std::size_t objects = GENERATE(std::size_t{1}, std::size_t{6});
  for (const char* key : silent) {
    if (once_worked) r.acquire(key, 1)[0].discard();
    r.script(key).always(hook::create, park_at(r.new_gate()));
  }
  r.acquire("good", objects);
  for (const char* key : silent) r.call(key, never);
  r.clock.advance(1min);
  const std::size_t kept = !once_worked && objects == 6 ? 3 : 1;
  CHECK(r.pool.stats("good").idle == kept);
  CHECK(r.stats().creating == 6 - kept);
  // Keys that have never worked do not even get the slot when it is free.
  if (!once_worked) r.pool.invalidate("good");
  r.clock.settle();
  CHECK(r.call("good").served());
}

TEST_CASE("until some key has worked, a new key may have the last slot beside a silent one") {
  keyed_rig r{{.max_size = 2}};
  r.script("silent").always(hook::create, park_at(r.new_gate()));
  r.call("silent", never);
  CHECK(r.call("new").served());
}

TEST_CASE("max_stuck replaces a key's stuck creates") {
  keyed_rig r{{.max_size = 2, .create_timeout = 1s, .max_stuck = 100}};
  r.script("db").always(hook::create, park_at(r.new_gate()));
  for (int call = 0; call < 2; ++call) {
    r.call("db", 10s);
    r.clock.advance(10s);
  }
  REQUIRE(r.stats().stuck >= 2);
  r.script("db").always(hook::create, take(r.clock, 1ms));
  auto& caller = r.call("db");
  r.clock.advance(30s);
  CHECK(caller.served());
}

TEST_CASE("warming up one key does not sweep the others") {
  keyed_rig r{{.threading = threading::none}};
  r.acquire("old", 1);
  r.pool.set_key_limits("cold", {.min_idle = 1});
  r.pool.warm_up("new", 1s);
  CHECK(r.pool.stats("new").idle == 1);
  CHECK(r.pool.stats("cold").size == 0);
}

TEST_CASE("calls of acquire_many do not deadlock over the slots that a minimum leaves") {
  keyed_rig r{{.max_size = 5}};
  r.pool.set_key_limits("vip", {.min_idle = 3});
  for (const char* key : {"a", "b"}) {
    r.script(key).always(hook::create, take(r.clock, 10ms));
    r.in_background([&r, key] { static_cast<void>(r.pool.try_acquire_many(key, 2, 30s)); });
  }
  r.clock.advance(1s);
  CHECK(r.stats().acquired == 4);
  CHECK(r.pool.stats("vip").idle == 3);
}
