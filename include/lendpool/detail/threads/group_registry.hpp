// Finding the one group of threads that the pools on a clock share.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "../../clock.hpp"
#include "../platform/fork.hpp"
#include "../support/list.hpp"
#include "../support/ref_counted.hpp"

namespace lendpool::detail {

/// Lists each `Group` for as long as it has members. A group derives from `listed_group`, and is
/// built from the registry and its clock. Thread-safe. No other lock is taken under the lock of
/// this class.
template <class Group>
class group_registry {
 public:
  class listed_group {
    friend group_registry;
    links<listed_group> link_;
    std::size_t members_ = 0;
  };

  /// Each shared library has a registry of its own. Its threads therefore serve only its own pools,
  /// and have ended by the time that it is unloaded.
  LENDPOOL_PER_LIBRARY static group_registry& instance() noexcept {
    static immortal<group_registry> registry;
    // The child of a fork has none of the threads, and one of them may have held the lock.
    [[maybe_unused]] static const bool registered =
        on_fork(nullptr, nullptr, [] { std::construct_at(&registry.value); });
    return registry.value;
  }

  /// Counts a member of the group for `clock`, which may be null. Throws `std::bad_alloc`.
  ref_ptr<Group> add_member(const std::shared_ptr<time_source>& clock) {
    const std::lock_guard lock{mutex_};
    for (listed_group& each : groups_) {
      auto& group = static_cast<Group&>(each);
      if (!group.clock().is_same_clock(timebase{clock.get()})) continue;
      ++each.members_;
      return new_reference(group);
    }
    ref_ptr<Group> made{new Group{*this, clock}};
    listed_group& added = *made;
    added.members_ = 1;
    groups_.push_back(added);
    return made;
  }

  /// Returns true if that was the group's last member. The group then never gets another.
  bool remove_member(listed_group& group) noexcept {
    const std::lock_guard lock{mutex_};
    if (--group.members_ > 0) return false;
    groups_.erase(group);
    return true;
  }

 private:
  std::mutex mutex_;
  list<listed_group, &listed_group::link_> groups_;
};

}  // namespace lendpool::detail
