// Keys whose effect depends on their value's sign, or on other keys.
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <variant>

#include "builder.hpp"

namespace lendpool::detail::config {

inline void resolve_isolation(settings_builder& entries) {
  for (parsed_entry* level : {entries["isolation"], entries["transactionIsolation"],
                              entries["defaultTransactionIsolation"]}) {
    if (means(level, std::string())) {
      hand_back(level, entry_kind::no_counterpart,
                "it keeps the driver's level, which is the default");
    }
  }
}

/// Handles a switch that governs a limit. If the switch is false, its target gets the value `off`,
/// and the limit is overridden.
inline void resolve_switch(settings_builder& entries, parsed_entry* on, parsed_entry* limit,
                           const setting_value& off) {
  if (means(on, false)) {
    entries.put(*on, on->known->key.target, off);
    mark_overridden(limit, *on);
  }
  mark_applied(on);
}

inline void resolve_statement_cache(settings_builder& entries, parsed_entry* size) {
  parsed_entry* on = entries["poolPreparedStatements"];
  resolve_switch(entries, on, size, std::size_t{0});
  if (means(on, true) && size == nullptr) {
    hand_back(on, entry_kind::driver, "it turns the cache on, but gives no size");
  }
}

inline void resolve_abandoned(settings_builder& entries) {
  if (means(entries["removeAbandoned"], true) || means(entries["removeAbandonedOnBorrow"], true) ||
      means(entries["removeAbandonedOnMaintenance"], true)) {
    return;
  }
  for (parsed_entry* timeout :
       {entries["removeAbandonedTimeout"], entries["removeAbandonedTimeoutMillis"]}) {
    hand_back(timeout, entry_kind::overridden, "no removeAbandoned switch is on");
  }
}

inline void resolve_fairness(settings_builder& entries, parsed_entry* flag, bool strict_if) {
  if (flag == nullptr) return;
  entries.put(*flag, "fairness", std::string(means(flag, strict_if) ? "strict" : "bounded"));
}

inline void resolve_dbcp_waiting(settings_builder& entries) {
  parsed_entry* wait = entries["maxWaitMillis"];
  const parsed_entry* size = entries["maxTotal"];
  if (means(wait, duration{}) && wait->known->name == "maxWait" && size != nullptr &&
      size->known->name == "maxActive") {
    // Only DBCP 1 has maxActive, and there 0 waits for ever.
    wait->meaning = never;
  } else if (means(wait, duration{})) {
    // An acquire_timeout of 0 would also refuse the callers for whom a create is running.
    entries.put(*wait, "max_waiters", std::size_t{0});
  }
  resolve_switch(entries, entries["blockWhenExhausted"], nullptr, std::size_t{0});
}

inline void resolve_dbcp_evictor(settings_builder& entries) {
  parsed_entry* period = entries["timeBetweenEvictionRunsMillis"];
  parsed_entry* test = entries["testWhileIdle"];
  parsed_entry* shorter = entries["softMinEvictableIdleTimeMillis"];
  parsed_entry* longer = entries["minEvictableIdleTimeMillis"];
  if (means(period, never)) {
    entries.put(*period, "keep_alive", never);
    entries.put(*period, "idle_timeout", never);
    for (parsed_entry* needs_evictor : {test, shorter, longer})
      mark_overridden(needs_evictor, *period);
    return;
  }
  if (test == nullptr) hand_back(period, entry_kind::no_counterpart, reasons::no_sweeps);
  resolve_switch(entries, test, period, never);
  if (shorter != nullptr && longer != nullptr) {
    if (longer->meaning < shorter->meaning) std::swap(shorter, longer);
    mark_overridden(longer, *shorter);
  } else if (means(shorter, never)) {
    hand_back(shorter, entry_kind::no_counterpart,
              "it lifts only the soft limit: minEvictableIdleTimeMillis lifts idle_timeout");
  }
}

inline void resolve_dbcp(settings_builder& entries) {
  resolve_dbcp_waiting(entries);
  resolve_dbcp_evictor(entries);
  if (parsed_entry* test = entries["testOnBorrow"]) {
    entries.put(*test, "probe_after", means(test, true) ? duration{} : never);
  }
  resolve_fairness(entries, entries["fairness"], true);
  resolve_abandoned(entries);
  resolve_statement_cache(entries, entries["maxOpenPreparedStatements"]);
}

/// Druid's testWhileIdle tests on borrow, after an idle time of timeBetweenEvictionRunsMillis.
inline void resolve_druid_probing(settings_builder& entries) {
  parsed_entry* always = entries["testOnBorrow"];
  parsed_entry* when_idle = entries["testWhileIdle"];
  parsed_entry* period = entries["timeBetweenEvictionRunsMillis"];
  if (means(period, duration{})) fail(period->source, "must be more than 0");
  if (means(always, true)) {
    entries.put(*always, "probe_after", duration{});
    for (parsed_entry* weaker : {when_idle, period}) mark_overridden(weaker, *always);
    return;
  }
  mark_applied(always);
  resolve_switch(entries, when_idle, period, never);
}

inline void resolve_druid(settings_builder& entries) {
  resolve_druid_probing(entries);
  resolve_switch(entries, entries["keepAlive"], entries["keepAliveBetweenTimeMillis"], never);
  resolve_fairness(entries, entries["useUnfairLock"], false);
  resolve_abandoned(entries);
  parsed_entry* size = entries["maxPoolPreparedStatementPerConnectionSize"];
  if (means(size, unlimited) && size->source.value.starts_with('-')) size->meaning = std::size_t{0};
  resolve_statement_cache(entries, size);
}

inline void apply_java_rules(settings_builder& entries, dialect names) {
  resolve_isolation(entries);
  if (names == dialect::dbcp) resolve_dbcp(entries);
  if (names == dialect::druid) resolve_druid(entries);
}

}  // namespace lendpool::detail::config
