// JDBC URLs and driver properties, in ODBC's terms.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../connection_string.hpp"
#include "../detail/login.hpp"
#include "../sql_options.hpp"

namespace lendpool::odbc::detail {

// URLs and values may hold passwords, so no error quotes them.
[[noreturn]] inline void refuse_jdbc(const std::string& problem) {
  throw sql_error("08001", problem + ": write an ODBC connection string instead");
}

struct jdbc_url {
  /// One for each host.
  std::vector<connection_string> endpoints{};
  std::vector<std::pair<std::string, std::string>> properties{};
};

inline void set_host(connection_string& endpoint, std::string_view host, const char* usual_port) {
  const bool ipv6 = host.starts_with('[');
  if (ipv6) host.remove_prefix(1);
  const std::string_view name = take_until(host, ipv6 ? "]" : ":");
  if (ipv6 && host.starts_with(':')) host.remove_prefix(1);
  if (name.find_first_of("()=") != std::string_view::npos || !(host.empty() || is_number(host))) {
    refuse_jdbc("the JDBC URL's hosts are not of the form host:port");
  }
  endpoint.set("Server", name.empty() ? "localhost" : name);
  endpoint.set("Port", host.empty() ? usual_port : host);
}

/// The drivers have the names under which Debian and Ubuntu register them.
inline jdbc_url parse_jdbc_url(std::string_view url) {
  std::string_view place = take_until(url, "?");
  take_until(place, ":");
  const std::string scheme = lower(take_until(place, ":"));
  jdbc_url parsed;
  for (std::string_view property : split(url, "&")) {
    const std::string_view name = take_until(property, "=");
    parsed.properties.emplace_back(name, url_decode(property));
  }

  if (scheme == "sqlite") {
    if (place.empty() || place.starts_with(':') || place.starts_with("file:")) {
      refuse_jdbc("the JDBC URL does not name a plain SQLite file");
    }
    // SQLite's own default, which the ODBC driver lowers.
    connection_string endpoint{"Driver=SQLite3;SyncPragma=FULL"};
    parsed.endpoints.push_back(endpoint.set("Database", place));
    return parsed;
  }
  if (!is_one_of(scheme, {"postgresql", "mysql", "mariadb"})) {
    refuse_jdbc("only JDBC URLs for sqlite, postgresql, mysql and mariadb can be translated");
  }
  const bool postgresql = scheme == "postgresql";
  if (holds(place, "@")) refuse_jdbc("the JDBC URL has credentials before its host");
  std::string_view hosts;
  if (place.starts_with("//")) {
    place.remove_prefix(2);
    hosts = take_until(place, "/");
  } else if (!postgresql || holds(place, ":")) {
    refuse_jdbc("the JDBC URL does not go on with //host/database");
  }
  if (holds_any(place, {";", "="})) refuse_jdbc("the JDBC URL has properties before its ?");
  for (const std::string_view host : split(hosts.empty() ? "localhost" : hosts, ",")) {
    // With OPTION=2 an UPDATE counts the rows that it matched, as it does in JDBC.
    connection_string endpoint{postgresql ? "Driver={PostgreSQL Unicode}"
                                          : "Driver={MariaDB Unicode};OPTION=2"};
    set_host(endpoint, trim(host), postgresql ? "5432" : "3306");
    if (!place.empty()) endpoint.set("Database", postgresql ? url_decode(place) : place);
    parsed.endpoints.push_back(std::move(endpoint));
  }
  return parsed;
}

/// One property of a JDBC driver, applied to one endpoint.
class jdbc_property {
 public:
  jdbc_property(std::string_view name, std::string value, connection_string& endpoint,
                sql_options& sql)
      : value_(std::move(value)), endpoint_(endpoint), sql_(sql) {
    // Spring writes cachePrepStmts as cache-prep-stmts.
    name_ = replace_all(replace_all(lower(name), "-", ""), "_", "");
  }

  /// False if it only tunes the Java driver. One that is unknown might be about security, and is
  /// refused.
  bool apply() {
    if (is("user")) return set("Uid", value_);
    if (is("password")) return set("Pwd", value_);
    const product driver = endpoint_.driver();
    if ((driver == product::sqlite && apply_to_sqlite()) ||
        (driver == product::postgresql && apply_to_postgresql()) ||
        (driver == product::mariadb && apply_to_mariadb())) {
      return true;
    }
    if (only_tunes_java()) return false;
    refuse_jdbc("has no known counterpart in ODBC");
  }

 private:
  bool is(std::string_view name) const { return name_ == name; }

