// What a future shares with its producer.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "../../clock.hpp"
#include "../platform/atomic.hpp"
#include "outcome.hpp"

namespace lendpool::detail {

class future_core;

struct releases {
  void operator()(future_core* state) const noexcept;
};
struct abandons {
  void operator()(future_core* state) const noexcept;
};
/// Keeps a state's memory alive, and nothing more.
using state_ref = std::unique_ptr<future_core, releases>;

/// A thread of a thread pool. While it waits for a future, it runs the tasks behind that future.
struct wait_host {
  timebase clock;
  void* pool;
};
LENDPOOL_SHARED inline constinit thread_local wait_host* this_threads_host = nullptr;

class alignas(8) listener {
 public:
  virtual void on_ready() noexcept = 0;

 protected:
  ~listener() = default;
};

/// It starts with two references: the consumer's, which `abandon` ends, and the producer's, which
/// `publish` ends.
class future_core {
 public:
  future_core(const future_core&) = delete;
  future_core& operator=(const future_core&) = delete;

  void retain() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }
  LENDPOOL_NOINLINE void release() noexcept {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }
  state_ref share() noexcept {
    retain();
    return state_ref{this};
  }

  bool ready() const noexcept { return (word_.load(std::memory_order_acquire) & is_ready) != 0; }

  // The consumer's side. There is one listener at a time.

  /// Returns false if the state is ready. An `urgent` listener runs no user code, and so is never
  /// put off.
  bool listen(listener& l, bool urgent = false) noexcept {
    std::uintptr_t pending = 0;
    // It fails only once the state is ready, and `ready` then acquires the outcome.
    return word_.compare_exchange_strong(pending, address_of(l) | (urgent ? is_urgent : 0),
                                         std::memory_order_release) ||
           !ready();
  }
  /// Tells `l` even if the state is ready already.
  void subscribe(listener& l) noexcept {
    if (listen(l)) return;
    retain();
    // The producer may still be on its way to a listener that was withdrawn, and take this one.
    word_.store(address_of(l) | is_ready, std::memory_order_release);
    dispatch();
  }
  /// Returns false if the listener has been told, or is being told.
  bool withdraw() noexcept { return take_listener() != nullptr; }

  /// The consumer leaves. It has no listener here.
  LENDPOOL_NOINLINE void abandon() noexcept {
    if (ready() || (word_.fetch_add(is_abandoned, std::memory_order_acq_rel) & is_ready) != 0) {
      clear();
      return release();
    }
    abandoning_ = true;
    dispatch();
  }

  // For a `wait_host`.

  /// Runs the task that completes this state, if it is queued in the host's pool.
  virtual bool run_on_waiter(wait_host& /*host*/) noexcept { return false; }
  /// Adds the states that this one waits for. Returns false if it will never have any.
  virtual bool list_sources(std::vector<state_ref>& /*out*/) { return false; }

  /// Runs what the current listener has had put off. A thread must call it before it blocks.
  static void run_postponed() noexcept {
    chain mine = std::exchange(postponed_, {});
    while (future_core* state = mine.first) {
      mine.first = state->next_;
      state->fire();
      mine.append(std::exchange(postponed_, {}));
    }
  }

 protected:
  future_core() = default;
  virtual ~future_core() = default;

  /// Nobody will collect the outcome. Called at most once, on the consumer's thread, and perhaps
  /// while or after the producer completes. The producer must still complete.
  virtual void on_abandoned() noexcept {}
  /// Destroys the outcome.
  virtual void clear() noexcept = 0;

  LENDPOOL_NOINLINE void publish() noexcept {
    const std::uintptr_t before = word_.fetch_add(is_ready, std::memory_order_acq_rel);
    if ((before & is_urgent) != 0) return tell_listener();
    if ((before & ~flags) != 0) return dispatch();
    if ((before & is_abandoned) != 0) clear();
    release();
  }

 private:
  static constexpr std::uintptr_t is_ready = 1, is_urgent = 2, is_abandoned = 4, flags = 7;
  static constexpr unsigned max_depth = 16;

  struct chain {
    future_core* first;
    future_core* last;

    void append(chain more) noexcept {
      if (!more.first) return;
      (first ? last->next_ : first) = more.first;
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

  /// Fires now or, to bound the stack, once the current listener has returned.
  LENDPOOL_NOINLINE void dispatch() noexcept {
    if (depth_ >= max_depth) return postponed_.append({this, this});
    ++depth_;
    fire();
    if (postponed_.first) run_postponed();
    --depth_;
  }

  void fire() noexcept {
    if (!abandoning_) return tell_listener();
    on_abandoned();
    release();
  }

  // The listener is taken only now, so that it can be withdrawn for as long as it is put off.
  void tell_listener() noexcept {
    if (listener* l = take_listener()) l->on_ready();
    release();
  }

  LENDPOOL_SHARED static inline constinit thread_local unsigned depth_ = 0;
  LENDPOOL_SHARED static inline constinit thread_local chain postponed_{};

  /// The flags, and the listener's address.
  atomic<std::uintptr_t> word_{0};
  future_core* next_ = nullptr;
  atomic<std::uint32_t> references_{2};
  bool abandoning_ = false;
};

inline void releases::operator()(future_core* state) const noexcept { state->release(); }
inline void abandons::operator()(future_core* state) const noexcept { state->abandon(); }

/// A producer may derive from it. It makes one with `new`, passes it to `future_of`, and completes
/// it exactly once. That runs the continuation and ends the producer's reference.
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

  /// For the consumer, once it is ready.
  outcome<T>& result() noexcept { return *result_; }

 protected:
  template <class Make>
  void store(Make&& make) noexcept {
    if (auto thrown = thrown_by([&] { result_.emplace(make()); })) {
      result_.emplace(fault{std::move(thrown)});
    }
  }

 private:
  void clear() noexcept final { result_.reset(); }

  std::optional<outcome<T>> result_;
};

/// The consumer's reference.
template <class T>
using state_ptr = std::unique_ptr<future_state<T>, abandons>;

}  // namespace lendpool::detail
