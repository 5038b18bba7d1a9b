// The ODBC adapter beside other ODBC pools and plain ODBC calls, on real databases.
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "data_source.hpp"
#include "driver_manager.hpp"
#include "peers.hpp"
#include "servers/mariadb.hpp"
#include "servers/postgres.hpp"
#include "servers/tcp_proxy.hpp"
#include "support/measure.hpp"
#include "support/process.hpp"

namespace {

namespace odbc = lendpool::odbc;
using bench::bound;
using namespace odbc_bench;

constexpr const char* peer_argument = "--serve-connect-rates";

struct database {
  std::string name, address;
};

// Work that waits for a server drifts by more than the bounds here, so the contenders take many
// short turns. Returns each one's median time for a turn, in seconds.
std::vector<double> median_turns(int turns, const std::vector<operation>& all) {
  std::vector<std::vector<double>> times(all.size());
  for (int turn = 0; turn <= turns; ++turn) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      const std::size_t next = (i + static_cast<std::size_t>(turn)) % all.size();
      const double time = bench::time_of(all[next]).count();
      if (turn > 0) times[next].push_back(time);
    }
  }
  std::vector<double> medians;
  medians.reserve(all.size());
  for (const auto& each : times) medians.push_back(bench::median(each));
  return medians;
}

void borrow(bench::report& out, const database& db) {
  const std::string name = "borrow and return, " + db.name;
  if (!out.wants(name)) return;
  odbc::data_source source{db.address, {.max_size = 8}};
  const operation poco = poco_borrow(db.address);
  const servers::temp_folder settings;
  settings.write("odbcinst.ini", pooling_settings);
  bench::process unixodbc{{"env", "ODBCSYSINI=" + settings.path(),
                           std::filesystem::read_symlink("/proc/self/exe"), peer_argument}};

  const auto here = [](const operation& work) {
    return [work] { return std::vector{rate_of(work)}; };
  };
  const auto in_peer = [&](const char* keep_handle) {
    return [&, keep_handle] {
      unixodbc.send(keep_handle + db.address);
      return unixodbc.read_figures();
    };
  };
  const auto figures = bench::medians(out, {{"lendpool", here([&] { source.acquire().release(); })},
                                            {"Poco SessionPool", here(poco)},
                                            {"unixODBC pooling", in_peer("0 ")},
                                            {"unixODBC, handle kept", in_peer("1 ")}});
  out.add({name,
           "million/s",
           figures[0],
           {{bound::at_least, 3, {"Poco SessionPool"}},
            {bound::at_least, 30, {"unixODBC pooling"}},
            {bound::at_least, 30, {"unixODBC, handle kept"}}}});
}

void one_query(const odbc::lease& c) {
  if (c->query_value<int>("SELECT 1 + ?", 1) != 2) throw std::runtime_error("the sum is wrong");
}

void borrow_and_query(bench::report& out, const database& db, bool keep_session) {
  const std::string name =
      "borrow, one query and return, " + db.name + (keep_session ? ", keeping the session" : "");
  if (!out.wants(name)) return;
  constexpr int batch = 50;
  // One connection for both, since where a server's process runs matters more than the pool does.
  odbc::data_source source{db.address, {.max_size = 1}, {.keep_session = keep_session}};
  const operation pooled = [&] {
    for (int i = 0; i < batch; ++i) one_query(source.acquire());
  };
  const auto held = [&](bool clean_up) -> operation {
    return [&, clean_up] {
      const odbc::lease c = source.acquire();
      for (int i = 0; i < batch; ++i) {
        one_query(c);
        if (clean_up && !c->reset()) throw std::runtime_error("the session is not clean");
      }
    };
  };
  const auto times = median_turns(out.quick() ? 20 : 100, {pooled, held(true), held(false)});
  constexpr double scale = 1e6 / batch;
  out.add({name,
           "microseconds",
           {{"lendpool", times[0] * scale},
            {"held connection", times[1] * scale},
            {"held, with no clean-up", times[2] * scale}},
           {{bound::at_most, 1.05, {"held connection"}}}});
}

