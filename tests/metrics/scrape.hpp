// Reading what `write_prometheus` wrote, and pools to watch.
#pragma once

#include <chrono>
#include <lendpool/keyed_pool.hpp>
#include <lendpool/policy/failover.hpp>
#include <lendpool/prometheus.hpp>
#include <lendpool/testing/script.hpp>
#include <lendpool/thread_pool.hpp>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "servers/child_process.hpp"
#include "servers/programs.hpp"
#include "servers/temp_folder.hpp"
#include "support/catch.hpp"

using namespace std::chrono_literals;
using lendpool::registry;
using lendpool::threading;
using lendpool::testing::hook;
using lendpool::testing::manual_clock;

class scrape {
 public:
  /// Throws if a series comes twice.
  explicit scrape(std::string written) : text(std::move(written)) {
    std::istringstream lines{text};
    std::string type;
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("# TYPE")) type = line.substr(line.rfind(' ') + 1);
      if (line.starts_with('#')) continue;
      const std::string series = line.substr(0, line.rfind(' '));
      const double value = std::stod(line.substr(series.size()));
      if (!values_.emplace(series, value).second) throw std::runtime_error("twice: " + series);
      if (type != "gauge") counters_.emplace(series, value);
    }
  }
  explicit scrape(const registry& pools) : scrape(text_of(pools)) {}

  double operator[](const std::string& series) const {
    if (!values_.contains(series)) throw std::runtime_error("no such series: " + series);
    return values_.at(series);
  }
  /// Of the series that begin with `prefix`.
  std::size_t count(const std::string& prefix) const { return matching(prefix).size(); }
  double sum(const std::string& prefix) const {
    double all = 0;
    for (const double each : matching(prefix)) all += each;
    return all;
  }

  /// The first counter or bucket that is missing or lower than in `earlier`, if any.
  std::string fallen_since(const scrape& earlier) const {
    for (const auto& [series, value] : earlier.counters_) {
      if (!counters_.contains(series) || counters_.at(series) < value) return series;
    }
    return "";
  }

  /// Throws, or returns what promtool objects to.
  std::string complaints() const {
    const servers::temp_folder folder;
    return servers::run({"sh", "-c", R"("$0" check metrics < "$1")",
                         servers::find_program("promtool"), folder.write("scrape.txt", text)});
  }

  std::string text;

 private:
  static std::string text_of(const registry& pools) {
    std::ostringstream out;
    lendpool::write_prometheus(out, pools);
    return out.str();
  }
  std::vector<double> matching(const std::string& prefix) const {
    std::vector<double> found;
    for (auto i = values_.lower_bound(prefix); i != values_.end(); ++i) {
      if (!i->first.starts_with(prefix)) break;
      found.push_back(i->second);
    }
    return found;
  }

  std::map<std::string, double> values_;
  std::map<std::string, double> counters_;
};

struct numbers {
  int create() const { return 7; }
};
using number_pool = lendpool::pool<numbers>;

using scripted_pool = lendpool::pool<lendpool::testing::script::factory_type>;

/// For keys and endpoints. "bad" cannot be made, and what follows a '#' is not part of a name.
struct sites {
  lendpool::result<int> create(const std::string& site) const {
    if (site.starts_with("bad")) return lendpool::failure("refused");
    return 7;
  }
  std::string describe(const std::string& site) const { return site.substr(0, site.find('#')); }
};
using site_pool = lendpool::keyed_pool<std::string, sites>;
using failover_pool = lendpool::pool<lendpool::failover<std::string, sites>>;

inline lendpool::failover<std::string, sites> among(std::vector<std::string> endpoints) {
  return {std::move(endpoints), sites{}};
}

inline lendpool::options threadless(std::string name, std::size_t max_size = 10) {
  return {.name = std::move(name), .max_size = max_size, .threading = threading::none};
}

inline lendpool::pool_times times_of(const registry& pools) {
  return pools.snapshot().pools.at(0).times.value();
}
