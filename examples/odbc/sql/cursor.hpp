// One statement handle: preparing, binding, executing, and reading the results.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "fetcher.hpp"
#include "parameter.hpp"

namespace lendpool::odbc::detail {

class cursor {
 public:
  /// `text` goes to the driver as it is. A borrower's text first passes through `driver_text`.
  cursor(link& db, std::string text) : link_(db), text_(std::move(text)) {
    // With StepAPI, SQLite's driver runs a statement only as its rows are read, unless its cursor
    // is static.
    if (db.driver() == product::sqlite) {
      SQLSetStmtAttr(handle_, SQL_ATTR_CURSOR_TYPE, sql_value(SQL_CURSOR_STATIC), 0);
    }
  }
  cursor(const cursor&) = delete;
  cursor& operator=(const cursor&) = delete;
  ~cursor() { link_.free_statement(handle_); }

  /// Has the database keep the statement for each later run, and the driver count its markers.
  cursor& prepare() {
    check(SQLPrepare(handle_, sql_chars(text_.c_str()), SQL_NTS), "prepare");
    check(SQLNumParams(handle_, &markers_), "prepare");
    prepared_ = true;
    return *this;
  }

  /// MySQL fixes the types of a prepared statement's markers, and converts later values to them.
  bool suits(values given) const noexcept {
    return bound_.empty() ||
           std::ranges::equal(given, bound_, {}, &parameter::sql_type_, &binding::sql_type);
  }

  /// Runs the statement through all of its results, and reads the first that has columns. `in_utc`
  /// says whether the session's time zone is UTC, and is called only if that matters.
  result run(
      values given, const std::function<bool()>& in_utc = [] { return false; }) {
    const c_locale_scope numbers{link_.driver() != product::other};
    link_.require_unbroken();
    if (prepared_) SQLFreeStmt(handle_, SQL_CLOSE);
    bind(given);
    SQLRETURN code =
        prepared_ ? SQLExecute(handle_) : SQLExecDirect(handle_, sql_chars(text_.c_str()), SQL_NTS);
    // At this point, SQL_NO_DATA says that an UPDATE or a DELETE has matched no row.
    if (code == SQL_NO_DATA) code = SQL_SUCCESS;
    result all;
    for (; code != SQL_NO_DATA; code = SQLMoreResults(handle_)) {
      check(code, "execute");
      if (all.columns.empty() && !(all.columns = columns()).empty()) {
        const bool utc = std::ranges::any_of(all.columns, &column::lacks_offset) && in_utc();
        for (column& c : all.columns) {
          if (utc && c.lacks_offset()) c.quirk = column_quirk::utc_time;
        }
        rows_.read(all);
      }
      SQLLEN count = 0;
      if (SQL_SUCCEEDED(SQLRowCount(handle_, &count)) && count > 0) all.changed += count;
    }
    return all;
  }

  /// The columns of a prepared statement, without running it.
  std::vector<column> describe(values given) {
    bind(given);
    return columns();
  }

  static void require_values(std::size_t markers, values given) {
    if (given.size() == markers) return;
    throw sql_error("07002", "the statement has " + std::to_string(markers) +
                                 " parameter markers, but " + std::to_string(given.size()) +
                                 " values were given");
  }

 private:
  // The driver points into this, and into the parameter.
  struct binding {
    SQLSMALLINT sql_type = 0;
    SQLLEN length = 0;
    std::string digits;
  };

  void check(SQLRETURN code, const char* doing) { link_.check(code, doing, handle_); }

  std::vector<column> columns() {
    SQLSMALLINT count = 0;
    check(SQLNumResultCols(handle_, &count), "describing the result");
    std::vector<column> all;
    for (SQLUSMALLINT n = 1; n <= count; ++n) all.push_back(describe_column(link_, handle_, n));
    return all;
  }

  void bind(values given) {
    if (given.size() > INT16_MAX) throw sql_error("07002", "ODBC takes at most 32,767 values");
    if (prepared_) require_values(static_cast<std::size_t>(markers_), given);
    bound_.resize(given.size());
    for (unsigned i = 0; i < given.size(); ++i) bind(i + 1, given[i], bound_[i]);
  }

