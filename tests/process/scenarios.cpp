// What a pool does to a whole process: no exceptions, forks, and exit.
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <sys/wait.h>
#include <unistd.h>

#include <lendpool/future.hpp>
#include <lendpool/keyed_pool.hpp>
#include <lendpool/policy/failover.hpp>
#include <lendpool/pool.hpp>
#include <lendpool/retry.hpp>

namespace {

using namespace std::chrono_literals;

void expect(bool holds, lendpool::source_location where = lendpool::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "failed: line %u\n", static_cast<unsigned>(where.line()));
  std::_Exit(1);
}

std::atomic<int> live{0};
std::atomic<int> resets{0};

struct counted {
  int create() const { return ++live; }
  int create(int /*key or endpoint*/) const { return create(); }
  void reset(int& /*object*/) const { ++resets; }
  void destroy(int& /*object*/) const { --live; }
};

template <class Work>
int in_a_child(Work work) {
  const pid_t child = fork();
  if (child == 0) {
    work();
    std::_Exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

void no_exceptions() {
  lendpool::pool pool{lendpool::failover{std::vector{1, 2},
                                         [](int host) -> lendpool::result<int> {
                                           if (host == 1) return lendpool::failure("refused");
                                           return host;
                                         }},
                      {.max_size = 1, .threading = lendpool::threading::none}};
  const lendpool::retry_policy policy{[](int code) { return code < 0; }};
  expect(lendpool::retry(pool, policy, [](int host) { return host; }) == 2);
  const auto held = pool.acquire();
  expect(pool.try_acquire_for(1ms).error().reason() == lendpool::errc::exhausted);
  lendpool::pool later{[] { return lendpool::future<int>{std::runtime_error{"no route"}}; }};
  const auto failed = later.try_acquire_for(1min);
  expect(std::string_view{failed.error().what()}.find("no route") != std::string_view::npos);
  // What would throw prints its message and aborts.
  const int status = in_a_child([] { lendpool::pool bad{counted{}, {.max_size = 0}}; });
  expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

void fork_after_work() {
  auto* pool = new lendpool::pool{counted{}};
  auto held = pool->acquire();
  for (int i = 0; i < 10'000; ++i) pool->acquire().release();
  const int resets_before = resets;
  expect(0 == in_a_child([&] {
           expect(pool->try_acquire().error().reason() == lendpool::errc::closed);
           expect(pool->stats().closed);
           held.release();
           pool->invalidate_all();
           pool->maintain();
           expect(pool->drain(1min));
           delete pool;
           expect(live == 2 && resets == resets_before);
         }));
  expect(*pool->acquire().operator->() == 2 && *held == 1);
  held.release();
  delete pool;
  expect(live == 0);
}

/// Nothing that a child calls may take the lock, which a thread of its parent may have held.
template <class Pool, class... Key>
void use_every_control(Pool& pool, lendpool::lease<int>& held, const Key&... key) {
  expect(pool.try_acquire_for(key..., 1min).error().reason() == lendpool::errc::closed);
  expect(pool.try_warm_up(key..., 1min).error().reason() == lendpool::errc::closed);
  pool.reconfigure(pool.current_options());
  pool.set_limits(pool.current_limits());
  pool.resize(1);
  expect(pool.holders().empty() && !held.stop_token().stop_possible());
  held.discard();
  pool.close();
  pool.abandon();
}

void fork_with_keys_and_endpoints() {
  lendpool::keyed_pool<int, counted> keyed{counted{}};
  lendpool::pool spread{lendpool::failover{std::vector{1, 2}, counted{}}};
  auto by_key = keyed.acquire(1);
  auto by_endpoint = spread.acquire();
  expect(0 == in_a_child([&] {
           keyed.set_default_key_limits({.min_idle = 1});
           keyed.invalidate(1);
           use_every_control(keyed, by_key, 1);
           spread.endpoints().mark_down(1);
           spread.endpoints().assign({3});
           expect(spread.endpoints().status().empty());
           use_every_control(spread, by_endpoint);
           expect(live == 2 && resets == 0);
         }));
  by_key.release();
  by_endpoint.release();
  expect(keyed.try_acquire(1) && spread.try_acquire());
}

void fork_before_work() {
  lendpool::pool pool{counted{}};
  expect(0 == in_a_child([&] {
           for (int i = 0; i < 3; ++i) pool.acquire().release();
           expect(pool.stats().created == 1 && pool.drain(1min));
         }));
  expect(pool.stats().created == 0);
}

/// Built before the pool and the lease, and so destroyed after them.
struct final_audit {
  ~final_audit() {
    if (live == 0) std::puts("scenario passed");
  }
};

void assertions_abort() {
  const int status = in_a_child([] {
    const lendpool::lease<int> empty;
    (void)*empty;
  });
  expect(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

[[noreturn]] void static_destruction() {
  static final_audit audit;
  static lendpool::lease<int> outlives_the_pool;
  static lendpool::pool pool{counted{}, {.min_idle = 3}};
  static thread_local lendpool::lease<int> of_this_thread;
  outlives_the_pool = pool.acquire();
  for (int i = 0; i < 10'000; ++i) pool.acquire().release();
  of_this_thread = pool.acquire();
  std::exit(0);
}

[[noreturn]] void exit_from_a_hook() {
  static final_audit audit;
  static lendpool::pool pool{[]() -> int { std::exit(0); }};
  (void)pool.try_acquire();
  for (;;) pause();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view scenario = argc == 2 ? argv[1] : "";
  if (scenario == "no_exceptions") {
    no_exceptions();
  } else if (scenario == "fork_after_work") {
    fork_after_work();
  } else if (scenario == "fork_with_keys_and_endpoints") {
    fork_with_keys_and_endpoints();
  } else if (scenario == "fork_before_work") {
    fork_before_work();
  } else if (scenario == "assertions_abort") {
    assertions_abort();
  } else if (scenario == "static_destruction") {
    static_destruction();
  } else if (scenario == "exit_from_a_hook") {
    exit_from_a_hook();
  } else {
    expect(false);
  }
  std::puts("scenario passed");
}
