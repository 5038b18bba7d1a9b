// What a client adds to its requests: the base URL and the default headers.
#pragma once

#include <lendpool/error.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base_url.hpp"
#include "message.hpp"

namespace lendpool::http {

/// A field's name and value.
struct header {
  header(std::string field_name, std::string field_value)
      : name(std::move(field_name)), value(std::move(field_value)) {}

  std::string name;
  std::string value;
};
using header_list = std::vector<header>;

class request_defaults {
 public:
  /// `url` may be empty. Throws `options_error`.
  request_defaults(const std::string& url, const header_list& headers) {
    const char* setting = "base_url";
    try {
      if (!url.empty()) base_.emplace(url);
      setting = "headers";
      for (const auto& [name, value] : headers) {
        require_field(name, value);
        headers_.insert(name, value);
      }
    } catch (const std::logic_error& e) {
      throw options_error{setting, (std::string{"is refused: "} + e.what()).c_str()};
    }
  }

  /// Puts the base URL's path before the target, and returns where the request goes. Throws
  /// `std::invalid_argument` if there is no base URL.
  const route& apply_base_url(request& question) const {
    if (!base_) throw std::invalid_argument{"http: send needs a route, as base_url is not set"};
    // These two forms of target are not paths.
    const bool is_path = question.method() != verb::connect &&
                         (question.method() != verb::options || question.target() != "*");
    if (is_path) question.target(base_->join(question.target()));
    return base_->origin();
  }

  /// Adds the headers whose names the request does not have. They often hold credentials, so those
  /// of a client with a base URL go to no other host or port.
  void add_headers(request& question, const route& to) const {
    if (base_ && to != base_->origin()) return;
    // Beast keeps fields of the same name next to each other.
    for (auto line = headers_.begin(); line != headers_.end();) {
      const auto end_of_name = headers_.equal_range(line->name_string()).second;
      const bool wanted = question.count(line->name_string()) == 0;
      for (; line != end_of_name; ++line) {
        if (wanted) question.insert(line->name_string(), line->value());
      }
    }
  }

 private:
  std::optional<base_url> base_;
  beast::http::fields headers_;
};

}  // namespace lendpool::http
