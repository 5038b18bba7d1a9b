// What the library's threads take from their host process, and what they leave in it.
#include <csignal>
#include <deque>
#include <filesystem>
#include <fstream>
#include <thread>

#include <dlfcn.h>
#include <sched.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <lendpool/pool.hpp>
#include <lendpool/testing/manual_clock.hpp>
#include <lendpool/thread_pool.hpp>

#include "support/catch.hpp"

namespace host {

using namespace std::chrono_literals;

int zero() { return 0; }

/// Whether `work` returns true in a child process, without hanging.
template <class Work>
bool holds_in_child(Work work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

/// What `look` returns in a pool's hook, and in a thread pool's task.
template <class Look>
auto on_both_kinds_of_thread(Look look) {
  lendpool::pool pool{look};
  const auto made = pool.acquire();
  return std::vector{*made, lendpool::thread_pool{}.submit(look).get()};
}

long thread_count() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
}

/// The kernel lists a thread for a moment after it has been joined.
bool thread_count_falls_to(long count) {
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  while (thread_count() > count && std::chrono::steady_clock::now() < deadline) sched_yield();
  return thread_count() <= count;
}

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

void stay_on_one_cpu() {
  cpu_set_t one{};
  CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
  sched_setaffinity(0, sizeof one, &one);
}

int cpu_count() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  return CPU_COUNT(&allowed);
}

int nice_value() { return getpriority(PRIO_PROCESS, 0); }

TEST_CASE("the library's threads block the asynchronous signals, and change no other mask") {
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGCHLD, SIGALRM, SIGUSR1, SIGRTMIN}) {
    const bool before = is_blocked(signal);
    CHECK(on_both_kinds_of_thread([=] { return is_blocked(signal); }) == std::vector{true, true});
    CHECK(is_blocked(signal) == before);
  }
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    CHECK(on_both_kinds_of_thread([=] { return is_blocked(fault); }) == std::vector{false, false});
  }
}

TEST_CASE("a service that blocks SIGTERM after its pools have started gets it from sigwait") {
  CHECK(holds_in_child([] {
    lendpool::pool pool{zero, {.min_idle = 2}};
    lendpool::thread_pool tasks{{.prestart = true}};
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &wanted, nullptr);
    kill(getpid(), SIGTERM);
    pool.acquire().release();
    tasks.submit(zero).get();
    int got = 0;
    return sigwait(&wanted, &got) == 0 && got == SIGTERM;
  }));
}

TEST_CASE("a process that a hook or a task spawns with an empty mask can be terminated") {
  const auto ending_signal = [] {
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    char program[] = "sleep", seconds[] = "10";
    char* const arguments[] = {program, seconds, nullptr};
    pid_t child = 0;
    int status = 0;
    if (posix_spawnp(&child, program, nullptr, &attributes, arguments, environ) == 0) {
      kill(child, SIGTERM);
      waitpid(child, &status, 0);
    }
    posix_spawnattr_destroy(&attributes);
    return WTERMSIG(status);
  };
  CHECK(on_both_kinds_of_thread(ending_signal) == std::vector{SIGTERM, SIGTERM});
}

#if LENDPOOL_LINUX
TEST_CASE("workers have the main thread's CPU set and policy, whichever thread starts them") {
  const auto look = [] { return std::pair{cpu_count(), sched_getscheduler(0)}; };
  decltype(on_both_kinds_of_thread(look)) seen;
  std::thread{[&] {
    stay_on_one_cpu();
    const sched_param none{};
    sched_setscheduler(0, SCHED_BATCH, &none);
    seen = on_both_kinds_of_thread(look);
  }}.join();
  CHECK(seen == std::vector{look(), look()});
}

TEST_CASE("a borrower's low priority does not reach later creates, with or without privileges") {
  const bool drops_privileges = GENERATE(false, true);
  CHECK(holds_in_child([&] {
    const rlimit no_raising{0, 0};
    if (drops_privileges && setrlimit(RLIMIT_NICE, &no_raising) != 0) return false;
    if (drops_privileges && getuid() == 0 && setuid(65534) != 0) return false;
    const lendpool::testing::manual_clock clock;
    lendpool::pool pool{nice_value, {.clock = clock}};
    lendpool::lease<int> first;
    std::thread{[&] {
      setpriority(PRIO_PROCESS, 0, 19);
      first = pool.acquire();
    }}.join();
    clock.settle();
    const auto second = pool.acquire();
    return *second == nice_value();
  }));
}

TEST_CASE("a thread pool's default size follows the main thread's CPU set") {
  CHECK(holds_in_child([] {
    stay_on_one_cpu();
    return lendpool::thread_pool{}.stats().max_threads == 1;
  }));
}

