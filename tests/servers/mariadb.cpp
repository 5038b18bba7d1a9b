#include "mariadb.hpp"

#include <stdexcept>
#include <utility>
#include <vector>

namespace servers {

// --no-defaults keeps the machine's own server, and its settings, out of this.
command mariadb::server_command() const {
  command server{.words = {"mariadbd", "--no-defaults", "--datadir=" + folder_ / "data",
                           "--tmpdir=" + folder_.path(), "--skip-name-resolve",
                           "--character-set-server=utf8mb4", "--innodb-buffer-pool-size=32M",
                           "--innodb-flush-log-at-trx-commit=0"}};
  std::vector<std::string>& words = server.words;
  if (!is_mysql()) {
    words.insert(words.end(), {"--innodb-log-file-size=16M", "--debug-no-sync"});
    return server;
  }
  words[0] = mysqld_;
  words.insert(words.end(), {"--innodb-redo-log-capacity=32M", "--innodb-flush-method=nosync",
                             "--skip-log-bin", "--mysqlx=OFF", "--tls-version="});
  // It may be installed in a folder that only its owner can read.
  server.unprivileged = false;
  if (we_are_root()) words.emplace_back("--user=root");
  return server;
}

mariadb::mariadb(std::string mysqld) : mysqld_(std::move(mysqld)) {
  command install = server_command();
  if (is_mysql()) {
    install.words.emplace_back("--initialize-insecure");
  } else {
    install.words[0] = "mariadb-install-db";
    install.words.insert(install.words.end(),
                         {"--auth-root-authentication-method=normal", "--skip-test-db"});
  }
  if (child_process installer{install}; installer.wait() != 0) {
    throw std::runtime_error(install.words[0] + " failed:\n" + installer.output());
  }
  // Applied at each start. It leaves root only the socket inside the private folder.
  folder_.write("init.sql", std::string("DROP USER IF EXISTS root@'127.0.0.1', root@'::1';\n"
                                        "CREATE DATABASE IF NOT EXISTS app;\n"
                                        "CREATE DATABASE IF NOT EXISTS other;\n"
                                        "CREATE USER IF NOT EXISTS app IDENTIFIED BY '") +
                                password +
                                "';\n"
                                "GRANT ALL ON app.* TO app;\n"
                                "GRANT ALL ON other.* TO app;\n");
  start();
}

void mariadb::start() {
  command server = server_command();
  std::vector<std::string>& words = server.words;
  words.insert(words.end(), {"--bind-address=127.0.0.1", "--port=" + std::to_string(port()),
                             "--socket=" + folder_ / "socket", "--pid-file=" + folder_ / "pid",
                             "--init-file=" + folder_ / "init.sql", "--max-allowed-packet=64M"});
  server_.emplace(server);
  server_->wait_until(
      [&] { return server_->output().find("ready for connections") != std::string::npos; });
  if (!is_mysql()) return;
  // Until it has seen a user's password once, MySQL wants it encrypted, and this server has no TLS.
  run_client({"--user=app", std::string("--password=") + password, "--execute=DO 1"});
}

void mariadb::stop() { server_->stop(SIGTERM); }

void mariadb::restart() {
  stop();
  start();
}

std::string mariadb::sql(const std::string& statement) const {
  return run_client({"--user=root", "--execute=" + statement});
}

std::string mariadb::run_client(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(),
                   {"mariadb", "--no-defaults", "--batch", "--skip-column-names",
                    "--default-character-set=utf8mb4", "--socket=" + folder_ / "socket"});
  return run(std::move(arguments));
}

}  // namespace servers
