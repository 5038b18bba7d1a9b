// What background work a pool has, and which threads do it. This is the only difference that the
// runtime sees between `threading::background`, `threading::none` and the pools of plain objects.
#pragma once

#include <stop_token>

#include "../../error.hpp"

namespace lendpool::detail {

class pool_lock;
struct slot;
struct waiter;

/// Every member needs the pool's lock. Those that are given the lock may release it for a while.
/// The default bodies are those of a pool without workers.
class pool_executor {
 public:
  virtual ~pool_executor() = default;

  /// Whether work gets done, and timers fire, without any call from the user. Needs no lock.
  virtual bool is_autonomous() const noexcept { return false; }
  /// Whether some thread is in the middle of the pool's work.
  virtual bool is_busy() const noexcept = 0;

  /// Why a thread is missing, if the system has refused one.
  virtual const acquire_error* failure() noexcept { return nullptr; }
  /// Whether that refusal has left no thread at all.
  virtual bool has_no_thread() const noexcept { return false; }
  /// How soon a caller that waits must unlock again, because nobody else would ask for that thread.
  virtual ticks retry_after() const noexcept { return forever; }

  /// Gets threads on their way to whatever is due. It comes before each unlock that has effects.
  virtual void wake_workers() noexcept {}
  /// Runs on the calling thread the work that must not wait, and that no worker will do: destroys,
  /// for one. Returns whether there was any.
  virtual bool run_urgent_work(pool_lock& lock) noexcept = 0;
  /// Runs one piece of background work on the calling thread, unless that is the workers' job.
  /// Returns whether it did.
  virtual bool run_one(pool_lock& lock) noexcept = 0;
  /// The same, even if it is. The pool's destructor does so.
  virtual bool help(pool_lock& lock) noexcept = 0;
  /// Runs the queued destroy of this slot on the calling thread.
  virtual void destroy_now(pool_lock& lock, slot& s) noexcept = 0;
  /// Runs the job that was given to the calling thread's waiter.
  virtual void run_job_of(pool_lock& lock, waiter& w, const std::stop_token* stop) noexcept = 0;

  /// The pool has closed.
  virtual void on_close() noexcept {}
  /// The pool is being destroyed. Waits until the deadline for the workers to leave it. With
  /// `long_ago`, they also go on with the jobs that are queued.
  virtual void stop(pool_lock& /*lock*/, ticks /*deadline*/) noexcept {}
};

}  // namespace lendpool::detail
