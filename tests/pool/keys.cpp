// Looking keys up, adding them and forgetting them.
#include "support/async_rig.hpp"
#include "support/keyed_rig.hpp"

namespace {

/// Every comparison and naming of a key first calls what the test has set.
struct watched_keys : stage<int> {
  struct factory {
    int create(int key) const { return test->on_create(key), key; }
    std::string describe(int key) const { return test->on_describe(key), std::to_string(key); }
    watched_keys* test;
  };
  struct equal {
    bool operator()(int a, int b) const { return test->on_compare(a), a == b; }
    watched_keys* test;
  };

  explicit watched_keys(std::size_t max_size)
      : pool(factory{this}, wired({.max_size = max_size, .threading = threading::none}),
             {.max_size = 1}, {}, {}, {}, {}, equal{this}) {}
  ~watched_keys() {
    pool.close();
    clear();
  }
  caller& call(int key) {
    return start([this, key] { return pool.try_acquire_for(key, never); });
  }
  /// More than the pool remembers.
  void use_many_keys() {
    for (int key = 1; key <= 1500; ++key) pool.acquire(key).discard();
  }
  /// Parks the next call for key 0.
  std::function<void(int)> parks_at(const gate& g) {
    return [g, this](int key) { key == 0 && first_.exchange(false) ? g.wait() : void(); };
  }

  std::function<void(int)> on_create = [](int) {}, on_describe = on_create, on_compare = on_create;
  lendpool::keyed_pool<int, factory, lendpool::always_valid, lendpool::no_eviction,
                       lendpool::affine_storage, std::hash<int>, equal>
      pool;

 private:
  std::atomic<bool> first_{true};
};

}  // namespace

TEST_CASE("two first users of a key share one cap") {
  watched_keys w{10};
  const gate g = w.new_gate();
  w.on_describe = w.parks_at(g);
  auto& slow = w.call(0);
  auto& quick = w.call(0);
  REQUIRE(quick.served());
  g.open();
  CHECK(slow.waiting());
  quick.loan().release();
  w.clock.settle();
  CHECK(slow.served());
  CHECK(w.pool.stats(0).acquired == 2);
  CHECK(w.pool.stats().created == 1);
}

TEST_CASE("a key is not forgotten during a lookup or a create") {
  watched_keys w{10};
  w.pool.acquire(0).discard();
  const gate g = w.new_gate();
  (GENERATE(true, false) ? w.on_compare : w.on_create) = w.parks_at(g);
  auto& caller = w.call(0);
  REQUIRE(g.waiting() == 1);
  w.use_many_keys();
  CHECK(w.pool.stats(1).acquired == 0);
  g.open();
  CHECK(*caller.loan() == 0);
  CHECK(w.pool.stats(0).acquired == 2);
}

TEST_CASE("a key is not forgotten while someone waits for it") {
  watched_keys w{1};
  w.pool.acquire(0).discard();
  w.pool.suspend();
  auto& waiter = w.call(0);
  for (int key = 1; key <= 1500; ++key) (void)w.pool.try_acquire(key);
  CHECK(w.pool.stats(1).misses == 0);
  w.pool.resume();
  w.clock.settle();
  CHECK(*waiter.loan() == 0);
  CHECK(w.pool.stats(0).acquired == 2);
}

TEST_CASE("keys with limits of their own are never forgotten, however many there are") {
  watched_keys w{10};
  for (int key = 0; key < 1100; ++key) w.pool.set_key_limits(key, {.max_size = 3});
  w.use_many_keys();
  int remembered = 0;
  for (int key = 0; key < 1100; ++key) remembered += w.pool.stats(key).max_size == 3;
  CHECK(remembered == 1100);
}

TEST_CASE("a key that cannot be compared or named fails its own acquire, and no other") {
  watched_keys w{1};
  const bool known = GENERATE(true, false);
  if (known) w.pool.acquire(0).release(), w.pool.acquire(0).release();
  (known ? w.on_compare : w.on_describe) = [](int key) {
    if (key == 0) throw std::runtime_error("a bad key");
  };
  CHECK(contains(w.call(0).error().what(), "looking up the key threw: a bad key"));
  CHECK(w.call(1).served());
}

TEST_CASE("a key that cannot be hashed fails an async acquire in either form") {
  async_tests::loop events_loop;
  const auto hash = [](int /*key*/) -> std::size_t { throw std::runtime_error("a bad key"); };
  auto pool = lendpool::make_keyed_pool<int, decltype(hash)>([](int key) { return key; });
  std::string heard;
  lendpool::async_acquire(pool, 1, events_loop, never, [&](auto r) { heard = r.error().what(); });
  events_loop.run();
  CHECK(contains(heard, "a bad key"));
  CHECK(lendpool::async_acquire(pool, 1, events_loop).try_get().error().message() == heard);
}

TEST_CASE("a value that converts to the key finds that key") {
  watched_keys w{10};
  w.pool.acquire(7).release();
  const auto lease = w.pool.acquire(short{7});
  CHECK(*lease == 7);
  CHECK(w.pool.stats().created == 1);
}

TEST_CASE("a thread that has kept one key's object is not given it for a key with the same hash") {
  const auto same = [](int /*key*/) { return std::size_t{1}; };
  auto pool = lendpool::make_keyed_pool<int, decltype(same)>(
      [](int key) { return key; }, {.threading = threading::none}, {}, lendpool::always_valid{},
      lendpool::no_eviction{});
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 5000; ++i) pool.acquire(1).release();
    pool.maintain();
  }
  const auto other = pool.acquire(2);
  CHECK(*other == 2);
  CHECK(pool.stats(1).idle == 1);
}

