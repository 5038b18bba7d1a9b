// The core: jobs that begin, end, or take too long, and what that says of their origin.
#pragma once

#include <algorithm>

#include "core.hpp"

namespace lendpool::detail {

inline std::size_t core::jobs_ready() const noexcept {
  return (std::min)(queued_, surplus(most_creates_and_probes, prompt_jobs_)) +
         (std::min)(queued_destroys_, surplus(most_destroys, prompt_destroys_)) +
         (to_tend_ ? 1 : 0);
}

inline void core::claim_destroy(slot& s) noexcept {
  to_destroy_.erase(s);
  --queued_destroys_;
}

inline slot* core::next_job() noexcept {
  if (queued_ > 0 && prompt_jobs_ < most_creates_and_probes) {
    --queued_;
    return to_start_.pop_front();
  }
  if (queued_destroys_ > 0 && prompt_destroys_ < most_destroys) {
    --queued_destroys_;
    return to_destroy_.pop_front();
  }
  return std::exchange(to_tend_, nullptr);
}

LENDPOOL_COLD inline void core::begin(job& j, slot& s, ticks now) noexcept {
  if (j.caller) handed_out_.erase(s);
  j.slot = &s;
  j.kind = s.phase;
  j.started = now;
  j.deadline = after(now, j.kind == phase::creating ? rules_.create_timeout : rules_.hook_timeout);
  j.overdue_at = (std::min)(j.deadline, after(now, lane_of(s).growth.patience()));
  j.trust = s.origin->trust;
  j.trial = !s.origin->healthy();
  running_.push_back(j);
  ++(j.kind == phase::destroying ? prompt_destroys_ : prompt_jobs_);
  if (!closed_ || queued_destroys_ > 0) wake_by(j.overdue_at);
}

inline void core::begin_first_probe(job& j, ticks now) noexcept {
  if (j.stuck) return;
  j.deadline = after(now, rules_.hook_timeout);
  j.overdue_at = (std::min)(j.overdue_at, j.deadline);
  wake_by(j.deadline);
}

LENDPOOL_COLD inline void core::end(job& j, ticks now) noexcept {
  slot& s = *j.slot;
  lane& l = lane_of(s);
  running_.erase(j);
  if (j.kind == phase::creating) --creating_;
  if (!j.overdue) stop_counting_on(s);
  if (j.stuck) --l.stuck;
  if (j.excused) {
    --excused_;
    --s.origin->excused;
  } else if (j.stuck) {
    --stuck_;
  }
  if (j.caller) {
    --l.working;
    requeue(*j.caller, now);
  }
  // Objects that were kept in its place may now be too many.
  if (j.stuck || j.excused) sweep_by(now);
  has_effects_ = true;
}

/// A job has ended or is overdue.
LENDPOOL_COLD inline void core::stop_counting_on(slot& s) noexcept {
  --(s.phase == phase::destroying ? prompt_destroys_ : prompt_jobs_);
  if (s.phase == phase::creating) --s.origin->attempts;
  if (s.phase == phase::keeping_alive || s.phase == phase::inspecting) tending_ = false;
  write_off(s);
}

/// No waiter should wait for this slot's job.
inline void core::write_off(slot& s) noexcept {
  lane& l = lane_of(s);
  if (s.is.counted_on) --(s.phase == phase::creating ? l.creates_counted_on : l.probes_counted_on);
  if (s.is.scout) --l.scouts;
  s.is.counted_on = s.is.scout = false;
}

/// An object that has just proved itself goes straight to the oldest waiter.
LENDPOOL_COLD inline void core::deliver(job& j, ticks now) noexcept {
  slot& s = *j.slot;
  lane& l = lane_of(s);
  s.trust = j.kind == phase::creating ? s.origin->trust : j.trust;
  s.proven_at.set(now);
  s.origin->answered_at = now;
  s.origin->silent = false;
  waiter* w = j.caller ? j.caller : l.waiters.oldest();
  if (retire_if_unfit(s, now)) return;
  if (w && !suspended_) {
    grant(*w, s, now);
  } else {
    put(s, now);
  }
}

LENDPOOL_COLD inline void core::created(job& j, ticks now) noexcept {
  slot& s = *j.slot;
  lane& l = lane_of(s);
  origin& o = *s.origin;
  end(j, now);
  ++l.counters.created;
  ++l.made;
  l.failed_probes_in_a_row = 0;
  l.growth.note_create((std::min)(now - j.started, rules_.create_timeout), now);
  s.created_at = s.idle_since = now;
  s.jitter = draw();
  s.brand_new = true;
  if (!s.is.doomed) {
    o.stalls = 0;
    if (o.awaits_check) {
      o.retry_at = after(now, backoff(o.failures, draw()));
    } else {
      note_success(o);
    }
  }
  deliver(j, now);
  dispatch(l, now);
}

LENDPOOL_COLD inline void core::create_failed(job& j, bool has_object, maybe_error& failure,
                                              ticks now) noexcept {
  slot& s = *j.slot;
  lane& l = lane_of(s);
  origin& o = *s.origin;
  end(j, now);
  // What began before an invalidation says nothing of the origin as it is now.
  const bool current = !s.is.doomed && !closed_;
  const bool conclusive = !j.cut_short(now);
  // An endpoint that used up its caller's time must still make way for the others.
  const bool makes_way = !conclusive && l.router && !j.caller->cancelled;
  if (has_object) {
    ++l.counters.created;
    s.created_at = now;
    retire(s, closed_ ? destroy_reason::closed : destroy_reason::probe_failed);
  } else {
    --o.load;
    vacate(s);
  }
  if (!closed_) ++l.counters.create_failures;
  if (current && (conclusive || makes_way)) {
    swap_failures(o.last_failure, failure);
    o.awaits_check = false;
    // A prompt refusal is an answer.
    if (!j.overdue) o.stalls = 0;
    note_failure(o, now, conclusive);
    if (conclusive && j.caller && all_origins_failed(l)) fail(*j.caller, errc::backend_failing);
  }
  dispatch(l, now);
}

LENDPOOL_COLD inline void core::note_failure(origin& o, ticks now, bool conclusive) noexcept {
  lane& l = *o.lane;
  o.failed_at = now;
  o.retry_at = after(now, backoff(++o.failures, draw()));
  if (l.router) l.router->note_create(o, false);
  // A wrong password should be an error now, and not at the deadline.
  if (conclusive && l.made == 0 && all_origins_failed(l)) fail_waiters(l, errc::backend_failing);
}

inline void core::note_success(origin& o) noexcept {
  if (o.failures > 0) o.lane->refilling = true;
  o.failures = 0;
  o.awaits_check = false;
  o.marked = origin::mark::none;
  if (o.lane->router) o.lane->router->note_create(o, true);
}

LENDPOOL_COLD inline void core::tested(job& j, bool passed, ticks now) noexcept {
  slot& s = *j.slot;
  lane& l = lane_of(s);
  end(j, now);
  if (j.kind == phase::inspecting) {
    passed ? put(s, now) : retire(s, destroy_reason::evicted);
  } else {
    ++l.counters.probes;
    l.failed_probes_in_a_row = passed ? 0 : l.failed_probes_in_a_row + 1;
    if (passed) {
      deliver(j, now);
    } else {
      retire(s, closed_ ? destroy_reason::closed : destroy_reason::probe_failed);
      if (!s.is.doomed && !j.cut_short(now)) distrust(*s.origin, now);
    }
  }
  dispatch(l, now);
  tend(now);
}

LENDPOOL_COLD inline void core::destroyed(job& j, ticks now) noexcept {
  slot& s = *j.slot;
  lane& l = lane_of(s);
  end(j, now);
  ++l.counters.destroyed;
  ++l.counters.destroyed_by_reason[static_cast<std::size_t>(s.reason)];
  --destroying_;
  vacate(s);
  dispatch(l, now);
}

inline void core::vacate(slot& s) noexcept {
  lane& l = lane_of(s);
  move(s, phase::vacant);
  --l.count(phase::vacant);
  --s.origin->slots;
  --l.size;
  --size_;
  slots_.give_back(s);
}

LENDPOOL_COLD inline void core::review(job& j, ticks now) noexcept {
  lane& l = lane_of(*j.slot);
  if (!j.overdue && now >= j.overdue_at) note_overdue(j, now);
  if (!j.stuck && now >= j.deadline) {
    j.stuck = j.alert = j.unreported = alerts_due_ = has_effects_ = true;
    ++l.stuck;
    if (!j.excused) ++stuck_;
    if (!alarmed_.contains(l)) alarmed_.push_back(l);
  }
  if (!j.stuck) wake_by(j.overdue ? j.deadline : j.overdue_at);
}

inline void core::note_overdue(job& j, ticks now) noexcept {
  slot& s = *j.slot;
  lane& l = lane_of(s);
  origin& o = *s.origin;
  j.overdue = has_effects_ = true;
  stop_counting_on(s);
  if (!alarmed_.contains(l)) alarmed_.push_back(l);
  if (s.is.doomed || closed_) return;

  if (j.kind == phase::creating && (o.stalls == 0 || j.trial)) {
    // The second create starts at once, and later ones ever more slowly: each takes a slot.
    o.stalls = std::min<std::uint8_t>(static_cast<std::uint8_t>(o.stalls + 1), 4);
    o.retry_at = after(now, l.growth.patience() * ((1 << (o.stalls - 1)) - 1));
  } else if (j.kind == phase::probing || j.kind == phase::keeping_alive) {
    o.silent = true;
    gather(l, now);
    for (slot& other : l.resting) {
      if (other.phase == phase::resting && other.origin == &o &&
          !proven(other, now, rules_.probe_after)) {
        retire(other, destroy_reason::silent);
      }
    }
  }
}

inline void core::excuse(job& j) noexcept {
  j.excused = true;
  ++excused_;
  ++j.slot->origin->excused;
  if (j.stuck) --stuck_;
}

inline job* core::next_alert() noexcept {
  if (!alerts_due_) return nullptr;
  for (job& j : running_) {
    if (std::exchange(j.alert, false)) return &j;
  }
  alerts_due_ = false;
  return nullptr;
}

}  // namespace lendpool::detail
