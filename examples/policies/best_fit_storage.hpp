// A storage that lends the smallest idle buffer that is large enough: acquire(prefer(bytes)).
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <lendpool/policy/storage.hpp>

namespace policies {

template <class Buffer>
class best_fit_storage {
 public:
  /// The capacity that the caller needs.
  using preference_type = std::size_t;

  /// If no buffer is large enough, the largest has the least to grow.
  lendpool::idle_object take(std::size_t capacity) noexcept {
    const auto best = std::min(first_with(capacity), idle_.end() - 1);
    const lendpool::idle_object chosen = *best;
    idle_.erase(best);
    return chosen;
  }
  lendpool::idle_object take() noexcept { return take(0); }

  void put(lendpool::idle<Buffer> buffer) noexcept {
    idle_.insert(first_with(buffer->capacity()), buffer);
  }
  void remove(lendpool::idle<Buffer> buffer) noexcept { std::erase(idle_, buffer); }
  void reserve(std::size_t count) { idle_.reserve(count); }

 private:
  auto first_with(std::size_t capacity) noexcept {
    return std::partition_point(idle_.begin(), idle_.end(),
                                [&](auto each) { return each->capacity() < capacity; });
  }

  std::vector<lendpool::idle<Buffer>> idle_;  // The smallest first.
};

}  // namespace policies
