// A scripted pool on a manual clock, whose storage is chosen at run time.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <stdexcept>
#include <vector>

#include <lendpool/pool.hpp>
#include <lendpool/testing/script.hpp>

#include "catch.hpp"
#include "eager_bias.hpp"
#include "recorder.hpp"

using namespace std::chrono_literals;
using lendpool::destroy_reason;
using lendpool::errc;
using lendpool::event_kind;
using lendpool::never;
using lendpool::threading;
using lendpool::unlimited;
using lendpool::testing::action;
using lendpool::testing::fail;
using lendpool::testing::gate;
using lendpool::testing::hook;
using lendpool::testing::manual_clock;
using lendpool::testing::park_at;
using lendpool::testing::pass;
using lendpool::testing::scripted_object;
using lendpool::testing::take;

/// A storage of the kind that users write: the object with the fewest loans goes first.
struct least_used_storage {
  void reserve(std::size_t count) { objects.reserve(count); }
  void put(lendpool::idle_object object) noexcept { objects.push_back(object); }
  void remove(lendpool::idle_object object) noexcept { std::erase(objects, object); }
  lendpool::idle_object take() noexcept {
    const auto least = *std::min_element(objects.begin(), objects.end(),
                                         [](auto a, auto b) { return a.uses() < b.uses(); });
    remove(least);
    return least;
  }
  std::vector<lendpool::idle_object> objects;
};

enum class store { affine, lifo, fifo, fixed, biased, custom };

struct mode {
  store storage = store::affine;
  lendpool::threading threads = threading::background;
};

inline store every_storage() {
  return GENERATE(store::affine, store::lifo, store::fifo, store::fixed, store::biased,
                  store::custom);
}
inline mode every_mode() {
  const store storage = every_storage();
  return {storage, GENERATE(threading::background, threading::none)};
}
inline mode with_workers() { return {every_storage(), threading::background}; }

/// Runs the test once for each of the steps.
inline void each_of(const std::vector<std::function<void()>>& steps) {
  const std::size_t count = steps.size();
  steps[GENERATE_COPY(range(std::size_t{0}, count))]();
}

inline action throws(const char* what) {
  return [what](const lendpool::context&) -> bool { throw std::runtime_error(what); };
}
inline action throws_an_int() {
  return [](const lendpool::context&) -> bool { throw 7; };
}
inline action every_failure() {
  const int how = GENERATE(0, 1, 2);
  return how == 0 ? fail() : how == 1 ? throws("boom") : throws_an_int();
}

/// The field that `work` was refused for.
inline std::string refused_field(const std::function<void()>& work) {
  try {
    work();
  } catch (const lendpool::options_error& error) {
    CHECK(contains(error.what(), error.field()));
    return error.field();
  }
  return "accepted";
}

/// The clock, gates and callers of one test. It frees them all, even if the test fails.
template <class T>
class stage {
 public:
  using lease = lendpool::lease<T>;
  using outcome = lendpool::result<lease>;

  /// A call that may still be waiting.
  class caller {
   public:
    explicit caller(lendpool::testing::call<outcome> call) : call_(std::move(call)) {}

    bool waiting() const { return !outcome_ && !call_.done(); }
    bool served() { return !waiting() && get().has_value(); }
    bool failed_with(errc reason) { return !waiting() && !get() && error().reason() == reason; }
    const lendpool::acquire_error& error() { return get().error(); }
    lease& loan() { return get().value(); }

   private:
    outcome& get() {
      REQUIRE_FALSE(waiting());
      if (!outcome_) outcome_.emplace(call_.get());
      return *outcome_;
    }
    lendpool::testing::call<outcome> call_;
    std::optional<outcome> outcome_;
  };

  template <class Acquire>
  caller& start(const Acquire& acquire) {
    return callers_.emplace_back(clock.start([acquire]() -> outcome { return acquire(); }));
  }
  /// Runs something that may block.
  template <class Work>
  lendpool::testing::call<void>& in_background(Work work) {
    return chores_.emplace_back(clock.start(std::move(work)));
  }
  gate new_gate() { return gates_.emplace_back(clock); }

  manual_clock clock;
  std::shared_ptr<recorder> events = std::make_shared<recorder>();

