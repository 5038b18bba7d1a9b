// A stackful fiber that moves to another thread between two loans.
#include <algorithm>
#include <array>
#include <latch>
#include <thread>

#include <ucontext.h>

#include <lendpool/pool.hpp>
#include <lendpool/testing/manual_clock.hpp>

#include "support/catch.hpp"

namespace fibers {

struct zero {
  int create() const { return 0; }
};
lendpool::pool<zero, lendpool::always_valid, lendpool::no_eviction>* pool;
ucontext_t fiber;
ucontext_t home;
std::atomic<bool> stop{false};
int* last_lent;

[[gnu::noinline]] void yield() { swapcontext(&fiber, &home); }

[[gnu::noinline]] void use(int& lent) {
  stop = last_lent != nullptr;
  last_lent = &lent;
}

// In this shape, g++ -O2 keeps the thread pointer in a register across the yield.
void body() {
  {
    const auto lease = pool->acquire();
    use(*lease);
  }
  yield();
  while (!stop.load(std::memory_order_relaxed)) {
    const auto lease = pool->acquire();
    use(*lease);
  }
  yield();
}

}  // namespace fibers

TEST_CASE("a fiber that has changed thread uses its new thread's shard") {
  using namespace fibers;
  const lendpool::testing::manual_clock clock;
  lendpool::pool two{
      zero{}, {.max_size = 2, .clock = clock}, lendpool::always_valid{}, lendpool::no_eviction{}};
  pool = &two;
  static_cast<void>(std::array{two.acquire(), two.acquire()});
  static std::array<char, 1 << 18> stack;
  getcontext(&fiber);
  fiber.uc_stack = {stack.data(), 0, stack.size()};
  fiber.uc_link = &home;
  makecontext(&fiber, body, 0);
  swapcontext(&home, &fiber);

  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 5000; ++i) two.acquire().release();
    clock.settle();
  }
  const auto old_shard = lendpool::detail::this_threads_shard;
  std::latch ready{1}, returned{1};
  // Each of the two threads gets an object into its own shard.
  auto kept = two.acquire();
  int* const reserved = &*kept;
  std::jthread other{[&] {
    lendpool::detail::this_threads_shard = old_shard + 1;
    two.acquire().release();
    ready.count_down();
    returned.wait();
    swapcontext(&home, &fiber);
  }};
  ready.wait();
  kept.release();
  returned.count_down();
  other.join();
  CHECK(last_lent != reserved);
  swapcontext(&home, &fiber);
}
