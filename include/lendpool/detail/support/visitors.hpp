// The threads that are inside some piece of work, for whoever must wait until they have left.
#pragma once

#include <thread>

#include "list.hpp"

namespace lendpool::detail {

/// The owner's lock guards it. A thread may be inside more than once.
class visitors {
 public:
  /// One stay of the thread that makes it.
  struct visit {
    links<visit> link;
    std::thread::id thread = std::this_thread::get_id();
  };

  void enter(visit& mine) noexcept { visits_.push_back(mine); }
  void leave(visit& mine) noexcept { visits_.erase(mine); }
  /// Calls `work()`, during which this thread is a visitor. `work` may release the lock meanwhile.
  template <class Work>
  void during(Work work) noexcept {
    visit mine;
    enter(mine);
    work();
    leave(mine);
  }

  bool empty() const noexcept { return visits_.empty(); }
  bool include_this_thread() const noexcept { return include(true); }
  /// A thread that waits for the visitors must not wait for itself.
  bool include_other_thread() const noexcept { return include(false); }

 private:
  bool include(bool this_thread) const noexcept {
    for (const visit& each : visits_) {
      if ((each.thread == std::this_thread::get_id()) == this_thread) return true;
    }
    return false;
  }

  list<visit> visits_;
};

}  // namespace lendpool::detail
