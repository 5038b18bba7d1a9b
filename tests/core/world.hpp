// The real core, and beside it a model of what its callers and hooks have seen.
#pragma once

#include <algorithm>
#include <lendpool/detail/binding/storage_adapter.hpp>
#include <lendpool/detail/core/statistics.hpp>
#include <lendpool/detail/keyed/fair_arbiter.hpp>
#include <list>
#include <memory>

#include "script.hpp"

namespace core_test {

/// What the model knows of a slot, from the start of its create to the end of its destroy.
struct facts {
  bool counted = false;
  bool exists = false;
  bool held = false;
  bool in_hook = false;
  bool invalidated = false;
  bool suspect = false;
  ticks made_at = 0;
  ticks proven_at = 0;
  std::size_t loans = 0;
};

struct modelled_slot : slot {
  facts model;
};

inline facts& model_of(slot& s) { return static_cast<modelled_slot&>(s).model; }

/// A call of `acquire_many`.
struct gathering : batch {
  std::vector<slot*> got;
  /// One of its acquires is under way.
  bool asking = false;
  /// The model has seen its admission.
  bool seen = false;
};

/// A vacant slot in which a borrower, or the owner, is making an object.
struct filling {
  slot* vacant = nullptr;
  bool for_loan = false;
  gathering* part_of = nullptr;
};

struct caller final : waiter {
  void signal() noexcept override { ++signals; }

  gathering* part_of = nullptr;
  bool sleeping = false;
  bool in_hook = false;
  /// The model has seen its grant.
  bool holds = false;
  int signals = 0;
  /// When its thread wakes by itself.
  ticks until = forever;
};

/// Lends from the middle, and notes any call that breaks the storage policy's contract.
struct strict_storage final : slot_storage {
  void put(slot& s) noexcept override {
    misused = misused || holds(s) || slots.size() >= reserved;
    slots.push_back(&s);
  }
  slot& take() noexcept override {
    slot& s = *slots.at(slots.size() / 2);
    remove(s);
    return s;
  }
  slot& take_preferred(const void* /*preference*/) noexcept override { return take(); }
  void remove(slot& s) noexcept override { misused = std::erase(slots, &s) != 1 || misused; }
  void reserve(std::size_t count) override { reserved = std::max(reserved, count); }
  bool reads_objects() const noexcept override { return reads; }
  bool holds(const slot& s) const { return std::count(slots.begin(), slots.end(), &s) > 0; }

  std::vector<slot*> slots;
  std::size_t reserved = 0;
  bool reads = false;
  bool misused = false;
};

struct storages {
  explicit storages(storage_kind kind) : is_custom(kind >= storage_kind::custom) {
    own_storage.reads = kind == storage_kind::cached_custom;
  }
  slot_storage& storage_of(storage_kind kind) {
    if (is_custom) return own_storage;
    return kind == storage_kind::fifo ? static_cast<slot_storage&>(fifo) : lifo;
  }

  bool is_custom;
  strict_storage own_storage;
  storage_adapter<lendpool::lifo_storage, int> lifo{{}};
  storage_adapter<lendpool::fifo_storage, int> fifo{{}};
};

struct test_subpool : storages, shared_subpool {
  explicit test_subpool(storage_kind kind = {})
      : storages(kind), shared_subpool(storage_of(kind)) {}
};

struct world {
  explicit world(const setup& s) : is(s), subpools(std::max<std::size_t>(s.keys, 1)) {
    built = &slots;
    this_threads_shard = 1;
  }

  /// A slot that the core may lend without a probe, however far the coarse clock lags.
  bool usable(modelled_slot& s) const {
    const pool_rules& r = pool.rules();
    if (s.state != slot_state::idle || s.is.invalidated) return false;
    return !r.probes || (s.generation == s.origin->generation &&
                         now + 2 * r.clock_lag - s.model.proven_at < r.probe_after);
  }

  /// Of one subpool, or of all.
  template <class Test>
  std::size_t count_slots(const subpool* sub, Test test) const {
    std::size_t count = 0;
    for (modelled_slot* s : slots) {
      if (s->state != slot_state::vacant && (!sub || &subpool_of(*s) == sub) && test(*s)) ++count;
    }
    return count;
  }
  std::size_t held(const subpool* sub) const {
    return count_slots(sub, [](auto& s) { return s.model.held; });
  }
  std::size_t idle(const subpool* sub) const {
    return count_slots(sub, [](auto& s) { return s.state == slot_state::idle || s.in_cache; });
  }

