#include "reading.hpp"

namespace settings_tests {

TEST_CASE("each native key sets its own field and no other") {
  check_examples(native, {{"name=db", "name=db"},
                          {"max_size=unlimited", "max_size=unlimited"},
                          {"min_idle=2", "min_idle=2"},
                          {"max_idle=0", "max_idle=0"},
                          {"max_waiters=0", "max_waiters=0"},
                          {"acquire_timeout=0", "acquire_timeout=0"},
                          {"create_timeout=1s", "create_timeout=1000"},
                          {"hook_timeout=never", "hook_timeout=never"},
                          {"probe_after=1s", "probe_after=1000"},
                          {"keep_alive=1s", "keep_alive=1000"},
                          {"leak_after=1s", "leak_after=1000"},
                          {"overdue_after=2s", "overdue_after=2000"},
                          {"fail_fast=TRUE", "fail_fast=1"},
                          {"max_stuck=2", "max_stuck=2"},
                          {"fairness=Strict", "fairness=1"},
                          {"threading=none", "threading=1"},
                          {"idle_timeout=1s", "idle_timeout=1000"},
                          {"max_lifetime=1s", "max_lifetime=1000"},
                          {"max_uses=2", "max_uses=2"}});
  check_refused(native, "max_size=-1", 1, {"write unlimited"});
  check_refused(native, "max_lifetime=0", 1, {"write never"});
}

TEST_CASE("HikariCP's keys keep their meaning") {
  check_examples(hikari, {{"poolName=db", "name=db"},
                          {"maximumPoolSize=20", "max_size=20"},
                          {"minimumIdle=2", "min_idle=2"},
                          {"connectionTimeout=300", "acquire_timeout=300"},
                          {"connectionTimeout=0", "acquire_timeout=never"},
                          {"validationTimeout=300", "hook_timeout=300"},
                          {"idleTimeout=0", "idle_timeout=never"},
                          {"maxLifetime=0", "max_lifetime=never"},
                          {"keepaliveTime=0", "keep_alive=never"},
                          {"leakDetectionThreshold=0", ""}});
  for (const char* text : {"maximumPoolSize=0", "maximumPoolSize=-1", "minimumIdle=-1",
                           "connectionTimeout=-1", "validationTimeout=0"}) {
    CHECK(error_of(hikari, text).line() == 1);
  }
}

TEST_CASE("a value that HikariCP would replace is kept, or refused") {
  check_examples(hikari, {{"maxLifetime=900", "max_lifetime=900"},
                          {"idleTimeout=900", "idle_timeout=900"},
                          {"keepaliveTime=900", "keep_alive=900"},
                          {"leakDetectionThreshold=900", "leak_after=900"}});
  check_refused(hikari, "maxLifetime=-1", 1, {"negative", "write 0"});
}

TEST_CASE("DBCP's keys keep their meaning") {
  check_examples(
      dbcp,
      {{"maxTotal=-1", "max_size=unlimited"},
       {"maxIdle=0", "max_idle=0"},
       {"maxIdle=-1", ""},
       {"maxWaitMillis=-1", "acquire_timeout=never"},
       {"maxWait=PT-0.001S", "acquire_timeout=never"},
       {"maxWaitMillis=0", "max_waiters=0"},
       {"maxWaitMillis=0\nblockWhenExhausted=true", "max_waiters=0"},
       {"blockWhenExhausted=false", "max_waiters=0"},
       {"fairness=true", "fairness=1"},
       {"testOnBorrow=true", "probe_after=0"},
       {"testOnBorrow=false", "probe_after=never"},
       {"validationQueryTimeout=3", "hook_timeout=3000"},
       {"validationQueryTimeout=-1", "hook_timeout=never"},
       {"testWhileIdle=true\ntimeBetweenEvictionRunsMillis=900", "keep_alive=900"},
       {"testWhileIdle=false\ntimeBetweenEvictionRunsMillis=900", "keep_alive=never"},
       {"timeBetweenEvictionRunsMillis=900", ""},
       {"timeBetweenEvictionRunsMillis=-1\nminEvictableIdleTimeMillis=900\ntestWhileIdle=true",
        "keep_alive=never idle_timeout=never"},
       {"minEvictableIdleTimeMillis=0", "idle_timeout=never"},
       {"softMinEvictableIdleTimeMillis=-1", ""},
       {"softMinEvictableIdleTimeMillis=-1\nminEvictableIdleTimeMillis=900", "idle_timeout=900"},
       {"softMinEvictableIdleTimeMillis=800\nminEvictableIdleTimeMillis=900", "idle_timeout=800"},
       {"maxConnLifetimeMillis=0", "max_lifetime=never"},
       {"removeAbandonedTimeout=60", ""},
       {"removeAbandonedTimeout=60\nremoveAbandonedOnBorrow=true", "leak_after=60000"}});
  check_refused(dbcp, "maxTotal=0", 1, {"more than 0"});
}

TEST_CASE("DBCP 1's keys keep their meaning") {
  check_examples(dbcp, {{"maxActive=20\nmaxWait=900", "max_size=20 acquire_timeout=900"},
                        {"maxActive=-1", "max_size=unlimited"},
                        {"maxActive=20\nmaxWait=0", "max_size=20 acquire_timeout=never"},
                        {"maxTotal=20\nmaxWait=0", "max_size=20 max_waiters=0"}});
  CHECK(driver_value(read(dbcp, "queryTimeout=3"), "query_timeout") == setting_value(duration(3s)));
  check_refused(dbcp, "maxActive=5\nmaxTotal=6", 2, {"contradicts maxActive"});
}

TEST_CASE("the attributes of a JNDI resource are handed back") {
  for (const dialect names : {hikari, dbcp, druid}) {
    const settings s = read(names,
                            "auth=Container\nfactory=a.B\ntype=javax.sql.DataSource\n"
                            "closeMethod=close\nname=jdbc/shop\nurl=x\nauthor=me\nstore=a");
    for (std::size_t line = 1; line <= 4; ++line) {
      CHECK(entry_on_line(s, line).kind == entry_kind::no_counterpart);
    }
    CHECK(entry_on_line(s, 7).kind == entry_kind::unrelated);
  }
  CHECK(driver_text(read(dbcp, "db.url=x\nmail.smtp.auth=true"), "connection_string") == "x");
}

TEST_CASE("Druid's keys keep their meaning") {
  check_examples(
      druid, {{"maxActive=20", "max_size=20"},
              {"maxIdle=2", ""},
              {"maxWait=0", "acquire_timeout=never"},
              {"maxWait=-1", "acquire_timeout=never"},
              {"maxWaitThreadCount=0", ""},
              {"maxWaitThreadCount=7", "max_waiters=7"},
              {"useUnfairLock=false", "fairness=1"},
              {"failFast=true", "fail_fast=1"},
              {"connectTimeout=900", "create_timeout=900"},
              {"testOnBorrow=true\ntimeBetweenEvictionRunsMillis=900", "probe_after=0"},
              {"testOnBorrow=false\ntimeBetweenEvictionRunsMillis=900", "probe_after=900"},
              {"testWhileIdle=false\ntimeBetweenEvictionRunsMillis=900", "probe_after=never"},
              {"keepAlive=true\nkeepAliveBetweenTimeMillis=900", "keep_alive=900"},
              {"keepAlive=false\nkeepAliveBetweenTimeMillis=900", "keep_alive=never"},
              {"minEvictableIdleTimeMillis=900\nmaxEvictableIdleTimeMillis=1h", "idle_timeout=900"},
              {"phyTimeoutMillis=-1", "max_lifetime=never"},
              {"phyMaxUseCount=7", "max_uses=7"},
              {"removeAbandoned=true\nremoveAbandonedTimeoutMillis=900", "leak_after=900"},
              {"removeAbandoned=false\nremoveAbandonedTimeout=9", ""}});
  for (const char* text : {"maxActive=-1", "timeBetweenEvictionRunsMillis=-1",
                           "timeBetweenEvictionRunsMillis=0", "minEvictableIdleTimeMillis=-1"}) {
    CHECK(error_of(druid, text).line() == 1);
  }
}

TEST_CASE("a driver key is handed back with its spelling, native name, value, line and reason") {
  const settings_entry e =
      entry_on_line(read(dbcp, "\ndb.Default-Query-Timeout = 15\ndb.url=jdbc:x"), 2);
  CHECK(e.key == "db.Default-Query-Timeout");
  CHECK(e.name == "query_timeout");
  CHECK(e.value == "15");
  CHECK(e.meaning == setting_value(duration(15s)));
  CHECK(e.kind == entry_kind::driver);
  CHECK(contains(e.reason, "driver"));
}

TEST_CASE("driver settings have one name and meaning in every dialect") {
  const std::string commons =
      "url=u\nusername=me\npassword=pw\ndefaultAutoCommit=false\ndefaultReadOnly=true\n"
      "defaultTransactionIsolation=4\ndefaultCatalog=c\nconnectionInitSqls=i\nvalidationQuery=v\n"
      "loginTimeout=3";
  for (const settings& s :
       {read(dbcp, commons), read(druid, commons),
        read(hikari,
             "jdbcUrl=u\ndataSource.user=me\ndataSource.password=pw\nautoCommit=false\n"
             "readOnly=true\ntransactionIsolation=TRANSACTION_REPEATABLE_READ\ncatalog=c\n"
             "connectionInitSql=i\nconnectionTestQuery=v\nloginTimeout=3"),
        read(native,
             "connection_string=u\nuser=me\npassword=pw\nautocommit=off\nread_only=yes\n"
             "isolation=repeatable read\ncatalog=c\ninit_sql=i\nvalidation_query=v\n"
             "login_timeout=3s")}) {
    CHECK(changes(s).empty());
    std::string texts;
    for (const char* name : {"connection_string", "user", "password", "isolation", "catalog",
                             "init_sql", "validation_query"}) {
      texts += driver_text(s, name) + ' ';
    }
    CHECK(texts == "u me pw repeatable_read c i v ");
    CHECK(driver_value(s, "autocommit") == setting_value(false));
    CHECK(driver_value(s, "read_only") == setting_value(true));
    CHECK(driver_value(s, "login_timeout") == setting_value(duration(3s)));
  }
  CHECK(read(dbcp, "defaultTransactionIsolation=-1").driver_entry("isolation") == nullptr);
}

TEST_CASE("the schema and the network timeout are the driver's") {
  CHECK(driver_text(read(hikari, "spring.datasource.hikari.schema=s"), "schema") == "s");
  CHECK(driver_text(read(dbcp, "defaultSchema=s"), "schema") == "s");
  CHECK(read(hikari, "spring.datasource.url=x\nspring.datasource.schema=classpath:schema.sql")
            .driver_entry("schema") == nullptr);
  CHECK(driver_value(read(druid, "socketTimeout=900"), "network_timeout") ==
        setting_value(duration(900ms)));
}

TEST_CASE("a statement cache of -1 is unlimited in DBCP and off in Druid") {
  const auto size = [](dialect names, const std::string& text) {
    return std::get<std::size_t>(driver_value(read(names, text), "statement_cache"));
  };
  CHECK(size(dbcp, "maxOpenPreparedStatements=-1") == unlimited);
  CHECK(size(druid, "maxOpenPreparedStatements=-1") == 0);
  CHECK(size(druid, "poolPreparedStatements=true\nmaxOpenPreparedStatements=7") == 7);
  CHECK(size(dbcp, "poolPreparedStatements=false\nmaxOpenPreparedStatements=7") == 0);
}

TEST_CASE("an entry that has no effect is handed back with the reason") {
  const settings s = read(dbcp,
                          "initialSize=3\ntimeBetweenEvictionRunsMillis=-1\n"
                          "minEvictableIdleTimeMillis=5\nremoveAbandonedTimeout=5\nmaxTotal=5");
  REQUIRE(s.handed_back.size() == 3);
  CHECK(s.handed_back[0].kind == entry_kind::no_counterpart);
  CHECK(contains(s.handed_back[0].reason, "warm_up"));
  CHECK(s.handed_back[1].kind == entry_kind::overridden);
  CHECK(contains(s.handed_back[1].reason, "timeBetweenEvictionRunsMillis on line 2"));
  CHECK(contains(s.handed_back[2].reason, "removeAbandoned"));
}

}  // namespace settings_tests
