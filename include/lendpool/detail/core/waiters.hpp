// Callers that have no object yet, oldest first.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../error.hpp"
#include "../slot.hpp"
#include "../support/list.hpp"

namespace lendpool::detail {

struct lane;

struct waiter {
  enum class status : std::uint8_t {
    outside,  ///< Not in the queue.
    asleep,   ///< Queued, and gets one signal when that changes.
    woken,    ///< Queued, and about to look for itself.
    granted,  ///< Owns `given`.
    working,  ///< Must run the create or probe of `given`, as there are no workers.
    failed,   ///< For `reason`.
  };

  /// Called unlocked, once for each time that it stops being asleep.
  virtual void signal() noexcept = 0;

  links<waiter> link;
  detail::lane* lane = nullptr;
  slot* given = nullptr;
  waiter* next_signal = nullptr;
  /// Its place in line, which it keeps when an object it was given proves bad.
  std::uint64_t ticket = 0;
  /// When its call began.
  ticks since = 0;
  ticks deadline = forever;
  /// With no workers, the oldest waiter is also the timer.
  ticks alarm = forever;
  errc reason{};
  status state = status::outside;
  /// Never overtaken.
  bool firm = false;
  /// It had time to wait when it came.
  bool patient = true;
  /// It takes what was proven within `keep_alive`.
  bool lenient = false;
  /// The core keeps its deadline, as it has no thread to do so.
  bool timed = false;
  /// Its signal calls an executor, which is user code.
  bool posts = false;
  bool cancelled = false;
  bool timed_out = false;
  bool signalled = false;
  /// Set with the signal. If so, the core is done with this waiter, which may be read unlocked.
  bool settled = false;

  bool queued() const noexcept { return state == status::asleep || state == status::woken; }

 protected:
  ~waiter() = default;
};

class waiter_queue {
 public:
  bool empty() const noexcept { return size_ == 0; }
  std::size_t size() const noexcept { return size_; }
  std::size_t asleep() const noexcept { return asleep_; }
  std::size_t woken() const noexcept { return size_ - asleep_; }
  bool has_firm() const noexcept { return firm_ != 0; }
  waiter* oldest() const noexcept { return line_.front(); }

  waiter* oldest_asleep() const noexcept {
    if (asleep_ == 0) return nullptr;
    waiter* w = line_.front();
    while (w->state != waiter::status::asleep) w = line_.next(*w);
    return w;
  }

  /// The one place where a waiter changes state, and so joins or leaves the queue.
  LENDPOOL_NOINLINE void set(waiter& w, waiter::status to) noexcept {
    const bool was_queued = w.queued();
    if (w.state == waiter::status::asleep) --asleep_;
    if (to == waiter::status::asleep) ++asleep_;
    w.state = to;
    if (w.queued() == was_queued) return;
    if (was_queued) {
      line_.erase(w);
      --size_;
      if (w.firm) --firm_;
    } else {
      line_.insert_before(place_for(w), w);
      ++size_;
      if (w.firm) ++firm_;
    }
  }

 private:
  // A newcomer belongs at the back, and one that comes again belongs near the front.
  waiter* place_for(const waiter& w) const noexcept {
    if (line_.empty() || line_.back()->ticket < w.ticket) return nullptr;
    waiter* place = line_.front();
    while (place->ticket < w.ticket) place = line_.next(*place);
    return place;
  }

  list<waiter> line_;
  std::size_t size_ = 0;
  std::size_t asleep_ = 0;
  std::size_t firm_ = 0;
};

}  // namespace lendpool::detail
