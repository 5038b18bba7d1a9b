// A libFuzzer target. An input's first byte picks the dialect and the prefix, and the rest is a
// file.
#include <lendpool/settings.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace {

using namespace lendpool;
namespace config = detail::config;

constexpr std::string_view secret = "z9q7";

void expect(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "This does not hold: %s\n", property);
  std::abort();
}

std::string spell(bool flag) { return flag ? "true" : "false"; }
std::string spell(std::size_t count) {
  return count == unlimited ? "unlimited" : std::to_string(count);
}
std::string spell(duration span) {
  return span == never ? "never" : std::to_string(span.nanoseconds()) + "ns";
}
std::string spell(fairness f) { return f == fairness::strict ? "strict" : "bounded"; }
std::string spell(threading t) { return t == threading::none ? "none" : "background"; }
std::string spell(const std::string& text) {
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (text.compare(i, 2, "${") == 0) escaped += R"(\\)";
    if (!config::is_alphanumeric(c)) escaped += '\\';
    escaped += c == '\n' ? "n" : c == '\r' ? "r" : std::string(1, c);
  }
  // Blanks at the end of a line are not safe, even when escaped.
  if (!text.empty() && config::contains(config::blanks, text.substr(text.size() - 1))) {
    escaped.back() = 'u';
    escaped += text.back() == ' ' ? "0020" : text.back() == '\t' ? "0009" : "000c";
  }
  return escaped;
}

enum class fields { all, those_set };

std::string as_native(const settings& s, fields which) {
  std::string file;
  const auto write = [&](std::string_view name, const auto& value) {
    const bool is_driver = config::find_field(name)->store == nullptr;
    if (is_driver || which == fields::all || s.fields_set.contains(name)) {
      file.append(name).append("=").append(spell(value)).append("\n");
    }
  };
  const options& o = s.pool;
  write("name", o.name);
  write("max_size", o.max_size);
  write("min_idle", o.min_idle);
  write("max_idle", o.max_idle);
  write("max_waiters", o.max_waiters);
  write("acquire_timeout", o.acquire_timeout);
  write("create_timeout", o.create_timeout);
  write("hook_timeout", o.hook_timeout);
  write("probe_after", o.probe_after);
  write("keep_alive", o.keep_alive);
  write("leak_after", o.leak_after);
  write("overdue_after", o.overdue_after);
  write("fail_fast", o.fail_fast);
  write("max_stuck", o.max_stuck);
  write("fairness", o.fairness);
  write("threading", o.threading);
  write("idle_timeout", s.eviction.idle_timeout);
  write("max_lifetime", s.eviction.max_lifetime);
  write("max_uses", s.eviction.max_uses);
  for (const settings_entry& e : s.handed_back) {
    if (e.kind != entry_kind::driver || config::find_field(e.name) == nullptr) continue;
    expect(s.driver_entry(e.name) == &e, "a driver's setting comes once");
    std::visit([&](const auto& meaning) { write(e.name, meaning); }, e.meaning);
  }
  return file;
}

/// Stands in for the environment. No message may show its secret.
std::optional<std::string> look_up(std::string_view name) {
  if (name == "N") return "7";
  if (name == "S") return std::string(secret) + "${N}";
  return std::nullopt;
}

/// Settings, or the error.
struct outcome {
  outcome(const std::string& file, dialect names, std::string_view prefix = {}) {
    std::istringstream input(file);
    read_from(input, names, prefix);
  }
  outcome(const std::vector<settings_pair>& pairs, dialect names, std::string_view prefix) {
    read_from(pairs, names, prefix);
  }

  void read_from(auto& input, dialect names, std::string_view prefix) {
    try {
      read = read_settings(input, names, prefix, look_up);
    } catch (const settings_error& e) {
      error = e.what();
      error_line = e.line();
    }
  }

  /// What a user may see or log.
  std::string messages() const {
    std::string all = error;
    if (!read) return all;
    for (const settings_entry& e : read->handed_back) all += e.reason + ' ';
    return all;
  }
  std::string effect() const { return read ? as_native(*read, fields::all) : error; }

  std::optional<settings> read;
  std::string error;
  std::size_t error_line = 0;
};

void check_messages(const outcome& got, const std::string& file) {
  const std::string shown = got.messages();
  expect(std::all_of(shown.begin(), shown.end(), [](char c) { return c >= ' ' && c <= '~'; }),
         "messages are printable");
  const auto ends =
      std::count_if(file.begin(), file.end(), [](char c) { return c == '\n' || c == '\r'; });
  expect(got.error_line <= static_cast<std::size_t>(ends) + 1, "an error's line is in the file");
  if (!config::contains(shown, secret)) return;
  // A message may quote a key, or the name of a placeholder unless that is a part of a password.
  const std::size_t start = shown.find("${");
  const std::string name =
      start == config::npos ? "" : shown.substr(start, shown.find('}', start) + 1 - start);
  const auto may_be_quoted = [&](const config::property& p) {
    const bool is_password = config::contains(p.key, "password") && p.value != name;
    return config::contains(p.key, secret) ||
           (config::contains(name, secret) && config::contains(p.value, name) && !is_password);
  };
  const auto entries = config::parse_properties(file);
  expect(std::any_of(entries.begin(), entries.end(), may_be_quoted), "no message quotes a value");
}

