// Reads the numbers of every key, without holding the lock for long.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <utility>
#include <vector>

#include "subpool_table.hpp"

namespace lendpool::detail {

/// Calls `visit(const keyed_subpool&, reading)` for each key without the lock, where `reading` is
/// what `read(const keyed_subpool&, const state_machine&)` returned under the lock.
template <class Read, class Visit>
LENDPOOL_COLD void survey_keys(runtime& rt, Read read, Visit visit) {
  constexpr std::size_t most_keys = 128;
  constexpr std::size_t most_slots = 2048;
  const auto keyed = [](subpool* p) { return static_cast<keyed_subpool*>(p); };
  // A pinned subpool keeps its place in the list.
  std::vector<std::pair<subpool_pin, decltype(read(*keyed(nullptr), rt.state.core()))>> batch;
  batch.reserve(most_keys);
  subpool_pin next;
  // Keys that are added meanwhile are left for the next survey, or this one might never end.
  std::uint64_t newest = 0;
  do {
    {
      const subpool_pin first = std::exchange(next, {});
      const pool_lock lock{rt.state};
      const list<subpool>& all = lock.core().subpools();
      keyed_subpool* p = first ? first.get() : keyed(all.front());
      if (!first && p) newest = keyed(all.back())->serial;
      for (std::size_t slots = 0; p && batch.size() < most_keys && slots < most_slots;) {
        batch.emplace_back(subpool_pin{rt.state.owner(), *p}, read(*p, lock.core()));
        slots += p->slots.size();
        p = keyed(all.next(*p));
        if (p && p->serial > newest) p = nullptr;
      }
      if (p) next = {rt.state.owner(), *p};
    }
    // Unlocking does not hand the lock over, and a borrower that slept on it needs time to wake.
    if (next) std::this_thread::sleep_for(std::chrono::microseconds{50});
    for (const auto& [pinned, reading] : batch) visit(*pinned, reading);
    batch.clear();
  } while (next);
}

LENDPOOL_COLD inline void survey_keys(runtime& rt, snapshot_reader& reader) {
  survey_keys(
      rt, [](const keyed_subpool& p, const state_machine& core) { return stats_of(p, core); },
      [&](const keyed_subpool& p, const pool_stats& stats) {
        reader.on_key(p.home.name, {p.serial, p.hash}, stats);
      });
}

/// Needs the lock. The key may have been forgotten since the survey.
inline void read_key_again(const key_index& index, const state_machine& core,
                           key_reading& reading) noexcept {
  for (const indexed_subpool* p = index.newest(reading.key.hash); p; p = p->same_hash) {
    if (p->serial == reading.key.serial) reading.stats = stats_of(*p, core);
  }
}

}  // namespace lendpool::detail
