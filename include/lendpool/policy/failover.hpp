// A factory policy that spreads objects over several endpoints, and leaves those that fail.
#pragma once

#include <chrono>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include "../detail/binding/failover_source.hpp"
#include "../pool.hpp"
#include "factory.hpp"
#include "failover_options.hpp"

namespace lendpool {
namespace detail {

template <class F, class T>
concept restore_takes_the_object_and_returns_void_or_bool =
    !names_restore<F> || returns_void_or_bool<restore_hook, F, T>;
template <class F, class T>
concept restore_must_take_the_object_by_reference = !gets_a_copy<restore_hook, F, T>;

}  // namespace detail

/// Says where an object is made: a host name, for example.
template <class E>
concept endpoint = std::move_constructible<E> && std::equality_comparable<E>;

/// A factory with `T create(const Endpoint&)`, and besides the usual hooks, optionally:
///
///     void restore(T&)                        on each object made once a failover has begun
///     std::string describe(const Endpoint&)   its name in errors and events: leave secrets out
template <class F, class Endpoint>
concept endpoint_factory = factory<F, Endpoint> &&
    detail::restore_takes_the_object_and_returns_void_or_bool<F, detail::made_by<F, Endpoint>> &&
    detail::restore_must_take_the_object_by_reference<F, detail::made_by<F, Endpoint>> &&
    detail::describe_takes_its_input_and_returns_a_string<F, Endpoint>;

/// Makes objects on whichever of several endpoints works.
/// Give it to a pool as its factory, and control it through `pool::endpoints()`.
template <endpoint Endpoint, endpoint_factory<Endpoint> Factory>
class failover {
 public:
  /// For the library's own use.
  using is_lendpool_failover = void;

  /// `endpoints` are in the order of preference. Throws `options_error` if a setting is bad. The
  /// pool's constructor throws it if the list is empty, or names an endpoint twice.
  failover(std::vector<Endpoint> endpoints, Factory factory, failover_options settings = {})
      : endpoints_(std::move(endpoints)),
        factory_(std::move(factory)),
        options_(std::move(settings)) {
    constexpr const char* positive = "must be positive, or lendpool::never";
    detail::require(options_.recheck_every > duration{}, "recheck_every", positive);
    detail::require(options_.rebalance_every > duration{}, "rebalance_every", positive);
    detail::require(!options_.choose || options_.selection == selection::ordered, "choose",
                    "cannot be combined with a selection");
  }

 private:
  friend class detail::source<failover>;

  std::vector<Endpoint> endpoints_;
  Factory factory_;
  failover_options options_;
};

// This guide is never chosen. Clang names the rule that a policy broke only if a guide has that
// rule.
#if defined(__clang__)
template <endpoint E, endpoint_factory<E> F>
requires std::is_void_v<F> failover(std::vector<E>, F, failover_options = {})
->failover<int, int (*)(int)>;
#endif

/// What `pool::endpoints()` returns. Every member is thread-safe. Those that take an endpoint throw
/// `options_error` if that endpoint is not in the list.
template <endpoint Endpoint>
class endpoint_controls {
 public:
  /// For the library's own use.
  explicit endpoint_controls(std::optional<detail::endpoint_list<Endpoint>>& list) noexcept
      : list_(list) {}
  endpoint_controls(const endpoint_controls&) = delete;
  endpoint_controls& operator=(const endpoint_controls&) = delete;

  /// Retires the endpoint's objects, and fires the stop tokens of their leases on this thread.
  /// Those leases stop counting against `max_size`, if there is another endpoint.
  /// Until `mark_up` the endpoint gets no create, unless `hold` has passed and no other endpoint
  /// works.
  void mark_down(const Endpoint& which, duration hold = std::chrono::seconds{5}) {
    list_->mark_down(which, hold);
  }

  /// Retires the endpoint's objects as their loans end. Until `mark_up` the endpoint gets no
  /// create, whatever happens.
  void drain(const Endpoint& which) { list_->drain(which); }

  /// Forgets the endpoint's marks and failures. Objects then move to it gradually.
  void mark_up(const Endpoint& which) { list_->mark_up(which); }

  /// Replaces the list. Endpoints that stay keep their objects and health, and the others are
  /// drained. Throws `options_error` if the list is empty, or names an endpoint twice.
  void assign(std::vector<Endpoint> endpoints) { list_->assign(std::move(endpoints)); }

  /// A snapshot of each endpoint, in the order of the list.
  std::vector<endpoint_status> status() const { return list_->status(); }

 private:
  std::optional<detail::endpoint_list<Endpoint>>& list_;
};

namespace detail {

template <class Endpoint, class Factory>
class source<failover<Endpoint, Factory>> final : public failover_source<Endpoint, Factory> {
 public:
  explicit source(failover<Endpoint, Factory> f)
      : failover_source<Endpoint, Factory>(std::move(f.endpoints_), std::move(f.factory_),
                                           std::move(f.options_)) {}

  endpoint_controls<Endpoint>& controls() noexcept { return controls_; }

 private:
  endpoint_controls<Endpoint> controls_{this->endpoints()};
};

}  // namespace detail
}  // namespace lendpool
