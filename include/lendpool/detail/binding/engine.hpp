// Calls the factory, the validator and the eviction policy.
#pragma once

#include <exception>
#include <memory>
#include <new>
#include <utility>

#include "../../policy/eviction.hpp"
#include "../../policy/factory.hpp"
#include "../../policy/validator.hpp"
#include "../platform/unwinding.hpp"
#include "engine_base.hpp"
#include "storage_adapter.hpp"

namespace lendpool::detail {

/// A `Source` wraps the factory, and gives its `create` the endpoint or key if there is one.
template <class Source, class Validator, class Eviction, class Storage>
class engine : public engine_base {
  using T = typename Source::value_type;
  using Factory = typename Source::factory_type;
  using create_result = decltype(std::declval<Source&>().create(std::declval<slot&>(), context{}));

  static constexpr bool has_reset = has_hook<reset_hook, Factory, T>;
  static constexpr bool has_evict = has_predicate<Eviction, T>;
  static constexpr bool checks = has_hook<activate_hook, Factory, T> || has_check<Validator, T>;
  static constexpr bool restores = requires(Source & s, T& object, const context& c) {
    s.restore(object, c);
  };

 public:
  using value_type = T;
  /// Whether user code runs on the borrower's thread before a loan.
  static constexpr bool validates_loans = checks || has_evict;

  Source& source() noexcept { return source_; }

 protected:
  static constexpr bool caches = wants_thread_caches<Storage>();

  template <class Factory_>
  engine(Factory_&& factory, options&& settings, Validator&& validator, Eviction&& eviction,
         bool keyed)
      : engine_base(std::move(settings),
                    {.layout = cell_layout::of<T>(),
                     .limits = limits_of(eviction),
                     .inspect_every = sweep_interval_of<T>(eviction),
                     .fixed_capacity = fixed_capacity_of<Storage>(),
                     .caches = caches,
                     .keyed = keyed,
                     .probes = has_probe<Validator, T>,
                     .inspects = has_evict,
                     .restores = restores,
                     .asynchronous = future_like<create_result> || probes_later<Validator, T>,
                     .wants_stop_tokens =
                         Source::wants_stop_token || takes_context<probe_hook, Validator, T>}),
        source_(std::forward<Factory_>(factory)),
        validator_(std::move(validator)),
        eviction_(std::move(eviction)) {}

  /// Finishes the loan of a slot that came without waiting. If the hooks reject its object, the
  /// caller's time is running, and only a waiter may try another.
  LENDPOOL_INLINE attempt finish_loan(slot& s, source_location site) noexcept {
    if constexpr (validates_loans) {
      const ticks lent_at = s.proven_at.get();
      if (rarely(!validate_loan(s, nullptr))) return {.started = lent_at};
    }
    count_loan(rt(), s, site, 0);
    return {&s};
  }

  /// Runs the hooks of a return, and puts the object back.
  LENDPOOL_INLINE void return_to(subpool& p, slot& s) noexcept {
    if (rarely(forked())) return;
    if (rarely(s.sampler.in_sample())) end_sample(rt(), s);
    if constexpr (has_reset) {
      if (std::exception_ptr thrown; !passes<reset_hook>(source_.factory(), s, thrown)) {
        rt().reports.report_failure("reset", thrown, s.origin);
        return discard(rt(), s, destroy_reason::reset_failed);
      }
    } else if (rarely(is_unwinding())) {
      return discard(rt(), s, destroy_reason::exception);
    }
    if constexpr (has_evict) {
      const ticks now = s.idle_since = rt().settings.coarse_time();
      if (discard_if_evicted(s, now, now, nullptr)) return;
    }
    if (!caches || rarely(!p.cache.push(s))) return_under_lock(rt(), s);
  }

 private:
  // Loans. A stackful fiber can move to another thread during any call, and a compiler may keep the
  // address of a thread_local across one. So whatever picks a shard is not inlined into users'
  // code.

  LENDPOOL_NOINLINE attempt lend_idle(subpool& p, bool accepts_stale,
                                      source_location site) noexcept final {
    if (rarely(forked())) return {};
    slot* s = caches ? take_cached(rt(), p) : nullptr;
    if (rarely(!s)) s = take_idle(rt(), p, accepts_stale);
    return usually(s) ? finish_loan(*s, site) : attempt{};
  }

  LENDPOOL_COLD slot* wait_for_slot(subpool& p, const acquire_request& request,
                                    maybe_error& error) noexcept final {
    return blocking_wait{rt(), p, request}.run(error);
  }

