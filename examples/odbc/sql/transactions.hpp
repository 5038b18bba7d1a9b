// A connection's open transaction, whether a guard, SQL text or the autocommit setting began it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "server_transaction.hpp"

namespace lendpool::odbc::detail {

/// Any error spoils its transaction, on every database: a deadlock on MariaDB or a conflict on
/// SQLite rolls all of it back, and a commit would then keep only what came after. Rolling back to
/// a savepoint proves that the rest is still there.
class transactions {
 public:
  using id = std::uint64_t;

  transactions(link& db, session& state) : link_(db), session_(state), server_(db, state) {}

  /// Once `marked_down` fires, the connection counts as lost.
  void fail_after(std::stop_token marked_down) noexcept { marked_down_ = std::move(marked_down); }

  void require_reachable() {
    if (!link_.broken() && marked_down_.stop_requested()) {
      link_.mark_broken();
      throw sql_error("08S01", "this connection's endpoint has been marked down", 0, true);
    }
    link_.require_unbroken();
  }

  /// Runs one of the borrower's calls, and counts its failure against the transaction.
  template <class Call>
  auto watch(Call call) -> decltype(call()) {
    session_.usage().any = true;
    just_ended_ = false;
    try {
      return call();
    } catch (...) {
      if (!just_ended_) spoilt_ = is_open();
      throw;
    }
  }

  /// Runs one of the borrower's texts, within `watch`. `send` gets each of its statements, apart
  /// from those that begin or end a transaction.
  template <class Send>
  void run(const script& sql, Send send) {
    try {
      for (const command& c : sql) {
        just_ended_ = false;
        require_reachable();
        c.begins_or_ends() ? begin_or_end(c) : run_statement(c, sql.size() > 1, send);
      }
      if (opener_ == opener::adapter) commit();
    } catch (...) {
      // Otherwise the transaction is spoilt, and waits for the borrower's rollback.
      const bool ends_here = sql.size() > 1 && sql.back().ends_transaction() && guards_.empty();
      if (opener_ == opener::adapter || ends_here) roll_back_quietly();
      throw;
    }
  }

  /// Other ODBC code is about to get the connection.
  void expose() {
    if (session_.pooler() && !is_open()) {
      throw sql_error("HYC00",
                      "behind a transaction pooler, take native_handle() in a transaction");
    }
    if (session_.pooler()) server_.begin();
    if (guards_.size() == 1 && !spoilt_ && !link_.broken()) server_.mark(changed_);
  }

  /// Whether a transaction may hold work that no SQL text has begun.
  bool may_hold_work() const {
    const bool used = worked_ || session_.usage().native;
    return !guards_.empty() || (opener_ != opener::text && used && is_open());
  }

  id begin() {
    guards_.reserve(guards_.size() + 1);
    const id next = ++last_guard_;
    watch([&] {
      require_reachable();
      require_unspoilt();
      if (!guards_.empty()) return server_.set_savepoint(savepoint_of(next));
      server_.begin();
      if (session_.usage().native) server_.mark(false);
    });
    guards_.push_back(next);
    return next;
  }

  void commit(id guard) {
    if (!has_guard(guard)) throw sql_error("25000", "the transaction has already ended");
    if (guard != guards_.back()) throw sql_error("25000", "an inner transaction is still open");
    if (guard == guards_.front()) return commit();
    require_reachable();
    require_unspoilt();
    watch([&] { server_.require_savepoint(savepoint_of(guard)); });
    guards_.pop_back();
  }

  void commit(const std::string& statement = "COMMIT") {
    require_reachable();
    if (guards_.size() > 1) throw sql_error("25000", "an inner transaction is still open");
    if (!is_open()) throw sql_error("25000", "there is no transaction to commit: autocommit is on");
    try {
      if (spoilt_) throw sql_error("40000", "nothing was committed, because a statement failed");
      server_.commit(statement);
    } catch (...) {
      roll_back_quietly();
      throw;
    }
    forget();
  }

  /// Does nothing if that guard has ended. A failure shows later: the connection is broken, or the
  /// outer transaction is spoilt.
  void roll_back(id guard) noexcept {
    if (!has_guard(guard)) return;
    if (guard == guards_.front()) return roll_back_quietly();
    guards_.erase(std::ranges::find(guards_, guard), guards_.end());
    spoilt_ = true;
    try {
      server_.roll_back_to(savepoint_of(guard));
      spoilt_ = false;
    } catch (const std::exception&) {  // It stays spoilt.
    }
  }

  void roll_back() {
    forget();
    require_reachable();
    try {
      server_.roll_back();
    } catch (...) {
      link_.mark_broken();  // Nobody may commit what is left.
      throw;
    }
  }

  void roll_back_quietly() noexcept {
    try {
      roll_back();
    } catch (const std::exception&) {  // The connection is broken.
    }
  }

