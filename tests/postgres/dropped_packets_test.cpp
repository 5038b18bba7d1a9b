// A host that goes silent under a busy pool, with the example's own policies and the real clock.
#include <iostream>
#include <lendpool/policy/failover.hpp>
#include <optional>

#include "rig.hpp"
#include "servers/packet_filter.hpp"

namespace {

// Before main, and so before any thread. Every test of this program then runs in the namespace.
const bool has_private_network = servers::enter_private_network();

/// Drops the packets of a host. Where that is not possible, its proxy stops passing them on.
class blackout {
 public:
  explicit blackout(host& h) : host_(h) {
    if (has_private_network && servers::can_drop_packets()) {
      dropped_.emplace(h.network.port());
      return;
    }
    std::cerr << "\n*** NO PACKETS ARE DROPPED: this user may not make a network namespace, or "
                 "nftables is missing.\n*** A silent proxy stands in, which cannot show that hung "
                 "borrowers get an error.\n\n";
    h.network.go_silent();
  }
  blackout(const blackout&) = delete;
  blackout& operator=(const blackout&) = delete;
  ~blackout() {
    dropped_.reset();
    host_.network.refuse();
  }

  bool drops_packets() const { return dropped_.has_value(); }

 private:
  host& host_;
  std::optional<servers::dropped_packets> dropped_;
};

/// The example's limit on a dead peer is too long for a test, and an address overrides it.
pg::server impatient(const host& h, const char* name) {
  return {name,
          h.named(name).address + " tcp_user_timeout=4000 keepalives_idle=1 keepalives_interval=1"};
}

}  // namespace

TEST_CASE("a busy pool leaves a host whose packets are dropped, and its borrowers get errors") {
  host first;
  const host second;
  const std::vector<pg::server> hosts{impatient(first, "first"), impatient(second, "second")};
  const bool marks_down = GENERATE(false, true);
  CAPTURE(marks_down);
  const lendpool::options settings{.max_size = 4, .probe_after = lendpool::never};
  lendpool::pool pool{lendpool::failover{hosts, with_password()},
                      marks_down ? settings : pg::with_room_for_silence(settings), pg::writable{}};
  // On a busy machine a connect can be overdue, and the pool then takes a while to come back.
  std::vector<lendpool::lease<pg::connection>> held;
  const auto port_of = [](const auto& c) { return std::stoi(c->run("SHOW port")); };
  REQUIRE(eventually([&] {
    if (auto c = pool.acquire(); port_of(c) == first.server.port()) held.push_back(std::move(c));
    return held.size() == 4;
  }));

  std::atomic<int> errors{0};
  std::vector<std::jthread> borrowers;
  const blackout silence{first};
  borrowers.reserve(held.size());
  for (auto& c : held) {
    borrowers.emplace_back([&errors, &c] {
      try {
        c->run("SELECT 1");
      } catch (const pg::connection_error&) {
        ++errors;
      }
    });
  }
  if (marks_down) pool.endpoints().mark_down(hosts[0]);

  // No lease has ended, so all four places were still taken.
  CHECK(port_of(pool.acquire()) == second.server.port());
  if (silence.drops_packets()) CHECK(eventually([&] { return errors == 4; }));
}

TEST_CASE("a query that outlasts the limit on a dead peer is left alone") {
  const host h;
  pg::connection c{h.named("").address + " tcp_user_timeout=500 keepalives_idle=1",
                   servers::postgres::password, 10s};
  CHECK(c.run("SELECT 1 FROM pg_sleep(1.5)") == "1");
}

TEST_CASE("the example's probe ends at its deadline on a silent host") {
  host h;
  pg::connection c{h.named("").address, servers::postgres::password, 10s};
  const blackout silence{h};
  CHECK_FALSE(pg::writable{}.probe(c, lendpool::context{real_clock::now() + 50ms}));
  CHECK_FALSE(c.open());
}
