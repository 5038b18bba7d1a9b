// Where objects come from, and how it has been behaving.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "../../error.hpp"
#include "../support/list.hpp"

namespace lendpool::detail {

struct lane;

inline constexpr ticks backoff_floor = 10 * millisecond;
inline constexpr ticks backoff_cap = 200 * millisecond;

/// The pause after `failures` failed creates in a row: doubling, less up to a quarter.
constexpr ticks backoff(std::uint64_t failures, std::uint8_t jitter) noexcept {
  const auto doublings = std::min<std::uint64_t>(failures - 1, 16);
  const ticks full = (std::min)(backoff_floor << doublings, backoff_cap);
  return full - full / 1024 * jitter;
}

using maybe_error = std::optional<acquire_error>;

LENDPOOL_COLD inline void swap_failures(maybe_error& a, maybe_error& b) noexcept { a.swap(b); }

/// A backend. A plain pool or a key has one; `failover` has one for each endpoint.
struct origin {
  /// What its owner said of it.
  enum class mark : std::uint8_t { none, down, drained };

  links<origin> link;
  detail::lane* lane = nullptr;
  std::string name;

  std::size_t slots = 0;
  /// Slots that are not being destroyed.
  std::size_t load = 0;
  /// Creates that are not overdue.
  std::size_t attempts = 0;
  /// Overdue hooks that do not count against `max_size`, because the pool has gone elsewhere.
  std::size_t excused = 0;

  /// Failed creates in a row.
  std::uint64_t failures = 0;
  ticks failed_at = long_ago;
  ticks retry_at = long_ago;
  ticks answered_at = long_ago;
  maybe_error last_failure;

  /// Goes up when one object breaks, which makes the others suspect.
  std::uint32_t trust = 0;
  /// Overdue creates in a row.
  std::uint8_t stalls = 0;
  /// A probe is overdue, and nothing has answered since.
  bool silent = false;
  /// The last failure was a borrower's check of a new object, so only such a check can end it.
  bool awaits_check = false;
  mark marked = mark::none;

  bool quiet() const noexcept { return silent || stalls > 0; }
  bool healthy() const noexcept { return failures == 0 && !quiet() && marked == mark::none; }
};

}  // namespace lendpool::detail
