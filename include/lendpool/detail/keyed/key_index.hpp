// Finds subpools by the hash of their key. It changes under the lock, but hits read it without.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "reader_gate.hpp"
#include "shared_subpool.hpp"

namespace lendpool::detail {

/// A subpool as the index knows it.
struct indexed_subpool : shared_subpool {
  using shared_subpool::shared_subpool;

  std::uint64_t hash = 0;
  /// Each new key gets a higher number.
  std::uint64_t serial = 0;
  /// The next older subpool with the same hash.
  indexed_subpool* same_hash = nullptr;
};

/// A hash table with linear probing, and one cell for each hash. Readers are kept out while cells
/// move or are emptied. So once `remove` has returned, no hit can reach the removed subpools.
class key_index {
 public:
  /// Spreads a weak hash, such as an integer's own value, over all the bits.
  static std::uint64_t mix(std::size_t hash) noexcept {
    const std::uint64_t spread = hash * 0x9e3779b97f4a7c15;
    return spread ^ (spread >> 32);
  }

  /// Needs no lock. Returns `use(indexed_subpool&)` for the newest subpool with this hash, which is
  /// not freed meanwhile. The result is empty if there is none, or if the index is busy.
  template <class Use>
  LENDPOOL_INLINE auto try_use(std::uint64_t hash, Use use) noexcept {
    return gate_.try_read([&] {
      indexed_subpool* p = find(cells_, hash).newest;
      return usually(p) ? use(*p) : decltype(use(*p)){};
    });
  }

  // The rest needs the lock.

  indexed_subpool* newest(std::uint64_t hash) const noexcept { return find(cells_, hash).newest; }
  std::size_t size() const noexcept { return size_; }
  std::uint64_t last_serial() const noexcept { return last_serial_; }

  /// If it throws, nothing has changed.
  void add(indexed_subpool& p, std::uint64_t hash) {
    if (2 * size_ >= cells_.size()) rehash(2 * cells_.size());
    p.hash = hash;
    p.serial = ++last_serial_;
    p.same_hash = newest(hash);
    put(cells_, p);
    ++size_;
  }

  /// Removes the subpools that `next()` gives, until it gives null.
  template <class Next>
  void remove(Next next) noexcept {
    gate_.exclude_readers([&] {
      while (indexed_subpool* p = next()) unlink(*p);
    });
  }

  /// Frees most of a table that has become far too large. Returns whether it was.
  bool shrink() noexcept {
    if (cells_.size() <= (std::max)(8 * size_, least_cells)) return false;
    thrown_by([&] { rehash((std::max)(std::bit_ceil(4 * size_), least_cells)); });
    return true;
  }

 private:
  struct cell {
    /// Null if the cell is empty. Storing it publishes `hash` and the subpool.
    atomic<indexed_subpool*> newest{nullptr};
    std::uint64_t hash = 0;
  };
  using table = std::vector<cell>;
  struct place {
    std::size_t at;
    indexed_subpool* newest;
  };
  static constexpr std::size_t least_cells = 16;

  /// The cell for this hash, which may be empty. At least half of all cells are.
  LENDPOOL_INLINE static place find(const table& cells, std::uint64_t hash) noexcept {
    const std::size_t mask = cells.size() - 1;
    for (auto at = static_cast<std::size_t>(hash & mask);; at = (at + 1) & mask) {
      indexed_subpool* p = cells[at].newest.load(std::memory_order_acquire);
      if (!p || cells[at].hash == hash) return {at, p};
    }
  }

  static void put(table& cells, indexed_subpool& p) noexcept {
    const place found = find(cells, p.hash);
    if (!found.newest) cells[found.at].hash = p.hash;
    cells[found.at].newest.store(&p, std::memory_order_release);
  }

  void unlink(indexed_subpool& p) noexcept {
    --size_;
    auto [at, newer] = find(cells_, p.hash);
    if (newer != &p) {
      while (newer->same_hash != &p) newer = newer->same_hash;
      newer->same_hash = p.same_hash;
      return;
    }
    cells_[at].newest.store(p.same_hash, std::memory_order_relaxed);
    if (p.same_hash) return;
    // A search stops at the gap, so the cells behind it must find their places again.
    const auto take_next = [this](std::size_t& i) {
      i = (i + 1) & (cells_.size() - 1);
      return cells_[i].newest.exchange(nullptr, std::memory_order_relaxed);
    };
    while (indexed_subpool* moved = take_next(at)) put(cells_, *moved);
  }

  void rehash(std::size_t count) {
    table other(count);
    for (const cell& each : cells_) {
      indexed_subpool* p = each.newest.load(std::memory_order_relaxed);
      if (!p) continue;
      cell& to = other[find(other, each.hash).at];
      to.hash = each.hash;
      to.newest.store(p, std::memory_order_relaxed);
    }
    gate_.exclude_readers([&] { cells_.swap(other); });
  }

  reader_gate gate_;
  table cells_ = table(least_cells);
  alignas(cache_line) std::size_t size_ = 0;
  std::uint64_t last_serial_ = 0;
};

}  // namespace lendpool::detail
