// Holding two objects of one pool at once.
#pragma once

#include <algorithm>
#include <chrono>
#include <lendpool/object_pool.hpp>
#include <span>
#include <vector>

using samples = std::vector<int>;

/// Whether two lists have the same values, in any order. It sorts a copy of each.
inline bool same_values(lendpool::object_pool<samples>& scratch, std::span<const int> left,
                        std::span<const int> right) {
  const auto copies = scratch.acquire_many(2, std::chrono::seconds{5});  // A vector of two leases.
  copies[0]->assign(left.begin(), left.end());
  copies[1]->assign(right.begin(), right.end());
  for (const auto& copy : copies) std::ranges::sort(*copy);
  return *copies[0] == *copies[1];
}
