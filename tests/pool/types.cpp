// What can be pooled, how policies can be spelt, and what a hit costs.
#include <cstdio>
#include <set>

#include "support/rig.hpp"

namespace {

struct pinned_down {
  explicit pinned_down(int v) : value(v) {}
  pinned_down(pinned_down&&) = delete;
  void operator&() const = delete;
  const pinned_down* self = this;
  const int value;
};

struct alignas(1024) over_aligned {
  char byte;
};

template <class Lease>
concept can_dereference = requires(Lease&& lease) {
  *std::forward<Lease>(lease);
};
template <class Pool, class Clock>
concept takes_deadline_on = requires(Pool& pool) {
  pool.acquire(Clock::now());
}
|| requires(Pool& pool) { pool.try_acquire_until(Clock::now()); };
template <class Clock>
concept can_drive_a_pool = requires {
  lendpool::use_clock<Clock>();
};

/// A steady clock that is not the standard one.
struct other_clock {
  using duration = std::chrono::microseconds;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<other_clock>;
  static constexpr bool is_steady = true;
  static time_point now() noexcept {
    const auto real = std::chrono::steady_clock::now().time_since_epoch();
    return time_point{std::chrono::duration_cast<duration>(real) +
                      std::chrono::hours{hours_asleep}};
  }
  static inline std::atomic<int> hours_asleep{1000};
};

int make_seven() { return 7; }

}  // namespace

TEST_CASE("an object that cannot be moved is built in place") {
  lendpool::pool pool{[] { return pinned_down{5}; }};
  const auto lease = pool.acquire();
  CHECK(lease->value == 5);
  CHECK(lease->self == std::addressof(*lease));
}

TEST_CASE("over-aligned objects are aligned, and small ones share no cache line") {
  lendpool::pool large{[] { return over_aligned{}; }};
  lendpool::pool small{[] { return 'x'; }};
  std::vector<lendpool::lease<over_aligned>> large_leases;
  std::vector<lendpool::lease<char>> small_leases;
  std::set<std::uintptr_t> lines;
  for (int i = 0; i < 10; ++i) {
    CHECK(reinterpret_cast<std::uintptr_t>(&*large_leases.emplace_back(large.acquire())) % 1024 ==
          0);
    lines.insert(reinterpret_cast<std::uintptr_t>(&*small_leases.emplace_back(small.acquire())) /
                 64);
  }
  CHECK(lines.size() == 10);
}

TEST_CASE("raw C handles are pooled with C functions as hooks") {
  std::atomic<int> closed{0};
  {
    lendpool::pool files{lendpool::make_factory(std::tmpfile)
                             .with_reset(std::rewind)  // NOLINT(bugprone-unsafe-functions)
                             .with_destroy([&](std::FILE* f) { closed += std::fclose(f) == 0; })};
    auto file = files.acquire();
    std::fputs("abc", *file);
    file = {};
    file = files.acquire();
    CHECK(std::fgetc(*file) == 'a');
  }
  CHECK(closed == 1);
}

TEST_CASE("policies may be functions, move-only lambdas or final structs") {
  struct sealed final {
    int create(const lendpool::context&) { return *value; }
    std::unique_ptr<int> value;
  };
  std::atomic<int> probes{0};
  lendpool::pool a{make_seven, {}, lendpool::as_probe([&](int&) { return ++probes > 0; })};
  lendpool::pool b{[value = std::make_unique<int>(8)](const lendpool::context&) { return *value; }};
  lendpool::pool c{sealed{std::make_unique<int>(9)}};
  const lendpool::lease<int> leases[] = {a.acquire(), b.acquire(), c.acquire()};
  CHECK(std::vector{*leases[0], *leases[1], *leases[2]} == std::vector{7, 8, 9});
  CHECK(probes == 1);
}

TEST_CASE("a factory may fail by returning a result") {
  lendpool::pool pool{[]() -> lendpool::result<int> { return lendpool::failure("disk full"); }};
  CHECK(contains(pool.try_acquire_for(1min).error().what(), "disk full"));
}

TEST_CASE("a result copies, moves and assigns like std::expected") {
  lendpool::result<std::string> a = "text";
  lendpool::result<std::string> b = lendpool::failure("why");
  const auto copy = a;
  a = b;
  b = copy;
  CHECK(std::string{a.error().what()} == "why");
  const std::string moved = std::move(b).value();
  CHECK(moved == "text");
  CHECK(copy->size() == 4);
}

