// Keeps calls of `acquire_many` from deadlocking each other.
#pragma once

#include <cstddef>

#include "dispatcher.hpp"

namespace lendpool::detail {

/// One call of `acquire_many`. The pool's lock guards it.
struct batch {
  links<batch> link{};
  detail::subpool* subpool = nullptr;
  std::size_t count = 0;
  bool urgent = false;
  /// It may gather its objects, one ordinary acquire at a time.
  bool admitted = false;
};

/// Admits batches in order, and only so many that the limits allow all of them their objects at
/// once. So a batch never waits for an object that another unfinished batch must keep.
class batch_gate {
 public:
  batch_gate(const pool_rules& rules, const capacity& slots, const dispatcher& keys) noexcept
      : rules_(rules), capacity_(slots), dispatcher_(keys) {}

  // These two return whether any batch was admitted, and so must be woken.

  bool join(batch& b) noexcept {
    batch* place = b.urgent ? waiting_.front() : nullptr;
    while (place && place->urgent) place = waiting_.next(*place);
    waiting_.insert_before(place, b);
    ++b.subpool->batches.waiting;
    return admit();
  }

  /// The batch has all its objects, or has given up and returned those that it had.
  bool leave(batch& b) noexcept {
    if (b.admitted) {
      claimed_ -= b.count;
      b.subpool->batches.claimed -= b.count;
    } else {
      stop_waiting(b);
    }
    return admit();
  }

 private:
  /// A batch that is alone always fits, even if the limit has shrunk since it joined.
  static bool fits(std::size_t count, std::size_t claimed, std::size_t limit) noexcept {
    return claimed == 0 || count <= surplus(limit, claimed);
  }

  /// A batch that waits for its own key's limit holds up only that key.
  LENDPOOL_COLD bool admit() noexcept {
    bool any = false;
    for (batch& b : waiting_) b.subpool->batches.held_up = false;
    for (batch& b : waiting_) {
      batch_counts& counts = b.subpool->batches;
      counts.held_up =
          counts.held_up || !fits(b.count, counts.claimed, capacity_.most_loans_of(*b.subpool));
      if (counts.held_up) continue;
      if (!fits(b.count, claimed_, surplus(rules_.max_size, dispatcher_.reserved()))) break;
      stop_waiting(b);
      claimed_ += b.count;
      counts.claimed += b.count;
      any = b.admitted = true;
    }
    return any;
  }

  void stop_waiting(batch& b) noexcept {
    waiting_.erase(b);
    --b.subpool->batches.waiting;
  }

  const pool_rules& rules_;
  const capacity& capacity_;
  const dispatcher& dispatcher_;
  list<batch> waiting_;
  /// The objects that all admitted batches want.
  std::size_t claimed_ = 0;
};

}  // namespace lendpool::detail
