// A MariaDB or MySQL server of one's own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "child_process.hpp"
#include "loopback.hpp"
#include "temp_folder.hpp"

namespace servers {

/// A running server in a temporary folder, on a loopback port that it keeps across restarts. Every
/// call waits for its effect, and throws with the server's log if it fails.
///
/// The user "app", with the password "secret", owns the databases "app" and "other". Only `sql`
/// reaches the superuser.
class mariadb {
 public:
  /// With the path of a `mysqld`, it is that MySQL server.
  explicit mariadb(std::string mysqld = {});

  bool is_mysql() const { return !mysqld_.empty(); }
  int port() const { return port_.number(); }
  static constexpr const char* password = "secret";

  void start();
  /// Ends all sessions, and shuts down cleanly.
  void stop();
  void restart();

  /// Runs SQL as the superuser. Returns a line for each row, with tabs between columns.
  std::string sql(const std::string& statement) const;

 private:
  command server_command() const;
  std::string run_client(std::vector<std::string> arguments) const;

  std::string mysqld_;
  temp_folder folder_;
  free_port port_;
  std::optional<child_process> server_;
};

}  // namespace servers
