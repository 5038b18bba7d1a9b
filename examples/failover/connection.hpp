// A libpq connection, whose calls end even if the server vanishes.
#pragma once

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <chrono>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace pg {

/// The server refused something. The connection still works.
struct error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// There is no connection, or no longer. A statement that was running may or may not have
/// committed.
struct connection_error : error {
  using error::error;
};

class connection {
 public:
  using time_point = std::chrono::steady_clock::time_point;

  /// `address` is a libpq connection string. The password is passed apart, so it needs no escaping.
  connection(const std::string& address, const std::string& password, std::chrono::seconds limit) {
    const std::string seconds = std::to_string(limit.count());
    // The kernel gives up on a peer that has acknowledged nothing for 25 s. A server that is busy
    // with a slow query still acknowledges. The address comes later, and so may override these.
    const char* names[] = {"tcp_user_timeout",
                           "keepalives_idle",
                           "keepalives_interval",
                           "connect_timeout",
                           "dbname",
                           "password",
                           nullptr};
    const char* values[] = {"25000",          "10",   "5", seconds.c_str(), address.c_str(),
                            password.c_str(), nullptr};
    handle_.reset(PQconnectdbParams(names, values, /*expand_dbname=*/1));
    if (!open()) fail();
  }

  /// Runs a statement with `$1`, `$2`... as parameters. Returns its first value, if it has one.
  /// At the deadline it closes the connection, and throws `connection_error`.
  std::string run(const char* statement, std::initializer_list<const char*> parameters = {},
                  time_point deadline = time_point::max()) {
    if (PQsendQueryParams(handle_.get(), statement, static_cast<int>(parameters.size()), nullptr,
                          parameters.begin(), nullptr, nullptr, 0) == 0) {
      fail();
    }
    result answer{nullptr, PQclear};
    while (result next = next_result(deadline)) answer = std::move(next);
    const ExecStatusType status = PQresultStatus(answer.get());
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) fail();
    const bool has_value = PQntuples(answer.get()) > 0 && PQnfields(answer.get()) > 0;
    return has_value ? PQgetvalue(answer.get(), 0, 0) : "";
  }

  /// A local flag: it stays true until a statement finds the server gone.
  bool open() const { return PQstatus(handle_.get()) == CONNECTION_OK; }
  bool in_transaction() const { return PQtransactionStatus(handle_.get()) != PQTRANS_IDLE; }

 private:
  using result = std::unique_ptr<PGresult, decltype(&PQclear)>;

  /// Null after the statement's last result.
  result next_result(time_point deadline) {
    using namespace std::chrono;
    while (PQisBusy(handle_.get()) != 0) {
      const auto left = ceil<milliseconds>(deadline - steady_clock::now());
      if (left <= 0ms) {
        handle_.reset();
        throw connection_error("the server has not answered in time");
      }
      pollfd socket{PQsocket(handle_.get()), POLLIN, 0};
      ::poll(&socket, 1, static_cast<int>(std::min<milliseconds>(left, 1h).count()));
      if (PQconsumeInput(handle_.get()) == 0) fail();
    }
    result next{PQgetResult(handle_.get()), PQclear};
    // libpq would give this result again and again.
    const ExecStatusType status = PQresultStatus(next.get());
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT) throw error("run cannot do a COPY");
    return next;
  }

  [[noreturn]] void fail() const {
    std::string why = PQerrorMessage(handle_.get());
    if (why.ends_with('\n')) why.pop_back();
    if (open()) throw error(why);
    throw connection_error(why);
  }

  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_{nullptr, PQfinish};
};

}  // namespace pg
