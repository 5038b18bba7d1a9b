// Finding a dialect's keys by name.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "java_keys.hpp"
#include "names.hpp"
#include "property.hpp"

namespace lendpool::detail::config {

inline constexpr dialect dialects[] = {dialect::hikari, dialect::dbcp, dialect::druid,
                                       dialect::native};

inline std::string name_of(dialect d) {
  switch (d) {
    case dialect::hikari: return "hikari";
    case dialect::dbcp: return "dbcp";
    case dialect::druid: return "druid";
    case dialect::native: return "native";
  }
  fail(0, "the dialect must be hikari, dbcp, druid or native");
}

/// One spelling of a known key.
struct named_key {
  std::string_view name;
  known_key key;
};

/// The keys of one dialect. Every name that is passed in is normalized.
class key_table {
 public:
  /// Each table is built once, because that takes longer than reading a usual file.
  static const key_table& of(lendpool::dialect d) {
    // Never destroyed, so that settings can be read while the program ends.
    static const key_table* const all =
        new key_table[std::size(dialects)]{key_table(dialects[0]), key_table(dialects[1]),
                                           key_table(dialects[2]), key_table(dialects[3])};
    return all[static_cast<std::size_t>(d)];
  }
  key_table(const key_table&) = delete;
  key_table& operator=(const key_table&) = delete;

  lendpool::dialect dialect() const noexcept { return dialect_; }
  const std::map<std::string, named_key, std::less<>>& by_name() const noexcept { return by_name_; }

  /// Null if the dialect has no such key.
  const named_key* find(std::string_view name) const {
    if (const named_key* whole = exactly(name)) return whole;
    return contains(name, ".") ? family(take_until(name, '.')) : nullptr;
  }

  /// If `name` is a known key with an index after it, as Spring writes list items, that key.
  const named_key* list_of(std::string_view name) const {
    const std::string_view whole = without_index(name);
    return whole.size() < name.size() ? exactly(whole) : nullptr;
  }

  /// The key `head.*`, which stands for every key under `head`, or null.
  const named_key* family(std::string_view head) const { return exactly(std::string(head) + ".*"); }

  /// The closest key that is fewer than `limit` edits away.
  const named_key* nearest(std::string_view name, std::size_t limit = npos) const {
    const named_key* best = nullptr;
    const fuzzy_name given(name);
    for (const auto& [known, candidate] : fuzzy_names_) {
      const std::size_t distance = given.distance_to(known, limit);
      if (distance < limit) {
        limit = distance;
        best = candidate;
      }
    }
    return best;
  }

  /// Whether `name` is a few typing errors away from a setting. Text that has no effect does not
  /// count, since its short names are close to many words: `author` is no misspelling of `auth`.
  bool is_close_to_setting(std::string_view name) const {
    if (name.size() < 3) return false;
    const named_key* close = nearest(name, name.size() < 5 ? 2 : name.size() < 12 ? 3 : 4);
    return close != nullptr && (close->key.type != value_type::text || !close->key.target.empty() ||
                                close->key.kind == entry_kind::driver);
  }

  /// This dialect's usual name for the native key `target`, or empty. If both a switch and a number
  /// set the target, it is the number's name.
  std::string_view name_for(std::string_view target) const {
    std::string_view names;
    for (const auto& [normalized, t] : by_name_) {
      if (target.empty() || t.key.target != target || contains(t.name, ".")) continue;
      if (names.empty() || t.key.type != value_type::flag) names = t.key.names;
    }
    return take_until(names, ' ');
  }

 private:
  explicit key_table(lendpool::dialect d) : dialect_(d) {
    if (d == dialect::native) {
      for (const field& f : fields) add({f.name, f.type, f.name});
      return;
    }
    add_all(java_keys);
    if (d == dialect::hikari) {
      add_all(hikari_keys);
      return;
    }
    add_all(dbcp_and_druid_keys);
    if (d == dialect::dbcp) add_all(dbcp_keys);
    if (d == dialect::druid) add_all(druid_keys);
  }

  const named_key* exactly(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : &found->second;
  }

  void add(const known_key& key) {
    for (std::string_view names = key.names; !names.empty();) {
      const std::string_view name = take_until(names, ' ');
      const auto& [normalized, added] =
          *by_name_.emplace(normalize(name), named_key{name, key}).first;
      fuzzy_names_.emplace_back(fuzzy_name(normalized), &added);
    }
  }

  void add_all(std::span<const known_key> keys) {
    for (const known_key& key : keys) add(key);
  }

  lendpool::dialect dialect_;
  std::map<std::string, named_key, std::less<>> by_name_;
  /// Points into `by_name_`.
  std::vector<std::pair<fuzzy_name, const named_key*>> fuzzy_names_;
};

}  // namespace lendpool::detail::config
