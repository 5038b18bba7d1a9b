// Comparing names, however they are spelt or misspelt.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "scanning.hpp"

namespace lendpool::detail::config {

/// The form in which names are compared. It is the same for `maxIdle`, `max-idle` and `MAX_IDLE`,
/// and for `a[b]` and `a.b`.
inline std::string normalize(std::string_view name) {
  std::string normalized;
  normalized.reserve(name.size());
  for (const char c : name) {
    if (c == '-' || c == '_' || c == ']' || c == ' ') continue;
    normalized += c == '[' ? '.' : lower_case(c);
  }
  return normalized;
}

/// A normalized name without the `[0]` of a list's item.
constexpr std::string_view without_index(std::string_view name) noexcept {
  const std::size_t last = name.find_last_not_of("0123456789");
  const bool indexed = last != npos && name[last] == '.' && last + 1 < name.size();
  return indexed ? name.substr(0, last) : name;
}

/// A name whose edit distance to many others is wanted. It keeps a bit mask of its letters, which
/// rules most of the others out at once.
class fuzzy_name {
 public:
  explicit fuzzy_name(std::string_view name) noexcept : text_(name) {
    for (const char c : name) letters_ |= std::uint32_t{1} << (static_cast<unsigned char>(c) % 32U);
  }

  /// Levenshtein distance, or `limit` if it is at least that.
  std::size_t distance_to(const fuzzy_name& other, std::size_t limit) const {
    if (lower_bound_to(other) >= limit || other.lower_bound_to(*this) >= limit) return limit;
    const std::string_view goal = other.text_;
    std::vector<std::size_t> row(goal.size() + 1);
    for (std::size_t j = 0; j < row.size(); ++j) row[j] = j;
    for (const char c : text_) {
      std::size_t diagonal = row[0]++;
      std::size_t least = row[0];
      for (std::size_t j = 1; j < row.size(); ++j) {
        const std::size_t replaced = std::exchange(diagonal, row[j]) + (c == goal[j - 1] ? 0 : 1);
        row[j] = (std::min)(replaced, (std::min)(row[j], row[j - 1]) + 1);
        least = (std::min)(least, row[j]);
      }
      if (least >= limit) return limit;
    }
    return (std::min)(row.back(), limit);
  }

 private:
  /// The distance is at least this: each extra character, and each letter that `other` lacks,
  /// costs an edit.
  std::size_t lower_bound_to(const fuzzy_name& other) const noexcept {
    const auto lacking = static_cast<std::size_t>(std::popcount(letters_ & ~other.letters_));
    return (std::max)(lacking, text_.size() - (std::min)(text_.size(), other.text_.size()));
  }

  std::string_view text_;
  std::uint32_t letters_ = 0;
};

}  // namespace lendpool::detail::config
