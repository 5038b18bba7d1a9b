// The keys of HikariCP, DBCP and Druid. java_rules.hpp handles the keys that depend on others.
#pragma once

#include <string_view>

#include "keys.hpp"

namespace lendpool::detail::config {

/// A key that lendpool has no setting for. Its value is checked, and it is handed back.
constexpr known_key unsupported(std::string_view names, value_type type, std::string_view reason) {
  return {.names = names, .type = type, .reason = reason};
}

/// A key that is handed back for the driver, and that has no native name.
constexpr known_key for_driver(std::string_view names, std::string_view reason) {
  return {.names = names, .kind = entry_kind::driver, .reason = reason};
}

namespace reasons {
inline constexpr std::string_view
    java_object = "it names a Java class or object",
    driver_property = "it is a property of the driver",
    metrics = "monitoring is set up in code, with an observer or a registry",
    warm_up = "the pool starts without waiting: set min_idle and call warm_up()",
    never_reclaims =
        "a lease is never taken back: with removeAbandonedTimeout, it is reported instead",
    leak_report = "a leak report goes to the observer, with the place of the acquire",
    always_probed = "a new object is always probed",
    on_return = "an object is reset on return, and validated before a loan",
    no_sweeps = "the pool acts on each object when it is due, not in periodic runs",
    always_restored = "the adapter always rolls back a connection on return",
    native_handle = "native_handle() is always available",
    fatal_errors = "the adapter recognises fatal errors, and reports the connection broken",
    backoff = "failed creates are retried with backoff for as long as there is demand",
    workers = "creates and destroys run on the pool's own workers",
    wrapper = "it tunes the Java pool's JDBC wrappers";
}  // namespace reasons

/// The keys that all three share.
inline constexpr known_key java_keys[] = {
    {"url jdbcUrl", value_type::text, "connection_string"},
    {"username user", value_type::text, "user"},
    {"password", value_type::text, "password"},
    for_driver("driverClassName driverClass driver",
               "it names a JDBC driver: the connection string chooses ours"),
    unsupported("type jndiName initialize", value_type::text,
                "it is a setting of Spring, not of the pool"),
    unsupported("auth factory scope singleton closeMethod description", value_type::text,
                "it describes the JNDI resource, not the pool"),
};

inline constexpr known_key hikari_keys[] = {
    {"poolName", value_type::text, "name"},
    {"maximumPoolSize", value_type::count, "max_size"},
    {"minimumIdle", value_type::count, "min_idle"},
    {"connectionTimeout", value_type::millis, "acquire_timeout", no_limit::zero},
    {"validationTimeout", value_type::millis, "hook_timeout"},
    {"idleTimeout", value_type::millis, "idle_timeout", no_limit::zero},
    {"maxLifetime", value_type::millis, "max_lifetime", no_limit::zero},
    {"keepaliveTime", value_type::millis, "keep_alive", no_limit::zero},
    {"leakDetectionThreshold", value_type::millis, "leak_after", no_limit::zero},
    {"dataSource.url", value_type::text, "connection_string"},
    {"dataSource.user", value_type::text, "user"},
    {"dataSource.password", value_type::text, "password"},
    {"autoCommit", value_type::flag, "autocommit"},
    {"readOnly", value_type::flag, "read_only"},
    {"transactionIsolation", value_type::isolation, "isolation"},
    {"catalog", value_type::text, "catalog"},
    {"connectionInitSql", value_type::text, "init_sql"},
    {"connectionTestQuery", value_type::text, "validation_query"},
    {"loginTimeout", value_type::seconds, "login_timeout", no_limit::zero},
    {"schema", value_type::text, "schema"},
    for_driver("dataSource.* dataSourceProperties dataSourceProperties.*",
               reasons::driver_property),
    unsupported("name", value_type::text, "it names Spring's data source: poolName names the pool"),
    unsupported("initializationFailTimeout", value_type::number, reasons::warm_up),
    unsupported("allowPoolSuspension", value_type::flag,
                "suspend() and resume() are always available"),
    unsupported("isolateInternalQueries", value_type::flag, reasons::wrapper),
    unsupported("exceptionOverride exceptionOverrideClassName", value_type::text,
                reasons::fatal_errors),
    unsupported("registerMbeans", value_type::flag, reasons::metrics),
    unsupported("metricRegistry metricsTrackerFactory healthCheckRegistry healthCheckProperties "
                "healthCheckProperties.*",
                value_type::text, reasons::metrics),
    unsupported("threadFactory scheduledExecutor", value_type::text, reasons::workers),
    unsupported("dataSource dataSourceClassName dataSourceJNDI credentials", value_type::text,
                reasons::java_object),
};

/// The keys that Druid took from DBCP, with the same meaning.
inline constexpr known_key dbcp_and_druid_keys[] = {
    {"minIdle", value_type::count, "min_idle"},
    {"testOnBorrow", value_type::flag, "probe_after"},
    {"validationQueryTimeout", value_type::seconds, "hook_timeout", no_limit::zero_or_negative},
    {"removeAbandonedTimeout", value_type::seconds, "leak_after"},
    {"defaultAutoCommit", value_type::flag, "autocommit"},
    {"defaultReadOnly", value_type::flag, "read_only"},
    {"defaultTransactionIsolation", value_type::isolation, "isolation"},
    {"defaultCatalog", value_type::text, "catalog"},
    {"connectionInitSqls initConnectionSqls", value_type::text, "init_sql"},
    {"validationQuery", value_type::text, "validation_query"},
    {"loginTimeout", value_type::seconds, "login_timeout", no_limit::zero},
    {"poolPreparedStatements", value_type::flag, "statement_cache"},
    for_driver("connectionProperties connectionProperties.*", reasons::driver_property),
    unsupported("initialSize", value_type::number, reasons::warm_up),
    unsupported("testOnReturn", value_type::flag, reasons::on_return),
    unsupported("numTestsPerEvictionRun", value_type::number, reasons::no_sweeps),
    unsupported("removeAbandoned", value_type::flag, reasons::never_reclaims),
    unsupported("logAbandoned", value_type::flag, reasons::leak_report),
    unsupported("accessToUnderlyingConnectionAllowed", value_type::flag, reasons::native_handle),
    unsupported("driverClassLoader logWriter", value_type::text, reasons::java_object),
};

inline constexpr known_key dbcp_keys[] = {
    {"maxTotal maxActive", value_type::count, "max_size", no_limit::negative},
    {"maxIdle", value_type::count, "max_idle", no_limit::negative},
    {"maxWaitMillis maxWait maxWaitDuration", value_type::millis, "acquire_timeout",
     no_limit::negative},
    {"blockWhenExhausted", value_type::flag, "max_waiters"},
    {"fairness", value_type::flag, "fairness"},
    {"testWhileIdle", value_type::flag, "keep_alive"},
    {"timeBetweenEvictionRunsMillis timeBetweenEvictionRuns durationBetweenEvictionRuns",
     value_type::millis, "keep_alive", no_limit::zero_or_negative},
    {"minEvictableIdleTimeMillis minEvictableIdle minEvictableIdleTime minEvictableIdleDuration",
     value_type::millis, "idle_timeout", no_limit::zero_or_negative},
    {"softMinEvictableIdleTimeMillis softMinEvictableIdle softMinEvictableIdleTime "
     "softMinEvictableIdleDuration",
     value_type::millis, "idle_timeout", no_limit::zero_or_negative},
    {"maxConnLifetimeMillis maxConn maxConnDuration", value_type::millis, "max_lifetime",
     no_limit::zero_or_negative},
    {"defaultQueryTimeout", value_type::seconds, "query_timeout", no_limit::zero},
    {"queryTimeout", value_type::seconds, "query_timeout", no_limit::zero_or_negative},
    {"maxOpenPreparedStatements", value_type::count, "statement_cache", no_limit::negative},
    {"defaultSchema", value_type::text, "schema"},
    unsupported("name", value_type::text, "it names the JNDI resource, not the pool"),
    unsupported("lifo", value_type::flag,
                "the order is a policy: pass lifo_storage or fifo_storage"),
    unsupported("testOnCreate", value_type::flag, reasons::always_probed),
    unsupported("evictionPolicy evictionPolicyClassName", value_type::text,
                "eviction is a policy: pass a predicate to the pool"),
    unsupported("evictorShutdownTimeout evictorShutdownTimeoutMillis", value_type::number,
                reasons::no_sweeps),
    unsupported("removeAbandonedOnBorrow removeAbandonedOnMaintenance", value_type::flag,
                reasons::never_reclaims),
    unsupported("abandonedUsageTracking useUsageTracking requireFullStackTrace", value_type::flag,
                reasons::leak_report),
    unsupported("autoCommitOnReturn enableAutoCommitOnReturn rollbackOnReturn", value_type::flag,
                reasons::always_restored),
    unsupported("cacheState clearStatementPoolOnReturn", value_type::flag, reasons::wrapper),
    unsupported("fastFailValidation", value_type::flag, reasons::fatal_errors),
    unsupported("disconnectionSqlCodes disconnectionIgnoreSqlCodes", value_type::text,
                reasons::fatal_errors),
    unsupported(
        "logExpiredConnections registerConnectionMBean jmxEnabled collectDetailedStatistics "
        "messageStatistics",
        value_type::flag, reasons::metrics),
    unsupported("jmxName jmxNamePrefix jmxNameBase swallowedExceptionListener", value_type::text,
                reasons::metrics),
    unsupported("abandonedLogWriter connectionFactoryClassName", value_type::text,
                reasons::java_object),
};

inline constexpr known_key druid_keys[] = {
    {"name", value_type::text, "name"},
    {"maxActive", value_type::count, "max_size"},
    {"maxWait", value_type::millis, "acquire_timeout", no_limit::zero_or_negative},
    {"maxWaitThreadCount", value_type::count, "max_waiters", no_limit::zero_or_negative},
    {"useUnfairLock", value_type::flag, "fairness"},
    {"failFast", value_type::flag, "fail_fast"},
    {"connectTimeout", value_type::millis, "create_timeout", no_limit::zero_or_negative},
    {"testWhileIdle", value_type::flag, "probe_after"},
    {"timeBetweenEvictionRunsMillis", value_type::millis, "probe_after"},
    {"keepAlive", value_type::flag, "keep_alive"},
    {"keepAliveBetweenTimeMillis", value_type::millis, "keep_alive"},
    {"minEvictableIdleTimeMillis", value_type::millis, "idle_timeout"},
    {"phyTimeoutMillis", value_type::millis, "max_lifetime", no_limit::zero_or_negative},
    {"phyMaxUseCount", value_type::count, "max_uses", no_limit::zero_or_negative},
    {"removeAbandonedTimeoutMillis", value_type::millis, "leak_after"},
    {"queryTimeout", value_type::seconds, "query_timeout", no_limit::zero_or_negative},
    {"maxPoolPreparedStatementPerConnectionSize maxOpenPreparedStatements", value_type::count,
     "statement_cache", no_limit::negative},
    {"socketTimeout", value_type::millis, "network_timeout", no_limit::zero_or_negative},
    for_driver("connectProperties connectProperties.*", reasons::driver_property),
    unsupported("maxIdle", value_type::number,
                "Druid ignores it too: set max_idle in code if you want it"),
    unsupported(
        "maxEvictableIdleTimeMillis", value_type::number,
        "idleness never takes the pool below min_idle: phyTimeoutMillis limits every object"),
    unsupported("notFullTimeoutRetryCount", value_type::number,
                "one deadline covers a whole acquire"),
    unsupported("connectionErrorRetryAttempts timeBetweenConnectErrorMillis", value_type::number,
                reasons::backoff),
    unsupported("breakAfterAcquireFailure", value_type::flag, reasons::backoff),
    unsupported("onFatalErrorMaxActive", value_type::number, reasons::fatal_errors),
    unsupported("exceptionSorter exceptionSorterClassName", value_type::text,
                reasons::fatal_errors),
    unsupported("init initExceptionThrow asyncInit", value_type::flag, reasons::warm_up),
    unsupported("createScheduler destroyScheduler", value_type::text, reasons::workers),
    unsupported("maxCreateTaskCount", value_type::number, reasons::workers),
    unsupported("asyncCloseConnectionEnable", value_type::flag, reasons::workers),
    unsupported("usePingMethod", value_type::flag, "the adapter probes with the validation query"),
    unsupported("enable", value_type::flag, "call suspend() or close() to stop lending"),
    unsupported("transactionQueryTimeout", value_type::number,
                "queryTimeout covers every statement"),
    unsupported("keepConnectionUnderlyingTransactionIsolation", value_type::flag,
                reasons::always_restored),
    unsupported("killWhenSocketReadTimeout checkExecuteTime useLocalSessionState "
                "sharePreparedStatements useOracleImplicitCache initVariants initGlobalVariants",
                value_type::flag, reasons::wrapper),
    unsupported("dbType", value_type::text, reasons::wrapper),
    unsupported("timeBetweenLogStatsMillis transactionThresholdMillis", value_type::number,
                reasons::metrics),
    unsupported("dupCloseLogEnable logDifferentThread resetStatEnable useGlobalDataSourceStat "
                "clearFiltersEnable",
                value_type::flag, reasons::metrics),
    unsupported(
        "filters proxyFilters filter.* stat.* statViewServlet.* webStatFilter.* aopPatterns",
        value_type::text, "Druid's filters and console are not part of a pool"),
    unsupported("validConnectionChecker validConnectionCheckerClassName passwordCallback "
                "passwordCallbackClassName",
                value_type::text, reasons::java_object),
};

}  // namespace lendpool::detail::config
