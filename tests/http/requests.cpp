// What the clients send, and what they refuse to send.
#include "rig.hpp"

namespace http_tests {

TEST_CASE("text that could split a request is refused before a socket is taken") {
  const site server;
  client c{EITHER_FORM};
  const auto refusal = [&](const auto& change) {
    http::request question = http::get("/");
    change(question);
    return c.send(server.route(), question).problem;
  };
  CHECK(contains(refusal([](auto& r) { r.target("/ HTTP/1.1\r\n\r\nGET /"); }), "the target"));
  CHECK(contains(refusal([](auto& r) { r.target(""); }), "the target"));
  CHECK(contains(refusal([](auto& r) { r.method_string("GET /"); }), "the method"));
  CHECK(contains(refusal([](auto& r) { r.set("A\nB", "c"); }), "a field's name"));
  CHECK(contains(refusal([](auto& r) { r.set("Note", "a\r\n\r\nGET /"); }), "the field Note"));
  CHECK(c.stats().acquired == 0);

  http::request wrong_length = http::post("/post", "GET /extra HTTP/1.0\r\n\r\n", "text/plain");
  wrong_length.set(http::field::content_length, "0");
  CHECK(c.send(server.route(), wrong_length).text() == "/post");
  CHECK(server.times_asked("/extra") == 0);
}

TEST_CASE("a field's name and the method must be tokens") {
  const auto refusal = [](const std::string& method, const std::string& name) -> std::string {
    http::request question = http::get("/");
    question.method_string(method);
    question.set(name, "value");
    try {
      http::prepare(question, local(1));
    } catch (const std::invalid_argument& e) {
      return e.what();
    }
    return "";
  };
  for (const char bad : std::string{"\"(),/:;<=>?@[\\]{} \t\x7f\xc3"}) {
    const std::string word = std::string{"Key"} + bad + "secret";
    CHECK(contains(refusal("GET", word), "name is not a token: the character after \"Key\""));
    CHECK_FALSE(contains(refusal("GET", word), "secret"));
    CHECK(contains(refusal(word, "Key"), "the method is not a token"));
  }
  CHECK(refusal("M-SEARCH", "aZ09!#$%&'*+-.^_`|~").empty());
}

TEST_CASE("the Host field leaves out port 80") {
  const auto host_for = [](const http::route& to) {
    http::request question = http::get("/");
    http::prepare(question, to);
    return std::string{question[http::field::host]};
  };
  CHECK(host_for({"localhost", 80}) == "localhost");
  CHECK(host_for({"::1", 80}) == "[::1]");
  CHECK(host_for({"localhost", 8080}) == "localhost:8080");
}

TEST_CASE("a base URL gives the route, and the start of each target") {
  const auto full = [](const char* url, const char* target) {
    const http::base_url base{url};
    return base.origin().authority() + base.join(target);
  };
  CHECK(full("http://shop", "/orders") == "shop:80/orders");
  CHECK(full("http://shop:/", "orders") == "shop:80/orders");
  CHECK(full(" HTTP://shop:8080/v1/\r\n", "/orders") == "shop:8080/v1/orders");
  CHECK(full("http://[::1]:81/v1", "orders?next=http://a/") == "[::1]:81/v1/orders?next=http://a/");
  CHECK(full("http://[::1]/v1", "?page=2") == "[::1]:80/v1?page=2");
  CHECK(full("http://shop/v1", "") == "shop:80/v1");
  CHECK(full("http://shop/v1", "/") == "shop:80/v1/");
  CHECK_THROWS_AS(full("http://shop", "http://other/"), std::invalid_argument);
}

TEST_CASE("a bad base URL or default header is refused by name, with the cause") {
  const auto refusal = [](const http::client_options& options) -> std::string {
    try {
      const http::blocking_client refused{options};
    } catch (const lendpool::options_error& e) {
      return e.what();
    }
    return "";
  };
  const std::pair<const char*, const char*> bad_urls[]{{"https://shop", "no TLS"},
                                                       {"shop:80", "http://"},
                                                       {" ", "http://"},
                                                       {"http://", "the host"},
                                                       {"http://[::1", "the port"},
                                                       {"http://shop:8o", "the port"},
                                                       {"http://shop:0", "the port"},
                                                       {"http://shop:99999999999", "the port"},
                                                       {"http://shop/a b", "a space"},
                                                       {"http://shop/?a", "query"},
                                                       {"http://me:secret@shop", "password"}};
  for (const auto& [url, cause] : bad_urls) {
    const std::string problem = refusal({.base_url = url});
    CHECK(contains(problem, "base_url"));
    CHECK(contains(problem, cause));
    CHECK_FALSE(contains(problem, "secret"));
  }
  CHECK(contains(refusal({.headers = {{"Accept:", "a"}}}), "headers"));
  CHECK(contains(refusal({.headers = {{"Accept", "a\r\nB: c"}}}), "the field Accept"));
}

TEST_CASE("a request with no route needs a base URL") {
  client c{EITHER_FORM};
  CHECK(contains(c.send(std::nullopt, http::get("/")).problem, "base_url"));
}

/// The head of `question`, as `server` gets it.
std::string as_sent(client& c, const std::optional<http::route>& to, http::request question,
                    scripted_server& server) {
  question.keep_alive(false);
  auto asking = c.start(to, std::move(question));
  std::string head = server.accept_request();
  server.say(ok_reply);
  CHECK(asking.get().text() == "ok");
  return head;
}

TEST_CASE("default headers yield to the request's own, and stay with the base URL's host") {
  scripted_server home;
  scripted_server other;
  http::client_options options{
      .base_url = "http://" + home.route().authority() + "/v1",
      .headers = {{"Tag", "a"}, {"Authorization", "secret"}, {"tag", "b"}, {"Accept", "usual"}}};
  const form which = EITHER_FORM;
  client c{which, options};
  http::request question = http::get("/orders");
  question.set("accept", "mine");

  const std::string head = as_sent(c, std::nullopt, question, home);
  CHECK(head.starts_with("GET /v1/orders HTTP/1.1\r\n"));
  CHECK(contains(head, "Tag: a\r\ntag: b\r\n"));
  CHECK(contains(head, "Authorization: secret\r\n"));
  CHECK(contains(head, "accept: mine\r\n"));
  CHECK_FALSE(contains(head, "usual"));

  const std::string by_route = as_sent(c, home.route(), question, home);
  CHECK(by_route.starts_with("GET /orders "));
  CHECK(contains(by_route, "secret"));
  CHECK(as_sent(c, std::nullopt, {http::verb::options, "*", 11}, home).starts_with("OPTIONS * "));
  CHECK_FALSE(contains(as_sent(c, other.route(), question, other), "secret"));

  options.base_url.clear();
  client for_all_hosts{which, options};
  CHECK(contains(as_sent(for_all_hosts, other.route(), question, other), "secret"));
}

TEST_CASE("holders() names the caller of send") {
  scripted_server server;
  client c{EITHER_FORM, {.base_url = "http://" + server.route().authority()}};
  auto asking =
      c.start(GENERATE(true, false) ? std::optional{server.route()} : std::nullopt, http::get("/"));
  server.accept_request();
  const auto holders = c.holders();
  server.say(ok_reply);
  REQUIRE(holders.size() == 1);
  CHECK(contains(holders[0].where.file_name(), "rig.hpp"));
}

}  // namespace http_tests
