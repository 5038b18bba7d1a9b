// The two parts that only some pools have. Both run under the lock, and call no user code.
#pragma once

#include <cstddef>

#include "subpool.hpp"

namespace lendpool::detail {

class router_view;

/// Steers a subpool that has several origins. `failover` provides one.
class router {
 public:
  /// The origin for the next create: one that is up, or null if there is none.
  virtual origin* pick(subpool& p) noexcept = 0;
  /// Comes first in every dispatch.
  virtual void review(router_view& pool, ticks now) noexcept = 0;
  virtual void on_create_ended(origin& o, bool passed) noexcept = 0;

 protected:
  ~router() = default;
};

/// Divides one `max_size` among several subpools. A keyed pool provides one.
class capacity_arbiter {
 public:
  /// Comes first in every dispatch.
  virtual void prepare(subpool& p) noexcept = 0;
  /// The subpool wants `creates` more creates, and has `unserved` waiters that need a new object.
  /// Returns whether it may start one now. If not, the arbiter supplies it when it may.
  virtual bool admit(subpool& p, std::size_t creates, std::size_t unserved, ticks now) noexcept = 0;
  /// Comes last in every dispatch.
  virtual void review(subpool& p, ticks now) noexcept = 0;
  /// Whether an object that has just come back should make room for another subpool.
  virtual bool wants_slot(const slot& s, ticks now) noexcept = 0;
  /// A newcomer is still in line after its dispatch. Returns false if the line is too long for it.
  virtual bool accept_waiter(const waiter& w) noexcept = 0;
  /// The most slots that `min_idle` may keep from the callers of other subpools.
  virtual std::size_t reserved() const noexcept = 0;
  /// Whether some subpool is waiting for a slot.
  virtual bool contended() const noexcept = 0;

 protected:
  ~capacity_arbiter() = default;
};

}  // namespace lendpool::detail
