// Built with -fno-exceptions -fno-rtti, and after the macros of <windows.h>.
#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <variant>
#include <vector>

#define min(a, b) windows_min
#define max(a, b) windows_max

#include <lendpool/thread_pool.hpp>

namespace {

using namespace lendpool;

future<int> doubled_or_zero(future<int> input) {
  const outcome<int> result = co_await input.as_outcome();
  co_return result ? 2 * *result : 0;
}

/// Is destroyed after `static_pool`, which must have drained by then.
struct exit_check {
  int ran = 0;
  ~exit_check() {
    if (ran == 1000) return;
    std::fputs("failed: a static pool drains at exit\n", stderr);
    std::_Exit(1);
  }
} at_exit;
thread_pool static_pool{{.max_threads = 1}};

}  // namespace

int main() {
  int failures = 0;
  const auto check = [&](bool holds, const char* requirement) {
    if (!holds) std::printf("failed: %s\n", requirement);
    failures += !holds;
  };
  const auto fails = []() -> outcome<int> { return fault{failure("no route")}; };

  thread_pool pool;
  check(doubled_or_zero(pool.submit([] { return 4; })).get() == 8, "a value arrives");
  check(doubled_or_zero(pool.submit(fails)).get() == 0, "a coroutine sees a fault");

  const fault error = pool.submit(fails).then([](int n) { return n; }).try_get().error();
  check(error.message() == "no route", "a fault keeps its text");
  check(error.as<acquire_error>() && !error.as<task_error>(), "a fault keeps its type");
  check(pool.submit(fails).recover([](const fault&) { return 1; }).get() == 1, "recover runs");

  pool.shutdown();
  const auto refusal = make_ready_future().then(pool, [] {}).try_get().error().as<task_error>();
  check(refusal && refusal->reason() == task_errc::closed, "a refusal fails the future");
  check(!pool.try_post([] {}), "try_post returns a refusal");

  for (int i = 0; i < 1000; ++i) static_pool.post([] { ++at_exit.ran; });
  return failures;
}
