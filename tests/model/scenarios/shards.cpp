// The thread caches: a shard set alone, and through a whole pool.
#include "rig.hpp"

#include "../../support/eager_bias.hpp"

namespace model {
namespace {

using lendpool::detail::shard_set;
using lendpool::detail::slot;
using lendpool::detail::slot_state;

/// Makes the calling thread use this shard, of as many as the set has.
void use_shard(unsigned index) { lendpool::detail::this_threads_shard = 64 + index; }

/// Does to a shard set what the core does under its lock. Whoever owns a slot writes to a plain
/// field of it, so two owners that nothing orders make a data race.
template <class Entry = lendpool::detail::shared_entry>
struct shard_owner {
  void lend_through_cache() {
    slot& s = *(slots[made++] = std::make_unique<slot>());
    s.state = slot_state::cached;
    shards.open_own_shard();
    if (!entry.push(shards, s)) ++came_back;
  }
  void close() {
    shards.close_all([this](slot& s) { ++s.idle_since, ++came_back; });
  }
  void steal() {
    if (slot* s = shards.steal(true)) ++s->idle_since, ++came_back;
  }
  /// Returns 1 if the slot would have had to go back under the lock.
  unsigned hit() {
    slot* s = entry.pop(shards);
    if (!s) return 0;
    expect(!s->in_cache.load(std::memory_order_relaxed), "a slot on loan counts as idle");
    ++s->idle_since;
    return entry.push(shards, *s) ? 0 : 1;
  }

