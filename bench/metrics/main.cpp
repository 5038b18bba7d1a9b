// What metrics cost a borrower, and how long a scrape takes.
#include <atomic>
#include <deque>
#include <functional>
#include <lendpool/keyed_pool.hpp>
#include <lendpool/pool.hpp>
#include <lendpool/prometheus.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "support/measure.hpp"

namespace {

using namespace std::chrono_literals;
using bench::bound;

struct alignas(64) object {
  std::uint64_t uses = 0;
};
struct factory {
  object create() const { return {}; }
  object create(int /*key*/) const { return {}; }
};
using plain_pool = lendpool::pool<factory>;

void fill(plain_pool& pool, std::size_t objects) {
  std::vector<lendpool::lease<object>> loans;
  while (loans.size() < objects) loans.push_back(pool.acquire());
}

enum class watched { no, registered, histograms };

double nanoseconds_a_cycle(std::size_t threads, std::size_t objects, watched how) {
  plain_pool pool{{}, {.name = "p", .max_size = objects}};
  fill(pool, objects);
  lendpool::registry pools{{.histograms = how == watched::histograms}};
  if (how != watched::no) pools.add(pool);
  const bench::tally done =
      bench::run_threads(threads, 400ms, [&](std::size_t, const std::atomic<bool>& stop) {
        std::uint64_t cycles = 0;
        for (; !stop.load(std::memory_order_relaxed); ++cycles) {
          const auto loan = pool.acquire();
          ++loan->uses;
          bench::keep(*loan);
        }
        return cycles;
      });
  if (how == watched::histograms && pools.snapshot().pools.at(0).times.value().hold.count() == 0) {
    throw std::runtime_error("the histograms recorded nothing");
  }
  return 1e9 / done.per_second();
}

void cycles(bench::report& out, const std::string& name, std::size_t threads, std::size_t objects) {
  if (!out.wants(name)) return;
  const auto contender = [&](const char* called, watched how) {
    return bench::contender{
        called, [=] { return std::vector{nanoseconds_a_cycle(threads, objects, how)}; }};
  };
  const auto figures = bench::medians(out, {contender("histograms on", watched::histograms),
                                            contender("in a registry", watched::registered),
                                            contender("no registry", watched::no)});
  out.add(
      {name, "ns a cycle", figures[0], {{bound::at_most, 1.5, {"no registry"}, "histograms on"}}});
}

double milliseconds_a_scrape(const lendpool::registry& pools) {
  std::ostringstream text;
  return 1e3 * bench::time_of([&] { lendpool::write_prometheus(text, pools); }).count();
}

void many_pools(bench::report& out) {
  const std::string name = "scrape 1,000 pools of 10 objects into a string";
  if (!out.wants(name)) return;
  const auto contender = [](const char* called, bool histograms) {
    const auto run = [histograms] {
      lendpool::registry pools{{.histograms = histograms}};
      std::deque<plain_pool> all;
      while (all.size() < 1000) {
        pools.add(all.emplace_back(factory{},
                                   lendpool::options{.name = "tenant-" + std::to_string(all.size()),
                                                     .threading = lendpool::threading::none}));
        fill(all.back(), 10);
      }
      return std::vector{milliseconds_a_scrape(pools)};
    };
    return bench::contender{called, run};
  };
  const auto figures =
      bench::medians(out, {contender("histograms on", true), contender("histograms off", false)});
  out.add({name, "ms", figures[0], {{bound::at_most, 50, {}, "histograms on"}}});
}

/// The borrower's storage takes the pool's lock for every loan.
void many_keys(bench::report& out) {
  const std::string name = "a borrower beside a reader of 10,000 keys";
  if (!out.wants(name)) return;
  lendpool::keyed_pool<int, factory, lendpool::always_valid, lendpool::no_eviction,
                       lendpool::lifo_storage>
      pool{{}, {.name = "p", .max_size = 10'000, .threading = lendpool::threading::none}};
  for (int key = 0; key < 10'000; ++key) pool.acquire(key).release();
  lendpool::registry pools;
  pools.add(pool);

  const auto beside = [&](const std::function<void()>& read) {
    std::atomic<bool> reading = false;
    std::atomic<double> longest = 0;
    std::vector<double> stalls;
    std::vector<double> readings;
    bench::run_threads(2, 500ms, [&](std::size_t thread, const std::atomic<bool>& stop) {
      while (!stop && thread == 0) {
        const double took = bench::time_of([&] { pool.acquire(0).release(); }).count();
        if (reading && took > longest) longest = took;
      }
      while (!stop) {
        longest = 0;
        reading = true;
        readings.push_back(1e6 * bench::time_of(read).count());
        std::this_thread::sleep_for(2ms);
        reading = false;
        stalls.push_back(1e6 * longest);
      }
      return std::uint64_t{0};
    });
    return std::vector{bench::median(stalls), bench::median(readings)};
  };
  const auto figures = bench::medians(
      out, {{"a scrape", [&] { return beside([&] { milliseconds_a_scrape(pools); }); }},
            {"stats()", [&] { return beside([&] { pool.stats(); }); }},
            {"10 ms of sleep", [&] { return beside([] { std::this_thread::sleep_for(10ms); }); }}});
  out.add({name + ": its longest loan in a reading", "us", figures[0]});
  out.add({name + ": the reading", "us", figures[1]});
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_suite("metrics", argc, argv, [](bench::report& out) {
    cycles(out, "one thread, 32 objects", 1, 32);
    cycles(out, "two threads, 32 objects", 2, 32);
    cycles(out, "32 threads, 16 objects", 32, 16);
    many_pools(out);
    many_keys(out);
  });
}
