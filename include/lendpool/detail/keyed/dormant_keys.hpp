// The keys that could be forgotten, the longest unused first.
#pragma once

#include <cstddef>

#include "shared_subpool.hpp"

namespace lendpool::detail {

class dormant_keys {
 public:
  /// A key that is listed already keeps its place.
  void update(shared_subpool& p) noexcept {
    if (!p.is_dormant()) return remove(p);
    if (keys_.contains(p)) return;
    keys_.push_back(p);
    ++size_;
  }
  void remove(shared_subpool& p) noexcept {
    if (!keys_.contains(p)) return;
    keys_.erase(p);
    --size_;
  }

  std::size_t size() const noexcept { return size_; }
  shared_subpool* oldest() const noexcept { return keys_.front(); }

 private:
  list<shared_subpool, &shared_subpool::dormant_link> keys_;
  std::size_t size_ = 0;
};

}  // namespace lendpool::detail
