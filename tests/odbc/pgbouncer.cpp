// PostgreSQL behind PgBouncer's transaction mode.
#include <functional>

#include "databases.hpp"
#include "servers/pgbouncer.hpp"

namespace {

const std::string nothing;

// A pooler with two server sessions, which take turns.
class bounced {
 public:
  bounced() { in_each_session("SELECT ''"); }

  std::string address() const { return postgresql.address(pooler_.port()); }

  // Asks both sessions, through connections that neither set up nor reset anything.
  std::string in_each_session(const std::string& sql) const {
    const odbc::sql_options raw{.transaction_pooler = false};
    odbc::connection first{address(), raw}, second{address(), raw};
    const auto one = first.begin(), other = second.begin();
    return first.query_value<std::string>(sql) + second.query_value<std::string>(sql);
  }

  std::string left_behind() const {
    return in_each_session(
        "SELECT concat(current_setting('app.tenant', true), "
        "(SELECT string_agg(name, ' ') FROM pg_prepared_statements), "
        "(SELECT string_agg(relname, ' ') FROM pg_class WHERE relnamespace = pg_my_temp_schema()), "
        "(SELECT string_agg(mode, ' ') FROM pg_locks WHERE locktype = 'advisory'), "
        "(SELECT string_agg(name, ' ') FROM pg_settings WHERE setting <> reset_val AND source = "
        "'session' AND name NOT IN "
        "('application_name', 'client_encoding', 'DateStyle', 'extra_float_digits')))");
  }

 private:
  servers::pgbouncer pooler_{postgres_server(), 2};
};

}  // namespace

TEST_CASE("through PgBouncer, each statement gets its own answer") {
  const bounced pooler;
  odbc::data_source source{pooler.address(), {}, {.keep_session = GENERATE(false, true)}};
  const auto a = source.acquire(), b = source.acquire();
  const auto from_a = a->prepare("SELECT 'a' || ?"), from_b = b->prepare("SELECT 'b' || ?");
  for (const std::string text : {"1", "false", "é"}) {
    CHECK(from_a.query(text).begin()->get<std::string>(0) == 'a' + text);
    CHECK(from_b.query(text).begin()->get<std::string>(0) == 'b' + text);
    CHECK(a->query_value<int>("SELECT length(?)", "東") == 1);
  }
  a->execute("VACUUM pg_am");
  CHECK(pooler.left_behind() == nothing);
}

TEST_CASE("through PgBouncer, what a function sets is gone when its transaction ends") {
  const bounced pooler;
  table t{postgresql};
  t.outside.execute(
      t("CREATE FUNCTION @_enter() RETURNS void LANGUAGE plpgsql AS $$BEGIN "
        "SET app.tenant = 'a'; CREATE TEMP TABLE mine (); "
        "PERFORM pg_advisory_lock(1); INSERT INTO @ SELECT count(*) FROM @; END$$"));
  const std::string enter = t("SELECT @_enter()");
  odbc::data_source source{pooler.address()};
  const auto c = source.acquire();
  const std::function<void()> ways[] = {
      [&] { c->execute(enter); }, [&] { c->execute("BEGIN; " + enter + "; COMMIT"); },
      [&] { c->execute("BEGIN"), c->execute(enter), c->execute("COMMIT"); },
      [&] { CHECK(STATE_OF(c->execute(enter + "; SELECT 1 / 0")) == "22012"); },
      [&] {
        auto transaction = c->begin();
        CHECK(run_natively(c->native_handle(), enter));
        transaction.commit();
      }};
  for (const auto& way : ways) {
    way();
    CHECK(pooler.left_behind() == nothing);
  }
  CHECK(t.ids() == "0 1 2 3");
}

