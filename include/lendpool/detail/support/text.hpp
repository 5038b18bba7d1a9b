// Messages, without iostreams or the locale.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "../../duration.hpp"
#include "../../source_location.hpp"

namespace lendpool::detail {

/// Builds a message. Its members are out of line, so that error paths stay small.
class text {
 public:
  LENDPOOL_NOINLINE text() { text_.reserve(200); }
  text(const text&) = delete;
  text& operator=(const text&) = delete;
  LENDPOOL_NOINLINE ~text() = default;

  LENDPOOL_NOINLINE text& operator<<(std::string_view part) {
    text_.append(part);
    return *this;
  }
  LENDPOOL_NOINLINE text& operator<<(const char* part) { return *this << std::string_view{part}; }

  LENDPOOL_NOINLINE text& operator<<(std::uint64_t number) {
    char digits[20];
    std::size_t first = sizeof digits;
    do {
      digits[--first] = static_cast<char>('0' + number % 10);
    } while (number /= 10);
    return *this << std::string_view{digits + first, sizeof digits - first};
  }

  LENDPOOL_NOINLINE text& operator<<(duration span) {
    const auto micros = static_cast<std::uint64_t>(std::max<ticks>(span.nanoseconds(), 0)) / 1000;
    if (micros >= 10'000'000) return *this << micros / 1'000'000 << " s";
    if (micros >= 10'000 || micros % 1000 == 0) return *this << micros / 1000 << " ms";
    return *this << micros << " us";
  }

  LENDPOOL_NOINLINE text& operator<<(const source_location& site) {
    return *this << site.file_name() << ":" << std::uint64_t{site.line()};
  }

  /// Appends a count that may be `unlimited`.
  text& limit(std::size_t count) {
    return count == unlimited ? *this << "unlimited" : *this << count;
  }

  /// Appends the prefix with which every message begins.
  LENDPOOL_NOINLINE text& pool(std::string_view name) {
    return name.empty() ? *this << "lendpool: " : *this << "lendpool \"" << name << "\": ";
  }

  /// Like `str`, but with a space for each control character that a name or an error may hold.
  std::string&& one_line() noexcept {
    for (char& c : text_) {
      if (static_cast<unsigned char>(c) < ' ') c = ' ';
    }
    return str();
  }

  /// The text, which the caller moves out.
  std::string&& str() noexcept { return std::move(text_); }

 private:
  std::string text_;
};

}  // namespace lendpool::detail
