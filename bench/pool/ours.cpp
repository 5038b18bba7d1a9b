// The lendpool contenders. Every setting but max_size is the default.
#include <lendpool/object_pool.hpp>
#include <lendpool/pool.hpp>

#include "workloads.hpp"

namespace bench {
namespace {

struct plain_factory {
  object create() { return {}; }
};

// HikariCP clears a connection's warnings on each return, reads a flag on each loan, and asks the
// connection itself after 500 ms without one.
struct resetting_factory : plain_factory {
  void reset(object& o) { o.warnings = 0; }
};
struct still_open {
  bool check(object& o) { return !o.closed; }
  bool probe(object& o) { return !o.closed; }
};

/// A storage as a user would write it.
class vector_storage {
 public:
  void reserve(std::size_t slots) { idle_.reserve(slots); }
  void put(lendpool::idle_object o) noexcept { idle_.push_back(o); }
  lendpool::idle_object take() noexcept {
    const lendpool::idle_object o = idle_.back();
    idle_.pop_back();
    return o;
  }
  void remove(lendpool::idle_object o) noexcept { std::erase(idle_, o); }

 private:
  std::vector<lendpool::idle_object> idle_;
};

template <class Pool>
struct lease_user {
  explicit lease_user(Pool& p) : pool(p) {}
  BENCH_ADAPTER auto acquire() { return pool.acquire(); }
  /// The lease's destructor returns the object.
  BENCH_ADAPTER void release(auto&) {}
  Pool& pool;
};

template <class Factory, class... Policies>
struct our_pool : lendpool::pool<Factory, Policies...> {
  using user = lease_user<our_pool>;
  explicit our_pool(std::size_t size)
      : lendpool::pool<Factory, Policies...>{Factory{}, {.max_size = size}} {}
};

template <class Storage>
struct our_object_pool : lendpool::object_pool<object, Storage> {
  using user = lease_user<our_object_pool>;
  explicit our_object_pool(std::size_t size)
      : lendpool::object_pool<object, Storage>({.max_size = size}) {}
};

template <class Storage>
ordered_pools ordered_by(const char* storage, const workload& w) {
  using pool = our_pool<plain_factory, lendpool::always_valid, lendpool::timed_eviction, Storage>;
  using object_pool = our_object_pool<Storage>;
  return {storage, enter<pool>("pool", w, cycle<pool>),
          enter<object_pool>("object_pool", w, cycle<object_pool>)};
}

}  // namespace

contender default_lendpool(const workload& w) {
  return enter<our_pool<plain_factory>>("lendpool", w);
}

contender hooked_lendpool(const workload& w) {
  using pool = our_pool<resetting_factory, still_open>;
  return enter<pool>(with_hooks, w, w.pattern == pattern::overload ? overload<pool> : cycle<pool>);
}

contender timeless_lendpool(const workload& w) {
  using pool = our_pool<plain_factory, lendpool::always_valid, lendpool::no_eviction>;
  return enter<pool>("lendpool", w, cycle<pool>);
}

contender object_lendpool(const workload& w) {
  return enter<our_object_pool<lendpool::affine_storage>>("object_pool", w);
}

std::vector<ordered_pools> ordered_lendpools(const workload& w) {
  return {ordered_by<lendpool::lifo_storage>("lifo_storage", w),
          ordered_by<lendpool::fifo_storage>("fifo_storage", w),
          ordered_by<vector_storage>("a user's storage", w)};
}

}  // namespace bench
