// An engine with a lane for each key. Keys are hashed, compared, copied and destroyed unlocked.
#pragma once

#include <algorithm>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../engine.hpp"
#include "lane_index.hpp"

namespace lendpool::detail {

template <class Key, class Storage>
struct key_lane final : keyed_lane {
  explicit key_lane(const Storage& prototype) : own_storage(prototype) {}

  std::optional<Key> key;
  storage_adapter<Storage> own_storage;
};

template <class Key, class Factory, class Storage>
class keyed_source {
 public:
  using factory_type = Factory;
  using value_type = made_by<Factory, Key>;
  static constexpr bool wants_stop_token = takes_context<creator<Factory>, Factory, const Key>;

  explicit keyed_source(Factory f) : factory_(std::move(f)) {}

  Factory& factory() noexcept { return factory_; }
  decltype(auto) create(slot& s, const context& c) {
    return call<creator<Factory>>(factory_, c,
                                  *static_cast<const key_lane<Key, Storage>&>(lane_of(s)).key);
  }

 private:
  Factory factory_;
};

/// Keeps a lane's key from changing, and its driver alive.
class lane_pin {
 public:
  lane_pin() noexcept = default;
  /// Under the lock.
  lane_pin(driver& d, keyed_lane& l) noexcept : driver_(&d), lane_(&l) {
    d.add_pin();
    l.pins.fetch_add(1, std::memory_order_relaxed);
  }
  lane_pin(lane_pin&& other) noexcept
      : driver_(other.driver_), lane_(std::exchange(other.lane_, nullptr)) {}
  lane_pin& operator=(lane_pin other) noexcept {
    std::swap(driver_, other.driver_);
    std::swap(lane_, other.lane_);
    return *this;
  }
  ~lane_pin() {
    if (!lane_) return;
    lane_->pins.fetch_sub(1, std::memory_order_release);
    driver_->unpin();
  }

  explicit operator bool() const noexcept { return lane_ != nullptr; }
  keyed_lane& operator*() const noexcept { return *lane_; }
  keyed_lane* get() const noexcept { return lane_; }

 private:
  driver* driver_ = nullptr;
  keyed_lane* lane_ = nullptr;
};

inline void check_key_limits(const per_key& k, const options& o) {
  require(k.max_size > 0, "per_key::max_size", "must be at least 1, or lendpool::unlimited");
  require(k.min_idle != unlimited, "per_key::min_idle", "cannot be unlimited");
  require(k.min_idle <= (std::min)(k.max_size, o.max_size), "per_key::min_idle",
          "must not exceed max_size");
  require(k.min_idle <= (std::min)(k.max_idle, o.max_idle), "per_key::min_idle",
          "must not exceed max_idle");
}

template <class Key, class Factory, class Validator, class Eviction, class Storage, class Hash,
          class Equal>
class keyed_engine : public engine<keyed_source<Key, Factory, Storage>, Validator, Eviction> {
  using base = engine<keyed_source<Key, Factory, Storage>, Validator, Eviction>;
  using lane_type = key_lane<Key, Storage>;
  using step = driver::step;

 public:
  keyed_engine(Factory&& f, options&& o, const per_key& limits, Validator&& v, Eviction&& e,
               Storage&& s, Hash&& hash, Equal&& equal)
      : base(std::move(f), std::move(o), std::move(v), std::move(e), &s),
        hash_(std::move(hash)),
        equal_(std::move(equal)),
        prototype_(std::move(s)) {
    this->adopt(shares_);
    set_default_limits(limits);
  }

  template <class K>
  LENDPOOL_NOINLINE attempt lend_idle(bool lenient, source_location site, const K& key) noexcept {
    slot* s = nullptr;
    if constexpr (storage_kind_of<Storage> == storage_kind::affine) s = hit_key(key);
    if (!s) s = take_idle_of(key, lenient);
    return s ? this->admit(*s, site) : attempt{};
  }

  /// Empty if the key cannot be hashed or copied, or after a fork; then `error` is set.
  template <class K>
  LENDPOOL_NOINLINE lane_pin lane_for(maybe_error& error, const K& key) noexcept {
    lane_pin l;
    if (this->forked()) {
      error = this->describe_fork();
    } else if (const auto thrown = thrown_by([&] { l = find(key, true); })) {
      error = hook_failure("looking up the key", thrown);
    }
    return l;
  }

  /// One more pin on a lane that is pinned already.
  static void hold(lane& l) noexcept {
    static_cast<keyed_lane&>(l).pins.fetch_add(1, std::memory_order_relaxed);
  }
  static void let_go(lane& l) noexcept {
    static_cast<keyed_lane&>(l).pins.fetch_sub(1, std::memory_order_release);
  }

  /// Calls `use(lane, now)` under the lock, unless the key is unknown and is not to be added.
  template <class K, class Use>
  LENDPOOL_NOINLINE void with_lane(const K& key, bool add, Use use) {
    if (const lane_pin l = this->forked() ? lane_pin{} : find(key, add)) {
      const step locked{*this};
      use(*l, this->now());
    }
  }

