// The engine of `keyed_pool`, which has a subpool for each key.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine.hpp"
#include "key_directory.hpp"
#include "key_survey.hpp"
#include "made_by_jobs.hpp"

namespace lendpool::detail {

template <class Key, class Factory, class Storage>
class keyed_source {
 public:
  using factory_type = Factory;
  using value_type = made_by<Factory, Key>;
  using entry = key_entry<Key, storage_adapter<Storage, value_type>>;
  static constexpr bool wants_stop_token = takes_context<creator<Factory>, Factory, const Key>;

  explicit keyed_source(Factory factory) : factory_(std::move(factory)) {}

  Factory& factory() noexcept { return factory_; }
  decltype(auto) create(slot& s, const context& c) {
    return detail::call<creator<Factory>>(factory_, c, entry::key_of(subpool_of(s)));
  }

  std::string name_of([[maybe_unused]] const Key& key) {
    if constexpr (has_describe<Factory, Key>) {
      return factory_.describe(key);
    } else if constexpr (std::convertible_to<const Key&, std::string_view>) {
      return std::string{std::string_view{key}};
    } else if constexpr (std::integral<Key>) {
      return std::to_string(key);
    } else {
      return "key " + std::to_string(unnamed_.fetch_add(1, std::memory_order_relaxed) + 1);
    }
  }

