// A failover's endpoints. The user's endpoint values are compared and destroyed without the lock.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "../failover/endpoint_events.hpp"
#include "../runtime/runtime.hpp"

namespace lendpool::detail {

/// Every member takes the pool's lock itself. In the child of a fork they do nothing.
template <class Endpoint>
class endpoint_list {
 public:
  /// Gives an endpoint's name, or nothing if it is to be numbered.
  using namer = std::function<std::string(const Endpoint&)>;

  endpoint_list(runtime& rt, subpool& p, endpoint_router& routes, namer name_of)
      : runtime_(rt), subpool_(p), router_(routes), name_of_(std::move(name_of)) {}

  static const Endpoint& value_of(const origin& o) noexcept {
    return static_cast<const entry&>(o).value;
  }

  LENDPOOL_NOINLINE void mark_down(const Endpoint& which, duration hold) {
    std::vector<std::stop_source> borrowers;
    change(which, [&](state_machine& core, entry& e) {
      borrowers.reserve(e.slots);
      mark_endpoint_down(core, router_, e, hold.nanoseconds(), runtime_.now());
      for (slot& s : subpool_.slots.leased()) {
        if (s.origin == &e) borrowers.push_back(loan_events::request_stop(s));
      }
    });
    for (std::stop_source& borrower : borrowers) borrower.request_stop();
  }

  LENDPOOL_NOINLINE void drain(const Endpoint& which) {
    change(which, [&](state_machine& core, entry& e) {
      drain_endpoint(core, router_, e, runtime_.now());
    });
  }

  LENDPOOL_NOINLINE void mark_up(const Endpoint& which) {
    maybe_error forgotten;  // It may hold the user's exception, so it outlives the lock.
    change(which, [&](state_machine& core, entry& e) {
      e.health.exchange_failure(forgotten);
      mark_endpoint_up(core, e, runtime_.now());
    });
  }

  LENDPOOL_NOINLINE void assign(std::vector<Endpoint> endpoints) {
    require(!endpoints.empty(), "endpoints", "must not be empty");
    entries wanted;
    for (Endpoint& each : endpoints) {
      require(!find(wanted, each), "endpoints", "must not name one endpoint twice");
      wanted.push_back(std::make_shared<entry>(std::move(each)));
    }
    while (const auto before = current()) {
      if (try_replace(before, wanted)) return;
    }
  }

  std::vector<endpoint_status> status() const {
    std::vector<endpoint_status> all;
    runtime_.state.enter([&](pool_lock& /*lock*/) { all = status_of(*listed_); });
    return all;
  }

  /// Lets the user's `choose` move a create to another endpoint, before the factory is called.
  /// The router's pick stands if the chosen endpoint fails meanwhile.
  template <class Choose>
  void redirect(slot& s, Choose& choose) {
    std::vector<endpoint_status> healthy;
    std::shared_ptr<const entries> listed;
    {
      const pool_lock lock{runtime_.state};
      if (!s.is.expected || !s.origin->health.healthy()) return;
      listed = listed_;
      for (endpoint_status& each : status_of(*listed)) {
        if ((*listed)[each.index].get() == s.origin) --each.objects;
        if (each.state == endpoint_state::up) healthy.push_back(std::move(each));
      }
    }
    const std::size_t position = choose(healthy);
    require(position < healthy.size(), "choose", "returned a position outside its list");
    entry& chosen = *(*listed)[healthy[position].index];
    const pool_lock lock{runtime_.state};
    if (s.is.expected && chosen.health.healthy()) job_queue::change_origin(s, chosen);
  }

 private:
  struct entry : endpoint_origin {
    explicit entry(Endpoint&& e) : value(std::move(e)) {}
    const Endpoint value;
  };
  using entries = std::vector<std::shared_ptr<entry>>;

  static std::shared_ptr<entry> find(const entries& among, const Endpoint& which) {
    for (const auto& e : among) {
      if (e->value == which) return e;
    }
    return nullptr;
  }

  /// Needs the lock.
  static std::vector<endpoint_status> status_of(const entries& listed) {
    std::vector<endpoint_status> all;
    for (const auto& e : listed) {
      const maybe_error& failure = e->health.last_failure();
      all.push_back({all.size(), e->name, state_of(*e), e->objects, left_behind_on(*e),
                     failure ? failure->what() : ""});
    }
    return all;
  }

  /// Null in the child of a fork.
  std::shared_ptr<const entries> current() const {
    std::shared_ptr<const entries> listed;
    runtime_.state.enter([&](pool_lock& /*lock*/) { listed = listed_; });
    return listed;
  }

  template <class Change>
  void change(const Endpoint& which, Change apply) {
    const auto listed = current();
    if (!listed) return;
    const std::shared_ptr<entry> e = find(*listed, which);
    require(e != nullptr, "endpoint", "is not in the list");
    const pool_lock lock{runtime_.state};
    if (subpool_.origins.contains(*e)) apply(lock.core(), *e);
  }

  /// Returns false if another thread has changed the list since it was `before`.
  bool try_replace(const std::shared_ptr<const entries>& before, const entries& wanted) {
    entries next;
    entries dropped;
    for (const auto& e : wanted) {
      const auto known = find(*before, e->value);
      if (!known && e->name.empty()) e->name = name_of_(e->value);
      if (!known && e->name.empty()) e->name = "endpoint " + std::to_string(++unnamed_);
      next.push_back(known ? known : e);
    }
    for (const auto& e : *before) {
      if (!find(wanted, e->value)) dropped.push_back(e);
    }
    auto replacement = std::make_shared<const entries>(std::move(next));
    entries unused;  // Declared before the lock, so that they are destroyed after it is released.

    const pool_lock lock{runtime_.state};
    if (listed_ != before) return false;
    dropped.reserve(dropped.size() + leaving_.size());
    unused.reserve(leaving_.size());
    listed_ = replacement;
    replace_endpoints(lock.core(), router_, subpool_, *listed_, dropped, runtime_.now());
    for (auto& e : leaving_) {
      (e->slots + e->pending_events > 0 ? dropped : unused).push_back(std::move(e));
    }
    leaving_.swap(dropped);
    return true;
  }

  runtime& runtime_;
  subpool& subpool_;
  endpoint_router& router_;
  const namer name_of_;
  /// The pool's lock guards the pointer. The list itself is replaced whole, and never changed.
  std::shared_ptr<const entries> listed_ = std::make_shared<const entries>();
  /// Endpoints that are off the list, and that slots or pending events may still point to.
  entries leaving_;
  std::atomic<std::size_t> unnamed_{0};
};

}  // namespace lendpool::detail
