// Which keys of a keyed pool get series of their own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "snapshot.hpp"

namespace lendpool::detail {

/// A name that is on the roster stays on it, since its counters would otherwise start again when it
/// came back. Other keys are listed while they are in trouble, with gauges alone.
class key_roster {
 public:
  /// By the serial numbers of their lanes: the keys that have one name.
  using namesakes = std::map<std::uint64_t, pool_stats>;
  using reading = std::map<std::string, namesakes>;

  explicit key_roster(std::size_t places) noexcept : places_(places) {}

  bool has_places() const noexcept { return places_ > 0; }

  /// Whether a key could be listed, so that a reading need not keep thousands that cannot.
  bool cares_for(const std::string& name, const pool_stats& s) const {
    return members_.size() < places_ || members_.contains(name) || in_trouble(s);
  }

  /// Fills the free places, and removes the names that are not to be listed.
  void choose(reading& survey) {
    std::vector<key_snapshot> others;
    for (const auto& [name, keys] : survey) {
      if (!members_.contains(name)) others.push_back({name, gauges_of(keys), false});
    }
    const auto need = [](const key_snapshot& k) {
      const pool_stats& s = k.stats;
      return std::tuple{in_trouble(s), s.waiting, s.leased, s.size};
    };
    std::stable_sort(others.begin(), others.end(),
                     [&](const auto& a, const auto& b) { return need(a) > need(b); });

    std::size_t guests = 0;
    for (const key_snapshot& k : others) {
      if (members_.size() < places_) {
        members_.try_emplace(k.name);
      } else if (guests < places_ && in_trouble(k.stats)) {
        ++guests;
      } else {
        survey.erase(k.name);
      }
    }
  }

  std::vector<key_snapshot> list(reading chosen) {
    std::vector<key_snapshot> listed;
    for (const auto& [name, keys] : chosen) {
      if (!members_.contains(name)) listed.push_back({name, gauges_of(keys), false});
    }
    for (auto& [name, m] : members_)
      listed.push_back({name, m.update(std::move(chosen[name])), true});
    return listed;
  }

 private:
  struct member {
    /// Of the keys with its name that the pool has forgotten, as they were last read.
    pool_counters forgotten;
    namesakes known;

    pool_stats update(namesakes now) noexcept {
      for (const auto& [serial, last] : known) {
        if (!now.contains(serial)) add_counters(last, forgotten);
      }
      known = std::move(now);
      pool_stats all = gauges_of(known);
      add_counters(forgotten, all);
      for (const auto& [serial, each] : known) add_counters(each, all);
      return all;
    }
  };

  static bool in_trouble(const pool_stats& s) noexcept {
    return s.waiting > 0 || s.stuck > 0 || s.backend_failing;
  }

  static pool_stats gauges_of(const namesakes& keys) noexcept {
    const auto add_limit = [](std::size_t more, std::size_t& to) {
      to += (std::min)(more, unlimited - to);
    };
    using s = pool_stats;
    pool_stats all;
    for (const auto& [serial, each] : keys) {
      for (auto field : {&s::size, &s::idle, &s::leased, &s::creating, &s::probing, &s::destroying,
                         &s::waiting, &s::stuck, &s::min_idle}) {
        all.*field += each.*field;
      }
      all.backend_failing = all.backend_failing || each.backend_failing;
      add_limit(each.max_size, all.max_size);
      add_limit(each.max_idle, all.max_idle);
      all.suspended = each.suspended;
      all.closed = each.closed;
    }
    return all;
  }

  std::size_t places_;
  std::map<std::string, member> members_;
};

}  // namespace lendpool::detail
