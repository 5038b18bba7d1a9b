// The thread pool's state. Its members are defined in the four files that are named below.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <utility>

#include "../platform/fork.hpp"
#include "../support/error_log.hpp"
#include "../support/list.hpp"
#include "../threads/workers.hpp"
#include "options.hpp"
#include "search_party.hpp"
#include "shared_queue.hpp"
#include "stations.hpp"
#include "ticket.hpp"

namespace lendpool::detail {

/// A watcher of the library's own, which can be added to a running pool and may outlive it.
class task_meter {
 public:
  virtual ~task_meter() = default;
  /// Wraps a task that is being posted.
  virtual task timed(task work) = 0;
  /// Once it returns, the scheduler must not be touched.
  virtual void pool_is_going() noexcept = 0;
};

/// A worker is starting (up to the end of its start hook), searching, busy or parked. It searches
/// only while its own queue is empty, and stops searching before it takes a task.
///
/// With an unlimited queue, posting and taking need `mutex_` only to wake or start a thread. With a
/// capacity, whatever makes or uses room holds it, so that the capacity is exact.
class scheduler {
 public:
  struct unpins {
    void operator()(scheduler* s) const noexcept {
      if (s->pins_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete s;
    }
  };
  /// Keeps it alive for a thread or a call that may outlast the pool.
  using pin = std::unique_ptr<scheduler, unpins>;

  /// The caller has the first pin.
  explicit scheduler(thread_pool_options o)
      : options_(std::move(o)), limits_(limits_of(options_)) {}
  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;

  pin pinned() noexcept {
    pins_.fetch_add(1, std::memory_order_relaxed);
    return pin{this};
  }
  const thread_pool_options& options() const noexcept { return options_; }
  std::stop_token stop_token() const noexcept { return stop_.get_token(); }
  /// In the child of a fork, a pool that had started a thread is closed and must not be locked.
  LENDPOOL_INLINE bool forked() const noexcept { return forks_.forked(); }

  // admission.hpp. These return why the task was refused, if it was.

  fault post(task work);
  fault submit(ticket& t, task work);

  // working.hpp

  /// For the end of something that a caller is waiting for. It is not decorated, as the thread
  /// that posts it is a stranger's, and no capacity applies, as the waiters bound it.
  fault post_completion(task work) noexcept {
    raw_task entry = work.release();
    return accept(entry, true);
  }
  void run_for_waiter(wait_host& host, ticket& t) noexcept;

  // control.hpp

  fault prestart() noexcept;
  void resize(thread_limits limits);
  bool wait_idle(duration timeout);
  bool shutdown(shutdown_mode mode, duration timeout) noexcept;
  /// The pool is being destroyed. This ends its pin.
  void dismiss() noexcept;
  thread_pool_stats stats() noexcept;
  /// A pool has one meter. Returns that one, which is `candidate` if it had none.
  std::shared_ptr<task_meter> attach(std::shared_ptr<task_meter> candidate) noexcept;
  /// Whether the meter is given the tasks. Needs `attach` first.
  void set_metering(bool on) noexcept {
    metering_.store(on ? meter_.get() : nullptr, std::memory_order_release);
  }
  void report(const char* subject, const fault& error) noexcept;

 private:
  using lock_type = std::unique_lock<std::mutex>;

  /// A worker's own data.
  struct hand : wait_host {
    station* home;
    /// Where to steal next.
    station* victim = nullptr;
    unsigned turn = 0;
    /// Tasks from the shared queue in a row.
    unsigned streak = 0;
    /// When it first parked after its last task.
    std::optional<ticks> idle_since{};
    /// False in the hooks, whose tasks count as coming from outside.
    bool on_duty = false;
  };

  /// A caller that waits for room, for idleness or for the end.
  struct sleeper {
    links<sleeper> link{};
    wakeup signal{};
    /// Written under the lock, and polled without it.
    atomic<bool> released{false};
    const raw_task* entry = nullptr;
    fault refusal{};
  };

  static constexpr ticks search_time = 50'000;
  /// Pauses between a searcher's looks. Each look takes cache lines away from the posters.
  static constexpr unsigned search_pause = 32;

  ~scheduler() = default;

