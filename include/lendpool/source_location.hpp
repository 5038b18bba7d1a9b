// The place in the source at which an object was acquired.
#pragma once

#include "detail/platform/compiler.hpp"

#include <cstdint>

#if defined(__cpp_lib_source_location)
#include <source_location>
#endif

namespace lendpool {

#if defined(__cpp_lib_source_location)
using std::source_location;
#else
/// Stands in for `std::source_location`, which Clang has only from version 15.
class source_location {
 public:
  /// The place of the call. Leave the arguments to their defaults.
  static constexpr source_location current(const char* file = __builtin_FILE(),
                                           const char* function = __builtin_FUNCTION(),
                                           unsigned line = __builtin_LINE()) noexcept {
    source_location here;
    here.file_ = file;
    here.function_ = function;
    here.line_ = line;
    return here;
  }
  /// The source file.
  constexpr const char* file_name() const noexcept { return file_; }
  /// The function.
  constexpr const char* function_name() const noexcept { return function_; }
  /// The line, counting from 1.
  constexpr std::uint_least32_t line() const noexcept {
    return static_cast<std::uint_least32_t>(line_);
  }

 private:
  const char* file_ = "";
  const char* function_ = "";
  std::uintptr_t line_ = 0;
};
#endif

}  // namespace lendpool
