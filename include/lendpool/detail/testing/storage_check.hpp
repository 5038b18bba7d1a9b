// Calls a storage policy as a pool would, with no pool.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#include "../../testing/contract_report.hpp"
#include "../binding/storage_adapter.hpp"

namespace lendpool::detail {

template <class Storage, class T>
class storage_check final : lender {
 public:
  template <class Make>
  storage_check(Storage policy, Make make) : storage_(std::move(policy)) {
    while (objects_.size() < object_count) {
      slot& s = objects_.emplace_back(make);
      s.owner = this;
      s.created_at = static_cast<ticks>(objects_.size()) * second;
    }
  }

  /// The pool gains an object every hundred steps, and in the end the storage is emptied.
  testing::contract_report run() {
    for (std::size_t known = 0; known < object_count && report_.passed(); ++known) {
      if (const auto thrown = thrown_by([&] { storage_.reserve(known + 1); })) {
        report_.add(hook_failure("reserve", thrown).what());
      }
      outside_.push_back(&objects_[known]);
      for (int step = 0; step < 100 && report_.passed(); ++step) random_step();
    }
    while (!stored_.empty() && report_.passed()) take();
    return report_;
  }

 private:
  static constexpr std::size_t object_count = 40;

  struct filled_cell : cell<T> {
    template <class Make>
    explicit filled_cell(Make& make) {
      ::new (static_cast<void*>(std::addressof(this->object))) T(make());
    }
    ~filled_cell() { std::destroy_at(std::addressof(this->object)); }
  };

  void random_step() {
    if (!outside_.empty() && (stored_.empty() || random_() % 2 == 0)) {
      storage_.put(move_any(outside_, stored_));
    } else if (random_() % 3 == 0) {
      storage_.remove(move_any(stored_, outside_));
    } else {
      take();
    }
  }

  slot& move_any(std::vector<slot*>& from, std::vector<slot*>& to) {
    std::swap(from[random_() % from.size()], from.back());
    to.push_back(from.back());
    from.pop_back();
    return *to.back();
  }

  void take() {
    const idle_object taken = storage_.take_handle();
    const auto is_taken = [&](slot* s) { return idle_object{*s} == taken; };
    if (std::erase_if(stored_, is_taken) == 0) {
      report_.add(std::any_of(outside_.begin(), outside_.end(), is_taken)
                      ? "take gave an object that had been taken or removed"
                      : "take gave an object that was never put");
      return;
    }
    outside_.push_back(&slot_of(taken));
    outside_.back()->uses.set(taken.uses() + random_() % 3);
  }

  // No object is ever lent here, so only the last two can be called.
  void return_slot(slot& /*s*/) noexcept override {}
  void end_loan(slot& /*s*/, loan_ending /*how*/) noexcept override {}
  std::stop_token stop_token_of(slot& /*s*/) override { return {}; }
  duration age_of(const slot& s) const noexcept override {
    return to_duration(objects_.back().created_at - s.created_at);
  }
  std::string_view origin_of(const slot& s) const noexcept override {
    return s.created_at / second % 2 == 0 ? "one endpoint" : "another endpoint";
  }

  std::deque<filled_cell> objects_;
  storage_adapter<Storage, T> storage_;
  std::vector<slot*> stored_;
  std::vector<slot*> outside_;
  std::minstd_rand random_{1};
  testing::contract_report report_;
};

}  // namespace lendpool::detail
