// All the work that the core leaves for some thread to do, in the order of its urgency.
#pragma once

#include <cstddef>
#include <string>

#include "job_runner.hpp"

namespace lendpool::detail {

/// Events that were queued under the lock, for user code that must run without it.
class pending_events {
 public:
  virtual bool has_pending() noexcept = 0;
  /// Releases the lock while the user's code runs.
  virtual void deliver_next(pool_lock& lock) noexcept = 0;

 protected:
  ~pending_events() = default;
};

/// Every member needs the pool's lock.
class background_work {
 public:
  background_work(const live_settings& settings, reporter& reports, job_runner& runner) noexcept
      : settings_(settings), reporter_(reports), runner_(runner) {}

  void set_source(pending_events& source) noexcept { events_ = &source; }

  /// How many threads could be kept busy now.
  std::size_t count(state_machine& core) const noexcept {
    std::size_t pieces = core.jobs().ready();
    for (const bool due : {core.jobs().has_stops_due(), core.sweeper().has_leaks(), has_event(),
                           runner_.has_resumed()}) {
      pieces += due ? 1 : 0;
    }
    return pieces;
  }

  /// Returns false if there was nothing to do.
  LENDPOOL_COLD bool run_one(pool_lock& lock) noexcept {
    state_machine& core = lock.core();
    if (job* j = core.jobs().next_to_stop()) {
      stop_hook(lock, static_cast<running_job&>(*j));
    } else if (has_event()) {
      delivering_ = true;
      events_->deliver_next(lock);
      delivering_ = false;
    } else if (runner_.has_resumed()) {
      runner_.run_resumed(lock);
    } else if (slot* s = core.jobs().pop()) {
      runner_.run(lock, *s);
    } else if (core.sweeper().has_leaks()) {
      report_leaks(lock);
    } else {
      return false;
    }
    return true;
  }

  /// Reports some of the leases that the last sweep found to be past `leak_after`.
  LENDPOOL_COLD void report_leaks(pool_lock& lock) noexcept {
    constexpr std::size_t batch = 256;
    holder found[batch];
    std::size_t count = 0;
    const ticks now = settings_.now();
    lock.core().sweeper().collect_leaks(now, batch, [&](const slot& s) {
      found[count++] = {s.site.get(), to_duration(now - s.proven_at.get())};
    });
    lock.unlock();
    for (std::size_t i = 0; i < count; ++i) {
      reporter_.report(
          {.kind = event_kind::leaked, .elapsed = found[i].held_for, .where = found[i].where},
          nullptr, if_unobserved::log);
    }
    lock.lock();
  }

 private:
  /// One thread delivers at a time, so that the events come in order.
  bool has_event() const noexcept { return events_ && !delivering_ && events_->has_pending(); }

  static const char* hook_of(const job& j) noexcept {
    switch (j.kind) {
      case slot_state::creating: return "create";
      case slot_state::destroying: return "destroy";
      case slot_state::inspecting: return "evict";
      default: return "probe";
    }
  }

  /// Asks a running hook to stop. Its job may end once the lock is released, so all is copied
  /// first.
  LENDPOOL_COLD void stop_hook(pool_lock& lock, running_job& j) noexcept {
    std::stop_source stop = j.stop;
    const bool newly_stuck = std::exchange(j.report_due, false);
    std::string origin_name;
    thrown_by([&] { origin_name = j.slot->origin->name; });
    const event e{.kind = event_kind::hook_stuck,
                  .origin = origin_name,
                  .elapsed = to_duration(settings_.now() - j.started),
                  .hook = hook_of(j)};
    lock.unlock();
    if (newly_stuck) reporter_.report(e, nullptr, if_unobserved::log);
    stop.request_stop();
    lock.lock();
  }

  const live_settings& settings_;
  reporter& reporter_;
  job_runner& runner_;
  pending_events* events_ = nullptr;
  bool delivering_ = false;
};

}  // namespace lendpool::detail
