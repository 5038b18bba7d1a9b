// What a run of the core is made of: the kind of pool, and the events that befall it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <lendpool/detail/failover/endpoint_events.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace core_test {

using namespace lendpool::detail;
using lendpool::destroy_reason;
using lendpool::errc;
using lendpool::selection;
using lendpool::unlimited;

/// `custom` checks the storage contract, and `cached_custom` also reads objects and uses the
/// caches.
enum class storage_kind { affine, lifo, fifo, custom, cached_custom };

struct setup {
  /// A pool has keys, or endpoints, or neither.
  std::size_t keys = 0;
  std::size_t endpoints = 0;
  std::size_t max_size = 2;
  std::size_t key_max_size = unlimited;
  /// For each key, if there are keys.
  std::size_t min_idle = 0;
  std::size_t max_idle = unlimited;
  std::size_t max_waiters = unlimited;
  std::size_t max_stuck = 0;
  std::size_t max_uses = unlimited;
  selection by = selection::ordered;
  storage_kind storage = storage_kind::affine;
  /// Unless it is `by_jobs`, the pool has no workers, keys, endpoints, probes or `min_idle`.
  creation made = creation::by_jobs;
  bool no_workers = false;
  bool strict = false;
  bool probes = false;
  bool probes_every_loan = false;
  bool inspects = false;
  /// It has limits on idle time, lifetime and the length of a loan.
  bool timed = false;
  bool coarse_clock = false;
  bool fail_fast = false;
  /// The hooks that are running when the trace ends return only after a long time.
  bool last_hooks_hang = false;
};

// Each act, and how often a random run picks it.
// clang-format off
#define CORE_TEST_ACTS(X)                                                                         \
  X(acquire, 10) X(acquire_for, 4) X(try_acquire, 4) X(async_acquire, 3) X(async_acquire_for, 2)  \
  X(change_thread, 4) X(join, 1) X(fail_check, 1) X(stray_hit, 1) X(wake, 24) X(reject, 3) X(cancel, 2)             \
  X(withdraw, 1) X(release, 16) X(suspect, 1) X(discard, 2) X(report_broken, 1) X(start, 8)       \
  X(succeed, 16) X(fail, 5) X(fail_first_probe, 1) X(pass_time, 8) X(timer, 10)                   \
  X(urgent_acquire, 3) X(acquire_many, 2) X(gather, 10) X(abandon_batch, 1) X(add, 4) X(fill, 12) \
  X(fail_to_fill, 3) X(resize, 1) X(clear_idle, 1)                                                \
  X(set_min_idle, 1) X(set_max_idle, 1) X(toggle_strict, 1) X(toggle_timed, 1) X(limit_key, 1)    \
  X(forget_key, 1) X(invalidate, 1) X(suspend, 1) X(resume, 8) X(maintain, 2) X(warm_up, 1)       \
  X(end_upkeep, 6) X(mark_down, 1) X(drain, 1) X(mark_up, 2) X(replace_endpoint, 1) X(choose, 1)  \
  X(deliver_event, 4) X(abort_failover, 1) X(close, 1)
// clang-format on

#define CORE_TEST_NAME(name, weight) name,
enum class act : std::uint8_t { CORE_TEST_ACTS(CORE_TEST_NAME) };

struct act_facts {
  const char* name;
  std::size_t weight;
};
#define CORE_TEST_FACTS(name, weight) {#name, weight},
inline constexpr act_facts acts[] = {CORE_TEST_ACTS(CORE_TEST_FACTS)};

struct event {
  act what{};
  /// Which subpool, caller, lease, job or value, among those that the act could apply to just then.
  std::size_t which = 0;
};
using trace = std::vector<event>;

/// As source text, to be pasted into a test.
inline std::string describe(const setup& s, const trace& events) {
  std::ostringstream out;
  const setup usual;
#define CORE_TEST_SHOW(field, type) \
  if (s.field != usual.field)       \
  out << "." #field " = " type << static_cast<std::size_t>(s.field) << (*(type) ? "}, " : ", ")
  out << '{';
  CORE_TEST_SHOW(keys, "");
  CORE_TEST_SHOW(endpoints, "");
  CORE_TEST_SHOW(max_size, "");
  CORE_TEST_SHOW(key_max_size, "");
  CORE_TEST_SHOW(min_idle, "");
  CORE_TEST_SHOW(max_idle, "");
  CORE_TEST_SHOW(max_waiters, "");
  CORE_TEST_SHOW(max_stuck, "");
  CORE_TEST_SHOW(max_uses, "");
  CORE_TEST_SHOW(by, "selection{");
  CORE_TEST_SHOW(storage, "storage_kind{");
  CORE_TEST_SHOW(made, "creation{");
  CORE_TEST_SHOW(no_workers, "bool{");
  CORE_TEST_SHOW(strict, "bool{");
  CORE_TEST_SHOW(probes, "bool{");
  CORE_TEST_SHOW(probes_every_loan, "bool{");
  CORE_TEST_SHOW(inspects, "bool{");
  CORE_TEST_SHOW(timed, "bool{");
  CORE_TEST_SHOW(coarse_clock, "bool{");
  CORE_TEST_SHOW(fail_fast, "bool{");
  CORE_TEST_SHOW(last_hooks_hang, "bool{");
  out << "},\n{";
  for (const event& e : events) {
    out << '{' << acts[static_cast<std::size_t>(e.what)].name;
    if (e.which > 0) out << ", " << e.which;
    out << "}, ";
  }
  out << '}';
  return out.str();
}

struct broken_rule {
  const char* rule;
};

inline void demand(bool holds, const char* rule) {
  if (!holds) throw broken_rule{rule};
}

}  // namespace core_test
