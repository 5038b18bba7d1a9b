// Expands Spring's ${NAME} and ${NAME:default}.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "names.hpp"
#include "property.hpp"

namespace lendpool::detail::config {

constexpr bool has_placeholder(std::string_view value) noexcept {
  return value.find('}', value.find("${")) != npos;
}

/// The position of the first `wanted` that is not inside braces, or `npos`.
constexpr std::size_t find_outside_braces(std::string_view text, char wanted) noexcept {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (depth == 0 && text[at] == wanted) return at;
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && depth > 0) --depth;
  }
  return npos;
}

/// Finds the entry of the input that a placeholder's name refers to.
class property_index {
 public:
  /// `all` must outlive the index, unchanged.
  explicit property_index(const std::vector<property>& all) {
    const auto uses_one = [](const property& p) { return has_placeholder(p.value); };
    if (std::none_of(all.begin(), all.end(), uses_one)) return;
    for (const property& p : all) {
      by_key_[p.key] = &p;
      by_normalized_key_[normalize(p.key)] = &p;
    }
  }

  /// The last entry with this key, or null. As in Spring Boot, `pool-name` also finds `poolName`,
  /// but a name with capitals or underscores must match exactly. An entry never finds its own key,
  /// so `password=${password:x}` is no cycle.
  const property* find(std::string_view name, const property& user) const {
    const property* found = nullptr;
    if (const auto exact = by_key_.find(name); exact != by_key_.end()) {
      found = exact->second;
    } else if (std::none_of(name.begin(), name.end(), is_upper) && !contains(name, "_")) {
      const auto relaxed = by_normalized_key_.find(normalize(name));
      if (relaxed != by_normalized_key_.end()) found = relaxed->second;
    }
    return name.empty() || found == nullptr || found->key == user.key ? nullptr : found;
  }

  /// The last entry with the key of `p`, which must have a placeholder.
  const property& last_like(const property& p) const { return *by_key_.find(p.key)->second; }

  /// The entries that `user` names in its placeholders, whether or not the lookup hides them.
  std::vector<const property*> named_by(const property& user) const {
    std::vector<const property*> named;
    for (std::string_view text = user.value; take(text, text.find("${")), skip(text, "${");) {
      const std::string_view name = take(text, text.find_first_of(":}$"));
      if (const property* found = find(name, user)) named.push_back(found);
    }
    return named;
  }

 private:
  std::map<std::string_view, const property*> by_key_;
  std::map<std::string, const property*, std::less<>> by_normalized_key_;
};

/// Expands values. Its limits count for all the values together, so that entries that refer to each
/// other many times over are refused quickly.
class placeholder_expander {
 public:
  placeholder_expander(const property_index& index, const placeholder_lookup& lookup)
      : index_(index), lookup_(lookup) {}

  std::string expand(const property& setting) {
    if (!contains(setting.value, "${")) return setting.value;
    std::string expanded;
    append_value(expanded, setting, 0);
    return expanded;
  }

 private:
  static constexpr std::size_t max_depth = 32;
  static constexpr std::size_t max_placeholders = 10'000;
  static constexpr std::size_t max_bytes = 4 * max_input_bytes;

  void append_value(std::string& out, const property& p, std::size_t depth) {
    if (std::find(chain_.begin(), chain_.end(), &p) != chain_.end()) {
      refuse("has placeholders that form a cycle with " + describe(*chain_.back()));
    }
    chain_.push_back(&p);
    append_text(out, p.value, depth);
    chain_.pop_back();
  }

  void append_text(std::string& out, std::string_view text, std::size_t depth) {
    if (depth > max_depth) refuse("has placeholders that nest more than 32 deep");
    count_bytes(text.size());
    while (!text.empty()) {
      const std::string_view literal = take(text, text.find("${"));
      out += literal;
      if (!skip(text, "${")) return;
      if (literal.ends_with('\\')) {  // An escaped `${` stands for itself.
        out.back() = '$';
        out += '{';
        continue;
      }
      if (++placeholders_ > max_placeholders) refuse("needs more than 10,000 placeholders");
      const std::size_t end = find_outside_braces(text, '}');
      if (end == npos) {
        if (contains(text, "}")) refuse("has a ${ without its closing }");
        // A generated password may well contain `${`, which Spring also leaves as it is.
        out.append("${").append(text);
        return;
      }
      append_placeholder(out, take(text, end), depth + 1);
      skip(text, "}");
    }
  }

  /// `body` is the text between the braces.
  void append_placeholder(std::string& out, std::string_view body, std::size_t depth) {
    const std::size_t colon = find_outside_braces(body, ':');
    std::string name;
    append_text(name, body.substr(0, colon), depth);
    if (const std::optional<std::string>& value = look_up(name)) {
      if (value->find('\0') != npos) refuse("has a placeholder whose value has a NUL byte");
      count_bytes(value->size());
      out += *value;
    } else if (const property* entry = index_.find(name, *chain_.back())) {
      if (entry->document != 0 && entry->document != chain_.front()->document) {
        refuse("uses " + describe(*entry) + ", in another #--- document; profiles are not read");
      }
      append_value(out, *entry, depth);
      // A password keeps its trailing blanks, also when it comes by way of another entry.
      if (contains(normalize(entry->key), "password")) out += entry->trailing_blanks;
      count_bytes(entry->trailing_blanks.size());
    } else if (colon != npos) {
      append_text(out, body.substr(colon + 1), depth);
    } else {
      refuse("needs " + (may_show(body) ? "${" + name + '}' : "a ${...} placeholder") +
             (chain_.size() > 1 ? " (through " + describe(*chain_.back()) + ')' : "") +
             R"(, which is not defined; define it, give it a default after a colon, or write \${ )"
             R"((\\${ in a .properties file) for the characters themselves)");
    }
  }

  const std::optional<std::string>& look_up(const std::string& name) {
    const auto [answer, is_new] = answers_.try_emplace(name);
    if (is_new && lookup_ && !name.empty()) answer->second = lookup_(name);
    return answer->second;
  }

  /// Whether a message may quote `name`, which is a part of the value being expanded. It may not if
  /// the "placeholder" could be some characters in the middle of a password.
  bool may_show(std::string_view name) const {
    if (name.size() > 100 || !std::all_of(name.begin(), name.end(), is_key_character)) return false;
    const std::string_view value = chain_.back()->value;
    if (value.size() == name.size() + 3) return true;
    const auto start = static_cast<std::size_t>(name.data() - value.data());
    std::string context = normalize(value.substr(0, start));
    for (const property* p : chain_) {
      context += normalize(p->key) + (p == chain_.back() ? "" : normalize(p->value));
    }
    return !contains(context, "pass") && !contains(context, "pwd") &&
           !contains(context, "secret") && !contains(context, "token") &&
           !contains(value.substr(start), "@");
  }

  void count_bytes(std::size_t more) {
    bytes_ += more;
    if (bytes_ > max_bytes) refuse("has placeholders that expand to more than 4 MiB");
  }

  [[noreturn]] void refuse(const std::string& problem) const { fail(*chain_.front(), problem); }

  const property_index& index_;
  const placeholder_lookup& lookup_;
  std::map<std::string, std::optional<std::string>> answers_;
  /// The setting being expanded, and then each entry that the one before it refers to.
  std::vector<const property*> chain_;
  std::size_t placeholders_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace lendpool::detail::config
