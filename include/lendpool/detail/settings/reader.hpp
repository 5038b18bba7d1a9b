// Picks one data source's entries out of the input, and turns them into settings.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "java_rules.hpp"
#include "properties.hpp"
#include "source_finder.hpp"
#include "unknown_keys.hpp"

namespace lendpool::detail::config {

/// Joins `init_sql[0]`, `init_sql[1]` and so on, as which a YAML list arrives, into one entry.
inline std::vector<property> join_statement_lists(std::vector<property> all,
                                                  const key_table& keys) {
  std::vector<property> joined;
  std::size_t items = 0;
  for (property& p : all) {
    if (items > 0 && p.document == joined.back().document &&
        p.key == joined.back().key + '[' + std::to_string(items) + ']') {
      joined.back().value += "\n;" + p.value;  // The line break ends a trailing SQL comment.
      joined.back().has_unknown_escape |= p.has_unknown_escape;
      ++items;
      continue;
    }
    items = 0;
    if (p.key.ends_with("[0]")) {
      const std::string list = p.key.substr(0, p.key.size() - 3);
      const named_key* known = keys.find(last_segment(normalize(list)));
      if (known != nullptr && known->key.target.ends_with("_sql")) {
        p.key = list;
        items = 1;
      }
    }
    joined.push_back(std::move(p));
  }
  return joined;
}

class reader {
 public:
  reader(std::vector<property> all, dialect names, const placeholder_lookup& lookup)
      : dialect_name_(name_of(names)),
        keys_(key_table::of(names)),
        all_(join_statement_lists(std::move(all), keys_)),
        index_(all_),
        expander_(index_, lookup),
        unknown_(keys_) {}
  reader(const reader&) = delete;
  reader& operator=(const reader&) = delete;

  settings read(std::string_view prefix) && {
    settings_builder builder(keys_);
    if (all_.empty() && prefix.empty()) return std::move(builder).finish();
    roots_ = prefix.empty() ? find_roots() : std::vector{root_named(prefix)};
    key_context context = scan(prefix);
    const std::set<const property*> variables = entries_named_in_placeholders();

    for (const property& p : all_) {
      const std::string key = normalize(p.key);
      // This key lists Spring's start-up scripts, and is not HikariCP's schema.
      const bool is_springs = without_index(key) == "spring.datasource.schema";
      const std::optional<relative_key> inside = is_springs ? std::nullopt : locate(key);
      const named_key* known = inside ? keys_.find(inside->name) : nullptr;
      if (known != nullptr || variables.contains(&p)) check_escapes(p);
      if (known != nullptr) {
        check_document(p);
        add_setting(builder, p, *known, inside->section_depth);
      } else {
        if (inside && !variables.contains(&p)) unknown_.check(p, *inside, context);
        builder.add_unrelated(p);
      }
      context.follows_driver_key = known != nullptr && !sets_pool(known->key);
    }
    if (first_setting_ == nullptr) fail_no_settings();
    apply_java_rules(builder, keys_.dialect());
    return std::move(builder).finish();
  }

 private:
  std::string root_named(std::string_view prefix) const {
    if (prefix.ends_with('.')) prefix.remove_suffix(1);
    return std::string(root_of(normalize(prefix), keys_.dialect()));
  }

  std::vector<std::string> find_roots() const {
    std::vector<std::string> roots = source_finder(all_, index_, keys_).roots();
    if (!roots.empty()) return roots;
    for (const property& p : all_) {
      const std::string key = normalize(p.key);
      if (!is_other_component(parent_of(key), keys_.dialect())) unknown_.check_stray(p, key);
    }
    if (const std::string key = normalize(all_.front().key); !contains(key, ".")) {
      unknown_.refuse(all_.front(), key);
    }
    fail(0, "no key is a setting in the " + dialect_name_ + " dialect");
  }

  /// Nothing if the normalized `key` is not under the data source's root.
  std::optional<relative_key> locate(std::string_view key) const {
    for (const std::string& root : roots_) {
      if (const auto inside = relative_to(root, key, keys_.dialect())) return inside;
    }
    return std::nullopt;
  }

  /// Looks at all of the data source's keys before any is judged. Fails if there is none.
  key_context scan(std::string_view prefix) const {
    key_context context;
    bool any_key = false;
    for (const property& p : all_) {
      const std::string key = normalize(p.key);
      const std::optional<relative_key> inside = locate(key);
      any_key |= inside.has_value();
      const named_key* known = inside ? keys_.find(inside->name) : nullptr;
      if (known == nullptr) continue;
      context.has_pool_key |= sets_pool(known->key) && known->name != "name";
      context.has_section |= inside->section_depth > 0;
    }
    if (!any_key) fail(0, "no key starts with the prefix \"" + std::string(prefix) + '"');
    return context;
  }

  /// These define a variable, so their keys are no mistakes, whatever they look like.
  std::set<const property*> entries_named_in_placeholders() const {
    std::set<const property*> named;
    for (const property& p : all_) {
      for (const property* entry : index_.named_by(p)) named.insert(entry);
    }
    return named;
  }

  void check_document(const property& p) {
    if (first_setting_ == nullptr) first_setting_ = &p;
    if (p.document != first_setting_->document) {
      fail(p, "is in another #--- document than line " + std::to_string(first_setting_->line) +
                  "; profiles are not read, so keep one to a file");
    }
  }

  void check_escapes(const property& p) const {
    // Java drops such a backslash, so a file that works in Java means the text without it.
    if (p.has_unknown_escape && keys_.dialect() == dialect::native) {
      fail(p, R"(has a backslash that begins no escape; write \\ for a backslash)");
    }
  }

  void add_setting(settings_builder& builder, const property& p, const named_key& known,
                   std::size_t section_depth) {
    // The names in an entry that a later one replaces need not be defined.
    if (has_placeholder(p.value) && &index_.last_like(p) != &p) {
      builder.add_repeated(p, known, index_.last_like(p));
      return;
    }
    property expanded = p;
    expanded.value = expander_.expand(p);
    if (known.key.target == "password") expanded.value += p.trailing_blanks;
    // A number from the environment or from another parser may end in a line break.
    if (known.key.type != value_type::text) expanded.value = std::string(trim(expanded.value));
    builder.add(expanded, known, section_depth);
  }

  [[noreturn]] void fail_no_settings() const {
    for (const property& p : all_) {
      const std::string key = normalize(p.key);
      if (locate(key) && keys_.find(last_segment(key)) != nullptr) {
        fail(p, "needs a longer prefix: no setting lies directly under the one given");
      }
    }
    fail(0, "no key under the prefix is a setting in the " + dialect_name_ + " dialect");
  }

  const std::string dialect_name_;
  const key_table& keys_;
  const std::vector<property> all_;
  const property_index index_;
  placeholder_expander expander_;
  const unknown_keys unknown_;
  std::vector<std::string> roots_;
  const property* first_setting_ = nullptr;
};

}  // namespace lendpool::detail::config
