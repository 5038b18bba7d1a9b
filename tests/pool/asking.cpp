// What every kind of pool offers besides a plain acquire: batches, urgency, preferences, warm_up
// with a count, clear_idle, and the members of a lease.
#include <atomic>
#include <string>
#include <thread>

#include <lendpool/object_pool.hpp>
#include <lendpool/print.hpp>

#include "../../examples/policies/best_fit_storage.hpp"
#include "../../examples/policies/schema_storage.hpp"
#include "support/async_rig.hpp"
#include "support/keyed_rig.hpp"

namespace asking {

using lendpool::prefer;
using lendpool::urgent;
using lendpool::testing::script;

/// The type of pool is one that `rig` builds too, so it is compiled once.
class plain_rig : public stage<scripted_object> {
 public:
  using batch = lendpool::result<std::vector<lease>>;

  explicit plain_rig(lendpool::options o)
      : pool(backend.factory(), wired(std::move(o)), backend.validator()) {}
  ~plain_rig() {
    pool.close();
    clear();
  }

  lease acquire() {
    caller& c = start([this] { return pool.try_acquire_for(30s); });
    REQUIRE(c.served());
    return std::move(c.loan());
  }
  lendpool::testing::call<batch> many(std::size_t count, lendpool::duration timeout,
                                      const std::stop_token& stop = {}) {
    return clock.start([=, this] { return pool.try_acquire_many(count, timeout, stop); });
  }
  void warm_up(std::size_t count) {
    CHECK(clock.start([=, this] { return pool.try_warm_up(count, 1s); }).get());
  }
  lendpool::pool_stats stats() { return audited(pool); }

