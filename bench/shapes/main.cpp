// Acquire and release on many shapes of work, beside a free list under a mutex.
#include <memory_resource>
#include <string>
#include <vector>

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

template <class Pool>
bench::contender running(const char* name, const from_empty& work) {
  return {name, [work] { return work.run<Pool>(); }};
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

/// `object_pool` beside the other ways to get a small object. `target` is the least ratio to the
/// mutex list. With `alone`, the ways that serve only one thread run too.
template <class Workload>
void compare_objects(bench::report& out, const std::string& shape, const Workload& work,
                     double target, bool alone) {
  const std::string name = "object_pool: " + shape;
  if (!out.wants(name)) return;
  std::vector all{
      running<unlimited_pool<>>("lendpool", work), running<mutex_list>("mutex list", work),
      running<new_and_delete>("new and delete", work),
      running<pmr_pool<std::pmr::synchronized_pool_resource>>("pmr synchronized", work)};
  std::vector<bench::target> targets{{bench::bound::at_least, target, {"mutex list"}}};
  if (alone) {
    all.push_back(
        running<unlimited_pool<lendpool::single_thread_storage>>("single_thread_storage", work));
    all.push_back(
        running<pmr_pool<std::pmr::unsynchronized_pool_resource>>("pmr unsynchronized", work));
    targets.push_back({bench::bound::at_least, 2, {"new and delete"}, "single_thread_storage"});
  }
  out.add({name, "million loans/s", bench::medians(out, all)[0], targets});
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

  compare_objects(out, "one at a time, 1 thread", batches{1, 1, 32}, 2, true);
  compare_objects(out, "one at a time, 2 threads", batches{2, 1, 32}, 10, false);
  compare_objects(out, "a frame's worth of 1,000", batches{1, 1000, 1000}, 1.4, true);
  compare_objects(out, "random lifetimes, 1 thread", random_lifetimes{1, 4096}, 1.5, true);
  compare_objects(out, "filling 10,000 from empty", from_empty{10'000}, 1, false);
  compare_objects(out, "construct, one loan, destroy", from_empty{1}, 0.5, false);
}

}  // namespace
}  // namespace shapes

int main(int argc, char** argv) { return bench::run_suite("shapes", argc, argv, shapes::rows); }
