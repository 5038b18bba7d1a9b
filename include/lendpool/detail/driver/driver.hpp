// The driver does what the core decides. It holds the lock around the core, and runs the policies
// after unlocking. It knows no policy's type: `engine` derives from it to supply them.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

#include "../../clock.hpp"
#include "../../context.hpp"
#include "../../observer.hpp"
#include "../../options.hpp"
#include "../../policy/eviction.hpp"
#include "../core/whole.hpp"
#include "../support/error_log.hpp"
#include "../support/text.hpp"
#include "../threads/workers.hpp"
#include "parts.hpp"

namespace lendpool::detail {

/// The members that an acquire calls are virtual, though nothing overrides them, so that only a
/// file that builds a pool compiles the core. Each is declared inline here, or GCC would put the
/// virtual table, and all that it reaches, in every file.
/// They leave `this_thread()` alone: the borrower may be in a shared library that has its own.
class driver : public lender {
 public:
  /// Holds the lock for one event. Unlocking carries out what the core left to do.
  class step {
   public:
    LENDPOOL_INLINE explicit step(driver& d) noexcept : driver_(d) { driver_.mutex_.lock(); }
    step(driver& d, std::adopt_lock_t /*locked*/) noexcept : driver_(d) {}
    step(const step&) = delete;
    step& operator=(const step&) = delete;
    LENDPOOL_INLINE ~step() {
      if (!locked_) return;
      driver_.core_.take_effects() ? driver_.conclude() : driver_.mutex_.unlock();
    }

    LENDPOOL_NOINLINE void lock() noexcept {
      driver_.mutex_.lock();
      locked_ = true;
    }
    /// The driver must be pinned.
    void unlock() noexcept {
      locked_ = false;
      driver_.unlock_and_signal();
    }

   private:
    driver& driver_;
    bool locked_ = true;
  };

  /// Keeps the driver alive for a call that may outlast the pool and its last object.
  class pin {
   public:
    explicit pin(driver& d) noexcept : driver_(d) { d.add_pin(); }
    pin(const pin&) = delete;
    pin& operator=(const pin&) = delete;
    ~pin() { driver_.unpin(); }

   private:
    driver& driver_;
  };

  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;

  // Loans: loans.hpp.

  /// These claim a slot that `fits` and may be lent as it is, without the lock: the one in this
  /// thread's seat, or any that is loose.
  template <class Fits>
  slot* hit_seated(lane& l, Fits fits) noexcept;
  template <class Fits>
  slot* hit_loose(lane& l, Fits fits) noexcept;
  /// Takes an idle slot under the lock.
  LENDPOOL_INLINE slot* take_idle(lane& l, bool lenient) noexcept {
    slot* s = take_locked(l, lenient);
    if (s) l.loose.hint_at_newest();
    return s;
  }
  /// Waits for a slot that passes the borrower's hooks. Null means that `error` is set.
  LENDPOOL_COLD inline virtual slot* wait_for_slot(lane& l, const request& r,
                                                   maybe_error& error) noexcept;
  void set_deadline(waiter& w, const request& r) noexcept;
  void cancel(waiter& w) noexcept;
  /// Runs the borrower's hooks for a granted waiter. If they fail, it must ask the core again.
  bool accept(waiter& w, const source_location& site) noexcept;
  /// For a grant that has been on its way for a while. If it is void, `w` must ask again.
  bool confirm(waiter& w) noexcept;
  /// Counts and describes a waiter's failure.
  acquire_error refuse(waiter& w, const source_location& site) noexcept;
  /// Nobody will come for this waiter's answer.
  void withdraw(waiter& w) noexcept;
  void require_workers() const {
    require(has_workers_, "threading", "must be background for an asynchronous acquire or hook");
  }
  LENDPOOL_COLD inline void end_loan(slot& s, ending how) noexcept final;
  LENDPOOL_COLD inline std::stop_token stop_token_of(slot& s) final;
  ticks acquire_timeout() const noexcept {
    return acquire_timeout_.load(std::memory_order_relaxed);
  }

  // Control: control.hpp.

  /// Begins to fill `min_idle`, once the whole pool is built.
  void open() noexcept;
  void configure(const options& o);
  void configure(const timed_eviction& limits);
  void resize(std::size_t max_size);
  options current_options();
  timed_eviction current_limits() noexcept;
  void invalidate_all() noexcept;
  void suspend() noexcept;
  void resume() noexcept;
  void maintain() noexcept;
  maybe_error warm_up(lane& l, duration timeout) noexcept;
  pool_stats stats() noexcept;
  /// Calls `visit(holder)` under the lock for each lease.
  template <class Visit>
  void visit_holders(Visit visit);

