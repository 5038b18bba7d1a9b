// When biased_storage calls membarrier, and what it does if a sandbox refuses that.
#include <atomic>
#include <cerrno>
#include <csignal>
#include <functional>
#include <thread>
#include <vector>

#include <sys/syscall.h>
#include <sys/wait.h>

#include <lendpool/object_pool.hpp>
#include <lendpool/policy/biased_storage.hpp>

#include "seccomp.hpp"
#include "support/catch.hpp"
#include "support/meeting.hpp"

namespace biased {

using pool = lendpool::object_pool<long, lendpool::biased_storage>;

/// Enough for a thread to keep its shard.
constexpr long many = 30'000;

void borrow(pool& from, long times) {
  while (times-- > 0) {
    const auto loan = from.acquire();
    ++*loan;
  }
}

long count_in(pool& from) {
  const auto loan = from.acquire();
  return *loan;
}

void answer_membarrier(unsigned answer) {
  filter_system_calls(SYS_membarrier, answer, SECCOMP_RET_ALLOW);
}
void refuse_membarrier() { answer_membarrier(SECCOMP_RET_ERRNO | EPERM); }
void kill_for_membarrier() { answer_membarrier(SECCOMP_RET_KILL_PROCESS); }

/// The wait status of a child that runs `work`. It is 0 if `work` returns true.
int status_of(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    prctl(PR_SET_DUMPABLE, 0);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

/// Whether the pool's one object, which this thread uses many times, reaches another thread.
bool passes_to_another_thread(pool& objects) {
  const long before = count_in(objects);
  borrow(objects, many);
  long seen = 0;
  std::thread{[&] { seen = count_in(objects); }}.join();
  return seen == before + many && objects.stats().created == 1;
}

#if LENDPOOL_LINUX
TEST_CASE("biased_storage calls membarrier to take an object from a thread that hits a lot") {
  // The pool is built before the fork, so this also shows that the child inherits the registration.
  pool objects;
  CHECK(status_of([&] { return passes_to_another_thread(objects); }) == 0);
  const int status = status_of([&] {
    kill_for_membarrier();
    return passes_to_another_thread(objects);
  });
  CHECK(WTERMSIG(status) == (lendpool::detail::enable_heavy_fence() ? SIGSYS : 0));
}
#endif

TEST_CASE("a producer and a consumer on biased_storage do not call membarrier") {
  CHECK(status_of([] {
          pool objects;
          kill_for_membarrier();
          std::vector<lendpool::lease<long>> tray;
          meeting turn{2};
          constexpr long rounds = many / 100;
          const std::jthread consumer{[&] {
            for (long round = 0; round < rounds; ++round) {
              turn.arrive_and_wait();
              tray.clear();
              turn.arrive_and_wait();
            }
          }};
          for (long round = 0; round < rounds; ++round) {
            while (tray.size() < 100) tray.push_back(objects.acquire());
            turn.arrive_and_wait();
            turn.arrive_and_wait();
          }
          return objects.stats().created == 100;
        }) == 0);
}

TEST_CASE("biased_storage does without membarrier if that is refused from the start") {
  CHECK(status_of([] {
          refuse_membarrier();
          pool objects;
          kill_for_membarrier();
          return passes_to_another_thread(objects);
        }) == 0);
}

TEST_CASE("biased_storage gives membarrier up if that is refused while a thread keeps a shard") {
  CHECK(status_of([] {
          pool objects{{.max_size = 1}};
          std::atomic<long> loans{0};
          std::atomic<bool> stop{false};
          refuse_membarrier();
          std::thread keeper{[&] {
            for (; !stop; loans += many) borrow(objects, many);
          }};
          while (loans == 0) std::this_thread::yield();
          borrow(objects, many);
          stop = true;
          keeper.join();
          kill_for_membarrier();
          // Two borrowers at once would have lost an increment.
          return count_in(objects) == loans + many && passes_to_another_thread(objects);
        }) == 0);
}

TEST_CASE("biased_storage gets objects back from threads that have ended") {
  pool objects;
  for (int thread = 0; thread < 5; ++thread) std::thread{[&] { borrow(objects, many); }}.join();
  CHECK(count_in(objects) == 5 * many);
  objects.clear_idle();
  CHECK(objects.stats().size == 0);
}

}  // namespace biased
