// object_pool, pool_of and single_thread_storage.
#include <array>
#include <atomic>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <thread>

#include <lendpool/object_pool.hpp>
#include <lendpool/registry.hpp>

#include "support/rig.hpp"

namespace objects {

using lendpool::object_pool;
using lendpool::testing::script;

// Few types of pool are used here, because each costs compile time.

struct hidden;
struct has_a_pimpl {
  has_a_pimpl();
  object_pool<hidden> pool;
};
static_assert(std::is_nothrow_move_constructible_v<object_pool<hidden>>);
static_assert(std::is_nothrow_move_assignable_v<lendpool::pool_of<int>>);
static_assert(!std::is_copy_constructible_v<object_pool<int>>);
static_assert(!std::is_default_constructible_v<object_pool<std::reference_wrapper<int>>>);
static_assert(!std::is_move_constructible_v<lendpool::pool<int (*)()>>);

class object_rig : public stage<scripted_object> {
 public:
  explicit object_rig(lendpool::object_pool_options o = {})
      : pool(backend.factory(), wired(std::move(o)), backend.validator()) {}
  ~object_rig() {
    pool.close();
    clear();
    CHECK(backend.live() == 0);
    CHECK(backend.misuse().empty());
  }

  caller& call(lendpool::duration timeout = 30s) {
    return start([this, timeout] { return pool.try_acquire_for(timeout); });
  }
  lendpool::pool_stats stats() { return audited(pool); }

  script backend;
  object_pool<scripted_object> pool;

