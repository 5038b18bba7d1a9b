// All the queues of one thread pool.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../error.hpp"
#include "../../thread_pool_stats.hpp"
#include "queued_task.hpp"
#include "shared_queue.hpp"
#include "worker_queues.hpp"

namespace lendpool::detail::tasks {

/// The shared queue and the workers' queues, and the operations that span both.
class task_queues {
 public:
  /// The queue of tasks from outside.
  shared_queue<queued_task>& shared() noexcept { return shared_; }
  /// The queues of tasks that workers have posted.
  worker_queues& per_worker() noexcept { return per_worker_; }

  /// The entries in every queue. A result of 0 is reliable in the sense of `spinning_workers`.
  std::size_t size() const noexcept { return shared_.size() + per_worker_.size(); }
  /// A cheap hint, which may miss a push that is under way.
  bool looks_empty() const noexcept { return shared_.looks_empty() && per_worker_.looks_empty(); }

  // These need the pool's lock.

  /// Moves the entries of a worker that is about to end to the shared queue. Returns false if some
  /// are left, because memory ran out.
  bool move_to_shared(worker_queue& from) noexcept {
    const auto push = [&](const queued_task& e) { return !thrown_by([&] { shared_.push(e); }); };
    queued_task entry;
    while (from.entries.pop_if(queue_end::oldest, entry, push)) ++moved_to_shared_;
    return from.entries.looks_empty();
  }

  /// Takes out the queued entries, and calls `consume(entry)` for each. `consume` may unlock for a
  /// while. Running tasks may keep posting, so each worker's queue is emptied only once over.
  template <class Consume>
  void take_all(Consume consume) noexcept {
    queued_task entry;
    while (shared_.pop(entry)) consume(entry);
    for (worker_queue& queue : per_worker_.all()) {
      std::size_t left = queue.entries.size();
      while (left-- > 0 && queue.entries.pop(queue_end::oldest, entry)) consume(entry);
    }
  }

  /// Adds the counts of the queued tasks and of the workers to `stats`, and sets `stats.queued`.
  /// `stats` must already count the tasks that ran or were cancelled outside the workers.
  void add_counts_to(thread_pool_stats& stats) const noexcept {
    std::uint64_t started = stats.completed + stats.failed;
    for (const worker_queue& queue : per_worker_.all()) {
      queue.counters.add_endings_to(stats);
      started += queue.counters.started.get();
    }
    // Submissions are read last, so that every task that was seen to start is among them.
    for (const worker_queue& queue : per_worker_.all()) {
      stats.submitted += queue.counters.submitted.get();
    }
    stats.submitted += shared_.pushed() - moved_to_shared_;
    stats.queued = static_cast<std::size_t>(stats.submitted - started - stats.cancelled);
  }

 private:
  worker_queues per_worker_;
  /// These entries were pushed twice, but were submitted once.
  std::uint64_t moved_to_shared_ = 0;
  shared_queue<queued_task> shared_;
};

}  // namespace lendpool::detail::tasks
