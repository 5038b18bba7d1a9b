// The first step of docs/tutorial.md: one query on a pooled connection.
#include <iostream>
#include <lendpool/pool.hpp>
#include <pqxx/pqxx>

int main() try {
  // With no connection string, libpq reads PGHOST, PGUSER, PGPASSWORD and so on.
  lendpool::pool db{[] { return pqxx::connection{}; }};

  for (int i = 0; i < 3; ++i) {
    auto connection = db.acquire();  // It goes back to the pool at the closing brace.
    pqxx::nontransaction query{*connection};
    std::cout << "server process " << query.exec("SELECT pg_backend_pid()")[0][0].c_str() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
