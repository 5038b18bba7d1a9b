// A connection's session: set up, probed, and made like a new one after each loan.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "../sql_options.hpp"
#include "attributes.hpp"
#include "mysql.hpp"
#include "sqlite.hpp"
#include "time_zone.hpp"
#include "transaction_pooler.hpp"

namespace lendpool::odbc::detail {

class session {
 public:
  /// A connection that is not `pooled` has no next borrower, and needs no cleaner.
  session(link& db, const sql_options& options, bool pooled)
      : link_(db), options_(options), configured_(options) {
    require_promised_tls();
    require_utf8();
    if (!options.catalog.empty()) link_.set_catalog(options.catalog);
    if (db.driver() == product::postgresql &&
        (options.transaction_pooler ? *options.transaction_pooler
                                    : transaction_pooler::is_in_front_of(db))) {
      pooler_.emplace(db, options_).begin("BEGIN");  // Only a transaction shows the set-up.
    } else {
      set_up();
    }
    if (!options.init_sql.empty()) require_utf8();
    if (db.driver() == product::postgresql) zone_.learn(db);
    if (pooler_) pooler_->roll_back();
    if (options.require_writable) require_writable(true);
    if (pooled) remember();
    link_.set_autocommit(options.autocommit || pooler_);
  }

  /// These include what the borrower has set.
  const sql_options& options() const noexcept { return options_; }
  loan_usage& usage() noexcept { return usage_; }
  transaction_pooler* pooler() noexcept { return pooler_ ? &*pooler_ : nullptr; }
  time_zone& zone() noexcept { return zone_; }

  /// Records a statement that the borrower is about to run.
  void note(const command& c) {
    if (pooler_) pooler_->check(c);
    usage_.note(c, link_.driver());
    zone_.note(c);
  }

  // No transaction may be open in the next two.

  void set_read_only(bool on) {
    if (link_.sql().read_only.empty()) {
      link_.set(SQL_ATTR_ACCESS_MODE, on ? SQL_MODE_READ_ONLY : SQL_MODE_READ_WRITE, "read_only");
    } else if (!pooler_) {
      change(on ? link_.sql().read_only : link_.sql().read_write);
    }
    options_.read_only = on;
  }

  void set_isolation(isolation level) {
    if (link_.sql().isolation.empty()) {
      set_isolation_attribute(level);
    } else if (!pooler_) {
      change(with_value(link_.sql().isolation, name_of(level)));
    }
    options_.isolation = level;
  }

  /// A round trip, which leaves no transaction open unless autocommit is off.
  void validate() {
    link_.require_not_known_dead();
    const std::string& own = options_.validation_query;
    if (!own.empty() || !options_.require_writable || link_.sql().takes_writes.empty()) {
      execute(link_, own.empty() ? link_.sql().validation_query : own);
    }
    if (options_.require_writable) require_writable(false);
    link_.clear_suspicion();
  }

  /// Follows the rollback, since a change of autocommit would commit. False: the session cannot be
  /// shown to be clean.
  bool reset() {
    const bool cleanable = !cleaner_ || cleaner_->can_clean(usage_);
    if (!options_.reset_sql.empty()) run_committed(options_.reset_sql);
    if (!cleanable) return false;
    if (usage_.native || usage_.changed_settings || !options_.reset_sql.empty()) undo_settings();
    if (cleaner_) cleaner_->clean(usage_);
    link_.set_autocommit(options_.autocommit || pooler_);
    link_.require_not_known_dead();
    if (!options_.keep_session) zone_.restore();
    usage_ = {};
    return true;
  }

 private:
  std::unique_ptr<cleaner> make_cleaner() {
    const auto& init_sql = options_.init_sql;
    switch (link_.driver()) {
      case product::sqlite: return std::make_unique<sqlite_cleaner>(link_, init_sql);
      case product::postgresql:
        return std::make_unique<postgresql_cleaner>(link_, settings_, init_sql);
      case product::mariadb:
        return std::make_unique<mysql_cleaner>(link_, init_sql, !options_.reset_sql.empty());
      default: return std::make_unique<cleaner>(link_, init_sql);
    }
  }

