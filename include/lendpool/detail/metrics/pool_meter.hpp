// The meter of a pool or a keyed pool. All registries share it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "endpoint_tally.hpp"
#include "live_histogram.hpp"
#include "snapshot_builder.hpp"
#include "weak_handle.hpp"

namespace lendpool::detail {

class pool_meter final : public meter {
 public:
  explicit pool_meter(metrics_source& pool) : pool_(pool), keyed_(pool.has_keys()) {}

  bool alive() { return pool_.alive(); }

  /// One more, or one fewer, registry wants histograms. `switch_events` must follow.
  void want_times(bool wanted) {
    pool_.visit([&](metrics_source& pool) {
      count_hits(pool.stats());
      if (times_.set_wanted(wanted)) switch_due_ = true;
    });
  }

  /// Tells the pool whether to send events. The caller must hold no lock, because a pool without
  /// workers may run hooks here.
  void switch_events() {
    if (!switch_due_.exchange(false)) return;
    ref_ptr<metrics_source> pool;
    pool_.visit([&](metrics_source& living) { pool = new_reference(living); });
    // Another registry may change its wish meanwhile, so this goes on until the two agree.
    while (pool) {
      const bool on = times_.on();
      pool->set_metering(on);
      if (on == times_.on()) return;
    }
  }

  /// Adds nothing if the pool is gone.
  void read(const std::string& name, key_limiter& keys, std::vector<pool_snapshot>& into) {
    pool_.visit([&](metrics_source& pool) {
      pool_snapshot& p = into.emplace_back(snapshot_builder::read(pool, keys));
      p.name = name;
      count_hits(p.stats);
      p.endpoints = merge_by_name(p.endpoints);
      if (const histograms* h = times_.get()) {
        p.times = {h->wait.read(), h->hold.read(), h->create.read()};
        endpoints_.fill_in(p.endpoints);
      }
    });
  }

  void on_event(const event& e) override {
    histograms& h = *times_.get();
    switch (e.kind) {
      case event_kind::acquired:
        if (e.elapsed <= duration{}) return;
        accounted_.fetch_add(1, std::memory_order_relaxed);
        return h.wait.record(e.elapsed);
      case event_kind::acquire_failed: return h.wait.record(e.elapsed);
      case event_kind::released: return h.hold.record(e.elapsed, e.weight);
      case event_kind::created:
        h.create.record(e.elapsed);
        return count(e, &endpoint_counters::created);
      case event_kind::create_failed: return count(e, &endpoint_counters::create_failures);
      case event_kind::destroyed: return count(e, &endpoint_counters::destroyed);
      case event_kind::endpoint_down: return count(e, &endpoint_counters::outages);
      default: return;
    }
  }

  void on_pool_destroyed() noexcept override { pool_.reset(); }

 private:
  struct histograms {
    live_histogram wait, hold, create;
  };

  /// Hits are too cheap to report one by one, so every loan with no reported wait counts as a hit.
  /// If a wait is reported just after this, the next call counts one hit fewer.
  void count_hits(const pool_counters& now) noexcept {
    const std::uint64_t accounted = accounted_.load(std::memory_order_relaxed);
    if (now.acquired <= accounted) return;
    accounted_.fetch_add(now.acquired - accounted, std::memory_order_relaxed);
    if (times_.on()) times_.get()->wait.record({}, now.acquired - accounted);
  }

  void count(const event& e, std::uint64_t endpoint_counters::*field) noexcept {
    if (!keyed_ && !e.origin.empty()) endpoints_.count(e.origin, field);
  }

  weak_handle<metrics_source> pool_;
  shared_histograms<histograms> times_;
  const bool keyed_;
  atomic<bool> switch_due_{false};
  /// Loans that are in the wait histogram, or were made while it was off.
  atomic<std::uint64_t> accounted_{0};
  endpoint_tally endpoints_;
};

}  // namespace lendpool::detail
