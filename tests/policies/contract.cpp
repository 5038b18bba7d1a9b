// Each contract check passes a sound policy, and names the fault of a wrong one.
#include <sstream>

#include <lendpool/policy/failover.hpp>
#include <lendpool/testing/contract.hpp>
#include <lendpool/testing/script.hpp>

#include "support/catch.hpp"

namespace contract_tests {

using namespace std::chrono_literals;
using namespace lendpool::testing;

bool throw_boom(const lendpool::context& /*c*/) { throw std::runtime_error{"boom"}; }

TEST_CASE("check_factory runs every hook of a sound factory, and leaves no object behind") {
  const script backend;
  CHECK(check_factory(backend.factory()).text().empty());
  for (const hook h : {hook::create, hook::activate, hook::reset, hook::destroy}) {
    CHECK(backend.calls(h) > 1);
  }
  CHECK(backend.live() == 0);
  CHECK(backend.misuse().empty());
}

TEST_CASE("check_factory names the hook that throws") {
  const auto [h, name] = GENERATE(table<hook, std::string>({{hook::create, "create"},
                                                            {hook::activate, "activate"},
                                                            {hook::reset, "reset"},
                                                            {hook::destroy, "destroy"}}));
  const script backend;
  backend.always(h, throw_boom);
  const contract_report report = check_factory(backend.factory());
  CHECK_FALSE(report);
  CHECK(contains(report.text(), name + " threw: boom"));
}

TEST_CASE("check_factory finds a hook that fails only on reuse, and says so once") {
  const script backend;
  for (int i = 0; i < 5; ++i) backend.next(hook::reset, pass());
  backend.always(hook::reset, fail());
  CHECK(check_factory(backend.factory()).text() ==
        "on a sound object, reset rejected the object\n");
}

TEST_CASE("check_factory finds a factory that can make only one object") {
  const script backend;
  backend.next(hook::create, pass());
  backend.always(hook::create, fail());
  CHECK(contains(check_factory(backend.factory()).text(), "the script refused to create"));
}

TEST_CASE("check_factory finds one resource behind two objects, also through failover") {
  const auto cached = std::make_shared<int>();
  const auto check = [&](bool shares) {
    const auto create = [&](int n) { return shares ? cached : std::make_shared<int>(n); };
    return check_factory(lendpool::failover{std::vector{1}, create}).text();
  };
  CHECK(check(false).empty());
  CHECK(check(true) == "create returned the same pointer twice\n");
}

struct counters {
  enum { clears, refuses, forgets } on_reset = clears;

  int create() const { return 0; }
  bool reset(int& n) const {
    if (on_reset == clears) n = 0;
    return on_reset != refuses || n == 0;
  }
};

void raise_by_one(int& n) { ++n; }
bool is_zero(int& n) { return n == 0; }

TEST_CASE("check_reset passes a reset that cleans or refuses, and no other") {
  const auto check = [](counters factory, void (*soil)(int&)) {
    return check_reset(factory, soil, is_zero).text();
  };
  CHECK(check({counters::clears}, raise_by_one).empty());
  CHECK(check({counters::refuses}, raise_by_one).empty());
  CHECK(contains(check({counters::forgets}, raise_by_one), "reach the next"));
  CHECK(contains(check({counters::clears}, [](int&) {}), "shows nothing"));
  CHECK(contains(check_reset(counters{}, raise_by_one, [](int& n) { return n < 0; }).text(),
                 "a new object is not clean"));
}

TEST_CASE("check_validator wants sound objects passed and a spoiled one rejected") {
  const auto check = [](bool (*validator)(int&), counters factory = {counters::forgets}) {
    return check_validator(validator, factory, raise_by_one).text();
  };
  CHECK(check(is_zero).empty());
  CHECK(contains(check([](int&) { return true; }), "a spoiled object passed"));
  CHECK(contains(check([](int&) { return false; }), "check rejected the object"));
  CHECK(contains(check([](int& n) { return n++ == 0; }), "on a sound object, check rejected"));
  CHECK(contains(check(is_zero, {counters::refuses}), "the validator never saw it"));
}

struct eviction {
  bool (*rule)(const lendpool::usage&) = [](const lendpool::usage& u) { return u.idle > 1min; };
  lendpool::timed_eviction timers{};
  lendpool::duration sweep = 1s;

