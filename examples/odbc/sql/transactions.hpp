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
    const std::uint64_t ended_before = ended_;
    try {
      return call();
    } catch (...) {
      if (ended_ == ended_before) spoilt_ = is_open();
      throw;
    }
  }

  /// Has `send` run one of the borrower's texts, within `watch`.
  template <class Send>
  void run(const script& sql, Send send) {
    using enum statement_kind;
    require_reachable();
    if (sql.has(begin) || sql.has(commit) || sql.has(rollback) || sql.has(savepoint)) {
      return run_control(sql, send);
    }
    require_unspoilt();
    if (server_.needs_wrapping(sql) && !is_open()) {
      ending_on_failure([&] {
        server_.begin();
        send();
        server_.commit();
      });
      return;
    }
    if (server_.needs_wrapping(sql)) server_.begin();
    const bool open = is_open(), has_changes = changed_ || guards_.size() > 1;
    if (open) refuse_implicit_commit(sql, has_changes);
    worked_ = worked_ || open;
    // A procedure can end the transaction that it runs in. A savepoint does not survive that.
    const bool checked = has_changes && link_.driver() == product::mariadb && sql.has(other);
    if (checked) server_.set_savepoint("lendpool_call");
    send();
    if (checked) server_.require_savepoint("lendpool_call");
    changed_ = changed_ || (open && may_change(sql));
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
    return !guards_.empty() || (!by_text_ && (worked_ || session_.usage().native) && is_open());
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

  void commit() {
    require_reachable();
    if (guards_.size() > 1) throw sql_error("25000", "an inner transaction is still open");
    if (!is_open()) throw sql_error("25000", "there is no transaction to commit: autocommit is on");
    ending_on_failure([&] {
      if (spoilt_) throw sql_error("40000", "nothing was committed, because a statement failed");
      server_.commit();
    });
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
    if (!known || worked_ || by_text_ || spoilt_ || !guards_.empty()) roll_back();
    marked_down_ = {};
  }

 private:
  static std::string savepoint_of(id guard) { return "lendpool_" + std::to_string(guard); }
  bool has_guard(id guard) const { return std::ranges::find(guards_, guard) != guards_.end(); }
  bool is_open() const { return !guards_.empty() || by_text_ || server_.is_manual(); }

  void forget() noexcept {
    ++ended_;
    guards_.clear();
    sqlite_savepoint_.clear();
    by_text_ = spoilt_ = worked_ = changed_ = false;
  }

  template <class Work>
  void ending_on_failure(Work work) {
    try {
      work();
    } catch (...) {
      roll_back_quietly();
      throw;
    }
  }

  void require_unspoilt() const {
    if (!spoilt_) return;
    throw sql_error("25000", "a statement of this transaction failed: end its guard, or roll back");
  }

  bool commits_implicitly(const command& c) const {
    return link_.sql().commits_ddl && !c.has_pair({"create", "replace", "drop"}, {"temporary"}) &&
           c.starts({"create", "alter", "drop", "rename", "truncate", "grant", "revoke", "comment",
                     "analyze", "optimize", "repair", "check", "flush", "lock"}) &&
           (link_.driver() == product::mariadb || !(c.starts({"lock"}) || c.token(1) == "session"));
  }

  bool may_change(const script& sql) const {
    return std::ranges::any_of(sql.commands, [&](const command& c) {
      return c.kind != statement_kind::read && !c.starts({"set", "use"}) && !commits_implicitly(c);
    });
  }

  // A rollback could no longer undo the earlier changes.
  void refuse_implicit_commit(const script& sql, bool has_changes) const {
    for (const command& c : sql.commands) {
      const bool sets_autocommit = c.starts({"set"}) && c.has({"autocommit", "@@autocommit"});
      if (has_changes ? commits_implicitly(c) || sets_autocommit
                      : sets_autocommit && (by_text_ || !guards_.empty())) {
        throw sql_error("25001", "this statement would commit the open transaction: end it first");
      }
      has_changes = has_changes || c.kind == statement_kind::write;
    }
  }

  // Follows BEGIN, COMMIT, ROLLBACK and savepoints in the borrower's text.
  template <class Send>
  void run_control(const script& sql, Send send) {
    const command& first = sql.commands.front();
    const bool was_open = is_open(), alone = sql.commands.size() == 1;
    bool open = by_text_, ends = false;
    for (const command& c : sql.commands) {
      const bool begins = c.kind == statement_kind::begin;
      if (begins ? open || (changed_ && !ends) || !guards_.empty()
                 : c.ends_transaction() && !guards_.empty()) {
        throw sql_error("25001", begins ? "a transaction is already open"
                                        : "a guard holds this transaction: end it with the guard");
      }
      open = stays_open(c, open);
      ends = ends || c.ends_transaction();
    }
    if (alone && first.ends_transaction() && first.tokens.size() <= 2 &&
        is_one_of(first.token(1), {"", "work", "transaction", "tran"})) {
      if (first.kind == statement_kind::rollback) return roll_back();
      if (was_open) return commit();
    }
    if (spoilt_ && first.kind == statement_kind::commit) return commit();
    if (!first.starts({"rollback", "abort"})) require_unspoilt();
    if (was_open && !ends) refuse_implicit_commit(sql, changed_);

    // After a failure in the middle of a batch, nobody knows whether its BEGIN has run.
    by_text_ = by_text_ || (open && !alone);
    const auto send_all = [&] {
      session_.pooler() ? server_.run_through_pooler(sql, send) : send();
    };
    ends && !open ? ending_on_failure(send_all) : send_all();
    if (ends || (by_text_ && !open)) forget();
    by_text_ = open;
    spoilt_ = false;
    worked_ = is_open();
    changed_ = worked_ && (changed_ || !alone);
    server_.follow_text(open, ends);
  }

  // Whether SQL text holds a transaction open after `c`.
  bool stays_open(const command& c, bool open) {
    if (c.ends_transaction()) return c.chains();
    if (link_.driver() == product::sqlite && c.kind == statement_kind::savepoint) {
      // Outside a transaction, a savepoint begins one, and its release commits.
      const std::string_view name = c.name(c.tokens.size() - 1);
      if (c.starts({"savepoint"}) && !open && !is_open()) sqlite_savepoint_ = name;
      if (name == sqlite_savepoint_) return !c.starts({"release"});
    }
    return open || c.kind == statement_kind::begin;
  }

  link& link_;
  session& session_;
  server_transaction server_;
  std::stop_token marked_down_;
  std::vector<id> guards_;  // The first is the transaction, and the rest are savepoints.
  id last_guard_ = 0;
  std::uint64_t ended_ = 0;  // Counts the transactions.
  std::string sqlite_savepoint_;
  bool by_text_ = false, spoilt_ = false;
  bool worked_ = false, changed_ = false;  // A statement has run in it; one that may have written.
};

}  // namespace lendpool::odbc::detail
