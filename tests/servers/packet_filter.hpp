// Real packet loss, in a network namespace of this process's own.
#pragma once

#include <string>

namespace servers {

/// Moves this process into a new network namespace that has only a loopback interface. Call it
/// before any thread starts. Returns false, and changes nothing, if the user may not do that.
bool enter_private_network();

/// Whether the process is in its own namespace, and nftables works there.
bool can_drop_packets();

/// While it lives, every packet to or from a loopback port vanishes. Requires `can_drop_packets()`.
class dropped_packets {
 public:
  explicit dropped_packets(int port);
  dropped_packets(const dropped_packets&) = delete;
  dropped_packets& operator=(const dropped_packets&) = delete;
  ~dropped_packets();

 private:
  std::string table_;
};

}  // namespace servers
