// The cheap clock that hits read.
#include <lendpool/detail/platform/cached_clock.hpp>
#include <lendpool/detail/platform/clocks.hpp>

#include "support/catch.hpp"

TEST_CASE("the system's coarse clock follows the precise one, and is never ahead of it") {
  using lendpool::detail::coarse_now;
  using lendpool::detail::precise_now;
  for (int step = 0; step < 3; ++step) {
    const auto start = precise_now();
    bool ahead = false;
    bool went_back = false;
    auto last = coarse_now();
    while (last <= start && precise_now() < start + 10 * lendpool::detail::second) {
      const auto now = coarse_now();
      ahead = ahead || now > precise_now();
      went_back = went_back || now < last;
      last = now;
    }
    CHECK(last > start);
    CHECK(last <= precise_now());
    CHECK(!ahead);
    CHECK(!went_back);
  }
}

TEST_CASE("a cached clock reads the precise one once for each step of its counter") {
  lendpool::detail::cached_clock cache;
  CHECK(cache.now(0, [] { return 100; }) == 100);
  CHECK(cache.now(0, [] { return 105; }) == 100);
  CHECK(cache.now(1, [] { return 116; }) == 116);
  // The machine has slept, and only the counter has counted that.
  CHECK(cache.now(1'000'000, [] { return 117; }) == 117);
}

TEST_CASE("a thread that is held up with an old reading does not set a cached clock back") {
  lendpool::detail::cached_clock cache;
  const auto overtaken = [&] {
    CHECK(cache.now(2, [] { return 200; }) == 200);
    return 100;
  };
  CHECK(cache.now(1, overtaken) == 200);
  CHECK(cache.now(2, [] { return 201; }) == 201);
}
