// The keys that want a slot: which gets the next free one, and how many objects must give way.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "../core/views.hpp"
#include "../support/heap.hpp"
#include "minimums.hpp"

namespace lendpool::detail {

struct shared_subpool;

enum class claim_kind : std::uint8_t {
  own_minimum,      ///< The key has fewer objects than a `min_idle` of its own.
  default_minimum,  ///< The same for the default `min_idle`.
  working,          ///< Any other need of a key whose creates work.
  doubtful,         ///< The key has never worked, or is failing. So its create may well hang.
};

/// One key's wish for more slots.
struct claim {
  bool precedes(const claim& other) const noexcept {
    return std::pair{ticket, tie_break} < std::pair{other.ticket, other.tie_break};
  }

  heap_links<claim> heap_link;
  shared_subpool* key = nullptr;
  /// Its place in line.
  std::uint64_t ticket = 0;
  std::uint64_t tie_break = 0;
  /// How many objects of other keys may give way for it. With none, it takes only free slots.
  std::size_t shortfall = 0;
  claim_kind kind = claim_kind::working;
};

/// The facts about the whole pool on which a claim's chances depend.
struct claim_limits {
  std::size_t max_size;
  /// Creates that count against `max_size`.
  std::size_t creating;
  const detail::minimums& minimums;
  /// Until some key has worked, there is nobody to keep the last free slot for.
  bool any_key_has_worked;
};

class claim_queue {
 public:
  void add(claim& c) noexcept {
    line_of(c.kind).claims.push(c);
    line_of(c.kind).shortfall += c.shortfall;
    ++size_;
  }
  void remove(claim& c) noexcept {
    line& its = line_of(c.kind);
    if (!its.claims.contains(c)) return;
    its.claims.erase(c);
    its.shortfall -= std::exchange(c.shortfall, 0);
    --size_;
  }
  bool empty() const noexcept { return size_ == 0; }

  /// The claim that gets the next free slot, or null if none may have it.
  const claim* next(const claim_limits& pool) const noexcept {
    for (const claim_kind kind : {claim_kind::own_minimum, claim_kind::default_minimum}) {
      if (first(kind) && is_guaranteed(kind, pool)) return first(kind);
    }
    const claim* working = first(claim_kind::working);
    const claim* doubtful = first(claim_kind::doubtful);
    const bool slot_is_kept = pool.any_key_has_worked && pool.creating >= all_but_one(pool);
    if (!doubtful || slot_is_kept) return working;
    if (!working) return doubtful;
    // A doubtful key must not get a slot that was freed for another, if it may free none itself.
    const bool yields = working->shortfall > 0 && may_displace(claim_kind::doubtful, pool) == 0;
    return yields || working->precedes(*doubtful) ? working : doubtful;
  }

  /// How many objects should give way now.
  std::size_t shortfall(const claim_limits& pool) const noexcept {
    std::size_t working = line_of(claim_kind::working).shortfall;
    for (const claim_kind kind : {claim_kind::own_minimum, claim_kind::default_minimum}) {
      if (line_of(kind).shortfall > 0 && is_guaranteed(kind, pool)) {
        working += line_of(kind).shortfall;
      }
    }
    working = (std::min)(working, may_displace(claim_kind::working, pool));
    return working + (std::min)(line_of(claim_kind::doubtful).shortfall,
                                surplus(may_displace(claim_kind::doubtful, pool), working));
  }

  /// For how many more creates of this kind an object may give way. Any create may hang, so the
  /// last object never does, and doubtful keys stop at half of the slots.
  static std::size_t may_displace(claim_kind kind, const claim_limits& pool) noexcept {
    const std::size_t half = std::max<std::size_t>(pool.max_size / 2, 1);
    return surplus(kind == claim_kind::doubtful ? half : all_but_one(pool), pool.creating);
  }

 private:
  struct line {
    heap<claim> claims;
    std::size_t shortfall = 0;
  };

  static std::size_t all_but_one(const claim_limits& pool) noexcept {
    return std::max<std::size_t>(pool.max_size - 1, 1);
  }
  static bool is_guaranteed(claim_kind kind, const claim_limits& pool) noexcept {
    const bool own = kind == claim_kind::own_minimum;
    return pool.minimums.fit(own ? minimum_kind::own : minimum_kind::by_default, pool.max_size);
  }

  line& line_of(claim_kind kind) noexcept { return lines_[static_cast<std::size_t>(kind)]; }
  const line& line_of(claim_kind kind) const noexcept {
    return lines_[static_cast<std::size_t>(kind)];
  }
  const claim* first(claim_kind kind) const noexcept { return line_of(kind).claims.top(); }

  line lines_[4];
  std::size_t size_ = 0;
};

}  // namespace lendpool::detail
