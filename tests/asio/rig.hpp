// A backend whose connect and ping are coroutines, and a pool of its sessions.
#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <functional>
#include <lendpool/pool.hpp>
#include <lendpool/testing/manual_clock.hpp>
#include <memory>
#include <stdexcept>

#include "asio/coroutine_hook.hpp"
#include "servers/eventually.hpp"
#include "support/catch.hpp"

namespace asio_tests {

namespace net = boost::asio;
using namespace std::chrono_literals;
using lendpool::errc;
using lendpool::never;
using lendpool::asio::coroutine_hook;

/// Counts itself for as long as it lives. It can only be moved, and has no default constructor.
class counted {
 public:
  explicit counted(std::atomic<int>& count) : count_(&count) { ++count; }

 private:
  struct decrement {
    void operator()(std::atomic<int>* count) const { --*count; }
  };
  std::unique_ptr<std::atomic<int>, decrement> count_;
};

struct backend {
  bool connect_hangs = false;
  bool ping_hangs = false;
  bool refuses = false;
  bool ping_passes = true;
  std::atomic<int> sessions = 0;
  std::atomic<int> hanging = 0;

  net::awaitable<void> hang_if(bool hangs) {
    if (!hangs) co_return;
    const counted in_progress{hanging};
    net::steady_timer timer{co_await net::this_coro::executor, lendpool::time_point::max()};
    co_await timer.async_wait(net::use_awaitable);
  }
};

struct log_in {
  backend* server;

  net::awaitable<counted> operator()() const {
    co_await server->hang_if(server->connect_hangs);
    if (server->refuses) throw std::range_error{"refused"};
    co_return counted{server->sessions};
  }
};

struct ping {
  backend* server;

  net::awaitable<bool> operator()(counted& /*session*/, const lendpool::context& /*c*/) const {
    co_await server->hang_if(server->ping_hangs);
    co_return server->ping_passes;
  }
};

using session_probe = decltype(lendpool::as_probe(std::declval<coroutine_hook<ping>>()));
using session_pool = lendpool::pool<coroutine_hook<log_in>, session_probe>;

/// The test's thread runs the loop. The loop and the pool can each be destroyed first.
struct one_loop {
  backend server;
  lendpool::testing::manual_clock clock;
  std::unique_ptr<net::io_context> io = std::make_unique<net::io_context>();
  std::shared_ptr<session_pool> sessions;

  void open(lendpool::options settings = {.max_size = 1}) {
    settings.clock = clock;
    sessions = std::make_shared<session_pool>(
        coroutine_hook{io->get_executor(), log_in{&server}}, settings,
        lendpool::as_probe(coroutine_hook{io->get_executor(), ping{&server}}));
  }

  bool run_until(const std::function<bool()>& holds) const {
    return servers::eventually([&] {
      io->restart();
      io->poll();
      return holds();
    });
  }

  /// Starts a create, and runs the loop until its connect or its ping hangs.
  void hang_in_either_hook() {
    (GENERATE(true, false) ? server.connect_hangs : server.ping_hangs) = true;
    REQUIRE_FALSE(sessions->try_acquire());
    REQUIRE(run_until([&] { return server.hanging == 1; }));
  }
};

}  // namespace asio_tests
