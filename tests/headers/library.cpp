#include "library.hpp"

#include <sstream>

namespace library {

int& storage_takes() {
  static int count = 0;
  return count;
}

std::unique_ptr<pool> make_pool(const lendpool::options& settings) {
  return std::make_unique<pool>(zeros{}, settings);
}

lendpool::lease<int> acquire(pool& from) { return from.acquire(); }

void release(lendpool::lease<int>& loan) { loan.release(); }

void read_a_bad_setting() {
  std::istringstream file{"max_size = many"};
  static_cast<void>(lendpool::read_settings(file, lendpool::dialect::native));
}

int submit_and_wait(lendpool::thread_pool& tasks, int value) {
  return tasks.submit([value] { return value; }).get();
}

void wait_idle(lendpool::thread_pool& tasks) { tasks.wait_idle(); }

}  // namespace library
