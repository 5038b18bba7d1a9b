// What a registry needs of a pool. It keeps the metrics code and the pools apart, so that neither
// has to include the other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "../../endpoint_status.hpp"
#include "../../observer.hpp"
#include "../../stats.hpp"
#include "../support/ref_counted.hpp"

namespace lendpool::detail {

/// An observer of the library's own. It can be added to a running pool, and may outlive the pool.
class meter : public observer {
 public:
  /// Once this returns, the meter must not touch the pool.
  virtual void on_pool_destroyed() noexcept = 0;
};

struct endpoint_reading {
  std::string_view name;
  endpoint_state state;
  std::size_t objects;
  std::size_t left_behind;
  std::uint64_t failure_streak;
};

/// Names a key from one part of a reading to the next.
struct key_handle {
  /// No other key of the pool ever has the same.
  std::uint64_t serial = 0;
  std::uint64_t hash = 0;
};

struct key_reading {
  key_handle key{};
  /// Stays empty if the pool has forgotten the key meanwhile.
  std::optional<pool_stats> stats{};
};

/// Collects one snapshot. A pool calls the members that suit its kind.
class snapshot_reader {
 public:
  /// Called under the pool's lock. `keys` is set for a keyed pool.
  virtual void on_totals(const pool_stats& stats, std::size_t max_waiters,
                         std::optional<std::size_t> keys) = 0;
  /// Called under the pool's lock, for each endpoint.
  virtual void on_endpoint(const endpoint_reading& endpoint) = 0;

  virtual bool wants_keys() const noexcept = 0;
  /// Called without the lock, for each key. The keys' numbers are from different moments.
  virtual void on_key(std::string_view name, key_handle key, const pool_stats& stats) = 0;
  /// The keys to be read again, at the same moment as the totals.
  virtual std::span<key_reading> choose_keys() = 0;

 protected:
  ~snapshot_reader() = default;
};

class metrics_source : public ref_counted {
 public:
  virtual const std::string& name() const noexcept = 0;
  virtual bool has_keys() const noexcept = 0;
  /// Whether this is the child of a fork, and the pool is its parent's.
  virtual bool forked() const noexcept = 0;
  virtual pool_stats stats() noexcept = 0;
  virtual void read_snapshot(snapshot_reader& reader) = 0;
  /// A pool has one meter. Returns that meter, which is `candidate` if the pool had none.
  virtual std::shared_ptr<meter> attach(std::shared_ptr<meter> candidate) noexcept = 0;
  /// Switches the meter's events on or off.
  virtual void set_metering(bool on) noexcept = 0;

 protected:
  /// The first reference is the pool's own.
  metrics_source() noexcept : ref_counted(1) {}
};

}  // namespace lendpool::detail
