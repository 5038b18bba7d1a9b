// Each bulk operation at one size and at ten times it.
#pragma once

#include <optional>
#include <thread>

#include "subjects.hpp"

namespace operations {

/// `timed(count)` sets up, and returns how long the operation took.
template <class Timed>
void scaling(bench::report& out, const std::string& name, const char* unit, Timed timed) {
  if (!out.wants(name)) return;
  const auto at = [&](const char* label, std::size_t count) {
    return bench::contender{
        label,
        [=] { return std::vector{timed(count).count() * 1e9 / static_cast<double>(count)}; }};
  };
  // Quadratic work would show as 10. Caches alone can give 2 or 3.
  out.add({name,
           std::string{"ns "} + unit,
           bench::medians(out, {at("3,000", 3'000), at("30,000", 30'000)})[0],
           {{bench::bound::at_most, 4, {"3,000"}, "30,000"}}});
}

/// Times `work` on a pool of `count` objects, all on loan at first.
template <class Work>
void on_objects(bench::report& out, const std::string& name, bool leased, Work work) {
  scaling(out, name, "an object", [=](std::size_t count) {
    plain_pool pool{makes_ints{}, {.max_size = count, .min_idle = count}};
    pool.warm_up(1min);
    pool.reconfigure({.max_size = count});
    std::vector<lease> leases(count);
    for (lease& each : leases) each = pool.acquire();
    if (!leased) leases.clear();
    return bench::time_of([&] { work(pool, leases, count); });
  });
}

inline void wait_for_size(const lendpool::pool_base& pool, std::size_t size) {
  while (pool.stats().size > size) std::this_thread::sleep_for(200us);
}

inline void bulk(bench::report& out) {
  using leases = std::vector<lease>;
  on_objects(out, "stats", false, [](plain_pool& p, leases&, auto) { (void)p.stats(); });
  on_objects(out, "holders", true, [](plain_pool& p, leases&, auto) { (void)p.holders(); });
  on_objects(out, "maintain", false, [](plain_pool& p, leases&, auto) { p.maintain(); });
  on_objects(out, "drain", false, [](plain_pool& p, leases&, auto) { p.drain(1min); });
  on_objects(out, "resize down", false,
             [](plain_pool& p, leases&, auto) { p.resize(1), wait_for_size(p, 1); });
  on_objects(out, "invalidate_all", false,
             [](plain_pool& p, leases&, auto) { p.invalidate_all(), wait_for_size(p, 0); });
  on_objects(out, "report_broken", true, [](plain_pool&, leases& all, auto) {
    for (lease& each : all) each.report_broken();
  });
  on_objects(out, "a miss of try_acquire", true, [](plain_pool& p, leases&, std::size_t count) {
    while (count-- > 0) (void)p.try_acquire();
  });
  on_objects(out, "a probe and a loan of each", false,
             [](plain_pool& p, leases& all, std::size_t count) {
               p.resume();
               while (all.size() < count) all.push_back(p.acquire());
             });
  on_objects(out, "a round of keep-alive", false, [](plain_pool& p, leases&, std::size_t count) {
    const std::uint64_t before = p.stats().probes;
    p.reconfigure({.max_size = count, .keep_alive = 1ms});
    while (p.stats().probes < before + count) std::this_thread::sleep_for(1ms);
  });

  on_objects(out, "a miss with leak reports on", true,
             [](plain_pool& p, leases&, std::size_t count) {
               p.reconfigure({.max_size = count, .leak_after = 1h});
               while (count-- > 0) (void)p.try_acquire();
             });
  on_objects(out, "suspend and resume", false,
             [](plain_pool& p, leases&, auto) { p.suspend(), p.resume(); });
  on_objects(out, "detach", true, [](plain_pool&, leases& all, auto) {
    for (lease& each : all) (void)each.detach();
  });
  scaling(out, "a cold pool's first loans", "a loan", [](std::size_t count) {
    plain_pool pool{makes_ints{}, {.max_size = count}};
    std::vector<lease> all(count);
    return bench::time_of([&] {
      for (lease& each : all) each = pool.acquire();
    });
  });
  scaling(out, "mark_down, and loans from the standby", "an object", [](std::size_t count) {
    lendpool::pool pool{lendpool::failover{std::vector{1, 2}, makes_ints{}},
                        {.max_size = count, .min_idle = count},
                        probes{}};
    pool.warm_up(1min);
    std::vector<lease> all(count);
    return bench::time_of([&] {
      pool.endpoints().mark_down(1);
      for (lease& each : all) each = pool.acquire();
    });
  });
  scaling(out, "warm_up", "an object", [](std::size_t count) {
    return bench::time_of([&] {
      plain_pool{makes_ints{}, {.max_size = count, .min_idle = count}}.warm_up(1min);
    });
  });
  scaling(out, "construct and destroy", "a pool", [](std::size_t count) {
    return bench::time_of([&] {
      std::vector<std::optional<plain_pool>> pools(count);
      for (auto& pool : pools) pool.emplace(makes_ints{});
    });
  });
}

inline void keys(bench::report& out) {
  const auto use_each = [](keyed_pool& pool, std::size_t count) {
    for (std::size_t key = 0; key < count; ++key) use(pool.acquire(static_cast<int>(key)));
  };
  const auto on_keys = [&](const char* name, auto work) {
    scaling(out, name, "a key", [=](std::size_t count) {
      keyed_pool pool{makes_ints{}, {.max_size = count}};
      use_each(pool, count);
      return bench::time_of([&] { work(pool, count); });
    });
  };
  on_keys("keyed stats", [](keyed_pool& p, auto) { (void)p.stats(); });
  on_keys("keyed maintain", [](keyed_pool& p, auto) { p.maintain(); });
  on_keys("keyed drain", [](keyed_pool& p, auto) { p.drain(1min); });
  on_keys("keyed invalidate of each", [](keyed_pool& p, std::size_t count) {
    while (count-- > 0) p.invalidate(static_cast<int>(count));
  });
  on_keys("set_key_limits of each", [](keyed_pool& p, std::size_t count) {
    while (count-- > 0) p.set_key_limits(static_cast<int>(count), {.max_size = 2});
  });
  on_keys("forget of each", [](keyed_pool& p, std::size_t count) {
    while (count-- > 0) p.forget(static_cast<int>(count));
  });
  scaling(out, "close with a create queued for each key", "a key", [](std::size_t count) {
    lendpool::keyed_pool<int, never_answers> pool{never_answers{},
                                                  {.max_size = lendpool::unlimited}};
    while (count-- > 0) (void)pool.try_acquire(static_cast<int>(count));
    return bench::time_of([&] { pool.drain(1min); });
  });
  scaling(out, "async waiters on one cold key", "a waiter", [](std::size_t count) {
    lendpool::thread_pool tasks;
    keyed_pool pool{makes_ints{}, {.max_size = count}};
    std::vector<lendpool::future<lease>> all;
    pool.suspend();
    while (all.size() < count) all.push_back(async_acquire(pool, 7, tasks));
    return bench::time_of([&] {
      pool.resume();
      for (auto& each : all) each.wait();
    });
  });
  scaling(out, "new keys at the cap", "a key", [&](std::size_t count) {
    keyed_pool pool{makes_ints{}, {.max_size = count / 3}};
    return bench::time_of([&] { use_each(pool, count); });
  });
  scaling(out, "async waiters on as many keys", "a key", [](std::size_t count) {
    lendpool::thread_pool tasks;
    keyed_pool pool{makes_ints{}, {.max_size = 23}};
    return bench::time_of([&] {
      std::vector<lendpool::future<bool>> all;
      while (all.size() < count) {
        all.push_back(async_acquire(pool, static_cast<int>(all.size()), tasks).then([](lease l) {
          return use(l);
        }));
      }
      when_all(std::move(all)).get();
    });
  });
  scaling(out, "async waiters that time out", "a waiter", [](std::size_t count) {
    lendpool::thread_pool tasks;
    plain_pool pool{makes_ints{}, {.max_size = 1, .leak_after = 1h}};
    const lease held = pool.acquire();
    return bench::time_of([&] {
      std::vector<lendpool::future<lease>> all;
      while (all.size() < count)
        all.push_back(async_acquire(pool, tasks, 1us * (all.size() % 997)));
      for (auto& each : all) each.wait();
    });
  });
}

}  // namespace operations
