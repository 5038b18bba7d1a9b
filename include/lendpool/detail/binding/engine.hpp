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

template <class F>
concept is_failover = requires {
  typename F::is_lendpool_failover;
};

template <class Hook, class Wrong, class Right, class T>
concept is_ignored = has_hook<Hook, Wrong, T> && !has_hook<Hook, Right, T>;

/// A hook on the wrong policy would never run. One class may serve as both policies.
template <class F, class V, class T>
constexpr bool hooks_are_in_place() noexcept {
  constexpr bool ignores_check = has_hook<check_hook, F, T> && !has_check<V, T>;
  static_assert(
      is_internal_validator<V> || !(ignores_check || is_ignored<probe_hook, F, V, T>),
      "lendpool: check and probe belong to the validator. Pass a validator that has them, "
      "after the options. It may be a copy of the factory");
  static_assert(!is_ignored<activate_hook, V, F, T> && !is_ignored<reset_hook, V, F, T> &&
                    !is_ignored<destroy_hook, V, F, T>,
                "lendpool: activate, reset and destroy belong to the factory. Move them there from "
                "the validator");
  return true;
}

/// How a kind of pool differs from `pool`, apart from its policies.
struct engine_setup {
  detail::creation creation = creation::by_jobs;
  slot_memory memory{};
};

/// A `Source` wraps the factory, and gives its `create` the endpoint or key if there is one.
/// `Supply` is `made_by_jobs` or `made_by_callers`.
template <class Source, class Validator, class Eviction, class Storage, class Supply>
class engine : public engine_base {
  using T = typename Source::value_type;
  using Factory = typename Source::factory_type;
  using adapter = storage_adapter<Storage, T>;
  using create_result = decltype(std::declval<Source&>().create(std::declval<slot&>(), context{}));

  static constexpr bool has_reset = has_hook<reset_hook, Factory, T>;
  static constexpr bool has_evict = has_predicate<Eviction, T>;
  static constexpr bool checks = has_hook<activate_hook, Factory, T> || has_check<Validator, T>;
  static constexpr bool restores = requires(Source & s, T& object, const context& c) {
    s.restore(object, c);
  };

  static_assert(hooks_are_in_place<Factory, Validator, T>());

 public:
  using value_type = T;
  using preference_type = preference_of<Storage>;
  /// Whether user code runs on the borrower's thread before a loan.
  static constexpr bool validates_loans = checks || has_evict;

  Source& source() noexcept { return source_; }

 protected:
  static constexpr bool caches = wants_thread_caches<Storage>();

  template <class Factory_>
  engine(Factory_&& factory, options&& settings, Validator&& validator, Eviction&& eviction,
         bool keyed, const engine_setup& setup = {})
      : engine_base(std::move(settings),
                    {.layout = cell_layout::of<T>(setup.memory),
                     .make_executor = Supply::make_executor,
                     .creation = setup.creation,
                     .limits = detail::limits_of(eviction),
                     .inspect_every = detail::sweep_interval_of<T>(eviction),
                     .fixed_capacity = fixed_capacity_of<Storage>(),
                     .caching = caching_for<Storage>(keyed),
                     .single_thread = is_single_thread<Storage>,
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
    return rarely(note_loan(s, site)) ? lend_as_sample(s) : attempt{&s};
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
    } else if (rarely(is_unwinding()) && rt().settings.traits().creation != creation::by_owner) {
      return discard(rt(), s, destroy_reason::exception);
    }
    if constexpr (has_evict) {
      const ticks now = s.idle_since = rt().settings.coarse_time();
      if (should_evict(s, now, now)) return discard(rt(), s, destroy_reason::evicted);
    }
    if constexpr (!caches) {
      return_to_storage<adapter>(rt(), p, s);
    } else if (rarely(!entry_.push(p.cache, s))) {
      return_to_core(rt(), s);
    }
  }

  /// Builds the slot's object, for a `create` that returns no future. Throws what `create` throws.
  void construct(slot& s, const context& c, maybe_error& failure) {
    void* place = std::addressof(object_in<T>(s));
    if constexpr (std::same_as<std::remove_cv_t<create_result>, T>) {
      ::new (place) T(source_.create(s, c));
    } else if (auto made = source_.create(s, c)) {
      ::new (place) T(*std::move(made));
    } else {
      failure = made.error();
      return;
    }
    refuse_null(s, failure);
  }

  /// Runs `activate` and `check`. Returns the name of the one that fails, or null.
  LENDPOOL_INLINE const char* failing_hook(slot& s, std::exception_ptr& thrown) noexcept {
    if (rarely(!passes<activate_hook>(source_.factory(), s, thrown))) return "activate";
    return usually(passes<checker<Validator>>(validator_, s, thrown)) ? nullptr : "check";
  }

 private:
  // Loans. A stackful fiber can move to another thread during any call, and a compiler may keep the
  // address of a thread_local across one. So whatever picks a shard is not inlined into users'
  // code. Nor is it `final`: a caller in another shared library would then run its own copy, which
  // picks another shard than the return does.

  LENDPOOL_NOINLINE attempt lend_idle(subpool& p, bool accepts_stale,
                                      source_location site) noexcept override {
    if (rarely(forked())) return {};
    if constexpr (caches) {
      slot* s = entry_.pop(p.cache);
      if (rarely(!s)) return lend_after_miss(p, accepts_stale, site, s);
      // A hit that reads no clock calls nothing, and so need not save registers.
      return s->hit_until == forever ? lend_cached(*s, accepts_stale, site)
                                     : lend_timed(*s, accepts_stale, site);
    } else {
      slot* s = take_from_storage<adapter>(rt(), p, accepts_stale);
      return usually(s) ? finish_loan(*s, site) : attempt{};
    }
  }

