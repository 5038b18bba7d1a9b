// Reads the numbers of every key for a registry, without holding the lock for long.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <utility>
#include <vector>

#include "key_directory.hpp"

namespace lendpool::detail {

LENDPOOL_COLD inline void survey_keys(runtime& rt, snapshot_reader& reader) {
  constexpr std::size_t most_keys = 128;
  constexpr std::size_t most_slots = 2048;
  const auto keyed = [](subpool* p) { return static_cast<keyed_subpool*>(p); };
  // A pinned subpool keeps its name, and its place in the list.
  std::vector<std::pair<subpool_pin, pool_stats>> batch;
  batch.reserve(most_keys);
  subpool_pin next;
  // Keys that are added meanwhile are left for the next survey, or this one might never end.
  std::uint64_t newest = 0;
  do {
    {
      const pool_lock lock{rt.state};
      const list<subpool>& all = lock.core().subpools();
      keyed_subpool* p = next ? next.get() : keyed(all.front());
      if (!next && p) newest = keyed(all.back())->serial;
      for (std::size_t slots = 0; p && batch.size() < most_keys && slots < most_slots;) {
        batch.emplace_back(subpool_pin{rt.state.owner(), *p}, stats_of(*p, lock.core()));
        slots += p->slots.size();
        p = keyed(all.next(*p));
        if (p && p->serial > newest) p = nullptr;
      }
      next = p ? subpool_pin{rt.state.owner(), *p} : subpool_pin{};
    }
    // Unlocking does not hand the lock over, and a borrower that slept on it needs time to wake.
    if (next) std::this_thread::sleep_for(std::chrono::microseconds{50});
    for (const auto& [pinned, stats] : batch) {
      reader.on_key((*pinned).home.name, {(*pinned).serial, pinned.get()}, stats);
    }
    batch.clear();
  } while (next);
}

/// Needs the lock. The subpool may have passed to another key since the survey.
inline void read_key_again(const state_machine& core, key_reading& reading) noexcept {
  const auto& p = *static_cast<const keyed_subpool*>(reading.key.subpool);
  if (p.serial == reading.key.serial && core.subpools().contains(p)) {
    reading.stats = stats_of(p, core);
  }
}

}  // namespace lendpool::detail
