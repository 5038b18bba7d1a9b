// Calls a failover's factory with an endpoint, and tells the user about failovers.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../../policy/factory.hpp"
#include "endpoint_list.hpp"

namespace lendpool::detail {

LENDPOOL_DEFINE_HOOK(restore)

template <class Endpoint, class Factory>
class failover_source : pending_events {
 public:
  using factory_type = Factory;
  using value_type = made_by<Factory, Endpoint>;
  static constexpr bool wants_stop_token =
      takes_context<creator<Factory>, Factory, const Endpoint> ||
      takes_context<restore_hook, Factory, value_type>;

  void attach(runtime& rt, subpool& p) {
    runtime_ = &rt;
    p.router = &router_;
    rt.background.set_source(*this);
    endpoints_.emplace(rt, p, router_, [this](const Endpoint& e) { return name_of(e); });
    endpoints_->assign(std::move(first_endpoints_));
  }

  Factory& factory() noexcept { return factory_; }

  decltype(auto) create(slot& s, const context& c) {
    if (options_.choose) endpoints_->redirect(s, options_.choose);
    return detail::call<creator<Factory>>(factory_, c,
                                          endpoint_list<Endpoint>::value_of(*s.origin));
  }

  bool restore(value_type& object, const context& c) {
    return !router_.log().has_failed_over() || detail::accepts<restore_hook>(factory_, c, object);
  }

  /// Needs the pool's lock.
  static void read_endpoints(const subpool& p, snapshot_reader& reader) {
    for (const origin& o : p.origins) {
      reader.on_endpoint({o.name, state_of(o), o.objects, left_behind_on(o), o.health.failures()});
    }
  }

 protected:
  failover_source(std::vector<Endpoint> endpoints, Factory factory, failover_options settings)
      : factory_(std::move(factory)),
        options_(std::move(settings)),
        router_(options_),
        first_endpoints_(std::move(endpoints)) {}
  ~failover_source() = default;

  /// Empty until `attach`.
  std::optional<endpoint_list<Endpoint>>& endpoints() noexcept { return endpoints_; }

 private:
  using topic = failover_log::topic;

  std::string name_of([[maybe_unused]] const Endpoint& e) {
    if constexpr (has_describe<Factory, Endpoint>) return factory_.describe(e);
    return {};
  }

  bool has_pending() noexcept final { return router_.log().has_pending(); }

  void deliver_next(pool_lock& lock) noexcept final {
    const failover_log::entry next = router_.log().take();
    const backend_health& health = next.about->health;
    maybe_error failure = health.failures() > 0 ? health.last_failure() : std::nullopt;
    lock.unlock();
    const failover_action answer = tell_user(next, failure ? &*failure : nullptr);
    failure.reset();
    lock.lock();
    if (next.what == topic::error && answer == failover_action::abort &&
        router_.log().abort(*next.about)) {
      lock.core().on_waiter().give_up_on(*next.about->subpool);
    }
    failover_log::on_delivered(next);
  }

  failover_action tell_user(const failover_log::entry& e, const acquire_error* error) noexcept {
    failover_action answer = failover_action::retry;
    if (e.what == topic::down || e.what == topic::up) {
      const auto kind = e.what == topic::up ? event_kind::endpoint_up : event_kind::endpoint_down;
      runtime_->reports.report({.kind = kind, .error = error}, e.about);
    } else if (options_.on_failover) {
      const failover_event event{stage_of(e.what), e.about->name, e.attempts, error};
      if (const auto thrown = thrown_by([&] { answer = options_.on_failover(event); })) {
        runtime_->reports.report_failure("on_failover", thrown);
      }
    }
    return answer;
  }

  static failover_stage stage_of(topic what) noexcept {
    switch (what) {
      case topic::begin: return failover_stage::begin;
      case topic::error: return failover_stage::error;
      case topic::end: return failover_stage::end;
      default: return failover_stage::abort;
    }
  }

  Factory factory_;
  failover_options options_;
  endpoint_router router_;
  std::vector<Endpoint> first_endpoints_;
  runtime* runtime_ = nullptr;
  std::optional<endpoint_list<Endpoint>> endpoints_;
};

}  // namespace lendpool::detail
