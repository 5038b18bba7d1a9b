// Redis connections, on hiredis.
#pragma once

#include <hiredis/hiredis.h>

#include <chrono>
#include <initializer_list>
#include <lendpool/pool.hpp>
#include <lendpool/retry.hpp>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

/// The connection is gone. Any other error leaves it usable.
struct redis_broken : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class redis_connection {
 public:
  redis_connection(const std::string& host, int port) {
    const timeval limit{.tv_sec = 2, .tv_usec = 0};  // For the connect, and each read or write.
    handle_.reset(redisConnectWithTimeout(host.c_str(), port, limit));
    if (!handle_) throw std::bad_alloc{};
    if (!usable() || redisSetTimeout(handle_.get(), limit) != REDIS_OK) fail();
  }

  /// Runs a command whose reply is a string, a number or nil.
  std::optional<std::string> run(std::initializer_list<std::string_view> words) {
    std::vector<const char*> starts;
    std::vector<std::size_t> sizes;
    for (const std::string_view word : words) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    const int count = static_cast<int>(words.size());
    void* raw = redisCommandArgv(handle_.get(), count, starts.data(), sizes.data());
    if (!raw) fail();
    const std::unique_ptr<redisReply, void (*)(void*)> reply{static_cast<redisReply*>(raw),
                                                             freeReplyObject};
    switch (reply->type) {
      case REDIS_REPLY_NIL: return std::nullopt;
      case REDIS_REPLY_INTEGER: return std::to_string(reply->integer);
      case REDIS_REPLY_STATUS:
      case REDIS_REPLY_STRING: return std::string{reply->str, reply->len};
      case REDIS_REPLY_ERROR: throw std::runtime_error{reply->str};
      default: throw std::runtime_error{"the reply is not a single value"};
    }
  }

  /// False after an I/O error or a timeout, when a late reply could reach the next borrower.
  bool usable() const { return handle_->err == 0; }

 private:
  [[noreturn]] void fail() const { throw redis_broken{handle_->errstr}; }

  std::unique_ptr<redisContext, void (*)(redisContext*)> handle_{nullptr, redisFree};
};

struct redis_factory {
  std::string host;
  int port = 6379;

  redis_connection create() const { return {host, port}; }
  bool reset(redis_connection& connection) const { return connection.usable(); }
};

struct redis_ping {
  bool probe(redis_connection& connection) const { return connection.run({"PING"}) == "PONG"; }
};

class redis_cache {
 public:
  explicit redis_cache(const redis_factory& server)
      : pool_{server, {.name = "cache", .acquire_timeout = std::chrono::seconds{2}}} {}

  std::optional<std::string> get(std::string_view key) { return run({"GET", key}); }
  void set(std::string_view key, std::string_view value) { run({"SET", key, value}); }

 private:
  /// Only for commands that are safe to repeat, which INCR, for one, is not.
  std::optional<std::string> run(std::initializer_list<std::string_view> words) {
    const lendpool::retry_policy if_broken{[](const redis_broken&) { return true; }};
    return lendpool::retry(pool_, if_broken, [&](redis_connection& c) { return c.run(words); });
  }

  lendpool::pool<redis_factory, redis_ping> pool_;
};