  /// A pool has one meter. Returns that one, which is `candidate` if it had none.
  std::shared_ptr<meter> attach(std::shared_ptr<meter> candidate) noexcept;
  /// Whether the meter is told of events.
  void set_metering(bool on) noexcept;
  const std::string& name() const noexcept { return options_.name; }
  bool keyed() const noexcept { return keyed_; }

  // The end: closing.hpp.

  void close() noexcept;
  bool drain(duration timeout) noexcept;
  void abandon() noexcept;
  /// The pool is being destroyed. The driver lives on until its last lease ends.
  void shut_down() noexcept;

  // Reports: reports.hpp.

  /// Tells the observer. If there is none, `unheard` events go to standard error.
  void report(event e, const origin* from = nullptr, bool unheard = false) noexcept;
  LENDPOOL_COLD inline virtual void report_failure(const char* hook,
                                                   const std::exception_ptr& thrown,
                                                   const slot* s) noexcept;

  LENDPOOL_COLD inline virtual acquire_error describe_fork() const noexcept;

  void add_pin() noexcept { pins_.fetch_add(1, std::memory_order_relaxed); }
  void unpin() noexcept;

  /// In the child of a fork, a pool that had started work is closed and must not be locked.
  LENDPOOL_INLINE bool forked() const noexcept { return forks_.forked(); }
  LENDPOOL_NOINLINE ticks now() const noexcept { return clock_.now(); }
  time_point user_now() const noexcept { return clock_.to_user(now()); }
  detail::core& core() noexcept { return core_; }

 protected:
  driver(options&& o, const timed_eviction& limits, duration inspect_every,
         const policy_traits& traits);
  // NOLINTNEXTLINE(modernize-use-equals-default): GCC 12 would warn under -fsyntax-only
  LENDPOOL_COLD virtual ~driver() {}

  /// Complete construction, for a plain pool and for a keyed one.
  void adopt(lane& l);
  void adopt(sharer& s);

  // The policies. They run unlocked, and may throw.

  /// These set `j.failure` if they fail. If they return false, their hook's future is not ready,
  /// and they call `resume_job` when it is.
  virtual bool create(running_job& j) = 0;
  virtual bool probe(running_job& j) = 0;
  void resume_job(running_job& j) noexcept;
  /// Readies a new object before its first probe.
  virtual bool restore(slot& s, const context& c) = 0;
  virtual bool evicts(slot& s, const usage& used) = 0;
  virtual void destroy(slot& s, const context& c) = 0;
  virtual void destruct(slot& s) noexcept = 0;
  /// Runs the hooks that precede a loan. If they fail, the slot is gone and `w` is back in line.
  virtual bool vet(slot& s, waiter& w) noexcept = 0;
  /// Tells the user what a router has to say. Unlocks meanwhile.
  virtual void tell_news(step& locked) noexcept = 0;

  LENDPOOL_INLINE ticks rough_now() const noexcept {
    return exact_clock_.load(std::memory_order_relaxed) ? now() : coarse_now();
  }
  /// The context of a hook that runs on the borrower's thread.
  context quick_context() const noexcept;
  bool overran(const context& c) const noexcept {
    return clock_.to_user(rough_now()) > c.deadline();
  }
  usage usage_of(const slot& s, ticks now, ticks idle_since) const noexcept;

  /// The last step of an acquire.
  LENDPOOL_INLINE void count_loan(slot& s, const source_location& site, ticks waited) noexcept {
    s.uses.set(s.uses.get() + 1);
    s.site.set(site);
    if (rarely(s.until_watched != 0) && --s.until_watched == 0) note_acquired(s, waited);
  }
  LENDPOOL_COLD inline virtual void approve(slot& s) noexcept;
  LENDPOOL_COLD inline virtual void reject(slot& s, const char* hook,
                                           const std::exception_ptr& thrown, waiter* w) noexcept;
  void note_released(slot& s) noexcept;
  void give_back(slot& s) noexcept;
  LENDPOOL_COLD inline virtual void discard(slot& s, destroy_reason why,
                                            waiter* w = nullptr) noexcept;

 private:
  struct blocked_waiter final : waiter {
    explicit blocked_waiter(timebase c) noexcept : clock(c) {}
    void signal() noexcept override { clock.wake(bell); }
    timebase clock;
    wakeup bell;
  };
  /// A thread that is running a job.
  struct busy_thread {
    links<busy_thread> link;
    std::thread::id id = std::this_thread::get_id();
  };
  /// A thread that waits for jobs to end.
  struct watcher {
    links<watcher> link;
    wakeup signal;
  };
  enum class fence_state : std::uint8_t { unknown, wanted, pending, ready, unavailable };

  /// Loans in a row, by one thread, that earn it a seat: enough to pay for a heavy fence.
  static constexpr std::uint32_t hits_for_a_seat = 1024;
  static constexpr ticks worker_linger = 10 * second;