 protected:
  lendpool::options wired(lendpool::options o) const {
    o.clock = clock;
    if (!o.observer) o.observer = events;
    return o;
  }
  /// A snapshot at rest, whose counts must add up.
  lendpool::pool_stats audited(const lendpool::pool_base& pool) const {
    clock.settle();
    const lendpool::pool_stats s = pool.stats();
    CHECK(s.size == s.idle + s.leased + s.creating + s.probing + s.destroying);
    CHECK(s.created - s.destroyed == s.size - s.creating);
    return s;
  }
  void clear() {
    for (const gate& g : gates_) g.open();
    clock.advance(1h);
    callers_.clear();
    chores_.clear();
    clock.advance(1h);
  }

 private:
  std::deque<gate> gates_;
  std::deque<caller> callers_;
  std::deque<lendpool::testing::call<void>> chores_;
};

class rig : public stage<scripted_object> {
 public:
  explicit rig(mode m, lendpool::options o = {}, lendpool::timed_eviction limits = {},
               lendpool::testing::script prepared = {})
      : script(std::move(prepared)), threads_(m.threads), most_(o.max_size + o.max_stuck) {
    o.threading = m.threads;
    o = wired(std::move(o));
    switch (m.storage) {
      case store::affine: build<lendpool::affine_storage>(o, limits); break;
      case store::lifo: build<lendpool::lifo_storage>(o, limits); break;
      case store::fifo: build<lendpool::fifo_storage>(o, limits); break;
      case store::fixed: build<lendpool::fixed_storage<64>>(o, limits); break;
      case store::biased: build<eagerly_biased_storage<>>(o, limits); break;
      case store::custom: build<least_used_storage>(o, limits); break;
    }
    wait(0s);
  }

  /// Every object made was destroyed once, and there were never too many.
  ~rig() {
    if (pool_) pool_->base().close();
    clear();
    pool_.reset();
    CHECK(script.live() == 0);
    CHECK(script.peak() <= most_);
    CHECK(script.misuse().empty());
  }

  lendpool::pool_base* operator->() { return &pool_->base(); }
  void destroy_pool() { pool_.reset(); }
  void allow_up_to(std::size_t objects) { most_ = objects; }

  outcome try_for(lendpool::duration timeout, const std::stop_token& stop = {}) {
    return pool_->try_for(timeout, stop);
  }
  outcome try_now() { return pool_->try_now(); }
  lendpool::result<void> warm_up(lendpool::duration timeout) { return pool_->warm_up(timeout); }
  caller& call(lendpool::duration timeout = 30s, const std::stop_token& stop = {}) {
    return start([this, timeout, stop] { return try_for(timeout, stop); });
  }
  /// For when no time has to pass.
  lease acquire() {
    caller& c = call();
    REQUIRE(c.served());
    return std::move(c.loan());
  }
  std::vector<lease> acquire(std::size_t count) {
    std::vector<lease> all;
    while (all.size() < count) all.push_back(acquire());
    return all;
  }
  void fill(std::size_t count) { acquire(count); }

  /// Lets time pass, and upkeep with it.
  void wait(lendpool::duration span) {
    clock.advance(span);
    if (threads_ == threading::none) (*this)->maintain();
  }

  lendpool::pool_stats stats() {
    const lendpool::pool_stats s = audited(pool_->base());
    CHECK(s.size == script.live());
    return s;
  }

  lendpool::testing::script script;

 private:
  struct any_pool {
    virtual ~any_pool() = default;
    virtual lendpool::pool_base& base() = 0;
    virtual outcome try_for(lendpool::duration timeout, const std::stop_token& stop) = 0;
    virtual outcome try_now() = 0;
    virtual lendpool::result<void> warm_up(lendpool::duration timeout) = 0;
  };

  template <class Storage>
  void build(const lendpool::options& o, const lendpool::timed_eviction& limits) {
    using script_type = lendpool::testing::script;
    struct holder final : any_pool {
      holder(const script_type& s, const lendpool::options& o, const lendpool::timed_eviction& e)
          : pool(s.factory(), o, s.validator(), e) {}
      lendpool::pool_base& base() override { return pool; }
      outcome try_for(lendpool::duration timeout, const std::stop_token& stop) override {
        return pool.try_acquire_for(timeout, stop);
      }
      outcome try_now() override { return pool.try_acquire(); }
      lendpool::result<void> warm_up(lendpool::duration timeout) override {
        return pool.try_warm_up(timeout);
      }
      lendpool::pool<script_type::factory_type, script_type::validator_type,
                     lendpool::timed_eviction, Storage>
          pool;
    };
    pool_ = std::make_unique<holder>(script, o, limits);
  }

  lendpool::threading threads_;
  std::size_t most_;
  std::unique_ptr<any_pool> pool_;
};
