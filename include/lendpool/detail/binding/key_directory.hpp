// A keyed pool's subpools, by key. Keys are hashed, compared, copied and destroyed without the
// lock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "../core/statistics.hpp"
#include "../keyed/key_index.hpp"
#include "../runtime/runtime.hpp"

namespace lendpool::detail {

/// Keeps a subpool's key from changing, and its engine alive.
class subpool_pin {
 public:
  subpool_pin() noexcept = default;
  /// Needs the lock.
  subpool_pin(ref_counted& engine, keyed_subpool& p) noexcept : engine_(&engine), subpool_(&p) {
    engine.retain();
    pin(p);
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
    unpin(*subpool_);
    engine_->release();
  }

  explicit operator bool() const noexcept { return subpool_ != nullptr; }
  keyed_subpool& operator*() const noexcept { return *subpool_; }
  keyed_subpool* get() const noexcept { return subpool_; }

  /// Needs the lock, unless the subpool is pinned already.
  static void pin(keyed_subpool& p) noexcept { p.pins.fetch_add(1, std::memory_order_relaxed); }
  static void unpin(keyed_subpool& p) noexcept { p.pins.fetch_sub(1, std::memory_order_release); }

 private:
  ref_counted* engine_ = nullptr;
  keyed_subpool* subpool_ = nullptr;
};

/// A subpool with its key. `Adapter` holds the key's own copy of the storage policy.
template <class Key, class Adapter>
struct key_entry final : keyed_subpool {
  template <class Storage>
  explicit key_entry(const Storage& prototype) : storage(prototype) {
    reset(storage);
  }

  static const Key& key_of(const subpool& p) noexcept {
    return *static_cast<const key_entry&>(p).key;
  }

  Adapter storage;
  std::optional<Key> key;
};

/// Members take the pool's lock themselves, unless they are given it.
template <class Entry, class Storage, class Hash, class Equal>
class key_directory {
 public:
  key_directory(runtime& rt, Storage&& prototype, Hash&& hash, Equal&& equal)
      : runtime_(rt),
        hash_(std::move(hash)),
        equal_(std::move(equal)),
        prototype_(std::move(prototype)) {
    rt.state.core().dispatcher().set_arbiter(arbiter_);
  }

  /// Needs no lock. Returns null, the key's subpool, or by rare chance another.
  template <class K>
  LENDPOOL_INLINE keyed_subpool* guess(const K& key) const noexcept {
    keyed_subpool* p = nullptr;
    thrown_by([&] { p = index_.guess(key_index::mix(hash_(key))); });
    return p;
  }

  /// The caller must own one of the subpool's slots, or have it pinned.
  template <class K>
  LENDPOOL_INLINE bool has_key(const subpool& p, const K& key) const noexcept {
    bool same = false;
    thrown_by([&] { same = equal_(Entry::key_of(p), key); });
    return same;
  }

  /// Empty if the key is not known. Throws what the hash or the comparison throws.
  template <class K>
  subpool_pin find(const K& key) {
    std::uint64_t newest_seen = 0;
    return search(key, key_index::mix(hash_(key)), newest_seen);
  }

  /// The same, but a key that is not known is added, under the name that `name_of(key)` gives.
  template <class K, class NameOf>
  subpool_pin find_or_add(const K& key, NameOf name_of) {
    const std::uint64_t hash = key_index::mix(hash_(key));
    unlisted_entry fresh{*this};
    for (;;) {
      std::uint64_t newest_seen = 0;
      if (subpool_pin found = search(key, hash, newest_seen)) return found;
      if (!fresh.entry) {
        fresh.entry = take_unused_entry();
        fresh.entry->reset(fresh.entry->storage);
        fresh.entry->home.name = name_of(fresh.entry->key.emplace(key));
      }

      const pool_lock lock{runtime_.state};
      // Another thread may have added the same key since the search.
      const keyed_subpool* newest = index_.next(hash, nullptr);
      if (newest && newest->serial > newest_seen) continue;
      index_.add(*fresh.entry, hash);
      Entry& added = *std::exchange(fresh.entry, nullptr);
      lock.core().add(added);
      arbiter_.add(added, default_limits_);
      return {runtime_.state.owner(), added};
    }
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
  void forget(const pool_lock& lock, keyed_subpool& p) noexcept {
    p.supply.objects_made = 0;
    set_limits(lock, p, std::nullopt);
    lock.core().invalidate(p.home, destroy_reason::invalidated, runtime_.now());
  }

  std::size_t size(const pool_lock& /*lock*/) const noexcept { return index_.size(); }
  /// The counters of the keys that have been forgotten.
  const pool_counters& forgotten(const pool_lock& /*lock*/) const noexcept { return forgotten_; }

 private:
  /// How many keys without objects are remembered, with their counters and backoff.
  static constexpr std::size_t dormant_keys_kept = 1024;

  /// An entry that is being given its key. It is kept for later unless it gets into the index.
  struct unlisted_entry {
    key_directory& owner;
    Entry* entry = nullptr;

    ~unlisted_entry() {
      if (!entry) return;
      const pool_lock lock{owner.runtime_.state};
      owner.unused_.push_back(entry);
    }
  };

  /// Pins each candidate in turn, and compares its key without the lock.
  template <class K>
  subpool_pin search(const K& key, std::uint64_t hash, std::uint64_t& newest_seen) {
    for (subpool_pin previous;;) {
      subpool_pin next;
      {
        const pool_lock lock{runtime_.state};
        if (!previous) newest_seen = index_.last_serial();
        keyed_subpool* candidate = index_.next(hash, previous.get());
        if (candidate) next = {runtime_.state.owner(), *candidate};
      }
      if (!next || equal_(Entry::key_of(*next), key)) return next;
      previous = std::move(next);
    }
  }

  Entry* take_unused_entry() {
    if (Entry* reused = reuse_entry()) return reused;
    auto made = std::make_unique<Entry>(prototype_);
    const pool_lock lock{runtime_.state};
    unused_.reserve(all_.capacity() + 1);
    return all_.emplace_back(std::move(made)).get();
  }

  Entry* reuse_entry() noexcept {
    const pool_lock lock{runtime_.state};
    if (!unused_.empty()) {
      Entry* last = unused_.back();
      unused_.pop_back();
      return last;
    }
    if (arbiter_.dormant_count() < dormant_keys_kept) return nullptr;
    for (shared_subpool& each : arbiter_.dormant()) {
      auto& p = static_cast<Entry&>(each);
      const bool pinned = p.pins.load(std::memory_order_acquire) > 0;
      if (pinned || p.slots.size() > 0 || p.share.has_own_limits) continue;
      add_counters_of(p, forgotten_);
      index_.remove(p);
      arbiter_.remove(p);
      lock.core().remove(p);
      return &p;
    }
    return nullptr;
  }

  runtime& runtime_;
  const Hash hash_;
  const Equal equal_;
  const Storage prototype_;
  key_index index_;
  fair_arbiter arbiter_;
  per_key default_limits_;
  pool_counters forgotten_;
  std::vector<std::unique_ptr<Entry>> all_;
  /// It has room for every entry, so that adding to it cannot fail.
  std::vector<Entry*> unused_;
};

}  // namespace lendpool::detail
