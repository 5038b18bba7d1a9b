// With hidden visibility, the program and the library each have a copy of lendpool's code.
#include <thread>
#include <vector>

#include "expect.hpp"
#include "library.hpp"

#if LENDPOOL_POSIX
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace {

template <class Error, class Work>
bool throws(Work work) {
  try {
    work();
  } catch (const Error&) {
    return true;
  } catch (...) {
    return false;
  }
  return false;
}

void loans_begin_and_end_on_either_side() {
  constexpr int threads = 3;
  // Each pairing of sides runs for long enough that its loans are hits.
  constexpr int run = 5'000;
  const auto pool = library::make_pool({.max_size = 2});
  const auto borrow = [&] {
    for (int i = 0; i < 4 * run; ++i) {
      auto counter = i < 2 * run ? pool->acquire() : library::acquire(*pool);
      ++*counter;
      if (i / run % 2 == 0) library::release(counter);
    }
  };
  borrow();
  {
    std::vector<std::jthread> others;
    for (int i = 1; i < threads; ++i) others.emplace_back(borrow);
  }
  const auto first = pool->acquire();
  const auto second = library::acquire(*pool);
  expect(*first + *second == threads * 4 * run, "an object has one borrower at a time");
}

void a_lease_sees_unwinding_and_outlives_its_pool() {
  auto pool = library::make_pool({.threading = lendpool::threading::none});
  expect(throws<int>([&] {
           const auto spoiled = library::acquire(*pool);
           throw ++*spoiled;
         }),
         "the borrower's exception passes through");
  auto next = pool->acquire();
  expect(*next == 0, "an object whose loan ended by an exception is not lent again");
  pool.reset();
  library::release(next);
  expect(!next, "a lease ends after its pool");
}

void a_borrower_finds_its_object_again_without_the_lock() {
  const auto pool = library::make_pool({.max_size = 21, .threading = lendpool::threading::none});
  std::vector<lendpool::lease<int>> held(21);
  for (auto& each : held) each = pool->acquire();
  held.clear();
  held.resize(20);
  for (auto& each : held) each = pool->acquire();
  // If this side had a shard number of its own, it would differ from the library's.
  lendpool::detail::this_threads_shard = 7;
  const int before = library::storage_takes();
  for (int i = 0; i < 100; ++i) pool->acquire().release();
  expect(library::storage_takes() - before <= 2, "loans after the first are hits");
}

#if LENDPOOL_POSIX
void a_forked_child_has_none_of_its_parents_cached_objects() {
  const auto pool = library::make_pool({.threading = lendpool::threading::none});
  for (int i = 0; i < 5'000; ++i) pool->acquire().release();
  const pid_t child = fork();
  if (child == 0) std::_Exit(pool->try_acquire() ? 1 : 0);
  int status = -1;
  expect(waitpid(child, &status, 0) == child && status == 0, "the child is lent nothing");
}
#endif

void errors_keep_their_types() {
  library::pool closed{library::zeros{}};
  closed.close();
  lendpool::thread_pool stopped;
  stopped.shutdown();
  expect(throws<lendpool::acquire_error>([&] { library::acquire(closed).release(); }),
         "acquire_error is caught");
  expect(throws<lendpool::options_error>([] { library::make_pool({.max_size = 0}); }),
         "options_error is caught");
  expect(throws<lendpool::settings_error>(library::read_a_bad_setting), "settings_error is caught");
  expect(throws<lendpool::task_error>([&] { library::submit_and_wait(stopped, 1); }),
         "task_error is caught");
}

// Each DLL on Windows has variables of its own, and so knows only the workers that it started.
#if !defined(_WIN32)
void a_worker_is_known_on_both_sides() {
  lendpool::thread_pool tasks{{.max_threads = 1}};
  auto nested = tasks.submit([&] { return library::submit_and_wait(tasks, 7); });
  expect(nested.wait_for(std::chrono::seconds{20}) && nested.get() == 7,
         "a worker that waits for a task runs it");
  auto waiting = tasks.submit([&] { library::wait_idle(tasks); });
  expect(throws<std::logic_error>([&] { waiting.get(); }), "a worker may not wait for itself");
}
#endif

}  // namespace

int main() {
#if LENDPOOL_POSIX
  a_forked_child_has_none_of_its_parents_cached_objects();
#endif
  a_borrower_finds_its_object_again_without_the_lock();
  loans_begin_and_end_on_either_side();
  a_lease_sees_unwinding_and_outlives_its_pool();
  errors_keep_their_types();
#if !defined(_WIN32)
  a_worker_is_known_on_both_sides();
#endif
}
