// The steps by which a caller makes an object itself, in a vacant slot. They read no clock unless
// the pool has started one. The caller does not hold the pool's lock.
#pragma once

#include <cstddef>
#include <exception>
#include <optional>

#include "blocking_wait.hpp"

namespace lendpool::detail {

/// Builds an object whose type the runtime does not know.
class object_maker {
 public:
  /// Returns the failure, if there is one.
  virtual maybe_error make_object(slot& s) noexcept = 0;

 protected:
  ~object_maker() = default;
};

/// The further steps of an acquire that run the user's hooks.
class borrower_hooks : public object_maker {
 public:
  /// Runs `activate` and `check`, and returns the failure, if there is one.
  virtual maybe_error check_new_object(slot& s) noexcept = 0;
  /// Runs those two on an object that was idle. Returns false if it failed them, and is gone.
  virtual bool finish_idle_loan(slot& s, source_location site) noexcept = 0;

 protected:
  ~borrower_hooks() = default;
};

/// One create. Its slot keeps the engine alive, even if a hook destroys the pool.
class caller_create {
 public:
  caller_create(runtime& rt, subpool& p) noexcept : runtime_(rt), subpool_(p) {}

  /// From here until the object is made, the pool's destructor waits for this thread. A null
  /// `vacant` means that memory has run out. One of the two members that make an object must
  /// follow.
  void begin(const pool_lock& /*lock*/, slot* vacant) noexcept {
    slot_ = vacant;
    runtime_.state.in_creates().enter(visit_);
  }

  /// The same for a slot that a waiter was granted. Returns false, and frees the slot, if the pool
  /// has closed since: its destructor may have returned already.
  bool begin_granted(slot* vacant) noexcept {
    const pool_lock lock{runtime_.state};
    const bool closed = lock.core().status().closed;
    if (!closed) begin(lock, vacant);
    if (closed && vacant) free(lock, *vacant);
    return !closed;
  }

  /// Makes an object for the acquire at `site`, and returns its slot. If that is null, and there is
  /// no `error` either, the pool has changed meanwhile and the caller must ask again.
  slot* make_and_lend(borrower_hooks& maker, const source_location& site,
                      maybe_error& error) noexcept {
    if (!make(maker, &site, error) || !finish(true)) return nullptr;
    if (const maybe_error failure = maker.check_new_object(*slot_)) {
      error = report(*failure, &site);
      pool_lock lock{runtime_.state};
      count_failure(&site);
      discard(runtime_, lock, *slot_, destroy_reason::check_failed);
      return nullptr;
    }
    count_loan(runtime_, *slot_, site, 0);
    return slot_;
  }

  /// Makes an object that stays idle.
  maybe_error make_spare(object_maker& maker) noexcept {
    maybe_error error;
    if (make(maker, nullptr, error)) finish(false);
    return error;
  }

 private:
  // In these three, `site` is null unless the create is for an acquire.

  bool make(object_maker& maker, const source_location* site, maybe_error& error) noexcept {
    started_ = runtime_.reports.has_listener() ? runtime_.now() : 0;
    const maybe_error failure =
        slot_ ? maker.make_object(*slot_) : failure_of("a slot", "cannot be allocated");
    if (failure) {
      error = report(*failure, site);
      const pool_lock lock{runtime_.state};
      count_failure(site);
      end(lock);
      if (slot_) free(lock, *slot_);
    } else if (runtime_.reports.has_listener()) {
      runtime_.reports.report({.kind = event_kind::created, .elapsed = elapsed()});
    }
    return !failure;
  }

  /// Tells the observer, and returns the error for the caller.
  LENDPOOL_COLD acquire_error report(const acquire_error& failure,
                                     const source_location* site) noexcept {
    acquire_error error = failure;
    thrown_by([&] {
      text t;
      t.pool(runtime_.settings.current().name) << failure.what();
      error = {errc::backend_failing, t.str(), failure.cause(), failure.kind()};
    });
    reporter& reports = runtime_.reports;
    reports.report({.kind = event_kind::create_failed, .elapsed = elapsed(), .error = &failure});
    if (site) {
      reports.report({.kind = event_kind::acquire_failed,
                      .elapsed = elapsed(),
                      .error = &error,
                      .where = *site});
    }
    return error;
  }

  /// Needs the lock.
  void count_failure(const source_location* site) noexcept {
    ++subpool_.counters.create_failures;
    if (site) ++subpool_.counters.failed;
  }

  LENDPOOL_FLAT bool finish(bool lend) noexcept {
    const pool_lock lock{runtime_.state};
    end(lock);
    return lock.core().on_vacancy().filled(*slot_, lend, runtime_.now());
  }

