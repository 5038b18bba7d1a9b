// An entry of a thread pool's queues.
#pragma once

#include <cstring>

#include "../../task.hpp"
#include "../support/assert.hpp"
#include "claimable_task.hpp"

namespace lendpool::detail::tasks {

/// Either a posted task, which the entry owns, or a reference to a submitted task. Queues copy
/// entries as plain bytes, so there is no destructor: whoever takes an entry out must end it, by
/// `run_posted`, `drop` or the submitted task's `release_entry`.
class queued_task {
 public:
  /// Uninitialised, for a queue to fill in.
  queued_task() = default;
  /// Leaves `posted` empty.
  explicit queued_task(task&& posted) noexcept : raw_(posted.release()) {
    LENDPOOL_ASSERT(raw_.functions, "an empty task is never queued");
  }
  /// Takes over the reference that `claimable_task::prepare` added.
  explicit queued_task(claimable_task& submitted_task) noexcept : raw_{} {
    void* address = &submitted_task;
    std::memcpy(raw_.bytes, &address, sizeof address);
  }

  /// The submitted task, or null if the entry is a posted task.
  claimable_task* submitted() const noexcept {
    void* address = nullptr;
    if (!raw_.functions) std::memcpy(&address, raw_.bytes, sizeof address);
    return static_cast<claimable_task*>(address);
  }

  /// Throws what the task throws.
  void run_posted() {
    LENDPOOL_ASSERT(!submitted(), "a submitted task is claimed before it is run");
    raw_.run();
  }

  /// Destroys the task uncalled, and fails its future, if any, with `why`. The caller has claimed
  /// the task or has never queued it. This runs user code, so the pool's lock must not be held.
  void drop(const fault& why) noexcept {
    claimable_task* claimable = submitted();
    if (!claimable) return raw_.destroy();
    // If a decorator kept the inner task, the future stays pending. The claim then stops a waiting
    // worker from running the empty body.
    claimable->try_claim();
    claimable->drop_body(why);
    claimable->release_entry();
  }

 private:
  /// For a submitted task, `functions` is null and `bytes` holds the task's address.
  raw_task raw_;
};

}  // namespace lendpool::detail::tasks
