// The engine of `pool`, which has one subpool.
#pragma once

#include <cstddef>
#include <new>
#include <optional>
#include <utility>

#include "engine.hpp"

namespace lendpool::detail {

/// The source of a plain factory. `failover` specialises it.
template <class Factory>
class source {
 public:
  using factory_type = Factory;
  using value_type = made_by<Factory>;
  static constexpr bool wants_stop_token = takes_context<creator<Factory>, Factory>;

  explicit source(Factory factory) : factory_(std::move(factory)) {}

  Factory& factory() noexcept { return factory_; }
  decltype(auto) create(slot& /*s*/, const context& c) {
    return detail::call<creator<Factory>>(factory_, c);
  }
  void attach(runtime& /*rt*/, subpool& /*p*/) noexcept {}
  static void read_endpoints(const subpool& /*p*/, snapshot_reader& /*reader*/) noexcept {}

 private:
  Factory factory_;
};

// A `failover` has checked its own factory, so a valid stand-in is checked in its place. Writing
// the concept with || would hide, in an error message, the name of the hook that is wrong.
template <class F>
struct factory_to_check {
  using type = F;
};
template <is_failover F>
struct factory_to_check<F> {
  using type = int (*)();
};

template <class F>
concept pool_factory = factory<typename factory_to_check<F>::type>;

template <pool_factory F>
using object_of = typename source<F>::value_type;

template <class Factory, class Validator, class Eviction, class Storage, class Supply>
class pool_engine : public engine<source<Factory>, Validator, Eviction, Storage, Supply> {
  using base = engine<detail::source<Factory>, Validator, Eviction, Storage, Supply>;

 public:
  pool_engine(Factory&& factory, options&& settings, Validator&& validator, Eviction&& eviction,
              Storage&& storage, const engine_setup& setup = {})
      : base(std::move(factory), std::move(settings), std::move(validator), std::move(eviction),
             false, setup),
        storage_(std::move(storage)) {
    // With a fixed capacity, nothing is allocated later.
    constexpr std::size_t capacity =
        base::caches && !is_single_thread<Storage> ? fixed_capacity_of<Storage>() : 0;
    subpool_.cache.grow_for(capacity);
    if (!subpool_.cache.has_shards_for(capacity)) raise(std::bad_alloc{});
    this->source().attach(this->rt(), subpool_);
    this->rt().state.core().add(subpool_);
  }

  /// Begins to fill `min_idle`. Hooks may call the pool, so this waits until the pool is whole.
  LENDPOOL_NOINLINE void start() noexcept {
    const pool_lock lock{this->rt().state};
    apply_settings(this->rt());
  }

  LENDPOOL_INLINE attempt try_lend(bool accepts_stale, source_location site) noexcept {
    return static_cast<engine_base*>(this)->lend_idle(subpool_, accepts_stale, site);
  }

  /// Returns null, and sets `error`, in the child of a fork.
  subpool* subpool_for(maybe_error& error) noexcept {
    if (!this->forked()) return &subpool_;
    error = fork_error(this->rt());
    return nullptr;
  }

  /// The subpool lasts as long as the engine, so a waiter need not pin it.
  static void pin(subpool& /*p*/) noexcept {}
  static void unpin(subpool& /*p*/) noexcept {}

 protected:
  subpool& only_subpool() noexcept { return subpool_; }

 private:
  LENDPOOL_NOINLINE void return_slot(slot& s) noexcept final { this->return_to(subpool_, s); }

  void read_snapshot(snapshot_reader& reader) final {
    const pool_lock lock{this->rt().state};
    reader.on_totals(this->totals(lock), lock.core().rules().max_waiters, std::nullopt);
    this->source().read_endpoints(subpool_, reader);
  }

  storage_adapter<Storage, typename base::value_type> storage_;
  subpool subpool_{storage_};
};

}  // namespace lendpool::detail