 private:
  lendpool::object_pool_options wired(lendpool::object_pool_options o) const {
    o.clock = clock;
    o.observer = events;
    return o;
  }
};

TEST_CASE("an object_pool makes objects on demand, without a limit, and lends them again") {
  object_pool<int> pool;
  std::vector<lendpool::lease<int>> all;
  for (int i = 0; i < 100; ++i) {
    CHECK(*all.emplace_back(pool.acquire()) == 0);
    *all.back() = 1;
  }
  all.clear();
  for (int i = 0; i < 100; ++i) CHECK(*all.emplace_back(pool.try_acquire().value()) == 1);
  const auto s = pool.stats();
  CHECK(s.created == 100);
  CHECK(s.acquired == 200);
  CHECK(s.peak_size == 100);
  CHECK(s.waits == 0);
}

TEST_CASE("an object_pool moves, and its leases outlive the move and the pool") {
  const script backend;
  object_pool first{backend.factory(), {}, backend.validator()};
  auto loan = first.acquire();
  auto second = std::move(first);
  loan.release();
  loan = second.acquire();
  CHECK(loan.uses() == 2);
  second = object_pool{backend.factory(), {}, backend.validator()};
  CHECK(second.stats().size == 0);
  CHECK(backend.live() == 1);
  loan.release();
  CHECK(backend.live() == 0);
}

TEST_CASE("an object_pool passes the factory's exception on, and never backs off") {
  object_rig r;
  std::thread::id maker;
  for (int i = 0; i < 3; ++i) r.backend.next(hook::create, throws_an_int());
  r.backend.next(hook::create,
                 [&](const auto&) { return maker = std::this_thread::get_id(), true; });
  CHECK_THROWS_AS(r.pool.acquire(), int);
  CHECK_THROWS_AS(r.pool.acquire_many(2), int);
  const auto failed = r.pool.try_acquire();
  REQUIRE_FALSE(failed);
  CHECK(failed.error().reason() == errc::backend_failing);
  CHECK(failed.error().cause());
  CHECK_FALSE(r.stats().backend_failing);
  CHECK(r.pool.try_acquire());
  CHECK(maker == std::this_thread::get_id());
  CHECK(r.stats().create_failures == 3);
  CHECK(r.stats().failed == 3);
  CHECK(r.events->of(event_kind::create_failed).size() == 3);
  CHECK(r.events->of(event_kind::created).size() == 1);
  CHECK(r.events->of(event_kind::acquire_failed).size() == 3);
  CHECK(r.clock.threads() == 0);
}

TEST_CASE("an object_pool replaces an object that a hook rejects, but not a new one") {
  object_rig r;
  const hook which = GENERATE(hook::activate, hook::check, hook::probe);
  r.pool.warm_up(2);
  r.backend.next(which, fail());
  CHECK(r.pool.try_acquire());
  CHECK(r.stats().created == 2);
  CHECK(r.pool.clear_idle() == 1);
  r.backend.next(which, fail());
  CHECK_THROWS_AS(r.pool.acquire(), lendpool::acquire_error);
  CHECK(r.stats().destroyed_for(destroy_reason::check_failed) == 2);
  CHECK(r.pool.try_acquire());
}

TEST_CASE("a caller of a full object_pool waits for an object, or for room to make one") {
  object_rig r{{.max_size = 1}};
  auto held = r.pool.acquire();
  CHECK(r.pool.try_acquire().error().reason() == errc::exhausted);
  auto& late = r.call(1s);
  auto& first = r.call();
  auto& second = r.call();
  auto& third = r.call();
  r.clock.advance(1s);
  CHECK(late.failed_with(errc::exhausted));

  held.release();
  r.clock.settle();
  REQUIRE(first.served());
  CHECK(first.loan()->id == 1);

  // The failure is the second caller's alone, and the third makes its object at once.
  r.backend.next(hook::create, throws("no luck"));
  first.loan().discard();
  r.clock.settle();
  REQUIRE(second.failed_with(errc::backend_failing));
  CHECK(contains(second.error().what(), "no luck"));
  CHECK(third.served());
  CHECK(r.stats().peak_size == 1);
}

TEST_CASE("an object that is being made for a borrower obeys the owner's calls") {
  object_rig r;
  const gate slow = r.new_gate();
  r.backend.next(hook::create, park_at(slow));
  auto& c = r.call();
  CHECK(r.stats().creating == 1);
  const int call = GENERATE(0, 1, 2);
  call == 0 ? r.pool.invalidate_all() : call == 1 ? r.pool.close() : r.pool.suspend();
  slow.open();
  r.clock.settle();
  if (call == 2) {
    CHECK(c.waiting());
    r.pool.resume();
    r.clock.settle();
  }
  CHECK((call == 1 ? c.failed_with(errc::closed) : c.served()));
  CHECK(r.stats().destroyed == (call == 2 ? 0 : 1));
  CHECK(r.backend.calls(hook::activate) == (call == 1 ? 0 : 1));
}

TEST_CASE("a borrower whose every object is invalidated while it is made keeps its deadline") {
  object_rig r;
  r.backend.always(hook::create, [&](const lendpool::context& /*c*/) {
    r.clock.sleep_for(1s);
    r.pool.invalidate_all();
    return true;
  });
  const lendpool::duration timeout = GENERATE(0s, 3s);
  auto& c = r.call(timeout);
  r.clock.advance(4s);
  CHECK(c.failed_with(errc::exhausted));
  CHECK(r.stats().created == (timeout == 0s ? 2 : 4));
  CHECK((timeout == 0s ? r.stats().misses : r.stats().timeouts) == 1);
}

TEST_CASE("the destructor of an object_pool waits for a create, and none begins after it") {
  stage<scripted_object> st;
  script backend;
  std::optional<object_pool<scripted_object>> pool{
      std::in_place, backend.factory(),
      lendpool::object_pool_options{.max_size = 1, .clock = st.clock}, backend.validator()};
  const auto acquire = [&] { return pool->try_acquire_for(1h); };
  const gate slow = st.new_gate();

  SECTION("one that is running") {
    backend.next(hook::create, park_at(slow));
    auto& borrower = st.start(acquire);
    auto& destruction = st.in_background([&] { pool.reset(); });
    CHECK_FALSE(destruction.done());
    slow.open();
    st.clock.settle();
    CHECK(destruction.done());
    CHECK(borrower.failed_with(errc::closed));
  }
  SECTION("one whose caller has only just been given room") {
    auto held = pool->acquire();
    auto& waiter = st.start(acquire);
    held.discard();
    pool.reset();
    const std::size_t creates = backend.calls(hook::create);
    st.clock.settle();
    CHECK_FALSE(waiter.waiting());
    CHECK(backend.calls(hook::create) == creates);
  }
}

/// Owns something, and notes how deeply its destructors nest.
struct holder {
  ~holder() {
    deepest = std::max(deepest, ++depth);
    held.reset();
    --depth;
  }
  std::shared_ptr<void> held{};
  static inline int depth = 0, deepest = 0;
};

TEST_CASE("objects that hold leases of their own pool are destroyed without deep recursion") {
  const auto make_pairs = [](auto& pool) {
    holder::deepest = 0;
    for (auto& parent : pool.acquire_many(500)) parent->held = pool.acquire().share();
  };
  const auto make_chain = [](auto& pool) {
    holder::deepest = 0;
    std::shared_ptr<void> rest;
    for (auto& link : pool.acquire_many(500)) {
      link->held = std::move(rest);
      rest = link.share();
    }
  };
  const auto new_holder = [] { return holder{}; };
  each_of({[&] {
             object_pool<holder> pool{{.max_idle = 500}};
             make_pairs(pool);
             lendpool::options none_idle = pool.current_options();
             none_idle.max_idle = 0;
             pool.reconfigure(none_idle);
             CHECK(pool.stats().size == 0);
           },
           [&] {
             object_pool<holder> pool;
             make_pairs(pool);
           },
           [&] {
             object_pool<holder> pool;
             make_chain(pool);
           },
           [&] {
             lendpool::pool pool{new_holder, {.max_size = unlimited, .threading = threading::none}};
             make_chain(pool);
           },
           [&] {
             lendpool::pool pool{new_holder, {.max_size = unlimited, .threading = threading::none}};
             make_pairs(pool);
           }});
  CHECK(holder::deepest <= 2);
}

TEST_CASE("a pool that is destroyed by one of its own objects is freed") {
  const auto factory_part = std::make_shared<int>();
  auto shared = std::make_shared<object_pool<holder>>([factory_part] { return holder{}; });
  object_pool<holder>& pool = *shared;
  pool.acquire()->held = std::move(shared);
  GENERATE(true, false) ? pool.close() : void(pool.clear_idle());
  CHECK(factory_part.use_count() == 1);
}

TEST_CASE("an object_pool keeps to max_idle on every return, and destroys nothing below it") {
  object_rig r{{.max_idle = 3}};
  for (int round = 0; round < 4; ++round) CHECK(r.pool.acquire_many(3).size() == 3);
  CHECK(r.stats().destroyed == 0);
  for (int round = 0; round < 4; ++round) {
    auto all = r.pool.acquire_many(5);
    for (std::size_t back = 1; back <= 5; ++back) {
      all.pop_back();
      CHECK(r.stats().idle == std::min<std::size_t>(back, 3));
    }
  }
}

TEST_CASE("an object_pool takes an object from another thread's cache before it makes one") {
  object_pool<int> pool;
  for (int i = 0; i < 4; ++i) {
    std::thread{[&] { const auto both = std::pair{pool.acquire(), pool.acquire()}; }}.join();
  }
  CHECK(pool.stats().created == 2);
}

TEST_CASE("closing a large object_pool destroys each object once, and without the lock") {
  struct counted {
    static int create() { return 0; }
    void destroy(int& /*object*/) const { seen->push_back((*pool)->stats().destroyed); }
    std::vector<std::uint64_t>* seen;
    object_pool<int>** pool;
  };
  std::vector<std::uint64_t> seen;
  object_pool<int>* self = nullptr;
  object_pool<int> pool{counted{&seen, &self}};
  self = &pool;
  pool.warm_up(150);
  auto kept = pool.acquire();
  pool.close();
  CHECK(seen.size() == 149);
  kept.release();
  CHECK(seen.size() == 150);
  CHECK(seen.back() == 149);
  CHECK(pool.stats().destroyed == 150);
}

TEST_CASE("warm_up of an object_pool stops at its limits, its timeout and a failure") {
  object_rig r{{.max_size = 4}};
  r.backend.next(hook::create, pass());
  r.backend.next(hook::create, throws_an_int());
  CHECK_THROWS_AS(r.pool.warm_up(3), int);
  CHECK(r.stats().idle == 1);
  r.backend.next(hook::create, [&](const auto&) { return r.clock.jump(2s), true; });
  CHECK(r.pool.try_warm_up(3, 1s).error().reason() == errc::exhausted);
  r.pool.warm_up(9);
  CHECK(r.stats().idle == 4);
  CHECK(r.stats().acquired == 0);
  CHECK(refused_field([&] { r.pool.warm_up(unlimited - 1); }) == "count");
  auto settings = r.pool.current_options();
  settings.min_idle = 1;
  CHECK(refused_field([&] { r.pool.reconfigure(settings); }) == "min_idle");
}

TEST_CASE("slots come from the memory resource, and go back to it") {
  struct counting : std::pmr::memory_resource {
    void* do_allocate(std::size_t bytes, std::size_t alignment) override {
      if (refuses) throw std::bad_alloc{};
      held += bytes;
      return std::pmr::new_delete_resource()->allocate(bytes, alignment);
    }
    void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
      held -= bytes;
      std::pmr::new_delete_resource()->deallocate(memory, bytes, alignment);
    }
    bool do_is_equal(const memory_resource& other) const noexcept override {
      return this == &other;
    }
    std::size_t held = 0;
    bool refuses = true;
  } memory;
  {
    object_pool<int> pool{{.memory = &memory}};
    CHECK(contains(pool.try_acquire().error().what(), "cannot be allocated"));
    memory.refuses = false;
    pool.warm_up(50);
    CHECK(memory.held > 50 * sizeof(int));
  }
  CHECK(memory.held == 0);
}

