// A waiter is one call of acquire that has no object yet.
#pragma once

#include <cstdint>

#include "../../error.hpp"
#include "../cache/slot.hpp"
#include "../support/heap.hpp"

namespace lendpool::detail {

struct subpool;

enum class waiter_state : std::uint8_t {
  outside,  ///< Not in the queue.
  asleep,   ///< In the queue. It gets one signal when it leaves this state.
  woken,    ///< In the queue, and about to look for an object itself.
  granted,  ///< It owns the slot `given`.
  working,  ///< It must run the create or probe of the slot `given`, as there are no workers.
  failed,   ///< For `reason`.
};

/// The pool's lock guards it.
struct waiter {
  /// Called without the lock, once for each time that the waiter stops being asleep.
  virtual void signal() noexcept = 0;

  bool queued() const noexcept {
    return state == waiter_state::asleep || state == waiter_state::woken;
  }
  /// The order of the heap of deadlines.
  bool precedes(const waiter& other) const noexcept {
    return deadline != other.deadline ? deadline < other.deadline : ticket < other.ticket;
  }

  links<waiter> link;
  heap_links<waiter> heap_link;
  detail::subpool* subpool = nullptr;
  slot* given = nullptr;
  waiter* next_signal = nullptr;
  /// Points to the storage's `preference_type`, if the caller has a preference.
  const void* preference = nullptr;
  /// Its place in line. It keeps that place if an object that it was given fails its check.
  std::uint64_t ticket = 0;
  /// When its call began.
  ticks since = 0;
  ticks deadline = forever;
  /// Until then, the pool may hold back the create or probe that a plain pool would start for it.
  ticks hold_until = forever;
  /// When it must wake to dispatch, in a pool that has no timer thread.
  ticks alarm = forever;
  /// The statistics have its wait up to this time.
  ticks counted_until = long_ago;
  errc reason{};
  waiter_state state = waiter_state::outside;
  /// It has no thread. So the core keeps its deadline, and its signal calls the user's executor.
  bool is_async = false;
  /// It goes ahead of all waiters that are not urgent.
  bool urgent = false;
  /// Nobody may overtake it.
  bool strict_order = false;
  /// Its deadline had not passed when its call began.
  bool can_wait = true;
  /// It takes an object that was proven within `keep_alive`, and not only within `probe_after`.
  bool accepts_stale = false;
  /// Its own request is being handled, so it will see a new alarm without a signal.
  bool in_request = false;
  /// It has run a create or a probe itself.
  bool ran_job = false;
  /// It found nothing to take, and had time to wait.
  bool has_waited = false;
  /// The slot that it was granted is vacant. If that is null, memory has run out.
  bool must_create = false;
  bool cancelled = false;
  bool timed_out = false;
  /// A signal is on its way, or has come and has not been handled.
  bool signalled = false;
  /// Set with the signal, if the waiter has left the queue. It may then be read without the lock.
  bool dequeued = false;

 protected:
  ~waiter() = default;
};

}  // namespace lendpool::detail
