// What the scenarios share. Static variables are not checked for races, so they can keep count.
#pragma once

#include "../seam.hpp"

#include <lendpool/pool.hpp>
#include <thread>

namespace model {

using lendpool::never;

/// Runs the first on the calling thread, and each of the others on a new one.
template <class First, class... Others>
void together(First first, Others... others) {
  std::thread threads[] = {std::thread{std::move(others)}...};
  first();
  for (std::thread& each : threads) each.join();
}

inline struct { unsigned limit, made, destroyed; } objects;

/// Its fields are plain, so two borrowers that nothing orders make a data race.
struct object {
  object() { expect(++objects.made - objects.destroyed <= objects.limit, "too many objects"); }
  object(const object&) = delete;
  ~object() {
    expect(!in_use, "an object was destroyed while in use");
    in_use = true;
    ++objects.destroyed;
  }

  void use() {
    expect(!in_use, "an object was lent twice");
    in_use = true;
    interleave();
    in_use = false;
  }

  const unsigned number = objects.made;
  bool in_use = false;
};

struct make_object {
  object operator()() const { return {}; }
};

using pool = lendpool::pool<make_object>;
using lease = lendpool::lease<object>;

/// A run that was made to fail may have left a group of threads in the registry.
inline void forget_shared_threads() {
  std::construct_at(&lendpool::detail::shared_threads::registry::instance());
}

/// Owns a pool, and checks at its own end that every object was destroyed.
template <class Storage>
class basic_rig {
  using pool_type =
      lendpool::pool<make_object, lendpool::always_valid, lendpool::timed_eviction, Storage>;

 public:
  enum kind {
    /// Has no timer, which could make up for a lost wake-up.
    bare,
    /// Has the default workers and eviction.
    usual,
  };

  explicit basic_rig(unsigned max_size, kind k = bare) {
    objects = {max_size, 0, 0};
    forget_shared_threads();
    lendpool::detail::threads_numbered = 0;  // So that each run picks the same shards.
    lendpool::options settings{.max_size = max_size, .acquire_timeout = never};
    lendpool::timed_eviction eviction;
    if (k == bare) {
      settings.threading = lendpool::threading::none;
      eviction = {.idle_timeout = never, .max_lifetime = never};
    }
    pool_ =
        std::make_unique<pool_type>(make_object{}, settings, lendpool::always_valid{}, eviction);
  }
  ~basic_rig() {
    destroy_pool();
    expect(objects.destroyed == objects.made, "an object was never destroyed");
  }

  pool_type* operator->() const { return pool_.get(); }
  void destroy_pool() { pool_.reset(); }

  void borrow(unsigned times = 1) const {
    while (times-- > 0) pool_->acquire()->use();
  }
  void borrow_unless_closed(unsigned times) const {
    while (times-- > 0) {
      if (auto loan = pool_->try_acquire_for(never)) (*loan)->use();
    }
  }
  /// Leaves one object in this thread's shard.
  void warm() const { borrow(2); }

  void expect_all_idle() const {
    const lendpool::pool_stats now = pool_->stats();
    expect(now.leased == 0 && now.waiting == 0, "a slot was lost");
  }

 private:
  std::unique_ptr<pool_type> pool_;
};
using rig = basic_rig<lendpool::affine_storage>;

}  // namespace model
