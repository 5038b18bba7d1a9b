#include "pgbouncer.hpp"

#include <sstream>
#include <string>

namespace servers {

pgbouncer::pgbouncer(const postgres& server, int server_sessions) {
  std::ostringstream settings;
  settings << "[databases]\n"
           << "app = host=127.0.0.1 dbname=app user=app port=" << server.port()
           << " password=" << postgres::password << "\n"
           << "[pgbouncer]\n"
           << "listen_addr = 127.0.0.1\n"
           << "listen_port = " << port() << "\n"
           << "unix_socket_dir =\n"
           << "auth_type = any\n"
           << "pool_mode = transaction\n"
           << "server_round_robin = 1\n"
           << "default_pool_size = " << server_sessions << "\n";
  pooler_.emplace(command{.words = {"pgbouncer", folder_.write("pgbouncer.ini", settings.str())}});
  pooler_->wait_until([&] { return pooler_->output().find("process up") != std::string::npos; });
}

}  // namespace servers
