// Servers that die, restart and go silent.
#include <dlfcn.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <filesystem>

#include "databases.hpp"
#include "servers/eventually.hpp"

using lendpool::destroy_reason;

TEST_CASE("a lost connection is reported broken, and the others are probed") {
  FOR_EACH_SERVER;
  odbc::data_source source{db.address(), {.max_size = 2, .probe_after = lendpool::never}};
  auto c = source.acquire();
  const std::int64_t idle = db.session_of(source.acquire());
  db.end_session(idle);
  db.end_session(db.session_of(c));

  CHECK(error_of([&] { return c->execute("SELECT 1"); }).connection_lost());
  CHECK(c->broken());
  CHECK(STATE_OF(c->execute("SELECT 1")) == "08003");
  c.release();
  const auto first = source.acquire(), second = source.acquire();
  CHECK(first->query_value<int>("SELECT 1") + second->query_value<int>("SELECT 1") == 2);
  CHECK(source.stats().destroyed_for(destroy_reason::broken) == 1);
}

TEST_CASE("a connection that died under other ODBC code is not lent again") {
  FOR_EACH_SERVER;
  odbc::data_source source{db.address(), {.max_size = 1, .probe_after = lendpool::never}};
  {
    const auto c = source.acquire();
    db.end_session(db.session_of(c));
    CHECK(!run_natively(c->native_handle(), "SELECT 1"));
  }
  CHECK(source.acquire()->query_value<int>("SELECT 1") == 1);
}

TEST_CASE("an ordinary error keeps the connection") {
  FOR_EACH_DATABASE;
  odbc::data_source source{db.address(), {.max_size = 1}};
  CHECK(!error_of([&] { return source.acquire()->execute("SELECT nonsense"); }).connection_lost());
  CHECK(source.acquire()->query_value<int>("SELECT 1") == 1);
  CHECK(source.stats().created == 1);
}

TEST_CASE("a commit on a dead connection throws") {
  FOR_EACH_SERVER;
  const std::string found_by = GENERATE("the commit", "a statement", "other code");
  const bool autocommit = GENERATE(true, false);
  CAPTURE(found_by, autocommit);
  table t{db};
  odbc::data_source source{db.address(), {}, {.autocommit = autocommit}};
  const auto c = source.acquire();
  auto transaction = c->begin();
  c->execute(t.insert(), 1);
  db.end_session(db.session_of(c));
  if (found_by == "a statement") CHECK_THROWS_AS(c->execute(t.insert(), 2), odbc::sql_error);
  if (found_by == "other code") CHECK(!run_natively(c->native_handle(), "SELECT 1"));
  CHECK(error_of([&] { transaction.commit(); }).connection_lost());
  CHECK(t.ids().empty());
}

TEST_CASE("after a restart, no probed borrower gets a dead connection") {
  FOR_EACH_SERVER;
  odbc::data_source source{db.address(), {.max_size = 3, .min_idle = 3, .probe_after = 0s}};
  source.pool().warm_up(30s);
  db == postgresql ? postgres_server().restart() : mariadb_server().restart();
  std::vector<odbc::lease> all(3);
  for (odbc::lease& c : all) {
    c = source.acquire();
    CHECK(c->query_value<int>("SELECT 1") == 1);
  }
}

TEST_CASE("a refused password is tried once, and a server that is down is waited for") {
  FOR_EACH_SERVER;
  odbc::data_source wrong{db.address() + ";Pwd=hunter2"};
  for (int i = 0; i < 3; ++i) {
    CHECK(wrong.try_acquire_for(30s).error().kind() == lendpool::failure_kind::permanent);
  }
  CHECK(wrong.stats().create_failures <= 2);

  const servers::free_port closed;
  odbc::data_source early{db.address(closed.number())};
  std::stop_source stop;
  const std::jthread caller{
      [&] { (void)early.try_acquire_for(lendpool::never, stop.get_token()); }};
  CHECK(servers::eventually([&] { return early.stats().create_failures >= 3; }));
  CHECK(early.stats().failed == 0);
  stop.request_stop();
}

