// Everything that the core decides differently in a pool without threads.
#pragma once

#include <cstddef>

#include "../../options.hpp"
#include "demand.hpp"
#include "subpool.hpp"

namespace lendpool::detail {

/// With workers, a job belongs to the pool and may serve any waiter. Without them, a waiter runs
/// the job that will serve it, and other jobs run only inside `maintain()` and `warm_up`.
class threading_mode {
 public:
  explicit threading_mode(threading mode) noexcept : has_workers_(mode == threading::background) {}

  /// These bracket a call of `maintain()` or `warm_up`.
  void begin_maintenance() noexcept { ++maintainers_; }
  void end_maintenance() noexcept {
    LENDPOOL_ASSERT(maintainers_ > 0, "maintenance ends only after it has begun");
    --maintainers_;
  }

  /// Whether some thread will run a job that no waiter runs.
  bool can_run_background_jobs() const noexcept { return has_workers_ || maintainers_ > 0; }

  /// Whether a waiter may be left to wait for the outcome of another waiter's job.
  bool holds_jobs_back() const noexcept { return has_workers_; }

  /// Whether timers fire on time while hooks run. Then a late one shows a pause of the process.
  bool has_punctual_timer() const noexcept { return has_workers_; }

  /// Whether a probe can run while its waiter takes another object, or waits for another's probe.
  bool probes_in_background() const noexcept { return has_workers_; }

  /// The waiter that must run a job of this kind, or null if the job is to be queued.
  waiter* runner_of(slot_state kind, const subpool& p) const noexcept {
    if (has_workers_) return nullptr;
    // Waiters that were woken for idle or cached objects must be left to take them.
    const bool skip_woken = p.slots.count(slot_state::cached) > 0 ||
                            (kind == slot_state::creating && p.slots.count(slot_state::idle) > 0);
    waiter* w = skip_woken ? p.waiters.oldest_asleep() : nullptr;
    return w ? w : p.waiters.oldest();
  }

  /// The waiter that must wake for the subpool's alarm, or null if a worker does so.
  waiter* timekeeper_of(const subpool& p) const noexcept {
    return has_workers_ ? nullptr : p.waiters.oldest();
  }

  std::size_t creates_needed(const demand& d) const noexcept {
    return has_workers_ ? creates_needed_with_workers(d) : creates_needed_on_callers(d);
  }

 private:
  bool has_workers_;
  std::size_t maintainers_ = 0;
};

}  // namespace lendpool::detail
