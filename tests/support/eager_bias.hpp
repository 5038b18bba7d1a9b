// A biased_storage whose threads keep their shards after a few hits, so that short tests get there.
#pragma once

#include <cstdint>

#include <lendpool/policy/biased_storage.hpp>

template <std::uint32_t Hits = 1>
struct eagerly_biased_storage : lendpool::biased_storage {
  using shard_entry = lendpool::detail::biased_entry<Hits>;
};
