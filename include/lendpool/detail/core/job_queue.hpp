// Jobs are the hooks that may block: creates, probes, inspections and destroys. This keeps track of
// those that are queued, running, overdue and stuck.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "effects.hpp"
#include "subpool.hpp"

namespace lendpool::detail {

/// A job that has begun. The runtime owns it. A job that is only queued is just its slot.
struct job {
  /// Whether its hook was told to end early for its caller's sake. If so, a failure proves nothing.
  bool cut_short(ticks now) const noexcept {
    if (!caller) return false;
    return caller->cancelled ||
           (caller->can_wait && now >= caller->deadline && caller->deadline < deadline);
  }

  /// Whether it is a create or a probe, and so shows whether the backend answers.
  bool asks_backend() const noexcept {
    return kind != slot_state::destroying && kind != slot_state::inspecting;
  }
  /// When the timer must next look at it. The look at half time reveals a pause of the process that
  /// would end just as the job becomes overdue.
  ticks next_look(ticks now) const noexcept {
    if (overdue || overdue_at == forever) return deadline;
    const ticks half_time = watched_since + (overdue_at - watched_since) / 2;
    return now < half_time ? half_time : overdue_at;
  }

  links<job> link;
  detail::slot* slot = nullptr;
  /// The waiter that runs the job for itself, if there are no workers.
  waiter* caller = nullptr;
  /// The state of its slot.
  slot_state kind{};
  ticks started = 0;
  /// When it began, moved on by the pauses of the process since then.
  ticks watched_since = 0;
  /// When a create went on to probe its object.
  ticks first_probe_at = forever;
  ticks overdue_at = forever;
  ticks deadline = forever;
  /// Its origin's generation when it began.
  std::uint32_t generation = 0;
  /// It has taken far longer than usual.
  bool overdue = false;
  /// It is past its deadline.
  bool stuck = false;
  /// It does not count against `max_size`.
  bool left_behind = false;
  /// The runtime has yet to fire its stop token.
  bool stop_due = false;
  /// The runtime has yet to report that it is stuck.
  bool report_due = false;
};

class job_queue {
 public:
  explicit job_queue(effects& out) noexcept : effects_(out) {}

  // Queueing.

  /// Queues the create, probe or inspection that the slot's state names. A `runner` is a waiter
  /// that will run the job itself.
  LENDPOOL_COLD void push(slot& s, bool expected, bool canary, waiter* runner) noexcept {
    job_counts& counts = subpool_of(s).jobs;
    s.is.expected = expected;
    s.is.canary = canary;
    if (expected) ++expected_count(s);
    if (canary) ++counts.canaries;
    if (s.state == slot_state::creating) ++s.origin->attempts;
    if (is_upkeep(s)) {
      LENDPOOL_ASSERT(!upkeep_busy_, "upkeep has one job at a time");
      next_upkeep_ = &s;
      upkeep_busy_ = true;
    } else if (runner) {
      ++counts.run_by_waiters;
      given_to_waiters_.push_back(s);
    } else {
      supplies_.push(s);
    }
    effects_.note_change();
  }
  void push_destroy(slot& s) noexcept {
    destroys_.push(s);
    effects_.note_change();
  }

  /// How many jobs `pop` would give now.
  std::size_t ready() const noexcept {
    return supplies_.ready() + destroys_.ready() + (next_upkeep_ ? 1 : 0);
  }
  slot* pop() noexcept {
    if (supplies_.ready() > 0) return &supplies_.take(*supplies_.slots.front());
    if (destroys_.ready() > 0) return &destroys_.take(*destroys_.slots.front());
    return std::exchange(next_upkeep_, nullptr);
  }
  bool has_queued() const noexcept { return supplies_.size + destroys_.size > 0 || next_upkeep_; }
  slot* first_queued_destroy() const noexcept { return destroys_.slots.front(); }
  /// Takes a destroy out of turn, for the calling thread to run.
  void claim_destroy(slot& s) noexcept { destroys_.take(s); }

  // Running.

  void begin(job& j) noexcept {
    if (j.caller) given_to_waiters_.erase(*j.slot);
    running_.push_back(j);
    ++queue_for(*j.slot).on_time;
  }

  void end(job& j) noexcept {
    job_counts& counts = subpool_of(*j.slot).jobs;
    running_.erase(j);
    j.overdue ? void(--j.slot->origin->overdue) : leave_on_time_jobs(*j.slot);
    if (j.stuck) --counts.stuck;
    if (j.caller) --counts.run_by_waiters;
    if (j.left_behind) {
      --left_behind_;
      --j.slot->origin->left_behind;
    } else if (j.stuck) {
      --stuck_;
    }
    effects_.note_change();
  }

