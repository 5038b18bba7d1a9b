// Joins a storage policy to the core.
#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include "../../policy/storage.hpp"
#include "../core/rules.hpp"
#include "../core/slot_storage.hpp"

namespace lendpool::detail {

template <class Storage>
constexpr bool wants_thread_caches() noexcept {
  if constexpr (has_thread_caches<Storage>) return Storage::thread_caches;
  return false;
}

/// A hit in the storage would not know the caller's preference, or note the order of the keys' use.
template <class Storage>
constexpr caching caching_for(bool keyed) noexcept {
  if (wants_thread_caches<Storage>()) return caching::in_shards;
  return keyed || has_preferences<Storage> ? caching::none : caching::in_storage;
}

template <class Storage>
constexpr std::size_t fixed_capacity_of() noexcept {
  if constexpr (has_fixed_capacity<Storage>) return Storage::fixed_capacity;
  return 0;
}

template <class Storage>
struct shard_entry_for {
  using type = shared_entry;
};
template <class Storage>
requires requires { typename Storage::shard_entry; }
struct shard_entry_for<Storage> {
  using type = typename Storage::shard_entry;
};
template <class Storage>
using shard_entry_of = typename shard_entry_for<Storage>::type;

template <class Storage>
concept is_single_thread = std::same_as<shard_entry_of<Storage>, single_thread_entry>;

template <class Storage, class T>
class storage_adapter final : public slot_storage {
 public:
  explicit storage_adapter(Storage policy) : policy_(std::move(policy)) {}

  void put(slot& s) noexcept override {
    s.idle_link =
        {};  // A shard may have used the links, and a built-in storage expects them clear.
    handle object{s};
    policy_.put(object);
  }
  slot& take() noexcept override { return slot_of(take_handle()); }
  idle_object take_handle() noexcept { return policy_.take(); }
  slot& take_preferred([[maybe_unused]] const void* preference) noexcept override {
    if constexpr (has_preferences<Storage>) {
      const idle_object chosen =
          policy_.take(*static_cast<const preference_of<Storage>*>(preference));
      return slot_of(chosen);
    } else {
      return take();
    }
  }
  void remove(slot& s) noexcept override {
    handle object{s};
    policy_.remove(object);
  }
  void reserve([[maybe_unused]] std::size_t count) override {
    if constexpr (has_reserve<Storage>) policy_.reserve(count);
  }
  bool reads_objects() const noexcept override { return !std::same_as<handle, idle_object>; }

 private:
  using handle = typename handle_for<Storage, T>::type;

  Storage policy_;
};

}  // namespace lendpool::detail
