// Acquire and release on many shapes of work, beside a free list under a mutex.
#include <string>

#include "contenders.hpp"
#include "workloads.hpp"

namespace shapes {
namespace {

template <class Pool, class Workload>
bench::contender running(const char* name, const Workload& work) {
  return {name, [work] {
            Pool pool{work.objects};
            fill(pool, work.objects);
            return work(pool);
          }};
}

/// `target` is the least ratio to the mutex list.
template <class Workload>
void compare(bench::report& out, const std::string& name, const Workload& work, double target) {
  if (!out.wants(name)) return;
  const auto figures = bench::medians(
      out, {running<default_pool>("lendpool", work), running<mutex_list>("mutex list", work)});
  out.add(
      {name, "million loans/s", figures[0], {{bench::bound::at_least, target, {"mutex list"}}}});
  if (figures.size() < 2) return;
  out.add({name + ": worst wait", "ms", figures[1], {{bench::bound::at_most, 1, {"mutex list"}}}});
}

void rows(bench::report& out) {
  compare(out, "one at a time, 1 thread", batches{1, 1, 32}, 2);
  compare(out, "one at a time, 2 threads", batches{2, 1, 32}, 10);
  compare(out, "one at a time, 32 threads on 16 objects", batches{32, 1, 16}, 10);
  compare(out, "three at once, 1 thread", batches{1, 3, 32}, 2);
  compare(out, "three at once, 2 threads", batches{2, 3, 32}, 10);
  compare(out, "random lifetimes, 1 thread", random_lifetimes{1, 4096}, 1.5);
  compare(out, "random lifetimes, 2 threads", random_lifetimes{2, 4096}, 8);
  compare(out, "take 30,000, then return them", batches{1, 30'000, 30'000}, 1.4);
  compare(out, "a producer and a consumer", producer_and_consumer{256}, 2.5);
  compare(out, "64 threads on 4 objects, 1 us loans", oversubscribed{64, 4, 1us}, 0.8);
  compare(out, "64 threads on 4 objects, 10 us loans", oversubscribed{64, 4, 10us}, 0.8);
  compare(out, "64 threads on 4 objects, loans that yield", oversubscribed{64, 4, 0us, true}, 1.2);
  compare(out, "500 threads on 16 objects", batches{500, 1, 16}, 2.5);
}

}  // namespace
}  // namespace shapes

int main(int argc, char** argv) { return bench::run_suite("shapes", argc, argv, shapes::rows); }
