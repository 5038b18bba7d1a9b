// PostgreSQL behind a pooler that may run each transaction in another server session.
#pragma once

#include <string>
#include <utility>

#include "../sql_options.hpp"
#include "postgresql.hpp"

namespace lendpool::odbc::detail {

/// A reset on return could reach another server session than the one that was changed. So here a
/// session lasts for one transaction: the set-up is sent with its BEGIN, and the reset with its
/// COMMIT or ROLLBACK. A pooler never divides one message between two sessions.
class transaction_pooler {
 public:
  /// A pooler logs in to the server by itself, and sets the client's application name afterwards.
  static bool is_in_front_of(link& db) {
    return query_text(db,
                      "SELECT source <> 'client' AND reset_val <> 'lendpool' FROM pg_settings "
                      "WHERE name = 'application_name'") == "1";
  }

  transaction_pooler(link& db, const sql_options& options) : link_(db), options_(options) {
    // The pooler carries these from session to session, and would carry their reset too.
    reset_ = discard_session +
             query_text(db,
                        "SELECT 'SELECT ' || string_agg(format('set_config(%L, %L, false)', name, "
                        "setting), ', ') FROM pg_settings WHERE setting <> reset_val AND name IN "
                        "('application_name', 'client_encoding', 'DateStyle', 'TimeZone')");
    // The driver has set this on connecting.
    execute(db, options.keep_session ? "RESET extra_float_digits" : reset_);
    if (options.keep_session && options.init_sql.empty()) reset_.clear();
    if (!options.reset_sql.empty()) refuse("reset_sql");
    if (!with_conn_settings(db, {}).empty()) refuse("ConnSettings");
    if (!options.schema.empty()) set_up_ = query_text(db, set_search_path, {options.schema});
    for (const std::string& text : options.init_sql) {
      for (const command& c : split_statements(text, db.driver())) {
        if (!c.starts({"set"}) || c.has({"characteristics", "default_transaction_read_only",
                                         "default_transaction_isolation"})) {
          refuse("init_sql, other than a SET that can follow BEGIN,");
        }
        set_up_ += c.text + "\n;";
      }
    }
    if (const std::uint32_t limit = whole_milliseconds(options.query_timeout); limit != 0) {
      set_up_ += "SET LOCAL statement_timeout = " + std::to_string(limit);
    }
  }

  /// Refuses a statement whose purpose is to outlast its transaction.
  void check(const command& c) const {
    const bool lasting_set =
        c.starts({"set"}) && !is_one_of(c.token(1), {"local", "transaction", "constraints"});
    if (lasting_set || c.starts({"listen", "load"}) ||
        (c.starts({"prepare"}) && !c.ends_transaction()) || c.has_pair({"with"}, {"hold"}) ||
        (c.creates_temporary() && !c.has_pair({"commit"}, {"drop"})) ||
        (c.has_pair({"set_config"}, {"("}) && !c.has({"true"})) ||
        c.has({"pg_advisory_lock", "pg_advisory_lock_shared", "pg_try_advisory_lock",
               "pg_try_advisory_lock_shared"})) {
      refuse("a statement that changes the session");
    }
  }

  bool in_transaction() const noexcept { return open_; }

  /// Does nothing inside a transaction.
  void begin(const std::string& statement) {
    if (std::exchange(open_, true)) return;
    // The dialect explains the comment. The statement may have chosen its own isolation level.
    execute(link_, "/**/" + statement + "\n;" + settings(!holds(lower(statement), "isolation")));
  }

  /// A few statements cannot run in a transaction, and leave nothing behind.
  bool needs_transaction(const command& c) const {
    const bool maintenance =
        c.kind == statement_kind::other && (c.starts({"vacuum"}) || c.has({"concurrently"}));
    return !options_.autocommit || !settings(true).empty() ||
           !(options_.keep_session || maintenance);
  }

  /// A failed COMMIT would skip the reset, so deferred constraints are checked before it.
  void commit(const std::string& statement) { end("SET CONSTRAINTS ALL IMMEDIATE;" + statement); }
  void roll_back() { end("ROLLBACK"); }

 private:
  // Gives a SET with each name quoted. A SELECT of set_config would need no quotes, but would keep
  // the borrower from choosing an isolation level.
  static constexpr const char* set_search_path =
      "SELECT 'SET LOCAL search_path = ' || string_agg(quote_ident(array_to_string("
      "parse_ident(name[1]), '.')), ', ') || ';' "
      "FROM regexp_matches(?, '((?:[^,\"]|\"[^\"]*(?:\"|$))+)', 'g') name";

  [[noreturn]] static void refuse(const std::string& what) {
    throw sql_error(
        "HYC00",
        what +
            " is refused behind a transaction pooler, where a session lasts "
            "for one transaction: use its form for one transaction, put it on the role, or set "
            "transaction_pooler to false if the pooler is in session mode");
  }

  std::string settings(bool with_isolation) const {
    std::string sql = options_.read_only ? "SET TRANSACTION READ ONLY;" : "";
    if (options_.isolation && with_isolation) {
      sql += "SET TRANSACTION ISOLATION LEVEL " + name_of(*options_.isolation) + ';';
    }
    return sql + set_up_;
  }

  void end(const std::string& statement) {
    if (open_) execute(link_, statement + "\n;" + reset_);
    open_ = false;
  }

  link& link_;
  const sql_options& options_;  // The session's, with the borrower's changes.
  std::string set_up_, reset_;
  bool open_ = false;
};

}  // namespace lendpool::odbc::detail
