// The threads that are inside some piece of work, for whoever must wait until they have left.
#pragma once

#include <thread>

#include "list.hpp"

namespace lendpool::detail {

/// The owner's lock guards it. A thread may be inside more than once.
class visitors {
 public:
  /// Calls `work()`, during which this thread is a visitor. `work` may release the lock meanwhile.
  template <class Work>
  void during(Work work) noexcept {
    visit mine;
    visits_.push_back(mine);
    work();
    visits_.erase(mine);
  }

  bool empty() const noexcept { return visits_.empty(); }
  /// A thread that waits for the visitors must not wait for itself.
  bool include_other_thread() const noexcept {
    for (const visit& each : visits_) {
      if (each.thread != std::this_thread::get_id()) return true;
    }
    return false;
  }

 private:
  struct visit {
    links<visit> link;
    std::thread::id thread = std::this_thread::get_id();
  };

  list<visit> visits_;
};

}  // namespace lendpool::detail