  /// Runs a hook on the borrower's thread. A hook that is given a deadline fails if it overruns.
  template <class Hook, class Policy>
  LENDPOOL_INLINE bool passes(Policy& policy, slot& s,
                              [[maybe_unused]] std::exception_ptr& thrown) noexcept {
    bool passed = false;
#if LENDPOOL_EXCEPTIONS
    try {
#endif
      if constexpr (takes_context<Hook, Policy, T>) {
        const context c = borrower_context(rt());
        passed = accepts<Hook>(policy, c, object_in<T>(s)) && !has_overrun(rt(), c);
      } else {
        passed = accepts<Hook>(policy, context{}, object_in<T>(s));
      }
#if LENDPOOL_EXCEPTIONS
    } catch (...) {
      thrown = std::current_exception();
    }
#endif
    return passed;
  }

  /// Discards the object if the eviction predicate says so, or throws. Returns whether it did.
  bool discard_if_evicted(slot& s, ticks now, ticks idle_since, waiter* w) noexcept {
    bool evict = true;
    const auto thrown = thrown_by([&] { evict = evicts(s, usage_of(s, now, idle_since)); });
    if (thrown) rt().reports.report_failure("evict", thrown, s.origin);
    if (evict) discard(rt(), s, destroy_reason::evicted, w);
    return evict;
  }

  LENDPOOL_INLINE bool validate_loan([[maybe_unused]] slot& s,
                                     [[maybe_unused]] waiter* w) noexcept {
    if constexpr (has_evict) {
      // A new object is spared, or a predicate that is always true would have objects made for
      // ever.
      if (!s.brand_new && discard_if_evicted(s, s.proven_at.get(), s.idle_since, w)) return false;
    }
    if constexpr (checks) {
      std::exception_ptr thrown;
      const bool active = passes<activate_hook>(source_.factory(), s, thrown);
      if (rarely(!active || !passes<checker<Validator>>(validator_, s, thrown))) {
        reject(rt(), s, active ? "check" : "activate", thrown, w);
        return false;
      }
      if (rarely(s.uses.get() == 0)) note_first_check_passed(rt(), s);
    }
    return true;
  }

  bool validate(slot& s, waiter& w) noexcept final { return validate_loan(s, &w); }

  // Jobs.

  /// When a hook's future is ready, calls `use(value)` and resumes the job. Returns false.
  template <class Future, class Use>
  bool when_ready(running_job& j, const char* hook, Future coming, Use use) {
    static_cast<void>(coming.handle([this, &j, hook, use](auto&& outcome) noexcept {
      const std::exception_ptr thrown = outcome ? thrown_by([&] { use(std::move(*outcome)); })
                                                : std::exception_ptr{outcome.error()};
      if (thrown) {
        j.failure = hook_failure(hook, thrown);
      } else if (!outcome) {
        j.failure = failure_of(hook, outcome.error().message().c_str());
      }
      rt().runner.resume(j);
    }));
    return false;
  }

  bool create(running_job& j) final {
    void* place = std::addressof(object_in<T>(*j.slot));
    if constexpr (future_like<create_result>) {
      return when_ready(j, "create", source_.create(*j.slot, j.context),
                        [place](T&& object) { ::new (place) T(std::move(object)); });
    } else if constexpr (std::same_as<std::remove_cv_t<create_result>, T>) {
      ::new (place) T(source_.create(*j.slot, j.context));
    } else if (auto made = source_.create(*j.slot, j.context)) {
      ::new (place) T(*std::move(made));
    } else {
      j.failure = made.error();
    }
    return true;
  }

  bool probe(running_job& j) final {
    const auto judge = [&j](bool passed) {
      if (!passed) j.failure = hook_failure("probe", nullptr);
    };
    if constexpr (probes_later<Validator, T>) {
      return when_ready(j, "probe", call<probe_hook>(validator_, j.context, object_in<T>(*j.slot)),
                        judge);
    } else {
      judge(accepts<probe_hook>(validator_, j.context, object_in<T>(*j.slot)));
      return true;
    }
  }

  bool restore([[maybe_unused]] slot& s, [[maybe_unused]] const context& c) final {
    if constexpr (restores) return source_.restore(object_in<T>(s), c);
    return true;
  }
  bool evicts(slot& s, const usage& used) final {
    return detail::evicts(eviction_, used, object_in<T>(s));
  }
  void destroy(slot& s, const context& c) final {
    static_cast<void>(accepts<destroy_hook>(source_.factory(), c, object_in<T>(s)));
  }
  void destruct(slot& s) noexcept final { std::destroy_at(std::addressof(object_in<T>(s))); }

  Source source_;
  Validator validator_;
  Eviction eviction_;
};

}  // namespace lendpool::detail