  LENDPOOL_INLINE attempt lend_cached(slot& s, bool accepts_stale, source_location site) noexcept {
    if (usually(accept_cached(rt(), s))) return finish_loan(s, site);
    return lend_after_miss(subpool_of(s), accepts_stale, site, &s);
  }
  LENDPOOL_NOINLINE attempt lend_timed(slot& s, bool accepts_stale, source_location site) noexcept {
    return lend_cached(s, accepts_stale, site);
  }
  LENDPOOL_NOINLINE attempt lend_as_sample(slot& s) noexcept {
    begin_sample(rt(), s, 0);
    return {&s};
  }

  /// `unfit` is the slot that the shard gave, if it gave one.
  LENDPOOL_NOINLINE attempt lend_after_miss(subpool& p, bool accepts_stale, source_location site,
                                            slot* unfit) noexcept {
    if (unfit) return_unused(rt(), *unfit);
    // A caller that can make an object decides about that in the same hold of the lock.
    if constexpr (!Supply::has_backend) return {};
    slot* s = take_idle(rt(), pool_lock{rt().state}, p, accepts_stale);
    return s ? finish_loan(*s, site) : attempt{};
  }

  attempt lend_preferred([[maybe_unused]] subpool& p, [[maybe_unused]] bool accepts_stale,
                         [[maybe_unused]] source_location site,
                         [[maybe_unused]] const void* preference) noexcept override {
    if constexpr (has_preferences<Storage>) {
      slot* s = take_idle(rt(), pool_lock{rt().state}, p, accepts_stale, preference);
      if (s) return finish_loan(*s, site);
    }
    return {};
  }

  LENDPOOL_COLD slot* wait_for_slot(subpool& p, const acquire_request& request,
                                    maybe_error& error) noexcept override {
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
        passed = detail::accepts<Hook>(policy, c, object_in<T>(s)) && !has_overrun(rt(), c);
      } else {
        passed = detail::accepts<Hook>(policy, context{}, object_in<T>(s));
      }
#if LENDPOOL_EXCEPTIONS
    } catch (...) {
      thrown = std::current_exception();
    }
#endif
    return passed;
  }

  /// Whether the eviction predicate says that the object must go, or throws.
  bool should_evict(slot& s, ticks now, ticks idle_since) noexcept {
    bool evict = true;
    const auto thrown = thrown_by([&] { evict = evicts(s, usage_of(s, now, idle_since)); });
    if (thrown) rt().reports.report_failure("evict", thrown, s.origin);
    return evict;
  }

  /// A caller with no waiter gets a reference to the engine if this fails: see `attempt`.
  LENDPOOL_INLINE bool validate_loan([[maybe_unused]] slot& s,
                                     [[maybe_unused]] waiter* w) noexcept {
    if constexpr (has_evict) {
      // A new object is spared, or a predicate that is always true would have objects made for
      // ever.
      if (!s.brand_new && should_evict(s, s.proven_at.get(), s.idle_since)) {
        if (!w) rt().state.owner().retain();
        discard(rt(), s, destroy_reason::evicted, w);
        return false;
      }
    }
    if constexpr (checks) {
      std::exception_ptr thrown;
      if (const char* hook = failing_hook(s, thrown); rarely(hook != nullptr)) {
        if (!w) rt().state.owner().retain();
        reject<Supply::has_backend>(rt(), s, hook, thrown, w);
        return false;
      }
      if constexpr (Supply::has_backend) {
        if (rarely(s.uses.get() == 0)) note_first_check_passed(rt(), s);
      }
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

  /// A null pointer is no object, so the factory's `destroy` does not see it.
  void refuse_null(slot& s, maybe_error& failure) noexcept {
    if (!detail::is_null(object_in<T>(s))) return;
    destruct(s);
    failure = failure_of("create", "returned a null pointer");
  }

  bool create(running_job& j) final {
    if constexpr (future_like<create_result>) {
      return when_ready(j, "create", source_.create(*j.slot, j.context), [this, &j](T&& object) {
        ::new (static_cast<void*>(std::addressof(object_in<T>(*j.slot)))) T(std::move(object));
        refuse_null(*j.slot, j.failure);
      });
    } else {
      construct(*j.slot, j.context, j.failure);
      return true;
    }
  }

  bool probe(running_job& j) final {
    const auto judge = [&j](bool passed) {
      if (!passed) j.failure = hook_failure("probe", nullptr);
    };
    if constexpr (probes_later<Validator, T>) {
      return when_ready(j, "probe",
                        detail::call<probe_hook>(validator_, j.context, object_in<T>(*j.slot)),
                        judge);
    } else {
      judge(detail::accepts<probe_hook>(validator_, j.context, object_in<T>(*j.slot)));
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
    static_cast<void>(detail::accepts<destroy_hook>(source_.factory(), c, object_in<T>(s)));
  }
  void destruct(slot& s) noexcept final { std::destroy_at(std::addressof(object_in<T>(s))); }

  Source source_;
  Validator validator_;
  Eviction eviction_;
  shard_entry_of<Storage> entry_;
};

}  // namespace lendpool::detail
