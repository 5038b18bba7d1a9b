// A factory and a validator for PostgreSQL.
#pragma once

#include <algorithm>
#include <chrono>
#include <lendpool/context.hpp>
#include <lendpool/options.hpp>
#include <lendpool/retry.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "connection.hpp"

namespace pg {

struct server {
  std::string name;
  std::string address;  ///< A libpq connection string.

  bool operator==(const server&) const = default;
};

/// A password that can change while connections are being made.
class secret {
 public:
  explicit secret(std::string value) : value_(std::move(value)) {}

  std::string get() const {
    const std::lock_guard lock{mutex_};
    return value_;
  }
  void set(std::string value) {
    const std::lock_guard lock{mutex_};
    value_ = std::move(value);
  }

 private:
  mutable std::mutex mutex_;
  std::string value_;
};

/// libpq gives a failed connect no code, so only its text is left to go by.
inline lendpool::failure_kind kind_of(const connection_error& e) {
  const auto says = [text = std::string_view{e.what()}](const char* phrase) {
    return text.find(phrase) != std::string_view::npos;
  };
  if (says("authentication failed")) return lendpool::failure_kind::permanent;
  if (says("Connection refused") || says("the database system is") ||
      says("closed the connection unexpectedly")) {
    return lendpool::failure_kind::transient;
  }
  return lendpool::failure_kind::unclassified;
}

/// Lets a pool whose borrowers all hang find that out, and replace their connections elsewhere.
inline lendpool::options with_room_for_silence(lendpool::options settings) {
  settings.max_stuck = settings.max_size;
  return settings;
}

/// The factory for `lendpool::failover`, which chooses the server.
struct connections {
  std::shared_ptr<const secret> password;

  connection create(const server& to, const lendpool::context& c) const {
    using namespace std::chrono;
    // libpq counts whole seconds, from 2 up.
    const auto left = ceil<seconds>(c.deadline() - steady_clock::now());
    try {
      return {to.address, password->get(), std::clamp<seconds>(left, 2s, 24h)};
    } catch (const connection_error& e) {
      throw lendpool::classified{e, kind_of(e)};
    }
  }

  /// Closing is the one way to end a forgotten transaction that cannot block the borrower.
  bool reset(connection& c) const { return c.open() && !c.in_transaction(); }

  /// What errors call the server.
  std::string describe(const server& s) const { return s.name; }
};

/// The factory for a pool with one server.
struct connections_to {
  server only;
  connections how;

  connection create(const lendpool::context& c) const { return how.create(only, c); }
  bool reset(connection& c) const { return how.reset(c); }
};

/// The validator. A standby answers too, so it is not enough to be alive.
struct writable {
  bool probe(connection& c, const lendpool::context& limit) const {
    try {
      if (c.run("SHOW transaction_read_only", {}, limit.deadline()) == "off") return true;
    } catch (const connection_error&) {
      return false;
    }
    throw error("the server is read-only");  // Unlike `false`, this gives callers the reason.
  }
};

/// For `lendpool::retry`, with work that is safe to repeat.
inline auto on_lost_connection() {
  return lendpool::retry_policy{[](const connection_error&) { return true; }};
}

}  // namespace pg
