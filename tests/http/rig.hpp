// An nginx that misbehaves on request, and one face for both clients.
#pragma once

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <future>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "http/async_client.hpp"
#include "http/blocking_client.hpp"
#include "servers/eventually.hpp"
#include "servers/nginx.hpp"
#include "support/catch.hpp"

namespace http_tests {

namespace net = boost::asio;
namespace http = lendpool::http;
using namespace std::chrono_literals;
using lendpool::destroy_reason;
using servers::eventually;

using beast_error = boost::beast::http::error;
inline const http::error_code timeout = boost::beast::error::timeout;

inline http::route local(int port) { return {"127.0.0.1", port}; }

struct site : servers::nginx {
  explicit site(std::size_t ports = 1)
      : nginx(R"(
          add_header Socket $connection;
          add_header Open-Sockets $connections_active;
          location / { return 200 $uri; }
          location /host { return 200 $http_host; }
          location /close { keepalive_timeout 0; return 200 $uri; }
          location /brief { keepalive_timeout 20ms; return 200 $uri; }
          location /drop { return 444; }
          location /stale { if ($connection_requests != 1) { return 444; } return 200 $uri; }
          location /large { }
          location /slow { limit_rate 2k; }
          location /chunked { sub_filter_types *; sub_filter a b; return 200 banana; }
        )",
              ports) {
    serve("large", large);
    serve("slow", large);
  }

  http::route route(std::size_t index = 0) const { return local(port(index)); }

  /// How often `path` was asked for, up to now.
  long times_asked(const std::string& path) const {
    // The one worker has logged all earlier requests by the time that it answers another.
    http::blocking_client{}.send(route(), http::get("/"));
    const std::vector<request> all = requests();
    return std::count_if(all.begin(), all.end(), [&](const request& r) { return r.path == path; });
  }

  const std::string large = std::string(1 << 20, 'x');
};

/// A port where a connect neither succeeds nor fails, because the backlog is full.
struct deaf_port : servers::free_port {
  deaf_port() {
    servers::checked(::listen(socket(), 0), "listen");
    filler = servers::connect_to(number());
  }
  servers::descriptor filler;
};

/// A server whose every read and write the test makes itself.
class scripted_server {
 public:
  scripted_server() { servers::checked(::listen(port_.socket(), 8), "listen"); }

  http::route route() const { return local(port_.number()); }
  int peer() const { return peer_.get(); }

  /// Takes the next connection, and reads the head of its request.
  std::string accept_request() {
    accept();
    return read_head();
  }
  std::string read_head() const {
    std::string head;
    for (char c = 0; !head.ends_with("\r\n\r\n") && ::read(peer(), &c, 1) == 1;) head += c;
    return head;
  }
  /// Reads `size` bytes, or fewer if the client closes.
  std::string read(std::size_t size) const {
    std::string bytes(size, 0);
    const ssize_t got = ::recv(peer(), bytes.data(), size, MSG_WAITALL);
    bytes.resize(got < 0 ? 0 : static_cast<std::size_t>(got));
    return bytes;
  }
  /// False if the client closed first.
  bool say(std::string_view text) const {
    return ::send(peer(), text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
  }
  /// Takes a connection if it has none, and says whether bytes have come on it. Never waits.
  bool has_request() {
    if (!peer_ && readable(port_.socket())) accept();
    return peer_ && readable(peer());
  }
  /// Whether the client's system has acknowledged all that was said.
  bool all_delivered() const {
    int unacknowledged = 0;
    servers::checked(::ioctl(peer(), TIOCOUTQ, &unacknowledged), "ioctl");
    return unacknowledged == 0;
  }
  /// With input unread, this resets the connection.
  void hang_up() { peer_ = {}; }

 private:
  static bool readable(int socket) {
    pollfd one{socket, POLLIN, 0};
    return ::poll(&one, 1, 0) == 1;
  }
  void accept() {
    peer_ = servers::descriptor{
        servers::checked(::accept4(port_.socket(), nullptr, nullptr, SOCK_CLOEXEC), "accept")};
  }

  servers::free_port port_;
  servers::descriptor peer_;
};

inline const std::string ok_reply = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/// A reply or a failure, as plain values that may cross threads.
struct answer {
  answer() = default;
  answer(const std::exception_ptr& thrown, http::reply got) : reply(std::move(got)) {
    const lendpool::fault failure{thrown};
    problem = failure.message();
    if (const auto e = failure.as<http::system_error>()) code = e->code();
    if (const auto e = failure.as<lendpool::acquire_error>()) no_socket = e->reason();
  }

