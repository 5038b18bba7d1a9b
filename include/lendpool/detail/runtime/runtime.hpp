// The runtime does what the core decides: it locks, reads clocks, runs hooks and reports events.
#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <utility>

#include "background_work.hpp"

namespace lendpool::detail {

/// The parts of one pool that know no policy's type. The free functions of this folder are the
/// operations on them.
struct runtime {
  /// Throws `options_error` if a setting is bad. The three references are to the enclosing engine.
  LENDPOOL_COLD runtime(options&& initial, const policy_traits& traits, ref_counted& owner,
                        lender& lends, policy_hooks& policies)
      : settings(std::move(initial), traits),
        reports(settings),
        hooks(policies),
        state(owner, lends, traits.layout, settings.current().threading, settings.clock(), seed()),
        runner(state, settings, reports, hooks),
        background(settings, reports, runner),
        executor(traits.make_executor(*this)) {
    state.set_executor(*executor);
    if (traits.single_thread) state.confine_to_one_thread();
    if (traits.asynchronous) require_workers();
    if (traits.fixed_capacity > 0 && !state.core().preallocate(traits.fixed_capacity)) {
      raise(std::bad_alloc{});
    }
  }

  void require_workers() const {
    require(executor->is_autonomous(), "threading",
            "must be background for an asynchronous acquire or hook");
  }

  ticks now() const noexcept { return settings.now(); }

  live_settings settings;
  reporter reports;
  policy_hooks& hooks;
  pool_state state;
  job_runner runner;
  background_work background;
  const std::unique_ptr<pool_executor> executor;

 private:
  /// A run on a manual clock is repeatable, but real processes must not all retry together.
  std::uint64_t seed() const noexcept {
    const auto time = static_cast<std::uint64_t>(now());
    return settings.current().clock ? time : time ^ reinterpret_cast<std::uintptr_t>(this);
  }
};

}  // namespace lendpool::detail