// A proxy counts them. `allowed` is how many more than on a held connection meet the target,
// or 0 if there is no target.
void round_trips(bench::report& out, const database& db, const odbc::sql_options& sql,
                 int allowed) {
  const std::string name = "round trips to borrow, query and return, " + db.name +
                           (sql.keep_session ? ", keeping the session" : "") +
                           (sql.autocommit ? "" : ", autocommit off");
  if (!out.wants(name)) return;
  odbc::connection_string address{db.address};
  const servers::tcp_proxy proxy{std::stoi(address.get("Port").value_or(""))};
  odbc::data_source source{address.set("Port", std::to_string(proxy.port())), {.max_size = 1}, sql};
  const auto count = [&](const operation& work) {
    constexpr int times = 100;
    work();
    const int before = proxy.round_trips();
    for (int i = 0; i < times; ++i) work();
    return static_cast<double>(proxy.round_trips() - before) / times;
  };
  const double pooled = count([&] { one_query(source.acquire()); });
  const odbc::lease c = source.acquire();
  const double held = count([&] {
    one_query(c);
    if (!sql.autocommit)
      c->rollback();  // Whoever holds the connection must end the transaction too.
  });
  bench::row figures{name, "round trips", {{"lendpool", pooled}, {"held connection", held}}};
  if (allowed > 0) figures.targets = {{bound::at_most, 1 + allowed / held, {"held connection"}}};
  out.add(figures);
}

void fetch(bench::report& out, const database& db) {
  const std::string name = "fetch 100,000 rows, " + db.name;
  if (!out.wants(name)) return;
  odbc::data_source source{db.address};
  source.acquire()->execute(
      "CREATE TABLE items AS WITH RECURSIVE n(i) AS "
      "(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000) "
      "SELECT CAST(i AS BIGINT) * 7919 AS id, CAST(i AS DOUBLE PRECISION) / 4 AS price, "
      "CAST('item number ' || i AS VARCHAR(40)) AS name FROM n");
  const reader ours = [&](const char* query) {
    const odbc::lease c = source.acquire();
    double sum = 0;
    for (const odbc::row& row : c->query(query)) {
      const auto length = static_cast<std::int64_t>(row.get<std::string_view>(2).size());
      sum += static_cast<double>(row.get<std::int64_t>(0) + length) + row.get<double>(1);
    }
    return sum;
  };
  constexpr const char* query = "SELECT id, price, name FROM items";
  const double expected = ours(query);
  const auto checked = [&](const reader& read) -> operation {
    return [read, expected] {
      if (read(query) != expected) throw std::runtime_error("the readers disagree");
    };
  };
  const auto times =
      median_turns(out.quick() ? 3 : 11,
                   {checked(ours), checked(raw_reader(db.address, raw_style::bound_columns)),
                    checked(raw_reader(db.address, raw_style::get_data)),
                    checked(raw_reader(db.address, raw_style::row_arrays))});
  out.add({name,
           "ms",
           {{"lendpool", times[0] * 1e3},
            {"raw SQLBindCol", times[1] * 1e3},
            {"raw SQLGetData", times[2] * 1e3},
            {"raw row arrays", times[3] * 1e3}},
           {{bound::at_most, 1.2, {"raw SQLBindCol", "raw SQLGetData", "raw row arrays"}}}});
}

