// The metrics: their names, meanings and sources.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../../snapshot.hpp"
#include "exposition.hpp"

namespace lendpool::detail {

/// Pools, keys or endpoints. The format wants a family's samples together, so each family is
/// written for all the subjects at once.
template <class T>
class subjects {
 public:
  subjects(exposition& out, std::string_view prefix) noexcept : out_(out), prefix_(prefix) {}

  void add(std::string labels, const T& subject) { all_.push_back({std::move(labels), &subject}); }

  /// `write(out, labels, subject)` writes a subject's samples.
  template <class Write>
  void family(std::string_view name, std::string_view help, Write write) const {
    out_.begin_family(prefix_, name, help);
    for (const auto& [labels, subject] : all_) write(out_, labels, *subject);
  }

  template <class Get>
  void number(std::string_view name, std::string_view help, Get get) const {
    family(name, help, [&](exposition& out, std::string_view labels, const T& subject) {
      out.sample(labels, "", std::invoke(get, subject));
    });
  }

  void limit(std::string_view name, std::string_view help, std::size_t T::*field) const {
    family(name, help, [&](exposition& out, std::string_view labels, const T& subject) {
      out.limit(labels, subject.*field);
    });
  }

  /// One sample for each part, which has a label of its own.
  template <class N>
  void parts(std::string_view name, std::string_view help,
             std::initializer_list<std::pair<std::string_view, N T::*>> each) const {
    family(name, help, [&](exposition& out, std::string_view labels, const T& subject) {
      for (const auto& [part, field] : each) out.sample(labels, part, subject.*field);
    });
  }

  void times(std::string_view name, std::string_view help, histogram T::*field) const {
    out_.begin_family(prefix_, name, help, true);
    for (const auto& [labels, subject] : all_) out_.distribution(labels, subject->*field);
  }

