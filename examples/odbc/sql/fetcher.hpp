// Reads the rows of one statement handle, with no limit on the length of a value.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "../detail/link.hpp"
#include "cell.hpp"

namespace lendpool::odbc::detail {

class fetcher {
 public:
  fetcher(link& owner, SQLHSTMT handle) : link_(owner), handle_(handle) {}

  /// Describes the result that has just been made. It has no cells if it is only a count.
  void open(std::vector<cell>& cells) {
    SQLSMALLINT count = 0;
    check(SQLNumResultCols(handle_, &count), "describing the result");
    if (fetches_ > 0) SQLFreeStmt(handle_, SQL_UNBIND);
    cells.clear();
    for (SQLSMALLINT column = 1; column <= count; ++column) {
      cells.push_back(describe_column(link_, handle_, static_cast<SQLUSMALLINT>(column)));
    }
    fetches_ = row_ = rows_ = 0;
    needs_binding_ = true;
  }

  bool next(std::vector<cell>& cells) {
    if (++row_ >= rows_ && !fetch(cells)) return false;
    const bool bound = link_.reads_bound_columns();
    SQLUSMALLINT column = 0;
    for (cell& c : cells) {
      ++column;
      const SQLLEN length = bound ? c.lengths[row_] : SQL_NO_TOTAL;
      if (length >= 0 && static_cast<std::size_t>(length) + c.terminator() <= c.width) {
        c.value = {&c.block[row_ * c.width], static_cast<std::size_t>(length)};
      } else if (length == SQL_NULL_DATA) {
        c.value = {};
      } else {
        read_whole(column, c, length);
      }
      if (c.quirk != column_quirk::none && !c.is_null()) {
        mend(c, [&] { return read_as_double(column); });
      }
    }
    return true;
  }

 private:
  // SQLite's driver clears the whole width for each row.
  static constexpr std::size_t widest = 16384;
  static constexpr std::size_t most_rows = 128, largest_block = 262144;
  static constexpr std::size_t single_fetches = 16;

  void check(SQLRETURN code, const char* doing) { link_.check(code, doing, handle_); }

  bool fetch(std::vector<cell>& cells) {
    if (++fetches_ == single_fetches) needs_binding_ = true;
    if (needs_binding_ && link_.reads_bound_columns()) bind(cells);
    row_ = 0;
    rows_ = 1;
    const c_locale_scope numbers{link_.driver() != product::other};
    const SQLRETURN code = SQLFetch(handle_);
    if (code == SQL_NO_DATA) return false;
    // In a block, the failure of one row is only a warning.
    const bool row_failed = code == SQL_SUCCESS_WITH_INFO && block_rows_ > 1 &&
                            std::count(status_.begin(), status_.end(), SQL_ROW_ERROR) > 0;
    check(row_failed ? SQLRETURN{SQL_ERROR} : code, "fetch");
    return true;
  }

  // A long result comes in blocks from psqlODBC, for which each fetch is costly, and which can
  // read a long value from within a block. ODBC does not promise that.
  std::size_t rows_to_fetch(const std::vector<cell>& cells) const {
    if (fetches_ < single_fetches || link_.driver() != product::postgresql) return 1;
    std::size_t row_size = 1;
    for (const cell& c : cells) row_size += c.wanted_width;
    return std::clamp<std::size_t>(largest_block / row_size, 1, most_rows);
  }

  void bind(std::vector<cell>& cells) {
    if (const std::size_t rows = rows_to_fetch(cells); rows != block_rows_) {
      status_.assign(rows, SQL_ROW_SUCCESS);
      check(SQLSetStmtAttr(handle_, SQL_ATTR_ROW_STATUS_PTR, status_.data(), 0), "fetch");
      check(SQLSetStmtAttr(handle_, SQL_ATTR_ROWS_FETCHED_PTR, &rows_, 0), "fetch");
      check(SQLSetStmtAttr(handle_, SQL_ATTR_ROW_ARRAY_SIZE, sql_value(rows), 0), "fetch");
      block_rows_ = rows;
    }
    SQLUSMALLINT column = 0;
    for (cell& c : cells) {
      c.width = c.wanted_width;
      c.block.resize(c.width * block_rows_);
      c.lengths.resize(block_rows_);
      check(SQLBindCol(handle_, ++column, c.c_type, c.block.data(), static_cast<SQLLEN>(c.width),
                       c.lengths.data()),
            "binding a column");
    }
    needs_binding_ = false;
  }

  void read_part(SQLUSMALLINT column, SQLSMALLINT type, void* to, std::size_t size, SQLLEN& left) {
    const c_locale_scope numbers{link_.driver() != product::other};
    check(SQLGetData(handle_, column, type, to, static_cast<SQLLEN>(size), &left),
          "reading a column");
  }

  void go_to_row_in_block() {
    if (block_rows_ == 1) return;
    check(SQLSetPos(handle_, row_ + 1, SQL_POSITION, SQL_LOCK_NO_CHANGE), "reading a column");
  }

  double read_as_double(SQLUSMALLINT column) {
    double number = 0;
    SQLLEN length = 0;
    go_to_row_in_block();
    read_part(column, SQL_C_DOUBLE, &number, sizeof number, length);
    return number;
  }

  // Reads a value from its start, in as many parts as it takes. `left` may be SQL_NO_TOTAL.
  void read_whole(SQLUSMALLINT column, cell& c, SQLLEN left) {
    go_to_row_in_block();
    for (std::size_t have = 0;;) {
      std::size_t room = left < 0 ? have + 256 : static_cast<std::size_t>(left) + 4;
      if (c.whole.size() < have + room + 1) c.whole.resize(have + room + 1);
      char* const part = &c.whole[have];
      // No old NUL may be left in the last four bytes, where the terminator is looked for below.
      std::fill_n(part + room - 3, 4, '.');
      read_part(column, c.c_type, part, room + c.terminator(), left);
      if (left == SQL_NULL_DATA) {
        c.value = {};
        return;
      }
      if (left >= 0 && std::cmp_less_equal(left, room)) {
        c.value = {c.whole.data(), have + static_cast<std::size_t>(left)};
        break;
      }
      // A driver that cuts text between characters puts the terminator up to three bytes early.
      const std::size_t shortest = room - 3;
      while (c.terminator() != 0 && part[room] != '\0' && room > shortest) --room;
      have += room;
      if (left >= 0) left -= static_cast<SQLLEN>(room);
    }
    // The next rows are likely to be as long.
    if (const std::size_t size = c.value.size(); size >= c.wanted_width && size < widest) {
      c.wanted_width = size + size / 4;
      needs_binding_ = true;
    }
  }

  link& link_;
  SQLHSTMT handle_;
  std::vector<SQLUSMALLINT> status_;
  std::size_t block_rows_ = 1;  // What the driver has been asked to fetch at once.
  std::size_t fetches_ = 0;
  SQLULEN row_ = 0, rows_ = 0;  // Our place in the block, and its length.
  bool needs_binding_ = true;
};

}  // namespace lendpool::odbc::detail
