// Acquire and release beside other libraries' pools. bench/shapes has the other shapes of work.
#include <memory>
#include <string>
#include <vector>

#include "contenders.hpp"
#include "support/process.hpp"

namespace bench {
namespace {

constexpr const char* million_cycles = "million cycles/s";
constexpr const char* hikari = "HikariCP";

std::vector<std::string> names_of(const std::vector<contender>& all) {
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const contender& one : all) names.push_back(one.name);
  return names;
}

contender java_peer(const std::string& name, const workload& w) {
  const auto jvm = std::make_shared<process>(java_command(
      BENCH_CLASSPATH, {"PoolPeer", name, w.pattern == pattern::overload ? "overload" : "cycle",
                        std::to_string(w.threads), std::to_string(w.objects)}));
  const auto run_for = [jvm](seconds length) {
    jvm->send(std::to_string(length.count()));
    return jvm->read_figures();
  };
  // Several runs, so that the JIT compiler has also seen threads start and loops end.
  for (int warm_up = 0; warm_up < 6; ++warm_up) run_for(seconds{0.3});
  return {name, [run_for, length = w.length] {
            run_for(length / 10);
            return run_for(length);
          }};
}

/// lendpool's pools, the C++ peers and the Java pools.
std::vector<contender> all_pools(const report& out, const workload& w) {
  std::vector<contender> peers = cpp_peers(w);
  peers.insert(peers.begin(), {default_lendpool(w), hooked_lendpool(w), object_lendpool(w)});
  if (out.with_java()) {
    peers.push_back(java_peer(hikari, w));
    peers.push_back(java_peer("commons-pool2", w));
    if (w.pattern == pattern::overload) peers.push_back(java_peer("commons-pool2, fair", w));
  }
  return peers;
}

void cycle_row(report& out, const std::string& name, const workload& w, double times_hikari) {
  if (!out.wants(name)) return;
  out.add({name,
           million_cycles,
           medians(out, all_pools(out, w))[rate],
           {{bound::at_least, times_hikari, {hikari}, with_hooks}}});
}

void floor_row(report& out) {
  const std::string name = "no eviction and no validator";
  if (!out.wants(name)) return;
  const contender swaps = two_swaps({});
  std::vector<figure> figures = medians(out, {timeless_lendpool({}), swaps})[rate];
  for (figure& f : figures) f.value = 1e3 / f.value;
  out.add({name, "ns a cycle", figures, {{bound::at_most, 1.2, {swaps.name}}}});
}

void overload_rows(report& out) {
  const std::string work = "overload by 64 threads on 8 objects, ";
  const std::string wait = work + "worst wait";
  const std::string speed = work + "throughput";
  const std::string share = work + "least-served thread";
  if (!out.wants(wait) && !out.wants(speed) && !out.wants(share)) return;
  const workload w{pattern::overload, 64, 8, seconds{1}};
  auto figures = medians(out, all_pools(out, w));
  for (figure& f : figures[rate]) f.value *= 1e6;
  const row rows[]{{wait,
                    "ms",
                    figures[worst_wait_ms],
                    {{bound::at_most, 0.05, {hikari}, with_hooks},
                     {bound::at_most, 0.05, {hikari}, "object_pool"}}},
                   {speed,
                    "cycles/s",
                    figures[rate],
                    {{bound::at_least, 0.93, {hikari}, with_hooks},
                     {bound::at_least, 1, {"lendpool"}, "object_pool"}}},
                   {share,
                    "share of the most-served",
                    figures[least_over_most_served],
                    {{bound::at_least, 0.9}, {bound::at_least, 0.9, {}, "object_pool"}}}};
  for (const row& r : rows) {
    if (out.wants(r.name)) out.add(r);
  }
}

/// Default lendpool beside the C++ peers. The target is against `rivals`, or else all of them.
void cpp_row(report& out, const std::string& name, const workload& w, double times,
             std::vector<std::string> rivals = {}) {
  if (!out.wants(name)) return;
  auto all = cpp_peers(w);
  if (rivals.empty()) rivals = names_of(all);
  all.insert(all.begin(), {default_lendpool(w), object_lendpool(w)});
  out.add({name, million_cycles, medians(out, all)[rate], {{bound::at_least, times, rivals}}});
}

void storage_rows(report& out, const std::string& threads, const workload& w) {
  for (const auto& [storage, pool, object_pool] : ordered_lendpools(w)) {
    const std::string name = storage + (", " + threads);
    if (!out.wants(name)) continue;
    const contender poco = poco_peer(w);
    out.add({name,
             million_cycles,
             medians(out, {pool, object_pool, mutex_peer(w), poco})[rate],
             {{bound::at_least, 1, {poco.name}, pool.name},
              {bound::at_least, 1, {pool.name}, object_pool.name}}});
  }
}

void rows(report& out) {
  cycle_row(out, "one thread, 32 objects", {}, 4);
  cycle_row(out, "two threads, 32 objects", {.threads = 2}, 6);
  cycle_row(out, "32 threads, 16 objects", {.threads = 32, .objects = 16}, 6);
  floor_row(out);
  overload_rows(out);
  for (const std::size_t count : {8U, 1'000U, 100'000U}) {
    cpp_row(out, "take " + std::to_string(count) + ", then return them",
            {.pattern = pattern::batch, .objects = count}, 1, {"mutex list"});
  }
  cpp_row(out, "four pools in turn", {.pattern = pattern::four_pools}, 1.5);
  cpp_row(out, "release on another thread", {pattern::hand_over, 2, 128}, 1.5);
  storage_rows(out, "1 thread", {});
  storage_rows(out, "2 threads", {.threads = 2});
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_suite("pool", argc, argv, bench::rows); }
