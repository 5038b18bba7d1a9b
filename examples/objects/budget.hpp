// Buffers under a memory budget. Eight threads each need two buffers at once, and the budget has
// room for five. Taking them one by one could deadlock, so they take both in one call.
#pragma once

#include <zstd.h>

#include <array>
#include <atomic>
#include <iostream>
#include <thread>

#include <lendpool/object_pool.hpp>

namespace budget {

using buffer = std::array<char, 64 << 10>;
constexpr std::size_t bytes_allowed = 320 << 10;

inline bool run() {
  lendpool::object_pool<buffer> buffers{{.max_size = bytes_allowed / sizeof(buffer)}};
  std::atomic<int> packed = 0;
  const auto work = [&] {
    for (char letter = 'a'; letter < 'k'; ++letter) {
      const auto two = buffers.acquire_many(2);
      buffer& in = *two[0];
      buffer& out = *two[1];
      in.fill(letter);
      packed +=
          ZSTD_isError(ZSTD_compress(out.data(), out.size(), in.data(), in.size(), 1)) ? 0 : 1;
    }
  };
  {
    std::array<std::jthread, 8> threads;
    for (std::jthread& each : threads) each = std::jthread{work};
  }
  const std::size_t peak = buffers.stats().peak_size * sizeof(buffer);
  std::cout << packed << " blocks packed, in at most " << peak / 1024 << " KiB of buffers\n";
  return packed == 80 && peak <= bytes_allowed;
}

}  // namespace budget