  /// Leases alone do not keep this subpool's waiters waiting.
  bool could_be_served(const subpool& sub) const {
    if (is.made == creation::by_owner && idle(&sub) == 0) return false;
    bool has_origin = false;
    for (const origin& o : sub.origins) has_origin |= o.health.mark() != owner_mark::drained;
    return has_origin && !pool.status().suspended && held(&sub) < sub.limits.max_size &&
           (idle(&sub) > 0 || held(nullptr) + kept_from(sub) < is.max_size);
  }

  /// Whether the keys' minimums leave a slot for any other key that is in use. The tests give no
  /// key a minimum of its own.
  bool minimums_fit() const {
    std::size_t reserved = 0;
    bool others = false;
    for (const subpool& sub : subpools) {
      reserved += sub.limits.min_idle;
      const bool in_use =
          sub.slots.size() + sub.waiters.size() + sub.supply.warm_ups > 0 || sub.supply.create_owed;
      others = others || (in_use && sub.limits.min_idle == 0);
    }
    return reserved + (others ? 1 : 0) <= is.max_size;
  }

  /// The idle objects of other keys that do not give way: those of `min_idle` and of `warm_up`.
  std::size_t kept_from(const subpool& asking) const {
    std::size_t kept = 0;
    for (const subpool& sub : subpools) {
      const std::size_t most = std::max<std::size_t>(minimums_fit() ? sub.limits.min_idle : 0,
                                                     sub.supply.warm_ups > 0 ? 1 : 0);
      if (&sub != &asking) kept += std::min(idle(&sub), most);
    }
    return kept;
  }

  /// The origin is not drained, has no attempt under way, and has not been given up on.
  bool may_retry(const origin& o) const {
    return o.health.mark() != owner_mark::drained && o.attempts == 0 &&
           o.left_behind < is.max_size + is.max_stuck;
  }

  /// Whether the limits are too low for the admitted batches, of which there are at least `fewest`.
  bool overcommitted(const subpool& sub, std::size_t fewest) const {
    std::size_t here = 0;
    std::size_t calls_here = 0;
    std::size_t all = 0;
    std::size_t calls = 0;
    for (const gathering& b : batches) {
      if (!b.admitted) continue;
      all += b.count, ++calls;
      if (b.subpool == &sub) here += b.count, ++calls_here;
    }
    const std::size_t most =
        is.made == creation::by_owner ? sub.slots.objects() : sub.limits.max_size;
    return (calls_here >= fewest && here > most) || (calls >= fewest && all > is.max_size);
  }

  bool runnable(const caller& c) const {
    return !c.in_hook && (!c.sleeping || c.signals > 0 || now >= c.until);
  }

  /// The next time that some thread wakes by itself.
  ticks next_timer() const {
    ticks next = keeps_timer() ? pool.timers().wake_at() : forever;
    for (const caller& c : callers) {
      if (c.sleeping && c.signals == 0) next = std::min(next, c.until);
    }
    return next;
  }
  bool keeps_timer() const { return !is.no_workers || warming() > 0; }
  std::size_t warming() const {
    std::size_t calls = 0;
    for (const subpool& sub : subpools) calls += sub.supply.warm_ups;
    return calls;
  }

  /// The arena builds its slots through a plain function, so one world is alive at a time.
  static inline std::vector<modelled_slot*>* built = nullptr;
  static slot* build(void* place) noexcept {
    return built->emplace_back(new (place) modelled_slot);
  }

  setup is;
  ticks now = 1000 * second;
  std::vector<modelled_slot*> slots;
  std::vector<test_subpool> subpools;
  std::list<endpoint_origin> endpoints;
  endpoint_router router{{.selection = is.by}};
  mutable state_machine pool{
      {sizeof(modelled_slot), alignof(modelled_slot), build},
      nullptr,
      is.no_workers ? lendpool::threading::none : lendpool::threading::background,
      1};
  fair_arbiter arbiter{pool.dispatcher().view_for_arbiter()};

  std::list<caller> callers;
  std::list<job> jobs;
  std::list<gathering> batches;
  std::vector<filling> fillings;
  std::vector<slot*> leases;
  std::size_t loans = 0;
  /// The counters of the keys that were forgotten.
  lendpool::pool_counters forgotten;
  std::size_t made = 0;
  std::size_t destroyed = 0;
  bool maintaining = false;
  /// The owner has changed a limit, which may cost objects.
  bool limits_changed = false;
  /// After a loan of a few microseconds, promise 3 lets hand-overs be spaced out.
  bool had_short_loan = false;
};

}  // namespace core_test
