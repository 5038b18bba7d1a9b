// The state behind when_all and when_any.
#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "call.hpp"

namespace lendpool::detail {

using any_state_ptr = std::unique_ptr<future_core, abandons>;
using group_members = std::vector<any_state_ptr>;

template <class T>
outcome<T>& result_of(const any_state_ptr& member) noexcept {
  return static_cast<future_state<T>&>(*member).result();
}

/// The fault of the first member that has one.
template <class... T>
fault first_fault(const group_members& members) noexcept {
  fault found;
  [[maybe_unused]] std::size_t i = 0;
  static_cast<void>(((found = result_of<T>(members[i++]).error()) || ...));
  return found;
}

template <class T>
class group final : public future_state<T> {
 public:
  /// Makes the outcome. `first` is the member that was ready first.
  using collector = outcome<T> (*)(group_members& members, std::size_t first);
  enum class until { any, all };

  static future<T> start(group_members members, until goal, collector collect) {
    auto* self = new group{std::move(members), goal, collect};
    future<T> result = future_of<T>(self);
    for (std::size_t i = 0; i < self->ears_.size(); ++i) {
      self->ears_[i].owner = self;
      self->retain();
      if (!self->members_[i]->listen(self->ears_[i])) self->ears_[i].on_ready();
    }
    self->count_down();
    return result;
  }

 private:
  /// Holds a reference to the group while it listens.
  struct ear final : listener {
    void on_ready() noexcept override {
      owner->arrive(static_cast<std::size_t>(this - owner->ears_.data()));
    }
    group* owner = nullptr;
  };

  group(group_members members, until goal, collector collect)
      : members_(std::move(members)),
        ears_(members_.size()),
        collect_(collect),
        goal_(goal),
        missing_(1 + (goal == until::all ? members_.size() : 1)) {}

  void arrive(std::size_t index) noexcept {
    std::size_t none = unlimited;
    if (goal_ == until::all ||
        first_.compare_exchange_strong(none, index, std::memory_order_relaxed)) {
      count_down();
    }
    this->release();
  }

  void count_down() noexcept {
    if (missing_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    finish([&](group_members& members) {
      return collect_(members, first_.load(std::memory_order_relaxed));
    });
  }

  void on_abandoned() noexcept override {
    finish([](group_members& /*members*/) { return fault{}; });
  }

  /// The first call completes the group, and abandons the members that are not ready.
  template <class Make>
  void finish(Make make) noexcept {
    group_members members;
    {
      const std::lock_guard lock{mutex_};
      if (std::exchange(finished_, true)) return;
      members.swap(members_);
    }
    this->store([&] { return make(members); });
    for (const any_state_ptr& member : members) {
      if (member->withdraw()) this->release();
    }
    members.clear();
    this->publish();
  }

  bool list_sources(std::vector<state_ref>& out) override {
    const std::lock_guard lock{mutex_};
    for (const any_state_ptr& member : members_) {
      if (!member->ready()) out.push_back(member->share());
    }
    return true;
  }

  std::mutex mutex_;  // Guards the next two, once `start` has returned.
  bool finished_ = false;
  group_members members_;
  std::vector<ear> ears_;
  const collector collect_;
  const until goal_;
  /// Arrivals still needed, and one for `start`.
  atomic<std::size_t> missing_;
  atomic<std::size_t> first_{unlimited};
};

template <class T>
group_members states_of(std::vector<future<T>>& futures) {
  group_members members;
  members.reserve(futures.size());
  for (future<T>& f : futures) members.emplace_back(future_access::take_state(f));
  return members;
}

}  // namespace lendpool::detail
