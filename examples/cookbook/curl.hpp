// libcurl's easy handles, which keep their connections open between requests.
#pragma once

#include <curl/curl.h>

#include <cstddef>
#include <lendpool/object_pool.hpp>
#include <stdexcept>
#include <string>

struct curl_factory {
  CURL* create() const { return curl_easy_init(); }
  /// Forgets the last borrower's options and cookies, and keeps the open connections.
  void reset(CURL* handle) const {
    curl_easy_setopt(handle, CURLOPT_COOKIELIST, "ALL");
    curl_easy_reset(handle);
  }
  void destroy(CURL* handle) const { curl_easy_cleanup(handle); }
};

inline std::size_t append_to(char* bytes, std::size_t /*one*/, std::size_t count,
                             void* body) noexcept {
  static_cast<std::string*>(body)->append(bytes, count);
  return count;
}

inline std::string fetch(lendpool::object_pool<CURL*>& handles, const std::string& url) {
  std::string body;
  const auto handle = handles.acquire();
  curl_easy_setopt(*handle, CURLOPT_URL, url.c_str());
  curl_easy_setopt(*handle, CURLOPT_NOSIGNAL, 1L);  // libcurl needs this among threads.
  curl_easy_setopt(*handle, CURLOPT_TIMEOUT, 10L);
  curl_easy_setopt(*handle, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(*handle, CURLOPT_WRITEFUNCTION, append_to);
  curl_easy_setopt(*handle, CURLOPT_WRITEDATA, &body);
  const CURLcode code = curl_easy_perform(*handle);
  if (code != CURLE_OK) throw std::runtime_error{curl_easy_strerror(code)};
  return body;
}
