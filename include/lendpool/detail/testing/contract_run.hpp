// How the contract checks put a policy to work.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "../../observer.hpp"
#include "../../options.hpp"
#include "../../testing/contract_report.hpp"

namespace lendpool::detail {

/// Watches a real pool, on the real clock, and takes every failure of a hook for a breach.
class contract_run final : public observer {
 public:
  static constexpr std::size_t borrowers = 4;
  static constexpr std::chrono::seconds patience{30};

  static options settings(std::shared_ptr<contract_run> watcher, std::size_t size) {
    return {.max_size = size,
            .acquire_timeout = patience,
            .probe_after = duration{},
            .fail_fast = true,
            .observer = std::move(watcher)};
  }

  void add(std::string breach) {
    const std::lock_guard lock{mutex_};
    report_.add(std::move(breach));
  }

  /// Empty once there has been a breach. Getting no object is one.
  template <class Pool>
  typename Pool::lease_type borrow(Pool& from) {
    if (const std::lock_guard lock{mutex_}; !report_.passed()) return {};
    auto loan = from.try_acquire_for(patience);
    if (loan) return *std::move(loan);
    const std::lock_guard lock{mutex_};
    if (report_.passed()) report_.add(loan.error().what());
    return {};
  }

  /// Has `use` called on many loans, from several threads at once. Some are discarded.
  template <class Pool, class Use>
  void exercise(Pool& from, const Use& use) {
    std::vector<std::jthread> threads(borrowers);
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&] {
        for (int round = 0; round < 20; ++round) {
          auto loan = borrow(from);
          if (!loan) return;
          use(*loan);
          std::this_thread::yield();
          if (round % 8 == 7) loan.discard();
        }
      }};
    }
  }

  /// Stops counting rejections, for a check that is about to cause some.
  void expect_rejections() {
    const std::lock_guard lock{mutex_};
    rejections_expected_ = true;
  }

  template <class Pool>
  testing::contract_report finish(Pool& used) {
    if (!used.drain(patience)) add("a hook did not return once the pool had closed");
    const std::lock_guard lock{mutex_};
    return report_;
  }

 private:
  bool wants_loans() const noexcept override { return false; }

  void on_event(const event& e) override {
    const std::lock_guard lock{mutex_};
    if (e.kind == event_kind::hook_stuck)
      report_.add(std::string{e.hook} + " overran its deadline");
    if (e.kind == event_kind::create_failed) {
      report_.add(std::string{"no object could be made: "} + e.error->what());
    }
    if (e.kind == event_kind::hook_failed && !rejections_expected_) {
      report_.add(std::string{"on a sound object, "} + e.error->what());
    }
  }

  std::mutex mutex_;  // Guards the rest.
  testing::contract_report report_;
  bool rejections_expected_ = false;
};

}  // namespace lendpool::detail
