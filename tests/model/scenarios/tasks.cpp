// Posting, parking and ending, through a whole thread pool. Scenarios wait for a task by a signal
// of its own, because `wait_idle` or a shutdown could make up for a lost wake-up.
#include "rig.hpp"

#include <lendpool/thread_pool.hpp>

namespace model {
namespace {

using lendpool::thread_pool;

/// A task's effect. It is plain, so reading it without waiting properly is a data race.
class tracked_task {
 public:
  void run() {
    expect(++runs_ == 1, "a task ran twice");
    done_.send();
  }
  auto task() {
    return [this] { run(); };
  }
  void await() {
    done_.wait_until(lendpool::detail::forever);
    expect(ran(), "a task did not run");
  }
  bool ran() const { return runs_ == 1; }

 private:
  int runs_ = 0;
  lendpool::detail::wakeup done_;
};

void post_races_with_parking() {
  tracked_task tracked[2];
  thread_pool tasks{{.core_threads = 1, .max_threads = 1}};
  const auto poster = [&] {
    for (tracked_task& each : tracked) {
      tasks.post(each.task());
      each.await();
    }
  };
  together([] {}, poster);
}
const scenario tasks_1{"tasks: a post races with the only worker's parking", 2000, 1,
                       post_races_with_parking};

void tasks_need_each_other() {
  tracked_task warm, first, second;
  thread_pool tasks{{.core_threads = 2, .max_threads = 2, .prestart = choose(2) == 0}};
  tasks.post(warm.task());
  if (choose(2) == 0) warm.await();
  const bool from_worker = choose(2) == 0;
  tasks.post([&] {
    if (from_worker) tasks.post(second.task());
    second.await();
    first.run();
  });
  if (!from_worker) tasks.post(second.task());
  first.await();
  tasks.wait_idle();
}
const scenario tasks_2{"tasks: one that waits for another gets a second worker", 2000, 0,
                       tasks_need_each_other};

void three_need_each_other() {
  tracked_task first, second, third;
  thread_pool tasks{{.core_threads = 3, .max_threads = 3}};
  const auto outer = [&] {
    third.await();
    first.run();
  };
  const auto inner = [&] {
    tasks.post([&] {
      second.run();
      third.run();
    });
    first.await();
  };
  together([&] { tasks.post(outer); }, [&] { tasks.post(inner); });
  second.await();
  tasks.wait_idle();
}
const scenario tasks_3{"tasks: two posters and a worker need three workers", 1000, 0,
                       three_need_each_other};

void post_races_with_retiring() {
  tracked_task tracked[3];
  thread_pool tasks{{.core_threads = 0, .max_threads = 1 + choose(2)}};
  for (tracked_task& each : tracked) {
    tasks.post(each.task());
    each.await();
  }
}
const scenario tasks_4{"tasks: a post races with the last worker's retiring", 1000, 0,
                       post_races_with_retiring};

void idle_means_done() {
  tracked_task parent, children[2];
  thread_pool tasks{{.core_threads = 2, .max_threads = 2}};
  tasks.post([&] {
    for (tracked_task& each : children) tasks.post(each.task());
    parent.run();
  });
  const auto watcher = [&] {
    const lendpool::thread_pool_stats seen = tasks.stats();
    expect(seen.completed <= seen.submitted && seen.queued <= 3, "the counts are impossible");
  };
  const auto waiter = [&] {
    tasks.wait_idle();
    expect(parent.ran() && children[0].ran() && children[1].ran(), "wait_idle returned early");
    expect(tasks.stats().completed == 3, "a task was not counted");
  };
  together(waiter, watcher, watcher);
}
const scenario tasks_5{"tasks: wait_idle waits for tasks that tasks post", 1000, 0,
                       idle_means_done};

/// The second waiter only reads `spinning_workers`, so that load alone orders it after the task.
void idleness_publishes_effects() {
  bool ran = false;
  thread_pool tasks{{.core_threads = 1, .max_threads = 1}};
  tasks.post([&] { ran = true; });
  const auto waiter = [&] {
    tasks.wait_idle();
    expect(ran, "wait_idle returned early");
  };
  together(waiter, waiter);
}
const scenario tasks_6{"tasks: two calls of wait_idle race with the end of a task", 3000, 1,
                       idleness_publishes_effects};

void shutdown_races_with_posts() {
  tracked_task tracked[2];
  bool accepted[2] = {};
  thread_pool tasks{{.core_threads = 2, .max_threads = 2}};
  const auto poster = [&](int i) {
    return [&, i] { accepted[i] = tasks.try_post(tracked[i].task()).has_value(); };
  };
  together([&] { expect(tasks.shutdown(), "shutdown gave up"); }, poster(0), poster(1));
  for (int i : {0, 1}) expect(tracked[i].ran() == accepted[i], "an accepted task was lost");
}
const scenario tasks_7{"tasks: a draining shutdown runs exactly those accepted", 1000, 0,
                       shutdown_races_with_posts};

void cancel_races_with_workers() {
  tracked_task tracked[2];
  thread_pool tasks{{.core_threads = 2, .max_threads = 2}};
  lendpool::future<void> results[] = {tasks.submit(tracked[0].task()),
                                      tasks.submit(tracked[1].task())};
  expect(tasks.shutdown(lendpool::shutdown_mode::cancel), "shutdown gave up");
  for (int i : {0, 1}) {
    expect(results[i].try_get().has_value() == tracked[i].ran(), "a future's outcome is wrong");
  }
}
const scenario tasks_8{"tasks: each either runs or is cancelled", 1000, 0,
                       cancel_races_with_workers};

void waiter_races_with_thief() {
  tracked_task inner;
  thread_pool tasks{{.core_threads = 2, .max_threads = 2}};
  tasks.submit([&] { tasks.submit(inner.task()).get(); }).get();
  expect(inner.ran(), "a future was ready before its task ran");
}
const scenario tasks_9{"tasks: a worker that waits for one races with a thief", 1000, 0,
                       waiter_races_with_thief};

void full_queue_blocks() {
  tracked_task tracked[3];
  thread_pool tasks{{.core_threads = 1,
                     .max_threads = 1 + choose(2),
                     .queue_capacity = choose(2),
                     .keep_alive = never,
                     .when_full = lendpool::when_full::block}};
  const auto poster = [&](int i) { return [&, i] { tasks.post(tracked[i].task()); }; };
  together(poster(0), poster(1), poster(2));
  for (tracked_task& each : tracked) each.await();
}
const scenario tasks_10{"tasks: posters that wait for room all get it", 1000, 0, full_queue_blocks};

void shrink_hands_tasks_over() {
  tracked_task children[2];
  thread_pool tasks{{.core_threads = 2, .max_threads = 2, .prestart = true}};
  tasks.post([&] {
    for (tracked_task& each : children) tasks.post(each.task());
  });
  tasks.resize(1, 1);
  for (tracked_task& each : children) each.await();
}
const scenario tasks_11{"tasks: a worker that must leave hands its own over", 1000, 0,
                        shrink_hands_tasks_over};

void leaves_after_theft() {
  tracked_task child;
  thread_pool tasks{{.core_threads = 2, .max_threads = 2, .prestart = true}};
  tasks.post([&] {
    tasks.post(child.task());
    tasks.resize(1, 1);
  });
  tasks.wait_idle();
  expect(child.ran(), "wait_idle returned early");
}
const scenario tasks_12{"tasks: a worker that leaves just after a steal does not report idleness",
                        2000, 0, leaves_after_theft};

void task_destroys_its_pool() {
  tracked_task last;
  auto* tasks = new thread_pool{{.core_threads = 2, .max_threads = 2, .prestart = true}};
  tasks->post([&] {
    delete tasks;
    last.run();
  });
  last.await();
}
const scenario tasks_13{"tasks: one destroys its pool before its post has returned", 1000, 0,
                        task_destroys_its_pool};

void meter_joins_running_pool() {
  struct meter final : lendpool::detail::tasks::task_meter {
    lendpool::task timed(lendpool::task work) override {
      expect(built, "a meter was used before it was built");
      return work;
    }
    void on_pool_destroyed() noexcept override {}
    bool built = true;
  };
  thread_pool tasks{{.core_threads = 1, .max_threads = 1}};
  const auto attach = [&] {
    metrics_source_of(tasks).attach(std::make_shared<meter>());
    metrics_source_of(tasks).set_metering(true);
  };
  const auto post = [&] { tasks.post([] {}); };
  const auto submit = [&] { tasks.submit([] {}).get(); };
  together(attach, post, submit);
}
const scenario tasks_14{"tasks: a meter is added during posts", 500, 0, meter_joins_running_pool};

}  // namespace
}  // namespace model
