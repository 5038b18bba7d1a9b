// Plays a workload on a real pool with default settings, on the manual clock.
#pragma once

#include <atomic>
#include <deque>
#include <map>

#include <lendpool/keyed_pool.hpp>
#include <lendpool/policy/failover.hpp>
#include <lendpool/testing/manual_clock.hpp>

#include "workload.hpp"

namespace comparison {

/// Each is used for one run.
class replay {
 public:
  explicit replay(const workload& w) : work_(w) {}

  outcome on_pool() {
    lendpool::pool pool{[this] { return create(); }, settings(), prober{this}};
    return play(pool, [&](const call& c) { return pool.try_acquire_for(c.timeout); });
  }

  outcome on_keyed_pool() {
    const auto factory = [this](const int& /*key*/) { return create(); };
    lendpool::keyed_pool<int, decltype(factory), prober> pool{
        factory, settings(), {}, prober{this}};
    return play(pool, [&](const call& c) { return pool.try_acquire_for(c.key, c.timeout); });
  }

  /// The workload's backend is the primary. The standby answers at once.
  outcome on_failover() {
    const auto factory = [this](const int& host) -> lendpool::result<object> {
      if (host == 0) return create();
      left_endpoint_ = true;
      return object{false};
    };
    const auto note = [this](const lendpool::failover_event& /*e*/) {
      left_endpoint_ = true;
      return lendpool::failover_action::retry;
    };
    lendpool::pool pool{lendpool::failover{std::vector{0, 1}, factory, {.on_failover = note}},
                        settings(), prober{this}};
    return play(pool, [&](const call& c) { return pool.try_acquire_for(c.timeout); });
  }

 private:
  struct object {
    bool on_primary;
  };
  struct prober {
    bool probe(object& o) const {
      if (o.on_primary) self->spend(self->work_.speed_at(self->running_time()).probe);
      return true;
    }
    replay* self;
  };
  struct counter final : lendpool::observer {
    void on_event(const lendpool::event& e) override {
      if (e.kind == lendpool::event_kind::destroyed) ++destroyed;
    }
    bool wants_loans() const noexcept override { return false; }
    std::atomic<std::size_t> destroyed{0};
  };

  lendpool::options settings() const {
    return {.max_size = work_.max_size, .observer = events_, .clock = clock_};
  }

  span running_time() const { return clock_.now() - start_ - paused_.load(); }

  /// Work stands still during a pause.
  void spend(span time) const {
    const span end = running_time() + time;
    while (running_time() < end) clock_.sleep_for(end - running_time());
  }

  lendpool::result<object> create() {
    if (made_++ - events_->destroyed >= work_.connection_limit) {
      --made_;
      return lendpool::failure("too many connections");
    }
    spend(work_.speed_at(running_time()).create);
    return object{true};
  }

  template <class Acquire>
  outcome play(lendpool::pool_base& pool, Acquire acquire) {
    std::deque<lendpool::testing::call<span>> callers;
    auto next_pause = work_.pauses.begin();
    const auto advance_to = [&](span time) {
      for (; next_pause != work_.pauses.end() && next_pause->at < time; ++next_pause) {
        clock_.advance(next_pause->at - running_time());
        clock_.jump(next_pause->length);
        paused_ = paused_.load() + next_pause->length;
      }
      clock_.advance(time - running_time());
    };
    for (const call& c : work_.calls) {
      advance_to(c.at);
      callers.push_back(clock_.start([this, &acquire, &c] {
        const auto asked = clock_.now();
        const auto lease = acquire(c);
        const span wait = lease ? clock_.now() - asked : unserved;
        if (lease) spend(c.hold);
        return wait;
      }));
    }
    advance_to(work_.calls.back().at + 1min);

    outcome result{{}, made_, events_->destroyed, left_endpoint_};
    for (auto& caller : callers) result.waits.push_back(caller.get());
    pool.close();
    clock_.advance(1min);
    return result;
  }

  const workload& work_;
  lendpool::testing::manual_clock clock_;
  const lendpool::time_point start_ = clock_.now();
  std::atomic<span> paused_{};
  std::atomic<std::size_t> made_{0};
  std::atomic<bool> left_endpoint_{false};
  std::shared_ptr<counter> events_ = std::make_shared<counter>();
};

}  // namespace comparison