  /// The body, or else the failure.
  std::string text() const { return problem.empty() ? reply.body() : problem; }
  int number(const char* field) const { return std::stoi(std::string{reply.at(field)}); }
  int socket() const { return number("Socket"); }

  http::reply reply;
  std::string problem;
  http::error_code code;
  std::optional<lendpool::errc> no_socket;
};

/// For tests that tell sockets apart. With room, a pool answers a slow connect with a second one.
inline const http::client_options one_socket{.per_route = {.max_size = 1}};

enum class form { blocking, coroutine };

/// Either client, called from any thread. Coroutines run on a loop with two threads.
class client {
 public:
  explicit client(form which, const http::client_options& options = {}) {
    if (which == form::blocking) {
      blocking_.emplace(options);
      return;
    }
    async_.emplace(io_.get_executor(), options);
    for (std::jthread& runner : runners_) runner = std::jthread{[this] { io_.run(); }};
  }
  ~client() { io_.stop(); }

  /// With no route, the request goes to the base URL.
  answer send(const std::optional<http::route>& to, http::request question,
              const std::stop_token& stop = {}) {
    if (async_) return spawn(to, std::move(question), stop);
    try {
      return {nullptr, to ? blocking_->send(*to, std::move(question), stop)
                          : blocking_->send(std::move(question), stop)};
    } catch (...) {
      return {std::current_exception(), {}};
    }
  }
  answer get(const http::route& to, std::string_view target) { return send(to, http::get(target)); }

  /// Starts a request on another thread.
  std::future<answer> start(std::optional<http::route> to, http::request question,
                            std::stop_token stop = {}) {
    return std::async(std::launch::async, [this, to = std::move(to), question = std::move(question),
                                           stop = std::move(stop)]() mutable {
      return send(to, std::move(question), stop);
    });
  }
  std::future<answer> start(const http::route& to, const char* target, std::stop_token stop) {
    return start(to, http::get(target), std::move(stop));
  }

  /// Whether the one socket that the client had is dropped on its return.
  bool drops_its_socket() {
    return eventually([&] { return stats().destroyed_for(destroy_reason::reset_failed) == 1; });
  }
  std::vector<lendpool::holder> holders() {
    return async_ ? async_->pool().holders() : blocking_->pool().holders();
  }

  lendpool::pool_stats stats() {
    return async_ ? async_->pool().stats() : blocking_->pool().stats();
  }

 private:
  answer spawn(const std::optional<http::route>& to, http::request question,
               const std::stop_token& stop) {
    const net::any_io_executor strand = net::make_strand(io_);
    const auto signal = std::make_shared<net::cancellation_signal>();
    const auto result = std::make_shared<std::promise<answer>>();
    std::future<answer> coming = result->get_future();
    net::post(strand, [&, strand, signal, result] {
      const auto keep = [signal, result](const std::exception_ptr& thrown, http::reply got) {
        signal->slot().clear();
        result->set_value({thrown, std::move(got)});
      };
      net::co_spawn(strand,
                    to ? async_->send(*to, std::move(question)) : async_->send(std::move(question)),
                    net::bind_cancellation_slot(signal->slot(), keep));
    });
    const auto cancel = [signal] { signal->emit(net::cancellation_type::terminal); };
    const std::stop_callback on_stop{stop, [&] { net::post(strand, cancel); }};
    return coming.get();
  }

  net::io_context io_;
  net::executor_work_guard<net::io_context::executor_type> keeps_running_{io_.get_executor()};
  std::optional<http::blocking_client> blocking_;
  std::optional<http::async_client> async_;
  std::jthread runners_[2];
};

}  // namespace http_tests

#define EITHER_FORM GENERATE(http_tests::form::blocking, http_tests::form::coroutine)
