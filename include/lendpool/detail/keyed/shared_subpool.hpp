// One key's subpool, with what the arbiter knows about it.
#pragma once

#include <cstddef>

#include "../../options.hpp"
#include "claim_queue.hpp"
#include "donor_queue.hpp"
#include "return_forecast.hpp"

namespace lendpool::detail {

struct shared_subpool : subpool {
  using subpool::subpool;

  /// Nothing would be lost but counters and a backoff, if the key were forgotten.
  bool is_dormant() const noexcept {
    return slots.size() == 0 && waiters.empty() && !share.has_own_limits;
  }
  /// Its slots, less those that it is about to lose.
  std::size_t slots_kept() const noexcept {
    return slots.size() - slots.count(slot_state::destroying);
  }

  /// Only the arbiter changes this.
  struct share_state {
    per_key limits;
    /// `limits` are the key's own, and not the default ones.
    bool has_own_limits = false;
    minimums::entry minimum;
    /// Its wish for the slots of a guaranteed `min_idle`.
    claim for_minimum;
    /// Its wish for any slot. The shortfalls of the two claims add up.
    claim for_demand;
    detail::donor donor;
    return_forecast returns;
    /// Its part of the arbiter's count of idle objects.
    std::size_t idle_counted = 0;
  } share;
  links<shared_subpool> dormant_link;
};

}  // namespace lendpool::detail
