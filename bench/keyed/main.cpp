// The rows for keyed pools, and their peers.
#include <functional>
#include <mutex>
#include <unordered_map>

#include "churn.hpp"
#include "support/process.hpp"
#include "workload.hpp"

namespace bench {
namespace {

constexpr const char* map_name = "mutex and map of free lists";
constexpr const char* java_name = "GenericKeyedObjectPool";

/// At its fastest: no caps, no waiting, lookup by a view, and no second lookup on release.
class map_of_lists {
  using free_list = std::vector<std::unique_ptr<object>>;

 public:
  struct loan {
    std::unique_ptr<object> held;
    free_list* home;
    object* operator->() const { return held.get(); }
    object& operator*() const { return *held; }
  };

  explicit map_of_lists(const workload& w) : lists_(2 * w.keys) {}

  loan acquire(std::string_view key) {
    const std::lock_guard lock{mutex_};
    auto found = lists_.find(key);
    if (found == lists_.end()) found = lists_.emplace(key, free_list{}).first;
    free_list& list = found->second;
    if (list.empty()) return {std::make_unique<object>(), &list};
    loan taken{std::move(list.back()), &list};
    list.pop_back();
    return taken;
  }

  void release(loan& l) {
    const std::lock_guard lock{mutex_};
    l.home->push_back(std::move(l.held));
  }

 private:
  struct by_view : std::hash<std::string_view> {
    using is_transparent = void;
  };

  std::mutex mutex_;
  std::unordered_map<std::string, free_list, by_view, std::equal_to<>> lists_;
};

contender java_peer(const workload& w) {
  const auto jvm = std::make_shared<process>(java_command(
      BENCH_CLASSPATH, {"KeyedPeer", std::to_string(w.keys), std::to_string(w.threads)}));
  jvm->read_line();  // It has warmed up.
  return {java_name, [jvm, length = w.length] {
            jvm->send(std::to_string(length.count()));
            return jvm->read_figures();
          }};
}

void keyed_row(report& out, const workload& w) {
  const bool has_targets = w.threads == 2;
  const std::string name =
      std::to_string(w.keys) + " string keys, " + (has_targets ? "two threads" : "one thread");
  if (!out.wants(name)) return;
  std::vector all{keyed_lendpool(w), enter<map_of_lists>(map_name, w)};
  if (out.with_java()) all.push_back(java_peer(w));
  row measured{name, "million cycles/s", medians(out, all)[0]};
  if (has_targets) {
    measured.targets = {{bound::at_least, 3, {map_name}}, {bound::at_least, 10, {java_name}}};
  } else if (w.keys > 16) {
    measured.targets = {{bound::at_least, 1.2, {map_name}}};
  }
  out.add(measured);
}

std::vector<double> java_creates(const churn& c) {
  std::vector<std::string> words{"KeyedChurnPeer"};
  for (const std::uint64_t number :
       {c.cap, c.stale_keys, c.live_keys, c.loans_per_key_change, c.threads, c.loans_per_thread,
        c.create_ms, c.loan_ms, c.pause_ms}) {
    words.push_back(std::to_string(number));
  }
  process jvm{java_command(BENCH_CLASSPATH, words)};
  std::vector<double> creates = jvm.read_figures();
  jvm.finish();
  return creates;
}

void churn_row(report& out, const churn& c) {
  if (!out.wants(c.name)) return;
  std::vector<contender> all{{"lendpool", [&] { return std::vector{lendpool_creates(c)}; }}};
  if (out.with_java()) all.push_back({java_name, [&] { return java_creates(c); }});
  out.add({c.name, "creates", medians(out, all)[0], {{bound::at_most, 1.2, {java_name}}}});
}

void rows(report& out) {
  for (const std::size_t threads : {2U, 1U}) {
    for (const std::size_t keys : {16U, 10'000U}) keyed_row(out, {keys, threads});
  }
  constexpr std::uint64_t no_change = 1'000'000'000;
  for (const churn& c : {
           churn{"churn: 2 live keys beside 7 stale ones", 8, 7, 2, no_change, 1, 1000, 0, 0, 0},
           churn{"churn: 6 tenants under a cap of 8", 8, 0, 6, no_change, 6, 200, 20, 1, 5},
           churn{"churn: 20 changing keys, slow creates", 32, 0, 20, 25, 4, 500, 5, 1, 0},
           churn{"churn: 50 changing keys, at full speed", 64, 0, 50, 100, 1, 100'000, 0, 0, 0},
       }) {
    churn_row(out, c);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_suite("keyed", argc, argv, bench::rows); }
