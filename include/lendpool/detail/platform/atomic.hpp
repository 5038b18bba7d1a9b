// The library's one name for atomics, so that a model checker can replace them.
#pragma once

#include "compiler.hpp"

#include <atomic>

namespace lendpool::detail {

#if defined(LENDPOOL_ATOMIC)
template <class T>
using atomic = LENDPOOL_ATOMIC<T>;
#else
template <class T>
using atomic = std::atomic<T>;
#endif

}  // namespace lendpool::detail