  script backend;
  async_tests::scripted_pool pool;
};

TEST_CASE("acquire_many gives all or none") {
  plain_rig r{{.max_size = 3, .threading = either_threading()}};
  auto held = r.acquire();
  auto call = r.many(3, 1s);
  r.clock.advance(999ms);
  CHECK_FALSE(call.done());
  r.clock.advance(1ms);
  CHECK(call.get().error().reason() == errc::exhausted);
  CHECK(r.stats().idle == 2);
  CHECK(r.many(2, 1s).get()->size() == 2);
  CHECK(r.many(0, 1s).get()->empty());
  CHECK(contains(r.many(4, never).get().error().what(), "at most 3"));
  CHECK(refused_field([&] { static_cast<void>(r.pool.acquire_many(unlimited)); }) == "count");
}

TEST_CASE(
    "a batch that waits for its turn holds nothing, and can time out, be stopped or be closed") {
  plain_rig r{{.max_size = 3, .threading = either_threading()}};
  auto held = r.acquire();
  std::stop_source stop;
  auto first = r.many(3, 1h);
  auto second = r.many(2, 1s, stop.get_token());
  CHECK(r.stats().waiting == 2);
  const errc ending = GENERATE(errc::exhausted, errc::cancelled, errc::closed);
  if (ending == errc::cancelled) stop.request_stop();
  if (ending == errc::closed) r.pool.close();
  r.clock.advance(1s);
  CHECK(second.get().error().reason() == ending);
  held.release();
  CHECK(first.get().has_value() == (ending != errc::closed));
}

TEST_CASE("batches that wait for their turn count against max_waiters") {
  plain_rig r{{.max_size = 2, .max_waiters = 1, .threading = either_threading()}};
  auto held = r.acquire();
  auto first = r.many(2, 1h);
  CHECK(r.many(2, 1h).get().error().reason() == errc::queue_full);
  held.release();
  CHECK(first.get()->size() == 2);
}

TEST_CASE("four threads that each take three of four objects all get them") {
  lendpool::object_pool<int> pool{{.max_size = 4}};
  std::atomic<int> served = 0;
  std::vector<std::thread> threads;
  threads.reserve(4);
  while (threads.size() < 4) {
    threads.emplace_back([&] {
      for (int round = 0; round < 200; ++round) {
        const auto three = pool.try_acquire_many(3, 30s);
        served += three && three->size() == 3;
        std::this_thread::yield();
      }
    });
  }
  for (auto& t : threads) t.join();
  CHECK(served == 800);
}

TEST_CASE(
    "batches of different keys do not deadlock over the cap, or wait for another key's limit") {
  keyed_rig r{{.max_size = 7, .threading = either_threading()}, {.max_size = 3}};
  const auto many = [&](const char* key) {
    return r.clock.start([&r, key] { return r.pool.try_acquire_many(key, 3, 1h); });
  };
  auto held = r.acquire("a", 1);
  auto first = many("a");
  auto second = many("a");
  CHECK(many("b").get()->size() == 3);
  r.pool.resize(4);
  auto third = many("b");
  CHECK_FALSE(third.done());
  held.clear();
  CHECK(first.get()->size() == 3);
  CHECK(second.get()->size() == 3);
  CHECK(third.get()->size() == 3);
}

TEST_CASE("warm_up and clear_idle of one key leave the others alone") {
  keyed_rig r{{.threading = either_threading()}};
  r.clock.start([&] { r.pool.warm_up("a", 3, 1s), r.pool.warm_up("b", 2, 1s); }).get();
  CHECK(r.pool.clear_idle("a") == 3);
  CHECK(r.pool.clear_idle("unknown") == 0);
  CHECK(r.stats().size == 2);
  CHECK(r.pool.stats("b").peak_size == 2);
  CHECK(r.pool.acquire("b", urgent).origin() == "b");
  CHECK(r.pool.try_acquire("b", urgent));
  CHECK(r.pool.clear_idle() == 2);
}

TEST_CASE("an urgent async acquire goes ahead of an earlier one") {
  async_tests::busy_pool b;
  auto ordinary = b.ask();
  auto check = lendpool::async_acquire(b.pool, b.events_loop, never, urgent);
  b.held.release();
  b.turn();
  CHECK(check.ready());
  CHECK_FALSE(ordinary.ready());
}

TEST_CASE("urgent callers go first, in their own order") {
  plain_rig r{{.max_size = 1,
               .probe_after = never,
               .fairness = GENERATE(lendpool::fairness::bounded, lendpool::fairness::strict),
               .threading = either_threading()}};
  auto held = r.acquire();
  std::stop_source stop;
  auto& ordinary = r.start([&] { return r.pool.try_acquire_for(1h); });
  r.clock.advance(1s);
  auto& stopped = r.start([&] { return r.pool.try_acquire_for(1h, {urgent, stop.get_token()}); });
  auto& first = r.start([&] { return r.pool.acquire(urgent); });
  auto& second = r.start([&] { return r.pool.acquire(1h, urgent); });
  stop.request_stop();
  held.release();
  CHECK_FALSE(r.pool.try_acquire());
  r.clock.settle();
  CHECK(stopped.failed_with(errc::cancelled));
  REQUIRE(first.served());
  CHECK(second.waiting());
  first.loan().release();
  r.clock.settle();
  CHECK(second.served());
  CHECK(ordinary.waiting());
}

TEST_CASE("a preference gets the buffer that fits best") {
  lendpool::object_pool<std::string, policies::best_fit_storage<std::string>> pool;
  {
    auto all = pool.acquire_many(3);
    all[0]->reserve(10'000);
    all[1]->reserve(100);
    all[2]->reserve(1000);
  }
  CHECK(pool.acquire(prefer(500))->capacity() / 1000 == 1);
  CHECK(pool.try_acquire(prefer(5000)).value()->capacity() >= 10'000);
  CHECK(pool.acquire(1s, {prefer(50'000), urgent})->capacity() >= 10'000);
  CHECK(pool.acquire()->capacity() < 1000);
  CHECK(pool.acquire_many(2, 1s, prefer(500))[0]->capacity() / 1000 == 1);
}

TEST_CASE("a preference gets the connection that has the schema, even if it needs a probe") {
  struct connection {
    const std::string& schema() const { return name; }
    std::string name;
  };
  stage<connection> st;
  lendpool::pool pool{[] { return connection{}; },
                      {.threading = threading::none, .clock = st.clock},
                      lendpool::as_probe([](connection&) { return true; }),
                      lendpool::no_eviction{},
                      policies::schema_storage<connection>{}};
  {
    auto all = pool.acquire_many(3);
    all[0]->name = "a";
    all[1]->name = "b";
    all[2]->name = "c";
  }
  for (const std::string wanted : {"b", "a", "c", "a"}) {
    CHECK(pool.acquire(prefer(wanted))->name == wanted);
    st.clock.advance(1s);
    CHECK(pool.acquire(prefer(wanted))->name == wanted);
    st.clock.advance(1s);
  }
}

TEST_CASE("warm_up makes a number of objects, which then expire like any others") {
  plain_rig r{{.max_size = 6, .max_idle = 5, .threading = either_threading()}};
  auto held = r.acquire();
  r.warm_up(4);
  CHECK(r.stats().size == 4);
  r.warm_up(2);
  CHECK(r.stats().size == 4);
  r.warm_up(50);
  CHECK(r.stats().created == 5);
  held.release();
  r.clock.advance(11min);
  r.pool.maintain();
  CHECK(r.stats().size == 0);
  CHECK(r.stats().peak_size == 5);
}

TEST_CASE("clear_idle destroys the idle objects, and spares the leased") {
  rig r{every_mode(), {.max_size = 4}};
  r.fill(4);
  r.fill(3);
  auto held = r.acquire();
  CHECK(r->clear_idle() == 3);
  CHECK(r.stats().size == 1);
  held.release();
  CHECK(r.stats().idle == 1);
}

TEST_CASE("the statistics count each wait once, with its time") {
  rig r{every_mode(), {.max_size = 1, .probe_after = never}};
  auto held = r.acquire();
  const auto before = r.stats();
  CHECK_FALSE(r.try_now());
  r.call(1s);
  auto& served = r.call();
  r.wait(3s);
  held.release();
  r.wait(0s);
  served.loan().release();
  r.acquire().release();
  const auto after = r.stats();
  CHECK(after.waits - before.waits == 2);
  CHECK(after.wait_time == 4s);
  for (const char* part : {"for 4000 ms", "timeouts 1", "misses 1", "failed 0", "cancelled 0",
                           "after close 0", "peak size 1"}) {
    CHECK(contains(to_string(after), part));
  }
}

TEST_CASE("a lease tells of its object, and can be shared") {
  rig r{every_mode(), {.max_size = 1}};
  r.fill(1);
  r.wait(100ms);
  auto loan = r.acquire();
  CHECK(loan.get() == &*loan);
  CHECK(loan.uses() == 2);
  CHECK(loan.age() == 100ms);
  CHECK(loan.origin().empty());

  auto first = loan.share();
  CHECK(loan.get() == nullptr);
  CHECK(loan.share() == nullptr);
  auto second = first;
  const std::weak_ptr<scripted_object> watcher = first;
  first.reset();
  CHECK(r.stats().leased == 1);
  second.reset();
  CHECK(r.stats().idle == 1);
  CHECK(watcher.expired());
}

TEST_CASE("a drain that runs out of time asks every borrower to stop") {
  rig r{every_mode()};
  const auto early = r.acquire();
  const auto late = r.acquire();
  const std::stop_token token = early.stop_token();
  auto drained = r.clock.start([&] { return r->drain(1s); });
  CHECK_FALSE(token.stop_requested());
  r.clock.advance(1s);
  CHECK_FALSE(drained.get());
  CHECK(token.stop_requested());
  CHECK(late.stop_token().stop_requested());
}

TEST_CASE("resize shrinks and restores a pool of fixed size, and refuses a negative size") {
  rig r{every_mode(), {.max_size = 5, .min_idle = 5}};
  r->resize(1);
  CHECK(r.stats().size == 1);
  CHECK(r.stats().min_idle == 1);
  CHECK(refused_field([&] { r->resize(-1); }) == "max_size");
  CHECK(refused_field([&] { r->resize(std::size_t{3} - 5); }) == "max_size");
  CHECK(refused_field([] { validate(lendpool::options{.max_idle = unlimited - 1}); }) ==
        "max_idle");
  r->resize(5);
  r.wait(0s);
  CHECK(r.stats().idle == 5);
}

TEST_CASE("a null pointer from create is a failed create, which destroy does not see") {
  struct factory {
    std::unique_ptr<int> create() { return ++*calls == 1 ? nullptr : std::make_unique<int>(); }
    void destroy(std::unique_ptr<int>& object) { *calls += object ? 0 : 100; }
    int* calls;
  };
  int calls = 0;
  lendpool::object_pool pool{factory{&calls}};
  CHECK(contains(pool.try_acquire().error().what(), "create returned a null pointer"));
  const auto loan = pool.acquire();
  CHECK(*loan != nullptr);
  CHECK(calls == 2);
  CHECK(pool.stats().create_failures == 1);
}

// Hooks that would clean a copy are refused, whatever their form, but handles may be copied.

template <class T, class Reset>
constexpr bool takes_reset(Reset reset) {
  return lendpool::factory<
      decltype(lendpool::make_factory(static_cast<T (*)()>(nullptr)).with_reset(reset))>;
}
void clear_a_copy(std::vector<int> copy) noexcept { copy.clear(); }
struct makes_text {
  std::string create();
};
struct overloads : makes_text {
  void reset(int&);
  bool reset(std::string, const lendpool::context&) noexcept;
};
struct inherits : overloads {};
struct has_static : makes_text {
  static void activate(std::string);
};

// NOLINTBEGIN(performance-unnecessary-value-param)
static_assert(!lendpool::factory<overloads> && !lendpool::factory<inherits> &&
              !lendpool::factory<has_static>);
static_assert(!takes_reset<std::string>([](std::string s) { s.clear(); }));
static_assert(!takes_reset<std::string>([](auto s) { s.clear(); }));
static_assert(!takes_reset<std::optional<int>>([](std::optional<int>) {}));
static_assert(!takes_reset<std::vector<int>>(clear_a_copy));
static_assert(takes_reset<std::string>([](auto& s) { s.clear(); }));
static_assert(takes_reset<std::string>([](auto&& s) { s.clear(); }));
static_assert(takes_reset<std::string>([](const std::string&) {}));
static_assert(takes_reset<std::shared_ptr<int>>([](std::shared_ptr<int>) {}));
static_assert(takes_reset<int*>([](int*) {}) && takes_reset<int>([](int) {}));
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace asking
