// Runs a scenario on Relacy's fibers, and stands in for the system's threads, locks and clocks.
#include <link.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <utility>

#include "relacy.hpp"

namespace model {
namespace {

constexpr std::int64_t second = 1'000'000'000;
constexpr std::int64_t no_deadline = INT64_MAX;
/// A sleep that is longer is never relied on to end, so it cannot make up for a lost wake-up.
constexpr std::int64_t short_sleep = 2 * second;

/// Fibers share the program's thread-local variables, so each keeps a copy while others run.
struct locals {
  char bytes[2048];
};
std::span<char> live_locals;
locals fresh_locals;

struct fiber {
  void* (*body)(void*) = nullptr;
  void* argument = nullptr;
  void (*at_end)(void*) = nullptr;
  void* at_end_argument = nullptr;
  rl::win_waitable_object* handle = nullptr;
  rl::thread_id_t index = 0;
  const void* futex = nullptr;
  std::int64_t deadline = 0;
  const fiber* joins = nullptr;
  bool finished = false;
  bool pausing = false;
  locals saved;
};
fiber fibers[most_threads];
fiber* fiber_of_thread[most_threads];
unsigned fibers_used = 0;
fiber* owner_of_locals = nullptr;

const scenario* running = nullptr;
verdict outcome;
std::int64_t now = 0;
// These vary between random runs. Switching at every step would seldom keep one thread waiting
// for long, and many faults need that.
unsigned steps_per_switch = 1;
std::int64_t time_per_reading = 0;
/// How many more sleeps may end while other threads could run, by a timeout or for no reason.
unsigned early_ends = 0;

fiber& this_fiber() { return *fiber_of_thread[current_thread()]; }

void find_locals() {
  dl_iterate_phdr(
      [](dl_phdr_info* program, std::size_t, void*) {
        for (const auto& header : std::span{program->dlpi_phdr, program->dlpi_phnum}) {
          if (header.p_type != PT_TLS) continue;
          live_locals = {static_cast<char*>(program->dlpi_tls_data), header.p_memsz};
        }
        return 1;
      },
      nullptr);
  if (live_locals.empty() || live_locals.size() > sizeof(locals)) {
    throw std::length_error{"the program's thread-local variables were not found, or do not fit"};
  }
  std::memcpy(&fresh_locals, live_locals.data(), live_locals.size());
}

void resume_scenario() {
  if (fiber* me = &this_fiber(); me != owner_of_locals) {
    if (owner_of_locals) {
      std::memcpy(&owner_of_locals->saved, live_locals.data(), live_locals.size());
    }
    std::memcpy(live_locals.data(), &me->saved, live_locals.size());
    owner_of_locals = me;
  }
  in_scenario = true;
}

fiber& make_fiber(void* (*body)(void*), void* argument) {
  if (fibers_used == current_clock().size()) fail(too_many_threads);
  return fibers[fibers_used++] = {.body = body, .argument = argument, .saved = fresh_locals};
}

void wake(fiber& sleeper) {
  sleeper.futex = nullptr;
  if (&sleeper != &this_fiber()) rl::ctx().unpark_thread(sleeper.index, false, {"futex"});
}

/// Relacy's own timed waits are not used: its systematic search can resume a finished thread.
void time_out_if_all_sleep() {
  fiber* first = nullptr;
  for (fiber& each : std::span{fibers, fibers_used}) {
    if (each.finished || (each.joins && !each.joins->finished)) continue;
    if (!each.futex) return;
    if (!first || each.deadline < first->deadline) first = &each;
  }
  if (!first || first->deadline - now > short_sleep) return;
  now = std::max(now, first->deadline);
  wake(*first);
}

void end_early(fiber& sleeper) {
  --early_ends;
  if (sleeper.deadline != no_deadline) now = std::max(now, sleeper.deadline);
  wake(sleeper);
}

void* run_fiber(void* started) {
  fiber& me = *static_cast<fiber*>(started);
  fiber_of_thread[current_thread()] = &me;
  me.index = static_cast<rl::thread_id_t>(current_thread());
  resume_scenario();
  me.body(me.argument);
  if (me.at_end) me.at_end(me.at_end_argument);
  in_scenario = false;
  me.finished = true;
  time_out_if_all_sleep();
  return nullptr;
}

/// Relacy stops giving stale values to a thread that has blocked. The standard does not.
template <class Block>
auto blocking(Block block) {
  rl::thread_info_base& me = *rl::ctx().threadx_;
  const rl::timestamp_t last_yield = me.last_yield_;
  const auto result = block();
  me.last_yield_ = last_yield;
  return result;
}

std::int64_t nanoseconds(const timespec& t) { return t.tv_sec * second + t.tv_nsec; }

/// Blocks until a wake-up for `address` or until `deadline`. It may also end for no reason.
void sleep_on(const void* address, std::int64_t deadline) {
  fiber& me = this_fiber();
  me.futex = address;
  me.deadline = deadline;
  const bool systematic = !rl::ctx().is_random_sched();
  if (systematic && deadline != no_deadline && early_ends > 0 && choose(2) == 0) end_early(me);
  time_out_if_all_sleep();
  if (me.futex)
    blocking([] { return rl::ctx().park_current_thread(false, false, false, {"futex"}); });
}

void wake_one(const void* address) {
  fiber* sleepers[most_threads];
  unsigned count = 0;
  for (fiber& each : std::span{fibers, fibers_used}) {
    if (each.futex == address) sleepers[count++] = &each;
  }
  if (count > 0) wake(*sleepers[choose(count)]);
}

/// A futex orders no memory here.
void futex_wait(const void* address, word expected, std::int64_t deadline) {
  const cell* c = *static_cast<cell* const*>(address);
  interleave();
  if (latest_value(c) == expected) sleep_on(address, deadline);
}

void futex_wake_one(const void* address) {
  interleave();
  wake_one(address);
}

/// Moves the clock on and lets other threads run. The sleeper stays runnable, because a sleep may
/// end at any point of the other threads' work.
void sleep_for(std::int64_t span) {
  const checker_call call;
  now += span;
  for (fiber& each : std::span{fibers, fibers_used}) {
    if (each.futex && each.deadline <= now) wake(each);
  }
  this_fiber().pausing = false;
  pause();
}

struct mutex_state {
  const pthread_mutex_t* address;
  const fiber* holder;
  /// What happens before the last unlock.
  stored_clock released;
};
mutex_state mutexes[256];
unsigned mutexes_used = 0;

/// The mutex itself holds the index of its state, so a new mutex at an old address starts afresh.
mutex_state& state_of(pthread_mutex_t* mutex) {
  unsigned& number = mutex->__data.__count;
  if (number == 0 || number > mutexes_used || mutexes[number - 1].address != mutex) {
    if (mutexes_used == std::size(mutexes)) fail("too many mutexes");
    mutexes[mutexes_used] = {mutex, nullptr, {}};
    number = ++mutexes_used;
  }
  return mutexes[number - 1];
}

/// Returns whether it took the mutex, which it always does if it `waits`.
bool lock_mutex(pthread_mutex_t* mutex, bool waits) {
  const checker_call call;
  interleave();
  mutex_state& state = state_of(mutex);
  if (state.holder == &this_fiber()) fail("a thread locked a mutex that it holds");
  while (waits && state.holder) sleep_on(mutex, no_deadline);
  if (state.holder) return false;
  state.holder = &this_fiber();
  acquire_from(state.released);
  return true;
}

void unlock_mutex(pthread_mutex_t* mutex) {
  const checker_call call;
  interleave();
  mutex_state& state = state_of(mutex);
  if (state.holder != &this_fiber()) fail("a thread unlocked a mutex that it does not hold");
  state.holder = nullptr;
  release_to(state.released);
  wake_one(mutex);
}

template <rl::thread_id_t Threads>
struct suite : rl::test_suite<suite<Threads>, 1> {
  static constexpr rl::thread_id_t dynamic_thread_count = Threads - 1;

