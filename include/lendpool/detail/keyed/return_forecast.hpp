// Guesses whether one of a key's loans will end before a create could.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "../core/views.hpp"

namespace lendpool::detail {

class return_forecast {
 public:
  void on_return(ticks loan, ticks now) noexcept {
    earlier_loan_ = std::exchange(last_loan_, std::max<ticks>(loan, 0));
    returned_at_ = now;
  }
  /// The last return that went through the lock, as all do while a caller of the key sleeps.
  ticks returned_at() const noexcept { return returned_at_; }

  /// Until when a return is expected within `span`. The answer is `now` if none is expected now.
  /// A loan is expected to take the usual time. Once it is late, it is expected to be as late
  /// again.
  ticks expected_until(const slot_table& slots, ticks span, ticks now) const noexcept {
    // Long loans come back under the lock more often than short ones, so one proves little.
    const ticks usual = (std::min)(last_loan_, earlier_loan_);
    ticks until = now;
    for (const slot* s : {slots.leased().front(), slots.leased().back(), slots.cached().back()}) {
      if (!s || s->is.invalidated) continue;
      const ticks due = after(s->proven_at.get(), usual);
      if (due - now < span) until = (std::max)(until, after(due, span));
    }
    return until;
  }

 private:
  ticks last_loan_ = 0;
  ticks earlier_loan_ = 0;
  ticks returned_at_ = long_ago;
};

}  // namespace lendpool::detail
