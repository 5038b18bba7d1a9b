// Measurements of one object at a time, whose pools and loops are in a shared library.
#pragma once

#include <vector>

namespace shapes {

[[gnu::visibility("default")]] std::vector<double> pool_in_library();
[[gnu::visibility("default")]] std::vector<double> object_pool_in_library();

}  // namespace shapes