  bool only_tunes_java() const {
    return is_one_of(name_.substr(name_.rfind('.') + 1), {"cacheprepstmts",
                                                          "prepstmtcachesize",
                                                          "prepstmtcachesqllimit",
                                                          "useserverprepstmts",
                                                          "uselocalsessionstate",
                                                          "rewritebatchedstatements",
                                                          "rewritebatchedinserts",
                                                          "cacheresultsetmetadata",
                                                          "cacheserverconfiguration",
                                                          "elidesetautocommits",
                                                          "maintaintimestats",
                                                          "useunicode",
                                                          "characterencoding",
                                                          "servertimezone",
                                                          "uselegacydatetimecode",
                                                          "zerodatetimebehavior",
                                                          "allowpublickeyretrieval",
                                                          "autoreconnect",
                                                          "preparethreshold",
                                                          "preparedstatementcachequeries",
                                                          "defaultrowfetchsize",
                                                          "tcpkeepalive",
                                                          "stringtype",
                                                          "mergesql",
                                                          "slowsqlmillis"});
  }

  bool set(std::string_view key, std::string_view value) {
    endpoint_.set(key, value);
    return true;
  }

  bool set_pqopt(std::string_view name, const std::string& value) {
    add_pqopt(endpoint_, name, value);
    return true;
  }

  bool flag() const {
    const std::string word = lower(value_);
    if (is_one_of(word, {"", "true", "on", "yes", "1"})) return true;
    if (is_one_of(word, {"false", "off", "no", "0"})) return false;
    refuse_jdbc("is neither true nor false");
  }

  template <class Unit, class Field>
  bool set_limit(Field& field) {
    if (!is_number(value_) || value_.size() > 15) refuse_jdbc("is not a number");
    const Unit limit{std::stoll(value_)};
    field = limit == Unit{} ? never : duration{limit};
    return true;
  }

  bool apply_to_sqlite() {
    if (is("foreignkeys")) return set("FKSupport", flag() ? "1" : "0");
    if (is("journalmode")) return set("JournalMode", value_);
    if (is("synchronous")) return set("SyncPragma", value_);
    // To this driver, 0 is a quarter of an hour.
    return is("busytimeout") && is_number(value_) && set("Timeout", value_ == "0" ? "1" : value_);
  }

  bool apply_to_postgresql() {
    using std::chrono::seconds;
    if (is("servername")) return set("Server", value_);
    if (is("portnumber")) return set("Port", value_);
    if (is("databasename")) return set("Database", value_);
    if (is("sslmode")) {
      // psqlODBC takes a mode that it does not know for "disable".
      const std::string mode = lower(value_);
      return is_one_of(mode,
                       {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"}) &&
             set("SSLmode", mode);
    }
    if (is("ssl")) return !flag() || endpoint_.get("SSLmode") || set("SSLmode", "verify-full");
    if (is("sslrootcert") || is("sslcert") || is("options")) return set_pqopt(name_, value_);
    if (is("applicationname")) return set_pqopt("application_name", value_);
    if (is("targetservertype")) {
      const bool primary = value_ == "primary" || value_ == "master";
      return value_ == "any" || (primary && set_pqopt("target_session_attrs", "read-write"));
    }
    if (is("connecttimeout") || is("logintimeout")) return set_limit<seconds>(sql_.login_timeout);
    if (is("sockettimeout")) return set_limit<seconds>(sql_.network_timeout);
    if (is("currentschema")) sql_.schema = value_;
    if (is("readonly")) sql_.read_only = flag();
    return is("currentschema") || is("readonly");
  }

  bool apply_to_mariadb() {
    using std::chrono::milliseconds;
    if (is("connecttimeout")) return set_limit<milliseconds>(sql_.login_timeout);
    if (is("sockettimeout")) return set_limit<milliseconds>(sql_.network_timeout);
    if (is("serversslcert")) return set("SSLCA", value_);
    if (is("verifyservercertificate")) return set("SSLVERIFY", flag() ? "1" : "0");
    // Of the two Java drivers' meanings, this is the safer: the certificate is checked.
    if (is("usessl") || is("requiressl")) {
      return !flag() ||
             (set("FORCETLS", "1") && (endpoint_.get("SSLVERIFY") || set("SSLVERIFY", "1")));
    }
    const std::string mode = is("sslmode") ? lower(value_) : "";
    if (is_one_of(mode, {"required", "trust"})) return set("FORCETLS", "1");
    if (mode.starts_with("verify")) return set("FORCETLS", "1") && set("SSLVERIFY", "1");
    return mode.starts_with("disable");
  }

  std::string name_, value_;
  connection_string& endpoint_;
  sql_options& sql_;
};

}  // namespace lendpool::odbc::detail
