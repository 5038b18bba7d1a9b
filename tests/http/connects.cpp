// Names with several addresses, and what a connect leaves open.
#include <fcntl.h>

#include <filesystem>

#include "rig.hpp"

namespace http_tests {

http::tcp::resolver::results_type addresses_of(const std::vector<http::tcp::endpoint>& all) {
  return http::tcp::resolver::results_type::create(all.begin(), all.end(), "name", "port");
}

/// Connects as both clients do, to a name with one loopback address for each port. It returns only
/// when no connect is under way.
answer connect_to_ports(const std::vector<int>& ports, std::chrono::nanoseconds limit) {
  std::vector<http::tcp::endpoint> all;
  all.reserve(ports.size());
  for (const int port : ports) {
    all.emplace_back(net::ip::address_v4::loopback(), static_cast<net::ip::port_type>(port));
  }
  net::io_context io;
  http::connection made{io.get_executor(), {"name", 80}};
  answer got;
  net::co_spawn(io, made.connect(addresses_of(all), std::chrono::steady_clock::now() + limit),
                [&](const std::exception_ptr& thrown) {
                  got = {thrown, {}};
                });
  io.run();
  CHECK(made.reusable() == got.problem.empty());
  return got;
}

TEST_CASE("a connect tries each address of a name") {
  const deaf_port deaf;
  const servers::free_port nobody;
  const scripted_server server;
  const int silent = deaf.number();
  const int refusing = nobody.number();
  const int healthy = server.route().port();

  CHECK(connect_to_ports({refusing, silent, refusing, healthy}, 1h).problem.empty());
  CHECK(connect_to_ports({silent, refusing}, 50ms).code == timeout);
  const answer refused = connect_to_ports({refusing, refusing}, 1h);
  CHECK(refused.code == net::error::connection_refused);
  CHECK(contains(refused.problem, "connect to name:80"));
  CHECK(connect_to_ports({}, 1h).code == net::error::host_not_found);

  // At the usual delay, the last address would get its turn only after 10 s.
  std::vector<int> many(40, silent);
  many.push_back(healthy);
  many.insert(many.end(), 160, silent);
  CHECK((connect_to_ports(many, 2s).problem.empty() || connect_to_ports(many, 9s).problem.empty()));
}

TEST_CASE("a name lookup can be cancelled") {
  net::io_context io;
  net::cancellation_signal signal;
  answer got;
  const auto keep = [&](const std::exception_ptr& thrown, const auto& /*addresses*/) {
    got = {thrown, {}};
  };
  net::co_spawn(io, http::resolve({"localhost", 80}),
                net::bind_cancellation_slot(signal.slot(), keep));
  io.poll_one();
  signal.emit(net::cancellation_type::terminal);
  io.run();
  CHECK(got.code == net::error::operation_aborted);
}

TEST_CASE("the families of a name's addresses take turns") {
  const auto v4 = [](net::ip::port_type n) { return http::tcp::endpoint{http::tcp::v4(), n}; };
  const auto v6 = [](net::ip::port_type n) { return http::tcp::endpoint{http::tcp::v6(), n}; };
  CHECK(http::alternate_families(addresses_of({v6(1), v6(2), v6(3), v6(4), v4(5), v4(6)})) ==
        std::vector{v6(1), v4(5), v6(2), v4(6), v6(3), v6(4)});
}

int count_inheritable_descriptors() {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    if (::fcntl(std::stoi(entry.path().filename()), F_GETFD) == 0) ++count;
  }
  return count;
}

TEST_CASE("a started program inherits nothing from a client, not even a socket that connects") {
  scripted_server server;
  const deaf_port deaf;
  const int before = count_inheritable_descriptors();
  client c{EITHER_FORM};
  std::stop_source give_up;
  auto connecting = c.start(local(deaf.number()), "/", give_up.get_token());
  CHECK(eventually([&] { return c.stats().creating > 0; }));
  auto asking = c.start(server.route(), "/", {});
  server.accept_request();
  server.say(ok_reply);
  CHECK(asking.get().text() == "ok");
  CHECK(count_inheritable_descriptors() == before);
  give_up.request_stop();
}

}  // namespace http_tests
