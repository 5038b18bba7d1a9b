#include "reading.hpp"

namespace settings_tests {

TEST_CASE("a duration takes a unit, or ISO 8601") {
  const std::pair<const char*, duration> spans[] = {
      {"7ns", 7ns},          {"7us", 7us},
      {"250ms", 250ms},      {"30s", 30s},
      {"30 S", 30s},         {"10m", 10min},
      {"10 minutes", 10min}, {"2h", 2h},
      {"1d", 24h},           {"1.5s", 1500ms},
      {"0.1ns", 1ns},        {"0", 0s},
      {"PT0.25S", 250ms},    {"p1dt1m", 1441min},
      {"Never", never},      {"9223372036854775807ms", never}};
  for (const auto& [text, span] : spans) {
    INFO(text);
    CHECK(read(native, std::string("acquire_timeout=") + text).pool.acquire_timeout == span);
  }
}

TEST_CASE("a malformed value is an error with its line and key") {
  for (const char* bad : {"", "ten", "1,000", "1.000", "1 000", "1e3", "0x10", "--1", "5 # five",
                          "\"5\"", "${UNSET:x}", "5x", "s", "1.s", "P", "PT", "P1M", "PT1S1M"}) {
    for (const std::string key :
         {"maxTotal", "max-wait", "testOnBorrow", "initialSize", "defaultTransactionIsolation"}) {
      check_refused(dbcp, "\ndb." + key + '=' + bad, 2, {"db." + key + " must be"});
    }
  }
  CHECK(error_of(dbcp, "db.max-total=x").key() == "db.max-total");
  check_refused(dbcp, "maxTotal=99999999999999999999", 1, {"too many digits"});
  check_refused(dbcp, "maxTotal=5 # five", 1, {"comment"});
  check_refused(native, "acquire_timeout=30", 1, {"with a unit"});
  check_refused(native, "fairness=fair", 1, {"bounded or strict"});
}

TEST_CASE("a number that does not fit in 64 bits is refused in every kind of setting") {
  for (const std::string number : {"18446744073709551616", "-99999999999999999999"}) {
    for (const std::string key : {"maxTotal=", "maxWait=", "queryTimeout=", "initialSize="}) {
      check_refused(dbcp, key + number, 1, {"too many digits"});
    }
  }
  for (const std::string span : {"9223372036854775808ns", "PT1H99999999999999999999S"}) {
    check_refused(native, "keep_alive=" + span, 1, {"too many digits", "write never"});
  }
  CHECK(changes(read(native, "keep_alive=1.99999999999999999999s")) == "keep_alive=2000");
}

TEST_CASE("a list of statements becomes one entry, and any other list is refused as one") {
  const settings list =
      read(dbcp, "db.connection-init-sqls[0]=a -- x\ndb.connection-init-sqls[1]=b");
  CHECK(driver_text(list, "init_sql") == "a -- x\n;b");
  for (const std::string key : {"connectionInitSqls[1]", "initConnectionSqls[100]",
                                "spring.datasource.dbcp2.connection-init-sqls[1]"}) {
    check_refused(dbcp, key + "=SET a=1", 1, {"indexed list", "from [0]"});
    check_refused(dbcp, "db.maxTotal=5\ndb." + key.substr(key.rfind('.') + 1) + "=x", 2,
                  {"indexed list"});
  }
  check_refused(native, "init_sql[0]=x\ninit_sql[10]=x", 2, {"indexed list"});
  check_refused(druid, "druid.url=x\ndruid.filters[0]=stat", 2, {"indexed list"});
  const settings s =
      read(hikari, "spring.datasource.url=x\nspring.datasource.schema[0]=a.sql\napp.hosts[0]=a");
  CHECK(entry_on_line(s, 2).kind == entry_kind::unrelated);
  CHECK(entry_on_line(s, 3).kind == entry_kind::unrelated);
  CHECK(read(hikari, "db[0].maximumPoolSize=3\ndb[1].maximumPoolSize=4", "db[1]").pool.max_size ==
        4);
}

TEST_CASE("words that have one spelling are read") {
  CHECK(read(native, "threading=background").pool.threading == threading::background);
  CHECK(driver_text(
            read(hikari, "transactionIsolation=TRANSACTION_SQL_SERVER_SNAPSHOT_ISOLATION_LEVEL"),
            "isolation") == "snapshot");
  check_refused(static_cast<dialect>(4), "", 0, {"the dialect must be"});
}

TEST_CASE("whatever one key holds, the result is valid or the error names the key") {
  for (const dialect names : {hikari, dbcp, druid, native}) {
    const auto& words = detail::config::key_table::of(names);
    for (const auto& [normalized, known] : words.by_name()) {
      if (known.key.target.empty()) continue;
      for (const char* value : {"0", "-1", "11", "5s", "never", "unlimited", "true", "false"}) {
        const std::string text = std::string(known.name) + '=' + value;
        INFO(text);
        try {
          const settings s = read(names, text);
          CHECK_NOTHROW(validate(s.pool), validate(s.eviction));
        } catch (const settings_error& error) {
          CHECK(error.key() == known.name);
        }
      }
    }
  }
}

TEST_CASE("a floor above a cap names both, also when the cap is lendpool's default") {
  check_refused(hikari, "minimum-idle=6\nmaximum-pool-size=5", 1,
                {"minimum-idle must not exceed maximum-pool-size on line 2"});
  check_refused(dbcp, "maxIdle=2\nminIdle=3", 2, {"maxIdle on line 1"});
  check_refused(hikari, "minimumIdle=20", 1, {"maximumPoolSize", "default of 10"});
  check_refused(druid, "minIdle=20", 1, {"maxActive", "default of 10"});
  check_refused(native, "max_size=unlimited\nmin_idle=unlimited", 2, {"cannot be unlimited"});
}

TEST_CASE("a misspelt key is an error with the nearest known name") {
  check_refused(hikari, "minimumIdle=1\nmaximumPoolSze=5", 2,
                {"maximumPoolSze", "maximumPoolSize"});
  check_refused(hikari, "maxPoolSize=5", 1, {"maximumPoolSize"});
  check_refused(hikari, "spring.datasource.hikari.max-life-tme=5", 1, {"maxLifetime"});
  check_refused(hikari, "spring.datasource.hikari.frob=5", 1, {"frob", "nearest"});
  check_refused(hikari, "db.jdbcUrl=x\ndb.pasword=y", 2, {"db.pasword", "is password"});
  check_refused(hikari, "db.jdbcUrl=x\ndb.maximum.pool.size=5", 2, {"maximumPoolSize"});
  check_refused(dbcp, "url=x\nmaxWaitMilis 5", 2, {"maxWaitMillis"});
  check_refused(druid, "jdbc.maxActiv=5", 1, {"maxActive"});
  check_refused(native, "max_size=1\nisolaton=none", 2, {"isolation"});
  check_refused(native, "max_size=1\ncolour=red", 2, {"colour"});
  check_refused(hikari, "hikari.jdbcUrl=x\nhikari.frob.nicate=5", 2, {"frob.nicate", "nearest"});
  // Any short word is a few edits from `url`.
  CHECK(entry_on_line(read(hikari, "jdbcUrl=x\nul=5"), 2).kind == entry_kind::unrelated);
}

TEST_CASE("a key of another dialect is an error that gives this dialect's name for it") {
  check_refused(druid, "url=x\nmaxTotal=5", 2, {"dbcp", "maxActive"});
  check_refused(native, "maximumPoolSize=5", 1, {"hikari", "max_size"});
  check_refused(druid, "url=x\nkeepaliveTime=5", 2, {"hikari", "keepAliveBetweenTimeMillis"});
  check_refused(dbcp, "url=x\nprobe_after=5s", 2, {"native", "testOnBorrow"});
  check_refused(dbcp, "url=x\nkeep_alive=5s", 2, {"timeBetweenEvictionRunsMillis"});
  check_refused(hikari, "jdbcUrl=x\nmaxIdle=5", 2, {"dbcp", "nearest known name"});
  check_refused(hikari, "spring.datasource.url=x\nspring.datasource.druid.max-active=5", 2,
                {"check the dialect"});
}

TEST_CASE("a limit for each key is refused, wherever it stands") {
  for (const char* text : {"\nper_key.max_size=2", "max_size=9\nper_key.max_size=2",
                           "db.max_size=9\ndb.per-key.min_idle=2",
                           "lendpool.max_size=9\nlendpool.per_key.max_size=2"}) {
    check_refused(native, text, 2, {"lendpool::per_key"});
  }
  CHECK(error_of(native, "db.max_size=9\ndb.per_key.max_size=2", "db").line() == 2);
  check_refused(dbcp, "maxTotal=9\nmaxTotalPerKey=2", 2, {"lendpool::per_key"});
  CHECK(contains(error_of(native, "db.max_size=9\ndb.eviction.max_uses=2", "db").what(),
                 "the field's name alone"));
}

TEST_CASE("no error quotes a value") {
  for (const char* text :
       {"password=hunter2\nmax_size=x", "max_size=5\\\npassword=hunter2", "pasword=hunter2",
        "autocommit=hunter2", "isolation=hunter2", "password=hunter2\\u", "password=\\hunter2",
        "password=abc\nhunter2", "password=abc\nhunter2==", "password=abc\nhunter2 def",
        "passwordhunter2", "password\xEF\xBC\x9Dhunter2 x", "password=hunter2\nPassword=hunter2b",
        "a.connection_string=hunter2\nb.connection_string=hunter2"}) {
    const settings_error error = error_of(native, text);
    INFO(error.what());
    CHECK_FALSE(contains(error.what(), "hunter2"));
    CHECK_FALSE(contains(error.key(), "hunter2"));
  }
}

TEST_CASE("the last of two equal keys wins, and the first is handed back") {
  const settings s = read(hikari, "maximumPoolSize=5\nusername=a\nmaximumPoolSize=6\nusername=b");
  CHECK(s.pool.max_size == 6);
  CHECK(driver_text(s, "user") == "b");
  CHECK(entry_on_line(s, 1).kind == entry_kind::overridden);
  CHECK(contains(entry_on_line(s, 1).reason, "line 3"));
}

TEST_CASE("two spellings of one setting must agree") {
  CHECK(changes(read(dbcp, "maxWait=2s\nmaxWaitMillis=2000")) == "acquire_timeout=2000");
  check_refused(dbcp, "maxWait=2s\nmaxWaitMillis=3000", 2, {"contradicts maxWait on line 1"});
  check_refused(hikari, "jdbcUrl=a\ndataSource.url=b", 2, {"contradicts jdbcUrl"});
  check_refused(druid,
                "removeAbandoned=true\nremoveAbandonedTimeout=1\nremoveAbandonedTimeoutMillis=1", 3,
                {"contradicts"});
}

}  // namespace settings_tests
