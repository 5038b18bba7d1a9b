// Checks of preconditions and invariants. Define LENDPOOL_ASSERTIONS to switch them on.
#pragma once

#include "../platform/compiler.hpp"

#if defined(LENDPOOL_ASSERTIONS)

#include <cstdio>
#include <cstdlib>

namespace lendpool::detail {

[[noreturn]] LENDPOOL_COLD inline void assertion_failed(const char* rule, const char* file,
                                                        int line) noexcept {
  std::fprintf(stderr, "lendpool: %s:%d: assertion failed: %s\n", file, line, rule);
  std::abort();
}

}  // namespace lendpool::detail

/// Prints `rule`, a sentence that says what must hold, and aborts unless `condition` is true.
#define LENDPOOL_ASSERT(condition, rule) \
  ((condition) ? void() : ::lendpool::detail::assertion_failed(rule, __FILE__, __LINE__))

#else

// The condition is compiled, so that its variables count as used, but is never evaluated.
#define LENDPOOL_ASSERT(condition, rule) (false ? static_cast<void>(condition) : void())

#endif
