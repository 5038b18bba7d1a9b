// The executor of `threading::none`: whoever calls the pool does its work.
#pragma once

#include "job_executor.hpp"

namespace lendpool::detail {

class caller_executor final : public job_executor {
 public:
  caller_executor(job_runner& runner, background_work& work) noexcept
      : job_executor(runner, work) {}

  bool is_busy() const noexcept override { return runner().is_running(); }
  bool run_urgent_work(pool_lock& lock) noexcept override {
    return runner().run_queued_destroys(lock);
  }
  bool run_one(pool_lock& lock) noexcept override { return help(lock); }
};

}  // namespace lendpool::detail
