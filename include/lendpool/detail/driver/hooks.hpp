// The driver: running one create, probe, inspection or destroy, and telling the core how it went.
// The observer hears of a job before the core does, so that whoever has seen the job's effect can
// count on its event.
#pragma once

#include <algorithm>
#include <new>

#include "driver.hpp"

namespace lendpool::detail {

/// When a job that runs on its caller's thread must end, to leave time for the other endpoints.
inline ticks share_of_deadline(const job& j) noexcept {
  if (!j.caller || !j.caller->patient || j.caller->deadline == forever) return forever;
  ticks shares = 0;
  for (const origin& o : j.caller->lane->origins) shares += o.healthy() ? 1 : 0;
  return j.started + (j.caller->deadline - j.started) / std::max<ticks>(shares, 1);
}

/// Called and returns with the lock, as does all that takes a `step`.
LENDPOOL_COLD inline void driver::run_job(step& locked, slot& s, waiter* caller,
                                          const std::stop_token* caller_stop) noexcept {
  running_job here;
  // A hook that returns a future outlasts this call.
  running_job* apart = traits_.asynchronous ? new (std::nothrow) running_job : nullptr;
  running_job& j = apart ? *apart : here;
  j.allocated = apart != nullptr;
  j.caller = caller;
  j.caller_stop = caller_stop;
  core_.begin(j, s, now());
  if (traits_.wants_stop_tokens && j.kind != phase::destroying) {
    thrown_by([&] { j.stop = new_stop_source(); });
  }
  j.set_deadline(clock_, j.deadline, share_of_deadline(j));
  carry_on(locked, j);
}

/// Takes a job to its end, or to a hook whose future is not ready.
LENDPOOL_COLD inline void driver::carry_on(step& locked, running_job& j) noexcept {
  busy_thread me;
  busy_threads_.push_back(me);
  const bool ended = j.kind == phase::destroying   ? run_destroy(locked, j)
                     : j.kind == phase::creating   ? run_create(locked, j)
                     : j.kind == phase::inspecting ? run_inspection(locked, j)
                                                   : run_probe(locked, j);
  if (ended && j.allocated) delete &j;
  busy_threads_.erase(me);
  progress_ = true;
  core_.note_news();
}

LENDPOOL_COLD inline void driver::resume_job(running_job& j) noexcept {
  const step locked{*this};
  resumed_.push_back(j);
  core_.note_news();
}

/// Calls `create` or `probe`, unlocked. If it returns false, `j` belongs to the hook's future.
LENDPOOL_COLD inline bool driver::call_hook(step& locked, running_job& j, job_stage hook) noexcept {
  const char* name = hook == job_stage::create ? "create" : "probe";
  j.stage = hook;
  locked.unlock();
  bool done = true;
  if (traits_.asynchronous && !j.allocated) {
    j.failure = failure_of(name, "has no memory to wait in");
  } else {
    const auto pass_on = [&j] { j.stop.request_stop(); };
    const std::stop_callback link{j.caller_stop ? *j.caller_stop : std::stop_token{}, pass_on};
    if (const auto thrown =
            thrown_by([&] { done = hook == job_stage::create ? create(j) : probe(j); })) {
      j.failure = hook_failure(name, thrown);
    }
  }
  locked.lock();
  // The hook may have heard of the request before the core did.
  if (done && j.caller_stop && j.caller_stop->stop_requested()) j.caller->cancelled = true;
  return done;
}

inline void driver::fail_if_overran(running_job& j) noexcept {
  if (!j.failure && now() > j.limit) j.failure = failure_of("probe", "overran hook_timeout");
}

LENDPOOL_COLD inline bool driver::run_create(step& locked, running_job& j) noexcept {
  slot& s = *j.slot;
  if (j.stage == job_stage::queued) {
    if (core_.closed()) return core_.create_failed(j, false, j.failure, now()), true;
    if (!call_hook(locked, j, job_stage::create)) return false;
  }
  if (j.stage == job_stage::create && !j.failure) {
    j.has_object = true;
    if (traits_.restores && !core_.closed()) {
      locked.unlock();
      bool restored = false;
      const auto thrown = thrown_by([&] { restored = restore(s, j.context); });
      if (!restored) j.failure = hook_failure("restore", thrown);
      locked.lock();
    }
    if (!j.failure && traits_.probes && !core_.closed()) {
      core_.begin_first_probe(j, now());
      j.set_deadline(clock_, after(now(), core_.rules().hook_timeout), share_of_deadline(j));
      if (!call_hook(locked, j, job_stage::probe)) return false;
    }
  }
  if (j.stage == job_stage::probe) fail_if_overran(j);

  if (j.failure || has_listener()) {
    // With nobody waiting, no caller may ever hear of a failure.
    const lane& l = lane_of(s);
    const bool unheard = !core_.closed() && !j.caller && l.waiters.empty() && l.warming == 0;
    event e{.kind = event_kind::created, .elapsed = to_duration(now() - j.started)};
    locked.unlock();
    if (j.has_object) report(e, s.origin);
    if (j.failure) {
      e.kind = event_kind::create_failed;
      e.error = &*j.failure;
      report(e, s.origin, unheard);
    }
    locked.lock();
  }
  if (!j.failure) return core_.created(j, now()), true;
  core_.create_failed(j, j.has_object, j.failure, now());
  locked.unlock();
  j.failure.reset();
  locked.lock();
  return true;
}

LENDPOOL_COLD inline bool driver::run_probe(step& locked, running_job& j) noexcept {
  if (j.stage == job_stage::queued) {
    if (core_.closed()) return core_.tested(j, false, now()), true;
    if (!call_hook(locked, j, job_stage::probe)) return false;
  }
  fail_if_overran(j);
  const bool passed = !j.failure;
  if (!passed || has_listener()) {
    locked.unlock();
    report({.kind = passed ? event_kind::probed : event_kind::hook_failed,
            .elapsed = to_duration(now() - j.started),
            .error = passed ? nullptr : &*j.failure,
            .hook = "probe"},
           j.slot->origin, !passed && j.failure->cause());
    j.failure.reset();
    locked.lock();
  }
  core_.tested(j, passed, now());
  return true;
}

LENDPOOL_COLD inline bool driver::run_inspection(step& locked, running_job& j) noexcept {
  slot& s = *j.slot;
  const lane& l = lane_of(s);
  const usage used = usage_of(s, j.started, l.spare() > l.min_idle ? s.idle_since : j.started);
  bool keep = core_.closed();
  locked.unlock();
  if (const auto thrown = thrown_by([&] { keep = keep || !evicts(s, used); })) {
    report_failure("evict", thrown, &s);
  }
  locked.lock();
  core_.tested(j, keep, now());
  return true;
}

LENDPOOL_COLD inline bool driver::run_destroy(step& locked, running_job& j) noexcept {
  slot& s = *j.slot;
  const destroy_reason reason = s.reason;
  locked.unlock();
  if (reason != destroy_reason::detached) {
    if (const auto thrown = thrown_by([&] { destroy(s, j.context); })) {
      report_failure("destroy", thrown, &s);
    }
  }
  destruct(s);
  report({.kind = event_kind::destroyed,
          .elapsed = to_duration(j.started - s.created_at),
          .reason = reason},
         s.origin);
  locked.lock();
  core_.destroyed(j, now());
  return true;
}

}  // namespace lendpool::detail