TEST_CASE("threads share a small object_pool without sharing an object") {
  object_pool<int> pool{{.max_size = 3, .max_idle = 2}};
  std::atomic<int> clashes = 0;
  std::vector<std::thread> threads;
  for (int id = 1; id <= 6; ++id) {
    threads.emplace_back([&, id] {
      for (int i = 0; i < 500; ++i) {
        auto loan = pool.acquire();
        clashes += std::exchange(*loan, id) != 0;
        if (i % 8 == 0) std::this_thread::yield();
        clashes += std::exchange(*loan, 0) != id;
        if (i % 16 == 0) loan.discard();
      }
    });
  }
  for (auto& t : threads) t.join();
  CHECK(clashes == 0);
  CHECK(pool.stats().acquired == 3000);
  CHECK(pool.stats().peak_size <= 3);
  CHECK(pool.stats().idle <= 2);
}

TEST_CASE("a single-thread pool lends its newest object, never waits, and obeys its owner") {
  object_pool<int, lendpool::single_thread_storage> pool{{.max_size = 3}};
  for (int round = 0; round < 3; ++round) {
    auto all = pool.acquire_many(3);
    CHECK_THROWS_AS(pool.acquire(never), lendpool::acquire_error);
    const int* last = all[1].get();
    all[1].release();
    all[1] = pool.acquire();
    CHECK(all[1].get() == last);
  }
  CHECK(pool.stats().created == 3);
  auto held = pool.acquire();
  pool.invalidate_all();
  held.release();
  CHECK(pool.stats().size == 0);
  auto settings = pool.current_options();
  settings.threading = threading::background;
  CHECK(refused_field([&] { pool.reconfigure(settings); }) == "threading");
}

