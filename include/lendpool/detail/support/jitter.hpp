// Randomness, so that pools do not all retry or expire together.
#pragma once

#include <cstdint>

namespace lendpool::detail {

/// Random bytes from SplitMix64.
class jitter_source {
 public:
  explicit jitter_source(std::uint64_t seed) noexcept : state_(seed) {}

  std::uint8_t draw() noexcept {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return static_cast<std::uint8_t>(z >> 56);
  }

 private:
  std::uint64_t state_;
};

}  // namespace lendpool::detail