 private:
  Factory factory_;
  atomic<std::size_t> unnamed_{0};
};

inline void validate_key_limits(const per_key& k, const options& o) {
  require_count(k.max_size, "per_key::max_size");
  require_count(k.min_idle, "per_key::min_idle");
  require_count(k.max_idle, "per_key::max_idle");
  require(k.max_size > 0, "per_key::max_size", "must be at least 1, or lendpool::unlimited");
  require(k.min_idle != unlimited, "per_key::min_idle", "cannot be unlimited");
  require(k.min_idle <= (std::min)(k.max_size, o.max_size), "per_key::min_idle",
          "must not exceed max_size");
  require(k.min_idle <= (std::min)(k.max_idle, o.max_idle), "per_key::min_idle",
          "must not exceed max_idle");
}

/// What to do about a key that the pool does not know.
enum class if_unknown : bool { skip, add };

template <class Key, class Factory, class Validator, class Eviction, class Storage, class Hash,
          class Equal>
class keyed_engine : public engine<keyed_source<Key, Factory, Storage>, Validator, Eviction,
                                   Storage, made_by_jobs> {
  using source_type = keyed_source<Key, Factory, Storage>;
  using base = engine<source_type, Validator, Eviction, Storage, made_by_jobs>;
  static_assert(!std::derived_from<shard_entry_of<Storage>, shard_keepers>,
                "lendpool: biased_storage is not supported in a keyed pool. Use affine_storage");

 public:
  keyed_engine(Factory&& factory, options&& settings, const per_key& limits, Validator&& validator,
               Eviction&& eviction, Storage&& storage, Hash&& hash, Equal&& equal)
      : base(std::move(factory), std::move(settings), std::move(validator), std::move(eviction),
             true),
        keys_(this->rt(), std::move(storage), std::move(hash), std::move(equal)) {
    validate_key_limits(limits, this->rt().settings.current());
    apply_settings(this->rt());
    subpools().set_default_limits(pool_lock{this->rt().state}, limits);
  }

  subpool_table& subpools() noexcept { return keys_.subpools(); }

  /// The keys that have an object, a create, a waiter or limits of their own.
  std::vector<Key> live_keys() {
    std::vector<Key> live;
    if (this->forked()) return live;
    const auto is_live = [](const keyed_subpool& p, const state_machine& /*core*/) {
      return p.slots_kept() > 0 || !p.waiters.empty() || p.share.has_own_limits;
    };
    survey_keys(this->rt(), is_live, [&](const keyed_subpool& p, bool listed) {
      if (listed) live.push_back(source_type::entry::key_of(p));
    });
    return live;
  }

  template <class K>
  LENDPOOL_NOINLINE attempt try_lend(bool accepts_stale, source_location site,
                                     const K& key) noexcept {
    if (rarely(this->forked())) return {};
    if (std::uint64_t hash = 0; base::caches && !thrown_by([&] { hash = keys_.hash_of(key); })) {
      if (const auto [s, home] = claim_cached(hash); usually(s)) {
        // The key comes first, because accepting a slot counts as a proof that its object works.
        if (usually(keys_.has_key(*home, key) && accept_cached(this->rt(), *s))) {
          return this->finish_loan(*s, site);
        }
        return_unused(this->rt(), *s);
      }
    }
    subpool_pin p;
    thrown_by([&] { p = keys_.find(key); });
    return p ? static_cast<engine_base*>(this)->lend_idle(*p, accepts_stale, site) : attempt{};
  }

  /// Returns an empty pin, and sets `error`, if the key cannot be hashed or copied, or after a
  /// fork.
  template <class K>
  LENDPOOL_NOINLINE subpool_pin subpool_for(maybe_error& error, const K& key) noexcept {
    subpool_pin p;
    if (this->forked()) {
      error = fork_error(this->rt());
    } else if (const auto thrown = thrown_by([&] { p = find(key, if_unknown::add); })) {
      error = hook_failure("looking up the key", thrown);
    }
    return p;
  }

  /// For a waiter that outlasts the call that pinned its subpool.
  static void pin(subpool& p) noexcept { subpool_table::pin(static_cast<keyed_subpool&>(p)); }
  static void unpin(subpool& p) noexcept { subpool_table::unpin(static_cast<keyed_subpool&>(p)); }

  /// Calls `use(pool_lock&, keyed_subpool&)` for the key, unless it is skipped or after a fork.
  template <class Use>
  LENDPOOL_NOINLINE void with_key(const Key& key, if_unknown rule, Use use) {
    if (const subpool_pin p = this->forked() ? subpool_pin{} : find(key, rule)) {
      const pool_lock lock{this->rt().state};
      use(lock, *p);
    }
  }

 private:
  template <class K>
  subpool_pin find(const K& key, if_unknown rule) {
    if (rule == if_unknown::skip) return keys_.find(key);
    return keys_.find_or_add(key, [this](const Key& k) { return this->source().name_of(k); });
  }

  struct hit {
    detail::slot* slot = nullptr;
    const subpool* home = nullptr;
  };

  /// Takes a cached slot of the newest key with this hash. It is virtual, like `lend_idle`, so that
  /// it picks the same shard as `return_slot` does.
  LENDPOOL_NOINLINE virtual hit claim_cached(std::uint64_t hash) noexcept {
    return subpools().index().try_use(hash, [](subpool& p) {
      // Among many keys these lines are cold, and would otherwise be waited for one by one.
      prefetch(&p.cache);
      detail::prefetch(std::addressof(source_type::entry::key_of(p)));
      prefetch(&p.home.subpool);
      return hit{p.cache.pop(), &p};
    });
  }

  LENDPOOL_NOINLINE void return_slot(slot& s) noexcept final {
    // The core will not see this return, but must know which object has been unused for longest.
    // With an eviction predicate, `return_to` notes that time itself.
    if constexpr (base::caches && !has_predicate<Eviction, typename base::value_type>) {
      s.idle_since = this->rt().settings.coarse_time();
    }
    this->return_to(subpool_of(s), s);
  }

  pool_stats totals(const pool_lock& lock) const noexcept final {
    pool_stats all = stats_of(lock.core());
    add_counters(keys_.subpools().forgotten(lock), all);
    return all;
  }

  /// The totals and the chosen keys are read in one hold of the lock, so that a slot that passes
  /// from one key to another is counted once.
  void read_snapshot(snapshot_reader& reader) final {
    if (reader.wants_keys()) survey_keys(this->rt(), reader);
    const std::span<key_reading> chosen = reader.choose_keys();
    const pool_lock lock{this->rt().state};
    for (key_reading& each : chosen) read_key_again(subpools().index(), lock.core(), each);
    // Hits take no lock. Reading the totals last makes them include every hit that a key shows.
    reader.on_totals(totals(lock), lock.core().rules().max_waiters, subpools().index().size());
  }

  key_directory<typename source_type::entry, Storage, Hash, Equal> keys_;
};

}  // namespace lendpool::detail
