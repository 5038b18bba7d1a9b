// A plugin that uses pools, for a host that unloads it.
#include <lendpool/async.hpp>
#include <lendpool/pool.hpp>
#include <lendpool/thread_pool.hpp>

/// Returns how often it has been called since the plugin was loaded.
extern "C" [[gnu::visibility("default")]] int count_calls() {
  // Unloading destroys these.
  static lendpool::pool counters{[] { return 0; }, {.max_size = 1}};
  static lendpool::thread_pool tasks;

  lendpool::pool abandoned{[] { return 0; }};
  for (int i = 0; i < 5000; ++i) abandoned.acquire().release();
  abandoned.abandon();
  const auto count = [] {
    const auto counter = lendpool::async_acquire(counters, tasks).get();
    return ++*counter;
  };
  return tasks.submit(count).get();
}
