// A slot is the memory for one pooled object, together with what the pool knows about that object.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stop_token>
#include <string_view>

#include "../../source_location.hpp"
#include "../../stats.hpp"
#include "../support/list.hpp"
#include "../support/relaxed.hpp"

namespace lendpool::detail {

struct origin;
struct slot;

enum class slot_state : std::uint8_t {
  vacant,
  creating,
  idle,    ///< In the storage, and lent only under the pool's lock.
  cached,  ///< Is lent and returned with no bookkeeping in the core, so it may be on loan.
  leased,  ///< On loan, and must come back under the lock.
  probing,
  keeping_alive,  ///< Being probed because it has been idle for `keep_alive`.
  inspecting,     ///< Being shown to the eviction predicate.
  destroying,
};
inline constexpr std::size_t slot_state_count = 9;

/// The ways to end a loan, other than a plain return.
enum class loan_ending { suspect, discard, broken, detach };

/// What leases and storages need of a pool. It lives for as long as any of its slots is in use.
class lender {
 public:
  virtual void return_slot(slot& s) noexcept = 0;
  virtual void end_loan(slot& s, loan_ending how) noexcept = 0;
  virtual std::stop_token stop_token_of(slot& s) = 0;
  virtual duration age_of(const slot& s) const noexcept = 0;
  virtual std::string_view origin_of(const slot& s) const noexcept = 0;

 protected:
  ~lender() = default;
};

/// Chooses the loans of one slot that observers and histograms are told about.
class loan_sampler {
 public:
  /// Samples the next loan if `enabled`, and otherwise none.
  void restart(bool enabled) noexcept {
    countdown_ = enabled ? 1 : 0;
    weight_ = 1;
  }
  bool enabled() const noexcept { return countdown_ != 0; }

  /// Counts a loan, and returns whether it is a sample.
  LENDPOOL_INLINE bool begin_loan() noexcept {
    if (usually(countdown_ == 0) || --countdown_ != 0) return false;
    return in_sample_ = true;
  }
  bool in_sample() const noexcept { return in_sample_; }
  /// How many loans the current sample stands for.
  std::uint8_t weight() const noexcept { return weight_; }
  /// The next sample comes `gap` loans later.
  void end_sample(std::uint8_t gap) noexcept {
    in_sample_ = false;
    countdown_ = weight_ = gap;
  }

 private:
  std::uint8_t countdown_ = 0;
  std::uint8_t weight_ = 0;
  bool in_sample_ = false;
};

/// A slot has one owner at a time: a borrower, a shard, a running job or the pool's lock.
struct slot {
  // Only the owner writes these fields. The relaxed ones may be read under the pool's lock.

  /// Links the slot into a shard or into a built-in storage.
  links<slot> idle_link;
  /// After this time a hit must not lend the object: it may have expired, or need a probe.
  ticks hit_until = 0;
  relaxed<std::uint64_t> uses;
  /// When the object was last known to work: the start of its last loan or probe.
  relaxed<ticks> proven_at;
  /// Where the last loan was acquired.
  relaxed<source_location> site;
  ticks idle_since = 0;
  ticks created_at = 0;
  lender* owner = nullptr;
  /// Tells `stats()` and `holders()` whether a cached slot is idle.
  atomic<bool> in_cache{false};
  loan_sampler sampler;
  /// The object went straight from its create to its current borrower.
  bool brand_new = false;

  // The pool's lock guards the rest.

  /// A borrower may also read this while it holds a shard: see `shard_set::push`.
  slot_state state = slot_state::vacant;
  /// Why the object is being destroyed, or will be.
  destroy_reason reason{};
  /// A random number that shortens the object's lifetime a little.
  std::uint8_t jitter = 0;
  /// Links the slot into the list for its state, or into a queue of jobs.
  links<slot> link;
  /// Does not change while the object exists, so the owner may read it without the lock.
  detail::origin* origin = nullptr;
  std::stop_source borrower_stop{std::nostopstate};
  /// The object needs a probe unless this equals its origin's generation.
  std::uint32_t generation = 0;
  struct {
    bool invalidated : 1;     ///< It is never lent again, for `reason`.
    bool stored : 1;          ///< The storage policy holds it.
    bool expected : 1;        ///< Its job is expected to supply a waiter, or `min_idle`.
    bool canary : 1;          ///< Other probes wait until its probe shows that the origin answers.
    bool inspection_due : 1;  ///< The eviction predicate has yet to see it in this round.
    bool leak_reported : 1;
    bool loan_timed : 1;      ///< `proven_at` is the exact start of the current loan.
    bool sorted : 1;          ///< It has its place in the list of leases, by age.
    bool stop_requested : 1;  ///< Its endpoint was marked down during this loan.
    bool left_behind : 1;     ///< This loan no longer counts against `max_size`.
    bool hung : 1;            ///< Its endpoint is silent, so `max_stuck` may replace this loan.
  } is{};
};

/// A slot and its object, on cache lines of their own.
template <class T>
struct alignas((std::max)(cache_line, alignof(T))) cell : slot {
  cell() noexcept {}  // NOLINT(modernize-use-equals-default): the union would delete it
  ~cell() {}          // NOLINT(modernize-use-equals-default): the object is destroyed separately
  union {
    T object;
  };
};

template <class T>
LENDPOOL_INLINE T& object_in(slot& s) noexcept {
  return static_cast<cell<T>&>(s).object;
}

}  // namespace lendpool::detail
