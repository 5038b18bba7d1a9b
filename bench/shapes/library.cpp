#include "library.hpp"

#include "contenders.hpp"
#include "workloads.hpp"

namespace shapes {

std::vector<double> pool_in_library() { return measure<default_pool<>>(one_at_a_time); }

std::vector<double> object_pool_in_library() { return measure<object_pool<>>(one_at_a_time); }

}  // namespace shapes
