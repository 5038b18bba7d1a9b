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
  /// Whether some thread is in the middle of the pool's work.
  virtual bool is_busy() const noexcept = 0;

  /// Why a thread is missing, if the system has refused one.
  virtual const acquire_error* failure() noexcept = 0;
  /// Whether that refusal has left no thread at all.
  virtual bool has_no_thread() const noexcept = 0;
  /// How soon a caller that waits must unlock again, because nobody else would ask for that thread.
  virtual ticks retry_after() const noexcept = 0;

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
  /// The pool is being destroyed. Waits until `deadline` for the workers to leave it. With
  /// `long_ago`, they also go on with the jobs that are queued.
  virtual void stop(pool_lock& lock, ticks deadline) noexcept = 0;
};

}  // namespace lendpool::detail
