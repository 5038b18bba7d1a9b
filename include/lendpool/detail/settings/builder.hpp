// Collects parsed entries, decides which of them count, and builds the settings.
#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "placeholders.hpp"
#include "values.hpp"

namespace lendpool::detail::config {

/// An entry of the input, and what became of it.
struct parsed_entry {
  enum class state { pending, applied, handed_back };

  property source{};
  /// Null if the value was neither expanded nor parsed.
  const named_key* known = nullptr;
  setting_value meaning{};
  std::size_t section_depth = 0;
  parsed_entry::state state = state::pending;
  entry_kind kind = entry_kind::unrelated;
  std::string_view name{};
  std::string reason{};
};

// The next four functions accept null, which stands for a key that the file leaves out.

inline bool means(const parsed_entry* r, const setting_value& value) {
  return r != nullptr && r->meaning == value;
}

inline void hand_back(parsed_entry* r, entry_kind kind, std::string_view reason) {
  if (r == nullptr) return;
  r->state = parsed_entry::state::handed_back;
  r->kind = kind;
  r->reason = reason;
}

inline void mark_overridden(parsed_entry* r, const parsed_entry& by) {
  hand_back(r, entry_kind::overridden, describe(by.source) + " overrides it");
}

/// For a switch that sets nothing, because it asks for what the pool does anyway.
inline void mark_applied(parsed_entry* r) {
  if (r != nullptr && r->state == parsed_entry::state::pending)
    r->state = parsed_entry::state::applied;
}

class settings_builder {
 public:
  explicit settings_builder(const key_table& keys) : keys_(keys) {
    result_.dialect = keys.dialect();
  }

  void add_unrelated(const property& p) {
    hand_back(&entries_.emplace_back(parsed_entry{p}), entry_kind::unrelated,
              "it is not a setting of this data source");
  }

  /// For an entry whose key comes again in `later`. Its value is not parsed.
  void add_repeated(const property& p, const named_key& known, const property& later) {
    parsed_entry& r = entries_.emplace_back(parsed_entry{.source = p, .name = known.name});
    mark_overridden(&r, parsed_entry{later});
  }

  void add(const property& p, const named_key& known, std::size_t section_depth) {
    parsed_entry& r =
        entries_.emplace_back(parsed_entry{p, &known, parse_value(p, known.key), section_depth});
    std::string_view names = known.key.names;
    const bool has_target = !known.key.target.empty();
    r.name = has_target ? take_until(names, ' ') : known.name;
    if (!has_target) hand_back(&r, known.key.kind, known.key.reason);
    if (r.name.ends_with('*')) return;

    parsed_entry*& current = effective_[r.name];
    if (current == nullptr) {
      current = &r;
    } else if (current->section_depth > section_depth) {
      mark_overridden(&r, *current);
    } else {
      // Java takes the last of two equal keys. Which of two spellings it takes is not defined.
      if (current->section_depth == section_depth && current->source.key != p.key)
        check_agree(*current, r);
      mark_overridden(std::exchange(current, &r), r);
    }
  }

  /// The entry that counts for a key, or null. `name` is the first name in the key's row.
  parsed_entry* operator[](std::string_view name) const {
    const auto found = effective_.find(name);
    return found == effective_.end() ? nullptr : found->second;
  }

  /// Makes `r` set the native key `target`.
  void put(parsed_entry& r, std::string_view target, const setting_value& value) {
    const field& f = *find_field(target);
    r.meaning = value;
    if (f.zero == zero::refused && (means(&r, std::size_t{0}) || means(&r, duration{}))) {
      fail(r.source, "must be more than 0; " + no_limit_hint(r.known->key));
    }
    if (parsed_entry* earlier = std::exchange(set_by_[target], &r)) {
      check_agree(*earlier, r);
      mark_overridden(earlier, r);
    }
    if (f.store != nullptr) {
      f.store(result_, value);
      result_.fields_set.emplace(target);
      r.state = parsed_entry::state::applied;
    } else {
      r.name = target;
      hand_back(&r, entry_kind::driver, "it is a setting of the driver");
    }
  }

  /// Applies the entries that no rule has dealt with.
  settings finish() && {
    for (parsed_entry& r : entries_) {
      if (r.state == parsed_entry::state::pending) put(r, r.known->key.target, r.meaning);
    }
    check_min_idle();
    validate(result_.pool);
    validate(result_.eviction);
    for (parsed_entry& r : entries_) {
      if (r.state != parsed_entry::state::handed_back) continue;
      const property& p = r.source;
      result_.handed_back.push_back(
          {p.key, std::string(r.name), p.value, r.known != nullptr ? std::move(r.meaning) : p.value,
           p.line, r.kind, std::move(r.reason), r.known == nullptr && has_placeholder(p.value)});
    }
    return std::move(result_);
  }

 private:
  static void check_agree(const parsed_entry& one, const parsed_entry& other) {
    if (one.meaning != other.meaning) {
      fail(other.source, "contradicts " + describe(one.source) + "; remove one of them");
    }
  }

  void check_min_idle() {
    const options& o = result_.pool;
    const parsed_entry* min_idle = set_by_["min_idle"];
    if (min_idle == nullptr) return;
    if (o.min_idle == unlimited) fail(min_idle->source, "cannot be unlimited");
    for (const auto& [target, limit] :
         {std::pair{"max_size", o.max_size}, {"max_idle", o.max_idle}}) {
      if (o.min_idle <= limit) continue;
      if (const parsed_entry* cap = set_by_[target]) {
        fail(min_idle->source, "must not exceed " + describe(cap->source));
      }
      fail(min_idle->source, "must not exceed " + std::string(keys_.name_for(target)) +
                                 ", which is left out and so has lendpool's default of " +
                                 std::to_string(limit) + "; set it too");
    }
  }

  const key_table& keys_;
  std::deque<parsed_entry> entries_;  // A deque, because the maps point into it.
  /// For each key of the dialect, the entry that counts.
  std::map<std::string_view, parsed_entry*> effective_;
  /// For each native key, the entry that set it.
  std::map<std::string_view, parsed_entry*> set_by_;
  settings result_;
};

}  // namespace lendpool::detail::config
