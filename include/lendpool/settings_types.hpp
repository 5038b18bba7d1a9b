// The types that `read_settings` takes, returns and throws. settings.hpp includes this header.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "error.hpp"
#include "options.hpp"
#include "policy/eviction.hpp"

namespace lendpool {

/// Whose key names, units and special values a file uses. It is never guessed, because one key can
/// mean different things: `maxWait=0` waits for ever in Druid, and does not wait in DBCP 2.
enum class dialect {
  hikari,  ///< HikariCP.
  dbcp,    ///< Apache Commons DBCP 1 and 2.
  druid,   ///< Alibaba Druid.
  native,  ///< The field names of `options` and `timed_eviction`.
};

/// One entry that another parser has read.
struct settings_pair {
  /// The full path, such as `spring.datasource.url`.
  std::string key{};
  /// The text. It may contain placeholders.
  std::string value{};
  /// For error messages. Counts from 1, and 0 means that the line is not known.
  std::size_t line = 0;
};

/// Returns the text for `${name}`, or nothing if it does not know the name. The text is used as it
/// is: placeholders in it are not expanded. One `read_settings` call asks for each name at most
/// once, on the calling thread.
using placeholder_lookup = std::function<std::optional<std::string>(std::string_view name)>;

/// The default `placeholder_lookup`. Like Spring, it tries several spellings: for `db.pool-size`
/// these are the name itself, `db_pool_size`, `DB_POOL_SIZE` and `DB_POOLSIZE`. It calls
/// `std::getenv`, so no other thread may change the environment meanwhile.
inline std::optional<std::string> environment_variable(std::string_view name) {
  std::string underscored, upper_case, without_dashes;
  for (const char c : name) {
    if (c == ']') continue;
    underscored += c == '.' || c == '-' || c == '[' ? '_' : c;
    upper_case += c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : underscored.back();
    if (c != '-') without_dashes += upper_case.back();
  }
  for (const std::string& spelling : {std::string(name), underscored, upper_case, without_dashes}) {
    if (const char* value = std::getenv(spelling.c_str())) return value;
  }
  return std::nullopt;
}

/// Why an entry of the file did not go into `settings::pool` or `settings::eviction`.
enum class entry_kind {
  driver,          ///< It is for the code that makes connections.
  no_counterpart,  ///< lendpool has no such setting.
  overridden,      ///< Another entry replaces it, or switches it off.
  unrelated,       ///< It is not a setting of this data source.
};

/// A parsed value, with its dialect's units and special values (such as -1 for no limit) resolved.
using setting_value = std::variant<std::string, bool, std::size_t, duration>;

/// An entry of the file that the pool does not use, and that is handed back to the caller.
struct settings_entry {
  /// As written, prefix included.
  std::string key{};
  /// The canonical spelling. A driver entry has its native name in every dialect, and the
  /// `meaning` shown here. Each of these names comes at most once with `entry_kind::driver`:
  ///
  ///     std::string  connection_string (a JDBC URL is not translated), user, password, catalog,
  ///                  schema, init_sql, reset_sql, validation_query, and isolation (none,
  ///                  read_uncommitted, read_committed, repeatable_read, serializable or snapshot)
  ///     bool         autocommit, read_only, keep_session, require_writable, transaction_pooler
  ///     duration     login_timeout, query_timeout, network_timeout (positive, or `never`)
  ///     std::size_t  statement_cache (0 is off; may be `unlimited`)
  ///
  /// Any other entry has the name that its dialect documents, or none if it is unrelated.
  std::string name{};
  /// The text, with escapes and placeholders resolved. It may be a password, so do not log it.
  std::string value{};
  /// The parsed `value`. For text and for unrelated entries, it is the same string.
  setting_value meaning{};
  /// Where the entry starts, counting from 1. 0 for a pair that came without a line.
  std::size_t line = 0;
  /// Why the pool does not use the entry.
  entry_kind kind = entry_kind::unrelated;
  /// Why the entry was handed back, in English. It never holds a value, so it is safe to log.
  std::string reason{};
  /// The value still has a `${...}`. That happens only in an unrelated entry, and in one whose key
  /// is repeated later, since they may use names that this program does not have.
  bool has_placeholder = false;
};

/// What `read_settings` returns. Each entry of the input is either applied to `pool` and
/// `eviction`, or listed in `handed_back`.
struct settings {
  /// Passes `validate`. Fields that the file left out have their defaults.
  options pool{};
  /// Passes `validate`. Fields that the file left out have their defaults.
  timed_eviction eviction{};
  /// Every entry that is not wholly expressed by `pool` and `eviction`, in the file's order.
  std::vector<settings_entry> handed_back{};
  /// The fields of `pool` and `eviction` that the file set, even if to their defaults.
  std::set<std::string, std::less<>> fields_set{};
  /// The dialect in which the file was read.
  lendpool::dialect dialect = lendpool::dialect::native;

  /// The driver entry with this canonical name, or null. It points into `handed_back`.
  const settings_entry* driver_entry(std::string_view name) const noexcept {
    for (const settings_entry& entry : handed_back) {
      if (entry.kind == entry_kind::driver && entry.name == name) return &entry;
    }
    return nullptr;
  }
};

/// Settings that cannot be used. The message names the line, the key and the cause. It never quotes
/// a value, apart from the name in a placeholder, so it is safe to log.
class LENDPOOL_SHARED settings_error : public std::runtime_error {
 public:
  /// `problem` continues a sentence that begins with `key`, if there is a key.
  settings_error(std::size_t line, const std::string& key, const std::string& problem)
      : std::runtime_error("lendpool: settings" +
                           (line == 0 ? std::string() : ", line " + std::to_string(line)) + ": " +
                           (key.empty() ? problem : key + ' ' + problem)),
        line_(line),
        key_(std::make_shared<const std::string>(key)) {}

  /// Counts from 1. 0 if the fault is with the whole input, or with a pair that has no line.
  std::size_t line() const noexcept { return line_; }
  /// As written. Empty if no one key is at fault.
  const std::string& key() const noexcept { return *key_; }

 private:
  std::size_t line_;
  std::shared_ptr<const std::string> key_;  // Shared, so that a copy never throws.
};

}  // namespace lendpool
