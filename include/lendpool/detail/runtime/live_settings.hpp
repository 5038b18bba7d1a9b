// A pool's current settings, and the rules for the core that follow from them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "../../clock.hpp"
#include "../../options.hpp"
#include "../../policy/eviction.hpp"
#include "../core/arena.hpp"
#include "../core/rules.hpp"

namespace lendpool::detail {

class pool_executor;
struct runtime;
using executor_maker = std::unique_ptr<pool_executor> (*)(runtime&);

/// What the runtime needs to know about the policies.
struct policy_traits {
  cell_layout layout;
  executor_maker make_executor;
  detail::creation creation;
  timed_eviction limits;
  duration inspect_every;
  /// Zero unless the storage has a `fixed_capacity`.
  std::size_t fixed_capacity;
  detail::caching caching;
  bool single_thread;
  bool keyed;
  bool probes;
  bool inspects;
  bool restores;
  /// `create` or `probe` returns a future.
  bool asynchronous;
  bool wants_stop_tokens;
};

/// The members marked "any thread" need no lock. The others need the pool's lock.
class live_settings {
 public:
  /// Throws `options_error` if a setting is bad.
  LENDPOOL_COLD live_settings(options&& initial, const policy_traits& traits)
      : clock_(initial.clock.get()),
        traits_(traits),
        options_(std::move(initial)),
        limits_(traits.limits),
        wanted_min_idle_(options_.min_idle) {
    if (traits.creation != creation::by_jobs && !clock_.is_custom() && !options_.observer) {
      clock_started_at_.store(forever, std::memory_order_relaxed);
    }
    validate(options_);
    lendpool::validate(limits_);
    require(traits.inspect_every > duration{}, "sweep_every",
            "must be positive, or lendpool::never");
  }

  /// Any thread may read the fields that cannot change: `name`, `threading`, `observer`, `clock`.
  const options& current() const noexcept { return options_; }
  const timed_eviction& limits() const noexcept { return limits_; }

  // Any thread.

  const policy_traits& traits() const noexcept { return traits_; }
  timebase clock() const noexcept { return clock_; }
  /// In a pool whose callers make the objects, the time is zero until something needs the clock.
  LENDPOOL_NOINLINE ticks now() const noexcept { return clock_runs() ? clock_.now() : 0; }
  /// From here on, `now` reads the clock.
  void start_clock() const noexcept {
    if (!clock_runs()) clock_started_at_.store(clock_.now(), std::memory_order_relaxed);
  }
  /// It leaves out the time before the clock was started.
  duration age_of(const slot& s, ticks now) const noexcept {
    const ticks from = (std::max)(s.created_at, clock_started_at_.load(std::memory_order_relaxed));
    return to_duration(now > from ? now - from : 0);
  }
  /// The time for loans. It may be behind by the rules' `clock_lag`.
  LENDPOOL_INLINE ticks coarse_time() const noexcept {
    return rarely(exact_clock_.load(std::memory_order_relaxed)) ? now() : coarse_now();
  }
  bool times_returns() const noexcept { return times_returns_.load(std::memory_order_relaxed); }
  std::uint64_t max_uses() const noexcept { return max_uses_.load(std::memory_order_relaxed); }
  ticks acquire_timeout() const noexcept {
    return acquire_timeout_.load(std::memory_order_relaxed);
  }
  ticks hook_timeout() const noexcept { return hook_timeout_.load(std::memory_order_relaxed); }

  /// Throws `options_error` unless this pool can have these options.
  void validate(const options& o) const {
    lendpool::validate(o);
    require(!traits_.keyed || o.min_idle == 0, "min_idle",
            "has no meaning for all keys: use per_key::min_idle");
    require(traits_.creation == creation::by_jobs || o.min_idle == 0, "min_idle",
            "has no meaning in a pool whose callers make the objects: use warm_up");
    require(!traits_.single_thread || o.threading == threading::none, "threading",
            "must be none for single_thread_storage");
    require(traits_.fixed_capacity == 0 || o.max_size <= traits_.fixed_capacity, "max_size",
            "must not exceed the storage's fixed_capacity, the N of fixed_storage<N>");
  }

  /// Throws `options_error` unless this pool can change to these options.
  void validate_change(const options& o) const {
    constexpr const char* fixed = "cannot change once the pool is built";
    validate(o);
    require(o.name == options_.name, "name", fixed);
    require(o.threading == options_.threading, "threading", fixed);
    require(o.observer == options_.observer, "observer", fixed);
    require(o.clock == options_.clock, "clock", fixed);
  }

  // Changes. `publish` must follow.

