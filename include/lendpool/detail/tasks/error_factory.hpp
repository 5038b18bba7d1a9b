// The errors that a thread pool gives to tasks that it will not run.
#pragma once

#include <utility>

#include "../../task_error.hpp"
#include "../../thread_pool_options.hpp"
#include "../support/text.hpp"
#include "task_queues.hpp"
#include "thread_launcher.hpp"
#include "worker_group.hpp"

namespace lendpool::detail::tasks {

/// Makes `task_error`s whose messages name the pool and describe its state. If there is no memory
/// for a message, the error has only its reason.
class error_factory {
 public:
  error_factory(const thread_pool_options& settings, task_queues& queues, const worker_group& group,
                const thread_launcher& launcher) noexcept
      : options_(settings), queues_(queues), group_(group), launcher_(launcher) {}

  /// Needs the pool's lock.
  LENDPOOL_COLD fault make(task_errc reason) const noexcept {
    return make_with(reason, [&](text& t) {
      (t << " (threads " << group_.size() << " of ").limit(group_.limits().maximum);
      (t << ", queued " << queues_.shared().size() << " of ").limit(options_.queue_capacity) << ")";
      if (const fault& refusal = launcher_.last_refusal()) {
        t << "; the system refused a thread: " << refusal.message();
      }
    });
  }

  /// The error for the child of a fork. It reads nothing that the pool's lock guards.
  LENDPOOL_COLD fault make_for_forked_child() const noexcept {
    return make_with(task_errc::closed, [](text& t) {
      t << ": this is a forked child, and the threads are the parent's";
    });
  }

 private:
  template <class AddDetails>
  fault make_with(task_errc reason, AddDetails add_details) const noexcept {
    task_error error{reason};
    thrown_by([&] {
      text message;
      message.pool(options_.name) << to_string(reason);
      add_details(message);
      error = {reason, message.str()};
    });
    return error;
  }

  const thread_pool_options& options_;
  task_queues& queues_;
  const worker_group& group_;
  const thread_launcher& launcher_;
};

}  // namespace lendpool::detail::tasks
