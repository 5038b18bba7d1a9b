// What an event leaves for the runtime to do once it has unlocked.
#pragma once

#include <utility>

#include "waiter.hpp"

namespace lendpool::detail {

class effects {
 public:
  effects() noexcept = default;
  effects(const effects&) = delete;
  effects& operator=(const effects&) = delete;

  /// Says that there is a new job, signal or report, or an earlier timer.
  void note_change() noexcept { changed_ = true; }
  /// Whether anything has changed since the last call.
  bool take_change() noexcept { return changed_ && std::exchange(changed_, false); }

  void add_signal(waiter& w) noexcept {
    w.next_signal = nullptr;
    *std::exchange(last_signal_, &w.next_signal) = &w;
    note_change();
  }
  bool has_async_signal() const noexcept {
    const waiter* w = first_signal_;
    while (w && !w->is_async) w = w->next_signal;
    return w != nullptr;
  }
  /// The waiters to be signalled, in order, linked by `next_signal`.
  waiter* take_signals() noexcept {
    last_signal_ = &first_signal_;
    return std::exchange(first_signal_, nullptr);
  }

 private:
  bool changed_ = false;
  waiter* first_signal_ = nullptr;
  waiter** last_signal_ = &first_signal_;
};

}  // namespace lendpool::detail
