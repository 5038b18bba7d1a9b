// A pool that is denied memory, threads or system calls.
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <new>

#include <dlfcn.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <lendpool/async.hpp>
#include <lendpool/object_pool.hpp>
#include <lendpool/pool.hpp>
#include <lendpool/testing/manual_clock.hpp>
#include <lendpool/thread_pool.hpp>

#include "seccomp.hpp"
#include "support/catch.hpp"

namespace {

using namespace std::chrono_literals;

std::atomic<bool> no_memory{false};
std::atomic<bool> no_threads{false};
std::atomic<long> allocations{0};
thread_local long clock_readings = 0;
std::atomic<long> last_allocation{LONG_MAX};

void* allocate(std::size_t size, std::size_t alignment) {
  if (++allocations > last_allocation || no_memory) throw std::bad_alloc{};
  return std::aligned_alloc(alignment, (size / alignment + 1) * alignment);
}

int one() { return 1; }

struct deaf final : lendpool::observer {
  void on_event(const lendpool::event& /*e*/) override {}
};

/// A pool on a manual clock, whose creates can hang, and an executor that has its thread already.
struct thread_shortage {
  thread_shortage() { clock.settle(); }
  ~thread_shortage() {
    no_threads = false;
    creates.open();
  }
  /// Leaves one thread, which keeps the timer of the pool's only object.
  lendpool::lease<int> keep_one_thread() {
    auto held = pool.acquire();
    clock.advance(1min);
    pool.acquire().release();
    auto second = pool.acquire();
    held.release();
    clock.advance(1min);
    REQUIRE(clock.threads() == 2);
    return second;
  }
  auto ask(lendpool::duration timeout) {
    auto coming = lendpool::async_acquire(pool, tasks, timeout);
    clock.settle();
    return coming;
  }

  lendpool::testing::manual_clock clock;
  lendpool::testing::gate creates{clock};
  std::atomic<bool> creates_hang{false};
  lendpool::thread_pool tasks{{.max_threads = 1, .prestart = true, .clock = clock}};
  lendpool::pool<std::function<int()>> pool{[this] {
                                              if (creates_hang) creates.wait();
                                              return 1;
                                            },
                                            {.clock = clock}};
};

bool names_the_refusal(lendpool::future<lendpool::lease<int>> coming) {
  return coming.ready() && contains(coming.try_get().error().message(), "starting a thread");
}

/// Standard error, for as long as this lives.
class captured_stderr {
 public:
  captured_stderr() { dup2(fileno(file_), STDERR_FILENO); }
  ~captured_stderr() {
    dup2(saved_, STDERR_FILENO);
    close(saved_);
    std::fclose(file_);
  }
  std::vector<std::string> lines() const {
    std::ifstream in{"/proc/self/fd/" + std::to_string(fileno(file_))};
    std::vector<std::string> all;
    for (std::string line; std::getline(in, line);) all.push_back(line);
    return all;
  }

 private:
  std::FILE* file_ = std::tmpfile();
  int saved_ = dup(STDERR_FILENO);
};

}  // namespace

// Not inlined, or GCC takes free() for a mismatch.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the system's are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto real =
      reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
  ++clock_readings;
  return real(clock, time);
}

[[gnu::noinline]] void* operator new(std::size_t size) { return allocate(size, 16); }
[[gnu::noinline]] void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<std::size_t>(alignment));
}
[[gnu::noinline]] void operator delete(void* p) noexcept { std::free(p); }
[[gnu::noinline]] void operator delete(void* p, std::size_t) noexcept { std::free(p); }
[[gnu::noinline]] void operator delete(void* p, std::align_val_t) noexcept { std::free(p); }
[[gnu::noinline]] void operator delete(void* p, std::size_t, std::align_val_t) noexcept {
  std::free(p);
}

extern "C" int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                              void* (*run)(void*), void* argument) noexcept {
  static const auto real =
      reinterpret_cast<decltype(&pthread_create)>(dlsym(RTLD_NEXT, "pthread_create"));
  return no_threads ? EAGAIN : real(thread, attributes, run, argument);
}

