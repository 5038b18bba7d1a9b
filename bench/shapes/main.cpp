// Acquire and release on many shapes of work, beside a free list under a mutex.
#include <malloc.h>

#include <algorithm>
#include <memory_resource>
#include <stdexcept>
#include <string>
#include <vector>

#include <lendpool/policy/biased_storage.hpp>

#include "contenders.hpp"
#include "library.hpp"
#include "support/process.hpp"
#include "workloads.hpp"

namespace shapes {
namespace {

using bench::bound;
using bench::target;

constexpr const char* million_loans = "million loans/s";

// The contenders that targets name. The two storages are those of an `object_pool`.
constexpr const char* pool = "pool";
constexpr const char* objects = "object_pool";
constexpr const char* biased = "biased_storage";
constexpr const char* single = "single_thread_storage";
constexpr const char* list = "mutex list";
constexpr const char* heap = "new and delete";
constexpr const char* shared_pmr = "pmr synchronized";

using single_thread_pool = object_pool<lendpool::single_thread_storage>;

target times(double ratio, const char* subject, const char* peer = list) {
  return {bound::at_least, ratio, {peer}, subject};
}

template <class Pool, class Workload>
bench::contender running(const char* name, const Workload& work) {
  return {name, [work] { return measure<Pool>(work); }};
}

/// Which contenders can do a row's work. Each of these includes those before it.
enum class entrants {
  with_limit,     ///< Callers must wait for one another's objects.
  without_limit,  ///< There are enough objects, so allocators can do the work too.
  on_one_thread,
};

/// Besides `targets`, each row asks `object_pool` to be at least as fast as `pool`.
template <class Workload>
void compare(bench::report& out, const std::string& name, const Workload& work, entrants who,
             std::vector<target> targets) {
  if (!out.wants(name)) return;
  std::vector all{running<default_pool<>>(pool, work), running<object_pool<>>(objects, work),
                  running<object_pool<lendpool::biased_storage>>(biased, work),
                  running<mutex_list<>>(list, work)};
  if (who >= entrants::without_limit) {
    using resource = std::pmr::synchronized_pool_resource;
    all.push_back(running<new_and_delete<>>(heap, work));
    all.push_back(running<pmr_pool<resource>>(shared_pmr, work));
  }
  if (who >= entrants::on_one_thread) {
    using resource = std::pmr::unsynchronized_pool_resource;
    all.push_back(running<pmr_pool<resource>>("pmr unsynchronized", work));
    all.push_back(running<single_thread_pool>(single, work));
  }
  targets.push_back(times(1, objects, pool));
  const auto figures = bench::medians(out, all);
  out.add({name, million_loans, figures[0], targets});
  if (figures.size() < 2) return;
  out.add({name + ": worst wait",
           "ms",
           figures[1],
           {{bound::at_most, 1, {list}, pool}, {bound::at_most, 1, {list}, objects}}});
}

void shape_rows(bench::report& out) {
  using enum entrants;
  const target twice_the_heap = times(2, single, heap);
  compare(out, "one at a time, 1 thread", one_at_a_time, on_one_thread,
          {times(2, pool), times(3.5, biased), twice_the_heap});
  compare(out, "one at a time, 2 threads", batches{2, 1, 32}, without_limit,
          {times(10, pool), times(18, biased)});
  compare(out, "one at a time, 32 threads on 16 objects", batches{32, 1, 16}, with_limit,
          {times(10, pool)});
  compare(out, "three at once, 1 thread", batches{1, 3, 32}, on_one_thread,
          {times(2, pool), times(3.5, biased)});
  compare(out, "three at once, 2 threads", batches{2, 3, 32}, without_limit,
          {times(10, pool), times(18, biased)});
  compare(out, "random lifetimes, 1 thread", random_lifetimes{1, 4096}, on_one_thread,
          {times(1.5, pool), twice_the_heap});
  compare(out, "random lifetimes, 2 threads", random_lifetimes{2, 4096}, without_limit,
          {times(8, pool)});
  compare(out, "a frame's worth of 1,000", batches{1, 1000, 1000}, on_one_thread,
          {times(1.4, objects), twice_the_heap});
  compare(out, "take 30,000, then return them", batches{1, 30'000, 30'000}, on_one_thread,
          {times(1.4, pool)});
  compare(out, "a producer and a consumer", producer_and_consumer{256}, without_limit,
          {times(2.5, pool)});
  compare(out, "64 threads on 4 objects, 1 us loans", oversubscribed{64, 4, 1us}, with_limit,
          {times(0.8, pool)});
  compare(out, "64 threads on 4 objects, 10 us loans", oversubscribed{64, 4, 10us}, with_limit,
          {times(0.8, pool)});
  compare(out, "64 threads on 4 objects, loans that yield", oversubscribed{64, 4, 0us, true},
          with_limit, {times(1.2, pool)});
  compare(out, "500 threads on 16 objects", batches{500, 1, 16}, with_limit, {times(2.5, pool)});
  compare(out, "8 threads on 1 object", batches{8, 1, 1}, with_limit, {});
  compare(out, "filling 10,000 from empty", from_empty{10'000}, on_one_thread, {times(1, objects)});
  compare(out, "construct, one loan, destroy", from_empty{1}, on_one_thread, {times(0.5, objects)});
}

bench::contender standard_only(const char* kind) {
  return {kind, [kind] {
            bench::process program{{BENCH_STANDARD_ONLY, kind}};
            std::vector<double> rate = program.read_figures();
            program.finish();
            return rate;
          }};
}

/// One object at a time, on one thread, in other builds and with another object.
void variant_rows(bench::report& out) {
  const auto row = [&](const char* name, const std::vector<bench::contender>& all,
                       const std::vector<target>& targets) {
    if (out.wants(name)) out.add({name, million_loans, bench::medians(out, all)[0], targets});
  };
  const bench::contender plain = running<mutex_list<>>(list, one_at_a_time);
  const bench::contender in_program = running<default_pool<>>("pool in the program", one_at_a_time);
  row("in a shared library, 1 thread",
      {{pool, pool_in_library}, {objects, object_pool_in_library}, in_program, plain},
      {times(0.85, pool, in_program.name.c_str()), times(1, objects, pool)});
  row("LENDPOOL_STANDARD_ONLY, 1 thread",
      {standard_only(pool), standard_only(objects), plain,
       running<new_and_delete<>>(heap, one_at_a_time),
       running<pmr_pool<std::pmr::synchronized_pool_resource>>(shared_pmr, one_at_a_time)},
      {times(2, objects)});
  row("a 64 kB buffer that is zeroed when made",
      {running<default_pool<large_buffer>>(pool, one_at_a_time),
       running<object_pool<lendpool::affine_storage, large_buffer>>(objects, one_at_a_time),
       running<mutex_list<large_buffer>>(list, one_at_a_time),
       running<new_and_delete<large_buffer>>(heap, one_at_a_time)},
      {});
}

double heap_in_use() {
  const struct mallinfo2 now = mallinfo2();
  return static_cast<double>(now.uordblks + now.hblkhd);
}

/// The heap that a full pool takes for each object, beyond the object. The object is small, so that
/// the padding after it counts against the pool.
template <class Pool>
double overhead(std::size_t count) {
  std::vector<typename Pool::lease> leases(count);
  const double before = heap_in_use();
  Pool full{demand{count}};
  for (auto& each : leases) each = full.acquire();
  const double leased = heap_in_use();
  leases.clear();
  const double each = (std::max(leased, heap_in_use()) - before) / static_cast<double>(count);
  if (each < sizeof(item)) throw std::runtime_error("mallinfo2 does not see the pool's memory");
  return each - sizeof(item);
}

void memory_row(bench::report& out, const char* name, std::size_t count) {
  if (!out.wants(name)) return;
  out.add({name,
           "heap bytes for each, beyond an 8-byte object",
           {{pool, overhead<default_pool<>>(count)},
            {objects, overhead<object_pool<>>(count)},
            {single, overhead<single_thread_pool>(count)}},
           {{bound::at_most, 192, {}, pool}, {bound::at_most, 64, {}, single}}});
}

void rows(bench::report& out) {
  shape_rows(out);
  variant_rows(out);
  memory_row(out, "memory of 1,000 objects", 1000);
  memory_row(out, "memory of 100,000 objects", 100'000);
}

}  // namespace
}  // namespace shapes

int main(int argc, char** argv) { return bench::run_suite("shapes", argc, argv, shapes::rows); }
