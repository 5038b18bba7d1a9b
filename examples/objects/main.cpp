// Four uses of object_pool. Each checks its own result.
// g++ -std=c++20 -pthread -Iinclude examples/objects/main.cpp -lzstd -lpng && ./a.out frames
#include <exception>
#include <iostream>
#include <string_view>

#include "budget.hpp"
#include "frames.hpp"
#include "particles.hpp"
#include "pipeline.hpp"

int main(int argc, char** argv) try {
  const std::string_view name = argc == 2 ? argv[1] : "";
  if (name == "pipeline") return pipeline::run() ? 0 : 1;
  if (name == "frames") return frames::run() ? 0 : 1;
  if (name == "budget") return budget::run() ? 0 : 1;
  if (name == "particles") return particles::run() ? 0 : 1;
  std::cerr << "usage: objects pipeline | frames | budget | particles\n";
  return 2;
} catch (const std::exception& e) {
  std::cerr << e.what() << '\n';
  return 1;
}