void insert(bench::report& out, const database& db) {
  const std::string name = "insert 300 rows with parameters, " + db.name;
  if (!out.wants(name)) return;
  constexpr int rows = 300;
  constexpr const char* statement = "INSERT INTO added VALUES (?, ?)";
  odbc::data_source source{db.address};
  source.acquire()->execute("CREATE TABLE added (id BIGINT, name VARCHAR(40))");
  const auto ours = [&](bool prepared) -> operation {
    return [&, prepared] {
      const odbc::lease c = source.acquire();
      const odbc::transaction rolled_back = c->begin();
      const odbc::statement add = c->prepare(statement);
      for (std::int64_t id = 0; id < rows; ++id) {
        prepared ? add.execute(id, "an item") : c->execute(statement, id, "an item");
      }
    };
  };
  const auto times = median_turns(
      out.quick() ? 5 : 31, {ours(true), ours(false), raw_inserter(db.address, statement, rows)});
  out.add({name,
           "microseconds a row",
           {{"lendpool", times[0] * 1e6 / rows},
            {"lendpool, not prepared", times[1] * 1e6 / rows},
            {"raw, bound once", times[2] * 1e6 / rows}}});
}

void long_value(bench::report& out, const database& db) {
  const std::string name = "send and receive one long text, " + db.name;
  if (!out.wants(name)) return;
  odbc::data_source source{db.address};
  const auto echo = [&](std::size_t size) -> operation {
    return [&, text = std::string(size, 'x')] {
      if (source.acquire()->query_value<std::string>("SELECT CAST(? AS TEXT)", text) != text) {
        throw std::runtime_error("the text came back changed");
      }
    };
  };
  const auto times = median_turns(3, {echo(3'000'000), echo(30'000'000)});
  out.add({name,
           "ms a megabyte",
           {{"3 MB", times[0] * 1e3 / 3}, {"30 MB", times[1] * 1e3 / 30}},
           {{bound::at_most, 4, {"3 MB"}, "30 MB"}}});
}

void borrow_in_threads(bench::report& out, const database& db, std::size_t threads) {
  const std::string name =
      "each form of borrowing, " + std::to_string(threads) + " threads, 23 connections";
  if (!out.wants(name)) return;
  odbc::data_source source{db.address, {.max_size = 23}};
  odbc::driver_manager names;
  names.add("shop", source);
  const auto looping = [&](const char* form, const operation& work) {
    return bench::contender{form, [=] { return std::vector{rate_of(work, threads)}; }};
  };
  const std::vector<bench::contender> all{
      looping("acquire", [&] { source.acquire().release(); }),
      looping("try_acquire_for",
              [&] { source.try_acquire_for(std::chrono::minutes{1}).value().release(); }),
      looping("connect by name", [&] { names.connect("pool:shop").release(); })};
  out.add({name, "million/s", bench::medians(out, all)[0]});
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view{argv[1]} == peer_argument) {
    serve_connect_rates();
    return 0;
  }
  return bench::run_suite("odbc", argc, argv, [](bench::report& out) {
    const servers::temp_folder folder;
    const servers::postgres server;
    const database databases[] = {
        {"SQLite", "Driver=SQLite3;Database=" + folder / "bench.db"},
        {"PostgreSQL", "Driver={PostgreSQL Unicode};Server=127.0.0.1;Database=app;Uid=app;Pwd=" +
                           (server.password + (";Port=" + std::to_string(server.port())))}};
    for (const auto measure : {borrow, fetch, insert, long_value}) {
      for (const database& db : databases) measure(out, db);
    }
    const servers::mariadb mariadb_server;
    const database mariadb{
        "MariaDB",
        "Driver={MariaDB Unicode};Server=127.0.0.1;Database=app;Uid=app;Pwd=" +
            (mariadb_server.password + (";Port=" + std::to_string(mariadb_server.port())))};
    for (const bool keep : {false, true}) {
      for (const database& db : {databases[0], databases[1], mariadb})
        borrow_and_query(out, db, keep);
      for (const bool autocommit : {true, false}) {
        const odbc::sql_options sql{.autocommit = autocommit, .keep_session = keep};
        round_trips(out, databases[1], sql, keep ? 1 : 2);
        round_trips(out, mariadb, sql, keep ? 1 : 0);
      }
    }
    for (const std::size_t threads : {3U, 100U}) borrow_in_threads(out, databases[0], threads);
  });
}
