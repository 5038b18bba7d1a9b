// The C++ peers, each with its fastest settings: no expiry, no validation, and raw pointers.
#include <Poco/ObjectPool.h>
#include <apr_general.h>
#include <apr_reslist.h>
#include <concurrentqueue/blockingconcurrentqueue.h>
#include <tbb/concurrent_queue.h>

#include <condition_variable>
#include <mutex>

#include "workloads.hpp"

namespace bench {
namespace {

/// The user of a pool that keeps nothing for each thread.
template <class Pool>
struct plain_user {
  explicit plain_user(Pool& p) : pool(p) {}
  BENCH_ADAPTER object* acquire() { return pool.acquire(); }
  BENCH_ADAPTER void release(object* o) { pool.release(o); }
  Pool& pool;
};

class poco_pool {
 public:
  using user = plain_user<poco_pool>;
  explicit poco_pool(std::size_t size) : pool_(size, size) {}

  BENCH_ADAPTER object* acquire() {
    object* o = pool_.borrowObject(30'000);
    if (!o) throw std::runtime_error("Poco::ObjectPool timed out");
    return o;
  }
  BENCH_ADAPTER void release(object* o) { pool_.returnObject(o); }

 private:
  Poco::ObjectPool<object> pool_;
};

class reslist {
 public:
  using user = plain_user<reslist>;
  explicit reslist(std::size_t size) {
    const int most = static_cast<int>(size);
    require(apr_initialize());
    require(apr_pool_create(&memory_, nullptr));
    require(apr_reslist_create(&list_, 0, most, most, 0, create, destroy, nullptr, memory_));
  }
  reslist(const reslist&) = delete;
  ~reslist() {
    apr_pool_destroy(memory_);
    apr_terminate();
  }

  BENCH_ADAPTER object* acquire() {
    void* o = nullptr;
    require(apr_reslist_acquire(list_, &o));
    return static_cast<object*>(o);
  }
  BENCH_ADAPTER void release(object* o) { apr_reslist_release(list_, o); }

 private:
  static void require(apr_status_t status) {
    if (status != APR_SUCCESS) throw std::runtime_error("APR error " + std::to_string(status));
  }
  static apr_status_t create(void** made, void*, apr_pool_t*) {
    *made = new object;
    return APR_SUCCESS;
  }
  static apr_status_t destroy(void* made, void*, apr_pool_t*) {
    delete static_cast<object*>(made);
    return APR_SUCCESS;
  }

  apr_pool_t* memory_ = nullptr;
  apr_reslist_t* list_ = nullptr;
};

class mutex_list {
 public:
  using user = plain_user<mutex_list>;
  explicit mutex_list(std::size_t size) : objects_(size) {
    for (object& o : objects_) free_.push_back(&o);
  }

  BENCH_ADAPTER object* acquire() {
    std::unique_lock lock{mutex_};
    returned_.wait(lock, [&] { return !free_.empty(); });
    object* o = free_.back();
    free_.pop_back();
    return o;
  }
  BENCH_ADAPTER void release(object* o) {
    {
      const std::lock_guard lock{mutex_};
      free_.push_back(o);
    }
    returned_.notify_one();
  }

 private:
  alignas(64) std::mutex mutex_;
  std::vector<object*> free_;
  std::condition_variable returned_;
  std::vector<object> objects_;
};

class tbb_queue {
 public:
  using user = plain_user<tbb_queue>;
  explicit tbb_queue(std::size_t size) : objects_(size) {
    for (object& o : objects_) release(&o);
  }

  BENCH_ADAPTER object* acquire() {
    object* o = nullptr;
    free_.pop(o);
    return o;
  }
  BENCH_ADAPTER void release(object* o) { free_.push(o); }

 private:
  std::vector<object> objects_;
  tbb::concurrent_bounded_queue<object*> free_;
};

/// Tokens help on some rows and hurt on others, so both ways are entered.
template <bool Tokens>
class moodycamel_queue {
 public:
  class token_user {
   public:
    explicit token_user(moodycamel_queue& p) : free_(p.free_), puts_(free_), takes_(free_) {}
    BENCH_ADAPTER object* acquire() {
      object* o = nullptr;
      free_.wait_dequeue(takes_, o);
      return o;
    }
    BENCH_ADAPTER void release(object* o) { free_.enqueue(puts_, o); }

   private:
    moodycamel::BlockingConcurrentQueue<object*>& free_;
    moodycamel::ProducerToken puts_;
    moodycamel::ConsumerToken takes_;
  };
  using user = std::conditional_t<Tokens, token_user, plain_user<moodycamel_queue>>;

  explicit moodycamel_queue(std::size_t size) : objects_(size), free_(size) {
    user filler{*this};
    for (object& o : objects_) filler.release(&o);
  }

  BENCH_ADAPTER object* acquire() {
    object* o = nullptr;
    free_.wait_dequeue(o);
    return o;
  }
  BENCH_ADAPTER void release(object* o) { free_.enqueue(o); }

 private:
  std::vector<object> objects_;
  moodycamel::BlockingConcurrentQueue<object*> free_;
};

class one_word {
 public:
  using user = plain_user<one_word>;
  explicit one_word(std::size_t) {}

  BENCH_ADAPTER object* acquire() {
    swap(0, 1, std::memory_order_acquire);
    return &object_;
  }
  BENCH_ADAPTER void release(object*) { swap(1, 0, std::memory_order_release); }

 private:
  void swap(std::uint64_t from, std::uint64_t to, std::memory_order order) {
    if (!word_.compare_exchange_strong(from, to, order)) throw std::logic_error("word is shared");
  }

  std::atomic<std::uint64_t> word_{0};
  object object_;
};

}  // namespace

contender mutex_peer(const workload& w) { return enter<mutex_list>("mutex list", w); }
contender poco_peer(const workload& w) { return enter<poco_pool>("Poco::ObjectPool", w); }

std::vector<contender> cpp_peers(const workload& w) {
  return {mutex_peer(w),
          poco_peer(w),
          enter<reslist>("apr_reslist", w),
          enter<moodycamel_queue<false>>("moodycamel", w),
          enter<moodycamel_queue<true>>("moodycamel with tokens", w),
          enter<tbb_queue>("TBB", w)};
}

contender two_swaps(const workload& w) {
  return enter<one_word>("two compare-and-swaps", {.objects = 1, .length = w.length},
                         cycle<one_word>);
}

}  // namespace bench
