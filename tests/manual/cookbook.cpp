// Each recipe of docs/cookbook.md does what the page says.
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "cookbook/buffers.hpp"
#include "cookbook/c_handles.hpp"
#include "cookbook/curl.hpp"
#include "cookbook/given.hpp"
#include "cookbook/member.hpp"
#include "cookbook/redis.hpp"
#include "cookbook/tenants.hpp"
#include "cookbook/two_leases.hpp"
#include "redis_server.hpp"
#include "servers/eventually.hpp"
#include "servers/nginx.hpp"
#include "support/catch.hpp"

namespace cookbook_tests {

/// Runs `holds` 50 times on each of four threads. Returns whether it was always true.
bool always_on_four_threads(const std::function<bool()>& holds) {
  std::atomic<int> passed = 0;
  {
    std::jthread threads[4];
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&] {
        for (int i = 0; i < 50; ++i) passed += holds() ? 1 : 0;
      }};
    }
  }
  return passed == 200;
}

std::string error_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "no error";
}

TEST_CASE("a class with a pool can be moved, and shared between threads") {
  struct decimal_comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  auto first = std::make_unique<price_printer>(std::locale{std::locale{}, new decimal_comma});
  const price_printer moved = std::move(*first);
  first.reset();
  CHECK(moved.print(1234.5) == "1234,50");
  CHECK(always_on_four_threads([&] { return moved.print(7) == "7,00"; }));
}

TEST_CASE("a buffer comes back empty with its memory, unless it grew huge") {
  const char* memory = nullptr;
  {
    const auto used = buffers.acquire();
    used->assign(100, 'x');
    memory = used->data();
  }
  {
    const auto again = buffers.acquire();
    CHECK(again->empty());
    CHECK(again->data() == memory);
    again->resize(buffer_factory::most_bytes + 1);
  }
  CHECK(buffers.acquire()->capacity() == buffer_factory::usual_bytes);
}

TEST_CASE("given keys are lent in turn, outlive an exception, and leave when revoked") {
  std::string used;
  const auto answer = [&](int status) {
    return with_api_key([&](const std::string& key) { return used += key.back(), status; });
  };
  answer(200);
  CHECK_THROWS(with_api_key([](const std::string&) -> int { throw std::runtime_error{"lost"}; }));
  answer(401);
  answer(200);
  answer(200);
  CHECK(used == "aabb");
}

TEST_CASE("a C handle is used again, without its last borrower's parameters") {
  const std::string text(1000, 'z');
  const std::string packed = compressed(text);
  std::string unpacked(text.size(), '\0');
  CHECK(ZSTD_decompress(unpacked.data(), unpacked.size(), packed.data(), packed.size()) == 1000);
  CHECK(unpacked == text);
  {
    const auto handle = compressors.acquire();
    ZSTD_CCtx_setParameter(*handle, ZSTD_c_checksumFlag, 1);
  }
  CHECK(compressed(text) == packed);
  CHECK(compressors.stats().created == 1);
}

TEST_CASE("the Redis cache keeps any bytes, names an outage, and outlives a restart") {
  std::signal(SIGPIPE, SIG_IGN);
  servers::redis server;
  redis_cache cache{{"127.0.0.1", server.port()}};
  const std::string bytes{"a %s\r\n\0b", 8};
  cache.set("two words", bytes);
  CHECK(always_on_four_threads([&] { return cache.get("two words") == bytes; }));

  server.kill();
  redis_cache during_outage{{"127.0.0.1", server.port()}};
  CHECK(contains(error_of([&] { during_outage.get("x"); }), "Connection refused"));

  server.start();
  CHECK(cache.get("two words") == std::nullopt);
}

TEST_CASE("each tenant gets its own login, and a bad one stops nobody else") {
  const servers::redis server;
  const redis_factory address{"127.0.0.1", server.port()};
  redis_connection admin = address.create();
  for (const std::string name : {"acme", "birch"}) {
    admin.run({"ACL", "SETUSER", name, "on", ">pw-" + name, "~" + name + ":*", "+@all"});
  }
  const auto has_connection = [&](const std::string& name) {
    return contains(*admin.run({"CLIENT", "LIST"}), "user=" + name);
  };
  tenant_store store{{address, [](const std::string& tenant) { return "pw-" + tenant; }}};

  CHECK(contains(error_of([&] { store.run("nobody", {"PING"}); }), "WRONGPASS"));
  CHECK(always_on_four_threads([&] { return store.run("acme", {"ACL", "WHOAMI"}) == "acme"; }));
  store.upgrade("birch");
  CHECK(servers::eventually([&] { return has_connection("birch"); }));
  CHECK(contains(error_of([&] { store.run("birch", {"GET", "acme:plan"}); }), "NOPERM"));
  store.remove("acme");
  CHECK(servers::eventually([&] { return !has_connection("acme"); }));
}

TEST_CASE("curl handles keep their connection, and no borrower's cookies") {
  setenv("no_proxy", "127.0.0.1", 1);
  REQUIRE(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
  servers::nginx server{R"(
    location = /login { add_header Set-Cookie user=ann; return 200 "in"; }
    location = /who { return 200 "$connection:$cookie_user"; })"};
  const std::string site = "http://127.0.0.1:" + std::to_string(server.port());
  struct cookie_factory : curl_factory {
    void activate(CURL* handle) const { curl_easy_setopt(handle, CURLOPT_COOKIEFILE, ""); }
  };
  lendpool::object_pool<CURL*> handles{cookie_factory{}, {.max_size = 1}};

  const std::string first = fetch(handles, site + "/who");
  CHECK(always_on_four_threads([&] { return fetch(handles, site + "/who") == first; }));
  CHECK(contains(error_of([&] { fetch(handles, site + "/missing"); }), "HTTP"));
  fetch(handles, site + "/login");
  CHECK(fetch(handles, site + "/who").ends_with(':'));

  server.stop();
  server.start();
  CHECK(fetch(handles, site + "/who").ends_with(':'));
}

TEST_CASE("threads that each need both objects of a pool do not deadlock") {
  lendpool::object_pool<samples> scratch{{.max_size = 2}};
  CHECK(always_on_four_threads([&] {
    return same_values(scratch, samples{3, 1, 2}, samples{1, 2, 3});
  }));
  CHECK_FALSE(same_values(scratch, samples{1, 2}, samples{2, 2}));
}

}  // namespace cookbook_tests
