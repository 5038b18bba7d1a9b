// How `pool` and `keyed_pool` get their objects. Only a program that names this links workers and
// backoff.
#pragma once

#include <memory>

#include "../runtime/caller_executor.hpp"
#include "../runtime/runtime.hpp"
#include "../runtime/worker_executor.hpp"

namespace lendpool::detail {

struct made_by_jobs {
  static constexpr bool has_backend = true;

  static std::unique_ptr<pool_executor> make_executor(runtime& rt) {
    rt.state.core().dispatcher().enable_supplier();
    if (rt.settings.current().threading == threading::none) {
      return std::make_unique<caller_executor>(rt.runner, rt.background);
    }
    return std::make_unique<worker_executor>(rt.state, rt.settings.current().clock, rt.runner,
                                             rt.background);
  }
};

}  // namespace lendpool::detail
