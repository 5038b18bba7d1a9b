// The meter of a thread pool. All registries share it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "../../snapshot.hpp"
#include "../tasks/metrics_source.hpp"
#include "live_histogram.hpp"
#include "weak_handle.hpp"

namespace lendpool::detail {

/// Reads a thread pool's counts, and keeps the histograms of its tasks' waiting and running times.
class thread_pool_meter final : public tasks::task_meter {
 public:
  explicit thread_pool_meter(tasks::metrics_source& pool) noexcept
      : pool_(pool), clock_(pool.clock()) {}

  /// Whether the pool still exists.
  bool alive() { return pool_.alive(); }

  /// Says that one more, or one fewer, registry wants histograms.
  void want_times(bool wanted) {
    pool_.visit([&](tasks::metrics_source& pool) {
      if (times_.set_wanted(wanted)) pool.set_metering(wanted);
    });
  }

  /// Appends the pool's snapshot, unless the pool is gone.
  void read(const std::string& name, std::vector<thread_pool_snapshot>& into) {
    pool_.visit([&](tasks::metrics_source& pool) {
      into.push_back({name, pool.stats()});
      if (const histograms* h = times_.get()) {
        into.back().times = {h->wait.read(), h->run.read()};
      }
    });
  }

  // Capturing `this` is safe: the pool keeps its meter and its clock for as long as a task can run.
  task timed(task work) override {
    return [this, posted = clock_.now(), work = std::move(work)]() mutable {
      const stopwatch running{*this, clock_.now()};
      times_.get()->wait.record(to_duration(running.started - posted));
      work();
    };
  }

  void on_pool_destroyed() noexcept override { pool_.reset(); }

 private:
  struct histograms {
    live_histogram wait, run;
  };
  /// Records the running time in its destructor, so that a task which throws is timed too.
  struct stopwatch {
    thread_pool_meter& owner;
    ticks started;
    ~stopwatch() { owner.times_.get()->run.record(to_duration(owner.clock_.now() - started)); }
  };

  weak_handle<tasks::metrics_source> pool_;
  shared_histograms<histograms> times_;
  const timebase clock_;
};

}  // namespace lendpool::detail