TEST_CASE("a registry on another thread watches a single-thread pool that has moved") {
  lendpool::registry pools;
  object_pool<int, lendpool::single_thread_storage> first{{.name = "sparks"}};
  first.warm_up(1);
  pools.add(first);
  auto pool = std::move(first);
  std::thread scraper{[&] {
    for (int i = 0; i < 20; ++i) static_cast<void>(pools.snapshot());
  }};
  for (int i = 0; i < 200; ++i) pool.acquire().discard();
  scraper.join();
  const auto seen = pools.snapshot().pools.at(0);
  CHECK(seen.name == "sparks");
  CHECK(seen.stats.acquired == 200);
}

TEST_CASE("given objects are lent in turn, and added ones join the turn") {
  const std::array<std::string, 2> keys{"a", "b"};
  auto pool = lendpool::pool_of(keys);
  pool.add("c");
  std::string order;
  for (int i = 0; i < 7; ++i) order += pool.acquire()->c_str();
  CHECK(order == "abcabca");
  CHECK(keys[0] == "a");

  std::vector<std::string> viewed{"kept"};
  CHECK(lendpool::pool_of(std::span{viewed}).stats().idle == 1);
  CHECK(viewed[0] == "kept");
}

TEST_CASE("a given object is destroyed only when its borrower or the owner says so") {
  stage<std::string> st;
  lendpool::pool_of pool{std::vector<std::string>{"a", "b"}, {.clock = st.clock}};
  st.clock.advance(1000h);
  pool.maintain();
  const auto use_and_throw = [&] {
    const auto loan = pool.acquire();
    throw std::runtime_error{"while it is lent"};
  };
  CHECK_THROWS(use_and_throw());
  pool.acquire().report_suspect();
  CHECK_THROWS_AS(pool.acquire_many(3, never), lendpool::acquire_error);
  CHECK(pool.stats().idle == 2);

  pool.acquire().report_broken();
  CHECK(pool.stats().idle == 1);
  CHECK_FALSE(pool.acquire().detach().empty());
  auto& waiter = st.start([&] { return pool.try_acquire_for(1h); });
  CHECK(waiter.waiting());
  pool.add("c");
  st.clock.advance(1s);
  REQUIRE(waiter.served());
  CHECK(*waiter.loan() == "c");
  CHECK(waiter.loan().age() == 1s);

  // An object that is refused stays with its owner.
  std::string spare = "spare";
  const auto give = [&] { pool.add(std::move(spare)); };
  pool.resize(1);
  CHECK_THROWS_AS(give(), lendpool::acquire_error);
  pool.close();
  CHECK_THROWS_AS(give(), lendpool::acquire_error);
  CHECK(spare == "spare");
}