TEST_CASE("the types refuse misuse") {
  using lease = lendpool::lease<int>;
  using pool = lendpool::pool<int (*)()>;
  STATIC_REQUIRE(can_dereference<lease&>);
  STATIC_REQUIRE(can_dereference<const lease&>);
  STATIC_REQUIRE_FALSE(can_dereference<lease>);
  STATIC_REQUIRE_FALSE(can_dereference<decltype(*std::declval<pool&>().try_acquire())>);
  STATIC_REQUIRE_FALSE(std::is_copy_constructible_v<lease>);
  STATIC_REQUIRE(std::is_nothrow_move_assignable_v<lease>);
  STATIC_REQUIRE(noexcept(std::declval<lease&>().release()));
  STATIC_REQUIRE(std::is_nothrow_destructible_v<lease>);
  STATIC_REQUIRE(sizeof(lease) == sizeof(void*));
  STATIC_REQUIRE(takes_deadline_on<pool, std::chrono::steady_clock>);
  STATIC_REQUIRE_FALSE(takes_deadline_on<pool, std::chrono::system_clock>);
  STATIC_REQUIRE_FALSE(can_drive_a_pool<std::chrono::system_clock>);
}

TEST_CASE("a clock that counts the machine's sleep has objects probed after it") {
  std::atomic<int> probes{0};
  lendpool::pool pool{
      make_seven,
      {.max_size = 1, .probe_after = 30min, .clock = lendpool::use_clock<other_clock>()},
      lendpool::as_probe([&](int&) { return ++probes > 0; }),
      lendpool::no_eviction{}};
  pool.acquire().release();
  pool.acquire().release();
  ++other_clock::hours_asleep;
  const auto held = pool.acquire(other_clock::now() + 1min);
  CHECK(probes == 2);
  CHECK(pool.try_acquire_until(other_clock::now() + 2ms).error().reason() == errc::exhausted);
}

TEST_CASE("deadlines stay on steady_clock, whichever clock the pool reads") {
  using std::chrono::steady_clock;
  other_clock::hours_asleep = GENERATE(-5, 5);
  lendpool::time_point told;
  lendpool::pool pool{
      [&](const lendpool::context& c) { return told = c.deadline(), 1; },
      {.max_size = 1, .create_timeout = 1h, .clock = lendpool::use_clock<other_clock>()}};
  const auto held = pool.acquire();
  CHECK((told > steady_clock::now() + 30min && told < steady_clock::now() + 61min));
  const auto deadline = steady_clock::now() + 5ms;
  CHECK_FALSE(pool.try_acquire_until(deadline));
  CHECK(steady_clock::now() > deadline - 1ms);
}

TEST_CASE("a pool whose policies need no time reads no clock for a hit") {
  const manual_clock clock;
  const auto loans_read = [&](auto storage) {
    lendpool::pool pool{
        make_seven, {.clock = clock}, [](int&) { return true; }, lendpool::no_eviction{}, storage};
    pool.acquire().release();
    clock.settle();
    const auto before = clock.readings();
    for (int i = 0; i < 100; ++i) pool.acquire(1s).release();
    return clock.readings() - before;
  };
  CHECK(loans_read(lendpool::affine_storage{}) == 0);
  CHECK(loans_read(lendpool::lifo_storage{}) == 0);
}

TEST_CASE("an idle pool wakes only when something is due, and then lets its threads go") {
  rig r{with_workers(), {.keep_alive = never}, {.idle_timeout = 10h, .max_lifetime = never}};
  CHECK(r.clock.threads() == 0);
  r.fill(3);
  r.fill(3);
  r.clock.advance(1min);
  CHECK(r.clock.threads() == 1);
  const auto timers = r.clock.timers_fired();
  r.clock.advance(9h);
  CHECK(r.clock.timers_fired() == timers);
  r.clock.advance(1h);
  CHECK(r.stats().size == 0);
  CHECK(r.clock.threads() == 0);
}

TEST_CASE("an unlimited pool holds as many objects as are asked for") {
  lendpool::pool pool{make_seven, {.max_size = unlimited, .threading = threading::none}};
  std::vector<lendpool::lease<int>> leases(20'000);
  for (int round = 0; round < 3; ++round) {
    for (auto& lease : leases) lease = pool.acquire();
    CHECK(pool.stats().leased == leases.size());
    for (auto& lease : leases) lease.release();
  }
  CHECK(pool.stats().created == leases.size());
}
