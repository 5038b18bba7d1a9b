// One keep-alive socket. Both clients connect and exchange through these coroutines.
#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/error.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/read_size.hpp>
#include <boost/beast/http/read.hpp>
#include <chrono>
#include <lendpool/duration.hpp>
#include <memory>
#include <string>
#include <utility>

#include "connect.hpp"
#include "message.hpp"
#include "reply_parser.hpp"
#include "request_writer.hpp"

namespace lendpool::http {

/// Like any Asio socket, it is used from one strand at a time. Failures are `system_error`s.
class connection {
 public:
  connection(const net::any_io_executor& executor, const route& to)
      : socket_(executor), peer_(to.authority()) {}

  /// Connects to whichever of the addresses answers first.
  net::awaitable<void> connect(tcp::resolver::results_type addresses, time_point deadline) {
    try {
      socket_ = co_await connect_to_any(socket_.get_executor(), std::move(addresses), deadline);
      socket_.set_option(tcp::no_delay{true});
      socket_.non_blocking(true);
    } catch (const system_error& e) {
      // The pool cancels a connect at its deadline, and may do so before our own timer fires.
      if (std::chrono::steady_clock::now() >= deadline) interrupt(beast::error::timeout);
      throw explain("connect to ", e);
    }
    // A read takes no more at a time than the buffer has room for.
    buffer_.reserve(16384);
    between_exchanges_ = true;
  }

  /// Sends a request that `prepare` has seen, and reads its reply. The two overlap, because a
  /// server may answer before it has read the request, and may then never read the rest.
  net::awaitable<reply> exchange(const request& question, reply_limits limits) {
    const net::any_io_executor here = co_await net::this_coro::executor;
    const net::cancellation_state caller = co_await net::this_coro::cancellation_state;
    const watchdog guard{*this, here, limits.read_timeout, caller.slot()};
    // Set again only at the very end, since a coroutine that is destroyed runs no catch block.
    between_exchanges_ = false;
    try {
      const auto writer = std::make_shared<request_writer>(socket_, question);
      writer->write_in_background(here);

      reply_parser parser{question, limits};
      while (!parser.parse(buffer_)) {
        error_code error;
        const auto room = buffer_.prepare(beast::read_size(buffer_, 65536));
        buffer_.commit(co_await socket_.async_read_some(room, guard.token(error)));
        if (error) parser.end_input(error);
      }

      // A server that accepts a request early still needs all of it. One that refuses it does not.
      writer->stop_background();
      while (parser.status() / 100 == 2 && !writer->ended()) {
        error_code error;
        co_await socket_.async_wait(tcp::socket::wait_write, guard.token(error));
        if (error) throw system_error{error};
        writer->write_some();
      }
      // If the write was the one to hear of a reset, the read saw only an ordinary end of input.
      if (writer->error() && parser.ran_to_end_of_input()) parser.end_input(writer->error());

      used_ = true;
      between_exchanges_ = writer->sent_all() && parser.allows_reuse() && buffer_.size() == 0;
      co_return parser.release();
    } catch (const system_error& e) {
      interrupt(e.code());
      throw explain("exchange with ", e);
    }
  }

  /// Whether it has brought a reply before.
  bool used() const noexcept { return used_; }
  /// Whether the next bytes to arrive would answer the next request.
  bool reusable() const noexcept { return between_exchanges_ && !interruption_; }

  /// False if the server has closed the socket, or has sent what nobody asked for. Never waits.
  bool quiet() noexcept {
    char byte = 0;
    error_code error;
    socket_.receive(net::buffer(&byte, 1), tcp::socket::message_peek, error);
    return error == net::error::would_block;
  }

 private:
  /// Interrupts one exchange. A timer or a cancellation can come too late to be withdrawn, and must
  /// then not reach the connection's next borrower.
  class watchdog {
   public:
    watchdog(connection& watched, const net::any_io_executor& strand, duration timeout,
             net::cancellation_slot caller)
        : watched_(std::make_shared<connection*>(&watched)),
          timer_(strand, timeout.to_chrono()),
          caller_(caller) {
      timer_.async_wait(interrupter{watched_, beast::error::timeout});
    }

    /// A completion token that stores the operation's error. Cancellation closes the socket, which
    /// ends the read and the write together.
    net::cancellation_slot_binder<net::redirect_error_t<net::use_awaitable_t<>>,
                                  net::cancellation_slot>
    token(error_code& error) const {
      net::cancellation_slot caller = caller_;
      if (caller.is_connected()) {
        caller.assign(interrupter{watched_, net::error::operation_aborted});
      }
      return net::bind_cancellation_slot(net::cancellation_slot{},
                                         net::redirect_error(net::use_awaitable, error));
    }

   private:
    struct interrupter {
      std::weak_ptr<connection*> watched;
      error_code why;

      template <class Event>
      void operator()(const Event& /*event*/) const {
        if (const auto still = watched.lock()) (*still)->interrupt(why);
      }
    };

    std::shared_ptr<connection*> watched_;
    net::steady_timer timer_;
    net::cancellation_slot caller_;
  };

  /// Closes the socket for good. What is under way fails with `why`.
  void interrupt(error_code why) noexcept {
    if (!interruption_) interruption_ = why;
    error_code ignored;
    socket_.close(ignored);
  }

  system_error explain(const char* step, const system_error& e) const {
    return {interruption_ ? interruption_ : e.code(), step + peer_};
  }

  tcp::socket socket_;
  std::string peer_;
  beast::flat_buffer buffer_;
  error_code interruption_;
  bool between_exchanges_ = false;
  bool used_ = false;
};

}  // namespace lendpool::http
