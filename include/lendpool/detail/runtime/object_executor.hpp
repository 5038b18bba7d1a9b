// The executor of `object_pool` and `pool_of`. Their callers make and check the objects, so the
// only background work is to destroy objects and to report leaks.
#pragma once

#include <cstddef>
#include <stop_token>

#include "loans.hpp"

namespace lendpool::detail {

/// Its destroys are not watched as jobs are, because there is no thread that could watch them.
class object_executor final : public pool_executor {
 public:
  explicit object_executor(runtime& rt) noexcept : runtime_(rt) {}

  bool is_busy() const noexcept override { return runtime_.runner.is_running(); }

  bool run_urgent_work(pool_lock& lock) noexcept override {
    const job_queue& jobs = lock.core().jobs();
    const bool any = jobs.first_queued_destroy() != nullptr;
    while (slot* s = jobs.first_queued_destroy()) destroy_now(lock, *s);
    return any;
  }
  bool run_one(pool_lock& lock) noexcept override { return help(lock); }
  bool help(pool_lock& lock) noexcept override {
    if (run_urgent_work(lock)) return true;
    if (!lock.core().sweeper().has_leaks()) return false;
    runtime_.background.report_leaks(lock);
    return true;
  }

  /// Nobody waits for a slot of a closed pool, so one release of the lock then serves many objects.
  LENDPOOL_FLAT void destroy_now(pool_lock& lock, slot& first) noexcept override {
    state_machine& core = lock.core();
    list<slot> batch;
    std::size_t room = core.status().closed ? 64 : 1;
    for (slot* s = &first; s && room > 0; s = core.jobs().first_queued_destroy(), --room) {
      core.jobs().claim_destroy(*s);
      batch.push_back(*s);
    }
    runtime_.runner.run_as_job([&] {
      lock.unlock();
      const ticks started = runtime_.now();
      for (slot& s : batch) runtime_.runner.destroy_object(s, borrower_context(runtime_), started);
      lock.lock();
      const ticks now = runtime_.now();
      while (slot* s = batch.pop_front()) core.on_vacancy().emptied(*s, now);
    });
  }

  void run_job_of(pool_lock& /*lock*/, waiter& /*w*/,
                  const std::stop_token* /*stop*/) noexcept override {
    LENDPOOL_ASSERT(false, "a pool of plain objects gives no job to a waiter");
  }

 private:
  runtime& runtime_;
};

}  // namespace lendpool::detail
