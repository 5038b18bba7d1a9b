// A program that uses only object_pool, whose object file must name no worker, backoff or
// failover.
#include <lendpool/object_pool.hpp>

int only_objects() {
  const auto is_valid = [](const int& number) { return number >= 0; };
  lendpool::object_pool<int> numbers{[] { return 0; }, {}, is_valid};
  const auto number = numbers.acquire();
  return *number;
}
