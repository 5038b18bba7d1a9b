// The calls that begin and end a transaction, which differ for each driver and behind a pooler.
#pragma once

#include <string>
#include <utility>

#include "../session/session.hpp"

namespace lendpool::odbc::detail {

class server_transaction {
 public:
  server_transaction(link& db, session& state) : link_(db), session_(state) {}

  /// Whether autocommit is off, so that any statement begins a transaction.
  bool is_manual() const {
    return session_.pooler() ? !session_.options().autocommit : !held_ && !link_.autocommit();
  }

  /// Joins a transaction that is already open, or fails. It never commits one.
  void begin() {
    if (session_.pooler()) return session_.pooler()->begin("BEGIN");
    if (!link_.autocommit()) return;
    if (link_.sql().begin.empty()) return hold();
    const bool takes_no_lock = link_.driver() == product::sqlite && session_.options().read_only;
    execute(link_, takes_no_lock ? "BEGIN" : link_.sql().begin);
  }

  /// The same with the borrower's own BEGIN, which may have options.
  void begin(const command& c) {
    transaction_pooler* const pooler = session_.pooler();
    if (pooler != nullptr && !pooler->in_transaction()) return pooler->begin(c.text);
    execute(link_, driver_text(c, link_.driver()));
    // With autocommit on, the statements after an implicit commit would each commit as well.
    if (link_.driver() == product::mariadb) hold();
  }

  /// `statement` may also be a PREPARE TRANSACTION. If this throws, `roll_back` must follow.
  void commit(const std::string& statement) {
    // Once psqlODBC knows that the connection is dead, it reports success and commits nothing.
    link_.require_not_known_dead();
    if (std::exchange(marked_, false)) {
      require_savepoint(marker);
    } else if (session_.usage().native && link_.driver() == product::postgresql) {
      // Unlike COMMIT, this fails if the transaction has been aborted or has ended.
      if (!session_.pooler() || session_.pooler()->in_transaction()) set_savepoint(marker);
    }
    if (session_.pooler()) return session_.pooler()->commit(statement);
    if (link_.autocommit() || statement != "COMMIT") return execute(link_, statement);
    end(SQL_COMMIT, "commit");
  }

  /// Ends the transaction, however it began.
  void roll_back() {
    marked_ = false;
    if (session_.pooler()) return session_.pooler()->roll_back();
    end(SQL_ROLLBACK, "rollback");
    // psqlODBC has seen every BEGIN that the adapter has seen.
    const bool postgresql = link_.driver() == product::postgresql;
    if (link_.sql().rollback.empty() || (postgresql && session_.usage().is_plain())) return;
    try {
      link_.autocommitted([&] { execute(link_, link_.sql().rollback); });
    } catch (const sql_error&) {
      // PostgreSQL refuses the BEGIN in an aborted transaction. Some other databases call a
      // rollback without a transaction an error.
      if (postgresql) return execute(link_, "ROLLBACK");
      if (link_.broken() || link_.driver() != product::other) throw;
    }
  }

  void set_savepoint(const std::string& name) {
    if (!link_.sql().before_savepoint.empty()) execute(link_, link_.sql().before_savepoint);
    execute(link_, with_value(link_.sql().savepoint, name));
  }

  /// Releases a savepoint, which fails if the transaction has ended since it was set.
  void require_savepoint(const std::string& name) {
    if (link_.sql().release.empty()) return;
    try {
      execute(link_, with_value(link_.sql().release, name));
    } catch (const sql_error& error) {
      if (link_.broken() || error.state() == "25P02") throw;
      throw sql_error("40000", "a procedure or other ODBC code has ended the open transaction");
    }
  }

  void roll_back_to(const std::string& name) {
    execute(link_, with_value(link_.sql().rollback_to, name));
    require_savepoint(name);
  }

  /// Lets `commit` notice if other ODBC code loses the transaction, as in a deadlock.
  void mark(bool has_changes) {
    if (marked_ || link_.sql().release.empty()) return;
    // A savepoint would keep the borrower from choosing PostgreSQL's isolation level.
    if (link_.driver() == product::postgresql && !has_changes) return;
    marked_ = true;
    try {
      set_savepoint(marker);
    } catch (const sql_error&) {  // The commit will miss the savepoint.
    }
  }

 private:
  static constexpr const char* marker = "lendpool_native";

  void hold() {
    if (!link_.autocommit()) return;
    link_.set_autocommit(false);
    held_ = true;
  }

  void end(SQLSMALLINT how, const char* doing) {
    link_.check(link_.end_transaction(how), doing);
    if (std::exchange(held_, false)) link_.set_autocommit(true);
  }

  link& link_;
  session& session_;
  bool held_ = false;  // Autocommit is off only for this transaction.
  bool marked_ = false;
};

}  // namespace lendpool::odbc::detail
