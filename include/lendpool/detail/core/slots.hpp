// The core: moving slots between phases, and judging whether one is fit to lend.
#pragma once

#include <algorithm>

#include "core.hpp"

namespace lendpool::detail {

// A slot that upkeep has stays in the resting list, so that upkeep does not reorder loans.
constexpr bool in_resting_list(phase p) noexcept {
  return p == phase::resting || p == phase::keeping_alive || p == phase::inspecting;
}
constexpr bool in_lane_lists(phase p) noexcept {
  return in_resting_list(p) || p == phase::loose || p == phase::lent;
}

LENDPOOL_NOINLINE inline void core::move(slot& s, phase to) noexcept {
  move(lane_of(s), s, s.phase, to);
}

/// Makes every transition. The busiest callers name both phases, and most of it folds away.
LENDPOOL_INLINE void core::move(lane& l, slot& s, phase from, phase to) noexcept {
  s.phase = to;
  --l.count(from);
  ++l.count(to);

  if (from == phase::lent) {
    l.lent.erase(s);
  } else if (from == phase::loose) {
    l.loose.remove(s);
  } else if (in_resting_list(from) && !in_resting_list(to)) {
    if (l.upkeep_cursor == &s) l.upkeep_cursor = l.resting.next(s);
    l.resting.erase(s);
    if (s.is.stored) {
      s.is.stored = false;
      l.storage->remove(s);
    }
  }

  if (to == phase::lent) {
    l.lent.push_back(s);
  } else if (to == phase::loose) {
    l.loose.add(s);
  } else if (to == phase::resting) {
    if (!in_resting_list(from)) l.resting.push_back(s);
    store(l, s);
  }

  if (in_lane_lists(from) == in_lane_lists(to)) return;
  if (in_lane_lists(from)) {
    l.counters.acquired += s.uses.get();
  } else {
    l.counters.acquired -= s.uses.get();
  }
}

inline void core::store(lane& l, slot& s) noexcept {
  if (!l.storage || s.is.stored) return;
  s.is.stored = true;
  l.storage->put(s);
}

LENDPOOL_INLINE void core::rest(slot& s, ticks now) noexcept {
  lane& l = lane_of(s);
  s.phase == phase::lent ? move(l, s, phase::lent, phase::resting) : move(s, phase::resting);
  l.newest_proof = (std::max)(l.newest_proof, s.proven_at.get());
  if (loose_for_ == forever) return;
  if (inspect_at_ == forever && rules_.inspect_every != forever) {
    inspect_at_ = after(now, rules_.inspect_every);
  }
  plan_sweep(s);
}

/// Keeps a slot that has come back to the core, if it is still wanted.
LENDPOOL_NOINLINE inline void core::put(slot& s, ticks now) noexcept {
  if (s.borrower_stop.stop_possible()) s.borrower_stop = std::stop_source{std::nostopstate};
  s.is.leak_reported = s.is.ranked = s.brand_new = false;
  if (!retire_if_unfit(s, now)) rest(s, now);
}

LENDPOOL_COLD inline void core::retire(slot& s, destroy_reason why) noexcept {
  s.reason = why;
  s.borrower_stop = std::stop_source{std::nostopstate};
  --s.origin->load;
  move(s, phase::destroying);
  ++destroying_;
  ++queued_destroys_;
  to_destroy_.push_back(s);
  has_effects_ = true;
}

inline void core::retire_coldest(lane& l, destroy_reason why) noexcept {
  slot* s = l.resting.front();
  while (s->phase != phase::resting) s = l.resting.next(*s);
  retire(*s, why);
}

inline bool core::retire_if_unfit(slot& s, ticks now) noexcept {
  destroy_reason why;
  if (closed_) {
    why = destroy_reason::closed;
  } else if (s.is.doomed) {
    why = s.reason;
  } else if (s.uses.get() >= rules_.max_uses) {
    why = destroy_reason::max_uses;
  } else if (now >= expiry(s)) {
    why = destroy_reason::max_lifetime;
  } else if (const lane& l = lane_of(s);
             (size_ > rules_.max_size && surplus(counted(), destroying_) > rules_.max_size) ||
             (l.size > l.max_size &&
              surplus(counted(l), l.count(phase::destroying)) > l.max_size)) {
    why = destroy_reason::resized;
  } else {
    return false;
  }
  retire(s, why);
  return true;
}

/// For a resting slot. Loans check this too, because timers stop when a process is frozen.
inline bool core::retire_if_worn(slot& s, ticks now) noexcept {
  if (now >= expiry(s)) {
    retire(s, destroy_reason::max_lifetime);
    return true;
  }
  const lane& l = lane_of(s);
  if (now - s.idle_since < rules_.idle_timeout || l.spare() <= l.min_idle) return false;
  retire(s, destroy_reason::idle_timeout);
  return true;
}

inline ticks core::expiry(const slot& s) const noexcept {
  const ticks full = rules_.max_lifetime;
  if (full == forever) return forever;
  // At most 255/5120 less: 5%.
  return after(s.created_at, full - full / 5120 * s.jitter);
}

inline bool core::proven(const slot& s, ticks now, ticks trust) const noexcept {
  return !rules_.probes || (s.trust == s.origin->trust &&
                            std::max<ticks>(now + rules_.slack - s.proven_at.get(), 0) < trust);
}

/// Any resting slot that needs no probe.
inline slot* core::find_proven(lane& l, ticks now, ticks trust) noexcept {
  if (l.count(phase::resting) == 0) return nullptr;
  if (rules_.probes && after(l.newest_proof, trust) <= now + rules_.slack && trust != forever) {
    return nullptr;
  }
  ticks newest = long_ago;
  for (slot* s = l.resting.back(); s; s = l.resting.prev(*s)) {
    if (s->phase != phase::resting) continue;
    if (proven(*s, now, trust)) return s;
    if (s->trust == s->origin->trust) newest = (std::max)(newest, s->proven_at.get());
  }
  l.newest_proof = newest;
  return nullptr;
}

/// The resting slot that the storage policy would lend. It must be moved on, or stored again.
inline slot& core::storage_choice(lane& l) noexcept {
  if (l.storage) {
    for (;;) {
      slot& s = l.storage->take();
      s.is.stored = false;
      if (s.phase == phase::resting) return s;
    }
  }
  const bool oldest_first = rules_.storage == storage_kind::fifo;
  slot* s = oldest_first ? l.resting.front() : l.resting.back();
  while (s->phase != phase::resting) s = oldest_first ? l.resting.next(*s) : l.resting.prev(*s);
  return *s;
}

/// Recalls loose slots until one is idle. A slot leaves the table when it is looked at, and only a
/// loan under the lock puts it back, so a miss costs amortised constant time.
LENDPOOL_NOINLINE inline bool core::pull(lane& l, ticks now) noexcept {
  while (l.loose.size() > 0) {
    slot& s = l.loose.at(l.loose.size() - 1);
    if (s.seat && !s.seat->revoked()) {
      s.seat->revoke();
      heavy_fence();
    }
    if (s.seat ? s.seat->recall() : s.word.recall()) {
      s.close_to_hits();
      // A hit does not time its return. The loan was short, or a sweep would have recalled it.
      s.idle_since = (std::max)(s.idle_since, s.proven_at.get());
      put(s, now);
      return true;
    }
    move(s, phase::lent);
    if (rules_.leak_after != forever) sweep_by(after(s.proven_at.get(), rules_.leak_after));
  }
  return false;
}

LENDPOOL_NOINLINE inline void core::gather(lane& l, ticks now) noexcept {
  bool seated = false;
  for (std::uint32_t i = 0; i < l.loose.size(); ++i) {
    if (seat* taken = l.loose.at(i).seat) {
      taken->revoke();
      seated = true;
    }
  }
  if (seated) heavy_fence();
  while (l.loose.size() > 0) pull(l, now);
}

LENDPOOL_COLD inline void core::distrust(origin& o, ticks now) noexcept {
  if (!rules_.probes) return;
  ++o.trust;
  gather(*o.lane, now);
}

/// SplitMix64.
inline std::uint8_t core::draw() noexcept {
  std::uint64_t z = random_ += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return static_cast<std::uint8_t>(z >> 56);
}

}  // namespace lendpool::detail