  void end(const pool_lock& lock) noexcept {
    runtime_.state.in_creates().leave(visit_);
    if (lock.core().status().closed) runtime_.state.note_progress();
  }

  LENDPOOL_COLD void free(const pool_lock& lock, slot& vacant) noexcept {
    lock.core().on_vacancy().failed(vacant, runtime_.now());
    runtime_.state.note_progress();
  }

  /// Zero if the create began before anybody listened.
  duration elapsed() const noexcept {
    return to_duration(started_ == 0 ? 0 : runtime_.now() - started_);
  }

  runtime& runtime_;
  subpool& subpool_;
  slot* slot_ = nullptr;
  ticks started_ = 0;
  visitors::visit visit_;
};

/// For an acquire that had no hit: takes an idle object, makes one if there is room, and otherwise
/// waits for an object or for room. Null means that `error` is set.
LENDPOOL_NOINLINE inline slot* create_or_wait(runtime& rt, subpool& p, borrower_hooks& hooks,
                                              acquire_request request,
                                              maybe_error& error) noexcept {
  const auto alive = new_reference(rt.state.owner());
  // No other thread could return an object.
  if (rt.settings.traits().single_thread && parts_of(request.limit).kind != limit_kind::no_wait) {
    request.limit = duration{};
  }
  for (std::optional<blocking_wait> timer;;) {
    caller_create create{rt, p};
    slot* s = nullptr;
    bool creates = false;
    if (!request.terms.stop || !request.terms.stop->stop_requested()) {
      const pool_lock lock{rt.state};
      vacancy_events vacancy = lock.core().on_vacancy();
      creates = vacancy.should_create(p);
      if (!creates) s = take_idle(rt, lock, p, false, request.terms.preference);
      // A search that finds nothing may have retired objects, or have looked into a busy shard.
      if (!s && (creates = creates || vacancy.should_create(p))) {
        create.begin(lock, vacancy.begin(p));
      }
    }
    if (s) {
      if (hooks.finish_idle_loan(*s, request.site)) return s;
      continue;
    }
    if (!creates) {
      blocking_wait wait{rt, p, request};
      s = wait.run(error);
      if (!wait.got_vacancy()) return s;
      request.limit = wait.remaining();
      if (!create.begin_granted(s)) continue;
    }
    if ((s = create.make_and_lend(hooks, request.site, error)) || error) return s;

    // The owner may invalidate objects faster than they are made, so further tries are timed.
    if (!timer) {
      request.limit = timer.emplace(rt, p, request).remaining();
    } else if (!timer->has_time()) {
      error = timer->time_out();
      return nullptr;
    }
  }
}

/// Makes one idle object, unless the pool has `enough` objects or is full. `made` says whether it
/// did.
LENDPOOL_NOINLINE inline maybe_error add_spare(runtime& rt, subpool& p, object_maker& maker,
                                               std::size_t enough, bool& made) noexcept {
  made = false;
  if (rt.state.forked()) return fork_error(rt);
  caller_create create{rt, p};
  {
    const pool_lock lock{rt.state};
    if (lock.core().status().closed) return describe_failure(rt, lock, p, errc::closed, 0, 0);
    const std::size_t coming = p.slots.objects() + p.slots.count(slot_state::creating);
    if (coming >= enough || !lock.core().on_vacancy().may_add(p)) return std::nullopt;
    create.begin(lock, lock.core().on_vacancy().begin(p));
  }
  maybe_error error = create.make_spare(maker);
  made = !error;
  return error;
}

/// Makes objects until there are `count`, as far as the limits allow. It begins no create once
/// `timeout` has passed, nor while the pool is suspended.
LENDPOOL_NOINLINE inline maybe_error warm_up_on_caller(runtime& rt, subpool& p, object_maker& maker,
                                                       std::size_t count,
                                                       duration timeout) noexcept {
  const auto alive = new_reference(rt.state.owner());
  if (timeout != never) rt.settings.start_clock();
  const ticks started = rt.now();
  const ticks deadline = after(started, timeout.nanoseconds());
  maybe_error error;
  // Other threads may discard objects as fast as they are made, so the creates are counted too.
  bool made = true;
  for (std::size_t creates = 0; made && creates < count; ++creates) {
    std::size_t enough = count;
    rt.state.enter([&](pool_lock& lock) {
      const state_machine& core = lock.core();
      enough = (std::min)({count, core.capacity().max_idle_of(p), core.capacity().limit_of(p)});
      const bool too_late = creates > 0 && rt.now() > deadline;
      if (p.slots.objects() < enough && (too_late || core.status().suspended)) {
        error = describe_failure(rt, lock, p, errc::exhausted, started, rt.now());
      }
    });
    if (error) break;
    error = add_spare(rt, p, maker, enough, made);
  }
  return error;
}

}  // namespace lendpool::detail
