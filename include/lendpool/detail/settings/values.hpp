// Parses values. No message quotes a value, because a stray backslash at the end of a line can
// join the next line, and so a password, to any value.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "key_table.hpp"
#include "properties.hpp"

namespace lendpool::detail::config {

[[noreturn]] inline void fail_value(const property& p, const std::string& expected) {
  const char* hint = "";
  if (p.value.empty()) {
    hint = "; it has no value";
  } else if (contains(p.value, "#") || contains(p.value, "//")) {
    hint = "; a comment needs a line of its own";
  } else if (p.value.starts_with('"') || p.value.starts_with('\'')) {
    hint = "; remove the quotes";
  }
  fail(p, "must be " + expected + hint);
}

inline std::string lower_case(std::string text) {
  for (char& c : text) c = lower_case(c);
  return text;
}

constexpr std::string_view take_digits(std::string_view& text) noexcept {
  return take(text, text.find_first_not_of("0123456789"));
}

/// Removes a sign, and returns whether it was a minus.
constexpr bool take_minus(std::string_view& text) noexcept {
  return !skip(text, "+") && skip(text, "-");
}

/// The digits before and after the point of a number.
struct decimal {
  std::string_view whole;
  std::string_view fraction;

  /// This number times `unit`, rounded up. A product that is too large is `forever`.
  constexpr ticks times(ticks unit) const noexcept {
    ticks total = 0;
    for (const char digit : whole) {
      total = total > forever / 10 ? forever : after(total * 10, (digit - '0') * unit);
    }
    ticks part = 0;
    for (std::size_t i = fraction.size(); i > 0; --i) {
      part = (part + (fraction[i - 1] - '0') * unit + 9) / 10;
    }
    return after(total, part);
  }
};

constexpr std::optional<decimal> take_decimal(std::string_view& text) noexcept {
  const std::string_view whole = take_digits(text);
  const bool point = skip(text, ".");
  const std::string_view fraction = take_digits(text);
  if (whole.empty() || (point && fraction.empty())) return std::nullopt;
  return decimal{whole, fraction};
}

/// The length of a unit of time, or 0 if there is no such unit.
constexpr ticks unit_named(std::string_view name) noexcept {
  constexpr std::pair<std::string_view, ticks> units[] = {
      {"ns", 1},
      {"us", 1000},
      {"ms millis millisecond milliseconds", millisecond},
      {"s sec secs second seconds", second},
      {"m min mins minute minutes", 60 * second},
      {"h hour hours", 3600 * second},
      {"d day days", 86400 * second}};
  for (const auto& [names, unit] : units) {
    if (is_one_of(name, names)) return unit;
  }
  return 0;
}

/// What follows the P of ISO 8601's `P1DT2H3M4.5S`, which is how Java writes a duration.
constexpr std::optional<ticks> parse_iso_duration(std::string_view text) noexcept {
  std::optional<ticks> total;
  bool negative = false;
  for (const std::string_view unit : {"d", "h", "m", "s"}) {
    if (unit == "h") {
      if (!skip(text, "t")) break;
      negative = !total && skip(text, "-");  // -1 ms is PT-0.001S.
    }
    std::string_view rest = text;
    const std::optional<decimal> amount = take_decimal(rest);
    if (!amount || !skip(rest, unit)) continue;
    total = after(total.value_or(0), amount->times(unit_named(unit)));
    text = rest;
  }
  if (!total || !text.empty()) return std::nullopt;
  return negative ? -*total : *total;
}

/// Parses a duration, which may be negative. `bare_unit` applies to a number that has no unit. If
/// it is 0, a unit is required.
constexpr std::optional<ticks> parse_ticks(std::string_view text, ticks bare_unit) noexcept {
  const ticks sign = take_minus(text) ? -1 : 1;
  if (skip(text, "p")) {
    const std::optional<ticks> span = parse_iso_duration(text);
    return span ? std::optional<ticks>(sign * *span) : span;
  }
  const std::optional<decimal> amount = take_decimal(text);
  if (!amount) return std::nullopt;
  skip_blanks(text);
  // A fraction needs a unit, because in much of the world 30.000 is thirty thousand.
  if (text.empty() && !amount->fraction.empty()) return std::nullopt;
  if (text.empty() && amount->times(1) == 0) return 0;
  const ticks unit = text.empty() ? bare_unit : unit_named(text);
  if (unit == 0) return std::nullopt;
  return sign * amount->times(unit);
}

constexpr bool means_no_limit(no_limit rule, bool is_zero, bool negative) noexcept {
  if (!is_zero && !negative) return false;
  return rule == no_limit::zero_or_negative ||
         rule == (is_zero ? no_limit::zero : no_limit::negative);
}

inline std::string no_limit_hint(const known_key& key) {
  if (key.target == "min_idle") return "for no spare objects, write 0";
  if (key.no_limit == no_limit::zero) return "for no limit, write 0";
  return key.type == value_type::count ? "for no limit, write unlimited"
                                       : "for no limit, write never";
}

/// Fails if the value has a whole number that Java's `long` cannot hold. Java refuses it too, and
/// it is more likely a slip than a wish for no limit.
inline void check_digits(const property& p, const known_key& key) {
  for (std::string_view text = p.value; !text.empty();) {
    const bool is_fraction = take(text, text.find_first_of("0123456789")).ends_with('.');
    const std::string_view digits = take_digits(text);
    std::int64_t number = 0;
    const std::errc error =
        std::from_chars(digits.data(), digits.data() + digits.size(), number).ec;
    if (error == std::errc::result_out_of_range && !is_fraction) {
      fail(p, "has too many digits" + (key.target.empty() ? "" : "; " + no_limit_hint(key)));
    }
  }
}

inline duration parse_duration(const property& p, const known_key& key) {
  const std::string text = lower_case(p.value);
  if (is_one_of(text, "never unlimited")) return never;
  const ticks bare_unit = key.type == value_type::duration  ? 0
                          : key.type == value_type::seconds ? second
                                                            : millisecond;
  const std::optional<ticks> span = parse_ticks(text, bare_unit);
  if (!span) {
    const char* bare = bare_unit == 0        ? ""
                       : bare_unit == second ? "a whole number of seconds, or "
                                             : "a whole number of milliseconds, or ";
    fail_value(p, std::string(bare) + "a duration with a unit, like 500ms, 30s or 10m, or never");
  }
  check_digits(p, key);
  if (means_no_limit(key.no_limit, *span == 0, *span < 0)) return never;
  if (*span < 0) fail(p, "cannot be negative; " + no_limit_hint(key));
  return to_duration(*span);
}

inline std::size_t parse_count(const property& p, const known_key& key) {
  if (lower_case(p.value) == "unlimited") return unlimited;
  std::string_view text = p.value;
  const bool minus = take_minus(text);
  const std::string_view digits = take_digits(text);
  if (digits.empty() || !text.empty())
    fail_value(p, "a whole number in plain digits, or unlimited");
  std::size_t count = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), count).ec != std::errc{}) {
    fail(p, "has too many digits; " + no_limit_hint(key));
  }
  if (means_no_limit(key.no_limit, count == 0, minus)) return unlimited;
  if (minus && count != 0) fail(p, "cannot be negative; " + no_limit_hint(key));
  return count;
}