  void thread(unsigned /*index*/) {
    forget_memory();
    forget_atomics();
    fibers_used = mutexes_used = 0;
    owner_of_locals = nullptr;
    now = second;
    const bool random = rl::ctx().is_random_sched();
    steps_per_switch = random ? 1U << choose(6) : 1;
    time_per_reading = random && choose(2) == 0 ? 600'000 : 30'000;
    early_ends = random ? choose(4) : 1;
    run_fiber(&make_fiber([](void*) -> void* { return running->body(), nullptr; }, nullptr));
  }
  void after() {
    if (memory_leaked()) fail("memory leak");
    destroy_atomics();
  }
};

template <template <rl::thread_id_t> class Scheduler, rl::thread_id_t Threads>
void run_search(rl::test_params& params, bool prints_trace) {
  rl::ostringstream state;
  const auto run = [&](bool again) {
    return rl::run_test<suite<Threads>, Scheduler<Threads>>(params, state, again);
  };
  const rl::test_result_e result = run(false);
  outcome.passed = result == rl::test_result_success;
  outcome.runs = params.stop_iteration;
  if (outcome.passed) return;
  if (!outcome.why[0]) {
    std::snprintf(outcome.why, sizeof outcome.why, "%s", rl::test_result_str(result));
  }
  if (!prints_trace) return;
  params.initial_state = state.str();
  params.collect_history = true;
  run(true);
}

}  // namespace

checker_call::checker_call() noexcept : from_scenario_(std::exchange(in_scenario, false)) {}
checker_call::~checker_call() {
  if (from_scenario_) resume_scenario();
}

unsigned current_thread() { return static_cast<unsigned>(rl::ctx().current_thread()); }

vector_clock current_clock() {
  rl::context& c = rl::ctx();
  return {c.threadx_->acq_rel_order_, c.is_random_sched() ? most_threads : systematic_threads};
}

bool is_thread_local(const void* address) {
  const auto number = [](const void* p) { return reinterpret_cast<std::uintptr_t>(p); };
  return number(address) - number(live_locals.data()) < live_locals.size();
}

void fail(const char* why, const place& at) {
  in_scenario = false;
  std::snprintf(outcome.why, sizeof outcome.why, "%s", why);
  rl::ctx().fail_test(outcome.why, rl::test_result_user_assert_failed, info(at));
}

void expect(bool holds, const char* what, const place& at) {
  if (!holds) fail(what, at);
}

unsigned choose(unsigned count) {
  const checker_call call;
  return count == 1 ? 0 : rl::rand(count);
}

void interleave() {
  const checker_call call;
  this_fiber().pausing = false;
  if (rl::ctx().is_random_sched() && early_ends > 0 && choose(8) == 0) {
    if (fiber& any = fibers[choose(fibers_used)]; any.futex) end_early(any);
  }
  if (choose(steps_per_switch) == 0) rl::ctx().sched();
}

void pause() {
  if (std::exchange(this_fiber().pausing, true)) return;
  const checker_call call;
  // A systematic search of a busy wait ends only if the waiter is made to see news.
  rl::ctx().is_random_sched() ? rl::ctx().sched() : rl::ctx().yield(1, {"pause"});
}

verdict explore(const scenario& s, const search& how) {
  find_locals();
  __libc_single_threaded = 0;  // Or std::shared_ptr would count without atomics.
  running = &s;
  std::ostream silent{nullptr};
  rl::test_params params;
  params.progress_stream = &silent;
  params.execution_depth_limit = 50'000;
  if (how.random_runs > 0) {
    params.iteration_count = how.random_runs;
    run_search<rl::random_scheduler, most_threads>(params, how.prints_trace);
  } else {
    params.search_type = rl::sched_bound;
    params.context_bound = how.preemptions;
    run_search<rl::context_bound_scheduler, systematic_threads>(params, how.prints_trace);
  }
  return outcome;
}

}  // namespace model

