// Atomics and fences, on Relacy's model of memory.
#include <algorithm>
#include <memory>
#include <utility>

#include "relacy.hpp"

namespace model {

struct cell : rl::atomic<word> {};

namespace {

// A failed run leaves its cells undestroyed, because Relacy has gone by then.
union room_for_cell {
  room_for_cell() {}   // NOLINT(modernize-use-equals-default): the member would delete it
  ~room_for_cell() {}  // NOLINT(modernize-use-equals-default)
  cell made;
} cells[1024];
std::size_t cells_used = 0;

/// What happens before some fence of each kind.
stored_clock light_fences{};
stored_clock heavy_fences{};

/// The standard library's own atomics, such as a stop token's count.
struct foreign_atomic {
  const volatile void* address;
  stored_clock released;
};
foreign_atomic foreign[64];
std::size_t foreign_used = 0;

rl::memory_order to_relacy(std::memory_order order) {
  switch (order) {
    case std::memory_order_relaxed: return rl::mo_relaxed;
    case std::memory_order_consume:
    case std::memory_order_acquire: return rl::mo_acquire;
    case std::memory_order_release: return rl::mo_release;
    case std::memory_order_acq_rel: return rl::mo_acq_rel;
    default: return rl::mo_seq_cst;
  }
}

/// One operation, which other threads may precede but not interrupt.
class atomic_step : checker_call {
 public:
  atomic_step(const place& at, operation kind, std::memory_order written)
      : plan_(visit(at, kind, written)) {
    interleave();
    rl::ctx().disable_preemption();
  }
  ~atomic_step() { rl::ctx().enable_preemption(); }
  rl::memory_order order() const { return to_relacy(plan_.order); }
  bool dropped() const { return plan_.dropped; }

