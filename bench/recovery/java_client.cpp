// Passes each call on to Peer.java.
#include <sstream>

#include "client.hpp"
#include "support/process.hpp"

namespace recovery {
namespace {

class java_peer final : public client {
 public:
  java_peer(const std::string& pool, bool short_limits)
      : jvm_(bench::java_command(BENCH_CLASSPATH,
                                 {"Peer", pool, short_limits ? "short" : "default"})) {}

  void open(const pool_shape& shape) override {
    std::string hosts;
    for (const int port : shape.ports) hosts += ",127.0.0.1:" + std::to_string(port);
    ask("open", hosts.substr(1), shape.max_size, shape.min_idle, shape.timeout.count());
  }
  void use(int count) override { ask("use", count); }
  void start(const load& work) override {
    ask("start", work.callers, work.calls_each, work.hold.count(), work.query.count());
  }
  outcomes so_far() override {
    const std::vector<double> f = ask("report");
    return {f.at(0), f.at(1), f.at(2), f.at(3), bench::seconds{f.at(4)}, bench::seconds{f.at(5)}};
  }
  void forget() override { ask("forget"); }
  void close() override { ask("close"); }

 private:
  template <class... Words>
  std::vector<double> ask(const Words&... words) {
    std::ostringstream line;
    ((line << words << ' '), ...);
    jvm_.send(line.str());
    return jvm_.read_figures();
  }

  bench::process jvm_;
};

}  // namespace

std::unique_ptr<client> java_client(const std::string& pool, bool short_limits) {
  return std::make_unique<java_peer>(pool, short_limits);
}

}  // namespace recovery
