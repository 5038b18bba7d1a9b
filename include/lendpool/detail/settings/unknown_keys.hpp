// Tells a mistake from a key of the rest of the application, and words the error.
#pragma once

#include <string>
#include <string_view>

#include "key_path.hpp"
#include "key_table.hpp"

namespace lendpool::detail::config {

/// What the other entries of the data source say about an unknown key.
struct key_context {
  /// Some key sets a field of the pool.
  bool has_pool_key = false;
  /// Some known key is in a section.
  bool has_section = false;
  /// The entry before this one is for the driver, so this may be the rest of its value.
  bool follows_driver_key = false;
};

/// Every name that is passed in is normalized.
class unknown_keys {
 public:
  explicit unknown_keys(const key_table& keys)
      : keys_(keys), dialect_name_(name_of(keys.dialect())) {}

  /// Fails for an unknown key under the data source's root, unless it may well belong to another
  /// part of the application.
  void check(const property& p, const relative_key& key, const key_context& context) const {
    const std::string_view name = key.name;
    check_supported(p, name);
    if (is_misspelling(name)) refuse(p, name, context);
    if (contains(name, ".")) {
      check_dotted(p, key, context);
      return;
    }
    if (key.names_dialect || keys_.dialect() == dialect::native || printable_key(p.key) != p.key) {
      refuse(p, name, context);
    }
    // Spring ignores another pool's keys beside a section, and many files still carry some.
    const bool ignored_by_spring = key.section_depth == 0 && context.has_section;
    if (other_dialect_with(name) != nullptr ? !ignored_by_spring : sounds_like_pool_key(name)) {
      refuse(p, name, context);
    }
  }

  /// For a file with no data source: fails if `key` looks like an attempt at a setting.
  void check_stray(const property& p, std::string_view key) const {
    check_supported(p, key.substr(without_index(key).rfind('.') + 1));
    const std::string_view name = last_segment(key);
    if (is_misspelling(name) || other_dialect_with(name) != nullptr || sounds_like_pool_key(name)) {
      refuse(p, name);
    }
  }

  [[noreturn]] void refuse(const property& p, std::string_view name,
                           const key_context& context = {}) const {
    const std::string unknown = "is not a setting in the " + dialect_name_ + " dialect";
    if (const key_table* other = other_dialect_with(name)) {
      const std::string_view ours = keys_.name_for(other->find(name)->key.target);
      fail(p, unknown + ", but is one in " + name_of(other->dialect()) +
                  "; check the dialect, or see the nearest known name, " +
                  std::string(ours.empty() ? keys_.nearest(name)->name : ours));
    }
    // The second half of a wrapped password or SQL statement parses as a key, so it is not quoted.
    const bool may_be_a_value =
        p.separator != '\0' && (p.value.empty() || p.value.starts_with('=') ||
                                (p.separator == ' ' && context.follows_driver_key));
    if (may_be_a_value && !is_misspelling(name)) {
      fail(p.line, "this " + unknown + "; to continue a value, end the line before in a backslash");
    }
    const bool may_be_foreign = keys_.dialect() == dialect::native && !is_misspelling(name);
    fail(p, unknown + (may_be_foreign ? " (a key of your own needs a prefix with a dot)" : "") +
                "; the nearest known name is " + std::string(keys_.nearest(name)->name));
  }

 private:
  static bool sounds_like_pool_key(std::string_view name) noexcept {
    return name.starts_with("max") || name.starts_with("min") || contains(name, "pool") ||
           contains(name, "idle") || contains(name, "timeout") || contains(name, "evict") ||
           contains(name, "lifetime");
  }

  /// Fails for the forms that clearly mean a setting, but that the reader does not take.
  void check_supported(const property& p, std::string_view name) const {
    if (first_segment(name) == "perkey" || (name.ends_with("perkey") && !contains(name, "."))) {
      fail(p, "is a limit for each key, which a file cannot set; pass lendpool::per_key in code");
    }
    if (const named_key* list = keys_.list_of(name)) {
      fail(p,
           list->key.target.ends_with("_sql")
               ? "is an item of an indexed list whose items do not follow each other from [0]"
               : "is an item of an indexed list, which is not read; write one entry with no index");
    }
  }

  void check_dotted(const property& p, const relative_key& key, const key_context& context) const {
    const std::string_view head = first_segment(key.name);
    if (is_one_of(head, pool_sections) && !context.has_pool_key) {
      fail(p, "is for another pool, and no key sets this one in the " + dialect_name_ +
                  " dialect; check the dialect");
    }
    const bool ends_in_setting = keys_.find(last_segment(key.name)) != nullptr ||
                                 keys_.find(key.name.substr(head.size() + 1)) != nullptr;
    if (ends_in_setting && keys_.dialect() == dialect::native && is_one_of(head, struct_names)) {
      fail(p, "has the name of a struct before the field's name; write the field's name alone");
    }
    // Under a pool's section there may be further data sources, such as druid.replica.url.
    const bool of_another_source = ends_in_setting && !is_misspelling(head);
    if (key.names_dialect && !of_another_source) refuse(p, key.name, context);
  }

  bool is_misspelling(std::string_view name) const {
    return keys_.is_close_to_setting(name) && other_dialect_with(name) == nullptr;
  }

  const key_table* other_dialect_with(std::string_view name) const {
    for (const dialect d : dialects) {
      const key_table& other = key_table::of(d);
      if (&other != &keys_ && other.by_name().contains(name)) return &other;
    }
    return nullptr;
  }

  const key_table& keys_;
  std::string dialect_name_;
};

}  // namespace lendpool::detail::config
