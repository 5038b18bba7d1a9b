// A pool for each tenant, under one cap. Each tenant is a Redis user.
#pragma once

#include <functional>
#include <lendpool/keyed_pool.hpp>
#include <string>

#include "redis.hpp"

struct tenant_factory {
  redis_factory server;
  /// The pool's workers call this, several at once.
  std::function<std::string(const std::string& tenant)> password_of;

  redis_connection create(const std::string& tenant) const {
    redis_connection connection = server.create();
    connection.run({"AUTH", tenant, password_of(tenant)});
    return connection;
  }
  bool reset(redis_connection& connection) const { return server.reset(connection); }
};

class tenant_store {
 public:
  explicit tenant_store(const tenant_factory& logins)
      : pool_{logins, {.name = "tenants", .max_size = 50}, lendpool::per_key{.max_size = 5}} {}

  std::optional<std::string> run(std::string_view tenant,
                                 std::initializer_list<std::string_view> words) {
    return pool_.acquire(tenant, std::chrono::seconds{2})->run(words);
  }

  /// Lets a large customer have more connections, and keeps two of them ready.
  void upgrade(const std::string& tenant) {
    pool_.set_key_limits(tenant, {.max_size = 20, .min_idle = 2});
  }
  /// Closes a tenant's connections, each as soon as it is idle.
  void remove(const std::string& tenant) { pool_.forget(tenant); }

 private:
  lendpool::keyed_pool<std::string, tenant_factory, redis_ping> pool_;
};
