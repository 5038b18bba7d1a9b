// The shared state of a future: what its producer and its consumer both refer to.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "../../outcome.hpp"
#include "../platform/atomic.hpp"
#include "../support/assert.hpp"
#include "../support/ref_counted.hpp"
#include "worker_context.hpp"

namespace lendpool::detail {

class future_core;
/// Keeps a state's memory alive. It gives no right to the outcome.
using state_ref = ref_ptr<future_core>;

/// Is notified when a state becomes ready. The alignment leaves three bits of its address free.
class alignas(8) listener {
 public:
  virtual void on_ready() noexcept = 0;

 protected:
  ~listener() = default;
};

/// The part of a shared state that does not depend on the value's type. It decides who goes on
/// when the producer's completion races with the consumer's listening or leaving.
///
/// A new state has two references. `abandon` ends the consumer's, and `publish` the producer's.
///
/// A listener may complete another state, whose listener then runs inside the first. To bound the
/// stack, a notification that would nest deeper than `max_depth` is postponed until the current
/// listener returns.
class future_core : public ref_counted {
 public:
  /// Whether the producer has completed. If so, the caller may read the outcome.
  bool ready() const noexcept { return (word_.load(std::memory_order_acquire) & is_ready) != 0; }

  // For the consumer, which may have one listener at a time.

  /// Registers `l`, or returns false if the state is ready. An `urgent` listener must run no user
  /// code, and is never postponed.
  bool listen(listener& l, bool urgent = false) noexcept {
    std::uintptr_t seen = 0;
    if (word_.compare_exchange_strong(seen, address_of(l) | (urgent ? is_urgent : 0),
                                      std::memory_order_release)) {
      return true;
    }
    LENDPOOL_ASSERT((seen & is_ready) != 0, "a pending state has one consumer and one listener");
    // The failed exchange was relaxed. This load is what acquires the outcome.
    return !ready();
  }
  /// Registers `l`, or notifies it on this thread if the state is ready.
  void subscribe(listener& l) noexcept {
    if (listen(l)) return;
    retain();
    // A producer that saw an earlier, withdrawn listener may still take and notify this one.
    word_.store(address_of(l) | is_ready, std::memory_order_release);
    dispatch();
  }
  /// Removes the listener. Returns false if it has been notified, or is being notified.
  bool withdraw() noexcept { return take_listener() != nullptr; }

  /// Ends the consumer's reference. The consumer must have no listener registered.
  LENDPOOL_NOINLINE void abandon() noexcept {
    if (ready() || (word_.fetch_add(is_abandoned, std::memory_order_acq_rel) & is_ready) != 0) {
      destroy_outcome();
      return release();
    }
    abandoning_ = true;
    dispatch();
  }

  // For a pool's worker that waits for this state, and runs the tasks that the state depends on.

  /// If the task that completes this state is queued in the worker's pool, runs that task and
  /// returns true.
  virtual bool run_on_waiter(worker_context& /*worker*/) noexcept { return false; }
  /// Whether `run_on_waiter` would run a task now.
  virtual bool is_queued_for(const worker_context& /*worker*/) const noexcept { return false; }
  /// Whether the first of several sources to be ready completes this state.
  virtual bool is_race() const noexcept { return false; }
  /// Appends the states that this one is waiting for. Returns false if looking again later can
  /// never find work.
  virtual bool list_sources(std::vector<state_ref>& /*out*/) { return false; }

  /// Delivers the notifications that this thread has postponed. A thread must call this before it
  /// blocks, because it may be about to wait for one of them.
  static void run_postponed() noexcept {
    state_queue pending = std::exchange(postponed_, {});
    while (future_core* state = pending.first) {
      pending.first = state->next_postponed_;
      state->deliver();
      pending.append(std::exchange(postponed_, {}));
    }
  }

 protected:
  future_core() noexcept : ref_counted(2) {}

  /// Says that nobody will collect the outcome. It is called at most once, on the consumer's
  /// thread, perhaps while or after the producer completes. The producer must still complete.
  virtual void on_abandoned() noexcept {}
  virtual void destroy_outcome() noexcept = 0;

