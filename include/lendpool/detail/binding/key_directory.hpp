// Finds a keyed pool's subpools by key. Keys are hashed, compared, copied and destroyed without the
// lock.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "subpool_table.hpp"

namespace lendpool::detail {

/// A key, and its own copy of the storage policy in an `Adapter`.
template <class Key, class Adapter>
struct key_and_storage {
  template <class K, class Storage>
  // NOLINTNEXTLINE(modernize-pass-by-value): `from` may be a view of a key, and not a key
  key_and_storage(const K& from, const Storage& prototype) : key(from), storage(prototype) {}

  const Key key;
  Adapter storage;
};

/// A subpool with its key. The key is built first, and so lies next to what else a hit reads.
template <class Key, class Adapter>
struct key_entry final : key_and_storage<Key, Adapter>, keyed_subpool {
  template <class K, class Storage>
  key_entry(const K& from, const Storage& prototype)
      : key_and_storage<Key, Adapter>(from, prototype), keyed_subpool(this->storage) {}

  static const Key& key_of(const subpool& p) noexcept {
    return static_cast<const key_entry&>(p).key;
  }
  static void destroy(keyed_subpool& p) noexcept { delete static_cast<key_entry*>(&p); }
};

/// Members take the pool's lock themselves.
template <class Entry, class Storage, class Hash, class Equal>
class key_directory {
 public:
  key_directory(runtime& rt, Storage&& prototype, Hash&& hash, Equal&& equal)
      : subpools_(rt, &Entry::destroy),
        runtime_(rt),
        hash_(std::move(hash)),
        equal_(std::move(equal)),
        prototype_(std::move(prototype)) {}

  subpool_table& subpools() noexcept { return subpools_; }
  const subpool_table& subpools() const noexcept { return subpools_; }

  /// Throws what the hash throws.
  template <class K>
  LENDPOOL_INLINE std::uint64_t hash_of(const K& key) const {
    return key_index::mix(hash_(key));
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
    return search(key, hash_of(key), newest_seen);
  }

  /// The same, but a key that is not known is added, under the name that `name_of(key)` gives.
  template <class K, class NameOf>
  subpool_pin find_or_add(const K& key, NameOf name_of) {
    const std::uint64_t hash = hash_of(key);
    for (std::unique_ptr<Entry> fresh;;) {
      std::uint64_t newest_seen = 0;
      if (subpool_pin found = search(key, hash, newest_seen)) return found;
      if (!fresh) {
        fresh = std::make_unique<Entry>(key, prototype_);
        fresh->home.name = name_of(fresh->key);
      }

      pool_lock lock{runtime_.state};
      // Another thread may have added the same key since the search.
      const indexed_subpool* newest = subpools_.index().newest(hash);
      if (newest && newest->serial > newest_seen) continue;
      subpools_.add(lock, *fresh, hash);
      subpool_pin added{runtime_.state.owner(), *fresh.release()};
      // Whoever adds keys also forgets them, so they cannot pile up faster than a worker frees
      // them.
      subpools_.forget_old_keys(lock);
      return added;
    }
  }

 private:
  /// Pins each candidate in turn, and compares its key without the lock.
  template <class K>
  subpool_pin search(const K& key, std::uint64_t hash, std::uint64_t& newest_seen) {
    for (subpool_pin previous;;) {
      subpool_pin next;
      {
        const pool_lock lock{runtime_.state};
        if (!previous) newest_seen = subpools_.index().last_serial();
        auto* candidate = previous ? (*previous).same_hash : subpools_.index().newest(hash);
        if (candidate) next = {runtime_.state.owner(), *candidate};
      }
      if (!next || equal_(Entry::key_of(*next), key)) return next;
      previous = std::move(next);
    }
  }

  subpool_table subpools_;
  runtime& runtime_;
  const Hash hash_;
  const Equal equal_;
  const Storage prototype_;
};

}  // namespace lendpool::detail
