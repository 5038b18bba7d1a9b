// The thread pool's queues. Blocks and rings are so small that a few items outgrow them.
#include "rig.hpp"

#include <lendpool/thread_pool.hpp>

namespace model {
namespace {

using lendpool::detail::tasks::local_queue;
using lendpool::detail::tasks::queue_end;
using lendpool::detail::tasks::shared_queue;
using lendpool::detail::tasks::spinning_workers;
using lendpool::detail::tasks::worker_queue;
using lendpool::detail::tasks::worker_queues;

unsigned times_taken[8];

void expect_each_taken_once(unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    expect(std::exchange(times_taken[i], 0) == 1, "an item was lost, or taken twice");
  }
}

template <unsigned Items>
void shared_queue_keeps_order() {
  std::fill_n(times_taken, Items, 0);
  shared_queue<unsigned, 1> queue;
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

void local_queue_is_stolen_from() {
  std::fill_n(times_taken, 3, 0);
  local_queue<unsigned, 1> queue;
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
const scenario queue_3{"local queue: it grows while two steal", 2000, 1,
                       local_queue_is_stolen_from};

/// The protocol of `spinning_workers` alone. A third thread contends for the queue's lock.
void poster_or_spinner_sees_the_other() {
  shared_queue<unsigned, 1> queue;
  spinning_workers spinning;
  queue.set_open(true);
  spinning.set_can_wake(true);
  spinning.add();
  bool woke = false, seen = false;
  const auto spinner = [&] {
    spinning.remove();
    seen = queue.size() > 0;
  };
  const auto poster = [&] { queue.push_if_open(0, [&] { woke = spinning.needs_wake(); }); };
  together([&] { queue.set_open(true); }, poster, spinner);
  expect(woke || seen, "a wake-up was lost");
}
const scenario queue_4{"spinning workers: a poster or the last spinner sees the other", 20000, 2,
                       poster_or_spinner_sees_the_other};

/// The same for a worker's own queue, while another queue joins and leaves the list.
void worker_queue_is_found() {
  worker_queues queues;
  std::mutex mutex;
  spinning_workers spinning;
  spinning.set_can_wake(true);
  spinning.add();
  const auto list_new_queue = [&]() -> worker_queue& {
    const std::lock_guard lock{mutex};
    queues.reserve(queues.count_ + 1);
    worker_queue& made = queues.acquire();
    queues.enlist(made);
    return made;
  };
  bool woke = false, seen = false;
  const auto neighbour = [&, &own = list_new_queue()] {
    for (const bool lists : {false, true, false}) {
      const std::lock_guard lock{mutex};
      lists ? queues.enlist(own) : queues.unlist(own);
    }
  };
  const auto poster = [&] {
    list_new_queue().entries.push({}, [] {});
    woke = spinning.needs_wake();
  };
  const auto spinner = [&] {
    spinning.remove();
    seen = queues.size() > 0;
  };
  together(neighbour, poster, spinner);
  expect(woke || seen, "a wake-up was lost");
}
const scenario queue_5{"worker queues: a spinner finds a task while the list changes", 4000, 1,
                       worker_queue_is_found};

}  // namespace
}  // namespace model
