// The URL that relative targets start from.
#pragma once

#include <algorithm>
#include <boost/beast/core/string.hpp>
#include <charconv>
#include <stdexcept>
#include <string>
#include <string_view>

#include "message.hpp"

namespace lendpool::http {

/// `http://host[:port][/path]`
class base_url {
 public:
  /// Throws `std::invalid_argument`. The message never repeats the URL, which may hold a password.
  explicit base_url(std::string_view url) : base_url(split(url)) {}

  const route& origin() const noexcept { return origin_; }

  /// Appends `target` to the URL's path, with one slash between them. Throws
  /// `std::invalid_argument` if `target` is a URL itself.
  std::string join(std::string_view target) const {
    if (target.empty() || target.front() == '?') return path_ + std::string{target};
    const std::size_t scheme_end = target.find("://");
    if (scheme_end < target.find_first_of("/?")) {
      refuse("the target must be relative to base_url, and not a URL");
    }
    if (target.front() == '/') target.remove_prefix(1);
    return path_ + (path_.back() == '/' ? "" : "/") + std::string{target};
  }

 private:
  struct parts {
    std::string_view authority;
    std::string_view path;
  };

  explicit base_url(parts url) : origin_(to_route(url.authority)), path_(url.path) {}

  [[noreturn]] static void refuse(const std::string& problem) {
    throw std::invalid_argument{"http: " + problem};
  }

  static parts split(std::string_view url) {
    // A URL from a file or a variable often has blanks or a line end around it.
    constexpr std::string_view blanks = " \t\r\n";
    url.remove_prefix((std::min)(url.find_first_not_of(blanks), url.size()));
    url = url.substr(0, url.find_last_not_of(blanks) + 1);

    constexpr std::string_view scheme = "http://";
    if (beast::iequals(url.substr(0, 8), "https://")) refuse("this client has no TLS for https");
    if (!beast::iequals(url.substr(0, scheme.size()), scheme)) {
      refuse("the URL must begin with http://");
    }
    url.remove_prefix(scheme.size());
    if (has_space_or_control_code(url)) refuse("the URL has a space or control code");
    if (url.find_first_of("?#") != std::string_view::npos) {
      refuse("the URL must have no query or fragment");
    }
    const std::size_t slash = url.find('/');
    return {url.substr(0, slash), slash == std::string_view::npos ? "/" : url.substr(slash)};
  }

  static route to_route(std::string_view authority) {
    if (authority.find('@') != std::string_view::npos) {
      refuse("the URL must have no user or password: set an Authorization header");
    }
    std::string_view host = authority.substr(0, authority.find(':'));
    std::string_view port = authority.substr(host.size());
    if (const std::size_t end = authority.find(']');
        authority.starts_with('[') && end != std::string_view::npos) {
      host = authority.substr(1, end - 1);
      port = authority.substr(end + 1);
    }
    if (port.empty() || port == ":") return {std::string{host}, 80};
    int number = 0;
    const char* const last = port.data() + port.size();
    if (port.front() != ':' || std::from_chars(port.data() + 1, last, number).ptr != last) {
      refuse("the port must be a number");
    }
    return {std::string{host}, number};
  }

  route origin_;
  std::string path_;  ///< Begins with a slash.
};

}  // namespace lendpool::http
