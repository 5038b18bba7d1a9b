// An elastic thread pool.
#pragma once

#include <concepts>
#include <functional>
#include <stop_token>
#include <string>
#include <utility>

#include "detail/tasks/submitted_call.hpp"
#include "detail/tasks/thread_pool_state.hpp"
#include "executor.hpp"
#include "future.hpp"
#include "thread_pool_options.hpp"
#include "thread_pool_stats.hpp"

namespace lendpool {

/// What a thread pool can run: a callable, perhaps move-only, that takes nothing or a
/// `std::stop_token`. If it can take a token, it is given `thread_pool::stop_token()`.
template <class F>
concept task_function = std::move_constructible<F> &&
    (std::invocable<F&> || std::invocable<F&, std::stop_token>);

/// Runs tasks on threads that start on demand. Every member is thread-safe.
///
/// A task that one of the pool's own tasks posts goes to that worker's queue, which has no
/// capacity. Every other task is "from outside", and those start in the order of posting.
class thread_pool {
 public:
  /// Starts no thread, unless `prestart` is set. Throws `options_error`, naming the field, if a
  /// setting is bad, and `task_error` if the system refuses a thread to `prestart`.
  explicit thread_pool(thread_pool_options settings = {}) {
    validate(settings);
    state_ = new detail::tasks::thread_pool_state{std::move(settings)};
    if (const fault why = state_->prestart()) {
      state_->close_and_release();
      why.rethrow();
    }
  }
  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;
  /// Runs every accepted task and joins the threads, as `shutdown()` does. On one of the pool's own
  /// threads it does not wait, and the threads end by themselves.
  ~thread_pool() { state_->close_and_release(); }

  /// Queues `work`. If `work` throws or returns a failure, the fault goes to `on_error`. If the
  /// pool is full, `when_full` decides what happens, so the call may block or run `work` itself.
  ///
  /// Throws `task_error` (`queue_full`, `closed` or `no_thread`) if the task is refused,
  /// `std::logic_error` if `work` is a null pointer, and whatever the decorator throws.
  template <task_function F>
  void post(F work) {
    if (const fault why = state_->dispatcher().post(as_posted(bind_token(std::move(work))))) {
      why.rethrow();
    }
  }
  /// Like `post`, but returns a refusal instead of throwing it.
  template <task_function F>
  outcome<void> try_post(F work) {
    fault why = state_->dispatcher().post(as_posted(bind_token(std::move(work))));
    return why ? outcome<void>{std::move(why)} : outcome<void>{};
  }

  /// Like `post`, but returns a future of what `work` returns or throws. If `work` returns a
  /// `future<T>` or an `outcome<T>`, the result is a `future<T>`. If the pool drops the task later,
  /// the future fails with a `task_error`.
  template <task_function F>
  auto submit(F work) {
    fault why;
    auto result = submit_bound(bind_token(std::move(work)), why);
    if (why) why.rethrow();
    return result;
  }
  /// Like `submit`, but a refusal fails the future instead of being thrown.
  template <task_function F>
  auto try_submit(F work) {
    fault why;
    return submit_bound(bind_token(std::move(work)), why);
  }

  /// Blocks until no task is queued or running on the pool's threads. A suspended coroutine is not
  /// a running task. Throws `std::logic_error` on the pool's own threads.
  void wait_idle() { state_->wait_idle(never); }
  /// Like `wait_idle`, but for at most `timeout`. Returns whether the pool became idle.
  bool wait_idle_for(duration timeout) { return state_->wait_idle(timeout); }

  /// Sets new limits, and does not wait. Threads above the new maximum leave after their current
  /// task. Throws `options_error`, and changes nothing, if the constructor would refuse the limits.
  void resize(std::size_t core_threads, std::size_t max_threads) {
    state_->resize({core_threads, max_threads});
  }

  /// Refuses tasks from outside from now on, and waits at most `timeout` for the threads to end.
  /// Returns whether they have; if not, the shutdown goes on in the background. It may be called
  /// again, so `cancel` may follow `drain`. On one of the pool's own threads it does not wait, and
  /// returns false.
  bool shutdown(shutdown_mode mode = shutdown_mode::drain, duration timeout = never) noexcept {
    return state_->shutdown(mode, timeout);
  }

  /// The token that tasks are given. `shutdown_mode::cancel` fires it.
  std::stop_token stop_token() const noexcept { return state_->stop_token(); }
  /// The current counts. It never waits for a task.
  thread_pool_stats stats() const noexcept { return state_->stats(); }
  /// `thread_pool_options::name`.
  const std::string& name() const noexcept { return state_->name(); }

  /// The executor that `async_acquire` uses in place of the pool. It may outlive the pool, and then
  /// drops what it is given.
  class completion_sink {
   public:
    /// A sink that posts to `pool`.
    explicit completion_sink(thread_pool& pool) noexcept
        : state_(detail::new_reference(*pool.state_)) {}

    /// Queues `work` undecorated, even if the queue is full. It never blocks.
    template <std::invocable F>
    void post(F work) const {
      static_cast<void>(state_->dispatcher().post_completion(task{std::move(work)}));
    }
    /// Whether `worker` belongs to this pool.
    bool is_served_by(const detail::worker_context& worker) const noexcept {
      return worker.pool == state_.get();
    }

   private:
    detail::ref_ptr<detail::tasks::thread_pool_state> state_;
  };

 private:
  /// `registry` finds this by argument-dependent lookup, and so need not include this header.
  friend detail::tasks::metrics_source& metrics_source_of(const thread_pool& pool) noexcept {
    return *pool.state_;
  }

  /// Turns `work` into a callable that takes no arguments.
  template <class F>
  auto bind_token(F work) const {
    detail::require_callable(work);
    if constexpr (std::invocable<F&, std::stop_token>) {
      return [work = std::move(work), stop = stop_token()]() mutable {
        return std::invoke(work, std::move(stop));
      };
    } else {
      return work;
    }
  }

  /// If `work` returns a future or an outcome, as a coroutine does, the task reports a failure in
  /// that result as it would an exception.
  template <class F>
  task as_posted(F work) const {
    if constexpr (std::same_as<detail::returned<F&>, detail::value_of_call<F&>>) {
      return task{std::move(work)};
    } else {
      return [work = std::move(work), pool = detail::new_reference(*state_)]() mutable {
        inline_executor here;
        detail::run_on(here, std::move(work)).on_failure([pool = std::move(pool)](const fault& e) {
          pool->reporter().report("a task", e);
        });
      };
    }
  }

  template <class F>
  future<detail::value_of_call<F&>> submit_bound(F work, fault& refusal) {
    auto* call = new detail::tasks::submitted_call<F>{std::move(work), *state_};
    auto result = detail::future_of(call);
    refusal = state_->dispatcher().submit(*call, detail::call_handle{call});
    return result;
  }

  detail::tasks::thread_pool_state* state_;
};

}  // namespace lendpool
