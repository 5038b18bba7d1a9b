#include <pthread.h>
#include <unistd.h>
#include <array>
#include <cstdio>
#include <thread>

#include "fixtures.hpp"

using namespace fixtures;

namespace {

template <class Work>
std::string standard_error_of(Work work) {
  std::FILE* file = std::tmpfile();
  REQUIRE(file);
  const int saved = dup(STDERR_FILENO);
  dup2(fileno(file), STDERR_FILENO);
  work();
  dup2(saved, STDERR_FILENO);
  close(saved);
  std::string written(1000, '\0');
  std::fseek(file, 0, SEEK_SET);
  written.resize(std::fread(written.data(), 1, written.size(), file));
  std::fclose(file);
  return written;
}

thread_local int request_id = 0;

}  // namespace

TEST_CASE("the defaults follow the hardware, and give way to the limit that is set") {
  const std::size_t hardware = std::min(detail::allowed_cpus(), detail::cpu_quota());
  CHECK(hardware <= std::max(std::thread::hardware_concurrency(), 1U));
  const thread_pool_stats plain = thread_pool{}.stats();
  CHECK(plain.core_threads == hardware);
  CHECK(plain.max_threads == hardware);
  CHECK(plain.queue_capacity == unlimited);
  CHECK(plain.threads == 0);
  CHECK(thread_pool_options{}.keep_alive == 60s);
  CHECK(thread_pool{{.max_threads = 1}}.stats().core_threads == 1);
  CHECK(thread_pool{{.core_threads = hardware + 1}}.stats().max_threads == hardware + 1);
}

TEST_CASE("a bad setting is refused with its name") {
  const auto field_of = [](thread_pool_options o) -> std::string {
    try {
      const thread_pool pool{std::move(o)};
    } catch (const options_error& e) {
      return e.field();
    }
    return "accepted";
  };
  CHECK(field_of({.max_threads = 0}) == "max_threads");
  CHECK(field_of({.core_threads = 3, .max_threads = 2}) == "core_threads");
  CHECK(field_of({.core_threads = unlimited}) == "core_threads");
  CHECK(field_of({.keep_alive = -1s}) == "keep_alive");
  CHECK(field_of({.core_threads = 1, .max_threads = 2, .grow_when = grow_when::queue_full}) ==
        "max_threads");
  CHECK(field_of({.queue_capacity = 0, .when_full = when_full::discard_oldest}) == "when_full");
  CHECK(field_of({.when_full = static_cast<when_full>(9)}) == "when_full");
  CHECK(field_of({.core_threads = 0, .max_threads = unlimited, .queue_capacity = 0}) == "accepted");
  CHECK_THROWS_AS(thread_pool{}.resize(2, 1), options_error);
}

TEST_CASE("tasks may be move-only, large or over-aligned, but not empty") {
  thread_pool pool;
  struct alignas(16) wide {
    std::array<int, 100> numbers{1};
  };
  std::atomic<int> sum{0};
  pool.post([&sum, n = std::make_unique<int>(10)] { sum += *n; });
  pool.post([&sum, w = wide{}] { sum += w.numbers[0]; });
  CHECK(*pool.submit([n = std::make_unique<int>(3)]() mutable { return std::move(n); }).get() == 3);
  pool.wait_idle();
  CHECK(sum == 11);
  CHECK_THROWS_AS(pool.post(task{}), std::logic_error);
  void (*const null)() = nullptr;
  CHECK_THROWS_AS(pool.submit(null), std::logic_error);
  CHECK_THROWS_AS(lendpool::async(pool, null), std::logic_error);
}

TEST_CASE("tasks from outside start in the order of posting") {
  std::vector<int> order;
  rig r{{.max_threads = 1}};
  r.occupy(1);
  for (int i = 0; i < 1000; ++i) r.pool.post([&order, i] { order.push_back(i); });
  CHECK(r.settled().queued == 1000);
  r.gate.open();
  CHECK(order.size() == 1000);
  CHECK(std::is_sorted(order.begin(), order.end()));
}

TEST_CASE("a task's captures are destroyed before its future is ready") {
  const auto token = std::make_shared<int>();
  rig r{{.max_threads = 1}};
  r.occupy(1);
  auto owners = r.pool.submit([token] {}).then([&] { return token.use_count(); });
  r.gate.open();
  CHECK(owners.get() == 1);
}

TEST_CASE("a submitted task's exception goes to its future, and a posted one's to on_error") {
  std::string errors;
  thread_pool pool{{.max_threads = 1, .on_error = [&](const fault& e) { errors += e.message(); }}};
  CHECK_THROWS_AS(pool.submit([] { throw std::range_error{"a"}; }).get(), std::range_error);
  pool.post([] { throw std::runtime_error{"b"}; });
  pool.post([]() -> future<void> {
    co_await make_ready_future();
    throw std::runtime_error{"c"};
  });
  pool.wait_idle();
  CHECK(errors == "bc");
  CHECK(pool.stats().failed == 2);
}

