// The meter of a thread pool. All registries share it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "../tasks/metrics_source.hpp"
#include "live_histogram.hpp"
#include "snapshot.hpp"
#include "tether.hpp"

namespace lendpool::detail {

/// Reads a thread pool's counts, and keeps the histograms of its tasks' waiting and running times.
class thread_pool_meter final : public tasks::task_meter {
 public:
  explicit thread_pool_meter(tasks::metrics_source& pool) noexcept
      : tether_(pool), clock_(pool.clock()) {}

  /// Whether the pool still exists.
  bool alive() { return tether_.alive(); }

  /// Says that one more, or one fewer, registry wants histograms.
  void want_times(bool wanted) {
    tether_.reach([&](tasks::metrics_source& pool) {
      if (tether_.want_times(wanted)) pool.set_metering(wanted);
    });
  }

  /// Appends the pool's snapshot, unless the pool is gone.
  void read(const std::string& name, std::vector<thread_pool_snapshot>& into) {
    tether_.reach([&](tasks::metrics_source& pool) {
      into.push_back({name, pool.stats()});
      if (const histograms* h = tether_.histograms()) {
        into.back().times = {h->wait.read(), h->run.read()};
      }
    });
  }

  // Capturing `this` is safe: the pool keeps its meter and its clock for as long as a task can run.
  task timed(task work) override {
    return [this, posted = clock_.now(), work = std::move(work)]() mutable {
      const stopwatch running{*this, clock_.now()};
      tether_.histograms()->wait.record(to_duration(running.started - posted));
      work();
    };
  }

  void on_pool_destroyed() noexcept override { tether_.cut(); }

 private:
  struct histograms {
    live_histogram wait, run;
  };
  /// Records the running time in its destructor, so that a task which throws is timed too.
  struct stopwatch {
    thread_pool_meter& owner;
    ticks started;
    ~stopwatch() {
      owner.tether_.histograms()->run.record(to_duration(owner.clock_.now() - started));
    }
  };

  tether<tasks::metrics_source, histograms> tether_;
  const timebase clock_;
};

}  // namespace lendpool::detail
