// A connection string that is checked before a driver sees it, and that knows its secrets.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "detail/dialect.hpp"
#include "detail/environment.hpp"
#include "detail/text.hpp"
#include "sql_error.hpp"

namespace lendpool::odbc {

/// `Key=value` pairs, separated by `;`. Keys ignore case, and the last of a repeated key counts.
/// Text that a driver would misread, or quote in an error, gets an `sql_error` that quotes no
/// value.
class connection_string {
 public:
  connection_string(std::string_view text) {
    if (detail::holds_nul(text)) refuse("holds a NUL character");
    if (detail::lower(detail::trim(text)).starts_with("jdbc:")) {
      refuse("is a JDBC URL: pass it to lendpool::odbc::configure");
    }
    for (std::size_t part = 1; !detail::trim(text).empty(); ++part) read_pair(text, part);
    if (const auto driver = get("Driver")) {
      driver_ = detail::product_named(*driver);
    } else if (const auto dsn = get("DSN")) {
      driver_ = detail::product_named(detail::ini_value("ODBC.INI", *dsn, "Driver"));
    } else if (!get("FileDSN")) {
      refuse("needs a Driver or a DSN");
    }
    for (const pair& p : pairs_) check(p);
  }
  connection_string(const std::string& text) : connection_string(std::string_view{text}) {}
  connection_string(const char* text) : connection_string(std::string_view{text ? text : ""}) {}

  /// Sets a key so that the driver receives exactly `value`, or throws if it cannot.
  connection_string& set(std::string_view key, std::string_view value) {
    if (!is_key(key)) refuse("cannot have a key with such characters");
    pair p{std::string(key), std::string(value), false};
    p.braced = needs_braces(p);
    check(p);
    put(std::move(p));
    return *this;
  }

  /// The value of a key, without its braces.
  std::optional<std::string> get(std::string_view key) const {
    const auto found = std::ranges::find(pairs_, detail::lower(key), &pair::name);
    return found != pairs_.end() ? std::optional{found->value} : std::nullopt;
  }

  /// Where it leads, for errors and logs. It has no credentials.
  std::string describe() const {
    return join([](const pair& p) {
      return detail::is_one_of(
          p.name(), {"dsn", "filedsn", "driver", "server", "servername", "port", "database", "db"});
    });
  }

  /// What the driver gets, passwords included.
  std::string text_with_secrets() const {
    return join([](const pair&) { return true; });
  }

  /// `message`, with each secret of this string masked. A mask in a text that the reader can guess
  /// would reveal the secret. So a short secret is masked only where it stands as a word of its
  /// own, and one that messages hold anyway, such as the user's name, only after a secret's key.
  std::string redact(std::string message) const {
    std::vector<std::string> secrets;
    for (const pair& p : pairs_) collect_secrets(p, secrets);
    std::erase(secrets, "");
    // A secret may be a part of another, which must not be left half masked.
    std::sort(secrets.begin(), secrets.end(), [](auto& a, auto& b) { return a.size() > b.size(); });
    for (const std::string& secret : secrets) mask(message, secret);
    return message;
  }

  detail::product driver() const noexcept { return driver_; }

  friend bool operator==(const connection_string&, const connection_string&) = default;

 private:
  struct pair {
    std::string key, value;
    bool braced = false;
    std::string name() const { return detail::lower(key); }
    friend bool operator==(const pair&, const pair&) = default;
  };

  [[noreturn]] static void refuse(const std::string& problem) {
    throw sql_error("08001", "the connection string " + problem);
  }

  static bool is_key(std::string_view key) {
    return !key.empty() && key == detail::trim(key) && !detail::holds_nul(key) &&
           key.find_first_of(";={}") == std::string_view::npos;
  }

  static bool is_secret(std::string_view key) {
    return detail::holds_any(detail::lower(key), {"pwd", "pass", "secret", "token"});
  }

  // Errors count parts and name no key: a stray `;` makes a key of the rest of a password.
  void read_pair(std::string_view& text, std::size_t part) {
    const std::string where = " in part " + std::to_string(part);
    const std::size_t stop = text.find_first_of("=;");
    const bool has_value = stop != std::string_view::npos && text[stop] == '=';
    pair p{std::string(detail::trim(detail::take_until(text, "=;"))), {}, false};
    if (p.key.empty() && !has_value) return;
    if (!has_value || !is_key(p.key)) refuse("has no Key=value" + where);

    p.braced = detail::trim(text).starts_with('{');
    if (p.braced) {
      detail::take_until(text, "{");
      for (;; text.remove_prefix(1)) {
        if (!detail::holds(text, "}")) refuse("has an unclosed {" + where);
        p.value += detail::take_until(text, "}");
        if (!text.starts_with('}')) break;
        p.value += '}';
      }
    }
    const std::string_view rest = detail::take_until(text, ";");
    if (p.braced && !detail::trim(rest).empty()) refuse("has text after the }" + where);
    if (!p.braced) p.value = rest;
    if (!is_secret(p.key) && p.name() != "pqopt" &&
        detail::holds_any(detail::lower(p.value), {"pwd=", "password="})) {
      refuse("has a password inside another value" + where + ": a ; or a } is missing");
    }
    put(std::move(p));
  }