  bool evict(const lendpool::usage& used) const { return rule(used); }
  lendpool::timed_eviction limits() const { return timers; }
  lendpool::duration sweep_every() const { return sweep; }
};

TEST_CASE("check_eviction finds bad limits, a predicate that throws and one that keeps nothing") {
  const auto check = [](eviction e) { return check_eviction(e, counters{}).text(); };
  const auto throws_when_old = [](const lendpool::usage& u) {
    return u.age > 24h && throw_boom({});
  };
  CHECK(check({}).empty());
  CHECK(contains(check({.timers = {.max_uses = 0}}), "max_uses must be at least 1"));
  CHECK(contains(check({.sweep = 0s}), "sweep_every must be positive"));
  CHECK(check({.rule = throws_when_old}) == "evict threw: boom\n");
  CHECK(check({.rule = [](const lendpool::usage& u) { return u.idle < 1min; }}) ==
        "evict retires a new object\n");
}

struct stack {
  enum fault { none, take_keeps, remove_keeps, removes_the_top, reserve_clears, reserve_throws };
  fault flaw = none;
  std::vector<lendpool::idle_object> idle{};

  void reserve(std::size_t count) {
    if (flaw == reserve_throws) throw_boom({});
    if (flaw == reserve_clears) idle.clear();
    idle.reserve(count);
    room = count;
  }
  void put(lendpool::idle_object object) noexcept {
    // Drops what it was not told to expect, which shows if the check reserves too little.
    if (idle.size() < room || flaw != none) idle.push_back(object);
  }
  lendpool::idle_object take() noexcept {
    if (idle.empty()) return {};
    const lendpool::idle_object top = idle.back();
    if (flaw != take_keeps) idle.pop_back();
    return top;
  }
  void remove(lendpool::idle_object object) noexcept {
    if (flaw != remove_keeps) std::erase(idle, flaw == removes_the_top ? idle.back() : object);
  }

  std::size_t room = 0;
};

TEST_CASE("check_storage finds a storage that doubles or loses an object") {
  CHECK(check_storage(stack{}).text().empty());
  for (const auto flaw : {stack::take_keeps, stack::remove_keeps, stack::removes_the_top}) {
    CHECK(contains(check_storage(stack{flaw}).text(), "had been taken or removed"));
  }
  CHECK(contains(check_storage(stack{stack::reserve_clears}).text(), "never put"));
  CHECK(check_storage(stack{stack::reserve_throws}).text() == "reserve threw: boom\n");
}

TEST_CASE("check_gives_up finds a hook that ignores its deadline, or only its token") {
  const auto sleeps_on = [](const lendpool::context& c) {
    std::this_thread::sleep_until(c.deadline() + 50ms);
  };
  CHECK(contains(check_gives_up(sleeps_on, 10ms).text(), "past its deadline"));

  // Back at once from its near deadline, so that the result does not depend on the machine's load.
  const auto ignores_the_token = [first = true](const lendpool::context& c) mutable {
    if (!std::exchange(first, false)) std::this_thread::sleep_until(c.deadline());
  };
  CHECK(contains(check_gives_up(ignores_the_token, 500ms).text(), "ignores its stop token"));
}

TEST_CASE("a hook that is stuck is a breach") {
  // The checks themselves run on the real clock, where this would take the whole of hook_timeout.
  using lendpool::detail::contract_run;
  const manual_clock clock;
  const script backend;
  backend.next(hook::destroy, take(clock, 1min));
  const auto run = std::make_shared<contract_run>();
  lendpool::options settings = contract_run::settings(run, 1);
  settings.clock = clock;
  lendpool::pool objects{backend.factory(), settings};
  run->borrow(objects).discard();
  clock.advance(1min);
  CHECK(run->finish(objects).text() == "destroy overran its deadline\n");
}

TEST_CASE("a report lists each breach once, and prints one a line") {
  contract_report report;
  for (const char* breach : {"one", "two", "one"}) report.add(breach);
  CHECK(report.breaches() == std::vector<std::string>{"one", "two"});
  std::ostringstream out;
  out << report;
  CHECK(out.str() == "one\ntwo\n");
}

TEST_CASE("a script notices a hook on an object that is in another hook, or gone") {
  const script backend;
  const auto factory = backend.factory();
  scripted_object object = factory.create({}).value();
  backend.next(hook::reset,
               [&](const lendpool::context& c) { return factory.activate(object, c); });
  factory.reset(object, {});
  factory.destroy(object, {});
  factory.destroy(object, {});
  CHECK(backend.misuse() == "object 1 is in use; object 1 is gone; ");
  CHECK(backend.live() == 0);
}

}  // namespace contract_tests
