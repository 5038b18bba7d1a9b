// A waiter that parks no thread: the core keeps its deadline, and its signal is a post.
#pragma once

#include <memory>
#include <stop_token>
#include <thread>

#include "engine.hpp"
#include "support/heap.hpp"

namespace lendpool::detail {

class async_waiter : public waiter {
 public:
  async_waiter(const async_waiter&) = delete;
  async_waiter& operator=(const async_waiter&) = delete;

  /// All that can throw.
  void prepare(const request& r) {
    firm = posts = true;
    site_ = r.site;
    driver_.set_deadline(*this, r);
    if (r.stop && r.stop->stop_possible()) {
      on_stop_ = std::make_unique<std::stop_callback<canceller>>(*r.stop, canceller{this});
    }
    const driver::step locked{driver_};
    if (!driver_.core().timers()) driver_.core().set_timers(std::make_unique<deadlines>());
  }

  /// From here on, another thread may finish and free this waiter.
  void join() noexcept {
    if (ask()) signal();
  }

  heap_links<async_waiter> heap_link;
  bool precedes(const async_waiter& other) const noexcept {
    return deadline != other.deadline ? deadline < other.deadline : ticket < other.ticket;
  }

 protected:
  async_waiter(driver& d, detail::lane& l) noexcept : driver_(d) {
    lane = &l;
    d.add_pin();
  }
  ~async_waiter() {
    on_stop_.reset();
    driver_.unpin();
  }

  driver& owner() const noexcept { return driver_; }

  /// What the executor is given. It may be run, or destroyed unrun.
  class completion {
   public:
    explicit completion(async_waiter& w) noexcept : waiter_(&w) { w.add_reference(); }
    completion(completion&& other) noexcept : waiter_(std::exchange(other.waiter_, nullptr)) {}
    ~completion() {
      if (!waiter_) return;
      if (waiter_->claim()) waiter_->drop();
      waiter_->drop_reference();
    }
    void operator()() noexcept {
      if (!waiter_) return;
      waiter_->run_if_due();
      std::exchange(waiter_, nullptr)->drop_reference();
    }

   private:
    async_waiter* waiter_;
  };

  virtual void add_reference() noexcept = 0;
  virtual void drop_reference() noexcept = 0;
  virtual void post(completion work) noexcept = 0;
  /// Exactly one of these is called, once.
  virtual void finish(slot* s, const acquire_error* error) noexcept = 0;
  virtual void finish_dropped() noexcept = 0;

  /// On the executor, or on one of its threads that waits for the outcome.
  bool run_if_due() noexcept {
    if (!claim()) return false;
    while (state == status::granted) {
      if (driver_.confirm(*this) && driver_.accept(*this, site_)) return end(given, nullptr), true;
      if (!ask()) return true;
    }
    const acquire_error error = driver_.refuse(*this, site_);
    return end(nullptr, &error), true;
  }

  /// Nobody wants the outcome. Once it returns the executor is not touched, and may be destroyed.
  void give_up() noexcept {
    posts_.fetch_or(abandoned, std::memory_order_relaxed);
    const std::uint8_t own = posting_ == this ? one_post : 0;
    while (posts_.load(std::memory_order_acquire) > (abandoned | own)) std::this_thread::yield();
    driver_.cancel(*this);
  }

 private:
  struct canceller {
    async_waiter* w;
    void operator()() const noexcept { w->driver_.cancel(*w); }
  };

  class deadlines final : public waiter_timers {
   public:
    void add(core& c, waiter& w) noexcept override {
      due_.push(static_cast<async_waiter&>(w));
      c.wake_by(w.deadline);
    }
    void remove(waiter& w) noexcept override { due_.erase(static_cast<async_waiter&>(w)); }
    void expire(core& c, ticks now) noexcept override {
      while (due_.top() && due_.top()->deadline <= now) c.time_out(*due_.top(), now);
      if (due_.top()) c.wake_by(due_.top()->deadline);
    }

   private:
    heap<async_waiter> due_;
  };

  static constexpr std::uint8_t abandoned = 1, one_post = 2;

  /// Whoever claims a completion runs or drops it.
  bool claim() noexcept { return due_.exchange(false, std::memory_order_acq_rel); }

  void drop() noexcept {
    driver_.withdraw(*this);
    on_stop_.reset();
    finish_dropped();
  }

  void post_unless_abandoned() noexcept {
    // The executor may run it, and so end it, before `post` returns.
    add_reference();
    const bool wanted = (posts_.fetch_add(one_post, std::memory_order_acquire) & abandoned) == 0;
    due_.store(true, std::memory_order_release);
    if (completion work{*this}; wanted) post(std::move(work));
    posts_.fetch_sub(one_post, std::memory_order_release);
    drop_reference();
  }

  /// True if it has its answer. If not, a signal will follow.
  bool ask() noexcept {
    const driver::step locked{driver_};
    signalled = false;
    if (state == status::outside || state == status::woken) {
      driver_.core().request(*this, driver_.now());
    }
    if (state == status::asleep) driver_.core().keep_deadline(*this);
    return state != status::asleep && !signalled;
  }

  // An executor that runs work at once would otherwise nest one release inside another.
  void signal() noexcept final {
    next_signal = nullptr;
    if (posting_) {
      (first_put_off_ ? last_put_off_->next_signal : first_put_off_) = this;
      last_put_off_ = this;
      return;
    }
    for (posting_ = this; posting_;) {
      posting_->post_unless_abandoned();
      posting_ = static_cast<async_waiter*>(first_put_off_);
      if (first_put_off_) first_put_off_ = first_put_off_->next_signal;
    }
  }

  void end(slot* s, const acquire_error* error) noexcept {
    on_stop_.reset();
    finish(s, error);
  }

  static inline constinit thread_local async_waiter* posting_ = nullptr;
  static inline constinit thread_local waiter* first_put_off_ = nullptr;
  static inline constinit thread_local waiter* last_put_off_ = nullptr;

  driver& driver_;
  source_location site_;
  std::unique_ptr<std::stop_callback<canceller>> on_stop_;
  atomic<std::uint8_t> posts_{0};
  atomic<bool> due_{false};
};

}  // namespace lendpool::detail
