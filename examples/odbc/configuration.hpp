// A data source's settings, from a settings file or a JDBC URL.
#pragma once

#include <string>
#include <string_view>

#include <lendpool/settings.hpp>

#include "jdbc/configurator.hpp"

namespace lendpool::odbc {

/// Takes the pool's, the driver's and the SQL settings from one file. Each entry is applied, or
/// listed in `unused`, or refused with a `settings_error`.
[[nodiscard]] inline configuration configure(const settings& from) {
  return detail::jdbc::configurator{from}.read();
}

/// The same for a connection string or a JDBC URL alone.
[[nodiscard]] inline configuration configure(std::string_view address) {
  return configure(settings{.handed_back = {{.key = "the address",
                                             .name = "connection_string",
                                             .value = std::string(address),
                                             .kind = entry_kind::driver}}});
}

}  // namespace lendpool::odbc
