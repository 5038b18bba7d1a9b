// The wake-up of a sleeping thread.
#include "rig.hpp"

namespace model {
namespace {

using lendpool::detail::forever;
using lendpool::detail::wakeup;

void wakeup_is_destroyed_at_once() {
  auto signal = std::make_unique<wakeup>();
  int message = 0;
  const auto sender = [&message, to = signal.get()] {
    message = 1;
    to->send();
  };
  const auto sleeper = [&] {
    if (!signal->wait_until(lendpool::detail::precise_now() + lendpool::detail::second)) {
      expect(signal->wait_until(forever), "a wait without a deadline timed out");
    }
    signal.reset();
    expect(message == 1, "the wake-up came before its message");
  };
  together([] {}, sender, sleeper);
}
const scenario platform_1{"wakeup: it races with a timeout, and is destroyed at once", 2000, 4,
                          wakeup_is_destroyed_at_once};

}  // namespace
}  // namespace model
