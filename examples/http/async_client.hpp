// An HTTP client for coroutines. No thread waits, for a socket or for a connect.
#pragma once

#include <utility>

#include "../asio/acquire.hpp"
#include "../asio/coroutine_hook.hpp"
#include "client_base.hpp"

namespace lendpool::http {

/// The coroutine that makes a connection. Its socket belongs to `executor`.
struct open_connection {
  net::any_io_executor executor;

  net::awaitable<connection> operator()(const route& to, const context& c) const {
    connection made{executor, to};
    auto addresses = co_await resolve(to);
    co_await made.connect(std::move(addresses), c.deadline());
    co_return made;
  }
};

struct async_connector : connection_hooks {
  explicit async_connector(const net::any_io_executor& executor) : open(executor, {executor}) {}

  future<connection> create(const route& to, const context& c) const { return open(to, c); }

  asio::coroutine_hook<open_connection> open;
};

/// Thread-safe. Like a socket, it must be destroyed before its execution context.
class async_client : public client_base<async_connector> {
 public:
  explicit async_client(const net::any_io_executor& executor, const client_options& o = {})
      : client_base(async_connector{executor}, o) {}

  /// Throws `acquire_error` if it got no socket, and `system_error` if the exchange failed. If
  /// several threads run the context, spawn each caller on a strand.
  net::awaitable<reply> send(route to, request question,
                             source_location site = source_location::current()) {
    defaults_.add_headers(question, to);
    prepare(question, to);
    const net::any_io_executor here = co_await net::this_coro::executor;
    for (bool first = true;; first = false) {
      auto socket = co_await asio::async_acquire(pool(), to, here, pool().acquire_timeout(),
                                                 net::use_awaitable, site);
      try {
        co_return co_await socket->exchange(question, limits_);
      } catch (const system_error& e) {
        if (!recover(socket, to, question, e.code()) || !first) throw;
      }
    }
  }

  /// The same, with a target that is relative to `base_url`.
  net::awaitable<reply> send(request question, source_location site = source_location::current()) {
    const route& to = defaults_.apply_base_url(question);
    co_return co_await send(to, std::move(question), site);
  }
};

}  // namespace lendpool::http
