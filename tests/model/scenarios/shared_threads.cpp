// Pools that share their threads, while they come and go. A thread that is left behind is a leak.
#include "rig.hpp"

namespace model {
namespace {

using std::chrono::milliseconds;

std::unique_ptr<pool> make_pool(lendpool::timed_eviction eviction = {}) {
  return std::make_unique<pool>(make_object{},
                                lendpool::options{.max_size = 1, .acquire_timeout = never},
                                lendpool::always_valid{}, eviction);
}

/// The checker has room for few threads, and a pool that has no timer starts only one.
constexpr lendpool::timed_eviction no_timer{.idle_timeout = never, .max_lifetime = never};

void begin_run() {
  objects = {2, 0, 0};
  lendpool::detail::threads_numbered = 0;
  forget_shared_threads();
}

void pools_come_and_go() {
  begin_run();
  const auto live_once = [] { make_pool(no_timer)->acquire()->use(); };
  together(live_once, live_once);
  expect(objects.destroyed == 2, "an object outlived its pool");
}
const scenario shared_1{"shared threads: one pool joins while the last other one leaves", 500, 0,
                        pools_come_and_go};

void timer_outlives_a_pool() {
  begin_run();
  const lendpool::timed_eviction brief{.idle_timeout = milliseconds{20}, .max_lifetime = never};
  auto leaving = make_pool(brief);
  const auto staying = make_pool(brief);
  leaving->acquire()->use();
  staying->acquire()->use();
  std::this_thread::sleep_for(milliseconds{choose(2) == 0 ? 1 : 30});
  leaving.reset();
  // If the timer were lost, this would never end.
  while (staying->stats().size > 0) std::this_thread::sleep_for(milliseconds{10});
  expect(objects.destroyed == 2, "an idle object did not expire");
}
const scenario shared_2{"shared threads: a pool leaves while timers fire", 500, 0,
                        timer_outlives_a_pool};

}  // namespace
}  // namespace model
