// What `configure` returns.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <lendpool/settings_types.hpp>

#include "../connection_string.hpp"
#include "../sql_options.hpp"

namespace lendpool::odbc {

/// An entry of a settings file, or a part of one, that has no effect. It holds no value, so it is
/// safe to log.
struct unused_setting {
  std::string key{};
  std::size_t line = 0;
  /// `entry_kind::unrelated` marks the keys of the rest of the application.
  entry_kind kind = entry_kind::unrelated;
  std::string reason{};
};

/// All that a `data_source` is made from.
struct configuration {
  std::vector<connection_string> endpoints{};
  options pool{};
  sql_options sql{};
  timed_eviction eviction{};
  std::vector<unused_setting> unused{};
};

}  // namespace lendpool::odbc
