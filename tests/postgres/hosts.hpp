// Servers behind networks that can fail, and the example's policies under the paced clock.
#pragma once

#include <atomic>
#include <chrono>
#include <lendpool/pool.hpp>
#include <string>
#include <utility>

#include "failover/policies.hpp"
#include "paced_clock.hpp"
#include "servers/postgres.hpp"
#include "servers/tcp_proxy.hpp"

using real_clock = std::chrono::steady_clock;

/// A proxy that can say which connections it has silenced.
class failing_network : private servers::tcp_proxy {
 public:
  using tcp_proxy::attempts;
  using tcp_proxy::connections;
  using tcp_proxy::port;
  using tcp_proxy::tcp_proxy;

  void go_silent() { change(&tcp_proxy::go_silent, real_clock::time_point::max()); }
  void forward_new() { change(&tcp_proxy::forward_new, real_clock::now()); }
  void forward() { change(&tcp_proxy::forward, real_clock::time_point::min()); }
  void refuse() { change(&tcp_proxy::refuse, real_clock::time_point::min()); }

  bool silences(real_clock::time_point opened) const { return opened < silent_before_.load(); }

 private:
  void change(void (tcp_proxy::*mode)(), real_clock::time_point silent_before) {
    silent_before_ = silent_before;
    (this->*mode)();
  }

  std::atomic<real_clock::time_point> silent_before_{real_clock::time_point::min()};
};

/// How a connection reaches its server: through a network, or directly.
struct path {
  const failing_network* via = nullptr;
  real_clock::time_point opened = real_clock::now();

  paced_clock::hook pace() const {
    return paced_clock::hook{[*this] { return via != nullptr && via->silences(opened); }};
  }
};

struct session : pg::connection {
  path way;
};
using pg_lease = lendpool::lease<session>;

struct endpoint : pg::server {
  const failing_network* via = nullptr;
};

template <class Connect>
session open_session(const failing_network* via, Connect connect) {
  const path way{via};
  const paced_clock::hook running = way.pace();
  return {connect(), way};
}

struct paced_connections : pg::connections {
  session create(const endpoint& to, const lendpool::context& c) const {
    return open_session(to.via, [&] { return connections::create(to, c); });
  }
};

struct paced_connections_to : pg::connections_to {
  const failing_network* via;

  session create(const lendpool::context& c) const {
    return open_session(via, [&] { return connections_to::create(c); });
  }
};

/// It sets no deadline, and so stands for the probes that never return.
struct paced_writable {
  bool probe(session& s) const {
    const paced_clock::hook running = s.way.pace();
    return pg::writable{}.probe(s, lendpool::context{});
  }
};

inline lendpool::options paced(lendpool::options settings) {
  settings.clock = lendpool::use_clock<paced_clock>();
  return settings;
}

struct host {
  servers::postgres server;
  failing_network network{server.port()};

  endpoint named(std::string name) const {
    return {{std::move(name), servers::postgres::address(network.port())}, &network};
  }
  bool serves(const pg_lease& c) const {
    return c->run("SHOW port") == std::to_string(server.port());
  }
};

/// Declared after a pool, it frees the pool's silenced hooks, which the pool's destructor awaits.
struct ends_silence {
  failing_network& network;
  ~ends_silence() { network.refuse(); }
};
