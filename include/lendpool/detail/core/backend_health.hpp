// How one backend has been behaving, and when it may be tried again.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "../../error.hpp"

namespace lendpool::detail {

using maybe_error = std::optional<acquire_error>;

inline constexpr ticks longest_backoff = 200 * millisecond;

/// The pause after `failures` failed creates in a row. It doubles from 10 ms to 200 ms, and
/// `jitter` takes up to a quarter off.
constexpr ticks backoff(std::uint64_t failures, std::uint8_t jitter) noexcept {
  const auto doublings = std::min<std::uint64_t>(failures - 1, 16);
  const ticks full = (std::min)(10 * millisecond << doublings, longest_backoff);
  return full - full / 1024 * jitter;
}

/// The same after a permanent failure. It doubles from 1 s to 32 s.
constexpr ticks permanent_backoff(std::uint64_t failures) noexcept {
  return second << std::min<std::uint64_t>(failures - 1, 5);
}

/// What the pool's owner has said about an endpoint.
enum class owner_mark : std::uint8_t { none, down, drained };

class backend_health {
 public:
  bool healthy() const noexcept {
    return failures_ == 0 && !unresponsive() && mark_ == owner_mark::none;
  }
  /// A create or a probe is overdue, and nothing has answered since.
  bool unresponsive() const noexcept { return probe_overdue_ || create_overdue_; }
  bool probe_overdue() const noexcept { return probe_overdue_; }
  /// When a create or a probe last passed.
  ticks answered_at() const noexcept { return answered_at_; }
  /// Whether the last create failed, and was of this kind.
  bool failed_as(failure_kind kind) const noexcept { return failures_ > 0 && kind_ == kind; }
  /// The last failure was a borrower's check of a new object. Only a check that passes ends it.
  bool awaits_check() const noexcept { return awaits_check_; }
  owner_mark mark() const noexcept { return mark_; }
  /// Failed creates in a row.
  std::uint64_t failures() const noexcept { return failures_; }
  ticks failed_at() const noexcept { return failed_at_; }
  /// When a create last failed, or a hook last became overdue.
  ticks troubled_at() const noexcept { return (std::max)(failed_at_, overdue_at_); }
  /// While the backend is not healthy, no create starts before this time.
  ticks retry_at() const noexcept { return (std::max)(retry_at_, hold_until_); }
  const maybe_error& last_failure() const noexcept { return last_failure_; }

  /// A create or a probe has passed.
  void on_answer(ticks now) noexcept {
    answered_at_ = now;
    probe_overdue_ = false;
  }

  /// A create has made an object. While `awaits_check`, the backoff goes on.
  void on_created(ticks now, std::uint8_t jitter) noexcept {
    create_overdue_ = false;
    if (awaits_check_) retry_at_ = after(now, backoff(failures_, jitter));
  }

  /// The backend has made an object that works.
  void on_success() noexcept {
    failures_ = 0;
    retry_at_ = long_ago;
    awaits_check_ = false;
  }

  /// A create has failed, or a new object has failed its first check.
  void on_failure(failure_kind kind, ticks now, std::uint8_t jitter) noexcept {
    const bool permanent = kind == failure_kind::permanent;
    // Creates that ran side by side and were all refused count as one, for the pause.
    if (!failed_as(failure_kind::permanent)) {
      permanent_failures_ = 1;
    } else if (now >= retry_at_) {
      ++permanent_failures_;
    }
    ++failures_;
    kind_ = kind;
    failed_at_ = now;
    retry_at_ =
        after(now, permanent ? permanent_backoff(permanent_failures_) : backoff(failures_, jitter));
  }
  /// Comes with `on_failure` for a create. A prompt refusal shows that the backend answers.
  void on_create_refused(bool promptly) noexcept {
    awaits_check_ = false;
    if (promptly) create_overdue_ = false;
  }
  /// Comes with `on_failure` for a check.
  void on_check_failed() noexcept { awaits_check_ = true; }

  /// Swaps `failure` with the one before. The caller destroys that after unlocking, since it may
  /// hold the user's exception.
  LENDPOOL_COLD void exchange_failure(maybe_error& failure) noexcept {
    last_failure_.swap(failure);
  }

  void on_overdue(bool creates, ticks now) noexcept {
    (creates ? create_overdue_ : probe_overdue_) = true;
    overdue_at_ = now;
  }
  /// The owner has changed something, perhaps the password, so a permanent failure may be over.
  void on_invalidated() noexcept {
    if (!failed_as(failure_kind::permanent)) return;
    kind_ = failure_kind::unclassified;
    retry_at_ = long_ago;
  }

  /// A drain stays in force, because it is the stronger mark.
  void mark_down(ticks hold_until) noexcept {
    hold_until_ = hold_until;
    if (mark_ != owner_mark::drained) mark_ = owner_mark::down;
  }
  void drain() noexcept { mark_ = owner_mark::drained; }
  /// Forgets marks and failures.
  void reset() noexcept {
    on_success();
    hold_until_ = long_ago;
    create_overdue_ = probe_overdue_ = false;
    mark_ = owner_mark::none;
  }

 private:
  std::uint64_t failures_ = 0;
  std::uint64_t permanent_failures_ = 0;
  ticks failed_at_ = long_ago;
  ticks overdue_at_ = long_ago;
  ticks hold_until_ = long_ago;
  ticks retry_at_ = long_ago;
  ticks answered_at_ = long_ago;
  maybe_error last_failure_;
  failure_kind kind_ = failure_kind::unclassified;
  bool create_overdue_ = false;
  bool probe_overdue_ = false;
  bool awaits_check_ = false;
  owner_mark mark_ = owner_mark::none;
};

}  // namespace lendpool::detail
