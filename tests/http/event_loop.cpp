// The coroutine client, and the life of its event loop.
#include "asio/lifecycle.hpp"
#include "rig.hpp"
#include "servers/tcp_proxy.hpp"

namespace http_tests {

void spawn_get(net::io_context& io, http::async_client& c, const http::route& to,
               const std::string& target, answer& into) {
  net::co_spawn(io, c.send(to, http::get(target)),
                [&into](const std::exception_ptr& thrown, http::reply got) {
                  into = {thrown, std::move(got)};
                });
}

/// Runs the loop until `holds()`.
bool run_until(net::io_context& io, const std::function<bool()>& holds) {
  return eventually([&] {
    io.restart();
    io.poll();
    return holds();
  });
}

TEST_CASE("one thread serves 3,000 coroutines over 20 sockets") {
  const site server;
  net::io_context io;
  // The first connect and the last caller both wait for all the other coroutines.
  http::async_client c{
      io.get_executor(),
      {.pool = {
           .max_size = 50, .acquire_timeout = lendpool::never, .create_timeout = lendpool::never}}};
  std::vector<answer> answers(3000);
  for (std::size_t i = 0; i < answers.size(); ++i) {
    spawn_get(io, c, server.route(), '/' + std::to_string(i), answers[i]);
  }
  io.run();
  for (std::size_t i = 0; i < answers.size(); ++i) {
    REQUIRE(answers[i].text() == '/' + std::to_string(i));
    REQUIRE(answers[i].number("Open-Sockets") <= 20);
  }
}

TEST_CASE("a coroutine that is destroyed in mid-exchange leaves nothing for the next borrower") {
  scripted_server server;
  net::io_context io;
  http::async_client c{io.get_executor(), one_socket};
  answer got;
  const auto run_until_leased = [&](net::io_context& callers) {
    return run_until(callers, [&] {
      io.restart();
      io.poll();
      return c.pool().stats().leased == 1 && server.has_request();
    });
  };

  // A suspended coroutine is destroyed along with the handler that would resume it.
  {
    net::io_context doomed;
    spawn_get(doomed, c, server.route(), "/abandoned", got);
    REQUIRE(run_until_leased(doomed));
    server.say("HTTP/1.1 200 OK\r\n");
    REQUIRE(eventually([&] { return server.all_delivered(); }));
    // This puts the read's handler in the queue of the doomed loop.
    io.restart();
    io.poll();
  }
  CHECK(eventually([&] { return c.pool().stats().destroyed_for(destroy_reason::reset_failed); }));
  server.hang_up();
  spawn_get(io, c, server.route(), "/next", got);
  REQUIRE(run_until_leased(io));
  CHECK(server.read_head().starts_with("GET /next "));
  server.say(ok_reply);
  io.run();
  CHECK(got.text() == "ok");
}

TEST_CASE("a loop can warm a route and drain its client, whose connects run on that loop") {
  const scripted_server server;
  net::io_context io;
  http::async_client c{io.get_executor(), {.per_route = {.max_size = 3, .min_idle = 3}}};
  const auto warm_and_drain = [&]() -> net::awaitable<void> {
    co_await lendpool::asio::async_warm_up(c.pool(), server.route(), io.get_executor(), 30s,
                                           net::use_awaitable);
    CHECK(c.pool().stats().idle == 3);
    const bool drained =
        co_await lendpool::asio::async_drain(c.pool(), io.get_executor(), 30s, net::use_awaitable);
    CHECK(drained);
  };
  net::co_spawn(io, warm_and_drain(),
                [](const std::exception_ptr& thrown) { CHECK_FALSE(thrown); });
  io.run();
  CHECK(c.pool().stats().destroyed == 3);
}

TEST_CASE("a stopped loop and its client can be destroyed with work in every state") {
  const site server;
  const deaf_port deaf;
  servers::tcp_proxy proxy{server.port()};
  proxy.go_silent();
  answer never_given;
  {
    net::io_context io;
    http::async_client c{
        io.get_executor(),
        {.pool = {.create_timeout = lendpool::never}, .per_route = {.max_size = 2}}};
    for (int i = 0; i < 5; ++i) spawn_get(io, c, local(proxy.port()), "/", never_given);
    spawn_get(io, c, local(deaf.number()), "/", never_given);
    REQUIRE(run_until(io, [&] {
      const lendpool::pool_stats now = c.pool().stats();
      // A connect that hangs is soon joined by a second.
      return now.leased == 2 && now.creating > 0 && now.waiting == 4;
    }));
  }
  CHECK(never_given.problem.empty());
  proxy.forward();
  CHECK(eventually([&] { return proxy.connections() == 0; }));
}

TEST_CASE("closing the pool ends a connect, so that the loop runs out of work") {
  const deaf_port deaf;
  net::io_context io;
  http::async_client c{io.get_executor(), {.pool = {.create_timeout = lendpool::never}}};
  answer got;
  spawn_get(io, c, local(deaf.number()), "/", got);
  REQUIRE(run_until(io, [&] { return c.pool().stats().creating > 0; }));
  c.pool().close();
  io.run();
  CHECK(got.no_socket == lendpool::errc::closed);
  CHECK(c.pool().drain(30s));
}

}  // namespace http_tests
