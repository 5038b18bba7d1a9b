// Whether an exception is unwinding the calling thread's stack.
#pragma once

#include "compiler.hpp"

#include <exception>

#if LENDPOOL_EXCEPTIONS && LENDPOOL_LINUX && defined(__GLIBCXX__)
#include <cxxabi.h>
#endif

namespace lendpool::detail {

#if LENDPOOL_EXCEPTIONS && LENDPOOL_LINUX && defined(__GLIBCXX__)

/// The address of the count that `std::uncaught_exceptions()` returns. That call goes through two
/// shared libraries, and would add a fifth to the cost of a loan.
inline constinit thread_local const unsigned* uncaught_count = nullptr;

LENDPOOL_INLINE bool is_unwinding() noexcept {
  if (rarely(!uncaught_count)) {
    // The Itanium C++ ABI puts the count after one pointer.
    const char* globals = reinterpret_cast<const char*>(abi::__cxa_get_globals());
    uncaught_count = reinterpret_cast<const unsigned*>(globals + sizeof(void*));
  }
  return *uncaught_count != 0;
}

#else

inline bool is_unwinding() noexcept { return std::uncaught_exceptions() != 0; }

#endif

}  // namespace lendpool::detail
