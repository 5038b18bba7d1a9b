// A pool over two PostgreSQL servers lives through a crash, a fail-back and a new password.
#include <iostream>
#include <lendpool/policy/failover.hpp>
#include <lendpool/retry.hpp>
#include <mutex>

#include "policies.hpp"
#include "servers/eventually.hpp"
#include "servers/postgres.hpp"

namespace {

// The callback runs on the pool's threads.
void say(const std::string& line) {
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  std::cout << line << std::endl;
}

lendpool::failover_action on_failover(const lendpool::failover_event& e) {
  const std::string name{e.endpoint};
  switch (e.stage) {
    case lendpool::failover_stage::begin: say("  callback: leaving " + name); break;
    case lendpool::failover_stage::error: say("  callback: no luck on " + name); break;
    case lendpool::failover_stage::end: say("  callback: connected to " + name); break;
    case lendpool::failover_stage::abort: say("  callback: gave up"); break;
  }
  return e.failed_attempts < 20 ? lendpool::failover_action::retry
                                : lendpool::failover_action::abort;
}

// Two throwaway clusters stand in for your servers.
struct local_servers {
  servers::postgres primary;
  servers::postgres spare;

  local_servers() {
    primary.sql("CREATE VIEW whoami AS SELECT 'primary'; GRANT SELECT ON whoami TO app");
    spare.sql("CREATE VIEW whoami AS SELECT 'spare'; GRANT SELECT ON whoami TO app");
  }
};

void tour() {
  local_servers local;
  const auto password = std::make_shared<pg::secret>(servers::postgres::password);
  const std::vector<pg::server> hosts{{"primary", local.primary.address()},
                                      {"spare", local.spare.address()}};
  lendpool::pool db{
      lendpool::failover{hosts, pg::connections{password}, {.on_failover = on_failover}},
      pg::with_room_for_silence({.name = "app", .max_size = 4}), pg::writable{}};

  // A read is safe to repeat, so it may be run again on another connection.
  const auto read = [&](const char* query) {
    return lendpool::retry(db, pg::on_lost_connection(),
                           [&](pg::connection& c) { return c.run(query); });
  };
  // A server that is slow to answer is left for a while, so this may have to ask more than once.
  const auto show_session = [&](const std::string& server) {
    std::string session;
    const bool served = servers::eventually([&] {
      session = read("SELECT w || ', session ' || pg_backend_pid() FROM whoami AS t (w)");
      return session.starts_with(server);
    });
    if (!served) throw std::runtime_error("the pool has not moved to the " + server);
    say("  served by " + session);
  };

  say("Both servers are up.");
  show_session("primary");

  say("The primary crashes.");
  local.primary.kill();
  show_session("spare");

  say("The primary comes back, and the pool moves to it by itself.");
  local.primary.start();
  show_session("primary");

  say("The password changes, and every connection is replaced.");
  local.primary.sql("ALTER ROLE app PASSWORD 'rotated'");
  local.spare.sql("ALTER ROLE app PASSWORD 'rotated'");
  password->set("rotated");
  db.invalidate_all();
  show_session("primary");
}

}  // namespace

int main() {
  try {
    tour();
  } catch (const std::exception& e) {
    std::cerr << e.what() << '\n';
    return 1;
  }
}