TEST_CASE("a loan for a key with the same hash does not spare an object its probe") {
  const auto same = [](int /*key*/) { return std::size_t{1}; };
  struct counting {
    bool probe(int& /*object*/) const { return ++*probes > 0; }
    int* probes;
  };
  const manual_clock clock;
  int probes = 0;
  auto pool = lendpool::make_keyed_pool<int, decltype(same)>(
      [](int key) { return key; },
      {.probe_after = 500ms, .threading = threading::none, .clock = clock}, {}, counting{&probes});
  for (const int key : {1, 2, 2}) pool.acquire(key).release();
  clock.advance(400ms);
  pool.acquire(1).release();
  clock.advance(400ms);
  probes = 0;
  pool.acquire(2).release();
  CHECK(probes == 1);
}

TEST_CASE("a create that is under way does not keep a forgotten key warm") {
  keyed_rig r{{}, {.min_idle = 2}};
  const gate slow = r.new_gate();
  r.script("a").always(hook::create, park_at(slow));
  r.script("a").next(hook::create, pass());
  r.acquire("a", 1);
  REQUIRE(r.stats().creating > 0);
  r.pool.forget("a");
  slow.open();
  r.clock.advance(1s);
  CHECK(r.stats().size == 0);
}

TEST_CASE("a key is not forgotten while its completion waits for the executor") {
  async_tests::loop events_loop;
  keyed_rig r;
  r.pool.suspend();
  int refused = 0;
  for (int key = 0; key < 1100; ++key) {
    lendpool::async_acquire(r.pool, std::to_string(key), events_loop, 0s, [&, key](auto outcome) {
      refused += contains(outcome.error().what(), ' ' + std::to_string(key) + ": exhausted");
    });
  }
  events_loop.run();
  CHECK(refused == 1100);
}

TEST_CASE("keys() lists the keys that have an object, a waiter or limits of their own") {
  keyed_rig r{{.max_size = 2, .threading = either_threading()}};
  using names = std::vector<std::string>;
  CHECK(r.pool.keys().empty());
  r.acquire("gone", 1)[0].discard();
  r.acquire("idle", 1);
  const auto held = r.acquire("leased", 1);
  r.pool.set_key_limits("limited", {.max_size = 1});
  r.pool.suspend();
  r.call("waiting");
  CHECK(r.pool.keys() == names{"idle", "leased", "limited", "waiting"});
  r.pool.forget("idle");
  r.pool.forget("limited");
  CHECK(r.pool.keys() == names{"leased", "waiting"});
}

namespace {

/// A key that shows how many copies of it exist.
struct counted_key {
  struct hash {
    /// Three keys share each hash.
    std::size_t operator()(const counted_key& k) const { return std::hash<int>{}(k.id / 3); }
  };
  bool operator==(const counted_key& other) const { return id == other.id; }

  int id;
  std::shared_ptr<int> copies;
};

auto pool_of_counted_keys(lendpool::options o) {
  o.max_size = lendpool::unlimited;
  return lendpool::make_keyed_pool<counted_key, counted_key::hash>(
      [](const counted_key& k) { return k.id; }, o);
}

bool is_lent_its_own(auto& pool, int id) {
  const auto lease = pool.acquire({id, nullptr});
  return *lease == id;
}

}  // namespace

TEST_CASE("after a burst of keys, the dormant ones are freed and the live ones are still found") {
  const manual_clock clock;
  const auto copies = std::make_shared<int>();
  auto pool = pool_of_counted_keys({.threading = either_threading(), .clock = clock});
  std::vector<lendpool::lease<int>> held;
  for (int id = 0; id < 6000; ++id) {
    auto lease = pool.acquire({id, copies});
    if (id % 500 == 1) held.push_back(std::move(lease));
  }
  CHECK(pool.keys().size() == 6000);
  pool.invalidate_all();
  pool.maintain();
  clock.settle();
  CHECK(copies.use_count() < 1110);
  CHECK(pool.keys().size() == held.size());
  for (const auto& lease : held) CHECK(pool.stats({*lease, nullptr}).leased == 1);
  CHECK(pool.stats().acquired == 6000);
  CHECK(is_lent_its_own(pool, 0));
}

TEST_CASE("keys whose completions held them are freed once those have run") {
  async_tests::loop events_loop;
  const manual_clock clock;
  const auto copies = std::make_shared<int>();
  auto pool = pool_of_counted_keys({.clock = clock});
  pool.suspend();
  for (int id = 0; id < 3000; ++id) {
    lendpool::async_acquire(pool, counted_key{id, copies}, events_loop, 0s, [](auto /*error*/) {});
  }
  CHECK(copies.use_count() == 3001);
  events_loop.run();
  clock.settle();
  CHECK(copies.use_count() < 1100);
}

TEST_CASE("hits go on while the index grows and shrinks, and other keys are freed") {
  auto pool = pool_of_counted_keys({.threading = threading::none});
  std::atomic<int> latest{0};
  std::atomic<int> faults{0};
  const std::jthread hitter{[&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) {
      const int id = i % 2 == 0 ? 0 : latest.load() * (i % 7) / 7;
      faults += !is_lent_its_own(pool, id);
    }
  }};
  for (int round = 0; round < 2; ++round) {
    for (int id = 0; id < 5000; ++id) faults += !is_lent_its_own(pool, latest = id);
    pool.invalidate_all();
    pool.maintain();
  }
  CHECK(faults == 0);
}
