// What the compiler and the system offer. Every shortcut in this folder stands beside a standard
// C++ path. Define LENDPOOL_STANDARD_ONLY, in every translation unit, to take the standard paths.
#pragma once

#include "../../version.hpp"

#include <version>

// These come first, so that an unsuitable build gets one clear error.
#if !defined(__cpp_concepts) || !defined(__cpp_lib_concepts)
#error "lendpool needs C++20 or later: compile with -std=c++20"
#elif !defined(__cpp_lib_jthread)
#error "lendpool needs std::stop_token: with libc++ before version 20, add -fexperimental-library"
#endif

#include <cstddef>

#if defined(__linux__) && defined(__LP64__) && !defined(LENDPOOL_STANDARD_ONLY)
#define LENDPOOL_LINUX 1
#else
#define LENDPOOL_LINUX 0
#endif

// LENDPOOL_STANDARD_ONLY does not switch this off. Forks and signals are no matter of speed: a
// child must never touch its parent's objects, and a worker must never take the host's signal.
#if defined(__unix__) || defined(__APPLE__)
#define LENDPOOL_POSIX 1
#else
#define LENDPOOL_POSIX 0
#endif

#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
#define LENDPOOL_EXCEPTIONS 1
#else
#define LENDPOOL_EXCEPTIONS 0
#endif

// GCC treats the code around an unconditional call of a cold function as cold too. So a function
// that is inlined into users' code must not make such a call. A FLAT function is not inlined
// itself, but all that it calls is, apart from NOINLINE and COLD functions.
#if defined(__GNUC__)
#define LENDPOOL_INLINE [[gnu::always_inline]] inline
#define LENDPOOL_NOINLINE [[gnu::noinline]]
#if defined(__OPTIMIZE_SIZE__)
#define LENDPOOL_FLAT [[gnu::noinline]]
#else
#define LENDPOOL_FLAT [[gnu::flatten, gnu::noinline]]
#endif
#define LENDPOOL_COLD [[gnu::cold, gnu::noinline]]
#else
#define LENDPOOL_INLINE inline
#define LENDPOOL_NOINLINE
#define LENDPOOL_FLAT
#define LENDPOOL_COLD
#endif

// Marks what must be the same in every shared library, even in one that hides its symbols.
#if defined(__GNUC__) && !defined(_WIN32)
#define LENDPOOL_SHARED [[gnu::visibility("default")]]
#else
#define LENDPOOL_SHARED
#endif

// Marks what each shared library must have a copy of, even one that exports its symbols.
#if defined(__GNUC__) && !defined(_WIN32)
#define LENDPOOL_PER_LIBRARY [[gnu::visibility("hidden")]]
#else
#define LENDPOOL_PER_LIBRARY
#endif

namespace lendpool::detail {

inline constexpr std::size_t cache_line = 64;

/// Holds a static variable that is never destroyed, so that the destructors of others can use it.
template <class T>
union immortal {
  constexpr immortal() noexcept : value() {}
  ~immortal() {}  // NOLINT(modernize-use-equals-default): that would be a deleted destructor
  T value;
};

/// Like `[[likely]]`, but for one term of a condition.
LENDPOOL_INLINE bool usually(bool condition) noexcept {
#if defined(__GNUC__)
  return __builtin_expect(condition, true);
#else
  return condition;
#endif
}

LENDPOOL_INLINE bool rarely(bool condition) noexcept { return !usually(!condition); }

/// Starts to load a cache line that will be read soon.
LENDPOOL_INLINE void prefetch([[maybe_unused]] const void* address) noexcept {
#if defined(__GNUC__)
  __builtin_prefetch(address);
#endif
}

}  // namespace lendpool::detail