TEST_CASE("a data source whose connections are all in use leaves a silent host by itself") {
  FOR_EACH_SERVER;
  servers::tcp_proxy primary{db.port()}, standby{db.port()};
  odbc::data_source source{{db.address(primary.port()), db.address(standby.port())},
                           {.max_size = 1}};
  const auto held = source.acquire();
  primary.go_silent();
  const auto next = source.try_acquire_for(30s);
  primary.refuse();
  CHECK(next.value()->address().get("Port") == std::to_string(standby.port()));
}

TEST_CASE("a data source fails over to its next connection string") {
  FOR_EACH_SERVER;
  servers::tcp_proxy primary{db.port()}, standby{db.port()};
  odbc::data_source source{{db.address(primary.port()), db.address(standby.port())}};
  auto c = source.acquire();
  CHECK(standby.attempts() == 0);
  primary.refuse();
  CHECK(error_of([&] { return c->execute("SELECT 1"); }).connection_lost());
  c.release();
  c = source.acquire();
  CHECK(c->query_value<int>("SELECT 1") == 1);
  CHECK(c->address().get("Port") == std::to_string(standby.port()));
}

TEST_CASE("a borrower's next statement fails once its endpoint is marked down") {
  FOR_EACH_DATABASE;
  table t{db};
  odbc::data_source source{db.address()};
  source.acquire()->execute("SELECT 1");  // One of the two is then on its second loan.
  {
    const auto used = source.acquire(), unused = source.acquire();
    auto transaction = used->begin();
    used->execute(t.insert(), 1);
    source.pool().endpoints().mark_down(db.address());
    CHECK(error_of([&] { transaction.commit(); }).connection_lost());
    CHECK(contains(MESSAGE_OF(unused->execute(t.insert(), 2)), "marked down"));
  }
  source.pool().endpoints().mark_up(db.address());
  source.acquire()->execute(t.insert(), 3);
  CHECK(t.ids() == "3");
}

TEST_CASE("require_writable passes over a standby until it is promoted") {
  const servers::postgres standby{servers::postgres::standby_of{postgres_server()}};
  const std::string address = postgresql.address(standby.port());
  odbc::data_source source{{address, postgresql.address()}, {}, {.require_writable = true}};
  CHECK(!source.acquire()->query_value<bool>("SELECT pg_is_in_recovery()"));
  CHECK(STATE_OF(odbc::connection{address, {.require_writable = true}}) == "25006");
  {
    odbc::data_source reader{address, {.max_size = 1}, {.init_sql = {"SET app.tenant = 'a'"}}};
    for (int loan = 0; loan < 2; ++loan) reader.acquire()->execute("SELECT 1");
    CHECK(reader.stats().created == 1);
  }
  standby.promote();
  CHECK_NOTHROW(odbc::connection{address, {.require_writable = true}});
}

TEST_CASE("require_writable drops a connection whose server has become read-only") {
  table t{mariadb};
  odbc::data_source source{mariadb.address(),
                           {.max_size = 1, .probe_after = lendpool::never},
                           {.require_writable = true}};
  auto c = source.acquire();
  mariadb_server().sql("SET GLOBAL read_only = 1");
  CHECK_THROWS_AS(c->execute(t.insert(), 1), odbc::sql_error);
  c.release();
  const bool lent = source.try_acquire_for(300ms).has_value();
  mariadb_server().sql("SET GLOBAL read_only = 0");
  CHECK(!lent);
}

TEST_CASE("require_writable refuses a read-only SQLite file") {
  const table t{sqlite};
  const std::string address = "Driver=SQLite3;Database=file:" + scratch_folder() / "app.db";
  CHECK_NOTHROW(odbc::connection{address, {.require_writable = true}});
  CHECK(contains(MESSAGE_OF(odbc::connection{address + "?mode=ro", {.require_writable = true}}),
                 "readonly"));
}

TEST_CASE("a validation query that fails keeps connections from being lent") {
  FOR_EACH_DATABASE;
  odbc::data_source source{db.address(), {}, {.validation_query = "SELECT 1 FROM no_such_table"}};
  CHECK(contains(error_of<lendpool::acquire_error>([&] { return source.acquire(); }).what(),
                 "no_such_table"));
}

TEST_CASE("login_timeout ends a connect to a silent server") {
  FOR_EACH_SERVER;
  servers::tcp_proxy proxy{db.port()};
  proxy.go_silent();
  CHECK(error_of([&] {
          return odbc::connection{db.address(proxy.port()), {.login_timeout = 1ms}};
        }).connection_lost());
}

