// The pools that every shape of work is run on.
#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <utility>
#include <vector>

#include <lendpool/object_pool.hpp>
#include <lendpool/pool.hpp>

namespace shapes {

struct item {
  std::uint64_t uses = 0;
};

/// An object that is costly to make, because it is zeroed.
struct large_buffer : item {
  std::array<std::byte, 64 * std::size_t{1024}> bytes{};
};

/// What a shape of work asks of a pool.
struct demand {
  std::size_t objects;
  /// Callers must wait for one another's objects. Otherwise there are enough for all.
  bool is_limit = false;
};

/// The pool that anyone would write: a free list under a mutex, with a limit.
template <class T = item>
class mutex_list {
  struct give_back {
    mutex_list* list;
    void operator()(T* object) const { list->release(object); }
  };

 public:
  using lease = std::unique_ptr<T, give_back>;

  explicit mutex_list(demand wanted) : max_size_(wanted.objects) {}

  lease acquire() {
    std::unique_lock lock{mutex_};
    returned_.wait(lock, [this] { return !idle_.empty() || all_.size() < max_size_; });
    if (idle_.empty()) return lease{all_.emplace_back(std::make_unique<T>()).get(), {this}};
    T* object = idle_.back();
    idle_.pop_back();
    return lease{object, {this}};
  }

 private:
  void release(T* object) {
    {
      const std::lock_guard lock{mutex_};
      idle_.push_back(object);
    }
    returned_.notify_one();
  }

  const std::size_t max_size_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<T*> idle_;
  std::vector<std::unique_ptr<T>> all_;
};

/// A `pool` with its default settings, but for the limit.
template <class T = item>
class default_pool {
  struct factory {
    T create() const { return {}; }
  };

 public:
  using lease = lendpool::lease<T>;

  explicit default_pool(demand wanted) : pool_(factory{}, {.max_size = wanted.objects}) {}
  lease acquire() { return pool_.acquire(); }

 private:
  lendpool::pool<factory> pool_;
};

/// An `object_pool` with its default settings. It has a limit only if the work needs one.
template <class Storage = lendpool::affine_storage, class T = item>
class object_pool {
 public:
  using lease = lendpool::lease<T>;

  explicit object_pool(demand wanted)
      : pool_({.max_size = wanted.is_limit ? wanted.objects : lendpool::unlimited}) {}
  lease acquire() { return pool_.acquire(); }

 private:
  lendpool::object_pool<T, Storage> pool_;
};

/// No pool at all.
template <class T = item>
struct new_and_delete {
  using lease = std::unique_ptr<T>;

  explicit new_and_delete(demand /*wanted*/) {}
  static lease acquire() { return std::make_unique<T>(); }
};

/// One of the standard's pool resources. Like `new`, it builds an object for each loan.
template <class Resource>
class pmr_pool {
  struct give_back {
    Resource* memory;
    void operator()(item* object) const { memory->deallocate(object, sizeof(item), alignof(item)); }
  };

 public:
  using lease = std::unique_ptr<item, give_back>;

  explicit pmr_pool(demand /*wanted*/) {}
  lease acquire() {
    return lease{::new (memory_.allocate(sizeof(item), alignof(item))) item, {&memory_}};
  }

 private:
  Resource memory_;
};

}  // namespace shapes
