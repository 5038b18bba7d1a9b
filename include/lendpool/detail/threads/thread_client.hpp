// A pool, as the shared threads see it, and the queues in which it waits for them.
#pragma once

#include <cstddef>
#include <utility>

#include "../../clock.hpp"
#include "../support/assert.hpp"
#include "../support/heap.hpp"
#include "../support/list.hpp"
#include "../support/visitors.hpp"

namespace lendpool::detail {

/// The shared threads call these members without their own lock. A call of `work` or `on_timer` is
/// a *visit*.
class thread_client {
 public:
  /// Runs the client's work until none is left. It may block for any length of time.
  virtual void work() noexcept = 0;
  /// The client's timer has fired. It must call `hand_over_timers` before anything that may block.
  virtual void on_timer() noexcept = 0;
  /// The client has left, and its last visit has ended. It may be destroyed during this call.
  virtual void on_released() noexcept = 0;

 protected:
  ~thread_client() = default;
};

/// What the shared threads keep for one client. Their lock guards it.
struct client_entry {
  bool precedes(const client_entry& other) const noexcept { return timer < other.timer; }

  thread_client* client = nullptr;

  // For `request_queue`.
  links<client_entry> link{};
  std::size_t requests = 0;

  // For `timer_queue`.
  heap_links<client_entry> heap_link{};
  ticks timer = forever;
  bool timer_is_deadline = false;

  visitors visits{};
  /// Set while a thread waits for the visits to end.
  wakeup* on_visit_end = nullptr;
  /// The client expects more work, so idle threads are worth keeping.
  bool is_open = true;
  /// The client has left, and its last visitor must release it.
  bool has_left = false;
};

/// The clients' requests for workers. The clients take turns.
class request_queue {
 public:
  std::size_t size() const noexcept { return size_; }

  void push(client_entry& entry, std::size_t count) noexcept {
    if (count == 0) return;
    if (entry.requests == 0) entries_.push_back(entry);
    entry.requests += count;
    size_ += count;
  }
  client_entry& pop() noexcept {
    LENDPOOL_ASSERT(size_ > 0, "a request is waiting");
    client_entry& entry = *entries_.pop_front();
    if (--entry.requests > 0) entries_.push_back(entry);
    --size_;
    return entry;
  }
  void cancel(client_entry& entry) noexcept {
    if (entry.requests > 0) entries_.erase(entry);
    size_ -= std::exchange(entry.requests, 0);
  }

 private:
  list<client_entry> entries_;
  std::size_t size_ = 0;
};

/// The clients' timers, one for each.
class timer_queue {
 public:
  /// When the first timer is due, or `forever`.
  ticks next() const noexcept { return entries_.top() ? entries_.top()->timer : forever; }
  /// Whether some caller's deadline depends on a timer.
  bool has_deadlines() const noexcept { return deadlines_ > 0; }

  /// Replaces the client's timer. `forever` cancels it.
  void set(client_entry& entry, ticks when, bool is_deadline) noexcept {
    if (entry.timer != forever) entries_.erase(entry);
    if (entry.timer_is_deadline) --deadlines_;
    entry.timer = when;
    entry.timer_is_deadline = is_deadline && when != forever;
    if (entry.timer != forever) entries_.push(entry);
    if (entry.timer_is_deadline) ++deadlines_;
  }
  /// Takes out a timer that is due, or returns null.
  client_entry* pop_due(ticks now) noexcept {
    client_entry* first = entries_.top();
    if (!first || first->timer > now) return nullptr;
    set(*first, forever, false);
    return first;
  }

 private:
  heap<client_entry> entries_;
  std::size_t deadlines_ = 0;
};

}  // namespace lendpool::detail
