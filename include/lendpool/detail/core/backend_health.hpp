// How one backend has been behaving, and when it may be tried again.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "../../error.hpp"

namespace lendpool::detail {

using maybe_error = std::optional<acquire_error>;

/// The pause after `failures` failed creates in a row. It doubles from 10 ms to 200 ms, and
/// `jitter` takes up to a quarter off.
constexpr ticks backoff(std::uint64_t failures, std::uint8_t jitter) noexcept {
  const auto doublings = std::min<std::uint64_t>(failures - 1, 16);
  const ticks full = (std::min)(10 * millisecond << doublings, 200 * millisecond);
  return full - full / 1024 * jitter;
}

/// What the pool's owner has said about an endpoint.
enum class owner_mark : std::uint8_t { none, down, drained };

class backend_health {
 public:
  bool healthy() const noexcept {
    return failures_ == 0 && !unresponsive() && mark_ == owner_mark::none;
  }
  /// A create or a probe is overdue, and nothing has answered since.
  bool unresponsive() const noexcept { return probe_overdue_ || overdue_creates_ > 0; }
  bool probe_overdue() const noexcept { return probe_overdue_; }
  bool answered_lately(ticks now) const noexcept {
    return now < after(answered_at_, 100 * millisecond);
  }
  /// The last failure was a borrower's check of a new object. Only a check that passes ends it.
  bool awaits_check() const noexcept { return awaits_check_; }
  owner_mark mark() const noexcept { return mark_; }
  /// Failed creates in a row.
  std::uint64_t failures() const noexcept { return failures_; }
  ticks failed_at() const noexcept { return failed_at_; }
  /// While the backend is not healthy, no create starts before this time.
  ticks retry_at() const noexcept { return retry_at_; }
  const maybe_error& last_failure() const noexcept { return last_failure_; }

  /// A create or a probe has passed.
  void on_answer(ticks now) noexcept {
    answered_at_ = now;
    probe_overdue_ = false;
  }

  /// A create has made an object. While `awaits_check`, the backoff goes on.
  void on_created(ticks now, std::uint8_t jitter) noexcept {
    overdue_creates_ = 0;
    if (awaits_check_) retry_at_ = after(now, backoff(failures_, jitter));
  }

  /// The backend has made an object that works.
  void on_success() noexcept {
    failures_ = 0;
    awaits_check_ = false;
    mark_ = owner_mark::none;
  }

  /// A create has failed, or a new object has failed its first check.
  void on_failure(ticks now, std::uint8_t jitter) noexcept {
    failed_at_ = now;
    retry_at_ = after(now, backoff(++failures_, jitter));
  }
  /// Comes with `on_failure` for a create. A prompt refusal shows that the backend answers.
  void on_create_refused(bool promptly) noexcept {
    awaits_check_ = false;
    if (promptly) overdue_creates_ = 0;
  }
  /// Comes with `on_failure` for a check.
  void on_check_failed() noexcept { awaits_check_ = true; }

  /// Swaps `failure` with the one before. The caller destroys that after unlocking, since it may
  /// hold the user's exception.
  LENDPOOL_COLD void exchange_failure(maybe_error& failure) noexcept {
    last_failure_.swap(failure);
  }

  /// The second create starts at once, and later ones ever more slowly, since each takes a slot.
  /// Of several creates that began while the backend was healthy, only the first counts.
  void on_create_overdue(ticks now, ticks patience, bool was_retry) noexcept {
    if (overdue_creates_ > 0 && !was_retry) return;
    if (overdue_creates_ < 4) ++overdue_creates_;
    retry_at_ = after(now, patience * ((1 << (overdue_creates_ - 1)) - 1));
  }
  void on_probe_overdue() noexcept { probe_overdue_ = true; }

  /// A drain stays in force, because it is the stronger mark.
  void mark_down(ticks hold_until) noexcept {
    retry_at_ = hold_until;
    if (mark_ != owner_mark::drained) mark_ = owner_mark::down;
  }
  void drain() noexcept { mark_ = owner_mark::drained; }
  /// Forgets marks and failures.
  void reset() noexcept {
    on_success();
    overdue_creates_ = 0;
    probe_overdue_ = false;
  }

 private:
  std::uint64_t failures_ = 0;
  ticks failed_at_ = long_ago;
  ticks retry_at_ = long_ago;
  ticks answered_at_ = long_ago;
  maybe_error last_failure_;
  std::uint8_t overdue_creates_ = 0;
  bool probe_overdue_ = false;
  bool awaits_check_ = false;
  owner_mark mark_ = owner_mark::none;
};

}  // namespace lendpool::detail
