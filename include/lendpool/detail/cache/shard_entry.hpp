// How a thread enters its shard. A storage chooses one of these through its `shard_entry`.
#pragma once

#include <thread>

#include "shard_set.hpp"

namespace lendpool::detail {

/// The default: any thread may borrow and return, so each shard is entered through its try-lock.
struct shared_entry {
  LENDPOOL_INLINE static slot* pop(shard_set& shards) noexcept { return shards.pop(); }
  LENDPOOL_INLINE static bool push(shard_set& shards, slot& s) noexcept { return shards.push(s); }
};

/// One thread makes every loan and return, so it uses one shard and does not lock it.
class single_thread_entry {
 public:
  LENDPOOL_INLINE slot* pop(shard_set& shards) noexcept {
    LENDPOOL_ASSERT(is_owner(), "a single_thread_storage is used by one thread");
    return shards.only_shard().pop();  // A closed shard is empty.
  }
  LENDPOOL_INLINE bool push(shard_set& shards, slot& s) noexcept {
    LENDPOOL_ASSERT(is_owner(), "a single_thread_storage is used by one thread");
    shard& only = shards.only_shard();
    return usually(only.is_open()) && only.push(s);
  }

 private:
  /// The first thread to borrow is the owner, so another thread may build and fill the pool.
  bool is_owner() noexcept {
    if (owner_ == std::thread::id{}) owner_ = std::this_thread::get_id();
    return owner_ == std::this_thread::get_id();
  }

  std::thread::id owner_;
};

}  // namespace lendpool::detail
