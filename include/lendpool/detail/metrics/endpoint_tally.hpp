// The endpoints of a pool under failover, by name.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "../../snapshot.hpp"
#include "fork_safe.hpp"
#include "names.hpp"

namespace lendpool::detail {

inline std::vector<endpoint_snapshot> merge_by_name(const std::vector<endpoint_snapshot>& each) {
  std::vector<endpoint_snapshot> merged;
  std::map<std::string, std::size_t> places;
  for (const endpoint_snapshot& e : each) {
    const auto [place, is_new] = places.try_emplace(as_text(e.name), merged.size());
    if (is_new) merged.push_back({place->first});
    endpoint_snapshot& all = merged[place->second];
    if (all.state == endpoint_state::up) all.state = e.state;
    all.objects += e.objects;
    all.left_behind += e.left_behind;
    all.failure_streak = (std::max)(all.failure_streak, e.failure_streak);
  }
  return merged;
}

/// Counters that last while an endpoint leaves the list and comes back. Thread-safe.
class endpoint_tally {
 public:
  void count(std::string_view endpoint, std::uint64_t endpoint_counters::*field) noexcept {
    thrown_by([&] {
      const std::string name = as_text(endpoint);
      counters_.with([&](counters_by_name& all) {
        if (all.size() < most_names || all.contains(name)) ++(all[name].*field);
      });
    });
  }

  void fill_in(std::vector<endpoint_snapshot>& merged) {
    counters_.with([&](counters_by_name& all) {
      for (endpoint_snapshot& e : merged) {
        if (all.size() < most_names || all.contains(e.name)) e.counters = all[e.name];
      }
    });
  }

 private:
  using counters_by_name = std::map<std::string, endpoint_counters>;
  /// Bounds the memory of a pool whose list of endpoints keeps changing.
  static constexpr std::size_t most_names = 4096;

  fork_safe<counters_by_name> counters_;
};

}  // namespace lendpool::detail
