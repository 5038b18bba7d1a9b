// Usage: bench_shapes_standard pool|object_pool
// Prints the rate of one object at a time, in a program that is built with LENDPOOL_STANDARD_ONLY.
#include <cstdio>
#include <string_view>

#include "contenders.hpp"
#include "workloads.hpp"

int main(int argc, char** argv) {
  using namespace shapes;
  const std::string_view kind = argc == 2 ? argv[1] : "";
  if (kind != "pool" && kind != "object_pool") {
    std::fputs("usage: bench_shapes_standard pool|object_pool\n", stderr);
    return 2;
  }
  const auto rate = kind == "pool" ? measure<default_pool<>>(one_at_a_time)
                                   : measure<object_pool<>>(one_at_a_time);
  std::printf("%f\n", rate[0]);
}
