// What ties a result, a statement or a transaction to one borrower.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "../sql_error.hpp"

namespace lendpool::odbc::detail {

/// Whatever shares this touches the connection only under its lock, and only until it is over.
/// The lock matters when the loan ends on another thread, as when a pool's worker closes it.
class loan {
 public:
  void require_running() const {
    if (over_.load(std::memory_order_relaxed)) {
      throw sql_error("HY010", "this outlived its lease: the connection has been returned");
    }
  }

  template <class Call>
  auto use(Call call) -> decltype(call()) {
    const std::lock_guard lock{mutex_};
    require_running();
    return call();
  }

  template <class Call>
  void use_if_running(Call call) noexcept {
    const std::lock_guard lock{mutex_};
    if (!over_.load(std::memory_order_relaxed)) call();
  }

  /// Cuts off all who share `current`. If nobody does, it can serve the next borrower.
  static void end(std::shared_ptr<loan>& current) noexcept {
    if (!current) return;
    const bool shared = current.use_count() > 1;
    current->use_if_running([&] { current->over_.store(shared, std::memory_order_relaxed); });
    if (shared) current.reset();
  }

 private:
  std::mutex mutex_;
  std::atomic<bool> over_ = false;
};

}  // namespace lendpool::odbc::detail
