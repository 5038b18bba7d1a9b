// The service that docs/tutorial.md builds: it takes orders over HTTP, and keeps them in
// PostgreSQL.
#include <httplib.h>
#include <pqxx/pqxx>

#include <lendpool/log_observer.hpp>
#include <lendpool/pool.hpp>
#include <lendpool/prometheus.hpp>
#include <lendpool/retry.hpp>
#include <lendpool/settings.hpp>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <memory>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>

using namespace std::chrono_literals;

/// The factory. The pool calls it from several threads at once, so its hooks are `const`.
struct connections {
  std::string login;  ///< A libpq connection string, with the password.

  pqxx::connection create(const lendpool::context& limit) const {
    // libpq counts whole seconds, from 2 up.
    using std::chrono::seconds;
    const auto left = limit.deadline() - std::chrono::steady_clock::now();
    const seconds timeout = std::clamp<seconds>(std::chrono::ceil<seconds>(left), 2s, 1h);
    try {
      return pqxx::connection{login + " connect_timeout=" + std::to_string(timeout.count())};
    } catch (const pqxx::broken_connection& error) {
      // libpq gives a failed login no code, so only its text tells a wrong password.
      if (std::string{error.what()}.find("authentication failed") == std::string::npos) throw;
      throw lendpool::classified{error, lendpool::failure_kind::permanent};
    }
  }

  bool reset(pqxx::connection& connection) const { return connection.is_open(); }
};

/// The validator. A probe that throws has failed.
struct answers {
  bool probe(pqxx::connection& connection) const {
    pqxx::nontransaction{connection}.exec("SELECT 1");
    return true;
  }
};

using database = lendpool::pool<connections, answers>;

lendpool::settings load_settings(const std::string& path) {
  std::ifstream file{path};
  if (!file) throw std::runtime_error{"cannot open " + path};
  lendpool::settings settings = lendpool::read_settings(file, lendpool::dialect::native);
  settings.pool.observer = std::make_shared<lendpool::log_observer>(std::cerr);
  return settings;
}

std::string login_from(const lendpool::settings& settings) {
  const lendpool::settings_entry* address = settings.driver_entry("connection_string");
  const lendpool::settings_entry* password = settings.driver_entry("password");
  if (!address || !password) throw std::runtime_error{"set connection_string and password"};
  std::ostringstream login;
  login << address->value << " password=" << std::quoted(password->value, '\'');
  return login.str();
}

class order_store {
 public:
  explicit order_store(const lendpool::settings& settings)
      : db_{connections{login_from(settings)}, settings.pool, answers{}, settings.eviction} {
    db_.warm_up(10s);
    const auto connection = db_.acquire();
    pqxx::nontransaction{*connection}.exec(
        "CREATE TABLE IF NOT EXISTS orders (id bigserial PRIMARY KEY, item text NOT NULL)");
  }

  std::string add(const std::string& item);
  std::optional<std::string> find(const std::string& id);
  database& pool() { return db_; }

 private:
  database db_;
};

/// Runs one statement with one parameter, in a transaction of its own.
pqxx::result run(pqxx::connection& connection, const char* sql, const std::string& value) try {
  pqxx::work transaction{connection};
  pqxx::result rows = transaction.exec_params(sql, value);
  transaction.commit();
  return rows;
} catch (const std::exception& error) {
  // libpqxx throws several types for a lost connection. This turns them into one.
  if (connection.is_open()) throw;
  throw pqxx::broken_connection{error.what()};
}

/// Returns the new order's number.
std::string order_store::add(const std::string& item) {
  lendpool::lease<pqxx::connection> connection = db_.acquire();
  try {
    const auto rows = run(*connection, "INSERT INTO orders (item) VALUES ($1) RETURNING id", item);
    return rows[0][0].as<std::string>();
  } catch (const pqxx::broken_connection&) {
    connection.report_broken();
    throw;
  }
}

/// Returns the order's item.
std::optional<std::string> order_store::find(const std::string& id) {
  const lendpool::retry_policy if_broken{[](const pqxx::broken_connection&) { return true; }};
  const auto rows = lendpool::retry(db_, if_broken, [&](pqxx::connection& connection) {
    return run(connection, "SELECT item FROM orders WHERE id = $1", id);
  });
  if (rows.empty()) return std::nullopt;
  return rows[0][0].as<std::string>();
}

void reply(httplib::Response& response, int status, const std::string& text) {
  response.status = status;
  response.set_content(text + '\n', "text/plain");
}

void reply_to_error(const httplib::Request& /*request*/, httplib::Response& response,
                    const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const lendpool::acquire_error& error) {  // The observer has logged the cause.
    const bool down = error.reason() == lendpool::errc::backend_failing;
    reply(response, 503, down ? "the database is down" : "too busy");
  } catch (const pqxx::data_exception&) {
    reply(response, 400, "bad value");
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    reply(response, 500, "the request failed, and may or may not have taken effect");
  }
}

void serve_orders(httplib::Server& server, order_store& orders) {
  server.set_exception_handler(reply_to_error);
  server.set_payload_max_length(4096);
  server.Post("/orders", [&](const httplib::Request& request, httplib::Response& response) {
    // libpq would cut the text at a zero byte.
    if (request.body.empty() || request.body.find('\0') != std::string::npos) {
      return reply(response, 400, "bad value");
    }
    reply(response, 201, orders.add(request.body));
  });
  server.Get("/orders/([0-9]+)", [&](const httplib::Request& request, httplib::Response& response) {
    const std::optional<std::string> item = orders.find(request.matches[1]);
    reply(response, item ? 200 : 404, item.value_or("no such order"));
  });
}

void serve_metrics(httplib::Server& server, const lendpool::registry& pools) {
  server.Get("/metrics", [&](const httplib::Request& /*request*/, httplib::Response& response) {
    std::ostringstream page;
    lendpool::write_prometheus(page, pools);
    response.set_content(page.str(), std::string{lendpool::prometheus_content_type});
  });
}

void listen_until_signalled(httplib::Server& server, std::uint16_t port) {
  // The server's threads inherit this mask, so only `sigwait` gets these signals.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  // By default, cpp-httplib would share its port with a second copy of the service.
  server.set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  if (!server.bind_to_port("127.0.0.1", port)) throw std::runtime_error{"cannot use that port"};
  const std::jthread listener{[&] { server.listen_after_bind(); }};
  while (!server.is_running()) std::this_thread::sleep_for(1ms);
  std::cout << "listening on http://127.0.0.1:" << port << std::endl;

  int received = 0;
  sigwait(&signals, &received);
  std::cout << "stopping" << std::endl;
  server.stop();  // The listener ends once the requests under way are answered.
}

int main(int argc, char** argv) try {
  std::uint16_t port = 0;
  const std::string_view digits = argc == 3 ? argv[2] : "";
  const char* const end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, port).ptr != end || port == 0) {
    throw std::runtime_error{"Usage: orders SETTINGS_FILE PORT"};
  }

  order_store orders{load_settings(argv[1])};
  lendpool::registry pools{{.histograms = true}};
  pools.add(orders.pool());

  httplib::Server server;
  serve_orders(server, orders);
  serve_metrics(server, pools);
  listen_until_signalled(server, port);

  if (orders.pool().drain(10s)) return 0;
  orders.pool().abandon();
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
