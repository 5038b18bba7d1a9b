// The members that all kinds of pool have in common.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <utility>
#include <vector>

#include "detail/binding/engine_base.hpp"
#include "options.hpp"
#include "stats.hpp"

namespace lendpool {

/// Watches, controls and ends a pool of any type. Every member is thread-safe, and may be called
/// from a hook. Once the pool is closed, the members that would change it do nothing.
class pool_base {
 public:
  pool_base(const pool_base&) = delete;
  pool_base& operator=(const pool_base&) = delete;

  /// The counters, and the numbers of objects and waiters. It never waits for a hook, and takes
  /// time in proportion to the pool's size.
  pool_stats stats() const noexcept { return base().stats(); }

  /// The current leases, the longest held first. Throws only `std::bad_alloc`.
  // It is a template so that only its callers compile the sort.
  template <std::same_as<holder> Holder = holder>
  std::vector<Holder> holders() const {
    std::vector<Holder> all;
    detail::visit_holders(rt(), [&](const holder& h) { all.push_back(h); });
    std::sort(all.begin(), all.end(),
              [](const Holder& a, const Holder& b) { return a.held_for > b.held_for; });
    return all;
  }

  /// The time that this pool's deadlines are set against: `steady_clock`'s, or a manual clock's.
  time_point now() const noexcept {
    const detail::timebase clock = rt().settings.clock();
    return clock.to_user(clock.now());
  }

  /// The current `options::acquire_timeout`. It takes no lock.
  duration acquire_timeout() const noexcept {
    return detail::to_duration(rt().settings.acquire_timeout());
  }

  /// A copy of the options in force, to change and pass to `reconfigure`.
  options current_options() const {
    return detail::read_settings_of(rt(), [](const auto& live) { return live.current(); });
  }

  /// Replaces the options. Calls and hooks that are under way keep their deadlines.
  /// Throws `options_error`, and changes nothing, if a setting is bad or if `name`, `threading`,
  /// `observer` or `clock` differs from the current one.
  void reconfigure(const options& settings) {
    rt().settings.validate_change(settings);
    detail::change_settings(rt(), [&](detail::live_settings& live) { live.set(settings); });
  }

  /// The eviction limits in force.
  timed_eviction current_limits() const noexcept {
    return detail::read_settings_of(rt(), [](const auto& live) { return live.limits(); });
  }

  /// Replaces the eviction limits, also for the objects that exist.
  /// Throws `options_error`, and changes nothing, if a limit is bad.
  void set_limits(const timed_eviction& limits) {
    validate(limits);
    detail::change_settings(rt(), [&](detail::live_settings& live) { live.set(limits); });
  }

  /// Changes `max_size`. Surplus objects go now if they are idle, and on their return if leased.
  /// `min_idle` is lowered for as long as it would exceed the size.
  /// Throws `options_error`, and changes nothing, if the size is bad.
  void resize(std::size_t max_size) {
    detail::change_settings(rt(),
                            [&](detail::live_settings& live) { live.set_max_size(max_size); });
  }

  /// The same for a signed size, which is refused if it is negative.
  template <std::signed_integral Size>
  void resize(Size max_size) {
    detail::require(max_size >= 0, "max_size", "must not be negative");
    resize(static_cast<std::size_t>(max_size));
  }

  /// Has the idle objects destroyed, and returns how many there were. Leased objects are spared,
  /// and `min_idle` is filled again with new ones.
  std::size_t clear_idle() noexcept { return detail::clear_idle(rt()); }

  /// No object that exists or is being made now is lent again. Current leases stay valid.
  void invalidate_all() noexcept {
    detail::control(rt(), event_kind::invalidated, [&](detail::state_machine& core) {
      core.invalidate_all(destroy_reason::invalidated, rt().now());
    });
  }

  /// Stops loans and creates until `resume`. Callers wait, and their deadlines hold.
  void suspend() noexcept {
    detail::control(rt(), event_kind::suspended,
                    [&](detail::state_machine& core) { core.suspend(rt().now()); });
  }

  /// Ends a suspension, if there is one, and has every object probed before its next loan.
  void resume() noexcept {
    detail::control(rt(), event_kind::resumed,
                    [&](detail::state_machine& core) { core.resume(rt().now()); });
  }

  /// Starts the upkeep that is due: eviction, keep-alive probes, `min_idle` and leak reports.
  /// Under `threading::none` it also runs that upkeep, which nothing else does.
  void maintain() noexcept { detail::maintain(rt()); }

  /// Fails waiters and later calls with `errc::closed`, asks running hooks to stop, and has the
  /// idle objects destroyed. Current leases stay valid. It can be called again.
  void close() noexcept { detail::close_pool(rt()); }

  /// Closes, and waits until every lease is back and every object is destroyed. If that takes
  /// longer than `timeout`, it fires the stop token of every lease, and returns false.
  bool drain(duration timeout) noexcept { return detail::drain_pool(rt(), timeout); }

  /// Closes, and waits for no hook that is overdue. Nor will the destructor. Use it only if your
  /// hooks refer to nothing that may be destroyed before they return.
  void abandon() noexcept { detail::abandon_pool(rt()); }

 protected:
  explicit pool_base(detail::engine_base* engine) noexcept : engine_(engine) {}
  /// Closes, and waits for running hooks but never for leases.
  ~pool_base() {
    if (engine_) detail::destroy_pool(rt());
  }

  /// For a kind of pool that is movable. Afterwards this one can only be destroyed or given
  /// another.
  detail::engine_base* take_engine() noexcept { return std::exchange(engine_, nullptr); }
  /// Ends the present engine as the destructor would.
  void replace_engine(detail::engine_base* next) noexcept {
    const pool_base old{std::exchange(engine_, next)};
  }

  template <class Engine>
  Engine& engine_as() const noexcept {
    return static_cast<Engine&>(base());
  }

 private:
  /// How a `registry` reaches the pool.
  friend detail::metrics_source& metrics_source_of(const pool_base& pool) noexcept {
    return pool.base();
  }

  detail::engine_base& base() const noexcept {
    LENDPOOL_ASSERT(engine_, "a pool that was moved from is not used");
    return *engine_;
  }
  detail::runtime& rt() const noexcept { return base().rt(); }

  detail::engine_base* engine_;
};

namespace detail {

template <class P>
concept any_pool = std::derived_from<P, pool_base>;
template <class P>
concept has_keys = any_pool<P> && requires {
  typename P::key_type;
};
template <class P>
concept has_no_keys = any_pool<P> && !has_keys<P>;

}  // namespace detail
}  // namespace lendpool