  LENDPOOL_NOINLINE void set_default_limits(const per_key& limits) {
    check_key_limits(limits, this->current_options());
    if (this->forked()) return;
    const step locked{*this};
    defaults_ = limits;
    for (lane& l : this->core().lanes()) {
      if (auto& each = static_cast<keyed_lane&>(l); !each.share.overridden) limit(each, limits);
    }
    this->core().note_idle_limit(limits.max_idle, this->now());
    this->core().sweep(this->now());
  }

  /// Under the lock. With no limits, the key goes back to the defaults.
  void override_limits(keyed_lane& l, const std::optional<per_key>& limits, ticks now) noexcept {
    l.share.overridden = limits.has_value();
    limit(l, limits.value_or(defaults_));
    this->core().note_idle_limit(l.max_idle, now);
    this->core().gather(l, now);
    this->core().sweep(l, now, false);
  }

 private:
  /// Keys with no objects that are remembered, with their counters and backoff.
  static constexpr std::size_t dormant_keys_kept = 1024;

  static const Key& key_of(const keyed_lane& l) noexcept {
    return *static_cast<const lane_type&>(l).key;
  }

  void limit(keyed_lane& l, const per_key& limits) noexcept {
    l.share.limits = limits;
    shares_.prepare(l);
  }

  template <class K>
  LENDPOOL_INLINE slot* hit_key(const K& key) noexcept {
    keyed_lane* l = nullptr;
    thrown_by([&] { l = index_.guess(lane_index::mix(hash_(key))); });
    if (!l) return nullptr;
    const auto fits = [&](const slot& s) noexcept {
      bool same = false;
      if (s.origin == &l->home) thrown_by([&] { same = equal_(key_of(*l), key); });
      return same;
    };
    slot* s = this->hit_seated(*l, fits);
    return s ? s : this->hit_loose(*l, fits);
  }

  template <class K>
  LENDPOOL_NOINLINE slot* take_idle_of(const K& key, bool lenient) noexcept {
    lane_pin l;
    if (!this->forked()) thrown_by([&] { l = find(key, false); });
    return l ? this->take_idle(*l, lenient) : nullptr;
  }

  template <class K>
  lane_pin find(const K& key, bool add) {
    const std::uint64_t hash = lane_index::mix(hash_(key));
    spare_lane fresh{*this};
    for (;;) {
      std::uint64_t newest_seen = 0;
      for (lane_pin l;;) {
        lane_pin next;
        {
          const step locked{*this};
          if (!l) newest_seen = index_.last_serial();
          if (keyed_lane* found = index_.next(hash, l.get())) next = {*this, *found};
        }
        if (!next) break;
        if (equal_(key_of(*next), key)) return next;
        l = std::move(next);
      }
      if (!add) return {};
      if (!fresh.lane) fresh.prepare(key);

      const step locked{*this};
      // Another thread may have added the same key meanwhile.
      const keyed_lane* newest = index_.next(hash, nullptr);
      if (newest && newest->serial > newest_seen) continue;
      index_.add(*fresh.lane, hash);
      lane_type& added = *std::exchange(fresh.lane, nullptr);
      limit(added, defaults_);
      this->core().add(added);
      shares_.classify(added);
      return {*this, added};
    }
  }

  /// A lane that belongs to no list while it is given its key.
  struct spare_lane {
    keyed_engine& owner;
    lane_type* lane = nullptr;

    template <class K>
    void prepare(const K& key) {
      lane = owner.reusable_lane();
      if (!lane) {
        auto made = std::make_unique<lane_type>(owner.prototype_);
        const step locked{owner};
        owner.spares_.reserve(owner.all_.capacity() + 1);
        lane = owner.all_.emplace_back(std::move(made)).get();
      }
      lane->reset();
      lane->share = {};
      lane->storage = lane->own_storage.get();
      lane->key.emplace(key);
      lane->home.name = owner.name_of(*lane->key);
    }

    ~spare_lane() {
      if (!lane) return;
      const step locked{owner};
      owner.spares_.push_back(lane);
    }
  };

  lane_type* reusable_lane() noexcept {
    const step locked{*this};
    if (!spares_.empty()) {
      lane_type* spare = spares_.back();
      spares_.pop_back();
      return spare;
    }
    if (shares_.dormant_count() < dormant_keys_kept) return nullptr;
    for (shared_lane& each : shares_.dormant()) {
      auto& l = static_cast<lane_type&>(each);
      if (l.size > 0 || l.share.overridden || l.pins.load(std::memory_order_acquire) > 0) continue;
      index_.remove(l);
      shares_.forget(l);
      this->core().remove(l);
      return &l;
    }
    return nullptr;
  }

  std::string name_of([[maybe_unused]] const Key& key) {
    if constexpr (has_describe<Factory, Key>) {
      return this->source_.factory().describe(key);
    } else if constexpr (std::convertible_to<const Key&, std::string_view>) {
      return std::string{std::string_view{key}};
    } else if constexpr (std::integral<Key>) {
      return std::to_string(key);
    } else {
      return "key " + std::to_string(unnamed_.fetch_add(1, std::memory_order_relaxed) + 1);
    }
  }

  const Hash hash_;
  const Equal equal_;
  const Storage prototype_;
  lane_index index_;
  fair_shares shares_;
  per_key defaults_;
  std::vector<std::unique_ptr<lane_type>> all_;
  /// Has room for all.
  std::vector<lane_type*> spares_;
  atomic<std::size_t> unnamed_{0};
};

}  // namespace lendpool::detail
