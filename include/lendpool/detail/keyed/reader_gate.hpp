// Lets hits read the index of keys without the pool's lock, and lets the pool wait them out.
#pragma once

#include <cstddef>

#include "../cache/shard_set.hpp"

namespace lendpool::detail {

/// A read-write lock with a flag for each group of threads, so that readers share no cache line.
/// The flags are those of shards that hold no slots.
class reader_gate {
 public:
  reader_gate() noexcept { open(); }

  /// Returns `read()`, or an empty result if the gate cannot be passed just now. `read` must not
  /// block or call user code.
  template <class Read>
  LENDPOOL_INLINE auto try_read(Read read) noexcept -> decltype(read()) {
    shard& mine = flags_[this_threads_shard % flag_count];
    if (rarely(!lock_or_move_on(mine))) return {};
    const auto result = read();
    mine.unlock();
    return result;
  }

  /// Calls `write()` while no reader is inside. Needs the pool's lock.
  template <class Write>
  void exclude_readers(Write write) noexcept {
    for (shard& each : flags_) wait_for_holder([&] { return each.try_close(); });
    write();
    open();
  }

 private:
  static constexpr std::size_t flag_count = 64;

  void open() noexcept {
    for (shard& each : flags_) each.unlock();
  }

  shard flags_[flag_count];
};

}  // namespace lendpool::detail
