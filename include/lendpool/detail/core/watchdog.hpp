// Decides when a running job is overdue or stuck, and what follows from that.
#pragma once

#include <algorithm>
#include <cstddef>

#include "health_monitor.hpp"
#include "inventory.hpp"
#include "overdue_hooks.hpp"

namespace lendpool::detail {

/// An overdue hook may only be slow, so nothing is thrown away for it. A stuck hook has broken the
/// user's own timeout.
class watchdog {
 public:
  watchdog(const pool_rules& rules, const pool_status& status, job_queue& jobs, schedule& timers,
           inventory& objects) noexcept
      : rules_(rules), status_(status), jobs_(jobs), schedule_(timers), inventory_(objects) {}

  /// Sets the limits of a job that begins now.
  void start_timing(job& j, ticks now) const noexcept {
    const bool creates = j.kind == slot_state::creating;
    j.started = j.watched_since = now;
    j.deadline = after(now, creates ? rules_.create_timeout : rules_.hook_timeout);
    j.overdue_at = (std::min)(j.deadline, after(now, patience_with(j)));
  }

  /// Learns from a create or a probe that has passed.
  static void learn_from(const job& j, ticks now) noexcept {
    origin& o = *j.slot->origin;
    const bool creates = j.kind == slot_state::creating;
    usual_time& usual = creates ? o.create_time : o.probe_time;
    if (usual.known() || !j.stuck) usual.add(now - j.started);
    // A new object's probe is often quicker than an idle one's, so it gives only a first estimate.
    if (j.first_probe_at != forever && !o.probe_time.known() && !j.stuck) {
      o.probe_time.add(now - j.first_probe_at);
    }
  }

  /// Marks the jobs that have become overdue or stuck, and sets the alarm for the next look.
  /// `lateness` is how long after its time the timer has fired.
  LENDPOOL_COLD void check(ticks lateness, ticks now) noexcept {
    for (job& j : jobs_.running()) {
      if (!j.stuck && lateness > least_patience / 8) excuse_pause(j, lateness, now);
      if (!j.overdue && now >= j.overdue_at) on_overdue(j, now);
      if (!j.stuck && now >= j.deadline) on_stuck(j, now);
      if (!j.stuck) schedule_.wake_by(j.next_look(now));
    }
    checked_at_ = now;
  }

 private:
  /// A hook is overdue only against its own history. With none, there is only its timeout.
  ticks patience_with(const job& j) const noexcept {
    const origin& o = *j.slot->origin;
    if (rules_.overdue_after > 0) return rules_.overdue_after;
    if (!j.asks_backend()) return o.create_time.limit();
    const usual_time& usual = j.kind == slot_state::creating ? o.create_time : o.probe_time;
    return usual.known() ? usual.limit() : forever;
  }

  /// A late timer shows that the process stood still, which says nothing about the backend. The
  /// pause began at some time after the last look, so the job gets all that time back, unless that
  /// is out of proportion to the lateness.
  void excuse_pause(job& j, ticks lateness, ticks now) const noexcept {
    const ticks unseen = std::max<ticks>(now - (std::max)(j.started, checked_at_), 0);
    const ticks lost = unseen / 8 < lateness ? unseen : 8 * lateness;
    j.watched_since += lost;
    j.deadline = after(j.deadline, lost);
    if (!j.overdue) j.overdue_at = after(j.overdue_at, lost);
  }

  void on_overdue(job& j, ticks now) noexcept {
    origin& o = *j.slot->origin;
    jobs_.mark_overdue(j);
    schedule_.dispatch_on_alarm(*o.subpool);
    if (tells_of_backend(j)) health_monitor::on_overdue(o, j.kind == slot_state::creating, now);
  }

  void on_stuck(job& j, ticks now) noexcept {
    origin& o = *j.slot->origin;
    jobs_.mark_stuck(j);
    o.subpool->supply.has_spare = false;
    schedule_.dispatch_on_alarm(*o.subpool);
    if (!j.asks_backend() || status_.closed) return;
    // Keep-alive probes wait while another probe is late.
    schedule_.sweep_by(now);
    if (should_write_off(j)) jobs_.leave_behind(j);
    // The probes of the origin's other objects would hang too.
    if (!tells_of_backend(j) || j.kind == slot_state::creating) return;
    inventory_.recall(*o.subpool, now);
    inventory_.retire_unproven(o, now);
  }

  bool tells_of_backend(const job& j) const noexcept {
    return j.asks_backend() && !j.slot->is.invalidated && !status_.closed;
  }

  /// Whether a hook that has just become stuck gives up its place. It must also be far beyond its
  /// usual time, so that a factory which is always slower than its timeout keeps to `max_size`.
  bool should_write_off(const job& j) const noexcept {
    if (j.left_behind || j.overdue_at >= j.deadline) return false;
    std::size_t holding_places = 0;
    for (const job& other : jobs_.running()) {
      const bool holds = other.stuck && !other.left_behind && other.asks_backend();
      if (holds && other.slot->origin == j.slot->origin) ++holding_places;
    }
    return surplus(holding_places, rules_.max_stuck) > hooks_at_risk &&
           may_leave_more_behind(jobs_.left_behind(), rules_);
  }

  const pool_rules& rules_;
  const pool_status& status_;
  job_queue& jobs_;
  schedule& schedule_;
  inventory& inventory_;
  ticks checked_at_ = long_ago;
};

}  // namespace lendpool::detail
