// The core decides. It is a state machine with no threads, clock readings or user calls: it takes
// an event and the time, and leaves jobs to run, waiters to signal and a time to be woken.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "../arena.hpp"
#include "lane.hpp"
#include "parts.hpp"

namespace lendpool::detail {

/// Its rule against lost wake-ups: no slot of a lane is loose while one of its waiters is asleep.
class core {
 public:
  core(cell_layout layout, lender* owner, std::uint64_t seed) noexcept
      : slots_(layout, owner), random_(seed) {}

  // Lending: lending.hpp.

  /// Lends a proven idle slot, if that overtakes nobody unfairly.
  slot* take(lane& l, ticks now, bool lenient) noexcept;
  /// For the thread that holds this slot's lease. Null if the slot has been recalled.
  seat* reserve_seat(slot& s) noexcept;
  void release(slot& s, ticks now) noexcept;
  /// For a slot's borrower: its return must go through the lock.
  void recall(slot& s) noexcept;
  /// The same, and it must then pass a probe.
  void suspect(slot& s) noexcept;
  /// A hit claimed a slot that it may not lend.
  void unclaim(slot& s, ticks now) noexcept;
  /// If the slot had been granted to `w`, it goes back to its old place in line.
  void discard(slot& s, destroy_reason why, waiter* w, ticks now) noexcept;
  /// The same, because a borrower's check failed.
  void reject(slot& s, maybe_error& failure, waiter* w, ticks now) noexcept;
  /// A borrower's check of an unused object passed.
  void approve(slot& s, ticks now) noexcept;
  /// If not, a calm loan or return may be given any time at all.
  bool keeps_time() const noexcept { return keeps_time_; }
  /// Whether a loan or return can do with a rough time.
  bool calm(const lane& l) const noexcept {
    return l.waiters.empty() && !l.router && l.warming == 0 &&
           (l.min_idle == 0 || l.spare() > l.min_idle || is_full(l)) &&
           (!sharer_ || (!l.owed && !sharer_->contended()));
  }

  // Waiters: queueing.hpp.

  /// Grants, fails or queues a waiter that is outside or woken.
  void request(waiter& w, ticks now) noexcept;
  /// A waiter woke by itself.
  void rouse(waiter& w) noexcept { w.lane->waiters.set(w, waiter::status::woken); }
  void cancel(waiter& w, ticks now) noexcept;
  /// For a waiter that is asleep and has no thread. Needs `set_timers`.
  void keep_deadline(waiter& w) noexcept {
    w.timed = w.deadline != forever;
    if (w.timed) timers_->add(*this, w);
  }
  void time_out(waiter& w, ticks now) noexcept;
  void fail_waiters(lane& l, errc reason) noexcept;
  /// Whether so many are more than `max_waiters`, in a lane that can have `cap` slots. Those for
  /// whom a slot exists that is neither leased nor stuck do not count.
  bool queue_overflows(const lane& l, std::size_t waiters, std::size_t cap) const noexcept;

  // Jobs: jobs.hpp.

  std::size_t jobs_ready() const noexcept;
  slot* queued_destroy() const noexcept { return to_destroy_.front(); }
  /// Takes a destroy out of the queue, for the calling thread to run.
  void claim_destroy(slot& s) noexcept;
  slot* next_job() noexcept;
  void begin(job& j, slot& s, ticks now) noexcept;
  /// A create has moved on to probing its object.
  void begin_first_probe(job& j, ticks now) noexcept;
  void created(job& j, ticks now) noexcept;
  /// Swaps `failure` with the one before, for the caller to destroy unlocked.
  void create_failed(job& j, bool has_object, maybe_error& failure, ticks now) noexcept;
  /// A probe or an inspection has ended.
  void tested(job& j, bool passed, ticks now) noexcept;
  void destroyed(job& j, ticks now) noexcept;
  const list<job>& running() const noexcept { return running_; }
  /// Some job is queued, or running and not overdue.
  bool has_prompt_jobs() const noexcept {
    return has_queued_jobs() || prompt_jobs_ + prompt_destroys_ > 0;
  }
  bool has_alerts() const noexcept { return alerts_due_; }
  job* next_alert() noexcept;

  // Time: upkeep.hpp.

  ticks wake_at() const noexcept { return (std::min)(alarm_at_, sweep_at_); }
  void tick(ticks now) noexcept;
  /// Sweeps now. Until `end_maintenance`, a pool without workers may start upkeep jobs.
  void begin_maintenance(ticks now) noexcept;
  void end_maintenance() noexcept;
  bool has_leaks() const noexcept { return leaks_due_; }
  /// Calls `report(slot&)` for up to `most` loans that are newly past `leak_after`.
  template <class Report>
  void collect_leaks(ticks now, std::size_t most, Report report);

  // Control: control.hpp.

