// What a statement gives back, and the repair of what drivers do to some types.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "../detail/link.hpp"

namespace lendpool::odbc::detail {

enum class column_quirk {
  none,
  spelt_blobs,  // Outside a BLOB column, SQLite's driver spells a blob as X'00FF'.
  bits,         // MariaDB's BIT.
  short_float,  // MariaDB's driver writes a FLOAT with six digits, so it is fetched as a number.
  uuid,         // psqlODBC changes it to upper case.
  date,         // psqlODBC rewrites dates and timestamps, and cannot write all of them.
  utc_time,     // It also drops the offset of a timestamptz, which here is known to be 0.
  local_time,   // The same, with an unknown offset.
};

/// Nearly all columns are fetched as text, because the drivers' own conversions turn what is no
/// number into 0 or NULL, and let integers wrap.
struct column {
  std::string name;
  SQLSMALLINT c_type = SQL_C_CHAR;
  column_quirk quirk = column_quirk::none;
  bool is_floating = false;

  bool lacks_offset() const noexcept { return quirk == column_quirk::local_time; }
};

/// A result is read whole, so that its query throws every error, and it needs no connection.
struct result {
  /// A value's `length` may also be `SQL_NULL_DATA` or `damaged`. Its text is then empty.
  struct field {
    SQLLEN length = 0;
    std::string_view text{};
  };
  /// The driver has changed the value beyond repair.
  static constexpr SQLLEN damaged = -2;

  /// Moves on to the next row, and returns whether there is one.
  bool next() {
    row.clear();
    if (unread.empty() && next_page < pages.size()) unread = pages[next_page++];
    while (!unread.empty() && row.size() < columns.size()) {
      field& f = row.emplace_back();
      std::memcpy(&f.length, unread.data(), sizeof f.length);
      f.text =
          unread.substr(sizeof f.length, f.length < 0 ? 0 : static_cast<std::size_t>(f.length));
      unread.remove_prefix(sizeof f.length + f.text.size());
    }
    return !row.empty();
  }

  std::int64_t changed = 0;  // The number of rows.
  std::vector<column> columns;
  /// Each page has whole rows, with each value after its length. One growing text would be copied.
  std::vector<std::string> pages;
  std::size_t next_page = 0;
  std::string_view unread;  // Of the current page.
  std::vector<field> row;
};

inline column describe_column(link& db, SQLHSTMT statement, SQLUSMALLINT number) {
  std::array<char, 1024> text;
  text[0] = '\0';
  SQLSMALLINT length = 0, type = 0;
  db.check(SQLDescribeCol(statement, number, sql_chars(text.data()), text.size(), &length, &type,
                          nullptr, nullptr, nullptr),
           "describing the result", statement);
  column c{text.data()};
  c.is_floating = type == SQL_REAL || type == SQL_FLOAT || type == SQL_DOUBLE;
  const bool binary = type == SQL_BINARY || type == SQL_VARBINARY || type == SQL_LONGVARBINARY;
  if (binary) c.c_type = SQL_C_BINARY;

  const auto type_name = [&] {
    SQLColAttribute(statement, number, SQL_DESC_TYPE_NAME, text.data(), text.size(), &length,
                    nullptr);
    return std::string_view{text.data()};
  };
  if (db.driver() == product::sqlite) {
    if (!binary) c.quirk = column_quirk::spelt_blobs;
  } else if (db.driver() == product::mariadb) {
    if (type == SQL_BIT || (binary && type_name() == "bit")) c.quirk = column_quirk::bits;
    if (type == SQL_REAL) c = {c.name, SQL_C_FLOAT, column_quirk::short_float, true};
  } else if (db.driver() == product::postgresql) {
    if (type == SQL_GUID) c.quirk = column_quirk::uuid;
    if (type == SQL_TYPE_DATE || type == SQL_TYPE_TIMESTAMP) {
      c.quirk = type_name() == "timestamptz" ? column_quirk::local_time : column_quirk::date;
    }
  }
  return c;
}

/// Gives the value that fills `data` from `start` on the text that the database has for it, or
/// returns false. `as_double` reads it again as a number, which for a date is its true year.
template <class Reader>
bool mend(std::string& data, std::size_t start, column_quirk quirk, Reader as_double) {
  const std::string_view value = std::string_view{data}.substr(start);
  if (quirk == column_quirk::short_float) {
    float number = 0;
    std::memcpy(&number, value.data(), sizeof number);
    std::array<char, 32> digits;
    data.resize(start);
    data.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  } else if (quirk == column_quirk::uuid) {
    data.replace(start, value.size(), lower(value));
  } else if (quirk >= column_quirk::date) {  // Or one of the two times.
    // The driver makes year 9999 or month 0 of an infinite date, and month 0 of a 5-digit year.
    const bool no_month = value.substr(4).starts_with("-00");
    const double year = no_month || value.starts_with("9999") ? as_double() : 0;
    if (std::isinf(year)) {
      data.replace(start, value.size(), year > 0 ? "infinity" : "-infinity");
    } else if (no_month || quirk == column_quirk::local_time) {
      return false;
    } else if (quirk == column_quirk::utc_time) {
      data.insert(data.size() - (value.ends_with(" BC") ? 3 : 0), "+00");
    }
  }
  return true;
}

}  // namespace lendpool::odbc::detail