  void bind(unsigned marker, const parameter& p, binding& kept) {
    refuse_what_would_change(marker, p);
    SQLSMALLINT c_type = p.c_type_, type = kept.sql_type = p.sql_type_;
    const void* data = p.contents_.data();
    auto length = static_cast<SQLLEN>(p.contents_.size());
    if (c_type == SQL_C_DOUBLE) data = &p.real_, length = sizeof p.real_;
    if (c_type == SQL_C_SBIGINT) data = &p.whole_, length = sizeof p.whole_;
    // psqlODBC spends two more round trips on a text of size 5, which might be "false".
    SQLLEN size = std::max<SQLLEN>(length, link_.driver() == product::postgresql ? 6 : 1);
    // Some databases limit the short types. psqlODBC takes the long one for a large object.
    const bool is_long = size > 4000 && link_.driver() == product::other;
    if (c_type == SQL_C_SBIGINT && link_.driver() == product::postgresql) {
      type = SQL_VARCHAR;  // The driver then adds no cast, and the server picks a type that fits.
    } else if (type == SQL_VARCHAR && link_.sql().binds_wide_text) {
      type = is_long ? SQL_WLONGVARCHAR : SQL_WVARCHAR;
    } else if (is_long) {
      type = type == SQL_VARCHAR ? SQL_LONGVARCHAR : SQL_LONGVARBINARY;
    } else if (c_type == SQL_C_SBIGINT && link_.sql().binds_integers_as_text) {
      kept.digits = std::to_string(p.whole_);
      data = kept.digits.data();
      length = static_cast<SQLLEN>(kept.digits.size());
      c_type = SQL_C_CHAR;
      type = SQL_DECIMAL;
      size = 20;
    }
    kept.length = p.null_ ? SQL_NULL_DATA : length;
    check(SQLBindParameter(handle_, static_cast<SQLUSMALLINT>(marker), SQL_PARAM_INPUT, c_type,
                           type, static_cast<SQLULEN>(size), 0, const_cast<void*>(data),
                           std::max<SQLLEN>(length, 1), &kept.length),
          "binding a parameter");
  }

  void refuse_what_would_change(unsigned marker, const parameter& p) const {
    const product driver = link_.driver();
    const auto refuse = [&](const char* state, const char* problem) {
      throw sql_error(state, "parameter " + std::to_string(marker) + problem);
    };
    if (p.contents_.size() > INT32_MAX) refuse("22001", " is longer than 2 GiB");
    if (p.c_type_ == SQL_C_CHAR && (driver == product::sqlite || driver == product::postgresql) &&
        holds_nul(p.contents_)) {
      refuse("22021", " holds a NUL character, where this driver would cut it: pass it as bytes");
    }
    if ((driver == product::sqlite && std::isnan(p.real_)) ||
        (driver == product::mariadb && !std::isfinite(p.real_))) {
      refuse("22003", " is not a finite number, and this database cannot store it");
    }
  }

  link& link_;
  std::string text_;
  SQLHSTMT handle_ = link_.new_statement();
  bool prepared_ = false;
  SQLSMALLINT markers_ = 0;
  std::vector<binding> bound_;
  fetcher rows_{link_, handle_};
};

// The adapter's own statements go through the next three.

inline void execute(link& db, std::string_view sql, const std::vector<parameter>& given = {}) {
  cursor{db, std::string(sql)}.run(given);
}

using text_table = std::vector<std::vector<std::string>>;

/// NULL reads as empty text.
inline text_table query_table(link& db, std::string_view sql,
                              const std::vector<parameter>& given = {}) {
  result found = cursor{db, std::string(sql)}.run(given);
  text_table table;
  while (found.next()) {
    std::vector<std::string>& row = table.emplace_back();
    for (const result::field& f : found.row) row.emplace_back(f.text);
  }
  return table;
}

/// The last column of the first row, or empty text.
inline std::string query_text(link& db, std::string_view sql,
                              const std::vector<parameter>& given = {}) {
  const text_table table = query_table(db, sql, given);
  return table.empty() ? "" : table.front().back();
}

}  // namespace lendpool::odbc::detail