TEST_CASE("a hit makes no allocation and no system call") {
  const pid_t child = fork();
  if (child == 0) {
    lendpool::pool pool{one, {}, lendpool::always_valid{}, lendpool::no_eviction{}};
    pool.acquire().release();
    for (int i = 0; i < 10; ++i) pool.acquire().release();
    const long before = allocations;
    filter_system_calls(SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    for (int i = 0; i < 1000; ++i) pool.acquire(1s).release();
    _exit(allocations == before ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("with fixed storage and no workers, nothing is allocated after construction") {
  lendpool::pool pool{one,
                      {.max_size = 8, .threading = lendpool::threading::none},
                      lendpool::always_valid{},
                      lendpool::timed_eviction{},
                      lendpool::fixed_storage<8>{}};
  const long before = allocations;
  for (int round = 0; round < 3; ++round) {
    lendpool::lease<int> leases[8];
    for (auto& lease : leases) lease = pool.acquire();
    leases[0].discard();
    pool.maintain();
  }
  const long after = allocations;
  CHECK(after == before);
}

TEST_CASE("with no memory, acquire fails, release works, and no slot is lost") {
  lendpool::pool pool{one, {.max_size = 2, .threading = lendpool::threading::none}};
  auto held = pool.acquire();
  no_memory = true;
  const auto starved = pool.try_acquire_for(1min);
  held.release();
  held = pool.acquire();
  no_memory = false;
  CHECK(starved.error().reason() == lendpool::errc::backend_failing);
  CHECK(pool.try_acquire_for(1min));
  CHECK(pool.stats().size == 2);
}

TEST_CASE("a warm single-thread pool allocates nothing, even for a miss") {
  lendpool::object_pool<int, lendpool::single_thread_storage> pool{{.max_size = 2}};
  pool.warm_up(2);
  int misses = 0;
  const long before = allocations;
  for (int round = 0; round < 3; ++round) {
    const auto first = pool.acquire();
    const auto second = pool.try_acquire();
    misses += second && !pool.try_acquire();
  }
  const long after = allocations;
  CHECK(after == before);
  CHECK(misses == 3);
}

TEST_CASE("an object_pool reads no clock until something needs the time") {
  const long before = clock_readings;
  {
    lendpool::object_pool<int> pool{{.max_size = 3, .max_idle = 2}};
    pool.warm_up(1);
    for (int round = 0; round < 3; ++round) {
      std::array held{pool.acquire(), pool.acquire(1s), pool.acquire()};
      static_cast<void>(pool.try_acquire());
      if (round == 0) held[0].discard();
    }
    pool.clear_idle();
  }
  const long after = clock_readings;
  CHECK(after == before);

  lendpool::object_pool<int> pool;
  const auto loan = pool.acquire();
  CHECK(loan.age() < 1min);
  CHECK(clock_readings > after);
}

TEST_CASE("an assertion catches a second thread in a single-thread pool") {
  const bool on_return = GENERATE(false, true);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGABRT, [](int /*signal*/) { _exit(7); });
    close(STDERR_FILENO);
    lendpool::object_pool<int, lendpool::single_thread_storage> pool;
    auto loan = pool.acquire();
    std::thread{[&] { on_return ? loan.release() : pool.acquire().release(); }}.join();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == 7);
}

TEST_CASE("fixed storage that cannot be allocated fails the constructor") {
  const auto build = [](long allowed) {
    const auto restore = [] { last_allocation = LONG_MAX; };
    last_allocation = allocations + allowed;
    try {
      lendpool::pool pool{one,
                          {.max_size = 8, .threading = lendpool::threading::none},
                          lendpool::always_valid{},
                          lendpool::timed_eviction{},
                          lendpool::fixed_storage<8>{}};
      return restore(), pool.try_acquire().has_value();
    } catch (const std::bad_alloc&) {
      return restore(), false;
    }
  };
  // Each allocation fails in turn.
  long allowed = 0;
  while (allowed < 100 && !build(allowed)) ++allowed;
  CHECK(allowed >= 2);
  CHECK(allowed < 100);
}

TEST_CASE("with no memory, an asynchronous create fails without being called") {
  const lendpool::testing::manual_clock clock;
  std::atomic<int> calls{0};
  lendpool::pool pool{[&] { return lendpool::make_ready_future(++calls); },
                      {.max_size = 1, .observer = std::make_shared<deaf>(), .clock = clock}};
  pool.acquire().discard();
  clock.settle();
  no_memory = true;
  (void)pool.try_acquire();
  clock.settle();
  no_memory = false;
  CHECK(pool.stats().create_failures == 1);
  CHECK(calls == 1);
  clock.advance(10ms);
  CHECK(pool.try_acquire_for(1min));
}

TEST_CASE("a process that is killed for membarrier can use a pool, and recall its objects") {
  const pid_t child = fork();
  if (child == 0) {
    filter_system_calls(SYS_membarrier, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    lendpool::pool pool{one};
    for (int round = 0; round < 2; ++round) {
      pool.maintain();
      for (int i = 0; i < 5000; ++i) pool.acquire().release();
    }
    std::thread{[&] { pool.invalidate_all(); }}.join();
    _exit(pool.try_acquire_for(1min) && pool.stats().created == 2 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

TEST_CASE("no loan of an existing object allocates, on whatever thread it begins and ends") {
  lendpool::pool pool{one, {.max_size = 100, .threading = lendpool::threading::none}};
  std::vector<lendpool::lease<int>> leases(100);
  for (auto& lease : leases) lease = pool.acquire();
  for (int round = 0; round < 6; ++round) {
    long allocated = -1;
    std::thread{[&] {
      const long before = allocations;
      for (auto& lease : leases) round % 2 == 0 ? lease.release() : void(lease = pool.acquire());
      allocated = allocations - before;
    }}.join();
    CHECK(allocated == 0);
  }
}

TEST_CASE("when the system refuses a thread, the caller is told, and the next call tries again") {
  lendpool::pool pool{one, {.max_size = 1}};
  no_threads = true;
  const auto refused = pool.try_acquire_for(1min);
  const auto cold = pool.try_warm_up(1min);
  no_threads = false;
  CHECK(contains(refused.error().what(), "starting a thread"));
  CHECK_THROWS_AS(std::rethrow_exception(refused.error().cause()), std::system_error);
  CHECK(contains(cold.error().what(), "starting a thread"));
  CHECK(pool.try_acquire_for(1min));
  CHECK(pool.stats().created == 1);
}

TEST_CASE("a pool that can start no more threads makes do with the one that it has") {
  const lendpool::testing::manual_clock clock;
  lendpool::pool pool{one, {.clock = clock}};
  pool.acquire().release();
  const auto first = pool.acquire();
  clock.advance(1min);
  REQUIRE(clock.threads() <= 1);
  pool.acquire().release();
  clock.advance(1min);
  REQUIRE(clock.threads() == 1);
  const auto second = pool.acquire();
  no_threads = true;
  const auto third = pool.try_acquire_for(1min);
  no_threads = false;
  CHECK(third);
}

TEST_CASE("with no thread, async acquires fail at once, and are served when threads return") {
  thread_shortage s;
  no_threads = true;
  for (int i = 0; i < 3; ++i) CHECK(names_the_refusal(s.ask(200ms)));
  no_threads = false;
  for (int i = 0; i < 3; ++i) {
    auto coming = s.ask(200ms);
    CHECK((coming.ready() && coming.try_get()));
  }
}

TEST_CASE("the only thread keeps async deadlines before it runs a create") {
  thread_shortage s;
  const auto held = s.keep_one_thread();
  const auto other = s.pool.acquire();
  s.creates_hang = true;
  no_threads = true;
  auto coming = s.ask(200ms);
  s.clock.advance(199ms);
  CHECK_FALSE(coming.ready());
  CHECK(s.creates.waiting() == 0);
  s.clock.advance(1ms);
  const bool named = names_the_refusal(std::move(coming));
  CHECK(named);
  // Now that thread is in the create, and nobody would keep a further deadline.
  CHECK(s.creates.waiting() == 1);
  CHECK(names_the_refusal(s.ask(200ms)));
}

TEST_CASE("an async waiter is served when a shortage ends, without another call") {
  thread_shortage s;
  const auto held = s.keep_one_thread();
  const auto other = s.pool.acquire();
  no_threads = true;
  auto coming = s.ask(1min);
  s.clock.advance(1s);
  CHECK_FALSE(coming.ready());
  no_threads = false;
  s.clock.advance(50ms);
  CHECK((coming.ready() && coming.try_get()));
}

TEST_CASE("a caller is served when a shortage ends, though the only thread hangs in another pool") {
  thread_shortage s;
  const auto held = s.keep_one_thread();
  const auto other = s.pool.acquire();
  lendpool::pool neighbour{one, {.clock = s.clock}};
  const lendpool::testing::gate begin{s.clock};
  auto caller = s.clock.start([&] { return begin.wait(), neighbour.try_acquire_for(1min); });
  s.creates_hang = true;
  no_threads = true;
  CHECK_FALSE(s.pool.try_acquire());
  s.clock.settle();
  begin.open();
  s.clock.advance(1s);
  CHECK_FALSE(caller.done());
  no_threads = false;
  s.clock.advance(50ms);
  CHECK(caller.done());
  s.clock.advance(1min);
  CHECK(caller.get());
}

TEST_CASE("with no observer, leaks and errors that reach no caller go to standard error, slowly") {
  const lendpool::testing::manual_clock clock;
  const captured_stderr captured;
  lendpool::pool pool{
      lendpool::make_factory(one).with_reset([](int&) { throw std::runtime_error("two\nlines"); }),
      {.name = "db", .leak_after = 1s, .clock = clock}};
  for (int i = 0; i < 100; ++i) pool.acquire().release();
  const auto leaked = pool.acquire();
  clock.advance(1s);
  const auto lines = captured.lines();
  REQUIRE(lines.size() == 11);
  CHECK(lines[0] == "lendpool \"db\": hook_failed: reset threw: two lines");
  CHECK(contains(lines[10], "leaked after 1000 ms, acquired at "));
  CHECK(contains(lines[10], "(90 lines were left out before this)"));
}

TEST_CASE("a thread pool's errors reach standard error just as slowly") {
  const lendpool::testing::manual_clock clock;
  const captured_stderr captured;
  lendpool::thread_pool tasks{{.name = "mail-", .clock = clock}};
  for (int i = 0; i < 100; ++i) tasks.post([] { throw std::runtime_error("two\nlines"); });
  tasks.wait_idle();
  const auto lines = captured.lines();
  REQUIRE(lines.size() == 10);
  CHECK(contains(lines[0], "lendpool \"mail-\": a task failed: two lines"));
}
