// What the parts of the checker share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "../checker.hpp"

namespace model {

inline constexpr unsigned most_threads = 12;
/// The failure of a run that needs more. It is the checker's limit, and no fault of the code.
inline constexpr const char* too_many_threads = "too many threads";
using timestamp = std::size_t;
/// For each thread, its last event that happens before a given one.
using vector_clock = std::span<timestamp>;
using stored_clock = std::array<timestamp, most_threads>;

// main.cpp: the operations that were reached, and the one that is weakened.

enum class operation : std::uint8_t { load, store, modify, light_fence, heavy_fence };

struct site {
  place at;
  operation kind;
  std::memory_order order;
  /// One bit for each scenario.
  std::uint64_t reached_by;
};

struct weakening {
  const site* where = nullptr;
  std::memory_order order{};
  /// The fence or the write does not happen.
  bool dropped = false;
};

/// Notes that the site was reached, and returns what to do there.
weakening visit(const place& at, operation kind, std::memory_order order);

// threads.cpp: Relacy's threads, and its searches.

/// Whether the running code is a scenario's or the library's, and not the checker's own.
inline bool in_scenario = false;

/// Spans each call into the checker. Another thread may have run by the time that it ends.
class checker_call {
 public:
  checker_call() noexcept;
  checker_call(const checker_call&) = delete;
  ~checker_call();

 private:
  bool from_scenario_;
};

unsigned current_thread();
vector_clock current_clock();
bool is_thread_local(const void* address);
void fail(const char* why, const place& at = place::here());

struct search {
  /// If 0, every schedule with at most `preemptions`.
  std::uint64_t random_runs = 0;
  unsigned preemptions = 0;
  bool prints_trace = false;
};
struct verdict {
  bool passed;
  std::uint64_t runs;
  char why[120];
};
/// A failure abandons the threads where they stand, so each search needs a process of its own.
verdict explore(const scenario& s, const search& how);

// atomics.cpp

/// Makes what was released to `from` happen before the current thread's next step.
void acquire_from(const stored_clock& from);
void release_to(stored_clock& to);
word latest_value(const cell* c);
void destroy_atomics();
void forget_atomics();

// memory.cpp

/// Checks a read of the byte at `address`, made by the instruction at `code`.
void note_read(const void* address, const void* code);
void forget_memory();
bool memory_leaked();

}  // namespace model
