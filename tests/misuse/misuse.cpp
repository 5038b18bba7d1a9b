// Programs that must not compile. The comment on each case is what its error must say.
#include <lendpool/keyed_pool.hpp>
#include <lendpool/policy/failover.hpp>
#include <lendpool/pool.hpp>
#if defined(RESET_ON_THE_VALIDATOR) || defined(GIVEN_RESET_THAT_MAY_THROW)
#include <lendpool/object_pool.hpp>
#elif defined(KEYED_BIASED_STORAGE)
#include <lendpool/policy/biased_storage.hpp>
#endif

struct makes_ints {
  int create() { return 1; }
};

struct takes_an_int {
  int create(int input) { return input; }
};

int main() {
  lendpool::pool good{makes_ints{}};
#if defined(REFERENCE_INTO_A_TEMPORARY_LEASE)  // deleted
  int& x = *good.acquire();
#elif defined(NO_CREATE)                     // has_create_or_is_a_const_callable
  struct factory {
    int make() { return 1; }
  };
  lendpool::pool bad{factory{}};
#elif defined(MUTABLE_LAMBDA)                // has_create_or_is_a_const_callable
  lendpool::pool bad{[n = 0]() mutable { return ++n; }};
#elif defined(RESET_OF_ANOTHER_TYPE)         // reset_takes_the_object_and_returns_void_or_bool
  struct factory : makes_ints {
    void reset(double&) {}
    void reset(char&) {}
  };
  lendpool::pool bad{factory{}};
#elif defined(PRIVATE_DESTROY)               // destroy_takes_the_object
  class factory : public makes_ints {
    void destroy(int&) {}
  };
  lendpool::pool bad{factory{}};
#elif defined(ACTIVATE_RETURNS_A_STATUS)     // activate_takes_the_object_and_returns_void_or_bool
  struct factory final : makes_ints {
    int activate(int&) { return 0; }
  };
  lendpool::pool bad{factory{}};
#elif defined(PROBE_RETURNS_NOTHING)         // probe_takes_the_object_and_returns_bool
  struct validator {
    bool check(int&) { return true; }
    void probe(int&) {}
  };
  lendpool::pool bad{makes_ints{}, {}, validator{}};
#elif defined(MISSPELT_CHECK)                // has_check_or_probe_or_is_a_const_predicate
  struct validator {
    bool validate(int&) { return true; }
  };
  lendpool::pool bad{makes_ints{}, {}, validator{}};
#elif defined(EVICTION_WITHOUT_USAGE)        // has_evict_or_limits_or_is_a_const_predicate
  lendpool::pool bad{makes_ints{}, {}, lendpool::always_valid{}, [](int) { return true; }};
#elif defined(WRONG_POLICY_IN_ANY_OF)        // evict_takes_usage_and_returns_bool
  lendpool::pool bad{makes_ints{},
                     {},
                     lendpool::always_valid{},
                     lendpool::any_of(lendpool::timed_eviction{}, [](int) { return true; })};
#elif defined(STORAGE_THAT_MAY_THROW)        // has_noexcept_put
  struct storage {
    void put(lendpool::idle_object) {}
    lendpool::idle_object take() noexcept { return {}; }
    void remove(lendpool::idle_object) noexcept {}
  };
  lendpool::pool bad{
      makes_ints{}, {}, lendpool::always_valid{}, lendpool::no_eviction{}, storage{}};
#elif defined(STORAGE_WITHOUT_TAKE)          // has_noexcept_take
  struct storage {
    void put(lendpool::idle_object) noexcept {}
    void remove(lendpool::idle_object) noexcept {}
  };
  lendpool::pool bad{
      makes_ints{}, {}, lendpool::always_valid{}, lendpool::no_eviction{}, storage{}};
#elif defined(STORAGE_FOR_ANOTHER_TYPE)      // has_noexcept_put
  struct storage : lendpool::lifo_storage {
    void put(lendpool::idle<double>) noexcept {}
  };
  lendpool::pool bad{
      makes_ints{}, {}, lendpool::always_valid{}, lendpool::no_eviction{}, storage{}};
#elif defined(CACHES_THAT_IS_NOT_STATIC)     // thread_caches_is_a_static_constexpr_bool
  struct storage : lendpool::lifo_storage {
    bool thread_caches = true;
  };
  lendpool::pool bad{
      makes_ints{}, {}, lendpool::always_valid{}, lendpool::no_eviction{}, storage{}};
#elif defined(CHECK_RETURNS_A_STATUS)        // check_takes_the_object_and_returns_bool
  struct validator {
    int check(int&) { return 0; }
  };
  lendpool::pool bad{makes_ints{}, {}, validator{}};
#elif defined(CREATE_RETURNS_A_REFERENCE)    // create_returns_an_object_by_value
  static int shared;
  lendpool::pool bad{[]() -> int& { return shared; }};
#elif defined(LIMITS_THAT_IS_NOT_CONST)      // limits_is_const_and_returns_timed_eviction
  struct eviction {
    bool evict(const lendpool::usage&) { return false; }
    lendpool::timed_eviction limits() { return {}; }
  };
  lendpool::pool bad{makes_ints{}, {}, lendpool::always_valid{}, eviction{}};
#elif defined(FAILOVER_WITHOUT_ENDPOINT)     // has_create_or_is_a_const_callable
  lendpool::failover bad{std::vector{1}, makes_ints{}};
#elif defined(FAILOVER_RESTORE_STATUS)       // restore_takes_the_object_and_returns_void_or_bool
  struct factory : takes_an_int {
    int restore(int&) { return 0; }
  };
  lendpool::failover bad{std::vector{1}, factory{}};
#elif defined(FAILOVER_DESCRIBE_NUMBER)      // describe_takes_its_input_and_returns_a_string
  struct factory : takes_an_int {
    int describe(int) { return 0; }
  };
  lendpool::failover bad{std::vector{1}, factory{}};
#elif defined(FAILOVER_ENDPOINT_NO_EQUALS)   // equality_comparable
  struct host {};
  lendpool::failover bad{std::vector{host{}}, [](host) { return 1; }};
#elif defined(KEYED_WITHOUT_KEY)             // has_create_or_is_a_const_callable
  auto bad = lendpool::make_keyed_pool<int>(makes_ints{});
#elif defined(KEYED_MISSPELT_CHECK)          // has_check_or_probe_or_is_a_const_predicate
  struct validator {
    bool validate(int&) { return true; }
  };
  auto bad = lendpool::make_keyed_pool<int>(takes_an_int{}, {}, {}, validator{});
#elif defined(KEYED_EVICTION_WITHOUT_USAGE)  // has_evict_or_limits_or_is_a_const_predicate
  auto bad = lendpool::make_keyed_pool<int>(takes_an_int{}, {}, {}, lendpool::always_valid{},
                                            [](int) { return true; });
#elif defined(KEYED_STORAGE_WITHOUT_PUT)     // has_noexcept_put
  struct storage {};
  auto bad = lendpool::make_keyed_pool<int>(takes_an_int{}, {}, {}, lendpool::always_valid{},
                                            lendpool::no_eviction{}, storage{});
#elif defined(RESET_OF_A_COPY)               // reset_must_take_the_object_by_reference
  lendpool::pool bad{lendpool::make_factory([] {
                       return std::string{};
                     }).with_reset([](std::string s) { s.clear(); })};
#elif defined(PROBE_ON_THE_FACTORY)          // check and probe belong to the validator
  struct factory : makes_ints {
    bool probe(int&) { return true; }
  };
  lendpool::pool bad{factory{}};
#elif defined(RESET_ON_THE_VALIDATOR)        // reset and destroy belong to the factory
  struct validator {
    bool check(int&) { return true; }
    void reset(int&) {}
  };
  lendpool::object_pool<int> bad{makes_ints{}, {}, validator{}};
#elif defined(DESTROY_RETURNS_A_FUTURE)      // destroy_must_finish_its_work_and_not_return_a_future
  struct future {
    void wait();
  };
  struct factory : makes_ints {
    future destroy(int&) { return {}; }
  };
  lendpool::pool bad{factory{}};
#elif defined(PREFERENCE_THAT_NO_STORAGE_READS)  // acquire_terms
  auto bad = good.acquire(lendpool::prefer(1));
#elif defined(GIVEN_RESET_THAT_MAY_THROW)        // reset_must_be_noexcept
  lendpool::pool_of bad{std::vector{1}, {}, [](int&) {}};
#elif defined(KEY_WITHOUT_HASH)                  // the key has no hash
  struct key {
    bool operator==(const key&) const = default;
  };
  auto bad = lendpool::make_keyed_pool<key>([](key) { return 1; });
#elif defined(KEYED_HASH_OF_ANOTHER_TYPE)        // hashes_the_key
  auto bad = lendpool::make_keyed_pool<int, std::hash<std::string>>(takes_an_int{});
#elif defined(KEYED_FAILOVER)                    // failover is not supported in a keyed pool
  auto bad = lendpool::make_keyed_pool<int>(lendpool::failover{std::vector{1}, takes_an_int{}});
#elif defined(KEYED_BIASED_STORAGE)              // biased_storage is not supported in a keyed pool
  auto bad = lendpool::make_keyed_pool<int>(takes_an_int{}, {}, {}, lendpool::always_valid{},
                                            lendpool::no_eviction{}, lendpool::biased_storage{});
#endif
}
