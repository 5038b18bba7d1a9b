// Builds a `pool_snapshot` from what a pool tells of itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "key_limiter.hpp"
#include "metrics_source.hpp"
#include "names.hpp"

namespace lendpool::detail {

class snapshot_builder final : snapshot_reader {
 public:
  /// The result has no name, histograms or endpoint counters yet.
  static pool_snapshot read(metrics_source& pool, key_limiter& limiter) {
    snapshot_builder builder{limiter};
    pool.read_snapshot(builder);
    if (pool.has_keys()) builder.list_keys();
    return std::move(builder.snapshot_);
  }

 private:
  explicit snapshot_builder(key_limiter& limiter) noexcept : limiter_(limiter) {}

  void on_totals(const pool_stats& stats, std::size_t max_waiters,
                 std::optional<std::size_t> keys) override {
    snapshot_.stats = stats;
    snapshot_.max_waiters = max_waiters;
    snapshot_.key_count = keys;
  }

  void on_endpoint(const endpoint_reading& e) override {
    snapshot_.endpoints.push_back(
        {std::string{e.name}, e.state, e.objects, e.left_behind, e.failure_streak});
  }

  bool wants_keys() const noexcept override { return limiter_.has_places(); }

  void on_key(std::string_view raw_name, key_handle key, const pool_stats& stats) override {
    std::string name = as_text(raw_name);
    if (!limiter_.might_list(name, stats)) return;
    survey_[std::move(name)].emplace(key.serial, stats);
    handles_.emplace(key.serial, key);
  }

  /// The survey's numbers serve only to choose, so they are dropped here.
  std::span<key_reading> choose_keys() override {
    limiter_.choose(survey_);
    for (auto& [name, group] : survey_) {
      for (const auto& [serial, stale] : std::exchange(group, {})) {
        chosen_.push_back({handles_.at(serial)});
        groups_.push_back(&group);
      }
    }
    return chosen_;
  }

  void list_keys() {
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      if (chosen_[i].stats) groups_[i]->emplace(chosen_[i].key.serial, *chosen_[i].stats);
    }
    snapshot_.keys = limiter_.list(std::move(survey_));
  }

  key_limiter& limiter_;
  pool_snapshot snapshot_;
  key_limiter::reading survey_;
  std::map<std::uint64_t, key_handle> handles_;
  std::vector<key_reading> chosen_;
  /// For each of `chosen_`, the group in `survey_` that it belongs to.
  std::vector<key_limiter::key_group*> groups_;
};

}  // namespace lendpool::detail