TEST_CASE("a connect_timeout in pqopt does not clash with the login timeout") {
  odbc::connection c{postgresql.address() + ";pqopt={connect_timeout=27}"};
  CHECK(c.query_value<int>("SELECT 1") == 1);
}

TEST_CASE("network_timeout ends a call to a silent MariaDB") {
  servers::tcp_proxy proxy{mariadb.port()};
  odbc::connection c{mariadb.address(proxy.port()), {.network_timeout = 1s}};
  proxy.go_silent();
  CHECK(error_of([&] { return c.execute("SELECT 1"); }).connection_lost());
}

TEST_CASE("network_timeout makes the kernel watch a PostgreSQL socket") {
  odbc::connection c{postgresql.address(), {.network_timeout = 6s}};
  const int own_port = c.query_value<int>("SELECT inet_client_port()");
  std::vector<int> found;
  for (int fd = 0; fd < 1024; ++fd) {
    sockaddr_in local{};
    socklen_t size = sizeof local;
    if (::getsockname(fd, reinterpret_cast<sockaddr*>(&local), &size) != 0 ||
        local.sin_family != AF_INET || ntohs(local.sin_port) != own_port) {
      continue;
    }
    for (const int option : {TCP_USER_TIMEOUT, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT}) {
      size = sizeof(int);
      ::getsockopt(fd, IPPROTO_TCP, option, &found.emplace_back(), &size);
    }
  }
  CHECK(found == std::vector{6000, 2, 2, 2});
}

TEST_CASE("closing a connection does not wait for a silent server") {
  FOR_EACH_SERVER;
  servers::tcp_proxy proxy{db.port()};
  odbc::data_source source{db.address(proxy.port())};
  auto c = source.acquire();
  const auto transaction = c->begin();
  const auto rows = c->query("SELECT ?", 1);
  proxy.go_silent();
  c.report_broken();
  CHECK(source.pool().drain(30s));
}

TEST_CASE("a silent server holds neither the pool's slots nor its destructor") {
  FOR_EACH_SERVER;
  servers::tcp_proxy proxy{db.port()};
  {
    odbc::data_source source{db.address(proxy.port()),
                             {.max_size = 1, .hook_timeout = 300ms, .probe_after = 0s}};
    source.acquire().release();
    proxy.go_silent();
    proxy.forward_new();
    CHECK(source.acquire()->query_value<int>("SELECT 1") == 1);
    CHECK(source.stats().stuck == 1);
  }
  proxy.forward();
  CHECK(servers::eventually([&] { return proxy.connections() == 0; }));
}

TEST_CASE("the destructor disconnects idle connections, even from a silent server") {
  FOR_EACH_SERVER;
  servers::tcp_proxy proxy{db.port()};
  {
    odbc::data_source source{db.address(proxy.port())};
    CHECK(source.acquire()->query_value<int>("SELECT ?", 1) == 1);
    proxy.go_silent();
  }
  proxy.forward();
  CHECK(servers::eventually([&] { return proxy.connections() == 0; }));
}

TEST_CASE("a plugin that has a global data source can be unloaded, and leaves no thread") {
  FOR_EACH_DATABASE;
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
  };
  const auto before = threads();
  for (int round = 0; round < 2; ++round) {
    void* plugin = dlopen(ODBC_PLUGIN, RTLD_NOW);
    REQUIRE(plugin);
    const auto select_one = reinterpret_cast<int (*)(const char*)>(dlsym(plugin, "select_one"));
    CHECK(select_one(db.address().c_str()) == 1);
    dlclose(plugin);
    CHECK_FALSE(dlopen(ODBC_PLUGIN, RTLD_NOW | RTLD_NOLOAD));
    CHECK(servers::eventually([&] { return threads() <= before; }));
  }
}

TEST_CASE("max_stuck can be set back to 0") {
  servers::tcp_proxy proxy{postgresql.port()};
  odbc::data_source source{postgresql.address(proxy.port()),
                           {.max_size = 1, .hook_timeout = 300ms, .probe_after = 0s},
                           {.max_stuck = 0}};
  source.acquire().release();
  proxy.go_silent();
  proxy.forward_new();
  CHECK(!source.try_acquire_for(800ms));
  CHECK(proxy.attempts() == 1);
  proxy.forward();
  CHECK(source.pool().drain(30s));
}
