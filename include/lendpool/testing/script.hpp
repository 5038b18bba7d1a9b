// A factory and a validator whose every call a test decides, and which notice misuse.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "../context.hpp"
#include "../result.hpp"
#include "manual_clock.hpp"

namespace lendpool::testing {

/// The hooks that a script decides.
enum class hook {
  create,    ///< The factory's `create`.
  activate,  ///< The factory's `activate`.
  check,     ///< The validator's `check`.
  probe,     ///< The validator's `probe`.
  reset,     ///< The factory's `reset`.
  destroy,   ///< The factory's `destroy`.
};

/// What one call of a hook does. False is a rejection, or a failed create. It may throw.
using action = std::function<bool(const context&)>;

/// Succeeds at once.
inline action pass() {
  return [](const context&) { return true; };
}
/// Fails at once.
inline action fail() {
  return [](const context&) { return false; };
}
/// Waits at the gate until it opens, and then does `then`.
inline action park_at(gate g, action then = pass()) {
  return [g = std::move(g), then = std::move(then)](const context& c) { return g.wait(), then(c); };
}
/// Takes `span` on the manual clock, and then does `then`.
inline action take(manual_clock clock, duration span, action then = pass()) {
  return [clock = std::move(clock), span, then = std::move(then)](const context& c) {
    return clock.sleep_for(span), then(c);
  };
}

/// What a script's factory makes.
struct scripted_object {
  /// From 1, in the order of making.
  std::size_t id = 0;
};

/// A factory and a validator whose every call a test decides.
/// Copies share one script. Every hook passes until told otherwise.
class script {
  struct state;

 public:
  /// The factory. Each hook does what the script says.
  struct factory_type {
    /// Runs the action for `hook::create`, and makes an object if that passes.
    result<scripted_object> create(const context& c) const { return shared->create(c); }
    /// Runs the action for `hook::activate`.
    bool activate(scripted_object& o, const context& c) const { return run(hook::activate, o, c); }
    /// Runs the action for `hook::reset`.
    bool reset(scripted_object& o, const context& c) const { return run(hook::reset, o, c); }
    /// Runs the action for `hook::destroy`.
    void destroy(scripted_object& o, const context& c) const { run(hook::destroy, o, c); }

    /// Runs the action for any hook but `create`.
    bool run(hook h, scripted_object& o, const context& c) const { return shared->run(h, o.id, c); }
    /// For the library's own use.
    std::shared_ptr<state> shared;
  };

  /// The validator. Each hook does what the script says.
  struct validator_type {
    /// Runs the action for `hook::check`.
    bool check(scripted_object& o, const context& c) const {
      return shared->run(hook::check, o.id, c);
    }
    /// Runs the action for `hook::probe`.
    bool probe(scripted_object& o, const context& c) const {
      return shared->run(hook::probe, o.id, c);
    }
    /// For the library's own use.
    std::shared_ptr<state> shared;
  };

  /// The factory to give to a pool.
  factory_type factory() const { return {state_}; }
  /// The validator to give to a pool.
  validator_type validator() const { return {state_}; }

  /// Queues what one coming call does.
  void next(hook h, action a) const { locked()->of(h).queued.push_back(std::move(a)); }
  /// Sets what calls do when nothing is queued.
  void always(hook h, action a) const { locked()->of(h).standing = std::move(a); }
  /// Every object that exists now fails its probes from now on, as after a server's restart.
  void kill_all() const {
    const auto s = locked();
    s->dead_up_to = s->objects.size();
  }

  /// Calls that have begun.
  std::size_t calls(hook h) const { return locked()->of(h).calls; }
  /// Objects made so far.
  std::size_t made() const { return locked()->objects.size(); }
  /// Objects between the start of their create and the end of their destroy.
  std::size_t live() const { return locked()->live; }
  /// The greatest `live()` so far.
  std::size_t peak() const { return locked()->peak; }
  /// Whether the object with this `id` has been destroyed.
  bool destroyed(std::size_t id) const { return locked()->objects.at(id - 1).destroyed; }
  /// Empty, unless a hook ran on an object that was destroyed or in another hook.
  std::string misuse() const { return locked()->misuse; }

 private:
  struct state {
    struct plan {
      std::deque<action> queued;
      action standing = pass();
      std::size_t calls = 0;
    };
    struct record {
      bool in_hook = false;
      bool destroyed = false;
    };
    /// Runs `fn` under the lock on leaving, by return or by exception.
    template <class Fn>
    struct on_exit {
      state& owner;
      Fn fn;
      ~on_exit() {
        const std::lock_guard lock{owner.mutex};
        fn();
      }
    };

    plan& of(hook h) { return plans[static_cast<std::size_t>(h)]; }

    action begin(hook h) {
      plan& p = of(h);
      ++p.calls;
      if (p.queued.empty()) return p.standing;
      action a = std::move(p.queued.front());
      p.queued.pop_front();
      return a;
    }

    result<scripted_object> create(const context& c) {
      std::unique_lock lock{mutex};
      peak = (std::max)(peak, ++live);
      const action a = begin(hook::create);
      lock.unlock();
      bool passed = false;
      {
        const auto undo = [&] { live -= passed ? 0 : 1; };
        const on_exit<decltype(undo)> leaving{*this, undo};
        passed = a(c);
      }
      if (!passed) return failure("the script refused to create");
      lock.lock();
      objects.emplace_back();
      return scripted_object{objects.size()};
    }

    bool run(hook h, std::size_t id, const context& c) {
      std::unique_lock lock{mutex};
      record& r = objects.at(id - 1);
      if (r.destroyed || std::exchange(r.in_hook, true)) {
        misuse += "object " + std::to_string(id) + (r.destroyed ? " is gone; " : " is in use; ");
      }
      const bool dead = h == hook::probe && id <= dead_up_to;
      const action a = begin(h);
      lock.unlock();
      const auto finish = [&] {
        r.in_hook = false;
        if (h == hook::destroy && !std::exchange(r.destroyed, true)) --live;
      };
      const on_exit<decltype(finish)> leaving{*this, finish};
      return a(c) && !dead;
    }

    std::mutex mutex;
    plan plans[6];
    std::deque<record> objects;
    std::size_t live = 0;
    std::size_t peak = 0;
    std::size_t dead_up_to = 0;
    std::string misuse;
  };

  struct access {
    std::unique_lock<std::mutex> lock;
    state* shared;
    state* operator->() const { return shared; }
  };
  access locked() const { return {std::unique_lock{state_->mutex}, state_.get()}; }

  std::shared_ptr<state> state_ = std::make_shared<state>();
};

}  // namespace lendpool::testing
