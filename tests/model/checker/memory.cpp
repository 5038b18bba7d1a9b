// Plain memory. Relacy checks only variables that are declared as its own, so the scenarios are
// compiled with -fsanitize=thread, and these stand in for that library and use Relacy's clocks.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "machine.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's bounds of the program's image
extern "C" const char __executable_start[], _end[];

namespace model {
namespace {

constexpr std::size_t granule = 8;

struct access {
  access* next;
  const void* code;
  timestamp when;
  unsigned thread;
  /// One bit for each byte of the granule.
  unsigned bytes;
  bool writes;
};

/// The accesses to one granule that a later one could still race with.
struct shadow {
  std::uintptr_t granule;
  std::uint64_t run;
  access* first;
};

std::uint64_t this_run = 1;
shadow shadows[1 << 15];
access accesses[1 << 15];
std::size_t accesses_used = 0;

// Nothing is reused within a run, so every use of a freed block is seen.
alignas(4096) char heap[1 << 20];
bool heap_is_live[sizeof heap / granule];
std::uint32_t block_size[sizeof heap / granule];
std::size_t heap_used = 0;
std::size_t live_blocks = 0;

std::uintptr_t number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }
std::size_t heap_offset(const void* address) { return number(address) - number(heap); }
std::size_t code_offset(const void* code) { return number(code) - number(__executable_start) - 1; }

shadow& find_shadow(std::uintptr_t index) {
  for (std::size_t i = index + (index >> 13) * 1021;; ++i) {
    shadow& s = shadows[i % std::size(shadows)];
    if (s.run != this_run || s.granule == index) return s;
  }
}

void report(const char* what, const void* code, const void* earlier) {
  char why[100];
  std::snprintf(why, sizeof why, earlier ? "%s, at code %#zx and %#zx" : "%s, at code %#zx", what,
                code_offset(code), code_offset(earlier));
  fail(why);
}

/// Returns an entry that `now` makes redundant, if there is one.
access* check_races(const shadow& s, const access& now, vector_clock clock) {
  access* redundant = nullptr;
  for (access* old = s.first; old; old = old->next) {
    if ((old->bytes & now.bytes) == 0) continue;
    if (old->when > clock[old->thread]) {
      if (old->writes || now.writes) report("data race", now.code, old->code);
    } else if ((old->bytes & ~now.bytes) == 0 && (now.writes || !old->writes)) {
      redundant = old;
    }
  }
  return redundant;
}

void record(std::uintptr_t index, access now, vector_clock clock) {
  shadow& s = find_shadow(index);
  if (s.run != this_run) s = {index, this_run, nullptr};
  access* entry = check_races(s, now, clock);
  now.next = entry ? entry->next : s.first;
  if (!entry) {
    if (accesses_used + 1 == std::size(accesses)) fail("too many accesses");
    entry = s.first = &accesses[accesses_used++];
  }
  *entry = now;
}

void touch(const void* address, std::size_t size, bool writes, const void* code) {
  if (!in_scenario) return;
  if (number(address) < 4096) report("use of a null pointer", code, nullptr);
  if (heap_offset(address) < sizeof heap) {
    if (!heap_is_live[heap_offset(address) / granule]) report("use of freed memory", code, nullptr);
  } else if ((number(address) >= number(__executable_start) && number(address) < number(_end)) ||
             is_thread_local(address)) {
    return;  // Scenarios keep count in static variables, which must not order their threads.
  }
  const vector_clock clock = current_clock();
  const unsigned thread = current_thread();
  const timestamp when = ++clock[thread];
  for (std::uintptr_t at = number(address), end = at + size; at < end;) {
    const std::size_t count = std::min(end - at, granule - at % granule);
    const unsigned bytes = ((1U << count) - 1) << (at % granule);
    record(at / granule, {nullptr, code, when, thread, bytes, writes}, clock);
    at += count;
  }
}

}  // namespace

void note_read(const void* address, const void* code) { touch(address, 1, false, code); }

void forget_memory() {
  std::fill_n(heap_is_live, heap_used / granule, false);
  heap_used = live_blocks = accesses_used = 0;
  ++this_run;
}

bool memory_leaked() { return live_blocks != 0; }

void* allocate(std::size_t size, std::size_t alignment) {
  size = (size / alignment + 1) * alignment;
  if (!in_scenario) return std::aligned_alloc(alignment, size);
  const std::size_t start = (heap_used + alignment - 1) / alignment * alignment;
  if (start + size > sizeof heap) fail("out of memory");
  heap_used = start + size;
  ++live_blocks;
  block_size[start / granule] = static_cast<std::uint32_t>(size);
  std::fill_n(heap_is_live + start / granule, size / granule, true);
  return std::memset(heap + start, 0xA5, size);
}

void deallocate(void* block) {
  if (heap_offset(block) >= sizeof heap) return std::free(block);
  const void* code = __builtin_return_address(0);
  const std::size_t first = heap_offset(block) / granule;
  if (!heap_is_live[first]) report("double free", code, nullptr);
  const vector_clock clock = current_clock();
  for (std::size_t i = 0; i < block_size[first] / granule; ++i) {
    heap_is_live[first + i] = false;
    const shadow& s = find_shadow(number(block) / granule + i);
    if (s.run == this_run) check_races(s, {nullptr, code, 0, 0, 0xFF, true}, clock);
  }
  --live_blocks;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#define MODEL_HOOK(name, size, writes) \
  void __tsan_##name(const void* p) { touch(p, size, writes, __builtin_return_address(0)); }
#define MODEL_HOOKS(size)                       \
  MODEL_HOOK(read##size, size, false)           \
  MODEL_HOOK(write##size, size, true)           \
  MODEL_HOOK(unaligned_read##size, size, false) \
  MODEL_HOOK(unaligned_write##size, size, true)
extern "C" {
MODEL_HOOKS(1)
MODEL_HOOKS(2)
MODEL_HOOKS(4)
MODEL_HOOKS(8)
MODEL_HOOKS(16)
MODEL_HOOK(vptr_read, sizeof(void*), false)
void __tsan_vptr_update(void** p, const void* table) {
  touch(p, sizeof *p, *p != table, __builtin_return_address(0));
}
void __tsan_read_range(const void* p, std::size_t size) {
  touch(p, size, false, __builtin_return_address(0));
}
void __tsan_write_range(const void* p, std::size_t size) {
  touch(p, size, true, __builtin_return_address(0));
}
void* __tsan_memset(void* to, int byte, std::size_t size) {
  __tsan_write_range(to, size);
  return std::memset(to, byte, size);
}
void* __tsan_memmove(void* to, const void* from, std::size_t size) {
  __tsan_read_range(from, size);
  __tsan_write_range(to, size);
  return std::memmove(to, from, size);
}
void* __tsan_memcpy(void* to, const void* from, std::size_t size) {
  return __tsan_memmove(to, from, size);
}
void __tsan_init() {}
void __tsan_func_entry(void* /*caller*/) {}
void __tsan_func_exit() {}
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace model
