// Pools by name, for metrics.
#pragma once

#include <concepts>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "detail/metrics/pool_meter.hpp"
#include "detail/metrics/thread_pool_meter.hpp"
#include "snapshot.hpp"

namespace lendpool {

class pool_base;
class thread_pool;

/// The settings of a `registry`.
struct registry_options {
  /// Whether histograms are on from the start.
  bool histograms = false;
  /// For each keyed pool: the keys that get series for good, and as many again that get gauges
  /// while they are in trouble. May be 0.
  std::size_t max_keys = 20;
};

/// Pools by name. It owns none, and a pool that is destroyed drops out. A pool may be in several
/// registries, and may outlive them. Every member is thread-safe, and may be called from a hook.
class registry {
 public:
  /// An empty registry.
  explicit registry(registry_options settings = {}) : max_keys_(settings.max_keys) {
    set_histograms(settings.histograms);
  }
  registry(const registry&) = delete;
  registry& operator=(const registry&) = delete;
  /// Stops the timing that this registry's histograms asked of its pools.
  ~registry() {
    detail::thrown_by([&] { set_histograms(false); });
  }

  /// Adds a pool that lends objects, under its `options::name`. Throws `options_error` if that is
  /// empty, or is the name of a pool that is here and still lives.
  template <std::derived_from<pool_base> Pool>
  void add(const Pool& pool) {
    detail::metrics_source& source = metrics_source_of(pool);
    insert(source.name(), meter_of<detail::pool_meter>(source), nullptr);
  }
  /// Adds a `thread_pool`, by the same rules.
  template <std::derived_from<thread_pool> ThreadPool>
  void add(const ThreadPool& pool) {
    detail::tasks::metrics_source& source = metrics_source_of(pool);
    insert(source.name(), nullptr, meter_of<detail::thread_pool_meter>(source));
  }

  /// Returns whether a living pool had that name.
  bool remove(std::string_view name) {
    const auto removed = table_.with([key = detail::as_text(name)](table& t) {
      const auto found = t.entries.find(key);
      if (found == t.entries.end()) return std::shared_ptr<entry>{};
      found->second->want_times(false);
      return std::move(t.entries.extract(found).mapped());
    });
    if (removed) removed->switch_events();
    return removed && removed->alive();
  }

  /// For the pools that are here and those to come. Histograms that are off keep their counts.
  void set_histograms(bool on) {
    const auto entries = table_.with([on](table& t) {
      t.histograms = on;
      for (const auto& [name, e] : t.entries) e->want_times(on);
      return t.living();
    });
    for (const auto& e : entries) e->switch_events();
  }

  /// Reads the pools one after another. Never waits for a hook.
  registry_snapshot snapshot() const {
    const auto entries = table_.with([](table& t) { return t.living(); });
    registry_snapshot all;
    std::size_t pools = 0;
    for (const auto& e : entries) pools += e->pool ? 1U : 0U;
    all.pools.reserve(pools);
    all.thread_pools.reserve(entries.size() - pools);
    for (const auto& e : entries) {
      e->pool ? e->pool->read(e->name, e->keys, all.pools)
              : e->threads->read(e->name, all.thread_pools);
    }
    return all;
  }

 private:
  /// Has one of the two meters.
  struct entry {
    std::string name;
    std::shared_ptr<detail::pool_meter> pool;
    std::shared_ptr<detail::thread_pool_meter> threads;
    /// Guarded by the meter.
    detail::key_limiter keys;
    bool wants_times = false;

    bool alive() const { return pool ? pool->alive() : threads->alive(); }
    void want_times(bool on) {
      if (on == wants_times) return;
      pool ? pool->want_times(on) : threads->want_times(on);
      wants_times = on;
    }
    void switch_events() const {
      if (pool) pool->switch_events();
    }
  };

  struct table {
    std::map<std::string, std::shared_ptr<entry>> entries;
    bool histograms = false;
    /// The size at which destroyed pools are next dropped, even if the registry is never read.
    std::size_t prune_at = 16;

    void prune() {
      std::erase_if(entries, [](const auto& named) { return !named.second->alive(); });
      prune_at = 2 * entries.size() + 16;
    }
    std::vector<std::shared_ptr<entry>> living() {
      prune();
      std::vector<std::shared_ptr<entry>> all;
      all.reserve(entries.size());
      for (const auto& [name, e] : entries) all.push_back(e);
      return all;
    }
  };

  template <class Meter, class State>
  static std::shared_ptr<Meter> meter_of(State& state) {
    return std::static_pointer_cast<Meter>(state.attach(std::make_shared<Meter>(state)));
  }

  void insert(std::string_view name, std::shared_ptr<detail::pool_meter> pool,
              std::shared_ptr<detail::thread_pool_meter> threads) {
    detail::require(!name.empty(), "name", "must not be empty for a pool in a registry");
    const auto added =
        std::make_shared<entry>(entry{detail::as_text(name), std::move(pool), std::move(threads),
                                      detail::key_limiter{max_keys_}});
    table_.with([&](table& t) {
      if (t.entries.size() >= t.prune_at) t.prune();
      const auto [place, is_new] = t.entries.try_emplace(added->name, added);
      if (!is_new && place->second->alive()) {
        detail::refuse("name", ('"' + added->name + "\" is already in this registry").c_str());
      }
      place->second = added;
      added->want_times(t.histograms);
    });
    added->switch_events();
  }

  const std::size_t max_keys_;
  mutable detail::fork_safe<table> table_;
};

}  // namespace lendpool
