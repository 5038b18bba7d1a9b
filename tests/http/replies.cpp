// Replies that come early, are large, or leave their socket in doubt.
#include "rig.hpp"

namespace http_tests {

/// More than the buffers of both sockets can take.
constexpr std::size_t upload_size = std::size_t{24} << 20;

http::request upload() {
  return http::post("/upload", std::string(upload_size, 'u'), "text/plain");
}

TEST_CASE("an error reply ends a large request that the server does not read") {
  scripted_server server;
  client c{EITHER_FORM, {.reply = {.read_timeout = lendpool::never}}};
  auto asking = c.start(server.route(), upload());
  server.accept_request();
  const std::string sized = "HTTP/1.1 413 Too Large\r\nContent-Length: 3\r\n\r\nbig";
  SECTION("if the server keeps the socket open") { CHECK(server.say(sized)); }
  SECTION("after an interim reply") { CHECK(server.say("HTTP/1.1 100 Continue\r\n\r\n" + sized)); }
  SECTION("if the server resets the connection") {
    server.say(GENERATE_COPY(as<std::string>{}, sized, "HTTP/1.0 413 Too Large\r\n\r\nbig"));
    REQUIRE(eventually([&] { return server.all_delivered(); }));
    server.hang_up();
  }
  const answer got = asking.get();
  CHECK(got.text() == "big");
  CHECK(got.reply.result_int() == 413);
  CHECK(c.drops_its_socket());
}

TEST_CASE("a large request is sent to its end if the server accepts it early") {
  scripted_server server;
  client c{EITHER_FORM, one_socket};
  auto asking = c.start(server.route(), upload());
  server.accept_request();
  SECTION("with a whole reply") {
    server.say(ok_reply);
    CHECK(server.read(upload_size).size() == upload_size);
    CHECK(asking.get().text() == "ok");
  }
  SECTION("with a reply that it must write before it reads on") {
    const std::string body(std::size_t{8} << 20, 'r');
    server.say("HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
               body);
    CHECK(server.read(upload_size).size() == upload_size);
    CHECK((asking.get().text() == body));
  }
  auto next = c.start(server.route(), "/next", {});
  CHECK(server.read_head().starts_with("GET /next "));
  server.say(ok_reply);
  CHECK(next.get().text() == "ok");
}

TEST_CASE("a large request that the server does not read can be cancelled, or fails at a reset") {
  scripted_server server;
  client c{EITHER_FORM, {.reply = {.read_timeout = lendpool::never}}};
  std::stop_source stop;
  auto asking = c.start(server.route(), upload(), stop.get_token());
  server.accept_request();
  SECTION("cancelled, before or after an early success") {
    server.say(GENERATE(as<std::string>{}, "", ok_reply));
    REQUIRE(eventually([&] { return server.all_delivered(); }));
    stop.request_stop();
    CHECK(asking.get().code == net::error::operation_aborted);
  }
  SECTION("reset, with no reply or with a success that may be cut short") {
    server.say(GENERATE(as<std::string>{}, "", "HTTP/1.0 200 OK\r\n\r\nhalf"));
    server.hang_up();
    CHECK(asking.get().code);
  }
}

TEST_CASE("a reply ends with its connection only if it states no length") {
  scripted_server server;
  client c{EITHER_FORM};
  auto asking = c.start(server.route(), "/", {});
  server.accept_request();
  const bool sized = GENERATE(true, false);
  server.say(std::string{"HTTP/1.1 200 OK\r\n"} + (sized ? "Content-Length: 9\r\n" : "") +
             "\r\nhalf");
  server.hang_up();
  const answer got = asking.get();
  CHECK((sized ? got.code == beast_error::partial_message : got.text() == "half"));
}

/// A reply whose head has exactly `size` bytes, in many fields.
std::string reply_with_head_of(std::size_t size) {
  std::string head = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n";
  while (size - head.size() > 2000) head += "Set-Cookie: " + std::string(900, 'c') + "\r\n";
  head += "Last: ";
  return head + std::string(size - head.size() - 4, 'c') + "\r\n\r\nok";
}

TEST_CASE("max_header is the most that a reply's head may have") {
  http::client_options options;
  CHECK(options.reply.max_header == 256 << 10);
  options.reply.max_header = GENERATE_COPY(std::size_t{500}, options.reply.max_header);
  const std::size_t limit = options.reply.max_header;
  scripted_server server;
  client c{EITHER_FORM, options};
  auto fitting = c.start(server.route(), "/", {});
  server.accept_request();
  server.say(reply_with_head_of(limit));
  CHECK(fitting.get().text() == "ok");

  auto too_large = c.start(server.route(), "/", {});
  server.read_head();
  server.say(reply_with_head_of(limit + 1));
  CHECK(too_large.get().code == beast_error::header_limit);
  CHECK(c.stats().acquired == 2);
}

TEST_CASE("an endless field, trailer or chunk line fails its own request and no more") {
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  const std::string endless(300'000, 'x');
  const std::string scripts[]{"HTTP/1.1 200 OK\r\nA: " + endless, chunked + "0\r\nA: " + endless,
                              chunked + "1;" + endless,
                              "HTTP/1.1 200 OK\r\nA: " + std::string(70'000, 'x') + "\r\n\r\n"};
  scripted_server server;
  client c{EITHER_FORM, one_socket};
  for (const std::string& script : scripts) {
    auto asking = c.start(server.route(), "/", {});
    server.accept_request();
    server.say(script);
    CHECK(asking.get().code == beast_error::header_limit);
  }
}

TEST_CASE("a socket is discarded unless its reply ends cleanly, although it stays open") {
  const std::string kept_alive = "HTTP/1.0 200 OK\r\nConnection: keep-alive\r\n";
  const std::string script = GENERATE_COPY(
      as<std::string>{}, ok_reply + ok_reply, "HTTP/1.1 101 Switching Protocols\r\n\r\n",
      "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n",
      kept_alive + "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
      "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\nContent-Length: 0\r\n\r\n",
      "HTTP/1.1 204 No Content\r\nContent-Length: 2\r\n\r\n",
      "HTTP/1.1 204 No Content\r\nTransfer-Encoding: chunked\r\n\r\n");
  scripted_server server;
  client c{EITHER_FORM, one_socket};
  auto asking = c.start(server.route(), "/", {});
  server.accept_request();
  server.say(script);
  CHECK(asking.get().problem.empty());
  CHECK(c.drops_its_socket());
}

TEST_CASE("a socket that became a tunnel is discarded, and its reply ends at the head") {
  scripted_server server;
  client c{EITHER_FORM, one_socket};
  auto asking = c.start(server.route(), {http::verb::connect, "localhost:1", 11});
  server.accept_request();
  server.say(GENERATE(as<std::string>{}, "HTTP/1.1 200 OK\r\n\r\n",
                      "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n",
                      "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"));
  CHECK(asking.get().text().empty());
  CHECK(c.drops_its_socket());
}

TEST_CASE("replies that only resemble those keep their socket") {
  const std::pair<http::verb, const char*> exchanges[]{
      {http::verb::connect, "HTTP/1.1 407 Who\r\nContent-Length: 2\r\n\r\nno"},
      {http::verb::get, "HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 0\r\n\r\n"},
      {http::verb::get, "HTTP/1.1 204 No Content\r\nContent-Length: 0\r\n\r\n"},
      {http::verb::get, "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n"},
      {http::verb::head, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"}};
  scripted_server server;
  client c{EITHER_FORM, one_socket};
  for (const auto& [method, script] : exchanges) {
    auto asking = c.start(server.route(), {method, "/", 11});
    REQUIRE(eventually([&] { return server.has_request(); }));
    REQUIRE_FALSE(server.read_head().empty());
    server.say(script);
    CHECK(asking.get().problem.empty());
    CHECK(c.stats().idle == 1);
  }
}

}  // namespace http_tests
