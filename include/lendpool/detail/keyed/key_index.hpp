// Finds subpools by the hash of their key. It changes under the lock, but hits read it without.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "fair_arbiter.hpp"

namespace lendpool::detail {

/// Its memory lasts as long as the pool, and passes from key to key. So a reader without the lock
/// may find any subpool at all, and can trust the key only once it owns one of the slots.
struct keyed_subpool : shared_subpool {
  atomic<std::uint64_t> hash{0};
  atomic<keyed_subpool*> next_in_bucket{nullptr};
  /// Each new key gets a higher number. A bucket has the highest first.
  std::uint64_t serial = 0;
  /// While this is not zero, the subpool keeps its key. It leaves zero only under the lock.
  atomic<std::size_t> pins{0};
};

class key_index {
 public:
  key_index() { grow(16); }

  /// Spreads a weak hash, such as an integer's own value, over all the bits.
  static std::uint64_t mix(std::size_t hash) noexcept {
    const std::uint64_t spread = hash * 0x9e3779b97f4a7c15;
    return spread ^ (spread >> 32);
  }

  /// Needs no lock. The result is probably the newest subpool with this hash, or null.
  LENDPOOL_INLINE keyed_subpool* guess(std::uint64_t hash) const noexcept {
    keyed_subpool* p = bucket(hash).load(std::memory_order_acquire);
    // The walk is bounded, because a chain that is changing may have no end.
    for (int left = 8; p && left > 0; --left) {
      if (p->hash.load(std::memory_order_relaxed) == hash) return p;
      p = p->next_in_bucket.load(std::memory_order_acquire);
    }
    return nullptr;
  }

  /// The next older subpool with this hash, or the newest if `behind` is null.
  keyed_subpool* next(std::uint64_t hash, const keyed_subpool* behind) const noexcept {
    keyed_subpool* p = read(behind ? behind->next_in_bucket : bucket(hash));
    while (p && p->hash.load(std::memory_order_relaxed) != hash) p = read(p->next_in_bucket);
    return p;
  }

  std::size_t size() const noexcept { return size_; }
  std::uint64_t last_serial() const noexcept { return last_serial_; }

  /// If it throws, nothing has changed.
  void add(keyed_subpool& p, std::uint64_t hash) {
    if (const std::size_t buckets = tables_.back().size(); 2 * size_ >= buckets) grow(2 * buckets);
    p.hash.store(hash, std::memory_order_relaxed);
    p.serial = ++last_serial_;
    link(p);
    ++size_;
  }

  void remove(keyed_subpool& p) noexcept {
    link_type* place = &bucket(p.hash.load(std::memory_order_relaxed));
    while (read(*place) != &p) place = &read(*place)->next_in_bucket;
    place->store(read(p.next_in_bucket), std::memory_order_release);
    --size_;
  }

 private:
  using link_type = atomic<keyed_subpool*>;

  static keyed_subpool* read(const link_type& from) noexcept {
    return from.load(std::memory_order_relaxed);
  }

  // The mask is published after its table, so it is never too large for the table that is read.
  LENDPOOL_INLINE link_type& bucket(std::uint64_t hash) const noexcept {
    const std::uint64_t mask = mask_.load(std::memory_order_acquire);
    return buckets_.load(std::memory_order_acquire)[hash & mask];
  }

  void link(keyed_subpool& p) noexcept {
    link_type* place = &bucket(p.hash.load(std::memory_order_relaxed));
    while (read(*place) && read(*place)->serial > p.serial) place = &read(*place)->next_in_bucket;
    p.next_in_bucket.store(read(*place), std::memory_order_release);
    place->store(&p, std::memory_order_release);
  }

  void grow(std::size_t count) {
    tables_.emplace_back(count);
    buckets_.store(tables_.back().data(), std::memory_order_release);
    mask_.store(count - 1, std::memory_order_release);
    if (tables_.size() == 1) return;
    for (const link_type& old : tables_[tables_.size() - 2]) {
      for (keyed_subpool* p = read(old); p;) link(*std::exchange(p, read(p->next_in_bucket)));
    }
  }

  alignas(cache_line) atomic<link_type*> buckets_{nullptr};
  atomic<std::uint64_t> mask_{0};

  /// Outgrown tables stay, for readers that are still in them.
  alignas(cache_line) std::vector<std::vector<link_type>> tables_;
  std::size_t size_ = 0;
  std::uint64_t last_serial_ = 0;
};

}  // namespace lendpool::detail