// Defined in the program, these replace the C library's, for the standard library too.
extern "C" {

int pthread_create(pthread_t* id, const pthread_attr_t* /*attributes*/, void* (*body)(void*),
                   void* argument) noexcept {
  const model::checker_call call;
  model::fiber& made = model::make_fiber(body, argument);
  made.handle = rl::ctx().create_thread(model::run_fiber, &made);
  *id = static_cast<pthread_t>(&made - model::fibers) + 1;
  return 0;
}

int pthread_join(pthread_t id, void** /*result*/) {
  const model::checker_call call;
  const model::fiber& other = model::fibers[id - 1];
  model::this_fiber().joins = &other;
  model::time_out_if_all_sleep();
  model::blocking([&] { return other.handle->wait(false, false, {"join"}); });
  return 0;
}

pthread_t pthread_self() noexcept {
  return model::in_scenario ? static_cast<pthread_t>(&model::this_fiber() - model::fibers) + 1 : 1;
}

int pthread_detach(pthread_t /*id*/) noexcept { return 0; }
int pthread_setname_np(pthread_t /*id*/, const char* /*name*/) noexcept { return 0; }
int get_nprocs() noexcept { return 4; }  // Enough for two workers to search at once.
int pthread_sigmask(int /*how*/, const sigset_t* /*set*/, sigset_t* /*old*/) noexcept { return 0; }
int sched_getaffinity(pid_t /*id*/, size_t /*size*/, cpu_set_t* /*set*/) noexcept { return -1; }
int sched_getscheduler(pid_t /*id*/) noexcept { return -1; }
int sched_yield() noexcept { return model::pause(), 0; }

int nanosleep(const timespec* span, timespec* /*left*/) {
  model::sleep_for(model::nanoseconds(*span));
  return 0;
}

// Outside a scenario the process has one thread, and so needs no lock. Each call counts as a read
// of the mutex, so that a call which races with its construction or freeing is a data race.

int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  if (!model::in_scenario) return 0;
  model::lock_mutex(mutex, true);
  model::note_read(mutex, __builtin_return_address(0));
  return 0;
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) noexcept {
  if (!model::in_scenario) return 0;
  const bool locked = model::lock_mutex(mutex, false);
  model::note_read(mutex, __builtin_return_address(0));
  return locked ? 0 : EBUSY;
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) noexcept {
  if (!model::in_scenario) return 0;
  model::note_read(mutex, __builtin_return_address(0));
  model::unlock_mutex(mutex);
  return 0;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): registers a thread-local variable's destructor
