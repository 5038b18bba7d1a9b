// Finds the data source of a file when the caller gives no prefix.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "key_path.hpp"
#include "key_table.hpp"
#include "placeholders.hpp"

namespace lendpool::detail::config {

/// Whether the prefix says that its keys belong to a data source.
constexpr bool names_data_source(std::string_view prefix, dialect d) noexcept {
  return contains(prefix, "datasource") || has_segment(prefix, sections_of(d));
}

/// Whether the keys under `prefix` configure something else that has a pool or a URL.
constexpr bool is_other_component(std::string_view prefix, dialect d) noexcept {
  if (is_one_of(first_segment(prefix), "logging management")) return true;
  return !names_data_source(prefix, d) &&
         (is_one_of(first_segment(prefix), "spring server") ||
          has_segment(prefix, "redis jedis lettuce flyway liquibase"));
}

/// Each root that has a known key is a candidate, and the strongest evidence wins.
class source_finder {
 public:
  source_finder(const std::vector<property>& all, const property_index& index,
                const key_table& keys)
      : keys_(keys) {
    const std::set<const property*> variables = variables_of(all, index);
    for (const property& p : all) {
      if (!variables.contains(&p)) weigh(p);
    }
  }

  /// The root of the only data source, or none if no key points to one. A source may have two roots
  /// (see `are_halves`), of which the longer comes first. Fails if there are several sources.
  std::vector<std::string> roots() const {
    std::vector<const candidate*> found = at_least(evidence::pool_key);
    // Beside spring.datasource.maximumPoolSize, http.connectionTimeout is not a second source.
    if (std::any_of(found.begin(), found.end(), [](auto* c) { return c->is_named_pool; })) {
      found = at_least(evidence::certain);
    }
    if (found.empty()) found = at_least(evidence::driver_key);
    if (found.empty()) found = at_least(evidence::known_key);
    if (found.empty()) return {};
    if (found.size() == 1) return {found[0]->root};
    if (found.size() > 2 || !are_halves(*found[0], *found[1])) fail_several(found);
    return {found[1]->root, found[0]->root};
  }

 private:
  /// From weakest to strongest.
  enum class evidence { known_key, driver_key, pool_key, certain };

  struct candidate {
    std::string root;
    const property* first;
    source_finder::evidence evidence = evidence::known_key;
    bool has_address = false;
    bool has_pool_key = false;
    bool has_pool_section = false;
    /// It has a pool key, and its prefix says that it is a data source.
    bool is_named_pool = false;
  };

  /// The entries that only hold a value for a data source elsewhere, as `db.url` does for
  /// `spring.datasource.url=${db.url}`.
  std::set<const property*> variables_of(const std::vector<property>& all,
                                         const property_index& index) const {
    std::set<const property*> variables;
    for (const property& p : all) {
      if (!has_placeholder(p.value)) continue;
      const std::string key = normalize(p.key);
      const std::string_view prefix = parent_of(key);
      const bool is_setting = (prefix.empty() || names_data_source(prefix, keys_.dialect())) &&
                              keys_.find(last_segment(key)) != nullptr;
      if (!is_setting) continue;
      for (const property* named : index.named_by(p)) {
        const std::string other = normalize(named->key);
        if (parent_of(other) != prefix && !names_data_source(parent_of(other), keys_.dialect())) {
          variables.insert(named);
        }
      }
    }
    return variables;
  }

  void weigh(const property& p) {
    const dialect d = keys_.dialect();
    const std::string key = normalize(p.key);
    const std::string_view prefix = parent_of(key);
    if (is_other_component(prefix, d)) return;
    const std::string_view section = last_segment(prefix);
    const bool in_pool_section = is_one_of(section, pool_sections);
    if ((in_pool_section && !is_section(section, d)) || section == "perkey") {
      // These keys cannot be read. As a candidate they get an error, instead of the defaults.
      add(parent_of(prefix), p, evidence::driver_key);
      return;
    }
    const std::string_view root = root_of(prefix, d);
    const named_key* known = keys_.find(last_segment(key));
    if (known == nullptr) {
      if (in_pool_section && contains(root, "datasource")) add(root, p, evidence::certain);
      return;
    }
    const bool has_target = !known->key.target.empty();
    const bool named = names_data_source(prefix, d);
    const bool is_pool_key = sets_pool(known->key) && known->name != "name";
    // Many things have a `url`, so that key counts only if it holds a JDBC URL.
    const bool is_address = known->name == "dataSourceClassName" ||
                            (known->key.target == "connection_string" &&
                             (known->name != "url" || contains(p.value, "jdbc:")));
    const bool is_plain_setting =
        prefix.empty() && has_target && !is_one_of(known->name, "name user username password");
    candidate& c = add(root, p,
                       is_address || (named && has_target) || is_plain_setting ? evidence::certain
                       : is_pool_key                                           ? evidence::pool_key
                       : has_target ? evidence::driver_key
                                    : evidence::known_key);
    c.has_address |= is_address || known->key.target == "connection_string";
    c.has_pool_key |= is_pool_key;
    c.has_pool_section |= is_pool_key && root != prefix;
    c.is_named_pool |= is_pool_key && named;
  }

  candidate& add(std::string_view root, const property& p, evidence strength) {
    const std::string name(root);
    candidate& c = candidates_.try_emplace(name, candidate{name, &p}).first->second;
    c.evidence = (std::max)(c.evidence, strength);
    return c;
  }

  /// Whether these are one source, written as `druid.maxActive` beside `jdbc.url`.
  static bool are_halves(const candidate& pool, const candidate& address) {
    return pool.root.empty() && pool.has_pool_section && !pool.has_address && address.has_address &&
           !address.has_pool_key;
  }

  /// Whether `root` lies under a key such as `dataSourceProperties` of another candidate.
  bool is_nested(std::string_view root, evidence least) const {
    for (; !root.empty(); root = parent_of(root)) {
      if (keys_.family(last_segment(root)) == nullptr) continue;
      const auto owner = candidates_.find(root_of(parent_of(root), keys_.dialect()));
      if (owner != candidates_.end() && owner->second.evidence >= least) return true;
    }
    return false;
  }

  /// In the order of their roots, so an empty root comes first.
  std::vector<const candidate*> at_least(evidence least) const {
    std::vector<const candidate*> found;
    for (const auto& [root, c] : candidates_) {
      if (c.evidence >= least && !is_nested(root, least)) found.push_back(&c);
    }
    return found;
  }

  [[noreturn]] static void fail_several(const std::vector<const candidate*>& found) {
    constexpr std::size_t most_listed = 8;
    std::string list;
    for (std::size_t i = 0; i < (std::min)(found.size(), most_listed); ++i) {
      const property& first = *found[i]->first;
      std::string_view prefix = first.key;
      while (normalize(prefix).size() > found[i]->root.size()) prefix = parent_of(prefix);
      list += (i == 0 ? "\"" : ", \"") + (prefix.empty() ? "." : printable_key(prefix)) + '"';
      if (first.line != 0) list += " (line " + std::to_string(first.line) + ')';
    }
    if (found.size() > most_listed) list += " and more";
    fail(0, "the input has several data sources, so pass a prefix to choose one: " + list);
  }

  const key_table& keys_;
  std::map<std::string, candidate, std::less<>> candidates_;
};

}  // namespace lendpool::detail::config
