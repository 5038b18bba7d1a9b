// Finding the reply to one request in the bytes that arrive.
#pragma once

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/error.hpp>
#include <boost/beast/http/parser.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <lendpool/duration.hpp>
#include <optional>
#include <stdexcept>

#include "message.hpp"

namespace lendpool::http {

struct reply_limits {
  /// One deadline for sending the request and reading the whole reply.
  duration read_timeout = std::chrono::seconds{30};
  /// In bytes. May be `unlimited`.
  std::uint64_t max_body = std::uint64_t{8} << 20;
  /// The status line and the fields, in bytes. May be `unlimited`.
  std::size_t max_header = std::size_t{256} << 10;
};

/// Beast's parser, with what depends on the request and the limits. Failures are `system_error`s.
class reply_parser {
 public:
  reply_parser(const request& question, const reply_limits& limits)
      : question_(question), limits_(limits) {
    restart();
  }

  /// Consumes the reply's bytes from `input`, and says whether the reply is complete. Interim
  /// replies, such as 100 Continue, are skipped.
  bool parse(beast::flat_buffer& input) {
    while (!complete_ && input.size() > 0 && parse_some(input)) {
      if (!parser_->is_header_done()) continue;
      const bool tunnel = opens_tunnel(question_, parser_->get());
      complete_ = tunnel || (parser_->is_done() && status() / 100 != 1);
      if (!complete_ && parser_->is_done()) restart();
    }
    return complete_;
  }

  /// No more bytes will come, because of `why`. Throws unless that is how this reply ends.
  void end_input(error_code why) {
    const bool has_no_length = parser_->is_header_done() && parser_->need_eof();
    // A server that closes with part of the request unread resets the connection. That may cut the
    // text of its error short, but the status is worth having.
    const bool reset = why == net::error::connection_reset || why == net::error::broken_pipe;
    if (has_no_length && (why == net::error::eof || (reset && status() >= 400))) {
      complete_ = ran_to_end_of_input_ = true;
      return;
    }
    if (why != net::error::eof) throw system_error{why};
    using beast::http::error;
    throw system_error{parser_->got_some() ? error::partial_message : error::end_of_stream};
  }

  // The rest are for a reply that is complete.

  unsigned status() const { return parser_->get().result_int(); }
  /// Whether only the end of the connection marked the end of the reply.
  bool ran_to_end_of_input() const noexcept { return ran_to_end_of_input_; }
  /// Whether the request and the reply both let the connection carry another request.
  bool allows_reuse() const {
    return question_.keep_alive() && parser_->keep_alive() &&
           !opens_tunnel(question_, parser_->get()) && !has_doubtful_length(parser_->get());
  }
  reply release() { return parser_->release(); }

 private:
  void restart() {
    parser_.emplace();
    parser_->body_limit(limits_.max_body);
    // Beast's own limit leaves out the fields of earlier reads, and the trailer.
    parser_->header_limit(UINT32_MAX);
    parser_->skip(question_.method() == verb::head);
    header_size_ = 0;
  }

  /// Returns false if the parser needs more than `input` has.
  bool parse_some(beast::flat_buffer& input) {
    const bool in_header = !parser_->is_header_done();
    error_code error;
    std::size_t used = 0;
    try {
      used = parser_->put(input.data(), error);
    } catch (const std::length_error&) {
      error = beast::http::error::header_limit;  // Beast cannot store a field of 64 KiB.
    }
    input.consume(used);
    const bool needs_more = error == beast::http::error::need_more;
    if (error && !needs_more) throw system_error{error};

    // What the parser leaves unused is part of a header, a chunk's size line or a trailer.
    header_size_ = in_header ? header_size_ + used : 0;
    if (header_size_ + (needs_more ? input.size() : 0) > limits_.max_header) {
      throw system_error{beast::http::error::header_limit};
    }
    return !needs_more;
  }

  const request& question_;
  reply_limits limits_;
  std::optional<beast::http::response_parser<reply::body_type>> parser_;
  std::size_t header_size_ = 0;
  bool complete_ = false;
  bool ran_to_end_of_input_ = false;
};

}  // namespace lendpool::http
