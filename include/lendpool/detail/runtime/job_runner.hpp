// Runs the hooks of one job without the lock, and tells the core how the job went.
#pragma once

#include <algorithm>
#include <new>
#include <stop_token>

#include "policy_hooks.hpp"
#include "pool_state.hpp"
#include "reporter.hpp"

namespace lendpool::detail {

/// Members that are given the lock release it while user code runs, and return with it held.
/// The observer hears of a job before the core does, so whoever sees a job's effect can count on
/// its event.
class job_runner {
 public:
  job_runner(pool_state& state, const live_settings& settings, reporter& reports,
             policy_hooks& hooks) noexcept
      : state_(state), settings_(settings), reporter_(reports), hooks_(hooks) {}

  /// Runs the slot's job. `caller` is the waiter that was given the job, if any.
  LENDPOOL_COLD void run(pool_lock& lock, slot& s, waiter* caller = nullptr,
                         const std::stop_token* caller_stop = nullptr) noexcept {
    running_job on_stack;
    running_job* on_heap =
        settings_.traits().asynchronous ? new (std::nothrow) running_job : nullptr;
    running_job& j = on_heap ? *on_heap : on_stack;
    j.on_heap = on_heap != nullptr;
    j.caller = caller;
    j.caller_stop = caller_stop;
    lock.core().on_job().begin(j, s, now());
    if (settings_.traits().wants_stop_tokens && j.kind != slot_state::destroying) {
      thrown_by([&] { j.stop = new_stop_source(); });
    }
    j.set_deadline(settings_.clock(), j.deadline, share_of_deadline(j));
    advance(lock, j);
  }

  /// Runs the queued destroy of this slot now.
  LENDPOOL_COLD void destroy_now(pool_lock& lock, slot& s) noexcept {
    lock.core().jobs().claim_destroy(s);
    run(lock, s);
  }

  /// Returns whether there were any.
  LENDPOOL_NOINLINE bool run_queued_destroys(pool_lock& lock) noexcept {
    const bool any = lock.core().jobs().first_queued_destroy() != nullptr;
    while (slot* s = lock.core().jobs().first_queued_destroy()) destroy_now(lock, *s);
    return any;
  }

  /// The future of the job's hook is ready. The lock must not be held.
  LENDPOOL_COLD void resume(running_job& j) noexcept {
    const pool_lock lock{state_};
    resumed_.push_back(j);
    lock.core().effects().note_change();
  }
  bool has_resumed() const noexcept { return !resumed_.empty(); }
  /// Goes on with one job whose future is ready. Returns false if there is none.
  bool run_resumed(pool_lock& lock) noexcept {
    running_job* j = resumed_.pop_front();
    if (j) advance(lock, *j);
    return j != nullptr;
  }

  /// Runs the hooks that end an object, and reports that. The lock must not be held.
  void destroy_object(slot& s, const context& c, ticks started) noexcept {
    if (s.reason != destroy_reason::detached) {
      if (const auto thrown = thrown_by([&] { hooks_.destroy(s, c); })) {
        reporter_.report_failure("destroy", thrown, s.origin);
      }
    }
    hooks_.destruct(s);
    if (!reporter_.has_listener()) return;
    reporter_.report({.kind = event_kind::destroyed,
                      .elapsed = settings_.age_of(s, started),
                      .reason = s.reason},
                     s.origin);
  }

  /// Calls `work()`, during which this thread counts as being inside a job.
  template <class Work>
  void run_as_job(Work work) noexcept {
    state_.in_jobs().during(work);
    state_.note_progress();
  }

  /// Whether any thread is inside a job.
  bool is_running() const noexcept { return !state_.in_jobs().empty(); }

 private:
  ticks now() const noexcept { return settings_.now(); }

  /// When a job on its caller's thread must end, to leave time for the other endpoints.
  static ticks share_of_deadline(const job& j) noexcept {
    if (!j.caller || !j.caller->can_wait || j.caller->deadline == forever) return forever;
    ticks shares = 0;
    for (const origin& o : j.caller->subpool->origins) shares += o.health.healthy() ? 1 : 0;
    return j.started + (j.caller->deadline - j.started) / std::max<ticks>(shares, 1);
  }

  /// Takes a job to its end, or to a hook whose future is not ready.
  LENDPOOL_COLD void advance(pool_lock& lock, running_job& j) noexcept {
    run_as_job([&] {
      bool ended = true;
      switch (j.kind) {
        case slot_state::creating: ended = advance_create(lock, j); break;
        case slot_state::inspecting: inspect(lock, j); break;
        case slot_state::destroying: destroy(lock, j); break;
        default: ended = advance_probe(lock, j);
      }
      if (ended && j.on_heap) delete &j;
    });
  }

  /// Calls `create` or `probe`. If it returns false, `j` belongs to the hook's future.
  LENDPOOL_COLD bool call_hook(pool_lock& lock, running_job& j, job_stage hook) noexcept {
    const char* name = hook == job_stage::create ? "create" : "probe";
    j.stage = hook;
    lock.unlock();
    bool done = true;
    if (settings_.traits().asynchronous && !j.on_heap) {
      j.failure = failure_of(name, "has no memory to wait in");
    } else {
      const std::stop_callback pass_on{j.caller_stop ? *j.caller_stop : std::stop_token{},
                                       [&j] { j.stop.request_stop(); }};
      const auto thrown =
          thrown_by([&] { done = hook == job_stage::create ? hooks_.create(j) : hooks_.probe(j); });
      if (thrown) j.failure = hook_failure(name, thrown);
    }
    lock.lock();
    // The hook may have seen the caller's stop request before the core has.
    if (done && j.caller_stop && j.caller_stop->stop_requested()) {
      lock.core().on_waiter().cancel(*j.caller, now());
    }
    return done;
  }

