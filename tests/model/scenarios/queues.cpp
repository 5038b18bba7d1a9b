// The thread pool's queues and stations. Blocks and rings are so small that a few items outgrow
// them.
#include "rig.hpp"

#include <lendpool/thread_pool.hpp>

namespace model {
namespace {

using lendpool::detail::queue_end;

unsigned times_taken[8];

void expect_each_taken_once(unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    expect(std::exchange(times_taken[i], 0) == 1, "an item was lost, or taken twice");
  }
}

template <unsigned Items>
void shared_queue_keeps_order() {
  std::fill_n(times_taken, Items, 0);
  lendpool::detail::shared_queue<unsigned, 1> queue;
  const auto take_some = [&] {
    unsigned next = 0;
    for (unsigned item = 0, tries = 0; tries < Items - 1; ++tries) {
      expect(queue.size() <= Items, "the size is impossible");
      if (!queue.pop(item)) continue;
      expect(item >= std::exchange(next, item + 1), "items came out of order");
      ++times_taken[item];
    }
  };
  const auto push_all = [&] {
    for (unsigned item = 0; item < Items; ++item) queue.push(item);
  };
  if constexpr (Items > 3) {
    together(push_all, take_some, take_some);
  } else {
    together([] {}, push_all, take_some);
  }
  for (unsigned item = 0; queue.pop(item);) ++times_taken[item];
  expect_each_taken_once(Items);
}
const scenario queue_1{"shared queue: one takes what another pushes", 1000, 2,
                       shared_queue_keeps_order<3>};
const scenario queue_2{"shared queue: two take, and blocks are reused", 2000, 0,
                       shared_queue_keeps_order<6>};

void local_queue_is_robbed() {
  std::fill_n(times_taken, 3, 0);
  lendpool::detail::local_queue<unsigned, 1> queue;
  const auto take = [&](queue_end end) {
    unsigned item = 0;
    const bool found = queue.pop(end, item);
    if (found) ++times_taken[item];
    return found;
  };
  const auto owner = [&] {
    for (unsigned item = 0; item < 3; ++item) queue.push(item, [] {});
    while (take(queue_end::newest)) {
    }
  };
  const auto thief = [&] { take(queue_end::oldest); };
  together(owner, thief, thief);
  expect_each_taken_once(3);
}
const scenario queue_3{"local queue: it grows while two steal", 2000, 1, local_queue_is_robbed};

/// The argument of `search_party` by itself, with a third thread that contends for the queue's
/// lock.
void poster_or_searcher_sees_the_other() {
  lendpool::detail::shared_queue<unsigned, 1> queue;
  lendpool::detail::search_party searchers;
  queue.set_open(true);
  searchers.set_spare(true);
  searchers.join();
  bool summoned = false, seen = false;
  const auto searcher = [&] {
    searchers.leave();
    seen = queue.size() > 0;
  };
  const auto poster = [&] {
    queue.push_if_open(0, [&] { summoned = searchers.needs_searcher(); });
  };
  together([&] { queue.set_open(true); }, poster, searcher);
  expect(summoned || seen, "a wake-up was lost");
}
const scenario queue_4{"search party: a poster or the last searcher sees the other", 20000, 2,
                       poster_or_searcher_sees_the_other};

/// The same for a worker's own queue, while another station opens and closes beside it.
void station_is_found() {
  lendpool::detail::stations stations;
  std::mutex mutex;
  lendpool::detail::search_party searchers;
  searchers.set_spare(true);
  searchers.join();
  const auto open_new = [&]() -> lendpool::detail::station& {
    const std::lock_guard lock{mutex};
    stations.reserve(stations.count_ + 1);
    lendpool::detail::station& made = stations.occupy();
    stations.open(made);
    return made;
  };
  bool summoned = false, seen = false;
  const auto neighbour = [&, &own = open_new()] {
    for (const bool opens : {false, true, false}) {
      const std::lock_guard lock{mutex};
      opens ? stations.open(own) : stations.close(own);
    }
  };
  const auto poster = [&] {
    open_new().queue.push({}, [] {});
    summoned = searchers.needs_searcher();
  };
  const auto searcher = [&] {
    searchers.leave();
    seen = stations.queued() > 0;
  };
  together(neighbour, poster, searcher);
  expect(summoned || seen, "a wake-up was lost");
}
const scenario queue_5{"stations: a searcher finds a task while they open and close", 4000, 1,
                       station_is_found};

}  // namespace
}  // namespace model
