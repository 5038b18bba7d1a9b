// Adds up the `min_idle` of all keys, and says whether they fit under `max_size`.
#pragma once

#include <cstddef>
#include <cstdint>

namespace lendpool::detail {

/// Where a key's `min_idle` comes from. Limits of a key's own come before the default ones.
enum class minimum_kind : std::uint8_t { own, by_default, none };

class minimums {
 public:
  /// What one key adds to the sums.
  struct entry {
    minimum_kind kind = minimum_kind::none;
    std::size_t min_idle = 0;
    /// The key has a slot, or a caller who wants one.
    bool in_use = false;
  };

  void replace(entry& old, const entry& current) noexcept {
    of(old.kind).slots -= old.min_idle;
    of(old.kind).keys_in_use -= old.in_use ? 1 : 0;
    old = current;
    of(old.kind).slots += old.min_idle;
    of(old.kind).keys_in_use += old.in_use ? 1 : 0;
  }

  std::size_t total() const noexcept {
    return sums_[index(minimum_kind::own)].slots + sums_[index(minimum_kind::by_default)].slots;
  }

  /// Whether the minimums of this kind fit, together with those that come before them. One slot
  /// must be left if other keys are in use, or their callers would wait for ever.
  bool fit(minimum_kind kind, std::size_t max_size) const noexcept {
    std::size_t reserved = 0;
    std::size_t others = 0;
    for (std::size_t i = 0; i < kinds; ++i) {
      i <= index(kind) ? reserved += sums_[i].slots : others += sums_[i].keys_in_use;
    }
    return kind != minimum_kind::none && reserved + (others > 0 ? 1 : 0) <= max_size;
  }

 private:
  struct sum {
    std::size_t slots = 0;
    std::size_t keys_in_use = 0;
  };
  static constexpr std::size_t kinds = 3;

  static std::size_t index(minimum_kind kind) noexcept { return static_cast<std::size_t>(kind); }
  sum& of(minimum_kind kind) noexcept { return sums_[index(kind)]; }

  sum sums_[kinds];
};

}  // namespace lendpool::detail
