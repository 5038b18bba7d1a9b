// The events of failover that the user has yet to be told, and whether a failover is under way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "../../endpoint_status.hpp"
#include "../core/origin.hpp"
#include "../platform/atomic.hpp"
#include "../support/assert.hpp"

namespace lendpool::detail {

struct endpoint_origin : origin {
  /// Whether it was up when the user was last told.
  bool reported_up = true;
  /// When it went down, or was last tried.
  ticks tried_at = long_ago;
  /// When its leases are next looked at, if callers wait in a full pool.
  ticks watch_at = long_ago;
  /// Its loans had stopped coming back at the last look.
  bool stalled = false;
  /// It has made an object while it was marked down.
  bool is_last_resort = false;
  /// Pending events that point to it.
  std::size_t pending_events = 0;
};

inline endpoint_origin& as_endpoint(origin& o) noexcept { return static_cast<endpoint_origin&>(o); }

inline endpoint_state state_of(const origin& o) noexcept {
  if (o.health.mark() == owner_mark::drained) return endpoint_state::drained;
  if (o.health.mark() == owner_mark::down) return endpoint_state::marked_down;
  return o.is_up() ? endpoint_state::up : endpoint_state::failing;
}

inline std::size_t left_behind_on(const origin& o) noexcept {
  return o.left_behind + o.leases_left_behind;
}

/// The pool's lock guards it.
class failover_log {
 public:
  /// The first two are for the observer, and the others for `on_failover`.
  enum class topic : std::uint8_t { down, up, begin, end, error, abort };
  struct entry {
    topic what;
    endpoint_origin* about;
    /// Failed attempts in this failover.
    std::size_t attempts;
  };

  bool failing_over() const noexcept { return failing_over_; }
  /// Whether a failover has ever begun. It needs no lock.
  bool has_failed_over() const noexcept { return has_failed_over_.load(std::memory_order_relaxed); }

  void on_health_changed(endpoint_origin& e) noexcept {
    add(e.reported_up ? topic::up : topic::down, e);
  }
  /// Returns false if a failover was under way already.
  bool begin(endpoint_origin& from) noexcept {
    if (std::exchange(failing_over_, true)) return false;
    has_failed_over_.store(true, std::memory_order_relaxed);
    attempts_ = 0;
    add(topic::begin, from);
    return true;
  }
  void on_attempt_failed(endpoint_origin& e) noexcept {
    ++attempts_;
    add(topic::error, e);
  }
  void end(endpoint_origin& at) noexcept { finish(topic::end, at); }
  /// Returns false if the failover has ended meanwhile.
  bool abort(endpoint_origin& at) noexcept { return finish(topic::abort, at); }

  bool has_pending() const noexcept { return taken_ < entries_.size(); }
  /// The entry's endpoint stays alive until `on_delivered`.
  entry take() noexcept {
    LENDPOOL_ASSERT(has_pending(), "there is an event to take");
    const entry next = entries_[taken_++];
    if (!has_pending()) {
      entries_.clear();
      taken_ = 0;
    }
    return next;
  }
  static void on_delivered(const entry& e) noexcept { --e.about->pending_events; }

 private:
  /// Bounds the queue behind a callback that never returns.
  static constexpr std::size_t most_pending = 4096;

  bool finish(topic how, endpoint_origin& at) noexcept {
    if (!std::exchange(failing_over_, false)) return false;
    add(how, at);
    return true;
  }

  void add(topic what, endpoint_origin& about) noexcept {
    if (entries_.size() >= most_pending) return;
    if (!thrown_by([&] { entries_.push_back({what, &about, attempts_}); })) ++about.pending_events;
  }

  std::vector<entry> entries_;
  std::size_t taken_ = 0;
  std::size_t attempts_ = 0;
  bool failing_over_ = false;
  atomic<bool> has_failed_over_{false};
};

}  // namespace lendpool::detail
