// How pools behave when PostgreSQL stops, restarts, goes silent, or is slow to connect to.
#include <future>
#include <iostream>
#include <map>

#include "scenarios.hpp"
#include "servers/packet_filter.hpp"

namespace recovery {
namespace {

using bench::bound;
using scenario = std::vector<double> (*)(client&);
using table = std::vector<std::vector<bench::figure>>;

const std::string probing = "lendpool, probe_after 0";
const std::vector<std::string> default_peers{"HikariCP", "DBCP2"};
const std::vector<std::string> all_peers{"HikariCP", "HikariCP, tuned", "DBCP2", "DBCP2, tuned"};

class suite {
 public:
  explicit suite(bench::report& out) : out_(out) {}

  void outage_rows() {
    const std::string name = "10 s outage";
    if (!out_.wants(name)) return;
    const table f = with_peers_once(outage, outage_watched, default_peers);
    add(name + ": server ready to first success", "s", f[0], 0.25);
    add(name + ": connect attempts", "attempts", f[1], 100);
  }

  void restart_rows() {
    const std::string name = "restart while idle";
    if (!out_.wants(name)) return;
    const table f = in_turn(restart_while_idle, {"lendpool", probing});
    const std::string unit = "dead connections given to 8 callers in turn";
    const bench::target none_when_probing{bound::at_most, 0, {}, probing};
    out_.add({name + ": just after use", unit, f[0], {{bound::at_most, 1}, none_when_probing}});
    out_.add({name + ": 2 s later", unit, f[1], {{bound::at_most, 0}, none_when_probing}});
  }

  void silent_server_rows() {
    const std::string name = "silent server";
    if (!out_.wants(name)) return;
    const table f = with_peers_once(silent_server, silence_watched, all_peers);
    const bench::seconds limit = acquire_timeout + std::chrono::milliseconds{20};
    add(name + ": longest acquire with a 2 s timeout", "s", f[0], limit.count());
  }

  void failover_rows() {
    const std::string name = "silent first host";
    if (!out_.wants(name)) return;
    const table f = with_peers_once(silent_first_host, failover_watched, all_peers);
    add(name + ": first success on the second", "s", f[0], 1.5);
    add(name + ": failed acquires", "acquires", f[1], 0);
  }

  void busy_host_rows() {
    const std::string name = "packets dropped under load";
    if (!out_.wants(name)) return;
    if (!servers::can_drop_packets()) {
      std::cerr << "NOT MEASURED: \"" << name << "\" needs a network namespace and nftables\n";
      return;
    }
    add(name + ": first success on the second", "s",
        with_peers_once(busy_silent_host, failover_watched, default_peers)[0], 3);
    add(name + ": the same after mark_down", "s", medians(busy_host_marked_down, {"lendpool"})[0],
        0.5);
  }

  void slow_backend_rows() {
    const auto row = [&](const std::string& name, const char* unit, scenario run, double at_most) {
      if (!out_.wants(name)) return;
      add(name, unit, with_peers_once(run, std::chrono::hours{1}, default_peers)[0], at_most);
    };
    row("queries of 20 s: connects to the second host", "connects", slow_queries, 0);
    row("a primary whose connect takes 1 s: connects to the second host", "connects", slow_primary,
        0);
    row("one caller and an 8 s create: objects made", "connects", one_slow_create, 1);
    row("10 callers, a 2 s create and a 3 s timeout: not served", "callers",
        cold_start_with_little_time, 0);
  }

  void spike_rows() {
    const std::string name = "spike of 50 short calls on 5 idle";
    if (!out_.wants(name)) return;
    const table f = in_turn(spike);
    add(name + ": peak size", "connections", f[0], 7);
    add(name + ": longest acquire", "ms", f[1], 50);
  }

  void cold_start_rows() {
    const std::string name = "cold start with 50 long calls";
    if (!out_.wants(name)) return;
    const table f = in_turn(cold_start);
    add(name + ": not served", "callers", f[0], 0);
    add(name + ": longest acquire", "connect times of 150 ms", f[1], 2.5);
  }

 private:
  void add(const std::string& name, const char* unit, const std::vector<bench::figure>& figures,
           double at_most) {
    out_.add({name, unit, figures, {{bound::at_most, at_most}}});
  }

  // Starts each client on its first use, and keeps it warm.
  client& named(const std::string& name) {
    std::unique_ptr<client>& found = clients_[name];
    if (found) return *found;
    found = name.starts_with("lendpool")
                ? lendpool_client(name == probing)
                : java_client(name.starts_with("HikariCP") ? "hikari" : "dbcp",
                              name.ends_with("tuned"));
    warm_up(*found);
    return *found;
  }

  table medians(scenario run, const std::vector<std::string>& names) {
    std::vector<bench::contender> all;
    all.reserve(names.size());
    for (const std::string& name : names) {
      all.push_back({name, [run, pool = &named(name)] { return run(*pool); }});
    }
    return bench::medians(out_, all);
  }

  table in_turn(scenario run, std::vector<std::string> names = {"lendpool"}) {
    if (out_.with_java()) names.insert(names.end(), default_peers.begin(), default_peers.end());
    return medians(run, names);
  }

  // In the long scenarios the peers' timers decide their figures, so they run once, side by side.
  table with_peers_once(scenario run, std::chrono::seconds watched,
                        const std::vector<std::string>& peers) {
    table figures = medians(run, {"lendpool"});
    if (!out_.with_java()) return figures;
    for (const std::string& peer : peers) named(peer);
    std::map<std::string, std::future<std::vector<double>>> runs;
    for (const std::string& peer : peers) {
      runs[peer] = std::async(std::launch::async, run, std::ref(named(peer)));
    }
    for (const std::string& peer : peers) {
      const std::vector<double> values = runs[peer].get();
      const bool hung = bench::seconds{values[0]} >= watched;
      const std::string over = hung ? " (over " + std::to_string(watched.count()) + " s)" : "";
      for (std::size_t i = 0; i < values.size(); ++i)
        figures[i].push_back({peer + over, values[i]});
    }
    return figures;
  }

  bench::report& out_;
  std::map<std::string, std::unique_ptr<client>> clients_;
};

}  // namespace
}  // namespace recovery

int main(int argc, char** argv) {
  servers::enter_private_network();
  return bench::run_suite("recovery", argc, argv, [](bench::report& out) {
    recovery::suite rows{out};
    rows.outage_rows();
    rows.restart_rows();
    rows.silent_server_rows();
    rows.failover_rows();
    rows.busy_host_rows();
    rows.slow_backend_rows();
    rows.spike_rows();
    rows.cold_start_rows();
  });
}