 private:
  exposition& out_;
  std::string_view prefix_;
  std::vector<std::pair<std::string, const T*>> all_;
};

inline void write_gauges(const subjects<pool_stats>& of) {
  using s = pool_stats;
  of.number("size", "Objects in every state.", &s::size);
  of.parts<std::size_t>("objects", "Objects by state.",
                        {{R"(state="idle")", &s::idle},
                         {R"(state="leased")", &s::leased},
                         {R"(state="creating")", &s::creating},
                         {R"(state="probing")", &s::probing},
                         {R"(state="destroying")", &s::destroying}});
  of.number("pending_requests", "Callers that are waiting for an object.", &s::waiting);
  of.number("stuck_hooks", "Running hooks that are past their deadline.", &s::stuck);
  of.number("backend_failing", "1 while objects cannot be made.", &s::backend_failing);
  of.limit("max_size", "The most objects at once.", &s::max_size);
  of.limit("min_idle", "The spare objects that are kept warm.", &s::min_idle);
  of.limit("max_idle", "The most objects that are kept idle.", &s::max_idle);
}

inline void write_counters(const subjects<pool_counters>& of) {
  using c = pool_counters;
  of.parts<std::uint64_t>("acquires_total", "Acquire calls by outcome.",
                          {{R"(outcome="acquired")", &c::acquired},
                           {R"(outcome="timeout")", &c::timeouts},
                           {R"(outcome="miss")", &c::misses},
                           {R"(outcome="failed")", &c::failed},
                           {R"(outcome="rejected")", &c::rejected},
                           {R"(outcome="cancelled")", &c::cancelled},
                           {R"(outcome="closed")", &c::after_close}});
  of.number("creates_total", "Objects made.", &c::created);
  of.number("create_failures_total", "Creates that failed.", &c::create_failures);
  of.number("probes_total", "Probes of objects.", &c::probes);
  of.number("leaks_total", "Leases that were held past leak_after.", &c::leaks);

  std::string reasons[destroy_reason_count];
  for (std::size_t i = 0; i < destroy_reason_count; ++i) {
    reasons[i] = label("reason", to_string(static_cast<destroy_reason>(i)));
  }
  of.family("destroys_total", "Objects that left the pool, by reason.",
            [&](exposition& out, std::string_view labels, const c& counted) {
              for (std::size_t i = 0; i < destroy_reason_count; ++i) {
                out.sample(labels, reasons[i], counted.destroyed_by_reason[i]);
              }
            });
}

inline void write_pools(exposition& out, const std::vector<pool_snapshot>& pools) {
  constexpr std::string_view prefix = "lendpool_";
  subjects<pool_snapshot> whole{out, prefix};
  subjects<pool_stats> gauges{out, prefix};
  subjects<pool_counters> counters{out, prefix};
  subjects<pool_times> timed{out, prefix};
  for (const pool_snapshot& p : pools) {
    const std::string labels = label("pool", p.name);
    whole.add(labels, p);
    gauges.add(labels, p.stats);
    counters.add(labels, p.stats);
    if (p.times) timed.add(labels, *p.times);
  }
  write_gauges(gauges);
  whole.limit("max_waiters", "The most callers that may wait.", &pool_snapshot::max_waiters);
  gauges.number("suspended", "1 while the pool is suspended.", &pool_stats::suspended);
  gauges.number("closed", "1 once the pool is closed.", &pool_stats::closed);
  whole.family("keys", "Keys that a keyed pool knows.",
               [](exposition& to, std::string_view labels, const pool_snapshot& p) {
                 if (p.key_count) to.sample(labels, "", *p.key_count);
               });
  write_counters(counters);
  timed.times("wait_seconds", "Time in acquire, whatever its outcome.", &pool_times::wait);
  timed.times("hold_seconds", "Time from acquire to release. Sampled.", &pool_times::hold);
  timed.times("create_seconds", "Time to make an object and probe it.", &pool_times::create);
}

inline void write_keys(exposition& out, const std::vector<pool_snapshot>& pools) {
  constexpr std::string_view prefix = "lendpool_key_";
  subjects<pool_stats> gauges{out, prefix};
  subjects<pool_counters> counters{out, prefix};
  for (const pool_snapshot& p : pools) {
    for (const key_snapshot& k : p.keys) {
      const std::string labels = label("pool", p.name) + ',' + label("key", k.name);
      gauges.add(labels, k.stats);
      if (k.counted) counters.add(labels, k.stats);
    }
  }
  write_gauges(gauges);
  write_counters(counters);
}

inline void write_endpoints(exposition& out, const std::vector<pool_snapshot>& pools) {
  constexpr std::string_view prefix = "lendpool_endpoint_";
  using e = endpoint_snapshot;
  using c = endpoint_counters;
  subjects<e> gauges{out, prefix};
  subjects<c> counters{out, prefix};
  for (const pool_snapshot& p : pools) {
    for (const e& each : p.endpoints) {
      const std::string labels = label("pool", p.name) + ',' + label("endpoint", each.name);
      gauges.add(labels, each);
      if (each.counters) counters.add(labels, *each.counters);
    }
  }
  gauges.family("state", "1 for the state that the endpoint is in.",
                [](exposition& to, std::string_view labels, const e& each) {
                  using is = endpoint_state;
                  to.sample(labels, R"(state="up")", each.state == is::up);
                  to.sample(labels, R"(state="failing")", each.state == is::failing);
                  to.sample(labels, R"(state="marked_down")", each.state == is::marked_down);
                  to.sample(labels, R"(state="drained")", each.state == is::drained);
                });
  gauges.number("objects", "Objects, counting those being made.", &e::objects);
  gauges.number("hooks_left_behind", "Overdue hooks beyond max_size.", &e::left_behind);
  gauges.number("failure_streak", "Failed creates in a row.", &e::failure_streak);
  counters.number("creates_total", "Objects made.", &c::created);
  counters.number("create_failures_total", "Creates that failed.", &c::create_failures);
  counters.number("destroys_total", "Objects that left the pool.", &c::destroyed);
  counters.number("outages_total", "Times that the endpoint stopped being up.", &c::outages);
}

inline void write_thread_pools(exposition& out, const std::vector<thread_pool_snapshot>& pools) {
  constexpr std::string_view prefix = "lendpool_executor_";
  using s = thread_pool_stats;
  subjects<s> of{out, prefix};
  subjects<thread_pool_times> timed{out, prefix};
  for (const thread_pool_snapshot& p : pools) {
    of.add(label("pool", p.name), p.stats);
    if (p.times) timed.add(label("pool", p.name), *p.times);
  }
  of.number("threads", "Threads.", &s::threads);
  of.number("active_threads", "Threads that are running a task.", &s::active);
  of.number("peak_threads", "The most threads so far.", &s::peak_threads);
  of.number("queued_tasks", "Tasks that have not started.", &s::queued);
  of.number("blocked_callers", "Callers that are waiting for room in the queue.", &s::blocked);
  of.limit("core_threads", "The threads that stay when idle.", &s::core_threads);
  of.limit("max_threads", "The most threads at once.", &s::max_threads);
  of.limit("queue_capacity", "The most tasks from outside that may wait.", &s::queue_capacity);
  of.number("closed", "1 once the pool is shut down.", &s::closed);
  of.parts<std::uint64_t>(
      "offered_tasks_total", "Tasks that were offered, by outcome.",
      {{R"(outcome="accepted")", &s::submitted}, {R"(outcome="rejected")", &s::rejected}});
  of.parts<std::uint64_t>("ended_tasks_total", "Accepted tasks that have ended, by outcome.",
                          {{R"(outcome="completed")", &s::completed},
                           {R"(outcome="failed")", &s::failed},
                           {R"(outcome="cancelled")", &s::cancelled}});
  of.number("caller_runs_total", "Tasks that ran on their caller.", &s::ran_on_caller);
  of.number("thread_starts_total", "Threads started.", &s::threads_started);
  of.number("thread_start_failures_total", "Threads that the system refused.", &s::start_failures);
  timed.times("wait_seconds", "Time from a task's post to its start.", &thread_pool_times::wait);
  timed.times("run_seconds", "Time that a task ran.", &thread_pool_times::run);
}

}  // namespace lendpool::detail