TEST_CASE("an exception that no handler takes is written to standard error") {
  thread_pool_options o{.name = "mail-"};
  const bool handler_throws = GENERATE(false, true);
  if (handler_throws)
    o.on_error = [](const std::exception_ptr&) { throw std::runtime_error{"too"}; };
  const std::string written =
      standard_error_of([&] { thread_pool{o}.post([] { throw std::runtime_error{"no route"}; }); });
  CHECK(contains(written, "lendpool \"mail-\": a task failed: no route\n"));
  CHECK(contains(written, "on_error failed: too") == handler_throws);
}

TEST_CASE("a decorator carries the poster's context into the task") {
  thread_pool pool{{.max_threads = 1, .decorator = [](task work) -> task {
                      return [id = request_id, work = std::move(work)]() mutable {
                        const int before = std::exchange(request_id, id);
                        work();
                        request_id = before;
                      };
                    }}};
  int posted = 0;
  request_id = 7;
  pool.post([&] { posted = request_id; });
  request_id = 8;
  const auto nested = [&] {
    request_id = 9;
    auto child = pool.submit([] { return request_id; });
    request_id = 0;
    return child.get();
  };
  CHECK(pool.submit([] { return request_id; }).get() == 8);
  CHECK(pool.submit(nested).get() == 9);
  CHECK(posted == 7);
}

TEST_CASE("a decorator that throws or skips the task leaves no future hanging") {
  thread_pool throwing{{.decorator = [](task) -> task { throw std::range_error{"no"}; }}};
  CHECK_THROWS_AS(throwing.submit([] {}), std::range_error);
  thread_pool skipping{{.decorator = [](task work) -> task { return [w = std::move(work)] {}; }}};
  CHECK(reason_of(skipping.submit([] {}).try_get().error()) == "abandoned");
}

TEST_CASE("a refused task that its decorator kept is not counted again by a waiter") {
  const testing::manual_clock clock;
  task kept;
  bool keeps = false;
  const auto decorator = [&](task work) -> task {
    if (!keeps) return work;
    kept = std::move(work);
    return [] {};
  };
  thread_pool pool{{.max_threads = 1, .queue_capacity = 0, .decorator = decorator, .clock = clock}};
  promise<future<void>> handed;
  auto waited = pool.submit([refused = handed.get_future()]() mutable { refused.get().get(); });
  keeps = true;
  handed.set_value(pool.try_submit([] {}));
  clock.settle();
  kept();
  clock.settle();
  CHECK(waited.ready());
  CHECK(pool.stats().failed == 0);
  CHECK(pool.stats().queued == 0);
}

TEST_CASE("each thread runs its hooks once, and outlives their failure") {
  std::string seen;
  {
    const auto hook = [&](const char* name) {
      return [&seen, name] { throw std::runtime_error{(seen += name, "!")}; };
    };
    thread_pool pool{{.max_threads = 1,
                      .on_thread_start = hook("start"),
                      .on_thread_stop = hook("stop"),
                      .on_error = [&](const fault& e) { seen += e.message(); }}};
    pool.post([&] { seen += "1"; });
    pool.post([&] { seen += "2"; });
  }
  CHECK(seen == "start!12stop!");
}

#if LENDPOOL_LINUX
TEST_CASE("threads are named by the prefix and a number that is never cut off") {
  const auto name_in = [](const char* prefix) {
    const auto own_name = [] {
      char name[16] = {};
      pthread_getname_np(pthread_self(), name, sizeof name);
      return std::string{name};
    };
    return thread_pool{{.name = prefix}}.submit(own_name).get();
  };
  CHECK(name_in("mail-") == "mail-1");
  CHECK(name_in("") == "lendpool-1");
  CHECK(name_in("%s-a-very-long-prefix-") == "%s-a-very-long1");
  CHECK(name_in("thirteen-byte\xC3\xA9") == "thirteen-byte1");
}
#endif

TEST_CASE("a task that keeps posting itself starves no other") {
  std::atomic<int> others{0};
  thread_pool pool{{.max_threads = 1}};
  std::function<void()> again = [&] {
    if (others < 2) pool.post(again);
  };
  pool.post([&] {
    pool.post([&] { ++others; });
    pool.post(again);
  });
  pool.post([&] { ++others; });
  pool.wait_idle();
  CHECK(others == 2);
}

TEST_CASE("async turns a function into one that runs on an executor") {
  thread_pool pool;
  const auto join = lendpool::async(pool, [](const std::string& a, std::unique_ptr<int> n) {
    return std::pair{a + std::to_string(*n), std::this_thread::get_id()};
  });
  const auto [joined, thread] = join("n", std::make_unique<int>(1)).get();
  CHECK(joined == "n1");
  CHECK(thread != std::this_thread::get_id());
  pool.shutdown();
  CHECK(reason_of(join("n", nullptr)) == "closed");

  manual_executor later;
  std::string word = "before";
  auto copy = lendpool::async(later, [](const std::string& s) { return s; })(word);
  word = "after";
  later.run_all();
  CHECK(copy.get() == "before");
}
