// The names of a thread pool's threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

#include "../../duration.hpp"
#include "../platform/this_thread.hpp"

namespace lendpool::detail::tasks {

/// Names the calling thread by its pool and its number. Linux keeps only 15 bytes of a name, so a
/// long pool name is cut to leave room for the number.
LENDPOOL_COLD inline void name_worker_thread(const std::string& pool, std::size_t number) noexcept {
  const std::string_view prefix = pool.empty() ? "lendpool-" : pool.c_str();
  char digits[24];
  const auto length = static_cast<std::size_t>(std::snprintf(digits, sizeof digits, "%zu", number));
  std::size_t kept = (std::min)(prefix.size(), surplus(15, length));
  // The cut must not fall inside a UTF-8 character.
  while (kept > 0 && kept < prefix.size() && (prefix[kept] & 0xC0) == 0x80) --kept;
  char name[40] = {};
  prefix.copy(name, kept);
  std::string_view{digits, length}.copy(name + kept, length);
  name_this_thread(name);
}

}  // namespace lendpool::detail::tasks
