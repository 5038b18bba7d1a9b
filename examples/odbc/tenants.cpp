// A pool of connections for each tenant, under one cap. Each tenant has a database of its own:
// here, an SQLite file in the folder that the argument names.
#include <filesystem>
#include <future>
#include <iostream>
#include <string>
#include <vector>

#include <lendpool/keyed_pool.hpp>

#include "lease.hpp"
#include "policies.hpp"

namespace {

namespace odbc = lendpool::odbc;

/// The key is the tenant's name. So errors and metrics show that name, and never a password.
struct tenant_connections {
  odbc::connection create(const std::string& tenant) const {
    // `set` keeps the path a value, whatever characters it has.
    return connections.create(
        odbc::connection_string{"Driver=SQLite3;SyncPragma=OFF;Timeout=30000"}.set(
            "Database", (folder / (tenant + ".db")).string()));
  }
  bool reset(odbc::connection& c) const { return connections.reset(c); }

  std::filesystem::path folder;
  odbc::connection_factory connections{{.login_timeout = std::chrono::seconds{30}}};
};

using tenant_pool =
    lendpool::keyed_pool<std::string, tenant_connections, odbc::connection_validator>;

/// An `odbc::lease` tells the pool when its connection has broken.
odbc::lease connect(tenant_pool& pool, const std::string& tenant) {
  return odbc::lease{pool.acquire(tenant)};
}

void run(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  // No driver can interrupt a call to a silent server, so `max_stuck` lets such calls be replaced.
  tenant_pool pool{{folder}, {.max_size = 3, .max_stuck = 3}, {.max_size = 2}};
  // The largest customer always finds a connection ready. The others share the other two.
  pool.set_key_limits("acme", {.max_size = 2, .min_idle = 1});

  const std::vector<std::string> tenants{"acme", "birch", "cobalt", "delta"};
  std::vector<std::future<void>> clerks;
  clerks.reserve(tenants.size());
  for (const std::string& tenant : tenants) {
    clerks.push_back(std::async(std::launch::async, [&pool, &tenant] {
      connect(pool, tenant)->execute("DROP TABLE IF EXISTS visits");
      connect(pool, tenant)->execute("CREATE TABLE visits (tenant TEXT)");
      for (int visit = 0; visit < 25; ++visit) {
        connect(pool, tenant)->execute("INSERT INTO visits VALUES (?)", tenant);
      }
    }));
  }
  for (std::future<void>& clerk : clerks) clerk.get();

  for (const std::string& tenant : tenants) {
    std::cout << connect(pool, tenant)
                     ->query_value<std::string>(
                         "SELECT group_concat(DISTINCT tenant) || ': ' || count(*) FROM visits")
              << " visits\n";
  }
  std::cout << "connections ready for acme: " << pool.stats("acme").idle << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "Usage: tenants FOLDER\n";
    return 2;
  }
  run(argv[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