TEST_CASE("limits that are set later count from when the pool first read its clock") {
  lendpool::pool_of pool{std::vector<std::string>{"a", "b"}};
  const auto held = pool.acquire();
  // A steady clock counts from the machine's start, which is longer ago than this.
  const auto uptime = std::chrono::steady_clock::now().time_since_epoch();
  pool.set_limits({.idle_timeout = uptime / 2, .max_lifetime = uptime / 2});
  pool.maintain();
  CHECK(pool.stats().size == 2);
  CHECK(pool.holders().at(0).held_for < uptime / 2);
}

TEST_CASE("max_waiters holds in a pool of given objects") {
  lendpool::pool_of pool{std::vector<std::string>{"a"}};
  lendpool::options no_queue = pool.current_options();
  no_queue.max_waiters = 0;
  pool.reconfigure(no_queue);
  const auto held = pool.acquire();
  CHECK(pool.try_acquire_for(1s).error().reason() == errc::queue_full);
}

TEST_CASE("given objects are moved in, and reset between borrowers") {
  std::vector<std::unique_ptr<int>> ports;
  ports.push_back(std::make_unique<int>());
  auto pool = lendpool::pool_of(std::move(ports), {}, [](auto& port) noexcept { *port = 0; });
  auto loan = pool.acquire();
  **loan = 7;
  loan.release();
  loan = pool.acquire();
  CHECK(**loan == 0);
}

}  // namespace objects
