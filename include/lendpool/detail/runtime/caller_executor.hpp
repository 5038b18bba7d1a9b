// The executor of `threading::none`: whoever calls the pool does its work.
#pragma once

#include "background_work.hpp"

namespace lendpool::detail {

class caller_executor final : public pool_executor {
 public:
  caller_executor(job_runner& runner, background_work& work) noexcept
      : runner_(runner), work_(work) {}

  bool is_autonomous() const noexcept override { return false; }
  bool is_busy() const noexcept override { return runner_.is_running(); }
  const acquire_error* failure() noexcept override { return nullptr; }
  bool has_no_thread() const noexcept override { return false; }
  ticks retry_after() const noexcept override { return forever; }
  void wake_workers() noexcept override {}
  bool run_urgent_work(pool_lock& lock) noexcept override {
    return runner_.run_queued_destroys(lock);
  }
  bool run_one(pool_lock& lock) noexcept override { return work_.run_one(lock); }
  void on_close() noexcept override {}
  void stop(pool_lock& /*lock*/, ticks /*deadline*/) noexcept override {}

 private:
  job_runner& runner_;
  background_work& work_;
};

}  // namespace lendpool::detail
