// The programs of docs/tutorial.md do what the page says, against a real PostgreSQL.
#include <httplib.h>

#include <future>
#include <string>
#include <vector>

#include "servers/eventually.hpp"
#include "servers/postgres.hpp"
#include "support/catch.hpp"

namespace tutorial_tests {

using words = std::vector<std::string>;

/// Runs a program with the page's environment and nothing else. `rest` may add to it.
servers::command against(const servers::postgres& database, const words& rest) {
  words all{"env",
            "-i",
            "PGHOST=127.0.0.1",
            "PGUSER=app",
            "PGDATABASE=app",
            "PGPORT=" + std::to_string(database.port())};
  all.insert(all.end(), rest.begin(), rest.end());
  return {.words = all, .unprivileged = false};
}

/// The service, on a port of its own.
class service {
 public:
  service(const servers::postgres& database, const std::string& variable,
          const std::string& settings = TUTORIAL_SETTINGS)
      : process{against(database,
                        {variable, TUTORIAL_ORDERS, settings, std::to_string(port_.number())})} {}

  void wait_for(const std::string& text) const {
    process.wait_until([&] { return contains(process.output(), text); });
  }
  /// These give the status, a space and the body.
  std::string get(const std::string& path) const { return text_of(client().Get(path)); }
  std::string order(const std::string& item) const {
    return text_of(client().Post("/orders", item, "text/plain"));
  }

 private:
  httplib::Client client() const {
    httplib::Client made{"127.0.0.1", port_.number()};
    made.set_read_timeout(60);
    return made;
  }
  static std::string text_of(const httplib::Result& reply) {
    return reply ? std::to_string(reply->status) + ' ' + reply->body : "no reply";
  }

  servers::free_port port_;

 public:
  servers::child_process process;
};

void first_program_uses_one_connection(const servers::postgres& database) {
  servers::child_process first{against(database, {"PGPASSWORD=secret", TUTORIAL_FIRST})};
  CHECK(first.wait() == 0);
  const std::string line = first.output().substr(0, first.output().find('\n') + 1);
  CHECK(line.starts_with("server process "));
  CHECK(first.output() == line + line + line);
}

void bad_secrets_stop_the_start(const servers::postgres& database) {
  service unset{database, "OTHER=1"};
  CHECK(unset.process.wait() == 1);
  CHECK(contains(unset.process.output(), "ORDERS_PASSWORD"));

  service wrong{database, "ORDERS_PASSWORD=hunter2"};
  CHECK(wrong.process.wait() == 1);
  CHECK(contains(wrong.process.output(), "password authentication failed"));
  CHECK_FALSE(contains(wrong.process.output(), "hunter2"));
}

/// With no probes, a dead connection reaches a request, as it does within `probe_after` of a loan.
void repeats_reads_and_not_writes(const servers::postgres& database) {
  const servers::temp_folder folder;
  const std::string settings =
      servers::read_file(TUTORIAL_SETTINGS) + "probe_after = never\nmax_size = 1\n";
  const service shop{database, "ORDERS_PASSWORD=secret", folder.write("settings", settings)};
  shop.wait_for("listening");
  const auto end_sessions = [&] {
    const std::string sessions = " FROM pg_stat_activity WHERE usename = 'app'";
    REQUIRE(servers::eventually(
        [&] { return database.sql("SELECT pg_terminate_backend(pid)" + sessions).empty(); }));
  };

  end_sessions();
  CHECK(shop.get("/orders/1") == "404 no such order\n");
  end_sessions();
  CHECK(shop.order("lost").starts_with("500 "));
  CHECK(shop.get("/orders/1") == "404 no such order\n");
  CHECK(contains(shop.get("/metrics"), "reason=\"broken\"} 2"));

  // libpqxx throws another type for a connection that is lost during a commit.
  database.sql(R"(
    CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(5);
    END $$;
    CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON orders INITIALLY DEFERRED
      FOR EACH ROW EXECUTE FUNCTION hang_up())");
  CHECK(shop.order("in doubt").starts_with("500 "));
  CHECK(contains(shop.get("/metrics"), "reason=\"broken\"} 3"));
  database.sql("DROP TABLE orders");
}

void takes_orders(const service& shop) {
  CHECK(shop.order("tea'); --") == "201 1\n");
  CHECK(shop.get("/orders/1") == "200 tea'); --\n");
  CHECK(shop.get("/orders/2") == "404 no such order\n");
  CHECK(shop.get("/orders/99999999999999999999") == "400 bad value\n");
  CHECK(shop.order(std::string{"a\0b", 3}) == "400 bad value\n");
}

void outlives_an_outage(const service& shop, servers::postgres& database) {
  database.restart();
  CHECK(shop.get("/orders/1").starts_with("200 tea"));

  database.stop();
  CHECK(shop.get("/orders/1") == "503 the database is down\n");
  CHECK(contains(shop.process.output(), "Connection refused"));
  const std::string metrics = shop.get("/metrics");
  CHECK(contains(metrics, "lendpool_backend_failing{pool=\"orders\"} 1"));
  CHECK(contains(metrics, "lendpool_acquires_total{pool=\"orders\",outcome=\"timeout\"} 1"));
  CHECK(contains(metrics, "lendpool_wait_seconds_count"));

  database.start();
  CHECK(shop.order("milk").starts_with("201 "));
  CHECK(contains(shop.get("/metrics"), "lendpool_backend_failing{pool=\"orders\"} 0"));
}

void finishes_a_request_after_sigterm(service& shop, const servers::postgres& database) {
  // An insert now waits until the table `gate` has a row.
  database.sql(R"(
    CREATE TABLE gate (); GRANT SELECT ON gate TO app;
    CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      PERFORM set_config('application_name', 'at the gate', true);
      WHILE NOT EXISTS (SELECT FROM gate) LOOP PERFORM pg_sleep(0.005); END LOOP;
      RETURN NEW;
    END $$;
    CREATE TRIGGER held BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION wait_at_gate())");
  auto last = std::async(std::launch::async, [&] { return shop.order("last"); });
  REQUIRE(servers::eventually([&] {
    return contains(database.sql("SELECT application_name FROM pg_stat_activity"), "at the gate");
  }));

  shop.process.signal(SIGTERM);
  shop.wait_for("stopping");
  database.sql("INSERT INTO gate DEFAULT VALUES");
  CHECK(last.get().starts_with("201 "));
  CHECK(shop.process.wait() == 0);
  CHECK(database.sql("SELECT count(*) FROM orders WHERE item = 'last'") == "1");
}

// One case, because a cluster takes seconds to make.
TEST_CASE("the tutorial's service starts, takes orders, outlives an outage and stops cleanly") {
  servers::postgres database;
  first_program_uses_one_connection(database);
  bad_secrets_stop_the_start(database);
  repeats_reads_and_not_writes(database);

  database.sql(R"(ALTER ROLE app PASSWORD 'it''s a \ ${secret}')");
  service shop{database, R"(ORDERS_PASSWORD=it's a \ ${secret})"};
  shop.wait_for("listening");
  takes_orders(shop);
  outlives_an_outage(shop, database);
  finishes_a_request_after_sigterm(shop, database);
}

}  // namespace tutorial_tests
