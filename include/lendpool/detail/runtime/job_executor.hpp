// What the two executors of `pool` and `keyed_pool` have in common: their hooks run as jobs.
#pragma once

#include <stop_token>

#include "background_work.hpp"

namespace lendpool::detail {

class job_executor : public pool_executor {
 public:
  bool help(pool_lock& lock) noexcept final { return work_.run_one(lock); }
  void destroy_now(pool_lock& lock, slot& s) noexcept final { runner_.destroy_now(lock, s); }
  void run_job_of(pool_lock& lock, waiter& w, const std::stop_token* stop) noexcept final {
    runner_.run(lock, *w.given, &w, stop);
  }

 protected:
  job_executor(job_runner& runner, background_work& work) noexcept : runner_(runner), work_(work) {}

  job_runner& runner() const noexcept { return runner_; }
  background_work& background() const noexcept { return work_; }

 private:
  job_runner& runner_;
  background_work& work_;
};

}  // namespace lendpool::detail
