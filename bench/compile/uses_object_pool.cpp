// The least that a program can do with an object_pool.
#include <lendpool/object_pool.hpp>

int main() {
  lendpool::object_pool<int> numbers;
  const auto number = numbers.acquire();
  return *number;
}