  void add(lane& l) noexcept {
    lanes_.push_back(l);
    ++lane_count_;
  }
  /// For a lane with no slots and no waiters. Its counters stay in the totals.
  void remove(lane& l) noexcept;
  void set_sharer(sharer& s) noexcept { sharer_ = &s; }
  void set_timers(std::unique_ptr<waiter_timers> t) noexcept { timers_ = std::move(t); }
  bool preallocate(std::size_t count) noexcept { return slots_.add(count); }
  /// Some lane has this `max_idle`.
  void note_idle_limit(std::size_t max_idle, ticks now) noexcept;
  void configure(const detail::rules& r, ticks now) noexcept;
  /// No object that exists or is being made now is lent again.
  void invalidate(origin& o, destroy_reason why, ticks now) noexcept;
  void invalidate_all(destroy_reason why, ticks now) noexcept;
  void suspend(ticks now) noexcept;
  void resume(ticks now) noexcept;
  void close(ticks now) noexcept;
  /// Orders the lane's `lent`, the oldest first. It must follow `gather`.
  static void rank_loans(lane& l) noexcept;
  pool_stats stats() const noexcept;
  /// If the lane is `alone` in the snapshot, the limits are its own.
  void add_stats(const lane& l, pool_stats& into, bool alone) const noexcept;
  /// No origin can make an object just now, and one is wanted.
  bool failing(const lane& l) const noexcept;
  /// `warm_up` has nothing left to wait for.
  bool warm(const lane& l) const noexcept;
  static bool all_origins_failed(const lane& l) noexcept;

  // Steps that routers and sharers take too.

  /// Follows every event, so that no freed slot or waiter is forgotten.
  void dispatch(lane& l, ticks now) noexcept {
    if (l.waiters.empty() && !l.router && !sharer_ && (l.min_idle | l.warming) == 0 &&
        l.count(phase::resting) <= l.max_idle) {
      return l.growth.note_no_demand();
    }
    dispatch_fully(l, now);
  }
  /// Takes back every loose slot: idle ones now, and leased ones on their return.
  void gather(lane& l, ticks now) noexcept;
  void retire(slot& s, destroy_reason why) noexcept;
  bool pull(lane& l, ticks now) noexcept;
  void supply(lane& l, ticks now) noexcept;
  void wake_by(ticks when) noexcept;
  void sweep(ticks now) noexcept;
  void sweep(lane& l, ticks now, bool inspect) noexcept;
  /// The lane must have a resting slot.
  void retire_coldest(lane& l, destroy_reason why) noexcept;
  void distrust(origin& o, ticks now) noexcept;
  /// Null if memory has run out.
  slot* start_create(origin& o, bool counted_on, ticks now) noexcept;
  void reassign(slot& s, origin& to) noexcept;
  void excuse(job& j) noexcept;
  /// Whether an origin in doubt may be tried again, now or later.
  bool may_try(const origin& o) const noexcept;
  /// Dispatches the lane again at `when`.
  void set_alarm(lane& l, ticks when) noexcept;
  bool may_start_upkeep() const noexcept {
    return !suspended_ && (rules_.has_workers || maintainers_ > 0);
  }
  std::size_t room() const noexcept { return surplus(rules_.max_size, counted()); }
  std::size_t creating() const noexcept { return creating_; }
  /// Destroys that are queued, or running and not overdue.
  std::size_t prompt_destroys() const noexcept { return queued_destroys_ + prompt_destroys_; }
  const waiter_timers* timers() const noexcept { return timers_.get(); }
  void note_news() noexcept { has_effects_ = true; }

  const detail::rules& rules() const noexcept { return rules_; }
  const list<lane>& lanes() const noexcept { return lanes_; }
  std::size_t lane_count() const noexcept { return lane_count_; }
  std::size_t size() const noexcept { return size_; }
  bool closed() const noexcept { return closed_; }
  bool suspended() const noexcept { return suspended_; }
  bool has_queued_jobs() const noexcept { return queued_ + queued_destroys_ > 0 || to_tend_; }

  /// Whether jobs, signals or the wake-up time have changed since the last call.
  bool take_effects() noexcept { return has_effects_ && std::exchange(has_effects_, false); }
  waiter* take_signals() noexcept {
    last_signal_ = &signals_;
    return std::exchange(signals_, nullptr);
  }

 private:
  /// A waiter this old is not overtaken.
  static constexpr ticks overtaking_window = millisecond;
  /// These bound the threads that one pool starts, apart from those in overdue hooks.
  static constexpr std::size_t most_creates_and_probes = 256;
  static constexpr std::size_t most_destroys = 16;

