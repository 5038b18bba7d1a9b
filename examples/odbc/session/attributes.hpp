// The attributes that a driver keeps for a connection, which no reset on the server reaches.
#pragma once

#include <map>

#include "../detail/link.hpp"

namespace lendpool::odbc::detail {

using attributes = std::map<SQLINTEGER, SQLULEN>;

inline attributes read_attributes(link& db) {
  attributes found;
  const auto read = [&](SQLINTEGER attribute) {
    static_cast<void>(db.get(attribute));  // MariaDB's driver leaves a first answer unwritten.
    if (const auto value = db.get(attribute)) found[attribute] = *value;
  };
  for (const SQLINTEGER attribute : {SQL_ATTR_ACCESS_MODE, SQL_ATTR_TXN_ISOLATION,
                                     SQL_ATTR_CONNECTION_TIMEOUT, SQL_ATTR_METADATA_ID}) {
    read(attribute);
  }
  if (db.driver() != product::postgresql) return found;
  // psqlODBC has options of its own. It also takes statement attributes on the connection, as
  // defaults that only a new statement shows.
  constexpr SQLINTEGER first_option = 65536, last_option = 65551;
  for (SQLINTEGER option = first_option; option <= last_option; ++option) read(option);
  const SQLHSTMT statement = db.new_statement();
  for (SQLINTEGER attribute = SQL_QUERY_TIMEOUT; attribute <= SQL_USE_BOOKMARKS; ++attribute) {
    SQLULEN value = 0;
    if (SQL_SUCCEEDED(SQLGetStmtAttr(statement, attribute, &value, 0, nullptr))) {
      found[attribute] = value;
    }
  }
  db.free_statement(statement);
  return found;
}

inline void restore_attributes(link& db, const attributes& before) {
  attributes now = read_attributes(db);
  for (const auto& [attribute, value] : before) {
    if (now[attribute] != value) db.set(attribute, value, "an attribute back");
  }
}

}  // namespace lendpool::odbc::detail
