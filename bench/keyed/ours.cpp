// The lendpool contender. Every setting but the caps is the default.
#include <atomic>
#include <thread>

#include <lendpool/keyed_pool.hpp>

#include "churn.hpp"
#include "workload.hpp"

namespace bench {
namespace {

struct objects {
  object create(const std::string& /*key*/) const { return {}; }
};

class ours {
 public:
  explicit ours(const workload& w)
      : pool_{objects{}, {.max_size = w.keys * w.threads}, {.max_size = w.threads}} {}

  lendpool::lease<object> acquire(std::string_view key) { return pool_.acquire(key); }
  /// The lease's destructor returns the object.
  void release(lendpool::lease<object>& /*loan*/) {}

 private:
  lendpool::keyed_pool<std::string, objects> pool_;
};

void sleep_ms(std::uint64_t ms) { std::this_thread::sleep_for(std::chrono::milliseconds{ms}); }

}  // namespace

contender keyed_lendpool(const workload& w) { return enter<ours>("lendpool", w); }

double lendpool_creates(const churn& work) {
  auto pool = lendpool::make_keyed_pool<std::uint64_t>(
      [&](std::uint64_t /*key*/) { return sleep_ms(work.create_ms), object{}; },
      {.max_size = work.cap});
  for (std::uint64_t i = 0; i < 2 * work.stale_keys; ++i) pool.acquire(i / 2).release();

  std::atomic<std::uint64_t> loans{0};
  run_threads(work.threads, seconds{}, [&](std::size_t thread, const auto& /*stop*/) {
    std::uint64_t random = thread;
    for (std::uint64_t i = 0; i < work.loans_per_thread; ++i) {
      const std::uint64_t first = work.stale_keys + loans++ / work.loans_per_key_change;
      auto loan = pool.acquire(first + next_below(work.live_keys, random));
      sleep_ms(work.loan_ms);
      loan.release();
      sleep_ms(work.pause_ms);
    }
    return work.loans_per_thread;
  });
  return static_cast<double>(pool.stats().created);
}

}  // namespace bench
