// PostgreSQL can reset a whole session, which then gets its set-up again, in one round trip.
#pragma once

#include <string>
#include <vector>

#include "cleaner.hpp"

namespace lendpool::odbc::detail {

/// What DISCARD ALL does, which cannot share a round trip with other statements. Cached plans stay,
/// since no borrower can see them.
inline constexpr const char* discard_session =
    "SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL; CLOSE ALL; DEALLOCATE ALL; "
    "UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES; SELECT pg_catalog.pg_advisory_unlock_all();";

/// `init_sql`, after the statements that the driver runs on connecting.
inline std::vector<std::string> with_conn_settings(const link& db, std::vector<std::string> sql) {
  const std::string own = setting_of(db.address(), "ConnSettings");
  if (!trim(own).empty()) sql.insert(sql.begin(), own);
  return sql;
}

class postgresql_cleaner final : public cleaner {
 public:
  /// `settings` is the dialect's snapshot. It lacks roles, custom settings and all else that
  /// `init_sql` may have set, so those statements run again. A read-only transaction keeps one that
  /// calls a function from writing twice: the reset then fails, and the connection is closed.
  postgresql_cleaner(link& db, const std::string& settings,
                     const std::vector<std::string>& init_sql)
      : cleaner(db, with_conn_settings(db, init_sql)), reset_(discard_session + settings) {
    std::string again;
    for (const auto& [text, temporary] : set_up_) {
      again += (temporary ? "BEGIN READ WRITE;" : "BEGIN READ ONLY;") + text + "; COMMIT;";
    }
    if (!again.empty()) reset_ += "; BEGIN; COMMIT;" + again + settings;
  }

  bool can_clean(const loan_usage&) override { return true; }
  void clean(const loan_usage&) override {
    link_.autocommitted([&] { execute(link_, reset_); });
  }

 private:
  std::string reset_;
};

}  // namespace lendpool::odbc::detail