  void check(const pair& p) const {
    if (p.name() == "port" && driver_ != detail::product::other && !p.value.empty()) {
      const std::string port{detail::trim(p.value)};
      if (!detail::is_number(port) || port.size() > 5 || std::stoi(port) > 65535) {
        refuse("needs one port number in Port: give each server a connection string of its own");
      }
    }
    if (driver_ == detail::product::sqlite && p.name() == "database") {
      if (p.braced) refuse("has braces around Database, which SQLite takes for the file's name");
      if (p.value.size() > 511) refuse("has a Database that is too long for SQLite's driver");
    }
  }

  bool needs_braces(const pair& p) const {
    const std::string key = p.name();
    const bool plain = !detail::holds(p.value, ";") && !detail::trim(p.value).starts_with('{');
    const bool padded = p.value != detail::trim(p.value);
    bool braced = !plain || padded;
    bool possible = !detail::holds_nul(p.value);
    if (driver_ == detail::product::mariadb) {
      // It trims even braced values, and ignores the braces of a key that it does not know.
      possible = possible && !padded &&
                 (plain || detail::is_one_of(key, {"uid", "user", "pwd", "password", "database",
                                                   "db", "initstmt", "tlskeypwd"}));
    } else if (driver_ != detail::product::other) {
      // psqlODBC URL-decodes these keys unless they are braced. Other braces would be literal.
      braced = driver_ == detail::product::postgresql &&
               detail::is_one_of(key, {"pwd", "password", "pqopt", "connsettings"});
      possible = possible && (plain || braced);
    }
    if (!possible) refuse("cannot pass this value of " + p.key + " to its driver unchanged");
    return braced;
  }

  void mask(std::string& message, const std::string& secret) const {
    constexpr std::size_t too_long_for_chance = 8;
    const auto shows = [&](const pair& p) { return !is_secret(p.key) && p.value == secret; };
    const bool expected = secret == "password" || std::ranges::any_of(pairs_, shows);
    for (std::size_t at = 0; (at = message.find(secret, at)) != std::string::npos;) {
      const std::string before = detail::lower(message.substr(0, at));
      const bool inside_word = (at > 0 && detail::is_word_character(before.back())) ||
                               detail::is_word_character(message[at + secret.size()]);
      const bool masked = before.ends_with("pwd=") || before.ends_with("password=") ||
                          (!expected && (!inside_word || secret.size() >= too_long_for_chance));
      if (masked) message.replace(at, secret.size(), "***");
      at += masked ? 3 : 1;
    }
  }

  static void collect_secrets(const pair& p, std::vector<std::string>& secrets) {
    if (is_secret(p.key)) {
      const std::string_view value = detail::trim(p.value);
      secrets.emplace_back(value);
      secrets.push_back(detail::url_decode(value));
    } else if (const auto at = detail::lower(p.value).find("password");
               at != std::string::npos && p.name() == "pqopt") {
      // libpq quotes the word that it cannot parse, and any word from here on may be password.
      const std::string_view rest = std::string_view{p.value}.substr(at + 8);
      for (const auto word : detail::split(rest, " \t\r\n='\\")) secrets.emplace_back(word);
    }
  }

  // A repeated key is passed once, since drivers disagree on which one counts.
  void put(pair p) {
    const auto earlier = std::ranges::find(pairs_, p.name(), &pair::name);
    (earlier != pairs_.end() ? *earlier : pairs_.emplace_back()) = std::move(p);
  }

  template <class Filter>
  std::string join(Filter wanted) const {
    std::string text;
    for (const pair& p : pairs_) {
      if (!wanted(p)) continue;
      text += (text.empty() ? "" : ";") + p.key + '=';
      text += p.braced ? '{' + detail::replace_all(p.value, "}", "}}") + '}' : p.value;
    }
    return text;
  }

  std::vector<pair> pairs_;
  detail::product driver_ = detail::product::other;
};

}  // namespace lendpool::odbc
