// The syntax of Java's .properties files.
#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <istream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "property.hpp"

namespace lendpool::detail::config {

inline constexpr std::string_view blanks = " \t\f";

/// Removes leading blanks, and returns how many bytes that was. No-break spaces, which come with
/// pasted text, are blanks too.
constexpr std::size_t skip_blanks(std::string_view& text) noexcept {
  const std::size_t before = text.size();
  do {
    take(text, text.find_first_not_of(blanks));
  } while (skip(text, "\xC2\xA0") || skip(text, "\xE2\x80\xAF"));
  return before - text.size();
}

inline std::string read_text(std::istream& input) {
  if (!input) fail(0, "the input cannot be read; check that the file exists");
  // The caller's stream may be set to throw at its end, so a second stream reads its buffer.
  std::istream bytes(input.rdbuf());
  std::string text;
  std::array<char, 4096> block{};
  while (bytes && text.size() <= max_input_bytes) {
    bytes.read(block.data(), static_cast<std::streamsize>(block.size()));
    text.append(block.data(), static_cast<std::size_t>(bytes.gcount()));
  }
  if (bytes.bad()) fail(0, "reading the input failed");
  if (text.size() > max_input_bytes) fail(0, "the input is larger than 1 MiB");
  if (text.find('\0') != npos) {
    fail(0, "the input has NUL bytes, so it is UTF-16 or not text; save it as UTF-8");
  }
  return text;
}

inline std::uint32_t take_code_unit(std::string_view& text, std::size_t line) {
  const std::string_view digits = take(text, 4);
  std::uint32_t unit = 0;
  const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), unit, 16).ptr;
  if (end - digits.data() != 4) {
    fail(line, R"(\u needs four hexadecimal digits; write \\ for a backslash)");
  }
  return unit;
}

/// Decodes what follows `\u`, and the second half of a surrogate pair, as UTF-8.
inline void append_code_point(std::string& out, std::string_view& text, std::size_t line) {
  std::uint32_t point = take_code_unit(text, line);
  if (point >= 0xD800 && point <= 0xDFFF) {
    const std::uint32_t low = point < 0xDC00 && skip(text, "\\u") ? take_code_unit(text, line) : 0;
    if (low < 0xDC00 || low > 0xDFFF) fail(line, "a \\u escape is half of a surrogate pair");
    point = 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00);
  }
  if (point == 0) fail(line, "a \\u escape stands for NUL, at which a driver would cut the text");
  constexpr std::array<std::uint32_t, 4> lead{0x00, 0xC0, 0xE0, 0xF0};
  std::size_t more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  out += static_cast<char>(lead[more] | (point >> (6 * more)));
  while (more-- > 0) out += static_cast<char>(0x80 | ((point >> (6 * more)) & 0x3F));
}

/// Decodes what follows a backslash. Returns false for a letter or digit that is no escape.
inline bool append_escape(std::string& out, std::string_view& text, std::size_t line) {
  if (skip(text, "u")) {
    append_code_point(out, text, line);
    return true;
  }
  const char c = take(text, 1).front();
  const std::size_t control = std::string_view("tnrf").find(c);
  out += control == npos ? c : "\t\n\r\f"[control];
  return control != npos || !is_alphanumeric(c);
}

/// Splits a line into key and value. Continued lines must already be joined, so that every
/// backslash has a character after it.
inline property parse_property(std::string_view text, std::size_t line) {
  property p{.line = line};
  while (!text.empty() && !contains("=:", text.substr(0, 1)) && skip_blanks(text) == 0) {
    if (skip(text, "\\")) {
      append_escape(p.key, text, line);
    } else {
      p.key += take(text, 1);
    }
  }
  if (p.key.size() > max_key_bytes) fail(line, "the key is longer than 512 bytes");
  if (text.starts_with('=') || text.starts_with(':')) p.separator = take(text, 1).front();
  skip_blanks(text);

  for (;;) {
    const std::string_view rest = text;
    const std::string_view gap = rest.substr(0, skip_blanks(text));
    (text.empty() ? p.trailing_blanks : p.value) += gap;
    if (text.empty()) return p;
    if (!skip(text, "\\")) {
      p.value += take(text, 1);
    } else if (!append_escape(p.value, text, line)) {
      p.has_unknown_escape = true;
    }
  }
}

/// Removes and returns a line that ends in LF, CRLF or CR.
constexpr std::string_view take_line(std::string_view& text) noexcept {
  const std::string_view line = take(text, text.find_first_of("\r\n"));
  skip(text, "\r");
  skip(text, "\n");
  return line;
}

/// Joins `line` with the lines of `text` that continue it, and counts them in `number`.
inline std::string join_continued(std::string_view line, std::string_view& text,
                                  std::size_t& number) {
  std::string joined;
  for (;; ++number) {
    const std::string_view trimmed = line.substr(0, line.find_last_not_of(blanks) + 1);
    const std::size_t backslashes = trimmed.size() - (trimmed.find_last_not_of('\\') + 1);
    if (backslashes % 2 == 0) return joined.append(line);
    if (trimmed.size() < line.size()) {
      // Java ends the value here, which the writer rarely meant and cannot see.
      fail(number, R"(a space follows the last backslash; remove it to continue the line, )"
                   R"(or write \u0020 for a space)");
    }
    joined += line.substr(0, line.size() - 1);
    line = take_line(text);
    skip_blanks(line);
  }
}

inline std::vector<property> parse_properties(std::string_view text) {
  std::vector<property> all;
  std::size_t document = 0;
  std::size_t heading_indent = npos;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = take_line(text);
    skip(line, "\xEF\xBB\xBF");  // A byte-order mark may start any line of joined files.
    const std::size_t indent = skip_blanks(line);
    if (line.starts_with('#') || line.starts_with('!')) {
      if (indent == 0 && line.substr(1, line.find_last_not_of(blanks)) == "---") ++document;
      continue;
    }
    // A lone backslash has nothing to continue, so Java lets a comment follow it.
    if (line.empty() || line == "\\") continue;
    const std::size_t first = number;
    const std::string joined = join_continued(line, text, number);

    // These formats would parse, but without the nesting that tells their keys apart.
    if (contains("[{<", joined.substr(0, 1)) ||
        (heading_indent != npos && indent > heading_indent)) {
      fail(first, "this looks like YAML, INI, JSON or XML; write one full.key=value on each line");
    }
    property& p = all.emplace_back(parse_property(joined, first));
    p.document = document;
    heading_indent = p.separator == ':' && p.value.empty() ? indent : npos;
  }
  return all;
}

}  // namespace lendpool::detail::config
