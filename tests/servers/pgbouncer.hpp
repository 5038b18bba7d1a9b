// A PgBouncer of one's own.
#pragma once

#include <optional>

#include "child_process.hpp"
#include "loopback.hpp"
#include "postgres.hpp"
#include "temp_folder.hpp"

namespace servers {

/// Pools the database "app" in transaction mode, on a loopback port. It lets any client in, and
/// logs in to the server as "app". Each transaction gets the server session that has been idle for
/// longest, so that a client does not keep one by luck.
class pgbouncer {
 public:
  pgbouncer(const postgres& server, int server_sessions);

  int port() const { return port_.number(); }

 private:
  temp_folder folder_;
  free_port port_;
  std::optional<child_process> pooler_;
};

}  // namespace servers
