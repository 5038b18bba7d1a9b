// The core under a stand-in for the runtime. LENDPOOL_CORE_EFFORT=N, from 0 to 4, goes N events
// deeper and tries 10^N times as many seeds. LENDPOOL_CORE_SEED is the first seed.
#include <cstdlib>
#include <iostream>

#include "search.hpp"
#include "support/catch.hpp"

namespace core_test {
namespace {

using enum act;

std::size_t from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? std::stoull(value) : 0;
}
std::size_t effort() { return from_environment("LENDPOOL_CORE_EFFORT"); }

void check_keeps_rules(const setup& pool, const trace& events) {
  const std::string fault = fault_in(pool, events);
  INFO(fault);
  CHECK(fault.empty());
}

void check_every_sequence(exhaustive_search search, std::size_t depth) {
  const std::string fault = search.fault_within(depth + effort());
  INFO(fault);
  CHECK(fault.empty());
  if (effort() > 0) {
    std::cout << search.sequences << " sequences of up to " << depth + effort() << " events\n";
  }
}

const trace one_lent{{acquire}, {succeed}, {wake}};
const trace one_lent_one_cached{{acquire}, {succeed}, {wake},    {acquire},   {succeed},
                                {wake},    {release}, {acquire}, {release, 1}};

TEST_CASE("every short sequence of loans, waits and cancellations keeps the rules") {
  const bool strict = GENERATE(false, true);
  check_every_sequence({{.max_size = 1, .strict = strict},
                        one_lent,
                        {acquire, acquire_for, async_acquire_for, wake, reject, cancel, withdraw,
                         release, succeed, timer, close}},
                       4);
}

TEST_CASE("every short sequence of hits and of the owner's calls keeps the rules") {
  check_every_sequence({{.probes = true, .timed = true},
                        one_lent_one_cached,
                        {acquire, wake, release, report_broken, succeed, timer, resize, invalidate,
                         suspend, resume, close}},
                       3);
}

TEST_CASE("every short sequence of failing and hanging hooks keeps the rules") {
  check_every_sequence({{.max_stuck = 1, .probes = true, .last_hooks_hang = true},
                        one_lent,
                        {acquire, wake, suspect, discard, start, succeed, fail, timer}},
                       4);
}

TEST_CASE("every short sequence without workers keeps the rules") {
  check_every_sequence(
      {{.storage = storage_kind::custom, .no_workers = true, .probes = true},
       {{acquire}},
       {acquire, acquire_for, wake, cancel, release, succeed, fail, timer, invalidate, warm_up}},
      3);
}

TEST_CASE("every short sequence over two keys keeps the rules") {
  check_every_sequence({{.keys = 2, .min_idle = 1, .storage = storage_kind::lifo},
                        one_lent,
                        {acquire, try_acquire, wake, release, succeed, fail, warm_up}},
                       3);
}

TEST_CASE("every short sequence over two endpoints keeps the rules") {
  check_every_sequence({{.endpoints = 2, .storage = storage_kind::fifo, .last_hooks_hang = true},
                        one_lent,
                        {acquire, wake, release, start, succeed, fail, timer, mark_down, mark_up}},
                       3);
}

TEST_CASE("every short sequence of urgent waiters and batches keeps the rules") {
  check_every_sequence(
      {{.max_size = 3},
       one_lent,
       {acquire, urgent_acquire, acquire_many, gather, wake, cancel, release, succeed}},
      4);
}

TEST_CASE("every short sequence with objects that callers make or give keeps the rules") {
  const creation made = GENERATE(creation::by_borrowers, creation::by_owner);
  check_every_sequence(
      {{.made = made, .no_workers = true},
       {{add}, {fill}, {acquire}},
       {acquire, wake, release, discard, add, fill, fail_to_fill, invalidate, clear_idle, close}},
      4);
}

TEST_CASE("long random runs of every kind of pool keep the rules") {
  std::size_t seeds = 400;
  for (std::size_t i = 0; i < effort(); ++i) seeds *= 10;
  const std::size_t first = from_environment("LENDPOOL_CORE_SEED");
  std::string fault;
  for (std::size_t seed = first; seed < first + seeds && fault.empty(); ++seed) {
    fault = fault_from_seed(seed, seed % 64 == 63 ? 3000 : 250);
  }
  INFO(fault);
  CHECK(fault.empty());
}

TEST_CASE("while loans are short, one old waiter in 100 us is handed an object, unless strict") {
  const bool strict = GENERATE(false, true);
  const ticks loan = GENERATE(1'000, 20'000);
  const ticks pause = GENERATE(0, 100'000);
  CAPTURE(strict, loan, pause);
  player p{{.max_size = 1, .strict = strict}};
  for (const act step : {acquire, succeed, wake, acquire, acquire}) REQUIRE(p.play(step));
  p.now += millisecond;
  REQUIRE(p.play(release));
  REQUIRE(p.callers.front().state == waiter_state::granted);

  // The first waiter's thread wakes after the pause, and its loan begins.
  p.now += pause;
  REQUIRE(p.play(wake));
  p.leases.front()->proven_at.set(p.now);
  p.now += loan;
  REQUIRE(p.play(release));
  const bool handed_over = strict || loan == 20'000 || pause > 0;
  CHECK(p.callers.front().state == (handed_over ? waiter_state::granted : waiter_state::woken));
}

/// Two callers wait for the only object. Its last loan was short, and one of them has been woken.
const trace one_woken_one_asleep{{acquire}, {succeed}, {wake},         {acquire}, {acquire},
                                 {release}, {acquire}, {pass_time, 6}, {release}};

TEST_CASE("while loans are short, hits pass a sleeper until the woken waiter has had its look") {
  player p{{.max_size = 1}};
  for (const event step : one_woken_one_asleep) REQUIRE(p.play(step.what, step.which));
  subpool& sub = p.subpools[0];
  REQUIRE(sub.waiters.woken() == 1);
  REQUIRE(sub.waiters.asleep() == 1);
  REQUIRE(p.play(acquire));
  const slot& s = *p.leases.front();
  CHECK(s.state == slot_state::cached);
  CHECK(s.hit_until == sub.waiters.oldest_asleep()->since + millisecond);
  REQUIRE(p.play(release));

  REQUIRE(p.play(wake));
  CHECK(s.state == slot_state::leased);
  REQUIRE(p.play(wake));
  REQUIRE(p.play(release));
  CHECK(sub.waiters.asleep() == 0);
}

TEST_CASE("while hand-overs are spaced out, a line of old waiters is woken as a whole") {
  player p{{.max_size = 1}};
  for (const act step : {acquire, succeed, wake, acquire, acquire, acquire, acquire}) {
    REQUIRE(p.play(step));
  }
  p.now += millisecond;
  for (const act step : {release, wake}) REQUIRE(p.play(step));
  REQUIRE(p.subpools[0].waiters.asleep() == 3);
  p.now += 1'000;
  REQUIRE(p.play(release));
  CHECK(p.subpools[0].waiters.woken() == 3);
}

TEST_CASE("every short sequence after a short loan keeps the rules") {
  const bool no_workers = GENERATE(false, true);
  trace start = one_woken_one_asleep;
  start.push_back({acquire});
  if (no_workers) start.insert(start.begin() + 1, {wake});
  check_every_sequence(
      {{.max_size = 1, .no_workers = no_workers},
       start,
       {acquire, async_acquire, wake, cancel, release, discard, succeed, resize, pass_time}},
      3);
}

// Traces that random runs reach only rarely.

TEST_CASE("a borrower's new object is not cached while a strict waiter is awake") {
  check_keeps_rules(
      {.max_size = 3, .made = creation::by_borrowers, .no_workers = true, .strict = true},
      {{acquire},
       {acquire},
       {acquire},
       {acquire},
       {fill, 1},
       {release},
       {reject},
       {fill},
       {release},
       {try_acquire}});
}

TEST_CASE("an urgent newcomer gets the idle object that an old sleeper is due") {
  check_keeps_rules({.max_size = 1}, {{acquire},
                                      {succeed},
                                      {wake},
                                      {acquire},
                                      {acquire},
                                      {release},
                                      {pass_time},
                                      {urgent_acquire}});
}

TEST_CASE("a strict waiter whose object was rejected recalls cached slots before it sleeps") {
  check_keeps_rules(
      {.strict = true},
      {{acquire_for}, {succeed}, {wake}, {join}, {succeed}, {release}, {acquire_for}, {reject}});
}

TEST_CASE("a strict waiter whose object was rejected is not overtaken") {
  check_keeps_rules({.strict = true}, {{acquire},
                                       {succeed},
                                       {wake},
                                       {join},
                                       {succeed},
                                       {release},
                                       {acquire},
                                       {release},
                                       {reject},
                                       {join}});
}

TEST_CASE("a coarse clock does not stretch probe_after") {
  check_keeps_rules({.storage = storage_kind::fifo, .probes = true, .coarse_clock = true},
                    {{pass_time},
                     {acquire},
                     {succeed},
                     {wake},
                     {pass_time, 3},
                     {acquire},
                     {succeed},
                     {wake},
                     {release},
                     {release},
                     {pass_time},
                     {pass_time},
                     {pass_time},
                     {acquire}});
}

TEST_CASE("a hung keep-alive probe does not keep the timer busy") {
  check_keeps_rules({.endpoints = 3,
                     .max_size = 4,
                     .max_stuck = 2,
                     .by = selection::least_loaded,
                     .storage = storage_kind::custom,
                     .probes = true,
                     .timed = true,
                     .coarse_clock = true,
                     .last_hooks_hang = true},
                    {{warm_up}, {succeed}, {maintain}, {timer}, {start}});
}

TEST_CASE("without workers, a create does not go to the waiter that was woken for an object") {
  check_keeps_rules(
      {.max_size = 5, .no_workers = true},
      {{acquire}, {wake}, {succeed}, {wake}, {release}, {suspend}, {acquire}, {join}});
}

TEST_CASE(
    "without workers, no objects are made for a caller that is busy with a invalidated create") {
  check_keeps_rules({.max_size = 5, .max_idle = 0, .no_workers = true},
                    {{acquire}, {invalidate}, {warm_up}});
}

TEST_CASE("a pool of one gives the slot that it frees for a recheck to that recheck") {
  check_keeps_rules({.endpoints = 2, .max_size = 1, .min_idle = 1}, {{fail}, {pass_time, 5}});
}

TEST_CASE("rechecks of an endpoint that awaits a borrower's check do not fill an idle pool") {
  check_keeps_rules({.endpoints = 2, .max_size = 5}, {{acquire}, {succeed}, {reject}});
}

TEST_CASE("a first create that hung does not teach the pool to put up with hangs") {
  check_keeps_rules(
      {.max_size = 5, .min_idle = 2, .max_idle = 2, .max_stuck = 2, .last_hooks_hang = true},
      {{start},
       {pass_time, 5},
       {invalidate},
       {start},
       {succeed},
       {pass_time, 5},
       {timer},
       {start},
       {timer},
       {acquire}});
}

TEST_CASE("the pool is back within max_size when its stuck hooks have ended") {
  check_keeps_rules({.endpoints = 3, .max_size = 3, .max_stuck = 1, .by = selection::round_robin},
                    {{acquire},
                     {start},
                     {timer},
                     {start},
                     {timer},
                     {start},
                     {succeed},
                     {wake},
                     {release},
                     {timer},
                     {timer},
                     {timer},
                     {start},
                     {succeed},
                     {start},
                     {start},
                     {timer}});
}

TEST_CASE("a refill does not take back the slot that another key is owed") {
  check_keeps_rules({.keys = 3, .max_size = 3, .min_idle = 2}, {{join, 1},
                                                                {succeed},
                                                                {try_acquire, 2},
                                                                {acquire, 1},
                                                                {acquire, 1},
                                                                {succeed},
                                                                {succeed},
                                                                {suspend},
                                                                {try_acquire, 2}});
}

TEST_CASE("two keys that warm up do not take one slot from each other in turn") {
  check_keeps_rules({.keys = 2, .max_size = 1}, {{warm_up}, {warm_up, 1}});
}

}  // namespace
}  // namespace core_test
