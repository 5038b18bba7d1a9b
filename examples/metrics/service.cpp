// A service on loopback that hands each request to a thread pool, which asks a backend over pooled
// sockets. It is its own backend.
#include <charconv>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <lendpool/log_observer.hpp>
#include <lendpool/pool.hpp>
#include <lendpool/prometheus.hpp>
#include <lendpool/thread_pool.hpp>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "http/blocking_client.hpp"

namespace {

namespace http = lendpool::http;
namespace net = boost::asio;
using boost::beast::http::status;
using net::ip::tcp;
using namespace std::chrono_literals;

constexpr const char* pages =
    "GET /work                ask the backend\n"
    "GET /metrics             for Prometheus\n"
    "PUT, DELETE /histograms  switch histograms on, off\n";

http::reply page(status code, std::string body, std::string_view type = "text/plain") {
  http::reply r{code, 11, std::move(body)};
  r.set(http::field::content_type, type);
  return r;
}

class service {
 public:
  explicit service(int port) : backend_("127.0.0.1", port) {
    pools_.add(client_.pool());
    pools_.add(tasks_);
  }

  void converse(tcp::socket peer) {
    boost::beast::flat_buffer buffer;
    for (http::error_code error; !error;) {
      http::request question;
      boost::beast::http::read(peer, buffer, question, error);
      if (error) return;
      http::reply r = answer(question);
      r.keep_alive(question.keep_alive());
      r.prepare_payload();
      if (question.method() == http::verb::head) r.body().clear();
      boost::beast::http::write(peer, r, error);
      if (!r.keep_alive()) return;
    }
  }

 private:
  http::reply answer(const http::request& question) {
    const auto is = [&](http::verb method, std::string_view path) {
      const std::string_view target = question.target();
      return question.method() == method && target.substr(0, target.find('?')) == path;
    };
    if (is(http::verb::get, "/metrics")) {
      // Not on the thread pool: a scrape matters most when that is full.
      std::ostringstream text;
      lendpool::write_prometheus(text, pools_);
      return page(status::ok, text.str(), lendpool::prometheus_content_type);
    }
    if (is(http::verb::put, "/histograms") || is(http::verb::delete_, "/histograms")) {
      pools_.set_histograms(question.method() == http::verb::put);
      return page(status::ok, "switched\n");
    }
    if (is(http::verb::get, "/work")) return work();
    if (is(http::verb::get, "/backend")) {
      std::this_thread::sleep_for(2ms);
      return page(status::ok, "done\n");
    }
    return page(status::not_found, pages);
  }

  http::reply work() {
    try {
      auto asked = tasks_.submit([this] { return client_.send(backend_, http::get("/backend")); });
      return page(status::ok, asked.get().body());
    } catch (const std::exception& e) {
      return page(status::service_unavailable, std::string{e.what()} + '\n');
    }
  }

  const http::route backend_;
  http::blocking_client client_{
      {.pool = {.name = "backend",
                .max_size = 4,
                .acquire_timeout = 10s,
                .observer = std::make_shared<lendpool::log_observer>(std::cerr)}}};
  lendpool::thread_pool tasks_{
      {.name = "work", .core_threads = 2, .max_threads = 8, .queue_capacity = 64}};
  lendpool::registry pools_;
};

}  // namespace

int main(int argc, char** argv) {
  std::uint16_t port = 0;
  const std::string_view given = argc > 1 ? argv[1] : "0";
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), port);
  if (argc > 2 || error != std::errc{} || end != given.data() + given.size()) {
    std::cerr << "Usage: service [PORT]\nPORT is 0 to 65535. With 0 or none, the system picks.\n";
    return 2;
  }

  try {
    net::io_context io;
    tcp::acceptor door{io, {net::ip::address_v4::loopback(), port}};
    port = door.local_endpoint().port();
    service site{port};
    std::cout << "Serving http://127.0.0.1:" << port << '\n' << pages << std::flush;
    for (;;) {
      try {
        std::thread{&service::converse, &site, door.accept()}.detach();
      } catch (const std::exception& e) {
        std::cerr << "cannot take a connection: " << e.what() << '\n';
        std::this_thread::sleep_for(100ms);
      }
    }
  } catch (const std::exception& e) {
    std::cerr << "cannot serve on port " << port << ": " << e.what() << '\n';
    return EXIT_FAILURE;
  }
}
