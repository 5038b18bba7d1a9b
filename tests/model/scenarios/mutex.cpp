// The checker's own stand-ins for std::mutex and for sleeping, on which other scenarios rely.
#include "rig.hpp"

#include <mutex>
#include <thread>

namespace model {
namespace {

void standard_mutex_excludes() {
  std::mutex mutex;
  int count = 0;
  const auto add = [&] {
    const std::lock_guard lock{mutex};
    ++count;
  };
  const auto poll_and_add = [&] {
    while (!mutex.try_lock()) std::this_thread::sleep_for(std::chrono::microseconds{50});
    ++count;
    mutex.unlock();
  };
  together(add, add, poll_and_add);
  expect(count == 3, "an increment was lost");
}
const scenario standard_1{"std::mutex: two threads wait for it, and one polls", 1000, 2,
                          standard_mutex_excludes};

}  // namespace
}  // namespace model