  /// Copies field by field, because other threads may be reading the fields that cannot change.
  void set(const options& o) noexcept {
    using s = options;
    for (auto count : {&s::max_size, &s::min_idle, &s::max_idle, &s::max_waiters, &s::max_stuck}) {
      options_.*count = o.*count;
    }
    for (auto span : {&s::acquire_timeout, &s::create_timeout, &s::hook_timeout, &s::probe_after,
                      &s::keep_alive, &s::leak_after, &s::overdue_after}) {
      options_.*span = o.*span;
    }
    options_.fail_fast = o.fail_fast;
    options_.fairness = o.fairness;
    wanted_min_idle_ = o.min_idle;
  }
  void set(const timed_eviction& limits) noexcept { limits_ = limits; }
  /// Throws `options_error`, and changes nothing, if the size is bad.
  void set_max_size(std::size_t max_size) {
    validate({.max_size = max_size, .threading = options_.threading});
    options_.max_size = max_size;
    options_.min_idle = (std::min)(wanted_min_idle_, max_size);
  }

  /// Who wants to know the length of loans.
  struct loan_watchers {
    bool observer;
    bool meter;
    /// A timer runs the sweeps, which tell a long loan from idle time.
    bool sweeps;
  };

  /// Makes the settings visible to other threads, and returns the rules for the core.
  LENDPOOL_COLD pool_rules publish(loan_watchers watchers) noexcept {
    pool_rules r = plain_rules();
    const bool times_returns = !watchers.sweeps && r.idle_timeout != forever;
    r.samples_loans = watchers.observer || watchers.meter || times_returns;

    // The coarse clock serves only limits that are far longer than its lag.
    if (r.samples_loans || r.has_time_limit()) start_clock();
    const ticks lag = clock_runs() ? coarse_lag() : 0;
    bool exact = clock_.is_custom() || watchers.observer;
    for (const ticks limit : {r.probe_after, r.keep_alive, r.leak_after, r.idle_timeout,
                              r.max_lifetime, r.hook_timeout, r.inspect_every}) {
      exact = exact || (limit > 0 && limit < 25 * lag);
    }
    r.clock_lag = exact ? 0 : lag;
    if (clock_runs()) r.clock_started_at = clock_started_at_.load(std::memory_order_relaxed);

    exact_clock_.store(exact, std::memory_order_relaxed);
    times_returns_.store(times_returns, std::memory_order_relaxed);
    max_uses_.store(r.max_uses, std::memory_order_relaxed);
    acquire_timeout_.store(options_.acquire_timeout.nanoseconds(), std::memory_order_relaxed);
    hook_timeout_.store(r.hook_timeout, std::memory_order_relaxed);
    return r;
  }

 private:
  bool clock_runs() const noexcept {
    return clock_started_at_.load(std::memory_order_relaxed) != forever;
  }

  pool_rules plain_rules() const noexcept {
    const options& o = options_;
    return {.max_size = o.max_size,
            .max_idle = o.max_idle,
            .max_waiters = o.max_waiters,
            .max_stuck = o.max_stuck,
            .max_uses = limits_.max_uses == unlimited ? UINT64_MAX : limits_.max_uses,
            .create_timeout = o.create_timeout.nanoseconds(),
            .hook_timeout = o.hook_timeout.nanoseconds(),
            .overdue_after = o.overdue_after.nanoseconds(),
            .probe_after = traits_.probes ? o.probe_after.nanoseconds() : forever,
            .keep_alive = traits_.probes ? o.keep_alive.nanoseconds() : forever,
            .leak_after = o.leak_after.nanoseconds(),
            .idle_timeout = limits_.idle_timeout.nanoseconds(),
            .max_lifetime = limits_.max_lifetime.nanoseconds(),
            .inspect_every = traits_.inspect_every.nanoseconds(),
            .creation = traits_.creation,
            .caching = traits_.caching,
            .single_thread = traits_.single_thread,
            .probes = traits_.probes,
            .inspects = traits_.inspects,
            .keyed = traits_.keyed,
            .fail_fast = o.fail_fast,
            .strict_order = o.fairness == fairness::strict};
  }

  atomic<bool> exact_clock_{false};
  atomic<bool> times_returns_{false};
  atomic<std::uint64_t> max_uses_{UINT64_MAX};
  atomic<ticks> acquire_timeout_{0};
  atomic<ticks> hook_timeout_{0};
  /// `forever` until the clock is needed.
  mutable atomic<ticks> clock_started_at_{long_ago};
  const timebase clock_;
  const policy_traits traits_;
  options options_;
  timed_eviction limits_;
  /// `min_idle` as it was set. A `resize` below it lowers the option only for as long as it lasts.
  std::size_t wanted_min_idle_;
};

}  // namespace lendpool::detail
