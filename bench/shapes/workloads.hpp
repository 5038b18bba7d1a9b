// The shapes of work. Each runs for a given time, and returns millions of loans a second. All but
// `from_empty` run on a pool whose objects exist.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <random>
#include <thread>
#include <vector>

#include "contenders.hpp"
#include "support/measure.hpp"

namespace shapes {

using namespace std::chrono_literals;
using steady = std::chrono::steady_clock;

/// Longer than the second after which a `pool` recalls its caches, so that the cost of that counts.
inline constexpr bench::seconds long_run = 1100ms;

/// Only a `pool` does anything on a timer, so the others have shorter runs.
template <class Pool>
inline constexpr bench::seconds run_length = 400ms;
template <class T>
inline constexpr bench::seconds run_length<default_pool<T>> = long_run;

template <class Lease>
void use(Lease& loan) {
  ++loan->uses;
  bench::keep(loan->uses);
}

template <class Pool>
void fill(Pool& pool, std::size_t objects) {
  std::vector<typename Pool::lease> all(objects);
  for (auto& each : all) each = pool.acquire();
}

/// Each thread takes `held` objects, and then returns them all.
struct batches {
  std::size_t threads;
  std::size_t held;
  std::size_t objects;

  demand needs() const { return {objects, threads * held > objects}; }

  template <class Pool>
  std::vector<double> operator()(Pool& pool, bench::seconds length) const {
    const auto done = bench::run_threads(threads, length, [&](std::size_t, const auto& stop) {
      std::vector<typename Pool::lease> leases(held);
      std::uint64_t loans = 0;
      for (; !stop.load(std::memory_order_relaxed); loans += held) {
        for (auto& each : leases) use(each = pool.acquire());
        for (auto& each : leases) each = {};
      }
      return loans;
    });
    return {done.per_second() / 1e6};
  }
};

/// Builds a pool, takes `held` objects from it, returns them and destroys the pool.
struct from_empty {
  std::size_t held;

  demand needs() const { return {held}; }

  template <class Pool>
  std::vector<double> run(bench::seconds length) const {
    const auto done = bench::run_threads(1, length, [&](std::size_t, const auto& stop) {
      std::vector<typename Pool::lease> leases(held);
      std::uint64_t loans = 0;
      for (; !stop.load(std::memory_order_relaxed); loans += held) {
        Pool pool{needs()};
        for (auto& each : leases) use(each = pool.acquire());
        for (auto& each : leases) each = {};
      }
      return loans;
    });
    return {done.per_second() / 1e6};
  }
};

/// Each thread holds many objects. At each step it returns a random one, or fills a random gap.
struct random_lifetimes {
  std::size_t threads;
  std::size_t held;

  demand needs() const { return {threads * held}; }

  template <class Pool>
  std::vector<double> operator()(Pool& pool, bench::seconds length) const {
    const auto done = bench::run_threads(threads, length, [&](std::size_t n, const auto& stop) {
      std::vector<typename Pool::lease> leases(held);
      std::minstd_rand random{static_cast<unsigned>(n + 1)};
      std::vector<std::uint32_t> order(1 << 16);
      for (auto& place : order) place = static_cast<std::uint32_t>(random() % held);
      std::uint64_t loans = 0;
      while (!stop.load(std::memory_order_relaxed)) {
        for (const std::uint32_t place : order) {
          if (leases[place]) {
            leases[place] = {};
          } else {
            use(leases[place] = pool.acquire());
            ++loans;
          }
        }
      }
      return loans;
    });
    return {done.per_second() / 1e6};
  }
};

/// One thread acquires and another releases. The leases pass through a ring, one at a time.
struct producer_and_consumer {
  std::size_t ring_size;

  demand needs() const { return {2 * ring_size}; }

  template <class Pool>
  std::vector<double> operator()(Pool& pool, bench::seconds length) const {
    struct place {
      typename Pool::lease loan;
      std::atomic<bool> full{false};
    };
    std::vector<place> ring(ring_size);
    const auto done = bench::run_threads(2, length, [&](std::size_t n, const auto& stop) {
      const bool produces = n == 0;
      std::uint64_t steps = 0;
      for (std::size_t at = 0; !stop.load(std::memory_order_relaxed);) {
        place& next = ring[at];
        if (next.full.load(std::memory_order_acquire) == produces) continue;
        produces ? use(next.loan = pool.acquire()) : void(next.loan = {});
        next.full.store(produces, std::memory_order_release);
        at = at + 1 == ring_size ? 0 : at + 1;
        ++steps;
      }
      return produces ? 0 : steps;
    });
    return {done.per_second() / 1e6};
  }
};

/// More threads than objects. A loan computes for `work`, or yields the processor. It also returns
/// the longest wait, in milliseconds. That grows with the time, so every contender has a long run.
struct oversubscribed {
  std::size_t threads;
  std::size_t objects;
  std::chrono::nanoseconds work;
  bool yields = false;

  demand needs() const { return {objects, true}; }

  template <class Pool>
  std::vector<double> operator()(Pool& pool, bench::seconds /*length*/) const {
    std::vector<steady::duration> worst(threads);
    const auto done = bench::run_threads(threads, long_run, [&](std::size_t n, const auto& stop) {
      std::uint64_t loans = 0;
      steady::duration longest{};
      for (; !stop.load(std::memory_order_relaxed); ++loans) {
        const auto asked = steady::now();
        auto loan = pool.acquire();
        const auto got = steady::now();
        longest = std::max(longest, got - asked);
        use(loan);
        if (yields) std::this_thread::yield();
        while (steady::now() - got < work) {
        }
      }
      worst[n] = longest;
      return loans;
    });
    const std::chrono::duration<double, std::milli> wait = *std::ranges::max_element(worst);
    return {done.per_second() / 1e6, wait.count()};
  }
};

/// Measures the work once, on a new pool.
template <class Pool, class Workload>
std::vector<double> measure(const Workload& work) {
  Pool pool{work.needs()};
  fill(pool, work.needs().objects);
  return work(pool, run_length<Pool>);
}

template <class Pool>
std::vector<double> measure(const from_empty& work) {
  return work.run<Pool>(run_length<Pool>);
}

inline constexpr batches one_at_a_time{1, 1, 32};

}  // namespace shapes
