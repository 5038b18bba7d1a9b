// Turns Spring's application.yml into the pairs that lendpool::read_settings takes.
#pragma once

#include <yaml-cpp/yaml.h>

#include <cstddef>
#include <istream>
#include <string>
#include <vector>

#include <lendpool/settings.hpp>

namespace spring_yaml {

using pairs = std::vector<lendpool::settings_pair>;

/// Adds a pair for each value under `node`, with keys such as `spring.datasource.url` and `a[0]`.
/// `budget` is the number of nodes that may still be visited.
inline void flatten(const YAML::Node& node, const std::string& key, std::size_t line, pairs& out,
                    std::size_t& budget, int depth = 0) {
  // With aliases, a small file can contain itself or stand for billions of values.
  if (depth > 64 || budget-- == 0) {
    throw lendpool::settings_error(line, "", "the YAML is nested too deeply, or is too large");
  }
  const auto visit = [&](const YAML::Node& child, const std::string& path,
                         const YAML::Node& place) {
    flatten(child, path, static_cast<std::size_t>(place.Mark().line) + 1, out, budget, depth + 1);
  };
  if (node.IsMap()) {
    // The merge key `<<` brings in other maps. The map's own keys come later, and so win.
    if (const YAML::Node merged = node["<<"]; merged && merged.IsSequence()) {
      for (std::size_t i = merged.size(); i-- > 0;) visit(merged[i], key, merged);
    } else if (merged) {
      visit(merged, key, merged);
    }
    for (const auto& item : node) {
      const std::string& name = item.first.Scalar();
      const std::string parent = key.empty() || name.starts_with('[') ? key : key + '.';
      if (name != "<<") visit(item.second, parent + name, item.first);
    }
  } else if (node.IsSequence()) {
    for (std::size_t i = 0; i < node.size(); ++i) {
      visit(node[i], key + '[' + std::to_string(i) + ']', node[i]);
    }
  } else if (!key.empty()) {
    out.push_back({key, node.Scalar(), line});  // A key with no value has empty text, as in Spring.
  }
}

/// Reads the documents that name no profile, and those that name `profile`. Later ones override
/// earlier ones. If `profile` is empty, the file's own `spring.profiles.active` is used.
inline pairs read(std::istream& input, std::string profile = {}) {
  pairs all;
  std::size_t budget = 100'000;
  for (const YAML::Node& document : YAML::LoadAll(input)) {
    pairs entries;
    flatten(document, "", 1, entries, budget);
    bool applies = true;
    for (const auto& [key, value, line] : entries) {
      const bool selects = key == "spring.config.activate.on-profile" || key == "spring.profiles";
      const bool activates = key == "spring.profiles.active" && profile.empty();
      const bool is_list = key.starts_with("spring.config.activate.on-profile[") ||
                           key.starts_with("spring.profiles[") ||
                           (key.starts_with("spring.profiles.active[") && profile.empty());
      if (is_list || ((selects || activates) && value.find_first_of(",!&|$") != value.npos)) {
        throw lendpool::settings_error(line, key, "must be the name of one profile");
      }
      if (selects) applies = value == (profile.empty() ? "default" : profile);
      if (activates) profile = value;
    }
    if (applies) all.insert(all.end(), entries.begin(), entries.end());
  }
  return all;
}

}  // namespace spring_yaml
