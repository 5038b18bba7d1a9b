// One statement handle: preparing, binding, executing, and reading the results.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "driver_text.hpp"
#include "fetcher.hpp"
#include "parameter.hpp"

namespace lendpool::odbc::detail {

/// Its destructor frees the handle, unless `forget_handle` has left that to the link.
class cursor {
 public:
  explicit cursor(link& owner) : link_(owner), handle_(owner.new_statement()) {}
  cursor(const cursor&) = delete;
  cursor& operator=(const cursor&) = delete;
  ~cursor() {
    if (handle_ != SQL_NULL_HSTMT) link_.free_statement(handle_);
  }
  void forget_handle() noexcept { handle_ = SQL_NULL_HSTMT; }

  /// Has the database keep the statement, for each later `execute`.
  void prepare(const script& sql) {
    if (link_.driver() == product::sqlite) make_static();
    const std::string text = driver_text(link_, sql, true);
    check(SQLPrepare(handle_, sql_chars(text.c_str()), SQL_NTS), "prepare");
    check(SQLNumParams(handle_, &markers_), "prepare");
    // MariaDB's driver counts only those of the first statement.
    if (is_plain_batch(link_, sql)) markers_ = static_cast<SQLSMALLINT>(sql.markers);
    prepared_ = true;
  }

  /// MySQL fixes the types of a prepared statement's markers, and converts later values to them.
  bool suits(values given) const noexcept {
    return bound_.empty() ||
           std::ranges::equal(given, bound_, {}, &value::sql_type, &value::sql_type);
  }

  /// Runs a statement through all of its results. Returns the number of rows changed.
  std::int64_t execute(const script& sql, values given) {
    start(sql, given, false);
    return finish();
  }

  /// Runs a statement, and moves to its first result that has rows. Only a lone SELECT is left
  /// open. Anything else is read to its end now, so that no error in a later result is missed.
  void query(const script& sql, values given) {
    start(sql, given, true);
    for (rows_.open(cells_); cells_.empty(); rows_.open(cells_)) {
      if (!next_result()) return;
    }
    streaming_ = sql.is_one(statement_kind::read);
  }

  /// Follows `query`, once the columns have their final quirks.
  void buffer_unless_streaming() {
    if (streaming_ || cells_.empty()) return;
    while (rows_.next(cells_)) {
      for (const cell& c : cells_)
        buffer_.push_back({std::string(c.value), c.is_null(), c.damaged});
    }
    finish();
  }

  /// Describes the columns of a prepared statement without running it.
  void describe(values given) {
    bind(given);
    rows_.open(cells_);
  }

  std::vector<cell>& cells() noexcept { return cells_; }

  bool next() {
    link_.require_unbroken();
    if (streaming_) {
      if (rows_.next(cells_)) return true;
      streaming_ = false;
      finish();
    }
    if (buffer_.empty()) return false;
    for (cell& c : cells_) {
      c.mended = std::move(buffer_.front().text);
      c.value = buffer_.front().is_null ? std::string_view{} : c.mended;
      c.damaged = buffer_.front().damaged;
      buffer_.pop_front();
    }
    return true;
  }

  void close() noexcept {
    if (!link_.broken()) SQLFreeStmt(handle_, SQL_CLOSE);
    streaming_ = false;
    buffer_.clear();
  }

 private:
  struct buffered_value {
    std::string text;
    bool is_null, damaged;
  };

  void check(SQLRETURN code, const char* doing) { link_.check(code, doing, handle_); }

  // With StepAPI, SQLite's driver runs a statement only as its rows are read, unless its cursor is
  // static.
  void make_static() {
    SQLSetStmtAttr(handle_, SQL_ATTR_CURSOR_TYPE, sql_value(SQL_CURSOR_STATIC), 0);
  }

  void start(const script& sql, values given, bool is_query) {
    link_.require_unbroken();
    if (prepared_) close();

    if (link_.driver() == product::sqlite && !prepared_ &&
        !(is_query && sql.is_one(statement_kind::read)))
      make_static();
    // Only a prepare has the driver count the markers. It is avoided where it costs round trips,
    // and leaves a statement on the server, unless the values seem not to match.
    const bool has_markers = !given.empty() || holds(sql.text, "?");
    const bool local = link_.driver() == product::sqlite || link_.driver() == product::other;
    const bool mismatch = given.size() != sql.markers;
    if (!prepared_ && ((has_markers && local) || mismatch || is_plain_batch(link_, sql))) {
      prepare(sql);
    }
    bind(given);
    const c_locale_scope numbers{link_.driver() != product::other};
    const SQLRETURN code =
        prepared_
            ? SQLExecute(handle_)
            : SQLExecDirect(handle_, sql_chars(driver_text(link_, sql, is_query).c_str()), SQL_NTS);
    // SQL_NO_DATA: an UPDATE or DELETE matched no row.
    if (code != SQL_NO_DATA) check(code, "execute");
  }

  bool next_result() {
    const SQLRETURN code = SQLMoreResults(handle_);
    if (code != SQL_NO_DATA) check(code, "execute");
    return code != SQL_NO_DATA;
  }

