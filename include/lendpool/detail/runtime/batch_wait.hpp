// The turn of one call of `acquire_many` at the core's `batch_gate`.
#pragma once

#include <cstddef>
#include <stop_token>

#include "waiting.hpp"

namespace lendpool::detail {

/// The turn ends with this object. It is a waiter only to share the deadlines and the accounts of
/// one, and never joins the line. The caller must hold a reference to the engine.
class batch_wait final : waiter {
 public:
  batch_wait(runtime& rt, detail::subpool& p, std::size_t count,
             const acquire_request& request) noexcept
      : runtime_(rt),
        request_(request),
        batch_{.subpool = &p, .count = count, .urgent = request.terms.urgent} {
    subpool = &p;
    set_deadline(rt, *this, request);
  }
  batch_wait(const batch_wait&) = delete;
  batch_wait& operator=(const batch_wait&) = delete;
  ~batch_wait() {
    if (batch_.admitted) runtime_.state.enter([&](pool_lock& lock) { leave(lock); });
  }

  /// Returns when the caller may gather its objects, or else why it may not.
  LENDPOOL_COLD maybe_error wait() noexcept {
    const std::stop_callback on_stop{request_.terms.stop ? *request_.terms.stop : std::stop_token{},
                                     [this] { cancel(); }};
    std::size_t most = 0;
    {
      pool_lock lock{runtime_.state};
      most = lock.core().capacity().most_loans_of(*subpool);
      if (batch_.count > most) {
        can_wait = false;
      } else if (wait_for_turn(lock)) {
        return std::nullopt;
      }
      state = waiter_state::failed;
      reason = lock.core().status().closed ? errc::closed
               : cancelled                 ? errc::cancelled
               : line_was_full_            ? errc::queue_full
                                           : errc::exhausted;
      timed_out = reason == errc::exhausted;
    }
    acquire_error error = accept_failure(runtime_, *this, request_.site);
    if (!timed_out) return error;
    thrown_by([&] {
      text t;
      t << error.what() << "; acquire_many wants " << batch_.count << " objects, ";
      batch_.count > most ? t << "and the pool can lend at most " << most
                          : t << "and other such calls were ahead of it";
      error = {reason, t.str()};
    });
    return error;
  }

  /// The limit for each of the batch's acquires.
  time_limit remaining() const noexcept { return remaining_limit(runtime_, *this, request_.limit); }

 private:
  void signal() noexcept override {}

  bool wait_for_turn(pool_lock& lock) noexcept {
    if (lock.core().on_batch().join(batch_)) runtime_.state.note_progress();
    const std::size_t waiting = subpool->waiters.size() + subpool->batches.waiting;
    line_was_full_ = can_wait && waiting > lock.core().rules().max_waiters;
    while (!batch_.admitted && !line_was_full_ && !cancelled && !lock.core().status().closed &&
           runtime_.state.wait_for_progress(lock, deadline)) {
      has_waited = true;
    }
    batch_.admitted ? count_wait(*this, runtime_.now()) : leave(lock);
    return batch_.admitted;
  }

  void leave(pool_lock& lock) noexcept {
    if (lock.core().on_batch().leave(batch_)) runtime_.state.note_progress();
  }

  void cancel() noexcept {
    runtime_.state.enter([&](pool_lock& /*lock*/) {
      cancelled = true;
      runtime_.state.note_progress();
    });
  }

  runtime& runtime_;
  const acquire_request request_;
  batch batch_;
  bool line_was_full_ = false;
};

}  // namespace lendpool::detail
