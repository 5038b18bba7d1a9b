#include <format>
#include <lendpool/print.hpp>

#include "support/catch.hpp"

TEST_CASE("statistics are formatted as they are printed") {
  lendpool::pool_stats pool;
  pool.size = 3;
  pool.max_size = 8;
  CHECK(std::format("{}", pool).starts_with("size 3 of 8: idle 0"));
  CHECK(std::format("{}", pool) == to_string(pool));

  lendpool::thread_pool_stats threads;
  threads.threads = 2;
  threads.max_threads = 4;
  CHECK(std::format("{}", threads).starts_with("threads 2 of 4"));
}

TEST_CASE("events are formatted on one line, and braces in them stay text") {
  const lendpool::acquire_error error = lendpool::failure("no {} route\nto host");
  const lendpool::event event{.kind = lendpool::event_kind::create_failed, .error = &error};
  CHECK(std::format("{}", event) == to_string(event));
  CHECK(std::format("{}", event).ends_with("create_failed: no {} route to host"));

  using stage = lendpool::failover_stage;
  CHECK(std::format("{}", lendpool::failover_event{stage::error, "db1", 2, &error}) ==
        "db1: failover error, failed attempts 2: no {} route to host");
  CHECK(std::format("{}", lendpool::failover_event{stage::end, "db2"}) == "db2: failover end");
}

TEST_CASE("errors are formatted as their messages") {
  CHECK(std::format("{}", lendpool::failure("refused")) == "refused");
  CHECK(std::format("{}", lendpool::options_error{"max_size", "is 0"}) ==
        "lendpool: max_size is 0");
  CHECK(std::format("{}", lendpool::fault{lendpool::failure("refused")}) == "refused");
  CHECK(std::format("{}", lendpool::fault{}).empty());

  const lendpool::task_error task{lendpool::task_errc::cancelled};
  CHECK(std::format("{}", task) == task.what());
  STATIC_REQUIRE(std::formattable<lendpool::settings_error, char>);
  STATIC_REQUIRE(!std::formattable<std::runtime_error, char>);
}

TEST_CASE("reasons and kinds are formatted as their names, with a string's width and precision") {
  CHECK(std::format("[{:>9}]", lendpool::errc::closed) == "[   closed]");
  CHECK(std::format("{:.6}", lendpool::event_kind::create_failed) == "create");
  CHECK(std::format("{}", lendpool::destroy_reason::broken) == "broken");
  CHECK(std::format("{}", lendpool::task_errc::cancelled) == "cancelled");
}
