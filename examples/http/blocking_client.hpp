// An HTTP client for threads.
#pragma once

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <exception>
#include <stop_token>
#include <string>
#include <utility>

#include "client_base.hpp"

namespace lendpool::http {

/// A base class, so that the loop is made before the socket and destroyed after it.
struct private_loop {
  net::io_context loop{1};
};

/// Asio's blocking calls have no timeouts, so each socket has an event loop of its own, which its
/// borrower's thread runs.
class blocking_connection : private_loop, public connection {
 public:
  blocking_connection(const route& to, const context& c) : connection(loop.get_executor(), to) {
    const auto addresses = tcp::resolver{loop}.resolve(to.host(), std::to_string(to.port()),
                                                       tcp::resolver::numeric_service);
    run(connect(addresses, c.deadline()), c.stop_token(), [] {});
  }

  reply ask(const request& question, const reply_limits& limits, const std::stop_token& stop) {
    reply answer;
    run(exchange(question, limits), stop, [&](reply got) { answer = std::move(got); });
    return answer;
  }

 private:
  template <class T, class Keep>
  void run(net::awaitable<T> work, const std::stop_token& stop, Keep keep) {
    std::exception_ptr failure;
    net::cancellation_signal cancel;
    const auto finish = [&](std::exception_ptr thrown, auto... value) {
      failure = std::move(thrown);
      keep(std::move(value)...);
    };
    const auto slot = stop.stop_possible() ? cancel.slot() : net::cancellation_slot{};
    net::co_spawn(loop, std::move(work), net::bind_cancellation_slot(slot, finish));
    {
      const std::stop_callback on_stop{
          stop, [&] { net::post(loop, [&] { cancel.emit(net::cancellation_type::terminal); }); }};
      loop.restart();
      loop.run();
    }
    if (stop.stop_requested()) {
      // A cancellation that came too late for this work must not be left for the next borrower.
      loop.restart();
      loop.poll();
    }
    if (failure) std::rethrow_exception(failure);
  }
};

struct blocking_connector : connection_hooks {
  blocking_connection create(const route& to, const context& c) const { return {to, c}; }
};

/// Thread-safe.
class blocking_client : public client_base<blocking_connector> {
 public:
  explicit blocking_client(const client_options& o = {}) : client_base({}, o) {}

  /// Throws `acquire_error` if it got no socket, and `system_error` if the exchange failed.
  reply send(const route& to, request question, const std::stop_token& stop = {},
             source_location site = source_location::current()) {
    defaults_.add_headers(question, to);
    prepare(question, to);
    for (bool first = true;; first = false) {
      auto socket = pool().acquire(to, pool().acquire_timeout(), stop, site);
      try {
        return socket->ask(question, limits_, stop);
      } catch (const system_error& e) {
        if (!recover(socket, to, question, e.code()) || !first) throw;
      }
    }
  }

  /// The same, with a target that is relative to `base_url`.
  reply send(request question, const std::stop_token& stop = {},
             source_location site = source_location::current()) {
    const route& to = defaults_.apply_base_url(question);
    return send(to, std::move(question), stop, site);
  }
};

}  // namespace lendpool::http
