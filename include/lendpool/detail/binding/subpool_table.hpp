// Owns a keyed pool's subpools, and frees those whose keys have long been unused.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "../core/statistics.hpp"
#include "../keyed/fair_arbiter.hpp"
#include "../keyed/key_index.hpp"
#include "../runtime/runtime.hpp"

namespace lendpool::detail {

class subpool_table;

/// It may be used under the lock, by the owner of one of its slots, and while it is pinned.
struct keyed_subpool : indexed_subpool {
  using indexed_subpool::indexed_subpool;

  subpool_table* table = nullptr;
  /// The number of pins, and the flag `subpool_table::passed_over`.
  atomic<std::size_t> pins{0};
};

/// Members that are not given the lock must be called without it, unless they say otherwise.
class subpool_table final : pending_events {
 public:
  /// `destroy` runs the destructors of a key and of its storage, so it is called without the lock.
  subpool_table(runtime& rt, void (*destroy)(keyed_subpool&) noexcept)
      : runtime_(rt), destroy_(destroy), arbiter_(rt.state.core().dispatcher().view_for_arbiter()) {
    rt.state.core().dispatcher().set_arbiter(arbiter_);
    rt.background.set_source(*this);
  }
  subpool_table(const subpool_table&) = delete;
  subpool_table& operator=(const subpool_table&) = delete;
  ~subpool_table() { destroy_all(runtime_.state.core().subpools()); }

  key_index& index() noexcept { return index_; }

  /// Takes ownership of `p`, unless it throws.
  void add(const pool_lock& lock, keyed_subpool& p, std::uint64_t hash) {
    p.table = this;
    index_.add(p, hash);
    lock.core().add(p);
    arbiter_.add(p, default_limits_);
  }

  /// Needs the lock, unless the subpool is pinned already.
  static void pin(keyed_subpool& p) noexcept { p.pins.fetch_add(1, std::memory_order_relaxed); }
  static void unpin(keyed_subpool& p) noexcept {
    for (std::size_t seen = p.pins.load(std::memory_order_relaxed); seen < passed_over;) {
      if (p.pins.compare_exchange_strong(seen, seen - 1, std::memory_order_release,
                                         std::memory_order_relaxed)) {
        return;
      }
    }
    p.table->unpin_and_list_again(p);
  }

  /// Frees one batch of subpools if there are too many dormant ones. It may unlock meanwhile.
  void forget_old_keys(pool_lock& lock) noexcept {
    if (has_pending()) deliver_next(lock);
  }

  void set_default_limits(const pool_lock& lock, const per_key& limits) noexcept {
    default_limits_ = limits;
    for (subpool& each : lock.core().subpools()) {
      auto& p = static_cast<keyed_subpool&>(each);
      if (!p.share.has_own_limits) arbiter_.set_limits(p, limits, false);
    }
    lock.core().note_key_idle_limit(limits.max_idle, runtime_.now());
    lock.core().sweeper().sweep_all(runtime_.now());
  }

  /// Without `limits`, the key goes back to the default ones.
  void set_limits(const pool_lock& lock, keyed_subpool& p,
                  const std::optional<per_key>& limits) noexcept {
    arbiter_.set_limits(p, limits.value_or(default_limits_), limits.has_value());
    lock.core().note_key_idle_limit(p.limits.max_idle, runtime_.now());
    lock.core().sweeper().sweep(p, runtime_.now());
  }

  /// Invalidates the key's objects, and treats the key as one that has never been used.
  void reset(const pool_lock& lock, keyed_subpool& p) noexcept {
    p.supply.objects_made = 0;
    set_limits(lock, p, std::nullopt);
    lock.core().invalidate(p.home, destroy_reason::invalidated, runtime_.now());
  }

  /// The counters of the keys that have been forgotten.
  const pool_counters& forgotten(const pool_lock& /*lock*/) const noexcept { return forgotten_; }

 private:
  /// How many dormant keys are remembered, with their counters and backoff.
  static constexpr std::size_t dormant_keys_kept = 1024;
  /// Keeping hits out has a cost, so keys are forgotten several at a time.
  static constexpr std::size_t batch = 64;
  /// The subpool was due to be freed, but was pinned. It has left the list of dormant keys, so that
  /// no later batch looks at it in vain.
  static constexpr std::size_t passed_over = SIZE_MAX / 2 + 1;

  bool has_pending() noexcept override {
    return arbiter_.dormant().size() >= dormant_keys_kept + batch;
  }

  LENDPOOL_COLD void deliver_next(pool_lock& lock) noexcept override {
    state_machine& core = lock.core();
    const ticks now = runtime_.now();
    list<subpool> removed;
    for (std::size_t i = 0; i < batch; ++i) {
      auto& p = static_cast<keyed_subpool&>(*arbiter_.dormant().oldest());
      arbiter_.dormant().remove(p);
      if (!p.is_dormant() || p.pins.fetch_or(passed_over, std::memory_order_acquire) != 0) continue;
      add_counters_of(p, forgotten_);
      core.remove(p);
      removed.push_back(p);
      arbiter_.remove(p);
    }
    subpool* next = removed.front();
    index_.remove([&] {
      return static_cast<keyed_subpool*>(next ? std::exchange(next, removed.next(*next)) : nullptr);
    });
    // The index shrinks only after it has lost half of its keys, which pays for a look at all
    // slots.
    if (index_.shrink()) core.release_vacant_slots();
    arbiter_.rebalance(now);
    lock.unlock();
    destroy_all(removed);
    lock.lock();
  }

  LENDPOOL_COLD void unpin_and_list_again(keyed_subpool& p) noexcept {
    runtime_.state.enter([&](pool_lock& lock) {
      // Only the holder of the lock changes the flag, but another thread may have cleared it first.
      const std::size_t flag = p.pins.load(std::memory_order_relaxed) & passed_over;
      p.pins.fetch_sub(flag + 1, std::memory_order_relaxed);
      arbiter_.dormant().update(p);
      if (has_pending()) lock.core().effects().note_change();
    });
  }

  void destroy_all(const list<subpool>& subpools) const noexcept {
    for (subpool& p : subpools) destroy_(static_cast<keyed_subpool&>(p));
  }

  key_index index_;
  runtime& runtime_;
  void (*destroy_)(keyed_subpool&) noexcept;
  fair_arbiter arbiter_;
  per_key default_limits_;
  pool_counters forgotten_;
};

/// Keeps a subpool and its engine alive. It must not end under the lock.
class subpool_pin {
 public:
  subpool_pin() noexcept = default;
  /// Needs the lock.
  subpool_pin(ref_counted& engine, subpool& p) noexcept
      : engine_(&engine), subpool_(static_cast<keyed_subpool*>(&p)) {
    engine.retain();
    subpool_table::pin(*subpool_);
  }
  subpool_pin(subpool_pin&& other) noexcept
      : engine_(other.engine_), subpool_(std::exchange(other.subpool_, nullptr)) {}
  subpool_pin& operator=(subpool_pin other) noexcept {
    std::swap(engine_, other.engine_);
    std::swap(subpool_, other.subpool_);
    return *this;
  }
  ~subpool_pin() {
    if (!subpool_) return;
    subpool_table::unpin(*subpool_);
    engine_->release();
  }

  explicit operator bool() const noexcept { return subpool_ != nullptr; }
  keyed_subpool& operator*() const noexcept { return *subpool_; }
  keyed_subpool* get() const noexcept { return subpool_; }

 private:
  ref_counted* engine_ = nullptr;
  keyed_subpool* subpool_ = nullptr;
};

}  // namespace lendpool::detail
