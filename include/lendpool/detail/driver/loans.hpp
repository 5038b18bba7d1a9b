// The driver: from an acquire to the end of its lease.
#pragma once

#include <algorithm>

#include "driver.hpp"

namespace lendpool::detail {

template <class Fits>
LENDPOOL_INLINE slot* driver::hit_seated(lane& l, Fits fits) noexcept {
  seat* mine = l.loose.my_hint().seat;
  if (rarely(!mine) || !mine->is_free_in(&l.loose)) return nullptr;
  slot& s = mine->reserved();
  // Seats are given only in pools on the coarse clock, with no limit on uses.
  if (mine->occupy()) [[likely]] {
    if (fits(s) && (rarely(s.hit_until == forever) || s.renew(coarse_now()))) return &s;
  } else if (mine->leave()) {
    return nullptr;
  }
  unclaim(s);
  return nullptr;
}

template <class Fits>
LENDPOOL_INLINE slot* driver::hit_loose(lane& l, Fits fits) noexcept {
  hint& h = l.loose.my_hint();
  if (forked()) return nullptr;
  slot* s = l.loose.claim_hinted(h);
  const bool again = s != nullptr;
  if (!s && !(s = l.loose.claim_nearby(h))) return nullptr;
  // An object's last loan is made under the lock, so that its return retires it.
  if (!fits(*s) || s->uses.get() + 1 >= max_uses_.load(std::memory_order_relaxed) ||
      (s->hit_until != forever && !s->renew(rough_now()))) {
    unclaim(*s);
    return nullptr;
  }
  if (again && ++h.hits % hits_for_a_seat == 0 && clear_for_seat(h)) consider_seat(*s, h);
  return s;
}

void driver::consider_seat(slot& s, hint& h) noexcept {
  const std::uint64_t uses = s.uses.get();
  const bool nobody_else = uses == std::exchange(h.uses_seen, uses) + hits_for_a_seat;
  const fence_state fence = fence_.load(std::memory_order_relaxed);
  if (!nobody_else || (fence != fence_state::unknown && fence != fence_state::ready)) return;
  const auto gives_seats = [&] {
    return max_uses_.load(std::memory_order_relaxed) == UINT64_MAX &&
           (s.hit_until == forever || !exact_clock_.load(std::memory_order_relaxed));
  };
  if (!gives_seats()) return;
  // A change of settings recalls every slot, so those that gave a seat still hold while it lasts.
  const step locked{*this};
  if (fence == fence_state::ready) {
    h.seat = core_.reserve_seat(s);
  } else if (fence_.load(std::memory_order_relaxed) == fence_state::unknown) {
    // Enabling it is slow, so it is left to a worker, or to maintain().
    fence_.store(fence_state::wanted, std::memory_order_relaxed);
    core_.note_news();
  }
}

void driver::unclaim(slot& s) noexcept {
  const step locked{*this};
  core_.unclaim(s, time_for(lane_of(s)));
}

inline ticks driver::time_for(const lane& l) const noexcept {
  if (!core_.calm(l)) return now();
  return core_.keeps_time() ? rough_now() : 0;
}

slot* driver::take_locked(lane& l, bool lenient) noexcept {
  if (forked()) return nullptr;
  const step locked{*this};
  return core_.take(l, time_for(l), lenient);
}

inline context driver::quick_context() const noexcept {
  return context{clock_.to_user(after(rough_now(), hook_timeout_.load(std::memory_order_relaxed)))};
}

inline usage driver::usage_of(const slot& s, ticks now, ticks idle_since) const noexcept {
  return {to_duration(std::max<ticks>(now - s.created_at, 0)),
          to_duration(std::max<ticks>(now - idle_since, 0)), s.uses.get()};
}

void driver::approve(slot& s) noexcept {
  const step locked{*this};
  core_.approve(s, now());
}

void driver::reject(slot& s, const char* hook, const std::exception_ptr& thrown,
                    waiter* w) noexcept {
  const pin pinned{*this};
  maybe_error failure = hook_failure(hook, thrown);
  report({.kind = event_kind::hook_failed, .error = &*failure, .hook = hook}, s.origin);
  step locked{*this};
  core_.reject(s, failure, w, now());
  if (core_.closed()) destroy_here(locked, s);
}

void driver::note_acquired(slot& s, ticks waited) noexcept {
  s.watched = true;
  s.quick_return = false;
  if (!reports_loans_ && !metering_.load(std::memory_order_relaxed)) return;
  if (!reports_loans_) s.proven_at.set(now());
  report({.kind = event_kind::acquired,
          .elapsed = to_duration(waited),
          .where = s.site.get(),
          .weight = s.stride},
         s.origin);
}

LENDPOOL_NOINLINE inline void driver::note_released(slot& s) noexcept {
  const bool stamps = stamps_returns_.load(std::memory_order_relaxed);
  if (stamps) s.idle_since = rough_now();
  if (reports_loans_ || metering_.load(std::memory_order_relaxed)) {
    const ticks held = std::max<ticks>(now() - s.proven_at.get(), 0);
    report({.kind = event_kind::released,
            .elapsed = to_duration(held),
            .where = s.site.get(),
            .weight = s.stride},
           s.origin);
    // Timing a loan costs ten hits, so while loans are short, ever fewer are timed. The gap varies,
    // or a workload that repeats could have the same one of its steps picked each time.
    const bool sample = !reports_loans_ && !stamps && held < 10'000;
    const auto scatter = static_cast<unsigned>((s.uses.get() * 0x9e3779b97f4a7c15) >> 58);
    s.stride = static_cast<std::uint8_t>(sample ? (std::min)(2U * s.stride + 1, 255 - scatter) : 1);
  }
  s.until_watched = s.stride;
  s.watched = false;
  s.quick_return = !traits_.resets && !traits_.inspects;
}

LENDPOOL_NOINLINE inline void driver::give_back(slot& s) noexcept {
  step locked{*this};
  core_.release(s, time_for(lane_of(s)));
  if (core_.closed()) destroy_here(locked, s);
}

void driver::discard(slot& s, destroy_reason why, waiter* w) noexcept {
  step locked{*this};
  discard_locked(locked, s, why, w);
}

inline void driver::discard_locked(step& locked, slot& s, destroy_reason why, waiter* w) noexcept {
  core_.discard(s, why, w, now());
  if (core_.closed() || why == destroy_reason::detached) destroy_here(locked, s);
}

/// The last object of a pool that is gone takes the driver with it, but only when `locked` ends.
LENDPOOL_COLD inline void driver::destroy_here(step& locked, slot& s) noexcept {
  core_.claim_destroy(s);
  run_job(locked, s);
}

void driver::end_loan(slot& s, ending how) noexcept {
  if (forked()) return;
  if (how == ending::suspect) {
    {
      const step locked{*this};
      core_.suspect(s);
    }
    return release(s);
  }
  if (s.watched) note_released(s);
  discard(s, how == ending::discard  ? destroy_reason::discarded
             : how == ending::broken ? destroy_reason::broken
                                     : destroy_reason::detached);
}

std::stop_token driver::stop_token_of(slot& s) {
  if (forked()) return {};
  std::stop_source fresh = new_stop_source();
  const step locked{*this};
  if (!s.borrower_stop.stop_possible()) {
    core_.recall(s);
    // Nobody has this token yet, so no callback runs.
    if (s.is.alarmed) fresh.request_stop();
    s.borrower_stop.swap(fresh);
  }
  return s.borrower_stop.get_token();
}

}  // namespace lendpool::detail