  std::unique_ptr<slot> slots[4];
  unsigned made = 0;
  unsigned came_back = 0;
  shard_set shards;
  Entry entry;
};

template <class Entry, int Hits>
void shards_change_at_random() {
  shard_owner<Entry> owner;
  use_shard(0);
  owner.shards.grow_for(2);
  owner.lend_through_cache();
  owner.lend_through_cache();
  unsigned refused[2] = {};
  const auto pool_side = [&] {
    for (int step = 0; step < 2; ++step) {
      use_shard(choose(2));
      const unsigned what = choose(3);
      what == 0 ? owner.close() : what == 1 ? owner.steal() : owner.lend_through_cache();
    }
  };
  const auto borrower = [&](unsigned number) {
    return [&, number] {
      use_shard(choose(2));
      for (int step = 0; step < Hits; ++step) refused[number] += owner.hit();
    };
  };
  together(pool_side, borrower(0), borrower(1));
  owner.close();
  expect(owner.came_back + refused[0] + refused[1] == owner.made, "a slot was lost or doubled");
}
const scenario shards_1{"shards: hits race with opening, stealing and closing", 4000, 0,
                        shards_change_at_random<lendpool::detail::shared_entry, 2>};

void shards_grow_under_a_reader() {
  shard_owner owner;
  const unsigned before = 1 + choose(2);
  owner.shards.grow_for(before);
  const auto pool_side = [&] {
    use_shard(before);
    owner.shards.grow_for(std::size_t{2} * before);
    owner.lend_through_cache();
  };
  const auto borrower = [&] {
    // The second of these is just past the end of the old array.
    use_shard(choose(2) * before);
    owner.hit();
  };
  together([] {}, pool_side, borrower);
}
const scenario shards_2{"shards: the array is replaced under a reader", 2000, 2,
                        shards_grow_under_a_reader};

void rivals_take_a_cached_object() {
  const rig r{1};
  r.warm();
  together([&] { r.borrow(2); }, [&] { r.borrow(); }, [] {});
  r.expect_all_idle();
}
const scenario shards_3{"shards: a rival wants the object while its thread comes and goes", 2000, 1,
                        rivals_take_a_cached_object};

void close_races_with_hits() {
  const rig r{1};
  r.warm();
  const auto closer = [&] { expect(r->drain(never), "drain gave up"); };
  together([&] { r.borrow_unless_closed(2); }, closer, [&] { r.borrow_unless_closed(1); });
}
const scenario shards_4{"shards: close and a rival race with hits", 2000, 1, close_races_with_hits};

void lease_changes_thread() {
  const rig r{1};
  r.warm();
  auto holder = [loan = r->acquire()]() mutable {
    loan->use();
    loan.release();
  };
  together([&] { r.borrow(); }, std::move(holder), [&] { r.borrow(); });
  r.expect_all_idle();
}
const scenario shards_5{"shards: a cached lease is released on another thread", 2000, 1,
                        lease_changes_thread};

void lease_ends_otherwise() {
  const rig r{1};
  r.warm();
  const auto owner = [&] {
    lease loan = r->acquire();
    loan->use();
    choose(2) == 0 ? loan.discard() : loan.report_suspect();
    r.borrow();
  };
  together(
      owner, [&] { r.borrow(); }, [&] { r->invalidate_all(); });
  r.expect_all_idle();
}
const scenario shards_6{"shards: a cached lease is discarded or suspected during a recall", 1000, 0,
                        lease_ends_otherwise};

template <class Storage>
void thread_and_pool_end() {
  basic_rig<Storage> r{1};
  lendpool::detail::wakeup acquired;
  const auto owner = [&] {
    r.borrow(3);
    lease loan = r->acquire();
    if (choose(2) == 0) loan.release();
    acquired.send();
    if (loan) loan->use();
  };
  const auto destroyer = [&] {
    acquired.wait_until(lendpool::detail::forever);
    r.destroy_pool();
  };
  together([] {}, owner, destroyer);
}
const scenario shards_7{"shards: a return races with the pool's destructor", 2000, 2,
                        thread_and_pool_end<lendpool::affine_storage>};

void several_held_at_once() {
  const rig r{6};
  { const lease some[] = {r->acquire(), r->acquire(), r->acquire(), r->acquire()}; }
  const auto hoarder = [&] {
    const lease several[] = {r->acquire(), r->acquire(), r->acquire(), r->acquire()};
    for (const lease& each : several) each->use();
  };
  const auto borrower = [&] { r.borrow(3); };
  together(hoarder, borrower, borrower);
  r.expect_all_idle();
}
const scenario shards_8{"shards: batches move and the pool grows under hits", 500, 0,
                        several_held_at_once};

template <class Entry>
void idle_slot_is_never_overlooked() {
  shard_owner<Entry> owner;
  use_shard(0);
  owner.shards.grow_for(2);
  owner.lend_through_cache();
  owner.lend_through_cache();
  use_shard(1);
  owner.shards.open_own_shard();
  // The borrower has one slot at a time, so the other is in a shard throughout.
  const auto borrower = [&] {
    use_shard(0);
    for (int step = 0; step < 3; ++step) owner.hit();
  };
  const auto looker = [&] { expect(!owner.shards.is_empty(), "an idle slot was overlooked"); };
  together([] {}, borrower, looker);
  while (owner.shards.steal(false)) continue;
  expect(owner.shards.is_empty(), "empty shards that nobody uses were not seen to be empty");
  owner.close();
}
const scenario shards_9{"shards: a look for idle slots races with hits", 1000, 2,
                        idle_slot_is_never_overlooked<lendpool::detail::shared_entry>};

// Biased shards.

using biased_entry = eagerly_biased_storage<>::shard_entry;

const scenario biased_1{"biased: hits race with opening, stealing and closing", 3000, 0,
                        shards_change_at_random<biased_entry, 4>};

void keeper_is_revoked() {
  shard_owner<biased_entry> owner;
  owner.lend_through_cache();
  unsigned refused = 0;
  // The second hit begins to keep the shard.
  const auto keeper = [&] {
    for (int step = 0; step < 3; ++step) refused += owner.hit();
  };
  const auto revoker = [&] { owner.close(); };
  together([] {}, keeper, revoker);
  expect(owner.came_back + refused == 1, "a slot was lost or doubled");
}
const scenario biased_2{"biased: a recall races with a thread that keeps its shard", 2000, 2,
                        keeper_is_revoked};

void keeper_is_robbed() {
  shard_owner<biased_entry> owner;
  owner.lend_through_cache();
  expect(owner.hit() + owner.hit() + owner.hit() == 0, "an undisturbed hit was refused");
  expect(!owner.shards.pop(), "the thread does not keep its shard");
  unsigned refused = 0;
  together([&] { refused = owner.hit(); }, [&] { owner.steal(); }, [] {});
  owner.close();
  expect(owner.came_back + refused == 1, "a slot was lost or doubled");
}
const scenario biased_3{"biased: a steal races with a hit on a shard that is kept", 1000, 2,
                        keeper_is_robbed};

void keepers_share_a_pool() {
  const basic_rig<eagerly_biased_storage<>> r{1 + choose(2)};
  r.warm();
  together([&] { r.borrow(3); }, [&] { r.borrow(5); }, [&] { r.borrow(); });
  r.expect_all_idle();
}
const scenario biased_4{"biased: rivals want the objects of threads that keep shards", 500, 0,
                        keepers_share_a_pool};

const scenario biased_5{"biased: a return to a kept shard races with the pool's destructor", 1000,
                        0, thread_and_pool_end<eagerly_biased_storage<>>};

const scenario biased_6{"biased: a look for idle slots races with a thread that keeps its shard",
                        1000, 2, idle_slot_is_never_overlooked<biased_entry>};

}  // namespace
}  // namespace model
