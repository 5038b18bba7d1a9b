// What the scenarios ask of the checker. Only the checker includes Relacy.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#if !__has_builtin(__builtin_COLUMN)
#include <source_location>
#endif

namespace model {

/// As a default argument, the place of the call.
struct place {
  static constexpr place here(const char* file = __builtin_FILE(),
                              const char* function = __builtin_FUNCTION(),
                              unsigned line = __builtin_LINE(),
#if __has_builtin(__builtin_COLUMN)
                              unsigned column = __builtin_COLUMN()) {
    return {file, function, line, column};
#else
                              std::source_location call = std::source_location::current()) {
    return {file, function, line, call.column()};
#endif
  }
  const char* file;
  const char* function;
  unsigned line;
  unsigned column;
};

using word = std::uint64_t;
struct cell;

cell* make_cell(word value);
word load(cell* c, std::memory_order order, const place& at);
void store(cell* c, word value, std::memory_order order, const place& at);
word modify(cell* c, word (*change)(word old, word operand), word operand, std::memory_order order,
            const place& at);
/// Returns the value that it found.
word compare_exchange(cell* c, word expected, word desired, std::memory_order success,
                      std::memory_order failure, const place& at);
void light_fence(const place& at = place::here());
/// Returns true, as the system call does when it works.
bool heavy_fence(const place& at = place::here());
/// One turn of a busy wait.
void pause();

void* allocate(std::size_t size, std::size_t alignment);
void deallocate(void* block);

/// Other threads may run here.
void interleave();
/// The search tries the values below `count`.
unsigned choose(unsigned count);
void expect(bool holds, const char* what, const place& at = place::here());

/// Making one at namespace scope adds it to `scenarios()`.
struct scenario {
  /// With `preemptions`, every schedule that has at most so many is searched as well as the random
  /// ones. That needs exactly two threads beside the one that runs `body`.
  scenario(const char* name, unsigned random_runs, unsigned preemptions, void (*body)());
  const char* name;
  unsigned random_runs;
  unsigned preemptions;
  void (*body)();
};
std::vector<scenario>& scenarios();

}  // namespace model
