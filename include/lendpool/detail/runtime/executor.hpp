// Which threads do a pool's background work. This is the only difference that the runtime sees
// between `threading::background` and `threading::none`.
#pragma once

#include "../../error.hpp"

namespace lendpool::detail {

class pool_lock;

/// Every member needs the pool's lock. Those that are given the lock may release it for a while.
class pool_executor {
 public:
  virtual ~pool_executor() = default;

  /// Whether work gets done, and timers fire, without any call from the user. Needs no lock.
  virtual bool is_autonomous() const noexcept = 0;
  /// Why no work can be done, if the system has refused a thread.
  virtual const acquire_error* failure() const noexcept = 0;

  /// Gets threads on their way to whatever is due. It comes before each unlock that has effects.
  virtual void wake_workers() noexcept = 0;
  /// Runs on the calling thread the work that must not wait, and that no worker will do: destroys,
  /// for one. Returns whether there was any.
  virtual bool run_urgent_work(pool_lock& lock) noexcept = 0;
  /// Runs one piece of background work on the calling thread, unless that is the workers' job.
  /// Returns whether it did.
  virtual bool run_one(pool_lock& lock) noexcept = 0;

  /// The pool has closed.
  virtual void on_close() noexcept = 0;
  /// The pool is being destroyed. Waits for the workers to end, or else lets them go on alone.
  virtual void stop(pool_lock& lock, bool wait) noexcept = 0;
};

}  // namespace lendpool::detail
