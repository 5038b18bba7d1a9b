// Reads a pool's settings from a Java .properties file, or from key and value pairs.
#pragma once

#include <concepts>
#include <initializer_list>
#include <istream>
#include <iterator>
#include <string_view>
#include <utility>

#include "detail/settings/reader.hpp"
#include "settings_types.hpp"

namespace lendpool {

/// Reads one data source's settings from `.properties` text, to the end of the stream.
///
/// `names` says whose key names and units the text uses. `prefix` picks a data source when there
/// are several, and "." picks the keys that have no prefix. A `${NAME}` in a setting is looked up
/// with `lookup` first, and then among the other entries. An empty `lookup` finds nothing.
///
/// Keys that the text leaves out keep lendpool's defaults, and the result passes `validate`.
/// Throws `settings_error`, and whatever `lookup` throws. Threads may call it at the same time.
[[nodiscard]] inline settings read_settings(
    std::istream& input, dialect names, std::string_view prefix = {},
    const placeholder_lookup& lookup = environment_variable) {
  namespace config = detail::config;
  return config::reader(config::parse_properties(config::read_text(input)), names, lookup)
      .read(prefix);
}

/// A `settings_pair`, or a `std::pair` of two strings.
template <class Pair>
concept key_and_value = std::same_as<Pair, settings_pair> || requires(const Pair& pair) {
  { pair.first } -> std::convertible_to<std::string_view>;
  { pair.second } -> std::convertible_to<std::string_view>;
};

/// A range of keys with their values, such as a `std::map<std::string, std::string>`.
template <class Range>
concept settings_range =
    key_and_value<std::iter_value_t<decltype(std::begin(std::declval<Range&>()))>>;

/// The same for entries that another parser has read. Each key is a full dotted path. No backslash
/// escapes are decoded. Of two equal keys, the later one counts.
template <settings_range Range = std::initializer_list<settings_pair>>
[[nodiscard]] settings read_settings(Range&& pairs, dialect names, std::string_view prefix = {},
                                     const placeholder_lookup& lookup = environment_variable) {
  detail::config::pair_collector entries;
  for (const auto& pair : pairs) {
    if constexpr (requires { pair.first; }) {
      entries.add(pair.first, pair.second, 0);
    } else {
      entries.add(pair.key, pair.value, pair.line);
    }
  }
  return detail::config::reader(std::move(entries).finish(), names, lookup).read(prefix);
}

}  // namespace lendpool
