// Writing a request while its reply is being read.
#pragma once

#include <boost/asio/bind_executor.hpp>
#include <boost/beast/http/serializer.hpp>
#include <boost/beast/http/write.hpp>
#include <memory>
#include <utility>

#include "message.hpp"

namespace lendpool::http {

/// Writes one request to a non-blocking socket. It gives Asio no buffer to keep, so the writer and
/// its request may be destroyed at any time.
class request_writer : public std::enable_shared_from_this<request_writer> {
 public:
  request_writer(tcp::socket& socket, const request& question)
      : socket_(socket), serializer_(question) {}

  /// Writes what the socket has room for. Never waits.
  void write_some() {
    beast::http::write_some(socket_, serializer_, error_);
    if (error_ == net::error::would_block) error_.clear();
  }

  /// Writes now, and again on `strand` whenever the socket has room, until the request has ended.
  void write_in_background(const net::any_io_executor& strand) {
    write_some();
    in_background_ = !ended();
    if (!in_background_) return;
    auto resume = [writer = weak_from_this(), strand](error_code /*the write will tell*/) {
      const auto still = writer.lock();
      if (still && still->in_background_) still->write_in_background(strand);
    };
    socket_.async_wait(tcp::socket::wait_write, net::bind_executor(strand, std::move(resume)));
  }

  /// Cancels all that waits on the socket, so call it only when no read is under way.
  void stop_background() {
    error_code ignored;
    if (std::exchange(in_background_, false)) socket_.cancel(ignored);
  }

  bool sent_all() { return serializer_.is_done(); }
  error_code error() const noexcept { return error_; }
  bool ended() { return error_ || sent_all(); }

 private:
  tcp::socket& socket_;
  beast::http::request_serializer<request::body_type> serializer_;
  error_code error_;
  bool in_background_ = false;
};

}  // namespace lendpool::http
