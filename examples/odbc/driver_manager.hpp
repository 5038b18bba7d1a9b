// Connections by name.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "data_source.hpp"

namespace lendpool::odbc {

/// Lets configuration decide whether code gets a pooled connection. It is an ordinary object, and
/// thread-safe. It does not own its data sources, and forgets one that is destroyed.
class driver_manager {
 public:
  /// Throws `sql_error` if the name is empty or taken.
  void add(const std::string& name, const data_source& source) {
    if (name.empty()) throw sql_error("IM002", "a pool needs a name to be found by");
    const std::lock_guard lock{mutex_};
    std::weak_ptr<connection_pool>& known = pools_[name];
    if (!known.expired()) throw sql_error("IM002", "there is already a pool named " + name);
    known = source.pool_;
  }

  /// Returns whether it was there. Its leases go on.
  bool remove(const std::string& name) {
    const std::lock_guard lock{mutex_};
    const auto removed = pools_.extract(name);
    return removed && !removed.mapped().expired();
  }

  /// For `pool:NAME`, a lease from that pool. For a connection string or a JDBC URL, a new
  /// connection, which closes when the lease ends.
  lease connect(std::string_view target, source_location where = source_location::current()) const {
    if (!target.starts_with(scheme)) return connect_directly(target, [](connection_string&) {});
    return lease{find(target.substr(scheme.size()))->acquire(where)};
  }

  /// A new connection for this user. A pool's connections all have the pool's own user, so a
  /// `pool:NAME` is refused.
  lease connect(std::string_view target, std::string_view user, std::string_view password) const {
    if (target.starts_with(scheme)) {
      throw sql_error("28000", "a pool cannot lend a connection for another user");
    }
    return connect_directly(
        target, [&](connection_string& address) { address.set("Uid", user).set("Pwd", password); });
  }

 private:
  static constexpr std::string_view scheme = "pool:";

  // Tries the hosts of a JDBC URL in turn.
  template <class Change>
  static lease connect_directly(std::string_view target, Change change) {
    const bool is_url = detail::lower(detail::trim(target)).starts_with("jdbc:");
    configuration config = is_url ? configure(target) : configuration{.endpoints = {target}};
    for (std::size_t i = 0;; ++i) {
      change(config.endpoints[i]);
      try {
        return lease{std::make_unique<connection>(config.endpoints[i], config.sql)};
      } catch (const sql_error& error) {
        if (!error.connection_lost() || i + 1 == config.endpoints.size()) throw;
      }
    }
  }

  std::shared_ptr<connection_pool> find(std::string_view name) const {
    const std::lock_guard lock{mutex_};
    if (const auto found = pools_.find(name); found != pools_.end()) {
      if (auto pool = found->second.lock()) return pool;
    }
    std::string known;
    for (const auto& [other, pool] : pools_) {
      if (!pool.expired()) known += (known.empty() ? "" : ", ") + other;
    }
    // What follows such a character may be credentials.
    const std::string shown{name.substr(0, name.find_first_of(";=?:@"))};
    throw sql_error("IM002", "there is no pool named \"" + shown +
                                 (shown.size() < name.size() ? "...\"; " : "\"; ") +
                                 (known.empty() ? "none has been added" : "known pools: " + known));
  }

  mutable std::mutex mutex_;  // Guards pools_. Never held during an acquire.
  std::map<std::string, std::weak_ptr<connection_pool>, std::less<>> pools_;
};

}  // namespace lendpool::odbc
