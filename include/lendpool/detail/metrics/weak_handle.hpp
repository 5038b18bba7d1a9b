// What the meters of object pools and thread pools have in common.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>

#include "../platform/atomic.hpp"
#include "fork_safe.hpp"

namespace lendpool::detail {

/// Refers to a pool without keeping it alive. Thread-safe.
template <class Pool>
class weak_handle {
 public:
  explicit weak_handle(Pool& pool) noexcept : pool_(&pool) {}

  /// Calls `use(pool)`, unless the pool is gone or is a parent process's. Returns whether it did.
  /// Calls take turns, and the pool's destructor waits for them, so they must run no user code.
  template <class Use>
  bool visit(Use use) {
    const std::lock_guard lock{mutex_};
    // The child of a fork leaks such a pool, so asking it is safe.
    if (!pool_ || pool_->forked()) return false;
    use(*pool_);
    return true;
  }
  bool alive() {
    return visit([](Pool& /*pool*/) {});
  }
  /// The pool is being destroyed.
  void reset() noexcept {
    const std::lock_guard lock{mutex_};
    pool_ = nullptr;
  }

 private:
  fork_safe_mutex mutex_;
  Pool* pool_;
};

/// Histograms that are on while any registry wants them.
template <class Histograms>
class shared_histograms {
 public:
  bool on() const noexcept { return wanted_by_ > 0; }

  /// One more, or one fewer, registry wants them. Returns whether `on` has changed. Calls must not
  /// overlap, so they are made inside `weak_handle::visit`.
  bool set_wanted(bool wanted) {
    if (wanted && !histograms_) histograms_ = std::make_unique<Histograms>();
    return wanted ? ++wanted_by_ == 1 : --wanted_by_ == 0;
  }

  /// Null until they are first wanted, and never changed after that. So a pool that has been told
  /// to meter may use them without a lock.
  Histograms* get() const noexcept { return histograms_.get(); }

 private:
  atomic<std::size_t> wanted_by_{0};
  std::unique_ptr<Histograms> histograms_;
};

}  // namespace lendpool::detail