TEST_CASE("the CPU quota is the lowest on the way up from the process's control group") {
  std::string root = std::filesystem::temp_directory_path() / "lendpool-cgroup-XXXXXX";
  REQUIRE(mkdtemp(root.data()));
  const auto write = [&](const std::string& name, const char* text) {
    const std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream{path} << text;
  };
  const auto quota_in = [&](const char* membership) {
    write("/membership", membership);
    return lendpool::detail::cgroup_reader{root.c_str()}.quota((root + "/membership").c_str());
  };
  using lendpool::detail::no_cpu_quota;

  write("/pod/cpu.max", "250000 100000\n");
  write("/pod/free/cpu.max", "max 100000\n");
  write("/pod/small/cpu.max", "5000 100000\n");
  write("/odd/cpu.max", "100000 0\n");
  CHECK(quota_in("0::/pod/free\n") == 3);
  CHECK(quota_in("0::/pod/small") == 1);
  for (const char* none : {"0::/\n", "0::/odd\n", "0::/missing\n", "", "nonsense\n"}) {
    CHECK(quota_in(none) == no_cpu_quota);
  }

  write("/cpu/cpu.cfs_period_us", "100000\n");
  write("/cpu/cpu.cfs_quota_us", "-1\n");
  CHECK(quota_in("2:cpu,cpuacct:/docker/a\n") == no_cpu_quota);
  write("/cpu/cpu.cfs_quota_us", "200000\n");
  CHECK(quota_in("3:cpuset:/\n2:cpuacct,cpu:/docker/a\n0::/\n") == 2);
  CHECK(quota_in("3:cpuset:/\n") == no_cpu_quota);
  std::filesystem::remove_all(root);
}
#endif

TEST_CASE("pools on a real clock share their threads, and the last pool joins them") {
  const long before = thread_count();
  const bool names_a_clock = GENERATE(false, true);
  std::deque<lendpool::pool<int (*)()>> pools;
  for (int i = 0; i < 300; ++i) {
    lendpool::options settings;
    if (names_a_clock) settings.clock = lendpool::use_clock<std::chrono::steady_clock>();
    pools.emplace_back(zero, settings).acquire().release();
  }
  CHECK(thread_count() < before + 100);
  pools.clear();
  CHECK(thread_count_falls_to(before));
}

TEST_CASE("a plugin that uses pools can be unloaded and loaded again, beside the host's pools") {
  lendpool::pool hosts{zero};
  const long before = thread_count();
  for (int round = 0; round < 3; ++round) {
    void* plugin = dlopen(PLUGIN_PATH, RTLD_NOW);
    REQUIRE(plugin);
    const auto count_calls = reinterpret_cast<int (*)()>(dlsym(plugin, "count_calls"));
    CHECK(count_calls() == 1);
    CHECK(count_calls() == 2);
    // The host's first threads start while the plugin has idle ones.
    if (round == 1) hosts.acquire().discard();
    dlclose(plugin);
    CHECK_FALSE(dlopen(PLUGIN_PATH, RTLD_NOW | RTLD_NOLOAD));
    if (round == 0) CHECK(thread_count_falls_to(before));
  }
  CHECK(hosts.try_acquire_for(1min));
}

TEST_CASE("a pool that has made nothing works in a child, whatever call another thread was in") {
  lendpool::pool busy_neighbour{zero};
  lendpool::pool pool{zero};
  lendpool::thread_pool tasks;
  const std::jthread other{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      (void)pool.stats();
      pool.resize(5);
      pool.maintain();
      (void)tasks.stats();
    }
  }};
  for (int i = 0; i < 30; ++i) {
    busy_neighbour.acquire().discard();
    REQUIRE(
        holds_in_child([&] { return pool.try_acquire_for(1min) && !tasks.submit(zero).get(); }));
  }
}

TEST_CASE("a pool whose creates have all failed works in a child") {
  const pid_t parent = getpid();
  const auto create = [=] { return getpid() == parent ? throw std::runtime_error{"down"} : 0; };
  const auto mode = GENERATE(lendpool::threading::background, lendpool::threading::none);
  std::optional<lendpool::pool<decltype(create)>> pool{std::in_place, create,
                                                       lendpool::options{.threading = mode}};
  CHECK_FALSE(pool->try_warm_up(1min));
  // The worker may still be on its way out of the pool, which then counts as in use.
  const auto works = [&] {
    const bool served = pool->try_acquire_for(10s).has_value();
    pool.reset();
    return served && thread_count_falls_to(1);
  };
  bool worked = false;
  for (int tries = 0; tries < 100 && !worked; ++tries) worked = holds_in_child(works);
  CHECK(worked);
}

}  // namespace host
