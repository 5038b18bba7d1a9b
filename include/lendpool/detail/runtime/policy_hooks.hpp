// The policies, as the runtime sees them: without their types.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stop_token>

#include "../../clock.hpp"
#include "../../context.hpp"
#include "../../policy/eviction.hpp"
#include "../core/job_queue.hpp"

namespace lendpool::detail {

/// The last hook that a job has called, of those that may return a future.
enum class job_stage : std::uint8_t { begun, create, probe };

/// A job, with what its hooks need.
struct running_job : job {
  LENDPOOL_COLD ~running_job() = default;

  /// The next hook overruns after `limit`, and is told to end by then or by `sooner`.
  void set_deadline(timebase clock, ticks limit, ticks sooner) noexcept {
    overruns_after = limit;
    context = lendpool::context{clock.to_user((std::min)(limit, sooner)), stop.get_token()};
  }

  links<running_job> resumed_link;
  lendpool::context context;
  ticks overruns_after = forever;
  std::stop_source stop{std::nostopstate};
  /// The stop token of the waiter that runs the job, if there is one.
  const std::stop_token* caller_stop = nullptr;
  maybe_error failure;
  job_stage stage = job_stage::begun;
  bool has_object = false;
  /// It is on the heap, so that it can wait for a hook's future.
  bool on_heap = false;
};

inline usage usage_of(const slot& s, ticks now, ticks idle_since) noexcept {
  return {to_duration(std::max<ticks>(now - s.created_at, 0)),
          to_duration(std::max<ticks>(now - idle_since, 0)), s.uses.get()};
}

/// These run user code, so the pool's lock is never held. They may throw, unless `noexcept`.
class policy_hooks {
 public:
  /// These two set `j.failure` if they fail. They return false if the hook returned a future, and
  /// then call `job_runner::resume` when that future is ready.
  virtual bool create(running_job& j) = 0;
  virtual bool probe(running_job& j) = 0;
  /// Readies a new object before its first probe.
  virtual bool restore(slot& s, const context& c) = 0;
  virtual bool evicts(slot& s, const usage& used) = 0;
  /// The factory's `destroy`.
  virtual void destroy(slot& s, const context& c) = 0;
  /// The object's destructor.
  virtual void destruct(slot& s) noexcept = 0;
  /// Runs the hooks that come before a loan. If they fail, the slot is gone and `w` is back in
  /// line.
  virtual bool validate(slot& s, waiter& w) noexcept = 0;

 protected:
  ~policy_hooks() = default;
};

}  // namespace lendpool::detail
