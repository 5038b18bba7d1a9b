#include "measure.hpp"

#include <algorithm>
#include <latch>
#include <numeric>
#include <thread>

namespace bench {

using std::chrono::steady_clock;

seconds time_of(const std::function<void()>& work) {
  const auto start = steady_clock::now();
  work();
  return steady_clock::now() - start;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

std::vector<std::vector<figure>> medians(const report& out, const std::vector<contender>& all) {
  std::vector<std::vector<std::vector<double>>> runs(all.size());
  for (int round = out.quick() ? 1 : 3; round > 0; --round) {
    for (std::size_t who = 0; who < all.size(); ++who) runs[who].push_back(all[who].run());
  }
  std::vector<std::vector<figure>> figures(runs.at(0).at(0).size());
  for (std::size_t quantity = 0; quantity < figures.size(); ++quantity) {
    for (std::size_t who = 0; who < all.size(); ++who) {
      std::vector<double> values;
      for (const auto& run : runs[who]) values.push_back(run.at(quantity));
      figures[quantity].push_back({all[who].name, median(values)});
    }
  }
  return figures;
}

double tally::per_second() const {
  return std::accumulate(operations.begin(), operations.end(), 0.0) / elapsed.count();
}

tally run_threads(std::size_t threads, seconds length, const worker& work) {
  struct alignas(128) {
    std::atomic<bool> flag{false};
  } stop;
  std::latch ready{static_cast<std::ptrdiff_t>(threads)};
  std::latch go{1};
  tally result{std::vector<std::uint64_t>(threads)};
  std::vector<steady_clock::time_point> ends(threads);
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (std::size_t thread = 0; thread < threads; ++thread) {
    running.emplace_back([&, thread] {
      ready.count_down();
      go.wait();
      result.operations[thread] = work(thread, stop.flag);
      ends[thread] = steady_clock::now();
    });
  }
  ready.wait();
  const auto start = steady_clock::now();
  go.count_down();
  std::this_thread::sleep_until(start + length);
  stop.flag = true;
  running.clear();
  result.elapsed = *std::max_element(ends.begin(), ends.end()) - start;
  return result;
}

}  // namespace bench