  /// Makes the stored outcome visible, notifies the listener, and ends the producer's reference.
  LENDPOOL_NOINLINE void publish() noexcept {
    const std::uintptr_t before = word_.fetch_add(is_ready, std::memory_order_acq_rel);
    LENDPOOL_ASSERT((before & is_ready) == 0, "a state is completed once");
    if ((before & is_urgent) != 0) return notify_listener();
    if ((before & ~flags) != 0) return dispatch();
    if ((before & is_abandoned) != 0) destroy_outcome();
    release();
  }

 private:
  static constexpr std::uintptr_t is_ready = 1, is_urgent = 2, is_abandoned = 4, flags = 7;
  static constexpr unsigned max_depth = 16;

  /// States that are linked through `next_postponed_`.
  struct state_queue {
    future_core* first;
    future_core* last;

    void append(state_queue more) noexcept {
      if (!more.first) return;
      (first ? last->next_postponed_ : first) = more.first;
      last = more.last;
    }
  };

  static std::uintptr_t address_of(listener& l) noexcept {
    return reinterpret_cast<std::uintptr_t>(&l);
  }
  listener* take_listener() noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): one word makes each hand-over one atomic step
    return reinterpret_cast<listener*>(word_.fetch_and(is_ready, std::memory_order_acquire) &
                                       ~flags);
  }

  /// Calls `deliver` now, or postpones the call if the stack is too deep.
  LENDPOOL_NOINLINE void dispatch() noexcept {
    if (depth_ >= max_depth) return postponed_.append({this, this});
    ++depth_;
    deliver();
    if (postponed_.first) run_postponed();
    --depth_;
  }

  /// Notifies the listener, or the producer of an abandoned state. Then ends one reference.
  void deliver() noexcept {
    if (!abandoning_) return notify_listener();
    on_abandoned();
    release();
  }

  // The listener is taken this late so that it can be withdrawn for as long as it is postponed.
  void notify_listener() noexcept {
    if (listener* l = take_listener()) l->on_ready();
    release();
  }

  /// How many calls of `dispatch` are on this thread's stack.
  LENDPOOL_SHARED static inline constinit thread_local unsigned depth_ = 0;
  LENDPOOL_SHARED static inline constinit thread_local state_queue postponed_{};

  /// The consumer left before the state was ready.
  bool abandoning_ = false;
  /// The listener's address, with the flags in its low bits.
  atomic<std::uintptr_t> word_{0};
  future_core* next_postponed_ = nullptr;
};

/// The shared state of a `future<T>`. A producer, which may derive from it, makes one with `new`,
/// passes it to `future_of`, and completes it exactly once. Completing runs the continuation and
/// ends the producer's reference.
template <class T>
class future_state : public future_core {
 public:
  /// Completes with what `make` returns (a value, a fault or an outcome), or with what it throws.
  template <class Make>
  void complete_with(Make&& make) noexcept {
    store(make);
    publish();
  }
  void complete(outcome<T>&& result) noexcept {
    complete_with([&]() -> outcome<T>&& { return std::move(result); });
  }
  void fail(fault error) noexcept { complete(std::move(error)); }

  /// The outcome. The consumer may use it once the state is ready.
  outcome<T>& result() noexcept {
    LENDPOOL_ASSERT(result_.has_value(), "an outcome is read only after it was stored");
    return *result_;
  }

 protected:
  /// The first half of `complete_with`. `publish` must follow.
  template <class Make>
  void store(Make&& make) noexcept {
    if (auto thrown = thrown_by([&] { result_.emplace(make()); })) {
      result_.emplace(fault{std::move(thrown)});
    }
  }

 private:
  void destroy_outcome() noexcept final { result_.reset(); }

  std::optional<outcome<T>> result_;
};

struct abandon_state {
  void operator()(future_core* state) const noexcept { state->abandon(); }
};

/// The consumer's reference to a state.
template <class T>
using state_ptr = std::unique_ptr<future_state<T>, abandon_state>;

}  // namespace lendpool::detail
