// Checks of a policy against what a pool expects of it. They return a report, so they suit any test
// framework. Hooks are called from several threads at once, so ThreadSanitizer adds to the checks.
#pragma once

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "../detail/testing/contract_run.hpp"
#include "../detail/testing/storage_check.hpp"
#include "../pool.hpp"
#include "contract_report.hpp"

namespace lendpool::detail {

template <class T>
concept points_at_its_resource = std::is_pointer_v<T> || requires(const T& object) {
  { object.get() } -> std::same_as<typename T::element_type*>;
};

/// Calls `hook` with a context whose token fires at `stop_after`. True if it was back in time.
template <class Hook>
bool returns_in_time(Hook& hook, ticks deadline_after, ticks stop_after, ticks grace) {
  const ticks start = precise_now();
  std::stop_source stop;
  wakeup returned;
  const std::jthread timer{[&] {
    if (!returned.wait_until(after(start, stop_after))) stop.request_stop();
  }};
  const context c{to_time_point(after(start, deadline_after)), stop.get_token()};
  thrown_by([&] { static_cast<void>(hook(c)); });
  returned.send();
  return precise_now() - start <= after(stop_after, grace);
}

}  // namespace lendpool::detail

namespace lendpool::testing {

/// Checks that objects can be made, that several can exist at once, that no two are the same
/// pointer, and that no hook rejects a sound object, throws or overruns. The backend must be
/// working. Give a factory that takes an endpoint or a key as `failover{std::vector{input},
/// factory}`.
template <detail::pool_factory Factory>
contract_report check_factory(Factory factory) {
  using detail::contract_run;
  using T = detail::object_of<Factory>;
  const auto run = std::make_shared<contract_run>();
  pool objects{std::move(factory), contract_run::settings(run, contract_run::borrowers),
               detail::skips_validation{}};
  {
    const lease<T> first = run->borrow(objects);
    const lease<T> second = run->borrow(objects);
    if constexpr (detail::points_at_its_resource<T>) {
      if (first && second && *first == *second) run->add("create returned the same pointer twice");
    }
  }
  run->exercise(objects, [](T& /*object*/) {});
  return run->finish(objects);
}

/// Checks that a borrower's changes do not reach the next borrower. `soil` makes the changes, and
/// `is_clean` judges the object that is lent next.
template <detail::pool_factory Factory, std::invocable<detail::object_of<Factory>&> Soil,
          std::predicate<detail::object_of<Factory>&> IsClean>
contract_report check_reset(Factory factory, Soil soil, IsClean is_clean) {
  const auto run = std::make_shared<detail::contract_run>();
  pool objects{std::move(factory), detail::contract_run::settings(run, 1),
               detail::skips_validation{}};
  if (const auto first = run->borrow(objects)) {
    if (!is_clean(*first)) run->add("a new object is not clean");
    soil(*first);
    if (is_clean(*first)) run->add("a soiled object counts as clean, so the check shows nothing");
    run->expect_rejections();
  }
  if (const auto next = run->borrow(objects); next && !is_clean(*next)) {
    run->add("reset let one borrower's changes reach the next");
  }
  return run->finish(objects);
}

/// Checks that sound objects always pass, and that an object which `spoil` has broken fails.
template <detail::pool_factory Factory, validator_for<detail::object_of<Factory>> Validator,
          std::invocable<detail::object_of<Factory>&> Spoil>
contract_report check_validator(Validator validator, Factory factory, Spoil spoil) {
  using detail::contract_run;
  const auto run = std::make_shared<contract_run>();
  pool objects{std::move(factory), contract_run::settings(run, contract_run::borrowers),
               std::move(validator), no_eviction{}};
  run->exercise(objects, [](auto& /*object*/) {});

  // With one object left, the next loan is of the spoiled one or of its replacement.
  objects.resize(1);
  objects.invalidate_all();
  if (auto spoiled = run->borrow(objects)) {
    const pool_stats before = objects.stats();
    run->expect_rejections();
    spoil(*spoiled);
    spoiled.release();
    const auto next = run->borrow(objects);
    const pool_stats after = objects.stats();
    if (after.destroyed_for(destroy_reason::reset_failed) > 0) {
      run->add("reset rejected the spoiled object, so the validator never saw it");
    } else if (next && after.created == before.created) {
      run->add("a spoiled object passed, and was lent again");
    }
  }
  return run->finish(objects);
}

/// Checks that a pool accepts the policy's limits, and that its predicate keeps a new object and
/// does not throw at any age, idle time or count of uses.
template <detail::pool_factory Factory, eviction_for<detail::object_of<Factory>> Eviction>
contract_report check_eviction(Eviction eviction, Factory factory) {
  using detail::contract_run;
  using T = detail::object_of<Factory>;
  const auto run = std::make_shared<contract_run>();
  const auto attempt = [&](const char* hook, const auto& call) {
    if (const auto thrown = detail::thrown_by(call)) {
      run->add(detail::hook_failure(hook, thrown).what());
    }
  };
  attempt("checking the limits", [&] { validate(detail::limits_of(eviction)); });
  attempt("sweep_every", [&] {
    if (detail::sweep_interval_of<T>(eviction) <= duration{}) {
      run->add("sweep_every must be positive, or lendpool::never");
    }
  });

  pool objects{std::move(factory), contract_run::settings(run, contract_run::borrowers),
               detail::skips_validation{}};
  if (const auto fresh = run->borrow(objects)) {
    attempt("evict", [&] {
      if (detail::evicts(eviction, usage{}, *fresh)) run->add("evict retires a new object");
    });
  }
  run->exercise(objects, [&](const T& object) {
    for (const duration age : {duration{}, duration{std::chrono::hours{24 * 365}}}) {
      for (const usage used :
           {usage{age, {}, 1}, usage{age, age, 0}, usage{age, age, UINT32_MAX}}) {
        attempt("evict", [&] { static_cast<void>(detail::evicts(eviction, used, object)); });
      }
    }
  });
  return run->finish(objects);
}

/// Checks that `take` always gives an object that the storage holds, through thousands of seeded
/// puts, takes, removes and reserves.
template <storage Storage>
contract_report check_storage(Storage policy) {
  return detail::storage_check<Storage, char>{std::move(policy), [] { return char{}; }}.run();
}

/// The same for a storage that reads its objects. `make()` gives 40 objects for it to look at.
template <class Storage, std::invocable Make>
requires storage<Storage, std::invoke_result_t<Make&>> contract_report check_storage(Storage policy,
                                                                                     Make make) {
  return detail::storage_check<Storage, std::invoke_result_t<Make&>>{std::move(policy), make}.run();
}

/// Checks that a `create` or `probe` gives up within `grace` of its deadline, and of the pool's
/// closing. `hook(context)` must call it on a peer that never answers. The check takes real time,
/// and waits for the hook to return, so let the peer's silence end after a few times `grace`.
template <std::invocable<const context&> Hook>
contract_report check_gives_up(Hook hook, duration grace = std::chrono::seconds{2}) {
  constexpr detail::ticks soon = 20 * detail::millisecond;
  const detail::ticks allowed = grace.nanoseconds();
  const detail::ticks late = detail::after(detail::after(2 * soon, allowed), allowed);
  contract_report report;
  if (!detail::returns_in_time(hook, soon, soon, allowed)) {
    report.add("the hook ran on past its deadline");
  } else if (!detail::returns_in_time(hook, late, soon, allowed)) {
    report.add("the hook ignores its stop token, so closing a pool waits for its deadline");
  }
  return report;
}

}  // namespace lendpool::testing
