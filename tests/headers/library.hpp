// A shared library that exports these functions and nothing else.
#pragma once

#include <lendpool/pool.hpp>
#include <lendpool/settings.hpp>
#include <lendpool/thread_pool.hpp>

#if !defined(_WIN32)
#define EXPORTED [[gnu::visibility("default")]]
#elif defined(headers_library_EXPORTS)
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __declspec(dllimport)
#endif

namespace library {

struct zeros {
  int create() const { return 0; }
};

/// How often a loan has had to ask the storage, which it does under the pool's lock.
EXPORTED int& storage_takes();

struct counting_storage : lendpool::affine_storage {
  lendpool::idle_object take() noexcept { return ++storage_takes(), affine_storage::take(); }
};
using pool =
    lendpool::pool<zeros, lendpool::always_valid, lendpool::timed_eviction, counting_storage>;

EXPORTED std::unique_ptr<pool> make_pool(const lendpool::options& settings);
EXPORTED lendpool::lease<int> acquire(pool& from);
EXPORTED void release(lendpool::lease<int>& loan);
EXPORTED void read_a_bad_setting();
EXPORTED int submit_and_wait(lendpool::thread_pool& tasks, int value);
EXPORTED void wait_idle(lendpool::thread_pool& tasks);

}  // namespace library
