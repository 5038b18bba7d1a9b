// One column of a result, and the repair of what drivers do to some types.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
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
struct cell {
  std::string name;
  SQLSMALLINT c_type = SQL_C_CHAR;
  column_quirk quirk = column_quirk::none;
  bool is_floating = false;
  /// The current row's value, in one of the buffers below. Its data is null for NULL.
  std::string_view value;
  /// The driver has changed this value beyond repair.
  bool damaged = false;

  /// The driver fills these: `width` bytes and a length for each row.
  std::vector<char> block;
  std::vector<SQLLEN> lengths;
  std::size_t width = 0, wanted_width = 64;
  /// A value that did not fit, and one that was mended.
  std::vector<char> whole;
  std::string mended;

  bool is_null() const noexcept { return value.data() == nullptr; }
  /// Drivers end text with a NUL.
  std::size_t terminator() const noexcept { return c_type == SQL_C_CHAR ? 1 : 0; }
};

inline cell describe_column(link& db, SQLHSTMT statement, SQLUSMALLINT column) {
  std::array<char, 1024> text;
  text[0] = '\0';
  SQLSMALLINT length = 0, type = 0;
  db.check(SQLDescribeCol(statement, column, sql_chars(text.data()), text.size(), &length, &type,
                          nullptr, nullptr, nullptr),
           "describing the result", statement);
  cell c;
  c.name = text.data();
  c.is_floating = type == SQL_REAL || type == SQL_FLOAT || type == SQL_DOUBLE;
  const bool binary = type == SQL_BINARY || type == SQL_VARBINARY || type == SQL_LONGVARBINARY;
  if (binary) c.c_type = SQL_C_BINARY;

  const auto type_name = [&] {
    SQLColAttribute(statement, column, SQL_DESC_TYPE_NAME, text.data(), text.size(), &length,
                    nullptr);
    return std::string_view{text.data()};
  };
  if (db.driver() == product::sqlite) {
    if (!binary) c.quirk = column_quirk::spelt_blobs;
  } else if (db.driver() == product::mariadb) {
    if (type == SQL_BIT || (binary && type_name() == "bit")) c.quirk = column_quirk::bits;
    if (type == SQL_REAL) {
      c.quirk = column_quirk::short_float;
      c.c_type = SQL_C_FLOAT;
    }
  } else if (db.driver() == product::postgresql) {
    if (type == SQL_GUID) c.quirk = column_quirk::uuid;
    if (type == SQL_TYPE_DATE || type == SQL_TYPE_TIMESTAMP) {
      c.quirk = type_name() == "timestamptz" ? column_quirk::local_time : column_quirk::date;
    }
  }
  return c;
}

/// Gives a fetched value the text that the database has for it, or marks it as damaged.
/// `as_double` reads it again as a number, which for a date is its year as the server wrote it.
template <class Reader>
void mend(cell& c, Reader as_double) {
  if (c.quirk == column_quirk::spelt_blobs || c.quirk == column_quirk::bits) return;
  if (c.quirk == column_quirk::short_float) {
    float number = 0;
    std::memcpy(&number, c.value.data(), sizeof number);
    std::array<char, 32> digits;
    c.mended.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  } else if (c.quirk == column_quirk::uuid) {
    c.mended = lower(c.value);
  } else {
    // The driver makes year 9999 or month 0 of an infinite date, and month 0 of a 5-digit year.
    const bool no_month = c.value.substr(4).starts_with("-00");
    const double year = no_month || c.value.starts_with("9999") ? as_double() : 0;
    c.damaged = !std::isinf(year) && (no_month || c.quirk == column_quirk::local_time);
    c.mended = c.value;
    if (std::isinf(year)) {
      c.mended = year > 0 ? "infinity" : "-infinity";
    } else if (c.quirk == column_quirk::utc_time) {
      c.mended.insert(c.mended.size() - (c.mended.ends_with(" BC") ? 3 : 0), "+00");
    }
  }
  c.value = c.mended;
}

}  // namespace lendpool::odbc::detail
