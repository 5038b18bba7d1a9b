// The core's part of failover: which endpoint gets the next create, when one that is down is tried
// again, and how objects move back. Like the core, it runs under the lock and calls no user code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/core.hpp"

namespace lendpool {

/// Which healthy endpoint gets the next object.
enum class selection {
  ordered,       ///< The first in the list: a primary and its standbys.
  round_robin,   ///< Each in turn.
  least_loaded,  ///< The one with the fewest of this pool's objects.
};

enum class endpoint_state {
  up,
  failing,      ///< A create failed, or a hook had no answer. It is tried in the background.
  marked_down,  ///< By `mark_down`.
  drained,      ///< By `drain`.
};

namespace detail {

inline endpoint_state state_of(const origin& o) noexcept {
  if (o.marked == origin::mark::drained) return endpoint_state::drained;
  if (o.marked == origin::mark::down) return endpoint_state::marked_down;
  return o.healthy() ? endpoint_state::up : endpoint_state::failing;
}

struct endpoint_origin : origin {
  /// As the user was last told.
  bool up = true;
  /// When it went down, or was last tried.
  ticks tried_at = long_ago;
  /// News that mentions it and is not told yet.
  std::size_t mentions = 0;
};

class endpoint_router final : public router {
 public:
  enum class topic : std::uint8_t { down, up, begin, end, error, abort };
  struct news {
    topic what;
    endpoint_origin* about;
    /// Failed attempts in this failover.
    std::size_t attempts;
  };

  endpoint_router(selection by, bool users_choice, ticks recheck_every, ticks rebalance_every)
      : by_(by),
        users_choice_(users_choice),
        recheck_every_(recheck_every),
        rebalance_every_(rebalance_every) {}

  origin* pick(lane& l) noexcept override {
    origin* best = nullptr;
    bool past_last = false;
    for (origin& o : l.origins) {
      if (o.healthy()) {
        if (by_ == selection::ordered) return &o;
        if (by_ == selection::round_robin && past_last) return last_picked_ = &o;
        if (!best || (by_ == selection::least_loaded && o.load < best->load)) best = &o;
      }
      past_last = past_last || &o == last_picked_;
    }
    return best ? last_picked_ = best : nullptr;
  }

  void review(core& c, lane& l, ticks now) noexcept override {
    for (origin& o : l.origins) note_health(c, as_endpoint(o), now);
    excuse_hooks_left_behind(c, l);
    if (!c.may_start_upkeep() || !first_healthy(l)) return;
    if (l.objects() > 0 || made_room_) recheck(c, l, now);
    replace(c, l, now);
    if (!users_choice_ && rebalance_every_ != forever) rebalance(c, l, now);
  }

  void note_create(origin& o, bool passed) noexcept override {
    endpoint_origin& e = as_endpoint(o);
    if (passed) {
      if (std::exchange(failing_over_, false)) tell(topic::end, e);
    } else if (failing_over_) {
      ++attempts_;
      tell(topic::error, e);
    } else if (!first_healthy(*o.lane)) {
      begin_failover(e);
    }
  }

  bool has_news() const noexcept override { return told_ < news_.size(); }

  news take_news() noexcept {
    const news n = news_[told_++];
    if (!has_news()) {
      news_.clear();
      told_ = 0;
    }
    return n;
  }

  void begin_failover(endpoint_origin& from) noexcept {
    if (std::exchange(failing_over_, true)) return;
    has_failed_over_.store(true, std::memory_order_relaxed);
    attempts_ = 0;
    // One object is made at once, so that the failover ends even in an idle pool.
    owes_one_ = true;
    tell(topic::begin, from);
  }

  /// False if the failover has ended meanwhile.
  bool abort_failover(endpoint_origin& at) noexcept {
    if (!std::exchange(failing_over_, false)) return false;
    tell(topic::abort, at);
    return true;
  }

  /// Needs no lock.
  bool has_failed_over() const noexcept { return has_failed_over_.load(std::memory_order_relaxed); }

  void note_new_list() noexcept {
    last_picked_ = replace_on_ = nullptr;
    uneven_ = true;
  }

 private:
  /// A full pool must give up an object to try an endpoint, so it tries less often.
  static constexpr ticks slowdown_when_full = 5;
  /// Bounds the queue behind a callback that never returns.
  static constexpr std::size_t most_news = 4096;

  static endpoint_origin& as_endpoint(origin& o) noexcept {
    return static_cast<endpoint_origin&>(o);
  }

  static origin* first_healthy(lane& l) noexcept {
    for (origin& o : l.origins) {
      if (o.healthy()) return &o;
    }
    return nullptr;
  }

  void tell(topic what, endpoint_origin& about) noexcept {
    if (news_.size() >= most_news) return;
    if (!thrown_by([&] { news_.push_back({what, &about, attempts_}); })) ++about.mentions;
  }

  void note_health(core& c, endpoint_origin& e, ticks now) noexcept {
    if (e.healthy() != e.up) {
      e.up = e.healthy();
      e.tried_at = now;
      tell(e.up ? topic::up : topic::down, e);
      uneven_ = uneven_ || e.up;
      if (!e.up && e.marked == origin::mark::none) {
        c.distrust(e, now);
        begin_failover(e);
      }
    }
    if (has_news()) c.note_news();
  }

