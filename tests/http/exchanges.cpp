// Which sockets are kept, which requests are repeated, and when a client gives up.
#include "rig.hpp"
#include "servers/tcp_proxy.hpp"

namespace http_tests {

TEST_CASE("requests in turn share one socket, whatever the shape of the reply") {
  const site server;
  client c{EITHER_FORM, one_socket};
  const int socket = c.get(server.route(), "/first").socket();

  CHECK(c.send(server.route(), http::post("/post", server.large, "text/plain")).text() == "/post");
  CHECK((c.get(server.route(), "/large").text() == server.large));
  const answer chunked = c.get(server.route(), "/chunked");
  CHECK(chunked.reply.chunked());
  CHECK(chunked.text() == "bbnana");
  const answer head = c.send(server.route(), {http::verb::head, "/large", 11});
  CHECK(head.number("Content-Length") == 1 << 20);
  CHECK(head.text().empty());
  CHECK(c.get(server.route(), "/large-and-missing").reply.result_int() == 404);
  http::request polite = http::post("/after-100-continue", "body", "text/plain");
  polite.set(http::field::expect, "100-continue");
  CHECK(c.send(server.route(), polite).text() == "/after-100-continue");

  const answer last = c.get(server.route(), "/last");
  CHECK(last.text() == "/last");
  CHECK(last.socket() == socket);
}

TEST_CASE("a name and an address are different routes, each with its own Host field") {
  const site server;
  client c{EITHER_FORM};
  const std::string port = std::to_string(server.port());
  const answer by_name = c.get({"localhost", server.port()}, "/host");
  const answer by_address = c.get(server.route(), "/host");
  CHECK(by_name.text() == "localhost:" + port);
  CHECK(by_address.text() == "127.0.0.1:" + port);
  CHECK(by_name.socket() != by_address.socket());
  CHECK(http::route{"::1", 80}.authority() == "[::1]:80");
}

TEST_CASE("Connection: close from either side discards the socket") {
  const site server;
  client c{EITHER_FORM};
  http::request question = http::get("/close");
  if (GENERATE(true, false)) {
    question.target("/mine");
    question.keep_alive(false);
  }
  CHECK(c.send(server.route(), question).text() == std::string{question.target()});
  CHECK(eventually([&] { return c.stats().destroyed_for(destroy_reason::reset_failed) == 1; }));
  CHECK(c.get(server.route(), "/next").text() == "/next");
}

TEST_CASE("the check notices a socket that the server has closed, so even a POST succeeds") {
  site server;
  client c{EITHER_FORM, one_socket};
  const answer first = c.get(server.route(), "/brief");
  REQUIRE(first.reply.keep_alive());
  client watcher{form::blocking, one_socket};
  REQUIRE(eventually([&] { return watcher.get(server.route(), "/").number("Open-Sockets") == 1; }));

  CHECK(c.send(server.route(), http::post("/pay", "1", "text/plain")).text() == "/pay");
  CHECK(eventually([&] { return c.stats().destroyed_for(destroy_reason::check_failed) == 1; }));
  CHECK(server.times_asked("/pay") == 1);
}

TEST_CASE("a reload closes a spare socket that never carried a request, and the check notices") {
  site server;
  http::blocking_client c{one_socket};
  c.pool().warm_up(server.route(), 30s);
  // The one worker has accepted the spare socket by the time that it answers on a later one.
  REQUIRE(server.times_asked("/spare") == 0);
  server.reload();
  CHECK(c.send(server.route(), http::get("/spare")).body() == "/spare");
  CHECK(eventually(
      [&] { return c.pool().stats().destroyed_for(destroy_reason::check_failed) == 1; }));
}

TEST_CASE("a GET that fails on a reused socket is tried once more, on a new one") {
  const site server;
  servers::tcp_proxy proxy{server.port()};
  const http::route to = local(proxy.port());
  client c{EITHER_FORM, {.per_route = {.max_size = 2}}};
  // Both sockets get used, so that the retry could land on a second stale one.
  proxy.go_silent();
  std::future<answer> both[]{c.start(to, "/one", {}), c.start(to, "/two", {})};
  REQUIRE(eventually([&] { return c.stats().leased == 2; }));
  proxy.forward();
  REQUIRE(both[0].get().socket() != both[1].get().socket());

  SECTION("which may succeed") {
    CHECK(c.get(to, "/stale").text() == "/stale");
    CHECK(server.times_asked("/stale") == 2);
  }
  SECTION("and no more than once") {
    CHECK(c.get(to, "/drop").code == beast_error::end_of_stream);
    CHECK(server.times_asked("/drop") == 2);
  }
}

TEST_CASE("a GET that fails on a new socket is not tried again") {
  const site server;
  client c{EITHER_FORM};
  const answer failed = c.get(server.route(), "/drop");
  CHECK(failed.code == beast_error::end_of_stream);
  CHECK(contains(failed.problem, server.route().authority()));
  CHECK(server.times_asked("/drop") == 1);
}

TEST_CASE("a POST is never tried again") {
  const site server;
  client c{EITHER_FORM, one_socket};
  c.get(server.route(), "/first");
  CHECK(c.send(server.route(), http::post("/stale", "1", "text/plain")).code);
  CHECK(server.times_asked("/stale") == 1);
  CHECK(c.get(server.route(), "/next").text() == "/next");
}

TEST_CASE("a reply that is left half read takes its socket with it, and is not asked for again") {
  const site server;
  const form which = EITHER_FORM;
  http::client_options options = one_socket;
  // False if the read timeout has hit a request that it was not meant for.
  const auto leaves_nothing_behind = [&](const char* target, http::error_code expected) {
    client c{which, options};
    const answer first = c.get(server.route(), "/first");
    if (first.code == timeout) return false;
    CHECK(c.get(server.route(), target).code == expected);
    CHECK(c.stats().acquired == 2);
    const answer next = c.get(server.route(), "/next");
    CHECK(c.stats().created == 2);
    if (next.code == timeout) return false;
    CHECK(next.text() == "/next");
    CHECK(next.socket() != first.socket());
    return true;
  };
  SECTION("at the read timeout") {
    const auto with_timeout = [&](lendpool::duration limit) {
      options.reply.read_timeout = limit;
      return leaves_nothing_behind("/slow", timeout);
    };
    // One limit covers all three requests, so a slow machine needs a longer one.
    CHECK((with_timeout(400ms) || with_timeout(3s) || with_timeout(30s)));
  }
  SECTION("at the body limit") {
    options.reply.max_body = 1000;
    CHECK(leaves_nothing_behind("/large", beast_error::body_limit));
  }
}

TEST_CASE("the reply to a cancelled exchange reaches nobody") {
  const site server;
  servers::tcp_proxy proxy{server.port()};
  const http::route to = local(proxy.port());
  client c{EITHER_FORM, {.per_route = {.max_size = 1}, .reply = {.read_timeout = lendpool::never}}};
  const int socket = c.get(to, "/first").socket();
  proxy.go_silent();
  std::stop_source in_exchange;
  std::stop_source in_queue;
  auto asking = c.start(to, "/cancelled", in_exchange.get_token());
  REQUIRE(eventually([&] { return c.stats().leased == 1; }));
  auto leaving = c.start(to, "/never-sent", in_queue.get_token());
  auto next = c.start(to, "/next", {});
  REQUIRE(eventually([&] { return c.stats().waiting == 2; }));

  in_queue.request_stop();
  CHECK(leaving.get().no_socket == lendpool::errc::cancelled);
  in_exchange.request_stop();
  CHECK(asking.get().code == net::error::operation_aborted);
  proxy.forward();
  const answer got = next.get();
  CHECK(got.text() == "/next");
  CHECK(got.socket() != socket);
}

TEST_CASE("a connect that hangs delays no other route") {
  const site server;
  const deaf_port deaf;
  client c{
      EITHER_FORM,
      {.pool = {.max_size = 2, .create_timeout = lendpool::never}, .per_route = {.max_size = 1}}};
  std::stop_source give_up;
  auto hung = c.start(local(deaf.number()), "/", give_up.get_token());
  CHECK(eventually([&] { return c.stats().creating == 1; }));
  CHECK(c.get(server.route(), "/other").text() == "/other");
  CHECK(c.stats().creating == 1);
  give_up.request_stop();
  CHECK(hung.get().no_socket == lendpool::errc::cancelled);
}

TEST_CASE("a connect ends at create_timeout") {
  const deaf_port deaf;
  client c{EITHER_FORM, {.pool = {.max_size = 4, .create_timeout = 400ms}}};
  const answer failed = c.get(local(deaf.number()), "/");
  CHECK(failed.no_socket == lendpool::errc::backend_failing);
  CHECK(contains(failed.problem, local(deaf.number()).authority()));
  CHECK(eventually([&] { return c.stats().creating == 0; }));
}

TEST_CASE("a refused connect is an error at once, with its route and cause") {
  const servers::free_port nobody;
  client c{EITHER_FORM, {.pool = {.acquire_timeout = lendpool::never}}};
  const answer failed = c.get(local(nobody.number()), "/");
  CHECK(failed.no_socket == lendpool::errc::backend_failing);
  CHECK(contains(failed.problem, "connect to " + local(nobody.number()).authority()));
  CHECK(contains(failed.problem, "refused"));
}

TEST_CASE("a bad route or setting is refused") {
  CHECK_THROWS_AS(http::route("", 80), std::invalid_argument);
  CHECK_THROWS_AS(http::route("localhost\r\nA: b", 80), std::invalid_argument);
  CHECK_THROWS_AS(http::route("http://localhost/", 80), std::invalid_argument);
  CHECK_THROWS_AS(local(0), std::invalid_argument);
  CHECK_THROWS_AS(local(65536), std::invalid_argument);
  const http::client_options no_time{.reply = {.read_timeout = 0s}};
  CHECK_THROWS_AS(http::blocking_client{no_time}, lendpool::options_error);
  const http::client_options no_header{.reply = {.max_header = 0}};
  CHECK_THROWS_AS(http::blocking_client{no_header}, lendpool::options_error);
}

}  // namespace http_tests
