// Biased locking of shards: the `shard_entry` of `biased_storage`.
#pragma once

#include <bit>
#include <cstdint>

#include "bias_record.hpp"
#include "shard_set.hpp"

namespace lendpool::detail {

struct thread_bias {
  /// Picks the thread's record, in every pool. It is only a hint: a record names its owner.
  std::uint32_t record = 0;
  /// Hits through a try-lock, in any pool, since the thread last tried to keep a shard.
  std::uint32_t hits = 0;
};
inline constinit thread_local thread_bias this_threads_bias;

/// A thread keeps its shard locked once it has made `HitsToKeep` hits during which nobody stole or
/// recalled. From then on it enters with plain stores, until the next steal or recall. So however
/// the pool is used, it pays for a heavy fence only after that many hits.
///
/// It serves one shard set.
template <std::uint32_t HitsToKeep>
class biased_entry final : public shard_keepers {
 public:
  LENDPOOL_INLINE slot* pop(shard_set& shards) noexcept {
    const std::uintptr_t me = thread_identity();
    bias_record& record = records_[this_threads_bias.record];
    if (shard* kept = record.enter(me); usually(kept)) {
      slot* s = kept->pop();
      record.leave(me);
      return s;
    }
    slot* s = shards.pop();
    if (s && rarely(++this_threads_bias.hits >= HitsToKeep)) try_to_keep(shards);
    return s;
  }

  LENDPOOL_INLINE bool push(shard_set& shards, slot& s) noexcept {
    const std::uintptr_t me = thread_identity();
    bias_record& record = records_[this_threads_bias.record];
    if (shard* kept = record.enter(me); usually(kept)) {
      const bool cached = kept->push(s);
      record.leave(me);
      return cached;
    }
    return shards.push(s);
  }

 private:
  /// The width of `keeping_`.
  static constexpr std::uint32_t record_count = 64;

  LENDPOOL_COLD void try_to_keep(shard_set& shards) noexcept {
    const std::uintptr_t me = thread_identity();
    this_threads_bias.hits = 0;
    if (!fences_work_.load(std::memory_order_relaxed) || !claim_record(me)) return;
    shards.set_keepers(*this);
    const std::uint32_t index = this_threads_bias.record;
    bias_record& record = records_[index];
    if (record.was_undisturbed(revocations_.load(std::memory_order_relaxed)) && !record.kept()) {
      if (shard* locked = shards.keep_own_shard()) {
        record.keep(*locked);
        keeping_.fetch_or(std::uint64_t{1} << index, std::memory_order_release);
      }
    }
    record.leave(me);
  }

  /// Moves the thread on to a record that is its own. Returns false if all belong to others.
  bool claim_record(std::uintptr_t me) noexcept {
    std::uint32_t& index = this_threads_bias.record;
    for (std::uint32_t tries = 0; tries < record_count; ++tries) {
      if (records_[index].claim(me)) return true;
      index = (index + 1) % record_count;
    }
    return false;
  }

  void revoke() noexcept override {
    revocations_.store(revocations_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    if (keeping_.load(std::memory_order_relaxed) == 0) return;
    const std::uint64_t keepers = keeping_.exchange(0, std::memory_order_acquire);
    for_each_of(keepers, &bias_record::begin_revoking);
    if (!heavy_fence()) fences_work_.store(false, std::memory_order_relaxed);
    for_each_of(keepers, &bias_record::finish_revoking);
  }

  void for_each_of(std::uint64_t bits, void (bias_record::*step)()) noexcept {
    for (; bits != 0; bits &= bits - 1) (records_[std::countr_zero(bits)].*step)();
  }

  atomic<bool> fences_work_{enable_heavy_fence()};
  /// A bit for each record that keeps a shard.
  atomic<std::uint64_t> keeping_{0};
  /// Counts steals and recalls. It starts ahead of the records, so that a thread's first try fails.
  atomic<std::uint32_t> revocations_{1};
  bias_record records_[record_count];
};

}  // namespace lendpool::detail
