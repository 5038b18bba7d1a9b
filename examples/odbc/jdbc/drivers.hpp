// What the properties of each Java driver mean, in the terms of its ODBC driver.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "../detail/login.hpp"
#include "properties.hpp"
#include "url.hpp"

namespace lendpool::odbc::detail::jdbc {

class property_translator {
 public:
  property_translator(jdbc_properties& from, java_driver driver, configuration& to)
      : from_(from), driver_(driver), to_(to) {}

  /// `data_source_class` says that properties name the server, and no URL does.
  void translate(bool data_source_class) {
    if (data_source_class) {
      copy("servername", "Server");
      copy("portnumber", "Port");
      copy("databasename", "Database");
    }
    copy("user", "Uid");
    copy("password", "Pwd");
    const product odbc_driver = to_.endpoints.front().driver();
    if (odbc_driver == product::sqlite) translate_sqlite();
    if (odbc_driver == product::postgresql) translate_postgresql();
    if (odbc_driver == product::mariadb) translate_mysql();
  }

 private:
  void set(std::string_view key, std::string_view value) {
    for (connection_string& endpoint : to_.endpoints) endpoint.set(key, value);
  }
  void set_pqopt(std::string_view name, const std::string& value) {
    for (connection_string& endpoint : to_.endpoints) add_pqopt(endpoint, name, value);
  }
  void copy(std::string_view property, std::string_view key) {
    if (const auto value = from_.take(property)) set(key, *value);
  }

  /// In Java, 0 is no limit.
  std::optional<duration> take_timeout(std::string_view name, std::chrono::milliseconds unit) {
    const std::optional<int> count = from_.take_number(name);
    if (!count) return std::nullopt;
    return *count == 0 ? never : duration{*count * unit};
  }

  void translate_timeouts(std::chrono::milliseconds unit) {
    const auto connect = take_timeout("connecttimeout", unit);
    const auto login = take_timeout("logintimeout", std::chrono::seconds{1});
    if (connect || login) {
      to_.sql.login_timeout = std::min(connect.value_or(never), login.value_or(never));
    }
    to_.sql.network_timeout = take_timeout("sockettimeout", unit).value_or(to_.sql.network_timeout);
  }

  void translate_sqlite() {
    if (const auto on = from_.take_flag("foreignkeys")) set("FKSupport", *on ? "1" : "0");
    const auto journal =
        from_.take_choice("journalmode", {"delete", "truncate", "persist", "memory", "wal", "off"});
    if (journal) set("JournalMode", *journal);
    const auto sync =
        from_.take_choice("synchronous", {"off", "normal", "full", "extra", "0", "1", "2", "3"});
    if (sync) set("SyncPragma", *sync);
    // To the ODBC driver, 0 is a quarter of an hour.
    if (const auto wait = from_.take_number("busytimeout")) {
      set("Timeout", std::to_string(std::max(*wait, 1)));
    }
  }

  void translate_postgresql() {
    // pgjdbc tries TLS by default, and psqlODBC does not. A mode that psqlODBC does not know would
    // also mean no TLS.
    auto mode = from_.take_choice(
        "sslmode", {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"});
    const bool ssl = from_.take_flag("ssl").value_or(false);
    if (!mode) mode = to_.endpoints.front().get("SSLmode");
    if (!mode && (ssl || driver_ != java_driver::none)) mode = ssl ? "verify-full" : "prefer";
    if (from_.take_choice("sslfactory", {"org.postgresql.ssl.nonvalidatingfactory"}) && mode &&
        mode->starts_with("verify")) {
      mode = "require";
    }
    if (mode) set("SSLmode", *mode);

    for (const std::string_view name : {"sslrootcert", "sslcert", "sslkey", "sslpassword",
                                        "options", "application_name", "channel_binding"}) {
      if (const auto value = from_.take(jdbc_properties::normalize(name))) set_pqopt(name, *value);
    }
    if (from_.take_choice("targetservertype", {"any", "primary", "master"}).value_or("any") !=
        "any") {
      set_pqopt("target_session_attrs", "read-write");
      to_.sql.require_writable = true;  // This also notices a primary that is demoted later.
    }
    translate_timeouts(std::chrono::seconds{1});
    if (const auto path = from_.take("currentschema")) to_.sql.schema = *path;
    if (const auto on = from_.take_flag("readonly")) to_.sql.read_only = *on;
  }

  void translate_mysql() {
    translate_mysql_tls();
    translate_timeouts(std::chrono::milliseconds{1});
    if (driver_ == java_driver::none) return;
    // The bits of the driver's OPTION key. By default, JDBC counts the rows that an UPDATE matched.
    constexpr unsigned long found_rows = 1 << 1;
    unsigned long bits = from_.take_flag("useaffectedrows").value_or(false) ? 0 : found_rows;
    if (from_.take_flag("allowmultiqueries").value_or(false)) bits |= batches_option;
    set("OPTION", std::to_string(bits));
  }

  void translate_mysql_tls() {
    const auto mode =
        from_.take_choice("sslmode", {"disable", "disabled", "preferred", "required", "trust",
                                      "verify-ca", "verify_ca", "verify-full", "verify_identity"});
    // The older switches count only if there is no mode.
    const auto use = from_.take_flag("usessl");
    const auto verify = from_.take_flag("verifyservercertificate");
    const bool require = from_.take_flag("requiressl").value_or(false);
    const bool trust = from_.take_flag("trustservercertificate").value_or(false);
    const auto authority = from_.take("serversslcert");
    if (mode ? mode->starts_with("disable") : use == false) return;

    // Only MySQL's Java driver uses TLS unasked, and only it skips the certificate by default.
    const bool is_mysql = driver_ == java_driver::mysql;
    const bool forced = mode ? mode != "preferred" : use || require || verify == true;
    const bool verified = mode ? mode->starts_with("verify")
                               : forced && verify.value_or((!is_mysql || authority) && !trust);
    if (authority && mode != "trust") set("SSLCA", *authority);
    if (forced) set("FORCETLS", "1");
    if (verified) set("SSLVERIFY", "1");
    // The ODBC driver has no "preferred" mode, but a cipher list makes it use TLS if it is offered.
    if (!forced && (mode || is_mysql)) set("SSLCIPHER", "DEFAULT");
  }

  jdbc_properties& from_;
  java_driver driver_;
  configuration& to_;
};

}  // namespace lendpool::odbc::detail::jdbc
