// The pools that every shape of work is run on.
#pragma once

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

struct makes_items {
  item create() const { return {}; }
};

/// The pool that anyone would write: a free list under a mutex, with a limit.
class mutex_list {
  struct give_back {
    mutex_list* list;
    void operator()(item* object) const { list->release(object); }
  };

 public:
  using lease = std::unique_ptr<item, give_back>;

  explicit mutex_list(std::size_t max_size) : max_size_(max_size) {}

  lease acquire() {
    std::unique_lock lock{mutex_};
    returned_.wait(lock, [this] { return !idle_.empty() || all_.size() < max_size_; });
    if (idle_.empty()) return lease{all_.emplace_back(std::make_unique<item>()).get(), {this}};
    item* object = idle_.back();
    idle_.pop_back();
    return lease{object, {this}};
  }

 private:
  void release(item* object) {
    {
      const std::lock_guard lock{mutex_};
      idle_.push_back(object);
    }
    returned_.notify_one();
  }

  const std::size_t max_size_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<item*> idle_;
  std::vector<std::unique_ptr<item>> all_;
};

/// lendpool with its default settings.
class default_pool {
 public:
  using lease = lendpool::lease<item>;

  explicit default_pool(std::size_t max_size) : pool_(makes_items{}, {.max_size = max_size}) {}
  lease acquire() { return pool_.acquire(); }

 private:
  lendpool::pool<makes_items> pool_;
};

/// An `object_pool` with its default settings, and so with no limit.
template <class Storage = lendpool::affine_storage>
class unlimited_pool {
 public:
  using lease = lendpool::lease<item>;

  explicit unlimited_pool(std::size_t /*max_size*/) {}
  lease acquire() { return pool_.acquire(); }

 private:
  lendpool::object_pool<item, Storage> pool_;
};

/// No pool at all.
struct new_and_delete {
  using lease = std::unique_ptr<item>;

  explicit new_and_delete(std::size_t /*max_size*/) {}
  static lease acquire() { return std::make_unique<item>(); }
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

  explicit pmr_pool(std::size_t /*max_size*/) {}
  lease acquire() {
    return lease{::new (memory_.allocate(sizeof(item), alignof(item))) item, {&memory_}};
  }

 private:
  Resource memory_;
};

}  // namespace shapes