  void fail_if_probe_overran(running_job& j) const noexcept {
    // Where a timer runs, it alone can tell a probe that overran from a pause of the process.
    const bool has_timer = settings_.current().threading == threading::background;
    if (j.failure || now() <= j.overruns_after || (has_timer && !j.stuck)) return;
    j.failure = failure_of("probe", "overran hook_timeout");
  }

  /// A create job is `create`, `restore` and a first probe. Returns whether it has ended.
  LENDPOOL_COLD bool advance_create(pool_lock& lock, running_job& j) noexcept {
    state_machine& core = lock.core();
    if (j.stage == job_stage::begun) {
      if (core.status().closed)
        return core.on_job().create_failed(j, false, j.failure, now()), true;
      if (!call_hook(lock, j, job_stage::create)) return false;
    }
    if (j.stage == job_stage::create && !j.failure) {
      j.has_object = true;
      if (settings_.traits().restores && !core.status().closed) restore(lock, j);
      if (!j.failure && settings_.traits().probes && !core.status().closed) {
        core.on_job().begin_first_probe(j, now());
        j.set_deadline(settings_.clock(), after(now(), core.rules().hook_timeout),
                       share_of_deadline(j));
        if (!call_hook(lock, j, job_stage::probe)) return false;
      }
    }
    if (j.stage == job_stage::probe) fail_if_probe_overran(j);
    if (j.failure || reporter_.has_listener()) report_create(lock, j);
    if (!j.failure) return core.on_job().created(j, now()), true;

    core.on_job().create_failed(j, j.has_object, j.failure, now());
    lock.unlock();
    j.failure.reset();
    lock.lock();
    return true;
  }

  void restore(pool_lock& lock, running_job& j) noexcept {
    lock.unlock();
    bool restored = false;
    const auto thrown = thrown_by([&] { restored = hooks_.restore(*j.slot, j.context); });
    if (!restored) j.failure = hook_failure("restore", thrown);
    lock.lock();
  }

  void report_create(pool_lock& lock, running_job& j) noexcept {
    const subpool& p = subpool_of(*j.slot);
    // If nobody waits, no caller may ever hear of a failure.
    const bool unheard =
        !lock.core().status().closed && !j.caller && p.waiters.empty() && p.supply.warm_ups == 0;
    event e{.kind = event_kind::created, .elapsed = to_duration(now() - j.started)};
    lock.unlock();
    if (j.has_object) reporter_.report(e, j.slot->origin);
    if (j.failure) {
      e.kind = event_kind::create_failed;
      e.error = &*j.failure;
      reporter_.report(e, j.slot->origin, unheard ? if_unobserved::log : if_unobserved::drop);
    }
    lock.lock();
  }

  /// Returns whether the job has ended.
  LENDPOOL_COLD bool advance_probe(pool_lock& lock, running_job& j) noexcept {
    state_machine& core = lock.core();
    if (j.stage == job_stage::begun) {
      if (core.status().closed) return core.on_job().tested(j, false, now()), true;
      if (!call_hook(lock, j, job_stage::probe)) return false;
    }
    fail_if_probe_overran(j);
    const bool passed = !j.failure;
    if (!passed || reporter_.has_listener()) {
      lock.unlock();
      const bool threw = !passed && j.failure->cause();
      reporter_.report({.kind = passed ? event_kind::probed : event_kind::hook_failed,
                        .elapsed = to_duration(now() - j.started),
                        .error = passed ? nullptr : &*j.failure,
                        .hook = "probe"},
                       j.slot->origin, threw ? if_unobserved::log : if_unobserved::drop);
      j.failure.reset();
      lock.lock();
    }
    core.on_job().tested(j, passed, now());
    return true;
  }

  LENDPOOL_COLD void inspect(pool_lock& lock, running_job& j) noexcept {
    slot& s = *j.slot;
    const subpool& p = subpool_of(s);
    const bool kept_warm = p.spare() <= p.limits.min_idle;
    const usage used = usage_of(s, j.started, kept_warm ? j.started : s.idle_since);
    bool keep = lock.core().status().closed;
    lock.unlock();
    if (const auto thrown = thrown_by([&] { keep = keep || !hooks_.evicts(s, used); })) {
      reporter_.report_failure("evict", thrown, s.origin);
    }
    lock.lock();
    lock.core().on_job().tested(j, keep, now());
  }

  LENDPOOL_COLD void destroy(pool_lock& lock, running_job& j) noexcept {
    lock.unlock();
    destroy_object(*j.slot, j.context, j.started);
    lock.lock();
    lock.core().on_job().destroyed(j, now());
  }

  pool_state& state_;
  const live_settings& settings_;
  reporter& reporter_;
  policy_hooks& hooks_;
  list<running_job, &running_job::resumed_link> resumed_;
};

}  // namespace lendpool::detail
