// Standard error, for what nobody else would hear of.
#pragma once

#include <cstdio>
#include <string>

#include "rate_limit.hpp"

namespace lendpool::detail {

/// Writes ten lines at once, and then one a second. Thread-safe.
class error_log {
 public:
  /// Whether a line may be written now. If not, it is counted.
  bool admit(ticks now) noexcept { return limit_.admit(now, 10, second); }

  LENDPOOL_COLD void write(const std::string& line) noexcept {
    const unsigned long long left_out = limit_.take_left_out();
    if (left_out == 0) {
      std::fprintf(stderr, "%s\n", line.c_str());
    } else {
      std::fprintf(stderr, "%s (%llu lines were left out before this)\n", line.c_str(), left_out);
    }
  }

 private:
  rate_limit limit_;
};

}  // namespace lendpool::detail
