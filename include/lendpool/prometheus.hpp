// Metrics in Prometheus's text format.
#pragma once

#include <ostream>
#include <string_view>

#include "detail/metrics/families.hpp"
#include "registry.hpp"

namespace lendpool {

/// The `Content-Type` of what `write_prometheus` writes.
inline constexpr std::string_view prometheus_content_type =
    "text/plain; version=0.0.4; charset=utf-8";

/// Writes a snapshot in Prometheus's text format. A failure to write shows in the state of `out`.
inline void write_prometheus(std::ostream& out, const registry_snapshot& all) {
  detail::exposition lines{out};
  detail::write_pools(lines, all.pools);
  detail::write_keys(lines, all.pools);
  detail::write_endpoints(lines, all.pools);
  detail::write_thread_pools(lines, all.thread_pools);
  lines.flush();
}

/// Writes the registry's pools in Prometheus's text format. Every pool is read before anything is
/// written, so a slow `out` holds nobody up.
inline void write_prometheus(std::ostream& out, const registry& pools) {
  write_prometheus(out, pools.snapshot());
}

}  // namespace lendpool
