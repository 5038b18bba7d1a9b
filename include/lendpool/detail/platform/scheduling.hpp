// The main thread's CPU set and priority, which the library's threads take as their own.
#pragma once

#include "compiler.hpp"

#include <algorithm>
#include <cstddef>
#include <thread>

#if LENDPOOL_LINUX
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#include <cerrno>
#include <cstring>
#endif

namespace lendpool::detail {

#if LENDPOOL_LINUX

// In the calls below, the id 0 is the calling thread, and the id of the process is its main thread.
// Nothing is set unless it differs, because sandboxes often forbid the calls that set.

/// Room for 8,192 processors, which is the most that Linux supports.
using cpu_mask = cpu_set_t[8192 / CPU_SETSIZE];

inline void copy_cpu_set(pid_t from) noexcept {
  cpu_mask wanted{};
  cpu_mask own{};
  if (sched_getaffinity(from, sizeof wanted, wanted) != 0) return;
  if (sched_getaffinity(0, sizeof own, own) != 0) return;
  if (std::memcmp(wanted, own, sizeof own) != 0) sched_setaffinity(0, sizeof wanted, wanted);
}

/// Returns false if the system refused a change.
inline bool copy_priority(pid_t from) noexcept {
  int policy = sched_getscheduler(from);
  sched_param wanted{};
  sched_param own{};
  if (policy < 0 || sched_getparam(from, &wanted) != 0 || sched_getparam(0, &own) != 0) return true;
  errno = 0;
  int nice = getpriority(PRIO_PROCESS, static_cast<id_t>(from));
  const int own_nice = getpriority(PRIO_PROCESS, 0);
  if (errno != 0) return true;

  if ((policy & SCHED_RESET_ON_FORK) != 0) {
    // That thread has asked that no other inherit a raised priority from it.
    policy &= ~SCHED_RESET_ON_FORK;
    if (policy != SCHED_BATCH && policy != SCHED_IDLE) policy = SCHED_OTHER;
    wanted = {};
    nice = (std::max)(nice, 0);
  }
  const bool has_policy =
      (policy == sched_getscheduler(0) && wanted.sched_priority == own.sched_priority) ||
      sched_setscheduler(0, policy, &wanted) == 0;
  const bool has_nice = nice == own_nice || setpriority(PRIO_PROCESS, 0, nice) == 0;
  return has_policy && has_nice;
}

#endif

/// Gives the calling thread the main thread's CPU set, scheduling policy and nice value, in place
/// of those of the thread that started it. Returns false if the system refused the priority.
inline bool adopt_main_thread_scheduling() noexcept {
#if LENDPOOL_LINUX
  const pid_t main_thread = getpid();
  copy_cpu_set(main_thread);
  return copy_priority(main_thread);
#else
  return true;
#endif
}

/// How many processors the main thread may run on. At least 1.
inline std::size_t allowed_cpus() noexcept {
#if LENDPOOL_LINUX
  if (cpu_mask allowed{}; sched_getaffinity(getpid(), sizeof allowed, allowed) == 0) {
    return static_cast<std::size_t>((std::max)(CPU_COUNT_S(sizeof allowed, allowed), 1));
  }
#endif
  return (std::max)(std::thread::hardware_concurrency(), 1U);
}

}  // namespace lendpool::detail
