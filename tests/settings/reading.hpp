// Shorthand for reading settings from a string.
#pragma once

#include <lendpool/settings.hpp>

#include <chrono>
#include <fstream>
#include <initializer_list>
#include <sstream>
#include <string>
#include <string_view>

#include "support/catch.hpp"

namespace settings_tests {

using namespace lendpool;
using namespace std::chrono_literals;
using enum lendpool::dialect;

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;

inline std::string repeated(const std::string& piece, std::size_t bytes) {
  std::string text;
  while (text.size() + piece.size() <= bytes) text += piece;
  return text;
}

inline settings read(dialect names, const std::string& text, std::string_view prefix = {}) {
  std::istringstream input(text);
  return read_settings(input, names, prefix);
}

inline settings_error error_of(dialect names, const std::string& text,
                               std::string_view prefix = {}) {
  try {
    read(names, text, prefix);
  } catch (const settings_error& error) {
    return error;
  }
  FAIL("accepted: " << text.substr(0, 200));
  return {0, "", ""};
}

inline void check_refused(dialect names, const std::string& text, std::size_t line,
                          std::initializer_list<std::string_view> parts) {
  const settings_error error = error_of(names, text);
  INFO(text.substr(0, 200) << "\n" << error.what());
  CHECK(error.line() == line);
  for (const std::string_view part : parts) CHECK(contains(error.what(), part));
}

inline setting_value driver_value(const settings& s, std::string_view name) {
  const settings_entry* entry = s.driver_entry(name);
  REQUIRE(entry != nullptr);
  return entry->meaning;
}

inline std::string driver_text(const settings& s, std::string_view name) {
  return std::get<std::string>(driver_value(s, name));
}

inline settings_entry entry_on_line(const settings& s, std::size_t line) {
  for (const settings_entry& entry : s.handed_back) {
    if (entry.line == line) return entry;
  }
  FAIL("nothing is handed back from line " << line);
  return {};
}

/// The fields that differ from the defaults, with times in milliseconds.
inline std::string changes(const settings& s) {
  const settings defaults;
  std::ostringstream out;
  const auto note = [&](const char* name, const auto& value, const auto& usual) {
    using type = std::remove_cvref_t<decltype(value)>;
    if (value == usual) return;
    out << (out.tellp() == 0 ? "" : " ") << name << '=';
    if constexpr (std::is_same_v<type, duration>) {
      out << (value == never ? "never" : std::to_string(value.nanoseconds() / 1'000'000));
    } else if constexpr (std::is_same_v<type, std::string>) {
      out << value;
    } else {
      const auto count = static_cast<std::size_t>(value);
      out << (count == unlimited ? "unlimited" : std::to_string(count));
    }
  };
  // These stop compiling when a field is added, so that the native dialect gets a key for it.
  const auto& [name, max_size, min_idle, max_idle, max_waiters, acquire_timeout, create_timeout,
               hook_timeout, probe_after, keep_alive, leak_after, fail_fast, max_stuck, fairness,
               threading, observer, clock, overdue_after] = s.pool;
  const auto& [idle_timeout, max_lifetime, max_uses] = s.eviction;
  note("name", name, defaults.pool.name);
  note("max_size", max_size, defaults.pool.max_size);
  note("min_idle", min_idle, defaults.pool.min_idle);
  note("max_idle", max_idle, defaults.pool.max_idle);
  note("max_waiters", max_waiters, defaults.pool.max_waiters);
  note("acquire_timeout", acquire_timeout, defaults.pool.acquire_timeout);
  note("create_timeout", create_timeout, defaults.pool.create_timeout);
  note("hook_timeout", hook_timeout, defaults.pool.hook_timeout);
  note("probe_after", probe_after, defaults.pool.probe_after);
  note("keep_alive", keep_alive, defaults.pool.keep_alive);
  note("leak_after", leak_after, defaults.pool.leak_after);
  note("overdue_after", overdue_after, defaults.pool.overdue_after);
  note("fail_fast", fail_fast, defaults.pool.fail_fast);
  note("max_stuck", max_stuck, defaults.pool.max_stuck);
  note("fairness", fairness, defaults.pool.fairness);
  note("threading", threading, defaults.pool.threading);
  note("idle_timeout", idle_timeout, defaults.eviction.idle_timeout);
  note("max_lifetime", max_lifetime, defaults.eviction.max_lifetime);
  note("max_uses", max_uses, defaults.eviction.max_uses);
  return out.str();
}

struct example {
  const char* text;
  const char* changes;
};

inline void check_examples(dialect names, std::initializer_list<example> examples) {
  for (const example& e : examples) {
    INFO(e.text);
    CHECK(changes(read(names, e.text)) == e.changes);
  }
}

inline std::string project_file(const std::string& path) {
  std::ifstream file(LENDPOOL_SOURCE_DIR "/" + path);
  REQUIRE(file.is_open());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

}  // namespace settings_tests