  /// Rolls back, unless the loan is known to have left no transaction.
  void end_loan() {
    const bool known = link_.driver() != product::other && session_.usage().is_plain();
    if (!known || worked_ || spoilt_ || is_explicit()) roll_back();
    marked_down_ = {};
  }

 private:
  static std::string savepoint_of(id guard) { return "lendpool_" + std::to_string(guard); }
  bool has_guard(id guard) const { return std::ranges::find(guards_, guard) != guards_.end(); }
  bool is_explicit() const { return !guards_.empty() || opener_ != opener::none; }
  bool is_open() const { return is_explicit() || server_.is_manual(); }

  void forget() noexcept {
    just_ended_ = true;
    guards_.clear();
    opener_ = opener::none;
    spoilt_ = worked_ = changed_ = false;
  }

  void require_unspoilt() const {
    if (!spoilt_) return;
    throw sql_error("25000", "a statement of this transaction failed: end its guard, or roll back");
  }

  void begin_or_end(const command& c) {
    if (!guards_.empty()) {
      throw sql_error("25001", "a guard holds this transaction: end it with the guard");
    }
    // SQL Server needs no `;` between statements, so others may follow unannounced.
    if (c.has({"select", "insert", "update", "delete", "merge", "exec", "execute"}) ||
        (c.kind == statement_kind::begin && c.has({"commit", "rollback"}))) {
      throw sql_error("HYC00", "these statements affect a transaction: send them one at a time");
    }
    if (c.kind == statement_kind::begin) {
      // As on PostgreSQL itself, a BEGIN takes over the transaction of its batch.
      if (opener_ == opener::text || (changed_ && opener_ == opener::none)) {
        throw sql_error("25001", "a transaction is already open");
      }
      require_unspoilt();
      server_.begin(c);
      opener_ = opener::text;
    } else if (!is_one_of(c.token(1), {"", "work", "transaction", "tran"}) || c.tokens.size() > 3 ||
               c.has({"release"})) {
      throw sql_error("HYC00", "a COMMIT or ROLLBACK cannot have options, such as AND CHAIN");
    } else if (c.kind == statement_kind::rollback) {
      roll_back();
    } else if (is_open()) {
      commit(c.starts({"prepare"}) ? c.text : "COMMIT");
    } else {
      // A procedure or other ODBC code may have begun a transaction.
      execute(link_, driver_text(c, link_.driver()));
    }
  }

  template <class Send>
  void run_statement(const command& c, bool in_batch, Send send) {
    // A rollback to a savepoint is the one statement that a spoilt transaction takes.
    if (!c.starts({"rollback"})) require_unspoilt();
    if (c.kind == statement_kind::savepoint && !is_open()) {
      throw sql_error("25000", "a savepoint needs a transaction: begin one first");
    }
    // PostgreSQL runs a batch as one transaction, and a pooler needs one around the set-up.
    const transaction_pooler* const pooler = session_.pooler();
    const bool wraps = (in_batch && link_.driver() == product::postgresql && !is_open()) ||
                       (pooler != nullptr && pooler->needs_transaction(c));
    if (wraps && !is_open()) opener_ = opener::adapter;
    if (wraps) server_.begin();

    const bool has_changes = changed_ || guards_.size() > 1, ddl = commits_implicitly(link_, c);
    const bool sets_autocommit = c.starts({"set"}) && c.has({"autocommit", "@@autocommit"});
    if ((ddl && has_changes) || (sets_autocommit && (has_changes || is_explicit()))) {
      throw sql_error("25001", "this statement would commit the open transaction: end it first");
    }
    // A procedure can end the transaction that it runs in. A savepoint does not survive that.
    const bool checked =
        has_changes && link_.driver() == product::mariadb && c.kind == statement_kind::other;
    worked_ = is_open();
    if (checked) server_.set_savepoint("lendpool_call");
    send(c);
    if (checked) server_.require_savepoint("lendpool_call");
    spoilt_ = false;
    const bool writes = c.kind != statement_kind::read && !c.starts({"set", "use"}) && !ddl;
    changed_ = changed_ || (worked_ && writes);
  }

  link& link_;
  session& session_;
  server_transaction server_;
  std::stop_token marked_down_;
  std::vector<id> guards_;  // The first is the transaction, and the rest are savepoints.
  id last_guard_ = 0;
  bool just_ended_ = false;  // The current statement has ended it, and must not spoil the next.
  // Who has sent a BEGIN, other than a guard. The adapter sends one for a single text.
  enum class opener { none, text, adapter } opener_ = opener::none;
  bool spoilt_ = false;
  bool worked_ = false, changed_ = false;  // A statement has run in it; one that may have written.
};

}  // namespace lendpool::odbc::detail