  /// Overdue hooks on one endpoint must not use up the slots of another.
  static void excuse_hooks_left_behind(core& c, lane& l) noexcept {
    for (job& j : c.running()) {
      const origin& from = *j.slot->origin;
      if (!j.overdue || j.excused || from.healthy()) continue;
      for (const origin& other : l.origins) {
        const bool elsewhere = other.marked == origin::mark::none && !other.quiet();
        if (&other != &from && elsewhere && !j.excused) c.excuse(j);
      }
    }
  }

  static bool is_being_tried(const core& c, const origin& o) noexcept {
    for (const job& j : c.running()) {
      if (j.slot->origin == &o && j.kind == phase::creating && !j.stuck) return true;
    }
    return false;
  }

  /// Tries each endpoint that has failed with one create, which no caller waits for.
  void recheck(core& c, lane& l, ticks now) noexcept {
    made_room_ = made_room_ && c.room() == 0;
    for (origin& o : l.origins) {
      endpoint_origin& e = as_endpoint(o);
      if (e.healthy() || e.marked != origin::mark::none) continue;
      if (!c.may_try(e) || is_being_tried(c, e)) continue;
      ticks due = (std::max)(e.tried_at, e.failed_at);
      for (ticks n = c.room() > 0 ? 1 : slowdown_when_full; n > 0; --n) {
        due = after(due, recheck_every_);
      }
      if (now < due) {
        c.set_alarm(l, due);
        continue;
      }
      if (e.awaits_check) retire_unused(c, l, e);
      if (c.room() > 0) {
        e.tried_at = now;
        c.start_create(e, false, now);
      } else if (l.count(phase::destroying) > 0 || retire_one(c, l, nullptr, now)) {
        made_room_ = true;
      }
    }
  }

  /// Only a borrower can clear this endpoint. Until one comes, each try replaces the last.
  static void retire_unused(core& c, lane& l, const origin& from) noexcept {
    for (slot& s : l.resting) {
      if (s.phase == phase::resting && s.origin == &from && s.uses.get() == 0) {
        c.retire(s, destroy_reason::rebalanced);
      }
    }
  }

  void replace(core& c, lane& l, ticks now) noexcept {
    if (!owes_one_ || (c.room() == 0 && c.prompt_destroys() > 0)) return;
    owes_one_ = false;
    origin* to = std::exchange(replace_on_, nullptr);
    if (c.room() == 0) return;
    if (!to && (l.creates_counted_on > 0 || !l.waiters.empty() || l.working > 0)) return;
    c.start_create(to && to->healthy() ? *to : *pick(l), true, now);
  }

  /// Moves one object at a time to where the selection would put it now.
  void rebalance(core& c, lane& l, ticks now) noexcept {
    origin* to = first_healthy(l);
    origin* from = nullptr;
    for (origin* o = to; o; o = l.origins.next(*o)) {
      if (!o->healthy()) continue;
      if (by_ == selection::ordered) {
        if (o != to && o->load > 0) from = o;
      } else {
        if (o->load < to->load) to = o;
        if (!from || o->load > from->load) from = o;
      }
    }
    if (by_ != selection::ordered) uneven_ = uneven_ && from->load > to->load + 1;
    if (!from || (by_ != selection::ordered && !uneven_)) return;

    if (now >= move_at_ && !owes_one_ && retire_one(c, l, from, now)) {
      move_at_ = after(now, rebalance_every_);
      owes_one_ = true;
      replace_on_ = to;
    }
    if (now < move_at_) c.set_alarm(l, move_at_);
  }

  /// If none is idle, the leases that it recalled will bring it here again.
  bool retire_one(core& c, lane& l, const origin* from, ticks now) noexcept {
    if (now >= gather_at_) {
      c.gather(l, now);
      gather_at_ = after(now, (std::min)(rebalance_every_, recheck_every_));
    }
    for (slot& s : l.resting) {
      if (s.phase != phase::resting || (from && s.origin != from)) continue;
      c.retire(s, destroy_reason::rebalanced);
      gather_at_ = long_ago;
      return true;
    }
    if (l.loose.size() > 0) c.set_alarm(l, gather_at_);
    return false;
  }

  selection by_;
  bool users_choice_;
  ticks recheck_every_;
  ticks rebalance_every_;

  origin* last_picked_ = nullptr;
  origin* replace_on_ = nullptr;
  ticks move_at_ = long_ago;
  ticks gather_at_ = long_ago;
  std::size_t attempts_ = 0;
  bool failing_over_ = false;
  bool owes_one_ = false;
  /// A recheck is waiting for a slot, which may be that of the pool's only object.
  bool made_room_ = false;
  /// An endpoint has come up or joined since the spread was last even.
  bool uneven_ = false;
  atomic<bool> has_failed_over_{false};

  std::vector<news> news_;
  std::size_t told_ = 0;
};

}  // namespace detail
}  // namespace lendpool