  hand* this_worker() const noexcept {
    wait_host* host = this_threads_host;
    return host && host->pool == this ? static_cast<hand*>(host) : nullptr;
  }

  // admission.hpp
  void wrap(task& work);
  fault accept(raw_task& entry, bool past_capacity = false) noexcept;
  void open_station(station& home) noexcept;
  fault admit(raw_task& entry, bool past_capacity) noexcept;
  fault overflow(raw_task& entry, lock_type& lock) noexcept;
  fault refuse(raw_task& entry, fault why, lock_type& lock) noexcept;
  fault enqueue(const raw_task& entry) noexcept;
  bool make_room() noexcept;
  void admit_blocked() noexcept;
  void cancel(raw_task& entry, const fault& why, lock_type& lock) noexcept;
  static void drop(raw_task& entry, const fault& why) noexcept;

  // staffing.hpp. All but `summon` and `backlog` need the lock.
  void summon() noexcept;
  void summon_locked() noexcept;
  bool call_parked() noexcept;
  bool start_thread(std::size_t limit) noexcept;
  std::size_t eager_limit() const noexcept;
  std::size_t backlog() const noexcept;
  void publish_staffing() noexcept;
  bool rest(hand& me, workers::worker& self, lock_type& lock) noexcept;
  bool try_to_leave() noexcept;
  bool hand_over_and_leave(hand& me) noexcept;

  // working.hpp
  void work(workers::worker& self) noexcept;
  void name_thread(std::size_t number) const noexcept;
  void run_hook(const char* subject, const std::function<void()>& hook) noexcept;
  bool work_while_found(hand& me) noexcept;
  bool search(hand& me, raw_task& entry) noexcept;
  bool take_as_searcher(hand& me, raw_task& entry) noexcept;
  void join_search(lock_type& lock) noexcept;
  bool take_next(hand& me, raw_task& entry) noexcept;
  bool take_shared(raw_task& entry) noexcept;
  bool steal(hand& me, raw_task& entry) noexcept { return stations_.steal(me.victim, entry); }
  void execute(raw_task& entry, task_tally& counts) noexcept;
  void execute_claimed(ticket& t, task_tally& counts) noexcept;

  // control.hpp. These need the lock, but for `describe` in a forked child.
  bool is_idle() const noexcept;
  void tell_if_idle() noexcept;
  void cancel_queued(lock_type& lock) noexcept;
  bool sleep(list<sleeper>& among, sleeper& me, lock_type& lock, ticks deadline) noexcept;
  void release(list<sleeper>& among, sleeper& one) noexcept;
  fault describe(task_errc reason) const noexcept;

  // Read for every task, and rarely written.
  const thread_pool_options options_;
  const timebase clock_{options_.clock.get()};
  const bool bounded_ = options_.queue_capacity != unlimited;
  fork_watch forks_;
  /// There are more threads than the pool wants.
  atomic<bool> overstaffed_{false};
  atomic<bool> cancelling_{false};
  fault cancellation_;  // Set before `cancelling_`.
  atomic<task_meter*> metering_{nullptr};
  std::stop_source stop_;
  stations stations_;

  alignas(2 * cache_line) search_party searchers_;
  shared_queue<raw_task> queue_;

  atomic<std::size_t> pins_{1};
  /// Guards all below. Never held while user code runs.
  std::mutex mutex_;
  thread_limits limits_;
  workers workers_{clock_};
  /// Workers that have not decided to leave.
  std::size_t threads_ = 0;
  std::size_t starting_ = 0;
  std::size_t parked_ = 0;
  list<sleeper> blocked_;
  list<sleeper> awaiting_idle_;
  list<sleeper> awaiting_end_;
  std::shared_ptr<task_meter> meter_;
  /// Why the system last refused a thread.
  fault start_failure_;
  /// What the stations and the queue do not count.
  thread_pool_stats totals_;
  error_log log_;
  /// Tasks that went from a leaving worker's queue to the shared one.
  std::uint64_t handed_over_ = 0;
  /// Posters may push without the lock.
  bool gate_open_ = false;
  bool closed_ = false;
  /// It is closed and has been idle, so no task can come any more.
  bool finished_ = false;
};

}  // namespace lendpool::detail
