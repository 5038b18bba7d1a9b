// This compiles only if the library calls none of a user's functions by accident. An unqualified
// call would find them by argument-dependent lookup, as it would libpqxx's `is_null`.
#include <cstddef>
#include <functional>
#include <lendpool/async.hpp>
#include <lendpool/future.hpp>
#include <lendpool/keyed_pool.hpp>
#include <lendpool/object_pool.hpp>
#include <lendpool/policy/failover.hpp>
#include <lendpool/pool.hpp>
#include <lendpool/pool_of.hpp>
#include <lendpool/retry.hpp>
#include <lendpool/thread_pool.hpp>
#include <string>
#include <utility>
#include <vector>

namespace user {

/// Declares functions that match every call of `name`, with or without a template argument.
#define TRAP(name)               \
  template <class... A>          \
  void name(A&&...) = delete;    \
  template <class T, class... A> \
  void name(A&&...) = delete

TRAP(accepts);
TRAP(acquire);
TRAP(call);
TRAP(call_for);
TRAP(create_or_wait);
TRAP(evicts);
TRAP(future_of);
TRAP(is_null);
TRAP(limits_of);
TRAP(post_to);
TRAP(prefetch);
TRAP(sweep_interval_of);
TRAP(validate);
TRAP(value_or_throw);
TRAP(wait);
TRAP(wait_async);
TRAP(warm_up);
TRAP(when_all);
TRAP(when_any);

struct object {
  int number = 0;
  bool operator==(const object&) const = default;
};
struct hash {
  std::size_t operator()(const object& key) const { return static_cast<std::size_t>(key.number); }
};
struct factory {
  static object create() { return {}; }
  static void reset(object& /*used*/) {}
};
struct factory_for_name {
  static object create(const std::string& /*endpoint*/) { return {}; }
};
struct factory_for_key {
  static object create(const object& key) { return key; }
};
struct validator {
  static bool check(object& /*lent*/) { return true; }
  static bool probe(object& /*idle*/) { return true; }
};
struct eviction {
  static bool evict(const lendpool::usage& /*used*/) { return false; }
};
struct executor {
  template <class Work>
  void post(Work&& /*work*/) {}
};

}  // namespace user

namespace {

template <class Pool, class... Key>
void borrow_in_every_way(Pool& pool, const Key&... key) {
  user::executor executor;
  const auto is_broken = [](const user::object& answer) { return answer.number < 0; };
  pool.warm_up(key..., 1, lendpool::never);
  const auto lease = pool.acquire(key...);
  const auto coming = lendpool::async_acquire(pool, key..., executor);
  lendpool::async_acquire(pool, key..., executor, lendpool::never, [](auto /*outcome*/) {});
  lendpool::retry(pool, key..., lendpool::retry_policy{is_broken}, std::identity{});
}

lendpool::future<user::object> pass_on(lendpool::future<user::object> coming) {
  co_return co_await std::move(coming);
}

}  // namespace

void use_every_kind_of_pool() {
  using namespace user;
  lendpool::pool pool{factory{}, {}, validator{}, lendpool::any_of(eviction{}, eviction{})};
  borrow_in_every_way(pool);
  const lendpool::pool hosts{lendpool::failover{std::vector<std::string>{"a"}, factory_for_name{}}};
  lendpool::keyed_pool<object, factory_for_key, validator, eviction, lendpool::affine_storage, hash>
      keyed{{}};
  borrow_in_every_way(keyed, object{});

  lendpool::object_pool objects{factory{}, {}, validator{}};
  const auto lease = objects.acquire();
  const auto leases = objects.acquire_many(2);
  lendpool::pool_of<object> given;
  given.add(object{});

  lendpool::thread_pool threads;
  const auto task = [&] { return pass_on(threads.submit(factory::create)); };
  const auto first = lendpool::when_any(task(), task());
  const auto all = lendpool::when_all(task(), task());
  const auto next = task().then(threads, [](object made) { return made; });
}