 private:
  weakening plan_;
};

/// Relacy lets a thread's later stores continue its release sequence, which C++20 does not.
template <rl::thread_id_t Threads>
void end_release_sequence(cell& c) {
  auto& data = *static_cast<rl::atomic_data_impl<Threads>*>(c.impl_);
  auto& released = data.history_[data.current_index_ % rl::atomic_history_size].acq_rel_order_;
  std::fill_n(released, Threads, 0);
}

/// Either what precedes a light fence happens before what follows a heavy one, or the reverse.
/// Relacy's system-wide fence is stronger: it would hide a missing light fence.
void fence(const place& at, operation kind, stored_clock& own_kind, const stored_clock& other) {
  const atomic_step step{at, kind, std::memory_order_seq_cst};
  if (step.dropped()) return;
  rl::ctx().exec_log_msg(info(at), kind == operation::light_fence ? "light fence" : "heavy fence");
  acquire_from(other);
  release_to(own_kind);
}

/// These run at once and read the latest value, but order only what their order says.
void synchronise(const volatile void* address, int order, bool reads, bool writes) {
  if (!in_scenario || order == __ATOMIC_RELAXED) return;
  const checker_call call;
  foreign_atomic* found = std::find_if(foreign, foreign + foreign_used,
                                       [&](const auto& each) { return each.address == address; });
  if (found == std::end(foreign)) return fail("too many atomics of the standard library");
  if (found == foreign + foreign_used) foreign[foreign_used++] = {address, {}};
  if (reads && order != __ATOMIC_RELEASE) acquire_from(found->released);
  if (writes && order != __ATOMIC_ACQUIRE) release_to(found->released);
}

}  // namespace

void acquire_from(const stored_clock& from) {
  const vector_clock mine = current_clock();
  for (std::size_t i = 0; i < mine.size(); ++i) mine[i] = std::max(mine[i], from[i]);
}

void release_to(stored_clock& to) {
  const vector_clock mine = current_clock();
  for (std::size_t i = 0; i < mine.size(); ++i) to[i] = std::max(to[i], mine[i]);
}

cell* make_cell(word value) {
  const checker_call call;
  if (cells_used == std::size(cells)) fail("too many atomics");
  const rl::preemption_disabler alone{rl::ctx()};
  cell& made = *std::construct_at(&cells[cells_used++].made);
  made.store(value, rl::mo_relaxed, {"construction"});
  return &made;
}

word latest_value(const cell* c) { return c->debug_value(); }

void destroy_atomics() {
  while (cells_used > 0) std::destroy_at(&cells[--cells_used].made);
}

void forget_atomics() {
  cells_used = foreign_used = 0;
  light_fences = heavy_fences = {};
}

word load(cell* c, std::memory_order order, const place& at) {
  const atomic_step step{at, operation::load, order};
  return c->load(step.order(), info(at));
}

void store(cell* c, word value, std::memory_order order, const place& at) {
  const atomic_step step{at, operation::store, order};
  if (step.dropped()) return;
  c->store(value, step.order(), info(at));
  if (step.order() != rl::mo_relaxed) return;
  rl::ctx().is_random_sched() ? end_release_sequence<most_threads>(*c)
                              : end_release_sequence<systematic_threads>(*c);
}

word modify(cell* c, word (*change)(word, word), word operand, std::memory_order order,
            const place& at) {
  const atomic_step step{at, operation::modify, order};
  const word old = latest_value(c);
  return c->exchange(step.dropped() ? old : change(old, operand), step.order(), info(at));
}

word compare_exchange(cell* c, word expected, word desired, std::memory_order success,
                      std::memory_order failure, const place& at) {
  const atomic_step step{at, operation::modify, success};
  const auto offset = reinterpret_cast<std::uintptr_t>(c) - reinterpret_cast<std::uintptr_t>(cells);
  if (offset >= sizeof cells) fail("use of memory that is not an atomic", at);
  const bool succeeds = latest_value(c) == expected;
  c->compare_exchange_strong(expected, step.dropped() ? expected : desired,
                             succeeds ? step.order() : to_relacy(failure), info(at));
  return expected;
}

void light_fence(const place& at) { fence(at, operation::light_fence, light_fences, heavy_fences); }

bool heavy_fence(const place& at) {
  fence(at, operation::heavy_fence, heavy_fences, light_fences);
  return true;
}

// What -fsanitize=thread makes of a std::atomic.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define MODEL_MODIFY(bits, name, value)                                                           \
  std::uint##bits##_t __tsan_atomic##bits##_##name(std::uint##bits##_t* p, std::uint##bits##_t v, \
                                                   int order) {                                   \
    synchronise(p, order, true, true);                                                            \
    return std::exchange(*p, static_cast<std::uint##bits##_t>(value));                            \
  }
#define MODEL_COMPARE(bits, name)                                                         \
  int __tsan_atomic##bits##_##name(std::uint##bits##_t* p, std::uint##bits##_t* expected, \
                                   std::uint##bits##_t v, int success, int failure) {     \
    const bool equal = *p == *expected;                                                   \
    synchronise(p, equal ? success : failure, true, equal);                               \
    equal ? * p = v : * expected = *p;                                                    \
    return equal;                                                                         \
  }
#define MODEL_ATOMICS(bits)                                                                     \
  std::uint##bits##_t __tsan_atomic##bits##_load(const std::uint##bits##_t* p, int order) {     \
    synchronise(p, order, true, false);                                                         \
    return *p;                                                                                  \
  }                                                                                             \
  void __tsan_atomic##bits##_store(std::uint##bits##_t* p, std::uint##bits##_t v, int order) {  \
    synchronise(p, order, false, true);                                                         \
    *p = v;                                                                                     \
  }                                                                                             \
  std::uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                               \
      std::uint##bits##_t* p, std::uint##bits##_t expected, std::uint##bits##_t v, int success, \
      int failure) {                                                                            \
    __tsan_atomic##bits##_compare_exchange_strong(p, &expected, v, success, failure);           \
    return expected;                                                                            \
  }
#define MODEL_WIDTH(bits)                      \
  MODEL_MODIFY(bits, exchange, v)              \
  MODEL_MODIFY(bits, fetch_add, *p + v)        \
  MODEL_MODIFY(bits, fetch_sub, *p - v)        \
  MODEL_COMPARE(bits, compare_exchange_strong) \
  MODEL_COMPARE(bits, compare_exchange_weak)   \
  MODEL_ATOMICS(bits)
extern "C" {
MODEL_WIDTH(8)
MODEL_WIDTH(32)
MODEL_WIDTH(64)
void __tsan_atomic_signal_fence(int /*order*/) {}
}
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace model