  // slots.hpp
  void move(slot& s, phase to) noexcept;
  void move(lane& l, slot& s, phase from, phase to) noexcept;
  void rest(slot& s, ticks now) noexcept;
  void put(slot& s, ticks now) noexcept;
  void store(lane& l, slot& s) noexcept;
  slot& storage_choice(lane& l) noexcept;
  slot* find_proven(lane& l, ticks now, ticks trust) noexcept;
  bool proven(const slot& s, ticks now, ticks trust) const noexcept;
  bool retire_if_unfit(slot& s, ticks now) noexcept;
  bool retire_if_worn(slot& s, ticks now) noexcept;
  ticks expiry(const slot& s) const noexcept;
  std::size_t counted() const noexcept {
    return size_ - excused_ - (std::min)(stuck_, rules_.max_stuck);
  }
  std::size_t counted(const lane& l) const noexcept {
    return l.size - (std::min)(l.stuck, rules_.max_stuck);
  }
  std::size_t room_in(const lane& l) const noexcept { return surplus(l.max_size, counted(l)); }
  bool is_full(const lane& l) const noexcept { return room() == 0 || room_in(l) == 0; }
  std::uint8_t draw() noexcept;

  // lending.hpp
  slot* take_resting(lane& l, ticks now, ticks trust) noexcept;
  slot* take_any(lane& l, ticks now, bool lenient) noexcept;
  void lend(slot& s, phase as, ticks now) noexcept;
  void lend_directly(lane& l, slot& s, ticks now) noexcept;
  bool may_loosen(lane& l, const slot& s) noexcept;

  // queueing.hpp
  bool take_for(waiter& w, ticks now) noexcept;
  void enqueue(waiter& w, bool newcomer, ticks now) noexcept;
  void serve(lane& l, ticks now, bool wake_one_more) noexcept;
  void settle(waiter& w, waiter::status to) noexcept;
  void grant(waiter& w, slot& s, ticks now) noexcept;
  void fail(waiter& w, errc reason) noexcept;
  void requeue(waiter& w, ticks now) noexcept;

  // supply.hpp
  void dispatch_fully(lane& l, ticks now) noexcept;
  void start_probes(lane& l, std::size_t unserved, ticks now) noexcept;
  void start_probe(slot& s, phase kind, ticks now) noexcept;
  std::size_t creates_wanted(lane& l, std::size_t unserved, ticks now) noexcept;
  origin* choose_origin(lane& l, ticks now) noexcept;
  void hand_out(slot& s) noexcept;
  bool fails_fast(const lane& l, ticks now) const noexcept;

  // jobs.hpp
  void end(job& j, ticks now) noexcept;
  void stop_counting_on(slot& s) noexcept;
  void write_off(slot& s) noexcept;
  void vacate(slot& s) noexcept;
  void deliver(job& j, ticks now) noexcept;
  void note_failure(origin& o, ticks now, bool conclusive = true) noexcept;
  void note_success(origin& o) noexcept;
  void review(job& j, ticks now) noexcept;
  void note_overdue(job& j, ticks now) noexcept;

  // control.hpp. A null `only` stands for every origin.
  void doom(slot& s, destroy_reason why) noexcept;
  void doom_objects(lane& l, const origin* only, destroy_reason why, ticks now) noexcept;
  void doom_jobs(const origin* only, destroy_reason why) noexcept;

  // upkeep.hpp
  void sweep_by(ticks when) noexcept;
  void plan_sweep(const slot& s) noexcept;
  bool keep_alive_due(const slot& s, ticks now) const noexcept;
  void tend(ticks now) noexcept;

  detail::rules rules_;
  bool has_effects_ = false;
  sharer* sharer_ = nullptr;
  bool keeps_time_ = false;
  bool limits_idle_ = false;
  bool closed_ = false;
  bool suspended_ = false;
  bool alerts_due_ = false;
  bool leaks_due_ = false;
  bool tending_ = false;

  std::size_t size_ = 0;
  std::size_t creating_ = 0;
  std::size_t destroying_ = 0;
  std::size_t excused_ = 0;
  /// Stuck hooks that are not excused.
  std::size_t stuck_ = 0;

  /// How long slots stay loose before a sweep finds out what became of them.
  ticks loose_for_ = forever;
  ticks sweep_at_ = forever;
  ticks no_sweep_before_ = long_ago;
  ticks inspect_at_ = forever;
  ticks alarm_at_ = forever;

  waiter* signals_ = nullptr;
  waiter** last_signal_ = &signals_;
  std::uint64_t tickets_ = 0;
  /// The waiter whose request is being handled.
  const waiter* requester_ = nullptr;

  list<slot> to_start_;
  list<slot> to_destroy_;
  /// Jobs that waiters have been given and have not begun.
  list<slot> handed_out_;
  slot* to_tend_ = nullptr;
  std::size_t queued_ = 0;
  std::size_t queued_destroys_ = 0;
  list<job> running_;
  /// Running jobs that are not overdue.
  std::size_t prompt_jobs_ = 0;
  std::size_t prompt_destroys_ = 0;
  std::size_t maintainers_ = 0;

  list<lane> lanes_;
  std::size_t lane_count_ = 0;
  list<lane, &lane::alarm_link> alarmed_;
  list<lane, &lane::upkeep_link> to_keep_;
  pool_counters of_removed_lanes_;
  std::unique_ptr<waiter_timers> timers_;
  arena slots_;
  std::uint64_t random_;
};

}  // namespace lendpool::detail
