// From a name to a connected socket. The coroutines here run on a strand, and can be cancelled.
#pragma once

#include <algorithm>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <lendpool/duration.hpp>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "net.hpp"
#include "route.hpp"

namespace lendpool::http {

/// Waits until `alarm` is cancelled or `limit` comes. Throws if the coroutine is cancelled.
inline net::awaitable<void> sleep_until(net::steady_timer& alarm, time_point limit) {
  const net::cancellation_state caller = co_await net::this_coro::cancellation_state;
  error_code woken;
  alarm.expires_at(limit);
  co_await alarm.async_wait(net::redirect_error(net::use_awaitable, woken));
  if (caller.cancelled() != net::cancellation_type::none) {
    throw system_error{net::error::operation_aborted};
  }
}

/// The addresses of a route. Nothing can interrupt a lookup, so cancellation leaves it behind.
inline net::awaitable<tcp::resolver::results_type> resolve(route to) {
  const std::string port = std::to_string(to.port());
  // Asio looks names up on one thread for each context, so an address must not queue behind them.
  error_code is_a_name;
  const net::ip::address address = net::ip::make_address(to.host(), is_a_name);
  if (!is_a_name) {
    const tcp::endpoint only{address, static_cast<net::ip::port_type>(to.port())};
    co_return tcp::resolver::results_type::create(only, to.host(), port);
  }

  struct lookup {
    explicit lookup(const net::any_io_executor& strand) : alarm(strand) {}
    net::steady_timer alarm;
    error_code error;
    tcp::resolver::results_type addresses;
  };
  tcp::resolver resolver{co_await net::this_coro::executor};
  const auto state = std::make_shared<lookup>(resolver.get_executor());
  resolver.async_resolve(
      to.host(), port, tcp::resolver::numeric_service,
      [waiting = std::weak_ptr{state}](error_code error, tcp::resolver::results_type found) {
        if (const auto still = waiting.lock()) {
          still->error = error;
          still->addresses = std::move(found);
          still->alarm.cancel();
        }
      });
  co_await sleep_until(state->alarm, time_point::max());
  if (state->error) throw system_error{state->error, "resolve " + to.host()};
  co_return std::move(state->addresses);
}

/// Opens a socket that programs started by this one do not inherit. Asio's `open` has no such flag.
inline error_code open_close_on_exec(tcp::socket& socket, const tcp& protocol) {
  error_code error;
#if defined(SOCK_CLOEXEC)
  // In one step, because another thread may start a program at any moment.
  const int native =
      ::socket(protocol.family(), protocol.type() | SOCK_CLOEXEC, protocol.protocol());
  if (native < 0) return {errno, boost::system::system_category()};
  socket.assign(protocol, native, error);
  if (error) ::close(native);
#else
  socket.open(protocol, error);
#if defined(FD_CLOEXEC)
  if (!error) ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
#endif
#endif
  return error;
}

/// The addresses in their order, but with IPv6 and IPv4 taking turns, since a whole family may be
/// unreachable.
inline std::vector<tcp::endpoint> alternate_families(const tcp::resolver::results_type& addresses) {
  std::vector<tcp::endpoint> order(addresses.begin(), addresses.end());
  for (auto last = order.begin(); last != order.end(); ++last) {
    const auto other = std::find_if(last + 1, order.end(), [&](const tcp::endpoint& address) {
      return address.protocol() != last->protocol();
    });
    if (other == order.end()) break;
    std::rotate(last + 1, other, other + 1);
  }
  return order;
}

/// Connects that are under way at the same time. Destroying the race closes their sockets.
class connect_race : public std::enable_shared_from_this<connect_race> {
 public:
  connect_race(const net::any_io_executor& strand, std::size_t most) : alarm_(strand) {
    sockets_.reserve(most);
  }

  void start(const net::any_io_executor& owner, const tcp::endpoint& address) {
    const std::size_t index = sockets_.size();
    tcp::socket& socket = sockets_.emplace_back(owner);
    if (const error_code error = open_close_on_exec(socket, address.protocol())) {
      return finish(index, error);
    }
    auto done = [race = weak_from_this(), index](error_code error) {
      if (const auto still = race.lock()) still->finish(index, error);
    };
    socket.async_connect(address, net::bind_executor(alarm_.get_executor(), std::move(done)));
  }

  /// Returns when a connect ends, or at `limit`.
  net::awaitable<void> wait_until(time_point limit) { return sleep_until(alarm_, limit); }

  std::size_t started() const noexcept { return sockets_.size(); }
  std::size_t failed() const noexcept { return failed_; }
  /// The failure of the first address, which is the one that the system prefers.
  error_code first_error() const noexcept { return first_error_; }
  /// The first socket to connect, or null.
  tcp::socket* winner() const noexcept { return winner_; }

 private:
  void finish(std::size_t index, error_code error) {
    if (index == 0) first_error_ = error;
    if (error) {
      ++failed_;
      sockets_[index].close(error);
    } else if (!winner_) {
      winner_ = &sockets_[index];
    }
    alarm_.cancel();
  }

  net::steady_timer alarm_;
  std::vector<tcp::socket> sockets_;
  tcp::socket* winner_ = nullptr;
  std::size_t failed_ = 0;
  error_code first_error_ = net::error::host_not_found;
};

/// Returns a socket of `owner`, connected to whichever address answers first. As in Happy Eyeballs
/// (RFC 8305), the next address is tried when one fails or has been silent for 250 ms, and the
/// silent one may still win. The delay is shorter if not all addresses would get their turn.
inline net::awaitable<tcp::socket> connect_to_any(net::any_io_executor owner,
                                                  tcp::resolver::results_type addresses,
                                                  time_point deadline) {
  const std::vector<tcp::endpoint> order = alternate_families(addresses);
  const net::any_io_executor here = co_await net::this_coro::executor;
  const auto race = std::make_shared<connect_race>(here, order.size());
  time_point next_start = time_point::min();
  std::size_t failures_replaced = 0;
  while (!race->winner()) {
    if (race->failed() == order.size()) throw system_error{race->first_error()};
    const time_point now = std::chrono::steady_clock::now();
    if (now >= deadline) throw system_error{beast::error::timeout};
    const auto untried = static_cast<std::ptrdiff_t>(order.size() - race->started());
    if (untried == 0) {
      co_await race->wait_until(deadline);
    } else if (now < next_start && race->failed() == failures_replaced) {
      co_await race->wait_until(next_start);
    } else {
      constexpr std::chrono::nanoseconds usual_delay = std::chrono::milliseconds{250};
      next_start = now + (std::min)(usual_delay, (deadline - now) / untried);
      failures_replaced = race->failed();
      race->start(owner, order[race->started()]);
    }
  }
  co_return std::move(*race->winner());
}

}  // namespace lendpool::http
