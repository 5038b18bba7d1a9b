// Looks for a trace that breaks a rule: among all short ones, and among long random ones.
#pragma once

#include <optional>
#include <random>
#include <string_view>

#include "recovery.hpp"

namespace core_test {

/// Plays the events that can happen, drops the others, and lets the pool recover.
/// Returns the rule that was broken, or nothing.
inline std::string_view replay(const setup& s, trace& events) {
  trace asked = std::exchange(events, {});
  try {
    player p{s};
    for (const event& e : asked) {
      if (!p.play(events.emplace_back(e))) events.pop_back();
    }
    recover(p);
  } catch (const broken_rule& broken) {
    return broken.rule;
  }
  return {};
}

/// Empty if the trace keeps every rule. Otherwise the rule, and a trace that breaks it and from
/// which no run of events can be left out.
inline std::string fault_in(const setup& s, trace events) {
  const std::string_view rule = replay(s, events);
  if (rule.empty()) return {};
  for (std::size_t before = SIZE_MAX; events.size() < before;) {
    before = events.size();
    for (std::size_t run = before; run > 0; run = run > 4 ? run / 2 : run - 1) {
      for (std::size_t at = 0; at + run <= events.size();) {
        trace shorter = events;
        const auto from = shorter.begin() + static_cast<std::ptrdiff_t>(at);
        shorter.erase(from, from + static_cast<std::ptrdiff_t>(run));
        replay(s, shorter) == rule ? events.swap(shorter) : void(at += run > 4 ? run : 1);
      }
    }
  }
  return "broken: " + std::string{rule} + '\n' + describe(s, events);
}

/// Every sequence of some acts, in every way that each can happen, after an opening.
struct exhaustive_search {
  setup pool;
  trace opening;
  std::vector<act> alphabet;
  std::size_t sequences = 0;

  /// Shorter sequences come first.
  std::string fault_within(std::size_t depth) {
    std::string fault;
    for (std::size_t length = 0; length <= depth && fault.empty(); ++length) {
      trace events = opening;
      fault = extend(events, length);
    }
    return fault;
  }

 private:
  // The core cannot be copied, so each sequence is played from the start.
  std::string extend(trace& events, std::size_t more) {
    trace next;
    try {
      player p{pool};
      for (std::size_t i = 0; i < events.size(); ++i) {
        p.auditing = more == 0 && (i + 1 == events.size() || sequences == 0);
        demand(p.play(events[i]), "the opening can be played");
      }
      if (more == 0) {
        ++sequences;
        p.auditing = false;
        recover(p);
        return {};
      }
      for (const act what : alphabet) {
        for (std::size_t which = p.ways(what); which-- > 0;) next.push_back({what, which});
      }
    } catch (const broken_rule& broken) {
      return "broken: " + std::string{broken.rule} + '\n' + describe(pool, events);
    }
    for (const event& e : next) {
      events.push_back(e);
      if (std::string fault = extend(events, more - 1); !fault.empty()) return fault;
      events.pop_back();
    }
    return {};
  }
};

/// The same seed gives the same run everywhere, so it uses none of the standard's distributions.
inline std::string fault_from_seed(std::uint64_t seed, std::size_t length) {
  std::mt19937_64 random{seed};
  const auto below = [&](std::size_t count) { return static_cast<std::size_t>(random() % count); };
  const auto one_in = [&](std::size_t count) { return below(count) == 0; };

  setup s;
  if (!one_in(3)) (one_in(2) ? s.keys : s.endpoints) = 2 + below(2);
  s.max_size = 1 + below(5);
  if (s.keys > 0 && one_in(2)) s.key_max_size = 1 + below(2);
  if (one_in(3)) s.min_idle = std::min({1 + below(2), s.max_size, s.key_max_size});
  if (one_in(4)) s.max_idle = s.min_idle + below(2);
  if (one_in(5)) s.max_waiters = below(3);
  if (one_in(3)) s.max_stuck = 1 + below(2);
  if (one_in(5)) s.max_uses = 1 + below(4);
  if (s.endpoints > 0) s.by = static_cast<selection>(below(3));
  if (one_in(2)) s.storage = static_cast<storage_kind>(1 + below(4));
  s.no_workers = one_in(3);
  s.strict = one_in(4);
  s.probes = one_in(2);
  s.probes_every_loan = s.probes && one_in(5);
  s.inspects = one_in(5);
  s.timed = one_in(2);
  s.coarse_clock = one_in(3);
  s.fail_fast = one_in(6);
  s.last_hooks_hang = !s.no_workers && one_in(2);
  if (s.keys + s.endpoints == 0 && one_in(2)) {
    s.made = one_in(2) ? creation::by_borrowers : creation::by_owner;
    s.no_workers = true;
    s.probes = s.probes_every_loan = s.inspects = s.last_hooks_hang = s.fail_fast = false;
    s.min_idle = 0;
    if (s.made == creation::by_owner) {
      s.timed = false;
      s.max_idle = s.max_uses = unlimited;
    }
  }

  // Each run does without some acts, and so goes deeper with the others.
  std::vector<act> bag;
  for (std::size_t i = 0; i < std::size(acts); ++i) {
    const auto what = static_cast<act>(i);
    const bool left_out = what == act::close ? !one_in(8) : acts[i].weight < 6 && one_in(2);
    if (!left_out) bag.insert(bag.end(), acts[i].weight * (1 + below(3)), what);
  }
  trace events(1 + below(length));
  for (event& e : events) e = {bag[below(bag.size())], below(720)};
  // In some runs time mostly passes in microseconds, so that loans count as short.
  const bool brisk = one_in(3);
  for (event& e : events) {
    if (brisk && one_in(4)) e = {act::pass_time, 6};
    if (brisk && e.what == act::pass_time && !one_in(8)) e.which = 6;
  }
  const std::string fault = fault_in(s, events);
  return fault.empty() ? fault : "seed " + std::to_string(seed) + ", " + fault;
}

}  // namespace core_test
