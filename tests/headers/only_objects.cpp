// A program that uses only object_pool, whose object file must name no worker.
#include <lendpool/object_pool.hpp>

int only_objects() {
  lendpool::object_pool<int> numbers;
  const auto number = numbers.acquire();
  return *number;
}