TEST_CASE("through PgBouncer, the set-up holds for its own data source and for no other") {
  const bounced pooler;
  table t{postgresql};
  odbc::data_source source{pooler.address(),
                           {},
                           {.autocommit = GENERATE(true, false),
                            .read_only = true,
                            .isolation = odbc::isolation::serializable,
                            .schema = "\"it's\", public",
                            .init_sql = {"SET app.tenant = 'a'", "SET TimeZone = 'Asia/Tokyo'"},
                            .query_timeout = 20s,
                            .keep_session = GENERATE(false, true)}};
  for (int loan = 0; loan < 3; ++loan) {
    const auto c = source.acquire();
    CHECK(c->query_value<std::string>(
              "SELECT string_agg(current_setting(n), ' ') FROM unnest(?::text[]) n",
              "{transaction_isolation,search_path,app.tenant,statement_timeout}") ==
          "serializable \"it's\", public a 20s");
    CHECK(c->query_value<std::string>("SELECT 'epoch'::timestamptz") == "1970-01-01 09:00:00+09");
    CHECK(STATE_OF(c->execute(t.insert(), 1)) == "25006");
  }
  CHECK(pooler.left_behind() == nothing);
  odbc::data_source other{pooler.address(), {.max_size = 1}, {.autocommit = false}};
  other.acquire()->set_read_only(true);
  other.acquire()->execute(t.insert(), 1);
  const auto c = other.acquire();
  c->execute(t.insert(), 2);
  c->commit();
  CHECK(t.ids() == "2");
}

TEST_CASE("through PgBouncer, a schema is a list of names, and never SQL") {
  const bounced pooler;
  const auto path_for = [&](const char* schema) {
    odbc::connection c{pooler.address(), {.schema = schema, .keep_session = true}};
    return c.query_value<std::string>("SHOW search_path");
  };
  CHECK(path_for(R"("$user",Sales , "A,""b;")") == R"("$user", sales, "A,""b;")");
  for (const char* bad : {"a; SET ROLE guest", "\"a", "a b"}) {
    CHECK(STATE_OF(path_for(bad)) == "22023");
  }
  CHECK(pooler.left_behind() == nothing);
}

TEST_CASE("through PgBouncer, a statement takes three round trips, or one if nothing is reset") {
  const servers::pgbouncer pooler{postgres_server(), 1};
  const servers::tcp_proxy proxy{pooler.port()};
  const bool keep = GENERATE(false, true);
  odbc::data_source source{postgresql.address(proxy.port()),
                           {.max_size = 1, .probe_after = lendpool::never},
                           {.keep_session = keep}};
  source.acquire().release();
  const int before = proxy.round_trips();
  source.acquire()->execute("SELECT ?", 1);
  CHECK(proxy.round_trips() - before == (keep ? 1 : 3));
}

TEST_CASE("through PgBouncer, what would outlast a transaction is refused") {
  const bounced pooler;
  odbc::connection c{pooler.address()};
  for (const char* sql :
       {"SET ROLE guest", "SELECT 1; set app.tenant = 'a'", "CREATE TEMP TABLE mine ()", "LISTEN a",
        "SELECT set_config('app.tenant', 'a', false)", "SELECT pg_advisory_lock(1)",
        "PREPARE mine AS SELECT 1"}) {
    CHECK(contains(MESSAGE_OF(c.execute(sql)), "transaction pooler"));
  }
  CHECK(STATE_OF(c.native_handle()) == "HYC00");
  CHECK(STATE_OF(odbc::connection{pooler.address(), {.init_sql = {"LISTEN a"}}}) == "HYC00");
  CHECK(STATE_OF(odbc::connection{pooler.address(), {.reset_sql = {"RESET ALL"}}}) == "HYC00");
  CHECK(STATE_OF(odbc::connection{pooler.address() + ";ConnSettings={SET a.b = 1}"}) == "HYC00");

  auto transaction = c.begin();
  c.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  c.execute("SET LOCAL app.tenant = 'a'; CREATE TEMP TABLE mine () ON COMMIT DROP");
  CHECK(c.query_value<std::string>("SHOW app.tenant") == "a");
  c.execute("SET LOCAL TimeZone = 'Asia/Tokyo'");
  CHECK(c.query_value<std::string>("SELECT 'epoch'::timestamptz") == "1970-01-01 09:00:00+09");
  transaction.commit();
  CHECK(pooler.left_behind() == nothing);
}
