#include "tcp_proxy.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "loopback.hpp"

namespace servers {
namespace relaying {

using clock = std::chrono::steady_clock;

// One side of a relayed connection.
struct side {
  descriptor socket{};
  std::string said{};  // Read from this side, and not yet written to the other.
  bool closed = false;

  void open(descriptor connected) {
    socket = std::move(connected);
    closed = !socket;
    const int on = 1;
    if (socket) ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  }

  // Returns whether it said anything.
  bool read() {
    std::array<char, 16384> buffer;
    const ssize_t size = ::recv(socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size > 0) said.append(buffer.data(), static_cast<std::size_t>(size));
    closed = size == 0 || (size < 0 && errno != EAGAIN);
    return size > 0;
  }

  void pass_to(const side& other) {
    if (said.empty()) return;
    const ssize_t size =
        ::send(other.socket.get(), said.data(), said.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size > 0) said.erase(0, static_cast<std::size_t>(size));
    if (size < 0 && errno != EAGAIN) said.clear();
  }

  bool finished() const { return closed && said.empty(); }
  pollfd watch() const { return {closed ? -1 : socket.get(), POLLIN, 0}; }
};

struct relayed {
  side client{};
  side server{};
  bool silent = false;
  bool awaits_answer = false;
  clock::time_point answers_from{};

  void pass_on(int server_port) {
    if (silent) return;
    if (!server.socket && !server.closed) server.open(connect_to(server_port));
    client.pass_to(server);
    if (clock::now() >= answers_from) server.pass_to(client);
  }

  void reset_on_close() const {
    const linger none{1, 0};
    ::setsockopt(client.socket.get(), SOL_SOCKET, SO_LINGER, &none, sizeof none);
  }

  bool backed_up() const { return !silent && !(client.said.empty() && server.said.empty()); }
  bool finished() const { return !silent && (client.finished() || server.finished()); }
};

}  // namespace relaying

using relaying::relayed;

class tcp_proxy::relay {
 public:
  enum class mode { forward, refuse, silent };

  struct state {
    mode for_new = mode::forward;
    std::chrono::milliseconds connect_delay{0};
    std::vector<relayed> links;
    int attempts = 0;
    int round_trips = 0;
    bool stopping = false;
  };

  explicit relay(int server_port) : server_port_(server_port) {
    checked(::fcntl(port_.socket(), F_SETFL, O_NONBLOCK), "fcntl");
    checked(::listen(port_.socket(), SOMAXCONN), "listen");
    thread_ = std::thread([this] { serve(); });
  }

  ~relay() {
    with([](state& s) { s.stopping = true; });
    thread_.join();
  }

  int port() const { return port_.number(); }

  // Runs `action` on the state, between two rounds of relaying.
  template <class Action>
  auto with(Action action) -> decltype(action(std::declval<state&>())) {
    const std::lock_guard lock{mutex_};
    ::eventfd_write(wake_.get(), 1);
    return action(state_);
  }

  // Only the relay's thread closes sockets, because a poll in progress would keep them open.
  void reset_all() {
    std::unique_lock lock{mutex_};
    state_.for_new = mode::refuse;
    ::eventfd_write(wake_.get(), 1);
    round_ended_.wait(lock, [&] { return state_.links.empty() || state_.for_new != mode::refuse; });
  }

 private:
  void serve() {
    std::unique_lock lock{mutex_};
    std::vector<relayed>& links = state_.links;
    while (!state_.stopping) {
      std::vector<pollfd> watched;
      for (const relayed& link : links) {
        watched.insert(watched.end(), {link.client.watch(), link.server.watch()});
      }
      watched.insert(watched.end(), {{port_.socket(), POLLIN, 0}, {wake_.get(), POLLIN, 0}});
      const bool retry_soon = std::any_of(links.begin(), links.end(),
                                          [](const relayed& link) { return link.backed_up(); });
      lock.unlock();
      ::poll(watched.data(), watched.size(), retry_soon ? 1 : -1);
      lock.lock();

      eventfd_t wakes = 0;
      if (watched.back().revents) ::eventfd_read(wake_.get(), &wakes);
      for (std::size_t i = 0; i < links.size(); ++i) {
        relayed& link = links[i];
        if (watched[2 * i].revents && link.client.read()) link.awaits_answer = true;
        if (watched[2 * i + 1].revents && link.server.read()) {
          state_.round_trips += std::exchange(link.awaits_answer, false) ? 1 : 0;
        }
      }
      if (watched[watched.size() - 2].revents) accept_all();
      if (state_.for_new == mode::refuse) {
        for (const relayed& link : links) link.reset_on_close();
        links.clear();
      }
      for (relayed& link : links) link.pass_on(server_port_);
      std::erase_if(links, [](const relayed& link) { return link.finished(); });
      round_ended_.notify_all();
    }
  }

  void accept_all() {
    while (descriptor client{::accept4(port_.socket(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      ++state_.attempts;
      relayed& link = state_.links.emplace_back();
      link.client.open(std::move(client));
      link.silent = state_.for_new == mode::silent;
      link.answers_from = relaying::clock::now() + state_.connect_delay;
    }
  }

  const int server_port_;
  const free_port port_;
  const descriptor wake_{checked(::eventfd(0, EFD_CLOEXEC), "eventfd")};
  std::mutex mutex_;  // Guards state_.
  std::condition_variable round_ended_;
  state state_;
  std::thread thread_;
};

tcp_proxy::tcp_proxy(int server_port) : relay_(std::make_unique<relay>(server_port)) {}
tcp_proxy::~tcp_proxy() = default;

int tcp_proxy::port() const { return relay_->port(); }

int tcp_proxy::attempts() const {
  return relay_->with([](relay::state& s) { return s.attempts; });
}

int tcp_proxy::round_trips() const {
  return relay_->with([](relay::state& s) { return s.round_trips; });
}

int tcp_proxy::connections() const {
  return relay_->with([](relay::state& s) {
    int open = 0;
    for (const relayed& link : s.links) open += !link.client.closed && !link.server.closed;
    return open;
  });
}

void tcp_proxy::forward() {
  relay_->with([](relay::state& s) {
    s.for_new = relay::mode::forward;
    for (relayed& link : s.links) link.silent = false;
  });
}

void tcp_proxy::forward_new() {
  relay_->with([](relay::state& s) { s.for_new = relay::mode::forward; });
}

void tcp_proxy::refuse() { relay_->reset_all(); }

void tcp_proxy::go_silent() {
  relay_->with([](relay::state& s) {
    s.for_new = relay::mode::silent;
    for (relayed& link : s.links) link.silent = true;
  });
}

void tcp_proxy::delay_connects(std::chrono::milliseconds delay) {
  relay_->with([&](relay::state& s) { s.connect_delay = delay; });
}

}  // namespace servers
