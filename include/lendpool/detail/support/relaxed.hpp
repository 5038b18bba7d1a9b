// A value that one thread writes while others may read it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "../platform/atomic.hpp"

namespace lendpool::detail {

/// Holds a trivially copyable `T` in relaxed atomics, so it orders no other memory. A reader of a
/// `T` that is wider than 64 bits may see parts of two values.
template <class T>
class relaxed {
 public:
  LENDPOOL_INLINE T get() const noexcept {
    std::uint64_t copy[word_count];
    for (std::size_t i = 0; i < word_count; ++i) {
      copy[i] = words_[i].load(std::memory_order_relaxed);
    }
    T value;
    std::memcpy(static_cast<void*>(&value), copy, sizeof value);
    return value;
  }
  LENDPOOL_INLINE void set(const T& value) noexcept {
    std::uint64_t copy[word_count] = {};
    std::memcpy(copy, &value, sizeof value);
    for (std::size_t i = 0; i < word_count; ++i) {
      words_[i].store(copy[i], std::memory_order_relaxed);
    }
  }

 private:
  static constexpr std::size_t word_count = (sizeof(T) + 7) / 8;
  atomic<std::uint64_t> words_[word_count]{};
};

}  // namespace lendpool::detail
