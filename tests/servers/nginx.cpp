#include "nginx.hpp"

#include <sstream>

namespace servers {

nginx::nginx(const std::string& directives, std::size_t ports) : ports_(ports) {
  // Every path is relative to the private folder, to keep the machine's own server out of this.
  std::string settings = R"(
    daemon off;
    pid pid;
    error_log stderr notice;
    # A worker does not take a socket that has had no request for idle, and would wait a minute.
    worker_shutdown_timeout 1s;
    events { worker_connections 16384; }
    http {
      client_body_temp_path temp;
      fastcgi_temp_path temp;
      proxy_temp_path temp;
      scgi_temp_path temp;
      uwsgi_temp_path temp;
      log_format brief '$connection $server_port $request_method $uri';
      access_log requests brief;
      keepalive_requests 1000000000;
      server {
        root .;
  )";
  for (const free_port& each : ports_) {
    settings += "listen 127.0.0.1:" + std::to_string(each.number()) + " backlog=8192;\n";
  }
  folder_.write("nginx.conf", settings + directives + "\n}}\n");
  start();
}

void nginx::serve(const std::string& name, const std::string& text) const {
  folder_.write(name, text);
}

std::vector<nginx::request> nginx::requests() const {
  std::istringstream log{read_file(folder_ / "requests")};
  std::vector<request> all;
  for (request r; log >> r.connection >> r.port >> r.method >> r.path;) all.push_back(r);
  return all;
}

void nginx::start() {
  server_.emplace(
      command{.words = {"nginx", "-e", "stderr", "-p", folder_.path(), "-c", "nginx.conf"},
              .quit_signal = SIGTERM});
  server_->wait_until([&] { return times_logged("start worker process ") > 0; });
}

void nginx::stop() { server_->stop(SIGTERM); }

void nginx::reload() {
  const std::string worker_ended = "exited with code";
  const std::size_t before = times_logged(worker_ended);
  server_->signal(SIGHUP);
  server_->wait_until([&] { return times_logged(worker_ended) > before; });
}

std::size_t nginx::times_logged(const std::string& text) const {
  const std::string log = server_->output();
  std::size_t times = 0;
  for (auto at = log.find(text); at != std::string::npos; at = log.find(text, at + 1)) ++times;
  return times;
}

}  // namespace servers
