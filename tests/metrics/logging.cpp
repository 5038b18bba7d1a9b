#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <lendpool/log_observer.hpp>
#include <lendpool/print.hpp>

#include "scrape.hpp"

using lendpool::event_kind;
using lendpool::log_level;
using lendpool::log_observer;

namespace {

std::ptrdiff_t lines_in(const std::string& text) {
  return std::count(text.begin(), text.end(), '\n');
}

template <class Work>
std::string standard_error_of(Work work) {
  const servers::temp_folder folder;
  const std::string path = folder.write("stderr", "");
  const servers::descriptor file{servers::checked(::open(path.c_str(), O_WRONLY), "open")};
  const servers::descriptor saved{servers::checked(::dup(STDERR_FILENO), "dup")};
  ::dup2(file.get(), STDERR_FILENO);
  work();
  ::dup2(saved.get(), STDERR_FILENO);
  return servers::read_file(path);
}

}  // namespace

TEST_CASE("streamed statistics are one line") {
  number_pool pool{{}, threadless("p")};
  const auto loan = pool.acquire();
  lendpool::thread_pool tasks{{.max_threads = 2}};
  tasks.post([] {});
  tasks.shutdown();
  std::ostringstream out;
  out << pool.stats() << '\n' << tasks.stats() << '\n';
  CHECK(lines_in(out.str()) == 2);
  CHECK(contains(out.str(), "size 1 of 10: idle 0, leased 1"));
  CHECK(contains(out.str(), "queued 0 of unlimited, blocked 0; submitted 1, rejected 0"));
}

TEST_CASE("a log observer writes one line an event, from its level up") {
  const auto [level, lines] =
      GENERATE(std::pair{log_level::trace, 7}, std::pair{log_level::info, 3},
               std::pair{log_level::error, 1});
  std::ostringstream out;
  lendpool::options o = threadless("two\nlines");
  o.observer = std::make_shared<log_observer>(out, lendpool::log_options{.level = level});
  CHECK(o.observer->wants_loans() == (level == log_level::trace));
  {
    site_pool pool{{}, o};
    pool.acquire("good").release();
    CHECK_FALSE(pool.try_acquire_for("bad", 1min));
  }
  CHECK(lines_in(out.str()) == lines);
  CHECK(contains(out.str(), "error: lendpool \"two lines\": bad: create_failed"));
  std::istringstream written{out.str()};
  for (std::string line; std::getline(written, line);) {
    CHECK(line.find("two lines") == line.rfind("two lines"));
  }
}

TEST_CASE("a flood of one kind of event is limited, counted, and hides no other kind") {
  const manual_clock clock;
  std::vector<std::string> lines;
  log_observer log{[&](log_level, std::string_view line) { lines.emplace_back(line); },
                   {.lines_per_second = 3, .clock = clock}};
  for (int i = 0; i < 100; ++i) log.on_event({.kind = event_kind::acquire_failed});
  log.on_event({.kind = event_kind::leaked});
  CHECK(lines.size() == 4);
  clock.advance(1s);
  log.on_event({.kind = event_kind::acquire_failed});
  log.on_event({.kind = event_kind::acquire_failed});
  CHECK(contains(lines.at(4), "97 of this kind left out"));
  CHECK(lines.at(5) == "lendpool: acquire_failed");
}

TEST_CASE("a steady flood is written at the set rate, or whole if that is unlimited") {
  const auto [rate, expected] =
      GENERATE(table<std::size_t, int>({{1, 10}, {4, 43}, {lendpool::unlimited, 1000}}));
  const manual_clock clock;
  int lines = 0;
  log_observer log{[&](log_level, std::string_view) { ++lines; },
                   {.lines_per_second = rate, .clock = clock}};
  for (int i = 0; i < 1000; ++i) {
    log.on_event({.kind = event_kind::leaked});
    clock.advance(10ms);
  }
  CHECK(lines == expected);
}

TEST_CASE("each event has the level that the manual gives it") {
  for (const event_kind kind :
       {event_kind::endpoint_up, event_kind::invalidated, event_kind::reconfigured}) {
    CHECK(lendpool::level_of({.kind = kind}) == log_level::info);
  }
  CHECK(lendpool::level_of({.kind = event_kind::hook_failed}) == log_level::warning);
  CHECK(lendpool::level_of({.kind = event_kind::hook_stuck}) == log_level::error);
  const auto level_of_failure = [](lendpool::errc reason) {
    const lendpool::acquire_error error{reason};
    return lendpool::level_of({.kind = event_kind::acquire_failed, .error = &error});
  };
  CHECK(level_of_failure(lendpool::errc::cancelled) == log_level::debug);
  CHECK(level_of_failure(lendpool::errc::exhausted) == log_level::warning);
}

TEST_CASE("a sink may use the pool") {
  number_pool* watched = nullptr;
  int lines = 0;
  lendpool::options o = threadless("p");
  o.observer = std::make_shared<log_observer>([&](log_level, std::string_view) {
    if (++lines == 1) watched->resume();
  });
  number_pool pool{{}, o};
  watched = &pool;
  pool.suspend();
  CHECK(lines == 2);
}

TEST_CASE("a log observer refuses bad settings") {
  std::ostringstream out;
  CHECK_THROWS_AS(log_observer(log_observer::sink{}), lendpool::options_error);
  CHECK_THROWS_AS(log_observer(out, {.lines_per_second = 0}), lendpool::options_error);
}

TEST_CASE("with no observer, leaks reach standard error at a limited rate, histograms or not") {
  const manual_clock clock;
  number_pool pool{{}, {.name = "p", .max_size = 50, .leak_after = 1s, .clock = clock}};
  registry pools{{.histograms = GENERATE(false, true)}};
  pools.add(pool);
  std::vector<lendpool::lease<int>> loans;
  while (loans.size() < 50) loans.push_back(pool.acquire());
  const std::string written = standard_error_of([&] { clock.advance(2s); });
  CHECK(contains(written, "lendpool \"p\": leaked"));
  CHECK(lines_in(written) == 10);
  CHECK(scrape{pools}[R"(lendpool_leaks_total{pool="p"})"] == 50);
}