  // loans.hpp
  LENDPOOL_NOINLINE inline virtual slot* take_locked(lane& l, bool lenient) noexcept;
  LENDPOOL_COLD inline virtual void consider_seat(slot& s, hint& h) noexcept;
  LENDPOOL_NOINLINE inline virtual void unclaim(slot& s) noexcept;
  ticks time_for(const lane& l) const noexcept;
  void await(blocked_waiter& w, const request& r) noexcept;
  void discard_locked(step& locked, slot& s, destroy_reason why, waiter* w) noexcept;
  void destroy_here(step& locked, slot& s) noexcept;
  LENDPOOL_NOINLINE inline virtual void note_acquired(slot& s, ticks waited) noexcept;

  // chores.hpp
  LENDPOOL_NOINLINE inline virtual void conclude() noexcept;
  bool destroy_queued(step& locked) noexcept;
  bool has_news() const noexcept;
  bool start_worker() noexcept;
  void let_go_if_empty() noexcept;
  void unlock_and_signal() noexcept;
  void summon_workers() noexcept;
  bool needs_timer() const noexcept;
  void work(workers::worker& self) noexcept;
  bool run_chore(step& locked) noexcept;
  void alert(step& locked, job& j) noexcept;
  void report_leaks(step& locked) noexcept;
  bool watch(step& locked, ticks deadline) noexcept;

  // hooks.hpp
  void run_job(step& locked, slot& s, waiter* caller = nullptr,
               const std::stop_token* caller_stop = nullptr) noexcept;
  void carry_on(step& locked, running_job& j) noexcept;
  bool call_hook(step& locked, running_job& j, job_stage hook) noexcept;
  void fail_if_overran(running_job& j) noexcept;
  bool run_create(step& locked, running_job& j) noexcept;
  bool run_probe(step& locked, running_job& j) noexcept;
  bool run_inspection(step& locked, running_job& j) noexcept;
  bool run_destroy(step& locked, running_job& j) noexcept;

  // control.hpp
  void check(const options& o) const;
  void apply_settings() noexcept;
  template <class Change>
  void control(event_kind kind, Change change);

  // closing.hpp
  bool others_are_working() const noexcept;

  // reports.hpp
  bool has_listener() const noexcept {
    return options_.observer || metering_.load(std::memory_order_relaxed);
  }
  acquire_error describe(lane& l, errc reason, ticks since, ticks time) noexcept;
  static void describe_origin(text& t, const origin& o, ticks now);
  static void describe_holders(text& t, lane& l, ticks now);
  void write_to_stderr(event e) noexcept;

  // Read by every hit, and rarely written.
  fork_watch forks_;
  atomic<bool> exact_clock_{false};
  atomic<bool> stamps_returns_{false};
  atomic<fence_state> fence_{fence_state::unknown};
  atomic<std::uint64_t> max_uses_{UINT64_MAX};
  atomic<ticks> acquire_timeout_{0};
  atomic<ticks> hook_timeout_{0};
  atomic<meter*> metering_{nullptr};
  const timebase clock_;
  const policy_traits traits_;
  const ticks inspect_every_;
  const bool has_workers_;
  const bool reports_loans_;

  /// Guards all below, but for the atomics and the fields of `options_` that never change: its
  /// name, observer and clock. Never held while user code runs.
  alignas(cache_line) mutex mutex_;
  detail::core core_;
  options options_;
  timed_eviction limits_;
  lane* only_lane_ = nullptr;
  std::shared_ptr<meter> meter_;
  workers workers_;
  /// The worker that sleeps until the core's next wake-up, so that no hook can delay it.
  workers::worker* timekeeper_ = nullptr;
  ticks timekeeper_until_ = forever;
  list<watcher> watchers_;
  list<busy_thread> busy_threads_;
  /// Jobs whose futures have become ready.
  list<running_job, &running_job::resumed_link> resumed_;
  /// Why no worker runs, if the system refused the first.
  maybe_error no_thread_;
  /// Watchers have something to look at.
  bool progress_ = false;
  bool keyed_ = false;
  bool telling_news_ = false;
  bool abandoned_ = false;
  /// No more workers start.
  bool dismissed_ = false;
  /// The pool is gone, and its pin passes to the objects that are left.
  bool orphaned_ = false;

  atomic<std::size_t> pins_{1};
  error_log log_;
};

}  // namespace lendpool::detail

// The definitions. Whatever sees an inline virtual member must see its body too.
#include "chores.hpp"
#include "closing.hpp"
#include "control.hpp"
#include "hooks.hpp"
#include "loans.hpp"
#include "reports.hpp"
#include "waiting.hpp"
