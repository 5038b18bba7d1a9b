// Requests and replies.
#pragma once

#include <algorithm>
#include <boost/beast/http/message.hpp>
#include <boost/beast/http/string_body.hpp>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "net.hpp"
#include "route.hpp"

namespace lendpool::http {

using request = beast::http::request<beast::http::string_body>;
using reply = beast::http::response<beast::http::string_body>;
using beast::http::field;
using beast::http::verb;

inline request get(std::string_view target) { return {verb::get, target, 11}; }

inline request post(std::string_view target, std::string body, std::string_view content_type) {
  request r{verb::post, target, 11, std::move(body)};
  r.set(field::content_type, content_type);
  return r;
}

/// Whether sending it twice does no harm.
inline bool is_repeatable(const request& r) {
  return r.method() == verb::get || r.method() == verb::head;
}

/// Throws `std::invalid_argument` unless `text` is a token, as RFC 9110 defines it.
inline void require_token(std::string_view text, std::string_view part) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-0123456789!#$%&'*+.^_`|~";
  if (text.empty()) throw std::invalid_argument{"http: " + std::string{part} + " is empty"};
  const std::size_t bad = text.find_first_not_of(allowed);
  if (bad == std::string_view::npos) return;
  // The rest is left out, because it may be a secret that was meant as the field's value.
  throw std::invalid_argument{"http: " + std::string{part} +
                              " is not a token: the character after \"" +
                              std::string{text.substr(0, bad)} + "\" is not allowed"};
}

/// Throws `std::invalid_argument` for a field that a server could read as something else.
inline void require_field(std::string_view name, std::string_view value) {
  require_token(name, "a field's name");
  if (value.find_first_of(std::string_view{"\r\n\0", 3}) != std::string_view::npos) {
    throw std::invalid_argument{"http: the field " + std::string{name} +
                                " has a line break or a null"};
  }
}

inline bool has_space_or_control_code(std::string_view text) {
  return std::any_of(text.begin(), text.end(),
                     [](unsigned char c) { return c <= ' ' || c == 0x7f; });
}

/// Sets Host, unless it is set, and the body's length. Throws `std::invalid_argument` for text that
/// could split the request in two, since the second reply would reach the next borrower.
inline void prepare(request& r, const route& to) {
  require_token(r.method_string(), "the method");
  if (r.target().empty() || has_space_or_control_code(r.target())) {
    throw std::invalid_argument{"http: the target is empty, or has a space or control code"};
  }
  for (const auto& line : r) require_field(line.name_string(), line.value());
  if (r.count(field::host) == 0) {
    // Some servers, and signed URLs, take "name:80" for another host than "name".
    const std::string host = to.authority();
    r.set(field::host, to.port() == 80 ? host.substr(0, host.rfind(':')) : host);
  }
  r.erase(field::transfer_encoding);
  r.prepare_payload();
}

/// Whether the bytes that follow the head of `answer` are no longer HTTP.
inline bool opens_tunnel(const request& question, const reply& answer) {
  const unsigned status = answer.result_int();
  return status == 101 || (question.method() == verb::connect && status / 100 == 2);
}

/// Whether the server may disagree with us about where `answer` ends. What it sends next could then
/// be taken for the next borrower's reply.
inline bool has_doubtful_length(const reply& answer) {
  const bool encoded = answer.count(field::transfer_encoding) > 0;
  const bool sized = answer.count(field::content_length) > 0;
  if (encoded && (sized || answer.version() < 11)) return true;
  // A 204 has no body, whatever its fields announce.
  return answer.result_int() == 204 && (encoded || (sized && answer[field::content_length] != "0"));
}

}  // namespace lendpool::http
