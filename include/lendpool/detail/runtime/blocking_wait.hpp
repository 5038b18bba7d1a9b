// A waiter whose thread sleeps until it is granted an object, or fails.
#pragma once

#include <algorithm>
#include <stop_token>

#include "waiting.hpp"

namespace lendpool::detail {

class blocking_wait final : waiter {
 public:
  blocking_wait(runtime& rt, detail::subpool& p, const acquire_request& request) noexcept
      : runtime_(rt),
        clock_(rt.settings.clock()),
        request_(request),
        alive_(new_reference(rt.state.owner())) {
    subpool = &p;
    set_deadline(rt, *this, request);
  }

  /// Returns a slot that has passed the borrower's hooks. Null means that `error` is set.
  slot* run(maybe_error& error) noexcept {
    const std::stop_callback on_stop{request_.terms.stop ? *request_.terms.stop : std::stop_token{},
                                     [this] { cancel_wait(runtime_, *this); }};
    for (await_answer(); state == waiter_state::granted; await_answer()) {
      if (must_create || accept_grant(runtime_, *this, request_.site)) return given;
    }
    error = accept_failure(runtime_, *this, request_.site);
    return nullptr;
  }

  /// Whether `run` gave a vacant slot instead, or null for want of memory. The caller must fill it.
  bool got_vacancy() const noexcept { return must_create; }
  time_limit remaining() const noexcept { return remaining_limit(runtime_, *this, request_.limit); }
  bool has_time() const noexcept { return runtime_.now() < deadline; }

  /// In place of `run`, for a caller whose time has gone on something other than waiting.
  LENDPOOL_COLD acquire_error time_out() noexcept {
    runtime_.state.enter([&](pool_lock& lock) {
      reason = lock.core().status().closed ? errc::closed : errc::exhausted;
    });
    timed_out = reason == errc::exhausted;
    state = waiter_state::failed;
    return accept_failure(runtime_, *this, request_.site);
  }

 private:
  void signal() noexcept override { clock_.wake(wakeup_); }

  /// Returns when this waiter is granted or has failed.
  LENDPOOL_COLD void await_answer() noexcept {
    pool_lock lock{runtime_.state};
    for (;;) {
      if (state == waiter_state::outside || state == waiter_state::woken) {
        lock.core().on_waiter().request(*this, runtime_.now());
      }
      if ((state == waiter_state::asleep || signalled) && sleep(lock)) return;
      if (state == waiter_state::working) {
        runtime_.executor->run_job_of(lock, *this, request_.terms.stop);
      }
      if (runtime_.executor->run_urgent_work(lock) && timed_out && !can_wait) {
        // The slot that this caller lacked had only to be freed, and now it is.
        state = waiter_state::outside;
        timed_out = false;
      }
      if (!signalled && (state == waiter_state::granted || state == waiter_state::failed)) return;
    }
  }

  /// Returns true, with the lock released, if the signal brought the final answer.
  bool sleep(pool_lock& lock) noexcept {
    ticks until = (std::min)(deadline, alarm);
    runtime_.executor->run_urgent_work(lock);
    runtime_.executor->wake_workers();
    if (const ticks retry = runtime_.executor->retry_after(); retry != forever) {
      until = (std::min)(until, after(clock_.now(), retry));
    }
    lock.unlock();
    const bool got_signal = clock_.sleep(wakeup_, until);
    if (got_signal && dequeued && state != waiter_state::working) {
      signalled = false;
      return true;
    }
    lock.lock();
    if (state == waiter_state::asleep) {
      waiter_events::mark_woken(*this);
    } else if (!got_signal) {
      // The signal is on its way, and must not find this waiter gone.
      lock.unlock();
      clock_.sleep(wakeup_, forever);
      lock.lock();
    }
    signalled = false;
    return false;
  }

  runtime& runtime_;
  const timebase clock_;
  const acquire_request& request_;
  const ref_ptr<ref_counted> alive_;
  wakeup wakeup_;
};

}  // namespace lendpool::detail
