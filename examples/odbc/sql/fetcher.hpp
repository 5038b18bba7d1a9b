// Reads the rows of one statement handle, with no limit on the length of a value.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "result.hpp"

namespace lendpool::odbc::detail {

/// The driver keeps pointers into this, so it must live as long as the handle.
class fetcher {
 public:
  fetcher(link& owner, SQLHSTMT handle) : link_(owner), handle_(handle) {}

  /// Reads all rows of the current result, whose columns `into` already has.
  void read(result& into) {
    // Binding is quicker, but `SQLGetData` must then be able to read a value that does not fit.
    constexpr SQLUINTEGER anywhere = SQL_GD_BOUND | SQL_GD_ANY_COLUMN | SQL_GD_ANY_ORDER;
    if ((link_.info<SQLUINTEGER>(SQL_GETDATA_EXTENSIONS) & anywhere) == anywhere) {
      bind(into.columns);
    }
    while (fetch()) {
      for (row_ = 0; row_ < rows_; ++row_) {
        if (into.pages.empty() || into.pages.back().size() > page_size) {
          const std::size_t room = into.pages.empty() ? width : page_size + 4 * width;
          into.pages.emplace_back().reserve(room);
        }
        for (std::size_t i = 0; i < into.columns.size(); ++i) {
          append_value(into.pages.back(), into.columns[i], i);
        }
      }
    }
    SQLFreeStmt(handle_, SQL_UNBIND);
  }

 private:
  static constexpr std::size_t width = 256;  // The bytes that are bound for each value.
  static constexpr std::size_t page_size = 32768;

  void check(SQLRETURN code) { link_.check(code, "fetch", handle_); }

  void bind(const std::vector<column>& columns) {
    // psqlODBC sends blocks of rows, since each of its fetches is costly and it can read a long
    // value from within a block. ODBC does not promise that.
    if (link_.driver() == product::postgresql) {
      status_.resize(std::max<std::size_t>(256 / columns.size(), 1));
      check(SQLSetStmtAttr(handle_, SQL_ATTR_ROW_STATUS_PTR, status_.data(), 0));
      check(SQLSetStmtAttr(handle_, SQL_ATTR_ROWS_FETCHED_PTR, &rows_, 0));
      check(SQLSetStmtAttr(handle_, SQL_ATTR_ROW_ARRAY_SIZE, sql_value(status_.size()), 0));
    }
    block_rows_ = std::max<std::size_t>(status_.size(), 1);
    lengths_.resize(columns.size() * block_rows_);
    block_.resize(lengths_.size() * width);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      check(SQLBindCol(handle_, static_cast<SQLUSMALLINT>(i + 1), columns[i].c_type,
                       &block_[i * block_rows_ * width], width, &lengths_[i * block_rows_]));
    }
  }

  bool fetch() {
    const SQLRETURN code = SQLFetch(handle_);
    if (code == SQL_NO_DATA) return false;
    // In a block, the failure of one row is only a warning.
    const bool row_failed =
        code == SQL_SUCCESS_WITH_INFO && std::ranges::count(status_, SQL_ROW_ERROR) > 0;
    check(row_failed ? SQLRETURN{SQL_ERROR} : code);
    return true;
  }

  void append_value(std::string& page, const column& c, std::size_t i) {
    const std::size_t slot = i * block_rows_ + row_;
    SQLLEN length = lengths_.empty() ? SQL_NO_TOTAL : lengths_[slot];
    const std::size_t start = page.append(sizeof length, 0).size();
    if (length >= 0 && std::cmp_less(length, width)) {
      page.append(&block_[slot * width], static_cast<std::size_t>(length));
    } else if (length != SQL_NULL_DATA) {
      length = append_in_parts(page, go_to(i), c.c_type, length);
    }
    const auto as_double = [&] {
      double number = 0;
      check(SQLGetData(handle_, go_to(i), SQL_C_DOUBLE, &number, sizeof number, nullptr));
      return number;
    };
    if (length != SQL_NULL_DATA) {
      if (mend(page, start, c.quirk, as_double)) {
        length = static_cast<SQLLEN>(page.size() - start);
      } else {
        length = result::damaged;
        page.resize(start);
      }
    }
    std::memcpy(&page[start - sizeof length], &length, sizeof length);
  }

  // Points `SQLGetData` at the current row of the block, and returns ODBC's number of a column.
  SQLUSMALLINT go_to(std::size_t i) {
    if (block_rows_ > 1) check(SQLSetPos(handle_, row_ + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE));
    return static_cast<SQLUSMALLINT>(i + 1);
  }

  // `left` is the value's length, or SQL_NO_TOTAL. Returns SQL_NULL_DATA if the value is NULL.
  SQLLEN append_in_parts(std::string& data, SQLUSMALLINT number, SQLSMALLINT type, SQLLEN left) {
    const bool terminated = type == SQL_C_CHAR;
    for (const std::size_t start = data.size();;) {
      const std::size_t end = data.size();
      std::size_t room = left < 0 ? end - start + width : static_cast<std::size_t>(left) + 4;
      data.append(room + 1, '.');
      const auto size = static_cast<SQLLEN>(terminated ? room + 1 : room);
      check(SQLGetData(handle_, number, type, &data[end], size, &left));
      if (left == SQL_NULL_DATA || (left >= 0 && std::cmp_less_equal(left, room))) {
        data.resize(end + static_cast<std::size_t>(std::max<SQLLEN>(left, 0)));
        return left;
      }
      // A driver that cuts text between characters puts the terminator up to three bytes early.
      for (int early = 0; terminated && early < 3 && data[end + room] != '\0'; ++early) --room;
      data.resize(end + room);
      if (left >= 0) left -= static_cast<SQLLEN>(room);
    }
  }

  link& link_;
  SQLHSTMT handle_;
  // For each column, `block_rows_` values and their lengths.
  std::vector<char> block_;
  std::vector<SQLLEN> lengths_;
  std::vector<SQLUSMALLINT> status_;
  std::size_t block_rows_ = 1;
  SQLULEN row_ = 0, rows_ = 1;  // The current row of the block, and how many were fetched.
};

}  // namespace lendpool::odbc::detail
