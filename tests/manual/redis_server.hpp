// A Redis server of one's own.
#pragma once

#include <optional>
#include <string>

#include "servers/child_process.hpp"
#include "servers/loopback.hpp"
#include "servers/temp_folder.hpp"

namespace servers {

/// A running server that saves nothing, on a loopback port that it keeps across restarts.
class redis {
 public:
  redis() { start(); }

  int port() const { return port_.number(); }

  void start() {
    server_.emplace(
        command{.words = {"redis-server", "--bind", "127.0.0.1", "--port", std::to_string(port()),
                          "--dir", folder_.path(), "--save", ""}});
    server_->wait_until(
        [&] { return server_->output().find("Ready to accept") != std::string::npos; });
  }
  void kill() { server_->kill(); }

 private:
  temp_folder folder_;
  free_port port_;
  std::optional<child_process> server_;
};

}  // namespace servers
