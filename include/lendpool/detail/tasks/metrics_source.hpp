// All that metrics know of a thread pool. It includes neither the pool nor the futures.
#pragma once

#include <memory>
#include <string>

#include "../../clock.hpp"
#include "../../task.hpp"
#include "../../thread_pool_stats.hpp"

namespace lendpool::detail::tasks {

/// Times a pool's tasks. It can be attached to a running pool, and may outlive the pool.
class task_meter {
 public:
  virtual ~task_meter() = default;
  /// Wraps a task that is being posted, to time its wait and its run.
  virtual task timed(task work) = 0;
  /// Called by the pool's destructor. Once this returns, the meter must not use the pool.
  virtual void on_pool_destroyed() noexcept = 0;
};

/// A thread pool, as a registry and a meter see it. Every member is thread-safe.
class metrics_source {
 public:
  virtual const std::string& name() const noexcept = 0;
  virtual timebase clock() const noexcept = 0;
  virtual thread_pool_stats stats() noexcept = 0;
  /// Whether this process is the child of a fork, and the pool's threads are the parent's.
  virtual bool forked() const noexcept = 0;
  /// Returns the pool's one meter, which is `candidate` if the pool had none. The pool keeps its
  /// meter and its clock for as long as a task can run.
  virtual std::shared_ptr<task_meter> attach(std::shared_ptr<task_meter> candidate) noexcept = 0;
  /// Says whether new tasks go through `task_meter::timed`. A meter must be attached.
  virtual void set_metering(bool on) noexcept = 0;

 protected:
  ~metrics_source() = default;
};

}  // namespace lendpool::detail::tasks
