// Buffers that keep their memory between uses.
#pragma once

#include <cstddef>
#include <lendpool/object_pool.hpp>
#include <vector>

using buffer = std::vector<char>;

struct buffer_factory {
  static constexpr std::size_t usual_bytes = 64 << 10;
  static constexpr std::size_t most_bytes = 1 << 20;

  buffer create() const {
    buffer made;
    made.reserve(usual_bytes);
    return made;
  }

  /// Returning false destroys the buffer, so one huge request does not hold its memory for good.
  bool reset(buffer& used) const {
    used.clear();
    return used.capacity() <= most_bytes;
  }
};

inline lendpool::object_pool<buffer> buffers{buffer_factory{}, {.max_idle = 32}};
