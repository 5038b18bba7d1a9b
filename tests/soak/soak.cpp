// Usage: soak SECONDS LOANS
// Round after round, 64 threads use a new pool while its hooks misbehave and its owner interferes.
// Then all goes calm, and every caller must be served with no timeout to rescue it.
#include <string>
#include <vector>

#include <malloc.h>
#include <unistd.h>

#include <lendpool/async.hpp>
#include <lendpool/keyed_pool.hpp>
#include <lendpool/policy/failover.hpp>
#include <lendpool/thread_pool.hpp>

#include "../support/eager_bias.hpp"
#include "backend.hpp"

namespace soak {
namespace {

using namespace std::chrono_literals;
using lease = lendpool::lease<object>;

constexpr int thread_count = 64;
constexpr unsigned most_objects = 12;
constexpr int key_count = 5;

lendpool::options settings(lendpool::threading threads = lendpool::threading::background) {
  return {.max_size = most_objects,
          .max_idle = roll(2) == 0 ? 4 : lendpool::unlimited,
          .create_timeout = 20ms,
          .hook_timeout = roll(2) == 0 ? 20ms : 5s,
          .probe_after = roll(2) == 0 ? 2ms : 500ms,
          .keep_alive = roll(2) == 0 ? 10ms : 2min,
          .fairness = roll(4) == 0 ? lendpool::fairness::strict : lendpool::fairness::bounded,
          .threading = threads,
          .observer = std::make_shared<quiet>()};
}

/// One acquire in a form picked at random. It may come back empty.
template <class Pool, class... Key>
lease borrow(Pool& pool, lendpool::thread_pool* tasks, const Key&... key) {
  const unsigned form = roll(2000);
  if (form < 4 && tasks) {
    std::stop_source stop;
    auto coming = lendpool::async_acquire(pool, key..., *tasks, form == 0 ? 100us : lendpool::never,
                                          stop.get_token());
    if (form == 1) stop.request_stop();
    if (form == 2) return {};
    auto outcome = coming.try_get();
    return outcome ? std::move(*outcome) : lease{};
  }
  auto outcome = form < 10   ? pool.try_acquire(key...)
                 : form < 20 ? pool.try_acquire_for(key..., 100us)
                             : pool.try_acquire_for(key..., lendpool::never);
  return outcome ? *std::move(outcome) : lease{};
}

template <class Pool>
void interfere(Pool& pool, backend& b) {
  switch (roll(8)) {
    case 0: return pool.resize(2 + roll(most_objects - 1));
    case 1: return pool.invalidate_all();
    case 2: return pool.suspend(), pool.resume();
    case 3:
      if constexpr (requires { pool.endpoints(); }) {
        const int host = static_cast<int>(roll(2));
        if (roll(2) == 0) return pool.endpoints().mark_up(host);
        // The leases that are out on that host stop counting against max_size.
        b.limit += static_cast<int>(most_objects);
        pool.endpoints().mark_down(host, 5ms);
      } else if constexpr (requires { pool.invalidate(0); }) {
        pool.set_key_limits(static_cast<int>(roll(key_count)), {2 + roll(4), roll(2)});
      }
      return;
    default: pool.maintain();
  }
  const lendpool::pool_stats s = pool.stats();
  expect(s.size == s.idle + s.leased + s.creating + s.probing + s.destroying,
         "stats do not add up");
}

template <class Pool>
constexpr bool keyed = requires {
  typename Pool::key_type;
};

template <class Pool>
lease wait_for_one(Pool& pool, int key) {
  // A failure from the storm may still reach a caller or two.
  for (;;) {
    auto outcome = [&] {
      if constexpr (keyed<Pool>) {
        return pool.try_acquire_for(key, lendpool::never);
      } else {
        return pool.try_acquire_for(lendpool::never);
      }
    }();
    if (outcome) return *std::move(outcome);
  }
}

template <class Pool>
std::uint64_t use_until_calm(Pool& pool, const backend& b, lendpool::thread_pool* tasks) {
  std::uint64_t loans = 0;
  for (int key = 0; b.stormy.load(std::memory_order_relaxed);) {
    lease loan;
    if constexpr (keyed<Pool>) {
      if (roll(64) == 0) key = static_cast<int>(roll(key_count));
      loan = borrow(pool, tasks, key);
      expect(!loan || loan->key == key, "a caller got another key's object");
    } else {
      loan = borrow(pool, tasks);
    }
    if (!loan) continue;
    loan->enter();
    ++loan->loans, ++loans;
    const unsigned fate = roll(20'000);
    if (fate < 4) std::this_thread::yield();
    loan->leave();
    if (fate == 5) loan.discard();
    if (fate == 6) loan.report_broken();
    if (fate == 7) loan.report_suspect();
  }
  return loans;
}

/// Returns the loans that were made.
template <class Make>
std::uint64_t round(lendpool::thread_pool* tasks, Make make, int spare = 0) {
  // A round that hangs has missed a wake-up, or lost a slot.
  alarm(120);
  const int limit = static_cast<int>(most_objects) + spare;
  backend b{limit};
  std::atomic<std::uint64_t> loans{0};
  std::vector<lease> outliving;
  {
    auto pool = make(&b);
    std::vector<std::jthread> threads;
    threads.reserve(thread_count);
    for (int i = 0; i < thread_count; ++i) {
      threads.emplace_back([&, i] {
        loans += use_until_calm(pool, b, tasks);
        wait_for_one(pool, i % key_count).release();
      });
    }
    const auto end = std::chrono::steady_clock::now() + 400ms;
    while (std::chrono::steady_clock::now() < end) {
      std::this_thread::sleep_for(std::chrono::milliseconds{roll(20)});
      interfere(pool, b);
    }
    b.stormy = false;
    threads.clear();
    // Every lease has ended, so the allowance for those on a host that is down ends too.
    while (b.live > limit) std::this_thread::yield();
    b.limit = limit;

    pool.resize(most_objects);
    if constexpr (keyed<decltype(pool)>) {
      // One key can have every slot only if no other has a minimum.
      for (int key = 0; key < key_count; ++key) pool.set_key_limits(key, {});
    }
    while (outliving.size() < most_objects) outliving.push_back(wait_for_one(pool, 0));
    outliving.resize(roll(most_objects));
    if (tasks) tasks->wait_idle();
  }
  std::jthread{[&] { outliving.clear(); }}.join();
  expect(b.live == 0, "an object was never destroyed");
  expect(b.loans_of_destroyed == loans, "a borrower's write was lost");
  return loans;
}

std::uint64_t one_round_of_each(lendpool::thread_pool& tasks) {
  using lendpool::pool;
  const lendpool::timed_eviction brief{
      .idle_timeout = 20ms, .max_lifetime = 100ms, .max_uses = 50'000};
  const auto timeless = [](backend* b) {
    return pool{bare_factory{b}, settings(), lendpool::always_valid{}, lendpool::no_eviction{}};
  };
  const auto hooked = [](backend* b) {
    return pool{hooked_factory{{b}}, settings(), validator{b}};
  };
  const auto in_order = [&](backend* b) {
    lendpool::options o = settings();
    o.min_idle = 2;
    o.max_stuck = 2;
    return pool{hooked_factory{{b}}, o, validator{b}, brief, lendpool::fifo_storage{}};
  };
  const auto biased = [](backend* b) {
    return pool{bare_factory{b}, settings(), lendpool::always_valid{}, lendpool::no_eviction{},
                eagerly_biased_storage<7>{}};
  };
  const auto threadless = [&](backend* b) {
    return pool{hooked_factory{{b}}, settings(lendpool::threading::none), validator{b}, brief};
  };
  const auto two_hosts = [](backend* b) {
    return pool{lendpool::failover{std::vector{0, 1},
                                   hooked_factory{{b}},
                                   {.recheck_every = 20ms, .rebalance_every = 5ms}},
                settings(), validator{b}};
  };
  const auto by_key = [](backend* b) {
    return lendpool::make_keyed_pool<int>(hooked_factory{{b}}, settings(), {.max_size = 4},
                                          validator{b});
  };
  // Stuck hooks, and those on an endpoint that was left, may exceed max_size.
  return round(&tasks, timeless) + round(&tasks, hooked) + round(&tasks, in_order, 2) +
         round(nullptr, threadless) + round(&tasks, two_hosts, most_objects) +
         round(&tasks, by_key) + round(&tasks, biased);
}

}  // namespace
}  // namespace soak

int main(int argc, char** argv) {
  soak::expect(argc == 3, "usage: soak SECONDS LOANS");
  const std::chrono::seconds length{std::stoll(argv[1])};
  const std::uint64_t wanted = std::stoull(argv[2]);
  const auto start = std::chrono::steady_clock::now();

  lendpool::thread_pool tasks{{.core_threads = 2, .max_threads = 2}};
  std::uint64_t loans = soak::one_round_of_each(tasks);
  // Sanitizers have their own allocator, which mallinfo2 does not see, and their own leak check.
  const std::size_t heap_at_first = mallinfo2().uordblks;
  int pools = 7;
  for (; loans < wanted || std::chrono::steady_clock::now() - start < length; pools += 7) {
    loans += soak::one_round_of_each(tasks);
  }
  const std::size_t heap = mallinfo2().uordblks;
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  std::printf(
      "%llu loans from %d pools in %.0f s; heap %zu bytes after seven pools, %zu at the end\n",
      static_cast<unsigned long long>(loans), pools, took.count(), heap_at_first, heap);
  soak::expect(heap < heap_at_first + 128 * std::size_t{1024}, "the heap has grown");
}
