// The driver: settings, live control and questions.
#pragma once

#include <algorithm>

#include "driver.hpp"

namespace lendpool::detail {

LENDPOOL_COLD inline driver::driver(options&& o, const timed_eviction& limits,
                                    duration inspect_every, const policy_traits& traits)
    : clock_(o.clock.get()),
      traits_(traits),
      inspect_every_(inspect_every.nanoseconds()),
      has_workers_(o.threading == threading::background),
      reports_loans_(o.observer && o.observer->wants_loans()),
      // A run on a manual clock is repeatable. Real processes must not all retry together.
      core_(traits.layout, this,
            o.clock ? static_cast<std::uint64_t>(now())
                    : static_cast<std::uint64_t>(now()) ^ reinterpret_cast<std::uintptr_t>(this)),
      options_(std::move(o)),
      limits_(limits),
      workers_(clock_) {
  check(options_);
  validate(limits_);
  require(inspect_every_ > 0, "sweep_every", "must be positive, or lendpool::never");
  if (traits.asynchronous) require_workers();
  if (traits.fixed_capacity > 0 && !core_.preallocate(traits.fixed_capacity))
    raise(std::bad_alloc{});
  apply_settings();
}

inline void driver::check(const options& o) const {
  validate(o);
  require(!keyed_ || o.min_idle == 0, "min_idle",
          "has no meaning for all keys: use per_key::min_idle");
  require(traits_.fixed_capacity == 0 || o.max_size <= traits_.fixed_capacity, "max_size",
          "must not exceed the N of fixed_storage<N>");
}

inline void driver::adopt(lane& l) {
  only_lane_ = &l;
  l.min_idle = options_.min_idle;
  l.max_idle = options_.max_idle;
  core_.add(l);
  if (!l.loose.reserve(traits_.fixed_capacity)) raise(std::bad_alloc{});
}

inline void driver::adopt(sharer& s) {
  keyed_ = true;
  check(options_);
  core_.set_sharer(s);
}

LENDPOOL_NOINLINE inline void driver::open() noexcept {
  const step locked{*this};
  if (only_lane_ && only_lane_->min_idle > 0) core_.dispatch(*only_lane_, now());
}

LENDPOOL_COLD inline void driver::apply_settings() noexcept {
  const options& o = options_;
  rules r{.max_size = o.max_size,
          .max_idle = o.max_idle,
          .max_waiters = o.max_waiters,
          .max_stuck = o.max_stuck,
          .max_uses = limits_.max_uses == unlimited ? UINT64_MAX : limits_.max_uses,
          .create_timeout = o.create_timeout.nanoseconds(),
          .hook_timeout = o.hook_timeout.nanoseconds(),
          .probe_after = traits_.probes ? o.probe_after.nanoseconds() : forever,
          .keep_alive = traits_.probes ? o.keep_alive.nanoseconds() : forever,
          .leak_after = o.leak_after.nanoseconds(),
          .idle_timeout = limits_.idle_timeout.nanoseconds(),
          .max_lifetime = limits_.max_lifetime.nanoseconds(),
          .inspect_every = inspect_every_,
          .storage = traits_.storage,
          .probes = traits_.probes,
          .inspects = traits_.inspects,
          .fail_fast = o.fail_fast,
          .strict = o.fairness == fairness::strict,
          .has_workers = has_workers_};

  // With no workers no sweep tells a long loan from idle time, so each return reads the clock.
  const bool stamps = !has_workers_ && r.idle_timeout != forever;
  r.watched = reports_loans_ || stamps || metering_.load(std::memory_order_relaxed);
  r.quick_return = !traits_.resets && !traits_.inspects;

  // The coarse clock serves only limits that are far longer than its lag.
  const ticks lag = coarse_lag();
  bool exact = clock_.is_custom() || reports_loans_;
  for (const ticks limit : {r.probe_after, r.keep_alive, r.leak_after, r.idle_timeout,
                            r.max_lifetime, r.hook_timeout, r.inspect_every}) {
    exact = exact || (limit > 0 && limit < 25 * lag);
  }
  r.slack = exact ? 0 : lag;

  constexpr auto relaxed = std::memory_order_relaxed;
  exact_clock_.store(exact, relaxed);
  stamps_returns_.store(stamps, relaxed);
  max_uses_.store(r.max_uses, relaxed);
  acquire_timeout_.store(o.acquire_timeout.nanoseconds(), relaxed);
  hook_timeout_.store(r.hook_timeout, relaxed);
  if (only_lane_) {
    only_lane_->min_idle = o.min_idle;
    only_lane_->max_idle = o.max_idle;
  }
  core_.configure(r, now());
}

/// Runs `change` under the lock and then reports `kind`, unless the pool is closed.
template <class Change>
void driver::control(event_kind kind, Change change) {
  if (forked()) return;
  const pin pinned{*this};
  {
    const step locked{*this};
    if (core_.closed()) return;
    change();
  }
  report({.kind = kind});
}

LENDPOOL_NOINLINE inline void driver::configure(const options& o) {
  constexpr const char* fixed = "cannot change once the pool is built";
  check(o);
  require(o.name == options_.name, "name", fixed);
  require(o.threading == options_.threading, "threading", fixed);
  require(o.observer == options_.observer, "observer", fixed);
  require(o.clock == options_.clock, "clock", fixed);
  control(event_kind::reconfigured, [&] {
    options& mine = options_;
    using s = options;
    for (auto count : {&s::max_size, &s::min_idle, &s::max_idle, &s::max_waiters, &s::max_stuck}) {
      mine.*count = o.*count;
    }
    for (auto span : {&s::acquire_timeout, &s::create_timeout, &s::hook_timeout, &s::probe_after,
                      &s::keep_alive, &s::leak_after}) {
      mine.*span = o.*span;
    }
    mine.fail_fast = o.fail_fast;
    mine.fairness = o.fairness;
    apply_settings();
  });
}

LENDPOOL_NOINLINE inline void driver::configure(const timed_eviction& limits) {
  validate(limits);
  control(event_kind::reconfigured, [&] {
    limits_ = limits;
    apply_settings();
  });
}

LENDPOOL_NOINLINE inline void driver::resize(std::size_t max_size) {
  control(event_kind::reconfigured, [&] {
    check({.max_size = max_size, .min_idle = options_.min_idle});
    options_.max_size = max_size;
    apply_settings();
  });
}

inline options driver::current_options() {
  if (forked()) return options_;
  const step locked{*this};
  return options_;
}

inline timed_eviction driver::current_limits() noexcept {
  if (forked()) return limits_;
  const step locked{*this};
  return limits_;
}

LENDPOOL_NOINLINE inline void driver::invalidate_all() noexcept {
  control(event_kind::invalidated,
          [&] { core_.invalidate_all(destroy_reason::invalidated, now()); });
}

LENDPOOL_NOINLINE inline void driver::suspend() noexcept {
  control(event_kind::suspended, [&] { core_.suspend(now()); });
}

LENDPOOL_NOINLINE inline void driver::resume() noexcept {
  control(event_kind::resumed, [&] { core_.resume(now()); });
}

LENDPOOL_NOINLINE inline void driver::maintain() noexcept {
  if (forked()) return;
  const pin pinned{*this};
  step locked{*this};
  core_.begin_maintenance(now());
  // A pool whose objects expire as fast as they are made must not keep its caller for ever.
  std::size_t budget = 8 + 4 * core_.size();
  for (const lane& l : core_.lanes()) budget += 2 * l.min_idle;
  while (!has_workers_ && budget-- > 0 && run_chore(locked)) {
  }
  core_.end_maintenance();
  while (!has_workers_ && run_chore(locked)) {
  }
}

LENDPOOL_NOINLINE inline maybe_error driver::warm_up(lane& l, duration timeout) noexcept {
  const pin pinned{*this};
  step locked{*this};
  const ticks started = now();
  const ticks deadline = after(started, timeout.nanoseconds());
  const std::uint64_t failures = l.counters.create_failures;
  ++l.warming;
  core_.begin_maintenance(started);

  std::optional<errc> reason;
  for (;;) {
    core_.dispatch(l, now());
    if (core_.closed()) {
      reason = errc::closed;
    } else if (core_.warm(l)) {
      break;
    } else if (l.counters.create_failures != failures && core_.all_origins_failed(l)) {
      reason = errc::backend_failing;
    } else if (!has_workers_ && now() <= deadline && run_chore(locked)) {
      continue;
    } else if (now() >= deadline) {
      reason = core_.failing(l) ? errc::backend_failing : errc::exhausted;
    } else {
      const ticks wake = has_workers_ ? forever : core_.wake_at();
      watch(locked, (std::min)(deadline, wake));
      if (now() >= wake) core_.tick(now());
      if (no_thread_) reason = errc::backend_failing;
    }
    if (reason) break;
  }
  core_.end_maintenance();
  --l.warming;
  maybe_error error;
  if (reason) error = describe(l, *reason, started, now());
  while (!has_workers_ && run_chore(locked)) {
  }
  return error;
}

LENDPOOL_NOINLINE inline pool_stats driver::stats() noexcept {
  pool_stats all;
  all.closed = true;
  if (forked()) return all;
  const step locked{*this};
  return core_.stats();
}

inline std::shared_ptr<meter> driver::attach(std::shared_ptr<meter> candidate) noexcept {
  if (forked()) return candidate;
  const step locked{*this};
  if (!meter_) meter_ = std::move(candidate);
  return meter_;
}

LENDPOOL_NOINLINE inline void driver::set_metering(bool on) noexcept {
  if (forked()) return;
  const step locked{*this};
  metering_.store(on ? meter_.get() : nullptr, std::memory_order_release);
  if (!core_.closed()) apply_settings();
}

template <class Visit>
void driver::visit_holders(Visit visit) {
  if (forked()) return;
  const step locked{*this};
  const ticks time = now();
  const auto visit_slot = [&](const slot& s) {
    visit(holder{s.site.get(), to_duration(core_.keeps_time() ? time - s.proven_at.get() : 0)});
  };
  for (const lane& l : core_.lanes()) {
    for (const slot& s : l.lent) visit_slot(s);
    for (std::uint32_t i = 0; i < l.loose.size(); ++i) {
      if (!l.loose.at(i).looks_idle()) visit_slot(l.loose.at(i));
    }
  }
}

}  // namespace lendpool::detail
