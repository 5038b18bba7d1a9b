#include "peers.hpp"

#include <Poco/Data/ODBC/Connector.h>
#include <Poco/Data/SessionPool.h>

#include <array>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <utility>

#include "detail/environment.hpp"
#include "support/measure.hpp"

namespace odbc_bench {
namespace {

using lendpool::odbc::detail::new_environment;
using lendpool::odbc::detail::sql_chars;
using lendpool::odbc::detail::sql_value;

void check(SQLRETURN code) {
  if (!SQL_SUCCEEDED(code)) throw std::runtime_error("a raw ODBC call failed");
}

struct raw_connection {
  explicit raw_connection(std::string text) : address(std::move(text)) {
    allocate();
    connect();
  }
  raw_connection(const raw_connection&) = delete;
  raw_connection& operator=(const raw_connection&) = delete;
  ~raw_connection() {
    SQLDisconnect(handle);
    SQLFreeHandle(SQL_HANDLE_DBC, handle);
  }

  void allocate() { check(SQLAllocHandle(SQL_HANDLE_DBC, manager.get(), &handle)); }

  void connect() const {
    check(SQLDriverConnect(handle, nullptr, sql_chars(address.c_str()), SQL_NTS, nullptr, 0,
                           nullptr, SQL_DRIVER_NOPROMPT));
  }

  std::shared_ptr<void> manager = new_environment();
  std::string address;
  SQLHDBC handle = SQL_NULL_HDBC;
};

double read_raw(SQLHDBC connection, const char* query, raw_style style) {
  SQLHSTMT statement = SQL_NULL_HSTMT;
  check(SQLAllocHandle(SQL_HANDLE_STMT, connection, &statement));
  check(SQLExecDirect(statement, sql_chars(query), SQL_NTS));
  constexpr std::size_t block = 256;
  std::array<std::int64_t, block> ids{};
  std::array<double, block> prices{};
  std::array<std::array<char, 64>, block> names{};
  std::array<std::array<SQLLEN, block>, 3> lengths{};
  SQLULEN fetched = 1;
  if (style == raw_style::row_arrays) {
    check(SQLSetStmtAttr(statement, SQL_ATTR_ROW_ARRAY_SIZE, sql_value(block), 0));
    check(SQLSetStmtAttr(statement, SQL_ATTR_ROWS_FETCHED_PTR, &fetched, 0));
  }
  // SQLBindCol and SQLGetData have one signature.
  const auto for_each_column = [&](auto call) {
    check(call(statement, 1, SQL_C_SBIGINT, ids.data(), sizeof ids[0], lengths[0].data()));
    check(call(statement, 2, SQL_C_DOUBLE, prices.data(), sizeof prices[0], lengths[1].data()));
    check(call(statement, 3, SQL_C_CHAR, names.data(), sizeof names[0], lengths[2].data()));
  };
  if (style != raw_style::get_data) for_each_column(SQLBindCol);
  double sum = 0;
  while (SQL_SUCCEEDED(SQLFetch(statement))) {
    if (style == raw_style::get_data) for_each_column(SQLGetData);
    for (SQLULEN i = 0; i < fetched; ++i) {
      sum += static_cast<double>(ids[i] + lengths[2][i]) + prices[i];
    }
  }
  SQLFreeHandle(SQL_HANDLE_STMT, statement);
  return sum;
}

}  // namespace

const char* const pooling_settings = R"([ODBC]
Pooling=Yes
[SQLite3]
Driver=libsqlite3odbc.so
CPTimeout=600
[PostgreSQL Unicode]
Driver=psqlodbcw.so
CPTimeout=600
)";

double rate_of(const operation& work, std::size_t threads) {
  const auto loop = [&](std::size_t, const std::atomic<bool>& stop) {
    std::uint64_t count = 0;
    for (; !stop.load(std::memory_order_relaxed); ++count) work();
    return count;
  };
  work();
  return bench::run_threads(threads, bench::seconds{0.3}, loop).per_second() / 1e6;
}

operation poco_borrow(const std::string& address) {
  Poco::Data::ODBC::Connector::registerConnector();
  const auto pool = std::make_shared<Poco::Data::SessionPool>("ODBC", address, 1, 8);
  return [pool] { const Poco::Data::Session session = pool->get(); };
}

void serve_connect_rates() {
  bool keep_handle = false;
  for (std::string address; std::getline(std::cin >> keep_handle >> std::ws, address);) {
    raw_connection connection{address};
    // Without pooling, this would measure real connects.
    const auto run = [&](const char* sql) {
      SQLHSTMT statement = SQL_NULL_HSTMT;
      check(SQLAllocHandle(SQL_HANDLE_STMT, connection.handle, &statement));
      check(SQLExecDirect(statement, sql_chars(sql), SQL_NTS));
      SQLFreeHandle(SQL_HANDLE_STMT, statement);
    };
    run("CREATE TEMPORARY TABLE same_session (id INTEGER)");
    const double rate = rate_of([&] {
      check(SQLDisconnect(connection.handle));
      if (!keep_handle) {
        check(SQLFreeHandle(SQL_HANDLE_DBC, connection.handle));
        connection.allocate();
      }
      connection.connect();
    });
    run("DROP TABLE same_session");
    std::cout << rate << std::endl;
  }
}

operation raw_inserter(const std::string& address, const char* statement, int count) {
  const auto connection = std::make_shared<raw_connection>(address);
  check(
      SQLSetConnectAttr(connection->handle, SQL_ATTR_AUTOCOMMIT, sql_value(SQL_AUTOCOMMIT_OFF), 0));
  return [=] {
    SQLHSTMT insert = SQL_NULL_HSTMT;
    std::int64_t id = 0;
    std::string name = "an item";
    check(SQLAllocHandle(SQL_HANDLE_STMT, connection->handle, &insert));
    check(SQLPrepare(insert, sql_chars(statement), SQL_NTS));
    check(SQLBindParameter(insert, 1, SQL_PARAM_INPUT, SQL_C_SBIGINT, SQL_BIGINT, 0, 0, &id, 0,
                           nullptr));
    check(SQLBindParameter(insert, 2, SQL_PARAM_INPUT, SQL_C_CHAR, SQL_VARCHAR, name.size(), 0,
                           name.data(), 0, nullptr));
    for (; id < count; ++id) check(SQLExecute(insert));
    SQLFreeHandle(SQL_HANDLE_STMT, insert);
    check(SQLEndTran(SQL_HANDLE_DBC, connection->handle, SQL_ROLLBACK));
  };
}

reader raw_reader(const std::string& address, raw_style style) {
  return [connection = std::make_shared<raw_connection>(address), style](const char* query) {
    return read_raw(connection->handle, query, style);
  };
}

}  // namespace odbc_bench
