// A waiter that has no thread. The core keeps its deadline, and its signal posts to an executor.
#pragma once

#include <memory>
#include <stop_token>
#include <utility>

#include "waiting.hpp"

namespace lendpool::detail {

class async_waiter : public waiter {
 public:
  async_waiter(const async_waiter&) = delete;
  async_waiter& operator=(const async_waiter&) = delete;

  /// Does all that can throw, before the waiter joins the line.
  void prepare(const acquire_request& request) {
    site_ = request.site;
    set_deadline(runtime_, *this, request);
    if (request.terms.stop && request.terms.stop->stop_possible()) {
      on_stop_ =
          std::make_unique<std::stop_callback<canceller>>(*request.terms.stop, canceller{this});
    }
  }

  /// From here on, another thread may finish and free this waiter.
  void join() noexcept {
    if (ask()) signal();
  }

 protected:
  async_waiter(runtime& rt, detail::subpool& p) noexcept : runtime_(rt) {
    subpool = &p;
    is_async = true;
    rt.state.owner().retain();
  }
  ~async_waiter() {
    on_stop_.reset();
    runtime_.state.owner().release();
  }

  reporter& reports() const noexcept { return runtime_.reports; }

  /// What the executor is given. The executor may run it, or destroy it without running it.
  class completion {
   public:
    using is_lendpool_relocatable = void;

    explicit completion(async_waiter& w) noexcept : waiter_(&w) { w.add_reference(); }
    completion(completion&& other) noexcept : waiter_(std::exchange(other.waiter_, nullptr)) {}
    ~completion() {
      if (waiter_) waiter_->carry_out(ending::drop);
    }
    void operator()() noexcept {
      if (waiter_) std::exchange(waiter_, nullptr)->carry_out(ending::run);
    }

   private:
    async_waiter* waiter_;
  };

  virtual void add_reference() noexcept = 0;
  virtual void drop_reference() noexcept = 0;
  virtual void post(completion work) noexcept = 0;
  /// Exactly one of these two is called, once.
  virtual void finish(slot* s, const acquire_error* error) noexcept = 0;
  virtual void finish_dropped() noexcept = 0;

  bool is_due() const noexcept { return due_.load(std::memory_order_relaxed); }

  /// Acts on the core's answer, unless another thread has. It runs on the executor, or on one of
  /// the executor's threads that is waiting for the outcome.
  bool run_if_due() noexcept {
    if (!claim()) return false;
    run();
    return true;
  }

  /// Nobody wants the outcome. No later signal posts to the executor. A post that is under way is
  /// not waited for, because the caller may hold a lock that the post needs.
  void give_up() noexcept {
    abandoned_.store(true, std::memory_order_relaxed);
    cancel_wait(runtime_, *this);
  }

 private:
  enum class ending : bool { run, drop };

  struct canceller {
    async_waiter* w;
    void operator()() const noexcept { cancel_wait(w->runtime_, *w); }
  };

  /// Whoever claims a completion runs it or drops it.
  bool claim() noexcept { return due_.exchange(false, std::memory_order_acq_rel); }

  /// The object may have been invalidated while the completion sat in the executor's queue.
  bool grant_still_holds() noexcept {
    pool_lock lock{runtime_.state};
    if (!given->is.invalidated) return true;
    discard(runtime_, lock, *given, given->reason, this);
    return false;
  }

  void run() noexcept {
    while (state == waiter_state::granted) {
      if (grant_still_holds() && accept_grant(runtime_, *this, site_)) return end(given, nullptr);
      if (!ask()) return;
    }
    const acquire_error error = accept_failure(runtime_, *this, site_);
    end(nullptr, &error);
  }

  void drop() noexcept {
    {
      const pool_lock lock{runtime_.state};
      lock.core().on_waiter().withdraw(*this, runtime_.now());
    }
    on_stop_.reset();
    finish_dropped();
  }

  void signal() noexcept final {
    // The executor may run the completion, and so end this waiter, before `post` returns.
    add_reference();
    const bool wanted = !abandoned_.load(std::memory_order_relaxed);
    due_.store(true, std::memory_order_release);
    const async_waiter* const outer = std::exchange(posting_, this);
    if (completion work{*this}; wanted) post(std::move(work));
    posting_ = outer;
    drop_reference();
  }

  /// Returns true if the core has answered. If not, a signal will follow.
  bool ask() noexcept {
    const pool_lock lock{runtime_.state};
    signalled = false;
    if (state == waiter_state::outside || state == waiter_state::woken) {
      lock.core().on_waiter().request(*this, runtime_.now());
    }
    preference = nullptr;  // It lives only as long as the call that began this acquire.
    // Even if no timer has moved, the executor must make sure that a thread keeps the deadline.
    if (state == waiter_state::asleep) lock.core().effects().note_change();
    return state != waiter_state::asleep && !signalled;
  }

  /// Runs or drops a completion, and releases that completion's reference.
  void carry_out(ending how) noexcept {
    if (!claim()) return drop_reference();
    ending_ = how;
    posting_ == this ? carry_out_in_turn() : carry_out_now();
  }

  void carry_out_now() noexcept {
    ending_ == ending::run ? run() : drop();
    drop_reference();
  }

  /// For a completion that its executor runs or drops inside `post`. It may release an object, and
  /// so cause the next post. To keep the stack bounded, such completions take turns on each thread.
  void carry_out_in_turn() noexcept {
    next_signal = nullptr;
    (first_deferred_ ? last_deferred_->next_signal : first_deferred_) = this;
    last_deferred_ = this;
    if (std::exchange(taking_turns_, true)) return;
    while (waiter* next = first_deferred_) {
      first_deferred_ = std::exchange(next->next_signal, nullptr);
      static_cast<async_waiter*>(next)->carry_out_now();
    }
    taking_turns_ = false;
  }

  void end(slot* s, const acquire_error* error) noexcept {
    on_stop_.reset();
    finish(s, error);
  }

  /// The waiter whose executor this thread is calling.
  static inline constinit thread_local const async_waiter* posting_ = nullptr;
  /// This thread is working through its queue of completions, from `first_deferred_` on.
  static inline constinit thread_local bool taking_turns_ = false;
  static inline constinit thread_local waiter* first_deferred_ = nullptr;
  static inline constinit thread_local waiter* last_deferred_ = nullptr;

  atomic<bool> abandoned_{false};
  /// The core has answered, and nobody has claimed the completion.
  atomic<bool> due_{false};
  ending ending_ = ending::run;
  runtime& runtime_;
  source_location site_;
  std::unique_ptr<std::stop_callback<canceller>> on_stop_;
};

}  // namespace lendpool::detail
