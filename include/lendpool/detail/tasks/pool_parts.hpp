// The parts that a thread pool's workers and callers share, and how they are connected.
#pragma once

#include <utility>

#include "../../thread_pool_options.hpp"
#include "../platform/fork.hpp"
#include "../threads/workers.hpp"
#include "backpressure.hpp"
#include "error_factory.hpp"
#include "error_reporter.hpp"
#include "lifecycle.hpp"
#include "spinning_workers.hpp"
#include "task_queues.hpp"
#include "task_runner.hpp"
#include "thread_launcher.hpp"
#include "worker_group.hpp"

namespace lendpool::detail::tasks {

/// Has no logic of its own. Each part keeps its state private, and uses only the parts that are
/// declared before it.
struct pool_parts {
  /// `pool` is the object that holds the parts. `thread_main` is as for `thread_launcher`.
  pool_parts(thread_pool_options settings, ref_counted& pool, workers::body thread_main)
      : options(std::move(settings)),
        launcher(pool, thread_main, threads, queues.per_worker(), forks, mutex) {}

  // Read for every task, and rarely written.

  const thread_pool_options options;
  const timebase clock{options.clock.get()};
  /// In the child of a fork, a pool that had started a thread must not be locked.
  fork_watch forks;
  error_reporter reporter{options};
  task_runner runner{reporter};

  // Written for many tasks, often without the lock.

  alignas(2 * cache_line) spinning_workers spinning;
  task_queues queues;

  /// The pool's lock. It guards the parts below, and is never held while user code runs. Without a
  /// `queue_capacity`, posting and taking a task need it only to wake or start a worker. Those are
  /// system calls, which are not worth spinning for.
  pool_mutex mutex{options.queue_capacity != unlimited};
  workers threads{clock};
  thread_launcher launcher;
  worker_group group{options, queues, spinning, threads, launcher};
  tasks::lifecycle lifecycle{clock, queues, spinning, threads, group};
  error_factory errors{options, queues, group, launcher};
  tasks::backpressure backpressure{options, clock, queues, group, runner, errors};
};

}  // namespace lendpool::detail::tasks