  void set_up() {
    const bool postgresql = link_.driver() == product::postgresql;
    if (!options_.schema.empty()) {
      if (!postgresql) throw sql_error("HYC00", "schema is for PostgreSQL: use init_sql");
      execute(link_, "SELECT set_config('search_path', ?, false)", {options_.schema});
    }
    if (options_.network_timeout != never && link_.driver() == product::other) {
      link_.set(SQL_ATTR_CONNECTION_TIMEOUT, whole_seconds(options_.network_timeout),
                "network_timeout");
    }
    // By the attribute, so that the driver's own record of the level is right.
    if (options_.isolation) set_isolation_attribute(*options_.isolation);
    if (!options_.init_sql.empty()) run_committed(options_.init_sql);
    // These two come after init_sql, which may have to write, and may take long.
    if (options_.read_only) set_read_only(true);
    if (options_.query_timeout != never && !link_.sql().query_timeout_ms.empty()) {
      change(with_value(link_.sql().query_timeout_ms,
                        std::to_string(whole_milliseconds(options_.query_timeout))));
    }
  }

  void remember() {
    catalog_ = link_.catalog();
    attributes_ = read_attributes(link_);
    if (pooler_) return;
    if (!link_.sql().snapshot.empty()) settings_ = query_text(link_, link_.sql().snapshot);
    if (!options_.keep_session) cleaner_ = make_cleaner();
  }

  // Undoes the setters, and what other ODBC code did through attributes.
  void undo_settings() {
    if (usage_.native || link_.driver() == product::other) restore_attributes(link_, attributes_);
    if (link_.driver() != product::sqlite) link_.set_catalog(catalog_);
    if (!settings_.empty()) change(settings_);
    options_ = configured_;
  }

  void change(std::string_view sql) {
    // MariaDB's settings begin no transaction, and each change of autocommit is a round trip.
    const auto run = [&] { execute(link_, sql); };
    link_.driver() == product::mariadb ? run() : link_.autocommitted(run);
    link_.count_own_change();
  }

  void run_committed(const std::vector<std::string>& statements) {
    link_.autocommitted([&] {
      bool open = false;
      for (const std::string& text : statements) {
        for (const command& c : statements_of(link_, text, link_.sql().splits_batches)) {
          execute(link_, driver_text(c, link_.driver()));
          open = !c.ends_transaction() && (open || c.kind == statement_kind::begin);
        }
      }
      if (open) throw sql_error("25001", "init_sql or reset_sql leaves a transaction open");
    });
  }

  // A driver may substitute a level. SQL allows a stronger one, and SQLite has no other.
  void set_isolation_attribute(isolation level) {
    const auto wanted = static_cast<SQLULEN>(level);
    const std::string name = name_of(level);
    link_.set(SQL_ATTR_TXN_ISOLATION, wanted, "isolation");
    if (link_.get(SQL_ATTR_TXN_ISOLATION).value_or(wanted) < wanted) {
      throw sql_error("HYC00", "this driver does not have the isolation level " + name);
    }
  }

  void require_utf8() {
    if (link_.sql().speaks_utf8.empty() || query_text(link_, link_.sql().speaks_utf8) == "1")
      return;
    throw sql_error("HY000", "this data source does not exchange text as UTF-8: " +
                                 std::string(link_.sql().utf8_advice));
  }

  // MariaDB's driver takes FORCETLS for a wish, and goes on in the clear if the server has no TLS.
  void require_promised_tls() {
    if (link_.driver() != product::mariadb) return;
    if (is_one_of(trim(setting_of(link_.address(), "FORCETLS")), {"", "0"})) return;
    if (query_text(link_, "SHOW SESSION STATUS LIKE 'Ssl_cipher'").empty()) {
      throw sql_error("08001", "FORCETLS is set, but the server does not offer SSL/TLS", 0, true);
    }
  }

  void require_writable(bool connecting) {
    if (link_.driver() == product::sqlite && connecting) {
      // A write that changes nothing. A file does not become read-only while it is open.
      const std::string version = query_text(link_, "PRAGMA user_version");
      execute(link_, "SAVEPOINT lendpool; PRAGMA user_version = " + version + "; ROLLBACK");
    }
    const std::string_view sql = link_.sql().takes_writes;
    if (sql.empty() ? link_.info_text(SQL_DATA_SOURCE_READ_ONLY) == "Y"
                    : query_text(link_, sql) != "1") {
      throw sql_error("25006", link_.address().describe() + " does not take writes", 0, true);
    }
  }

  link& link_;
  sql_options options_;
  const sql_options configured_;
  std::optional<transaction_pooler> pooler_;
  std::unique_ptr<cleaner> cleaner_;
  loan_usage usage_;
  time_zone zone_;
  // What a new session has, for `undo_settings`.
  std::string catalog_, settings_;
  attributes attributes_;
};

}  // namespace lendpool::odbc::detail