  void mark_overdue(job& j) noexcept {
    j.overdue = true;
    ++j.slot->origin->overdue;
    leave_on_time_jobs(*j.slot);
    effects_.note_change();
  }
  void mark_stuck(job& j) noexcept {
    j.stuck = j.report_due = true;
    ++subpool_of(*j.slot).jobs.stuck;
    if (!j.left_behind) ++stuck_;
    request_stop(j);
  }
  void leave_behind(job& j) noexcept {
    LENDPOOL_ASSERT(j.overdue && !j.left_behind, "only an overdue job is left behind, once");
    j.left_behind = true;
    ++left_behind_;
    ++j.slot->origin->left_behind;
    if (j.stuck) --stuck_;
  }

  /// From now on, no waiter counts on this slot's job.
  static void stop_expecting(slot& s) noexcept {
    if (s.is.expected) --expected_count(s);
    if (s.is.canary) --subpool_of(s).jobs.canaries;
    s.is.expected = s.is.canary = false;
  }

  /// For a create that has not called the factory yet.
  static void change_origin(slot& s, origin& to) noexcept {
    --s.origin->attempts;
    ++to.attempts;
    slot_table::change_origin(s, to);
  }

  void request_stop(job& j) noexcept {
    j.stop_due = stops_due_ = true;
    effects_.note_change();
  }
  bool has_stops_due() const noexcept { return stops_due_; }
  /// The next job whose stop token the runtime must fire, or null.
  job* next_to_stop() noexcept {
    if (!stops_due_) return nullptr;
    for (job& j : running_) {
      if (std::exchange(j.stop_due, false)) return &j;
    }
    stops_due_ = false;
    return nullptr;
  }

  // Questions.

  const list<job>& running() const noexcept { return running_; }
  /// Calls `visit(slot&)` for every running job, and for every queued create and probe.
  template <class Visit>
  void visit_slots(Visit visit) const noexcept {
    for (const list<slot>* slots : {&supplies_.slots, &given_to_waiters_}) {
      for (slot& s : *slots) visit(s);
    }
    for (job& j : running_) visit(*j.slot);
  }
  /// Some job is queued, or is running and not overdue.
  bool has_on_time() const noexcept {
    return has_queued() || supplies_.on_time + destroys_.on_time > 0;
  }
  /// Destroys that are queued, or are running and not overdue. Each will soon free a slot.
  std::size_t pending_destroys() const noexcept { return destroys_.size + destroys_.on_time; }
  /// A keep-alive probe or an inspection is queued, or is running and not overdue.
  bool upkeep_busy() const noexcept { return upkeep_busy_; }
  /// Stuck jobs, apart from those that were left behind.
  std::size_t stuck() const noexcept { return stuck_; }
  std::size_t left_behind() const noexcept { return left_behind_; }

 private:
  /// A queue that limits how many of its jobs run at once, and so how many threads a pool starts.
  struct limited_queue {
    void push(slot& s) noexcept {
      slots.push_back(s);
      ++size;
    }
    slot& take(slot& s) noexcept {
      slots.erase(s);
      --size;
      return s;
    }
    std::size_t ready() const noexcept { return (std::min)(size, surplus(limit, on_time)); }

    std::size_t limit;
    list<slot> slots{};
    std::size_t size = 0;
    /// Jobs that are running and not overdue.
    std::size_t on_time = 0;
  };

  static bool is_upkeep(const slot& s) noexcept {
    return s.state == slot_state::keeping_alive || s.state == slot_state::inspecting;
  }
  static std::size_t& expected_count(const slot& s) noexcept {
    job_counts& counts = subpool_of(s).jobs;
    return s.state == slot_state::creating ? counts.expected_creates : counts.expected_probes;
  }
  limited_queue& queue_for(const slot& s) noexcept {
    return s.state == slot_state::destroying ? destroys_ : supplies_;
  }

  LENDPOOL_COLD void leave_on_time_jobs(slot& s) noexcept {
    --queue_for(s).on_time;
    if (s.state == slot_state::creating) --s.origin->attempts;
    if (is_upkeep(s)) upkeep_busy_ = false;
    stop_expecting(s);
  }

  effects& effects_;
  /// Creates and probes.
  limited_queue supplies_{256};
  limited_queue destroys_{16};
  /// Jobs that waiters must run, and have not begun.
  list<slot> given_to_waiters_;
  /// Its slot stays in the list of idle slots, so it cannot be linked into a queue.
  slot* next_upkeep_ = nullptr;
  list<job> running_;
  std::size_t stuck_ = 0;
  std::size_t left_behind_ = 0;
  bool upkeep_busy_ = false;
  bool stops_due_ = false;
};

}  // namespace lendpool::detail