/// Reads the entries of a good file again as pairs, if pairs can express them.
void check_pairs(const outcome& got, const std::string& file, dialect names,
                 std::string_view prefix) {
  std::vector<settings_pair> pairs;
  for (const config::property& p : config::parse_properties(file)) {
    if (p.document != 0 || !p.trailing_blanks.empty() || config::trim(p.key) != p.key) return;
    pairs.push_back({p.key, p.value, p.line});
  }
  const outcome again(pairs, names, prefix);
  expect(again.effect() == got.effect() && again.messages() == got.messages(),
         "pairs read the same as a file");
}

/// Splits raw bytes into pairs, which can hold what no file can.
std::vector<settings_pair> as_raw_pairs(std::string_view bytes) {
  std::vector<settings_pair> pairs;
  while (!bytes.empty()) {
    std::string_view line = config::take_until(bytes, '\n');
    const std::string_view key = config::take_until(line, '=');
    pairs.push_back({std::string(key), std::string(line), pairs.size() + 1});
  }
  return pairs;
}

void check_settings(const settings& s) {
  validate(s.pool);
  validate(s.eviction);
  std::size_t line = 0;
  for (const settings_entry& e : s.handed_back) {
    expect(e.line > line && !e.reason.empty(), "entries come back in order, each with a reason");
    line = e.line;
    expect(!e.has_placeholder || e.kind != entry_kind::driver, "a driver gets no placeholder");
  }
  expect(outcome(as_native(s, fields::those_set), dialect::native).effect() ==
             as_native(s, fields::all),
         "what the file set reads the same in the native dialect, and the rest is default");
}

/// The same file as saved on Windows, with another program's key at the end of one that is good.
std::string rewritten(const std::string& file, bool is_good) {
  std::string other = "\xEF\xBB\xBF";
  if (file.starts_with(other)) other.clear();
  for (std::size_t i = 0; i < file.size(); ++i) {
    if (file[i] == '\n' && (i == 0 || file[i - 1] != '\r')) other += '\r';
    other += file[i];
  }
  return is_good ? other + "\r\n\r\nlogging.pool.max-size=1" : other;
}

/// Changes to bytes alone would rarely spell a key, let alone two that act together.
std::string random_entry(dialect names, std::minstd_rand& random) {
  const auto any_of = [&](const auto& all) -> const auto& {
    return *std::next(std::begin(all), static_cast<std::ptrdiff_t>(random() % std::size(all)));
  };
  static constexpr const char* roots[] = {
      "", "", "", "spring.datasource.", "db.", "db.replica.", "spring.redis."};
  static constexpr const char* sections[] = {"hikari.", "dbcp2.", "druid.", "lendpool.", "pool."};
  static constexpr const char* values[] = {"0",
                                           "-1",
                                           "1",
                                           "7",
                                           "11",
                                           "true",
                                           "false",
                                           "true",
                                           "false",
                                           "1.5s",
                                           "PT1M",
                                           "never",
                                           "unlimited",
                                           "none",
                                           "strict",
                                           "jdbc:x",
                                           "z9q7",
                                           "${z9q7:1}",
                                           "${z9q7}",
                                           "a${z9q7}",
                                           "${N}",
                                           "${S}",
                                           "${v.a}",
                                           "${v.b:${v.a}}",
                                           "${v.${v.a:a}}${v.b}",
                                           R"(\\${N})",
                                           "9223372036854775807"};
  if (random() % 64 == 0) return "#---\n";
  if (random() % 8 == 0)
    return (random() % 2 ? "v.a=" : "v.b=") + std::string(any_of(values)) + '\n';
  const dialect owner = random() % 8 == 0 ? any_of(config::dialects) : names;
  std::string entry = any_of(roots);
  if (random() % 4 == 0) entry += any_of(sections);
  entry += any_of(config::key_table::of(owner).by_name()).second.name;
  if (random() % 32 == 0) entry += "[0]";
  return entry + '=' + any_of(values) + '\n';
}

dialect dialect_of(std::uint8_t first_byte) { return config::dialects[first_byte % 4]; }

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::minstd_rand random{seed};
  if (size == 0 || random() % 2 == 0) return LLVMFuzzerMutate(data, size, most);
  std::string input(data, data + size);
  const std::size_t line = std::max<std::size_t>(input.rfind('\n', random() % size) + 1, 1);
  const std::size_t line_size = std::min(input.find('\n', line), size) + 1 - line;
  const auto action = random() % 4;
  input.replace(line, action < 2 ? line_size : 0,
                action > 0 ? random_entry(dialect_of(data[0]), random) : "");
  return input.copy(reinterpret_cast<char*>(data), most);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  constexpr std::string_view prefixes[] = {"", "spring.datasource", ".", "db"};
  const dialect names = dialect_of(data[0]);
  const std::string_view prefix = prefixes[data[0] / 4 % 4];
  const std::string file(data + 1, data + size);

  const outcome got(file, names, prefix);
  check_messages(got, file);
  if (got.read) {
    check_settings(*got.read);
    check_pairs(got, file, names, prefix);
  }
  if (const outcome raw(as_raw_pairs(file), names, prefix); raw.read) check_settings(*raw.read);
  const bool has_entries =
      got.read && !(got.read->handed_back.empty() && got.read->fields_set.empty());
  expect(outcome(rewritten(file, has_entries), names, prefix).effect() == got.effect(),
         "line ends, a byte-order mark and other programs' keys change nothing");
  return 0;
}
