// Where the failures of posted tasks and of hooks go.
#pragma once

#include <utility>

#include "../../thread_pool_options.hpp"
#include "../support/error_log.hpp"
#include "../support/text.hpp"

namespace lendpool::detail::tasks {

/// Gives failures to `on_error`, or writes them to standard error. Thread-safe.
class error_reporter {
 public:
  explicit error_reporter(const thread_pool_options& settings) noexcept : options_(settings) {}

  /// `subject` names what failed, such as "a task". The pool's lock must not be held.
  LENDPOOL_COLD void report(const char* subject, const fault& error) noexcept {
    if (!options_.on_error) return print(subject, error);
    if (auto thrown = thrown_by([&] { options_.on_error(error); })) {
      print(subject, error);
      print("on_error", std::move(thrown));
    }
  }

 private:
  void print(const char* subject, const fault& error) noexcept {
    if (!log_.admit(timebase{options_.clock.get()}.now())) return;
    thrown_by([&] {
      text line;
      line.pool(options_.name) << subject << " failed: " << error.message();
      log_.write(line.one_line());
    });
  }

  const thread_pool_options& options_;
  error_log log_;
};

}  // namespace lendpool::detail::tasks