inline bool parse_flag(const property& p) {
  const std::string word = lower_case(p.value);
  if (is_one_of(word, "true yes on 1")) return true;
  if (!is_one_of(word, "false no off 0")) fail_value(p, "true or false");
  return false;
}

inline std::string parse_choice(const property& p, const std::string& one,
                                const std::string& other) {
  std::string word = lower_case(p.value);
  if (word != one && word != other) fail_value(p, one + " or " + other);
  return word;
}

/// Takes JDBC's names and numbers too. Returns an empty name for -1, which keeps the driver's
/// level.
inline std::string parse_isolation(const property& p) {
  constexpr std::pair<std::string_view, std::string_view> levels[] = {
      {"none", "0"},           {"read_uncommitted", "1"},
      {"read_committed", "2"}, {"repeatable_read", "4"},
      {"serializable", "8"},   {"snapshot", "4096"}};
  if (p.value == "-1") return {};
  const std::string normalized = normalize(p.value);
  std::string_view word = normalized;
  skip(word, "transaction");
  if (word == "sqlserversnapshotisolationlevel") word = "snapshot";
  for (const auto& [name, number] : levels) {
    if (word == normalize(name) || p.value == number) return std::string(name);
  }
  fail_value(p,
             "read_uncommitted, read_committed, repeatable_read, serializable, snapshot or none");
}

inline setting_value parse_value(const property& p, const known_key& key) {
  switch (key.type) {
    case value_type::flag: return parse_flag(p);
    case value_type::count: return parse_count(p, key);
    case value_type::millis:
    case value_type::seconds:
    case value_type::duration: return parse_duration(p, key);
    case value_type::isolation: return parse_isolation(p);
    case value_type::fairness: return parse_choice(p, "bounded", "strict");
    case value_type::threading: return parse_choice(p, "background", "none");
    case value_type::number:
      if (!parse_ticks(lower_case(p.value), 1)) fail_value(p, "a whole number or a duration");
      check_digits(p, key);
      break;
    case value_type::text: break;
  }
  return p.value;
}

}  // namespace lendpool::detail::config
