// The parts of a key. In spring.datasource.hikari.maximum-pool-size:
//
//   spring.datasource   is the root, which identifies the data source and may be empty;
//   hikari              is a section, of which there may be none or several;
//   maximum-pool-size   is the name.
//
// All paths here are normalized.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "../../settings_types.hpp"
#include "scanning.hpp"

namespace lendpool::detail::config {

/// Sections that are named after a pool, including pools that have no dialect here.
inline constexpr std::string_view pool_sections =
    "hikari hikaricp dbcp dbcp2 druid lendpool tomcat oracleucp c3p0";
/// Sections that any dialect may have.
inline constexpr std::string_view neutral_sections = "pool configuration";
/// lendpool's own structs. People write them before a field's name, but they are not sections.
inline constexpr std::string_view struct_names =
    "perkey options eviction timedeviction sqloptions failoveroptions";

constexpr std::string_view sections_of(dialect d) noexcept {
  switch (d) {
    case dialect::hikari: return "hikari hikaricp";
    case dialect::dbcp: return "dbcp dbcp2";
    case dialect::druid: return "druid";
    case dialect::native: break;
  }
  return "lendpool";
}

constexpr std::string_view parent_of(std::string_view path) noexcept {
  return path.substr(0, contains(path, ".") ? path.rfind('.') : 0);
}
constexpr std::string_view first_segment(std::string_view path) noexcept {
  return path.substr(0, path.find('.'));
}
constexpr std::string_view last_segment(std::string_view path) noexcept {
  return path.substr(path.rfind('.') + 1);
}

constexpr bool has_segment(std::string_view path, std::string_view words) noexcept {
  while (!path.empty()) {
    if (is_one_of(take_until(path, '.'), words)) return true;
  }
  return false;
}

constexpr bool is_section(std::string_view segment, dialect d) noexcept {
  return is_one_of(segment, sections_of(d)) || is_one_of(segment, neutral_sections);
}

/// `prefix` without the sections at its end.
constexpr std::string_view root_of(std::string_view prefix, dialect d) noexcept {
  while (is_section(last_segment(prefix), d)) prefix = parent_of(prefix);
  return prefix;
}

/// What is left of a key once its root and sections are removed.
struct relative_key {
  std::string_view name;
  /// How many sections came before the name. Of two keys with one name, the deeper one counts.
  std::size_t section_depth;
  /// The path names the dialect, so the key was surely meant for the pool.
  bool names_dialect;
};

/// Nothing if `key` is not under `root`.
constexpr std::optional<relative_key> relative_to(std::string_view root, std::string_view key,
                                                  dialect d) noexcept {
  std::string_view name = key;
  if (!root.empty() && !(skip(name, root) && skip(name, "."))) return std::nullopt;
  std::size_t depth = 0;
  for (; contains(name, ".") && is_section(first_segment(name), d); ++depth) take_until(name, '.');
  return relative_key{name, depth,
                      has_segment(key.substr(0, key.size() - name.size()), sections_of(d))};
}

}  // namespace lendpool::detail::config
