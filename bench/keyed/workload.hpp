// The loop that every C++ contender runs. A contender is a class with:
//   explicit Pool(const workload&);
//   loan acquire(std::string_view key);    a loan acts as a pointer
//   void release(loan&);                   called just before the loan is destroyed
#pragma once

#include <cstdint>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "support/measure.hpp"

namespace bench {

/// Each key has an object for each thread, so nobody waits. Threads pick keys at random.
struct workload {
  std::size_t keys = 16;
  std::size_t threads = 2;
  seconds length{0.4};
};

/// It fills a cache line, so that no peer suffers from false sharing.
struct alignas(64) object {
  std::uint64_t uses = 0;
  /// The sum of the numbers of the keys that it was borrowed under.
  std::uint64_t asked_as = 0;
};

/// Steps a random generator that the Java peers have too.
inline std::uint64_t next_below(std::uint64_t limit, std::uint64_t& random) {
  random = random * 6364136223846793005 + 1442695040888963407;
  return (random >> 32) * limit >> 32;
}

contender keyed_lendpool(const workload& w);

template <class Pool>
class arena {
 public:
  explicit arena(const workload& w) : work_(w), pool_(w) {
    for (std::size_t i = 0; i < w.keys; ++i) {
      keys_.push_back("shard-" + std::to_string(100'000 + i) + ".example.net:443");
    }
    collect_uses();
  }

  /// Million cycles a second.
  double run(seconds length) {
    const tally done = run_threads(work_.threads, length, [&](std::size_t thread, auto& stop) {
      const std::vector<std::string_view> keys(keys_.begin(), keys_.end());
      std::uint64_t random = thread;
      std::uint64_t cycles = 0;
      for (; !stop.load(std::memory_order_relaxed); ++cycles) {
        const std::size_t key = next_below(keys.size(), random);
        auto loan = pool_.acquire(keys[key]);
        ++loan->uses;
        loan->asked_as += key;
        keep(*loan);
        pool_.release(loan);
      }
      return cycles;
    });
    if (collect_uses() != std::reduce(done.operations.begin(), done.operations.end())) {
      throw std::runtime_error("the objects did not see every use");
    }
    return done.per_second() / 1e6;
  }

 private:
  /// Holds all of each key's objects at once, which fills the pool.
  std::uint64_t collect_uses() {
    std::uint64_t uses = 0;
    for (std::size_t key = 0; key < keys_.size(); ++key) {
      std::vector<decltype(pool_.acquire(""))> loans;
      while (loans.size() < work_.threads) loans.push_back(pool_.acquire(keys_[key]));
      for (auto& loan : loans) {
        const object seen = std::exchange(*loan, {});
        if (seen.asked_as != seen.uses * key) throw std::runtime_error("keys shared an object");
        uses += seen.uses;
        pool_.release(loan);
      }
    }
    return uses;
  }

  const workload work_;
  Pool pool_;
  std::vector<std::string> keys_;
};

/// The pool is filled once, and each run follows a short untimed one.
template <class Pool>
contender enter(std::string name, const workload& w) {
  return {std::move(name), [filled = std::make_shared<arena<Pool>>(w), length = w.length] {
            filled->run(length / 10);
            return std::vector{filled->run(length)};
          }};
}

}  // namespace bench
