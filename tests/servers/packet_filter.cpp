#include "packet_filter.hpp"

#include <linux/capability.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>

#include "child_process.hpp"

namespace servers {
namespace {

bool in_private_network = false;

bool write_setting(const char* path, const std::string& text) {
  return static_cast<bool>(std::ofstream{path} << text << std::flush);
}

// A user other than root needs a user namespace too. The user keeps the same ids there, and passes
// the right to change the network on to nft.
bool enter_user_namespace() {
  const std::string user = std::to_string(::geteuid());
  const std::string group = std::to_string(::getegid());
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct rights[2]{};
  if (::unshare(CLONE_NEWUSER) != 0 || !write_setting("/proc/self/setgroups", "deny") ||
      !write_setting("/proc/self/uid_map", user + ' ' + user + " 1") ||
      !write_setting("/proc/self/gid_map", group + ' ' + group + " 1") ||
      ::syscall(SYS_capget, &header, rights) != 0) {
    return false;
  }
  rights[0].inheritable = 1U << CAP_NET_ADMIN;
  return ::syscall(SYS_capset, &header, rights) == 0 &&
         ::prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_NET_ADMIN, 0, 0) == 0;
}

bool enter_namespaces() {
  if ((::geteuid() != 0 && !enter_user_namespace()) || ::unshare(CLONE_NEWNET) != 0) return false;
  const descriptor control{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ifreq interface {};
  std::string_view{"lo"}.copy(interface.ifr_name, IFNAMSIZ);
  interface.ifr_flags = IFF_UP;
  return ::ioctl(control.get(), SIOCSIFFLAGS, &interface) == 0;
}

// Never outside the namespace, where it would change the machine's own firewall.
bool nft(const std::string& script) {
  if (!in_private_network) return false;
  child_process program{{.words = {"nft", script}, .unprivileged = false}};
  return program.wait() == 0;
}

}  // namespace

bool enter_private_network() {
  // There is no way back from half of it, so a child tries first.
  const pid_t child = checked(::fork(), "fork");
  if (child == 0) ::_exit(enter_namespaces() ? 0 : 1);
  int status = 0;
  checked(::waitpid(child, &status, 0), "waitpid");
  if (status != 0) return false;
  if (!enter_namespaces()) throw std::runtime_error("cannot enter a network namespace");
  return in_private_network = true;
}

bool can_drop_packets() { return nft("add table inet trial; delete table inet trial"); }

// The packets are dropped as they arrive, so their sender sees no error.
dropped_packets::dropped_packets(int port) : table_("inet port" + std::to_string(port)) {
  const std::string number = std::to_string(port);
  if (!nft("table " + table_ + " { chain arriving { type filter hook input priority 0; tcp dport " +
           number + " drop; tcp sport " + number + " drop; }; }")) {
    throw std::runtime_error("nft cannot drop the packets of port " + number);
  }
}

dropped_packets::~dropped_packets() { nft("delete table " + table_); }

}  // namespace servers
