// A network that can fail.
#pragma once

#include <chrono>
#include <memory>

namespace servers {

/// Relays a loopback port of its own to a server's. It starts by forwarding. Thread-safe, and each
/// change has taken effect when its call returns.
///
/// Destroying it closes every connection. Do that, `refuse()` or `forward()` before destroying a
/// pool whose hooks it has silenced, since the pool waits for them.
class tcp_proxy {
 public:
  explicit tcp_proxy(int server_port);
  ~tcp_proxy();

  int port() const;
  /// Connections that clients have begun, in any mode.
  int attempts() const;
  /// Connections that neither end has closed.
  int connections() const;
  /// How often the server has begun to answer after a client had spoken.
  int round_trips() const;

  /// Relays all connections, including what silence held back.
  void forward();
  /// Relays new connections. The silent ones stay silent.
  void forward_new();
  /// Resets all connections, and each new one as soon as it is counted.
  void refuse();
  /// Accepts and acknowledges, but passes nothing on, not even a close.
  void go_silent();
  /// A new connection hears nothing from the server until it is this old.
  void delay_connects(std::chrono::milliseconds delay);

 private:
  class relay;
  std::unique_ptr<relay> relay_;
};

}  // namespace servers
