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

  transaction_pooler(link& db, const sql_options& options)
      : read_only(options.read_only),
        link_(db),
        manual_(!options.autocommit),
        keeps_session_(options.keep_session) {
    if (!options.reset_sql.empty()) refuse("reset_sql");
    if (!options.schema.empty()) set_up_ += set_search_path(options.schema);
    for (const std::string& text : with_conn_settings(db, options.init_sql)) {
      for (const command& c : script{text, db.driver()}.commands) {
        if (!c.starts({"set"}) || c.has({"characteristics", "default_transaction_read_only",
                                         "default_transaction_isolation"})) {
          refuse("init_sql, other than a SET that can follow BEGIN,");
        }
        set_up_ += c.text + ';';
      }
    }
    if (const std::uint32_t limit = whole_milliseconds(options.query_timeout); limit != 0) {
      set_up_ += "SET LOCAL statement_timeout = " + std::to_string(limit);
    }
    // The pooler carries these from session to session, and would carry their reset too.
    reset_ = discard_session +
             query_text(db,
                        "SELECT 'SELECT ' || string_agg(format('set_config(%L, %L, false)', name, "
                        "setting), ', ') FROM pg_settings WHERE setting <> reset_val AND name IN "
                        "('application_name', 'client_encoding', 'DateStyle', 'TimeZone')");
    // The driver has set this on connecting.
    execute(db, keeps_session_ ? "RESET extra_float_digits" : reset_);
    if (!options.init_sql.empty() || !options.schema.empty()) {
      begin("BEGIN");
      roll_back();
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

  /// Whether any set-up or reset is needed at all.
  bool wraps() const { return !keeps_session_ || has_set_up(); }

  /// A few statements cannot run in a transaction, and leave nothing behind.
  bool needs_transaction(const script& sql) const {
    const bool maintenance =
        sql.is_one(statement_kind::other) &&
        (sql.commands[0].starts({"vacuum"}) || sql.commands[0].has({"concurrently"}));
    return manual_ || has_set_up() || (wraps() && !maintenance);
  }

  bool in_transaction() const noexcept { return open_; }

  /// Does nothing inside a transaction.
  void begin(const std::string& statement) {
    if (open_) return;
    std::string sql = statement + ';';
    if (!isolation.empty() && !holds(lower(statement), "isolation")) {
      sql += "SET TRANSACTION ISOLATION LEVEL " + isolation + ';';
    }
    if (read_only) sql += "SET TRANSACTION READ ONLY;";
    open_ = true;
    execute(link_, sql + set_up_);
  }

  /// A failed COMMIT would skip the reset, so deferred constraints are checked before it.
  void commit(const std::string& statement = "COMMIT") {
    const bool prepares = lower(statement).starts_with("prepare");
    end("SET CONSTRAINTS ALL IMMEDIATE;" + (prepares ? statement : "COMMIT"));
  }
  void roll_back() { end("ROLLBACK"); }

  /// The modes of the next transaction. An empty level is the server's.
  bool read_only;
  std::string isolation;

 private:
  [[noreturn]] static void refuse(const std::string& what) {
    throw sql_error("HYC00", what +
                                 " is refused behind a transaction pooler, where a session lasts "
                                 "for one transaction: use its form for one transaction, or set "
                                 "transaction_pooler to false if the pooler is in session mode");
  }

  // A SELECT of set_config would keep the borrower from choosing an isolation level.
  static std::string set_search_path(const std::string& schemas) {
    std::string names;
    tokenizer source{schemas, product::postgresql, false};
    for (std::string token; !(token = source.next()).empty();) {
      const bool quoted = token.starts_with('"') && schemas[source.end() - 1] == '"';
      if (!quoted && token != "," && !is_word_character(token[0]))
        refuse("a schema without quotes");
      names += schemas.substr(source.start(), source.end() - source.start()) + ' ';
    }
    return "SET LOCAL search_path = " + names + ';';
  }

  bool has_set_up() const { return read_only || !isolation.empty() || !set_up_.empty(); }

  void end(const std::string& statement) {
    if (open_) execute(link_, wraps() ? statement + ';' + reset_ : statement);
    open_ = false;
  }

  link& link_;
  bool manual_, keeps_session_, open_ = false;
  std::string set_up_, reset_;
};

}  // namespace lendpool::odbc::detail