int __cxa_thread_atexit(void (*destroy)(void*), void* object, void* /*library*/) noexcept {
  model::fiber& me = model::this_fiber();
  if (me.at_end) model::fail("too many thread-local destructors");
  me.at_end = destroy;
  me.at_end_argument = object;
  return 0;
}

int clock_gettime(clockid_t /*clock*/, timespec* time) noexcept {
  model::now += model::time_per_reading;
  *time = {model::now / model::second, model::now % model::second};
  return 0;
}

int clock_getres(clockid_t /*clock*/, timespec* step) noexcept {
  *step = {0, 4'000'000};
  return 0;
}

long syscall(long number, ...) noexcept {
  const model::checker_call call;
  if (number != SYS_futex) model::fail("a system call that is not modelled");
  std::va_list arguments;
  va_start(arguments, number);
  const void* address = va_arg(arguments, void*);
  const int command = va_arg(arguments, int);
  const unsigned value = va_arg(arguments, unsigned);
  const timespec* limit = va_arg(arguments, const timespec*);
  va_end(arguments);

  if (command == FUTEX_WAKE_PRIVATE && value == 1) {
    model::futex_wake_one(address);
  } else if (command == FUTEX_WAIT_PRIVATE || command == FUTEX_WAIT_BITSET_PRIVATE) {
    const std::int64_t base = command == FUTEX_WAIT_PRIVATE ? model::now : 0;
    model::futex_wait(address, value,
                      limit ? base + model::nanoseconds(*limit) : model::no_deadline);
  } else {
    model::fail("a futex command that is not modelled");
  }
  return 0;
}
}
