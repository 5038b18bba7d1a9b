// The part of an engine that is the same for all policies.
#pragma once

#include <algorithm>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "../runtime/blocking_wait.hpp"
#include "../runtime/shutdown.hpp"

namespace lendpool::detail {

/// What an acquire got without waiting.
struct attempt {
  detail::slot* slot = nullptr;
  /// If the hooks rejected an object: when that object was taken, in a pool that reads the clock.
  /// The caller then owns a reference to the engine, and must pass it to `adopt_reference`.
  ticks started = long_ago;
};

/// The pool may have been destroyed while a hook ran, so that only the rejected object kept its
/// engine alive. The result keeps it alive for the wait that follows.
inline ref_ptr<ref_counted> adopt_reference(runtime& rt, ticks started) noexcept {
  return ref_ptr<ref_counted>{started == long_ago ? nullptr : &rt.state.owner()};
}

/// An engine is a pool's runtime, joined to its policies. It is on the heap, and lives until the
/// pool and all its leases are gone.
///
/// An acquire reaches the engine only through virtual members. So a file that only borrows does not
/// compile the core, and both ends of a loan run in the shared library that built the pool.
class engine_base : public lender, public metrics_source, protected policy_hooks {
 public:
  runtime& rt() noexcept { return runtime_; }

  /// Lends an idle object of the subpool, if one needs no probe and passes the borrower's hooks.
  virtual attempt lend_idle(subpool& p, bool accepts_stale, source_location site) noexcept = 0;
  /// The same, with the storage's choice for a `preference_type`.
  virtual attempt lend_preferred(subpool& p, bool accepts_stale, source_location site,
                                 const void* preference) noexcept = 0;
  /// Waits for an object. Null means that `error` is set.
  virtual slot* wait_for_slot(subpool& p, const acquire_request& request,
                              maybe_error& error) noexcept = 0;

  const std::string& name() const noexcept final { return runtime_.settings.current().name; }
  bool has_keys() const noexcept final { return runtime_.settings.traits().keyed; }
  LENDPOOL_INLINE bool forked() const noexcept final { return runtime_.state.forked(); }

  pool_stats stats() noexcept final {
    pool_stats all;
    all.closed = true;
    runtime_.state.enter([&](pool_lock& lock) { all = totals(lock); });
    return all;
  }

  std::shared_ptr<meter> attach(std::shared_ptr<meter> candidate) noexcept final {
    runtime_.state.share();
    runtime_.state.enter(
        [&](pool_lock& /*lock*/) { candidate = runtime_.reports.attach(candidate); });
    return candidate;
  }

  void set_metering(bool on) noexcept final {
    runtime_.state.enter([&](pool_lock& lock) {
      runtime_.reports.set_metering(on);
      if (!lock.core().status().closed) apply_settings(runtime_);
    });
  }

 protected:
  /// `apply_settings` must follow.
  engine_base(options&& settings, const policy_traits& traits)
      : runtime_(std::move(settings), traits, *this, *this, *this) {}
  // NOLINTNEXTLINE(modernize-use-equals-default): GCC 12 would warn under -fsyntax-only
  LENDPOOL_COLD ~engine_base() override {}

  virtual pool_stats totals(const pool_lock& lock) const noexcept { return stats_of(lock.core()); }

 private:
  LENDPOOL_COLD void end_loan(slot& s, loan_ending how) noexcept final {
    if (forked()) return;
    if (how == loan_ending::suspect) {
      runtime_.state.enter([&](pool_lock& /*lock*/) { loan_events::suspect(s); });
      return return_slot(s);
    }
    if (s.sampler.in_sample()) end_sample(runtime_, s);
    discard(runtime_, s,
            how == loan_ending::discard  ? destroy_reason::discarded
            : how == loan_ending::broken ? destroy_reason::broken
                                         : destroy_reason::detached);
  }

  LENDPOOL_COLD std::stop_token stop_token_of(slot& s) final {
    std::stop_source fresh = new_stop_source();
    std::stop_token token;
    runtime_.state.enter(
        [&](pool_lock& /*lock*/) { token = loan_events::stop_source_of(s, fresh).get_token(); });
    return token;
  }

  duration age_of(const slot& s) const noexcept final {
    runtime_.settings.start_clock();
    return runtime_.settings.age_of(s, runtime_.now());
  }
  std::string_view origin_of(const slot& s) const noexcept final { return s.origin->name; }

  runtime runtime_;
};

}  // namespace lendpool::detail
