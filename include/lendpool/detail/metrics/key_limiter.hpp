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

#include "../../snapshot.hpp"

namespace lendpool::detail {

/// Limits the cardinality of a keyed pool's series. The first names to be seen become members, and
/// stay so, because their counters would start again if they left and came back. As many other keys
/// are listed while they are in trouble, with gauges alone.
class key_limiter {
 public:
  /// The keys that have one name, by their serial numbers.
  using key_group = std::map<std::uint64_t, pool_stats>;
  using reading = std::map<std::string, key_group>;

  explicit key_limiter(std::size_t places) noexcept : places_(places) {}

  bool has_places() const noexcept { return places_ > 0; }

  /// Whether a key could be listed, so that a survey need not keep thousands of keys that cannot.
  bool might_list(const std::string& name, const pool_stats& s) const {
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
    std::sort(others.begin(), others.end(), [&](const auto& a, const auto& b) {
      return need(a) != need(b) ? need(a) > need(b) : a.name < b.name;
    });

    std::size_t in_trouble_listed = 0;
    for (const key_snapshot& k : others) {
      if (members_.size() < places_) {
        members_.try_emplace(k.name);
      } else if (in_trouble_listed < places_ && in_trouble(k.stats)) {
        ++in_trouble_listed;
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
    /// The last counters that were read of keys with this name that the pool has since forgotten.
    pool_counters forgotten;
    key_group known;

    pool_stats update(key_group now) noexcept {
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

  static pool_stats gauges_of(const key_group& keys) noexcept {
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
