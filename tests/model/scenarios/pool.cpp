// Hits, returns, recalls and close, through a whole pool. A lost wake-up is a deadlock.
#include "rig.hpp"

#include <lendpool/keyed_pool.hpp>

namespace model {
namespace {

void two_share_one() {
  const rig r{1};
  r.warm();
  together([] {}, [&] { r.borrow(2); }, [&] { r.borrow(2); });
  r.expect_all_idle();
}
const scenario pool_1{"pool: two borrowers share one object", 2000, 1, two_share_one};

void three_share_two() {
  const rig r{2, rig::usual};
  const auto borrower = [&] { r.borrow(3); };
  together(borrower, borrower, borrower);
  r.expect_all_idle();
}
const scenario pool_2{"pool: three borrowers share two objects, with workers and timers", 1000, 0,
                      three_share_two};

void waiter_gives_up() {
  const rig r{1};
  r.warm();
  const auto impatient = [&] {
    if (auto loan = r->try_acquire_for(std::chrono::milliseconds{2})) (*loan)->use();
  };
  together([&] { r.borrow(2); }, impatient, [&] { r.borrow(); });
  r.expect_all_idle();
}
const scenario pool_3{"pool: a waiter that times out passes its turn on", 2000, 0, waiter_gives_up};

void close_during_loans() {
  const rig r{1};
  r.warm();
  const auto closer = [&] {
    expect(r->drain(never), "drain gave up");
    expect(objects.destroyed == objects.made, "drain left an object");
    expect(!r->try_acquire(), "a closed pool lent an object");
  };
  together([] {}, closer, [&] { r.borrow_unless_closed(2); });
}
const scenario pool_4{"pool: close races with claims and releases", 2000, 1, close_during_loans};

void leases_outlive_pool() {
  rig r{2};
  { const lease both[] = {r->acquire(), r->acquire()}; }
  const auto holder = [&] {
    return [loan = r->acquire()]() mutable {
      loan->use();
      loan.release();
    };
  };
  together([&] { r.destroy_pool(); }, holder(), holder());
}
const scenario pool_5{"pool: leases outlive their pool", 2000, 1, leases_outlive_pool};

void invalidate_during_loans() {
  const rig r{1};
  r.warm();
  const auto invalidator = [&] {
    r->invalidate_all();
    expect(r->acquire()->number > 0, "an invalidated object was lent");
  };
  together([] {}, invalidator, [&] { r.borrow(2); });
  r.expect_all_idle();
}
const scenario pool_6{"pool: an invalidated object is not lent again", 1000, 1,
                      invalidate_during_loans};

void slot_changes_key() {
  struct keyed_object : object {
    explicit keyed_object(int k) : key(k) {}
    int key;
  };
  objects = {1, 0, 0};
  lendpool::detail::threads_numbered = 0;
  auto keyed = lendpool::make_keyed_pool<int>(
      [](const int& key) { return keyed_object{key}; },
      {.max_size = 1, .acquire_timeout = never, .threading = lendpool::threading::none});
  const auto borrower = [&](int key) {
    return [&, key] {
      for (int loans = 0; loans < 3; ++loans) {
        const auto loan = keyed.acquire(key);
        expect(loan->key == key, "an object was lent under another key");
        loan->use();
      }
    };
  };
  together(borrower(1), borrower(1), borrower(2));
}
const scenario pool_7{"pool: a slot passes between keys under hits", 1000, 0, slot_changes_key};

}  // namespace
}  // namespace model
