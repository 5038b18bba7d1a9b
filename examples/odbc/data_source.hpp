// A pool of ODBC connections. Header-only: link with -lodbc.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <lendpool/policy/failover.hpp>
#include <lendpool/pool.hpp>

#include "jdbc/configure.hpp"
#include "lease.hpp"
#include "policies.hpp"

namespace lendpool::odbc {

using connection_pool =
    lendpool::pool<failover<connection_string, connection_factory>, connection_validator>;

/// One connection string, or several to fail over between.
struct endpoint_list {
  endpoint_list(std::convertible_to<connection_string> auto const& one) { all.emplace_back(one); }
  endpoint_list(std::initializer_list<connection_string> several) : all(several) {}
  endpoint_list(std::vector<connection_string> several) : all(std::move(several)) {}
  endpoint_list(const std::vector<std::string>& several) : all(several.begin(), several.end()) {}

  std::vector<connection_string> all;
};

/// Thread-safe. It connects on demand; call `pool().warm_up(timeout)` to find faults at start-up.
class data_source {
 public:
  /// Throws `options_error` for a bad setting, and `sql_error` for a malformed connection string.
  explicit data_source(endpoint_list endpoints, options pool = {}, sql_options sql = {},
                       timed_eviction eviction = {}, failover_options failing_over = {}) {
    if (!sql.login_timeout && pool.create_timeout > duration{}) {
      sql.login_timeout = pool.create_timeout;
    }
    // No driver can interrupt a call to a silent server, and such calls must not hold every slot.
    // This also lets a pool whose borrowers all hang find that out, and use another endpoint.
    if (pool.max_stuck == 0) pool.max_stuck = sql.max_stuck.value_or(pool.max_size);
    connection_factory factory{sql};
    last_links_ = factory.last_links_;
    for (const connection_string& endpoint : endpoints.all) detail::make_login(endpoint, sql);
    pool_ = std::make_shared<connection_pool>(
        failover{std::move(endpoints.all), std::move(factory), std::move(failing_over)},
        std::move(pool), connection_validator{}, eviction);
  }

  /// From `configure(settings)`. Report its `unused` entries to whoever wrote the file.
  explicit data_source(const configuration& from, failover_options failing_over = {})
      : data_source(from.endpoints, from.pool, from.sql, from.eviction, std::move(failing_over)) {}

  data_source(const data_source&) = delete;
  data_source& operator=(const data_source&) = delete;

  /// Closes the pool, and waits neither for leases nor for overdue calls to a server.
  ~data_source() {
    last_links_->collect_during([this] { pool_->abandon(); });
  }

  /// These are the pool's calls, with a lease that reports broken connections by itself.
  lease acquire(source_location where = source_location::current()) {
    return lease{pool_->acquire(where)};
  }
  template <class TimeoutOrDeadline>
  requires requires(connection_pool& p, TimeoutOrDeadline limit) {
    p.acquire(limit, std::stop_token{});
  }
  lease acquire(TimeoutOrDeadline limit, const std::stop_token& stop = {},
                source_location where = source_location::current()) {
    return lease{pool_->acquire(limit, stop, where)};
  }
  result<lease> try_acquire(source_location where = source_location::current()) {
    return wrap(pool_->try_acquire(where));
  }
  result<lease> try_acquire_for(duration timeout, const std::stop_token& stop = {},
                                source_location where = source_location::current()) {
    return wrap(pool_->try_acquire_for(timeout, stop, where));
  }
  template <steady Clock, class Duration>
  result<lease> try_acquire_until(std::chrono::time_point<Clock, Duration> deadline,
                                  const std::stop_token& stop = {},
                                  source_location where = source_location::current()) {
    return wrap(pool_->try_acquire_until(deadline, stop, where));
  }
  pool_stats stats() const { return pool_->stats(); }

  /// For the rest: `warm_up`, `resize`, `drain`, `endpoints()`, metrics, retries and coroutines.
  connection_pool& pool() noexcept { return *pool_; }

 private:
  friend class driver_manager;

  static result<lease> wrap(result<lendpool::lease<connection>> outcome) {
    if (!outcome) return outcome.error();
    return lease{*std::move(outcome)};
  }

  std::shared_ptr<detail::last_links> last_links_;
  std::shared_ptr<connection_pool> pool_;
};

}  // namespace lendpool::odbc