  std::int64_t finish() {
    std::int64_t changed = 0;
    do {
      SQLLEN count = 0;
      if (SQL_SUCCEEDED(SQLRowCount(handle_, &count)) && count > 0) changed += count;
    } while (next_result());
    return changed;
  }

  void bind(values given) {
    if (prepared_ && std::cmp_not_equal(given.size(), markers_)) {
      throw sql_error("07002", "the statement has " + std::to_string(markers_) +
                                   " parameter markers, but " + std::to_string(given.size()) +
                                   " values were given");
    }
    if (given.size() > INT16_MAX) throw sql_error("07002", "ODBC takes at most 32,767 values");
    bound_.assign(given.begin(), given.end());
    digits_.resize(link_.sql().binds_integers_as_text ? given.size() : 0);
    for (std::size_t i = 0; i < bound_.size(); ++i) bind(static_cast<SQLUSMALLINT>(i + 1));
  }

  void bind(SQLUSMALLINT marker) {
    value& v = bound_[marker - 1U];
    if (v.length != SQL_NULL_DATA) refuse_what_would_change(marker, v);
    SQLSMALLINT c_type = v.c_type, type = v.sql_type;
    // psqlODBC spends two more round trips on a text of size 5, which might be "false".
    SQLLEN size = std::max<SQLLEN>(v.length, link_.driver() == product::postgresql ? 6 : 1);
    // Some databases limit the short types. psqlODBC takes the long one for a large object.
    const bool is_long = size > 4000 && link_.driver() == product::other;
    if (c_type == SQL_C_SBIGINT && link_.driver() == product::postgresql) {
      type = SQL_VARCHAR;  // The driver then adds no cast, and the server picks a type that fits.
    } else if (type == SQL_VARCHAR && link_.sql().binds_wide_text) {
      type = is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR;
    } else if (is_long) {
      type = type == SQL_VARCHAR ? SQL_LONGVARCHAR : SQL_LONGVARBINARY;
    } else if (c_type == SQL_C_SBIGINT && !digits_.empty()) {
      const std::string& digits = digits_[marker - 1U] = std::to_string(v.number.whole);
      if (v.length != SQL_NULL_DATA) v.refer_to(digits.data(), digits.size());
      c_type = SQL_C_CHAR;
      type = SQL_DECIMAL;
      size = 20;
    }
    void* const data =
        v.data != nullptr ? const_cast<char*>(v.data) : static_cast<void*>(&v.number);
    check(
        SQLBindParameter(handle_, marker, SQL_PARAM_INPUT, c_type, type, static_cast<SQLULEN>(size),
                         0, data, std::max<SQLLEN>(v.length, 1), &v.length),
        "binding a parameter");
  }

  void refuse_what_would_change(SQLUSMALLINT marker, const value& v) const {
    const product driver = link_.driver();
    const auto refuse = [&](const char* state, const char* problem) {
      throw sql_error(state, "parameter " + std::to_string(marker) + problem);
    };
    if (v.c_type == SQL_C_CHAR && (driver == product::sqlite || driver == product::postgresql) &&
        holds_nul(v.contents())) {
      refuse("22021", " holds a NUL character, where this driver would cut it: pass it as bytes");
    }
    if (v.c_type == SQL_C_DOUBLE &&
        ((driver == product::sqlite && std::isnan(v.number.real)) ||
         (driver == product::mariadb && !std::isfinite(v.number.real)))) {
      refuse("22003", " is not a finite number, and this database cannot store it");
    }
  }

  link& link_;
  SQLHSTMT handle_;
  bool prepared_ = false, streaming_ = false;
  SQLSMALLINT markers_ = 0;
  std::vector<value> bound_;  // The driver points into these two.
  std::vector<std::string> digits_;
  fetcher rows_{link_, handle_};
  std::vector<cell> cells_;
  std::list<buffered_value> buffer_;
};

// The adapter's own statements go through the next three.

inline void execute(link& db, std::string_view sql, values given = {}) {
  cursor{db}.execute(script{sql, db.driver()}, given);
}

using text_table = std::vector<std::vector<std::string>>;

/// NULL reads as empty text.
inline text_table query_table(link& db, std::string_view sql, values given = {}) {
  cursor result{db};
  result.query(script{sql, db.driver()}, given);
  result.buffer_unless_streaming();
  text_table table;
  while (result.next()) {
    std::vector<std::string>& row = table.emplace_back();
    for (const cell& c : result.cells()) row.emplace_back(c.value);
  }
  return table;
}

/// The last column of the first row, or empty text.
inline std::string query_text(link& db, std::string_view sql, values given = {}) {
  const text_table table = query_table(db, sql, given);
  return table.empty() ? "" : table.front().back();
}

/// Runs `work` with autocommit on. No transaction may be open.
template <class Work>
void autocommitted(link& db, Work work) {
  const bool before = db.autocommit();
  db.set_autocommit(true);
  try {
    work();
  } catch (...) {
    if (!db.broken()) db.set_autocommit(before);
    throw;
  }
  db.set_autocommit(before);
}

}  // namespace lendpool::odbc::detail
