// Lending objects that exist already.
#pragma once

#include <chrono>
#include <lendpool/object_pool.hpp>
#include <string>
#include <vector>

inline lendpool::pool_of<std::string> api_keys{std::vector<std::string>{"key-a", "key-b"}};

/// Calls `request(key)`, which returns an HTTP status, with a key that nobody else is using.
int with_api_key(auto request) {
  auto key = api_keys.acquire(std::chrono::seconds{5});
  const int status = request(*key);
  if (status == 401) key.discard();  // The key was revoked, so it leaves the pool.
  return status;
}
