// How a dialect describes a key, and the keys of the native dialect.
#pragma once

#include <string_view>
#include <type_traits>
#include <variant>

#include "../../settings_types.hpp"

namespace lendpool::detail::config {

enum class value_type {
  text,
  flag,
  count,
  millis,    ///< A duration; a bare number is milliseconds.
  seconds,   ///< A duration; a bare number is seconds.
  duration,  ///< A duration that needs its unit.
  number,    ///< A number or duration that is checked, but not used.
  isolation,
  fairness,
  threading,
};

/// Which numbers mean no limit. The words `never` and `unlimited` always do.
enum class no_limit { by_word, zero, negative, zero_or_negative };

/// One row of a dialect's table.
struct known_key {
  /// Spellings, separated by spaces. `name.*` is every key under `name`.
  std::string_view names{};
  value_type type = value_type::text;
  /// The native key that this one sets, if any.
  std::string_view target{};
  config::no_limit no_limit = no_limit::by_word;
  /// How a key without a target is handed back.
  entry_kind kind = entry_kind::no_counterpart;
  std::string_view reason{};
};

/// Assigns `value` to the field `s.*Part.*Member`.
template <auto Part, auto Member>
void store(settings& s, const setting_value& value) {
  auto& member = s.*Part.*Member;
  using field_type = std::remove_reference_t<decltype(member)>;
  if constexpr (std::is_same_v<field_type, fairness>) {
    member = std::get<std::string>(value) == "strict" ? fairness::strict : fairness::bounded;
  } else if constexpr (std::is_same_v<field_type, threading>) {
    member = std::get<std::string>(value) == "none" ? threading::none : threading::background;
  } else {
    member = std::get<field_type>(value);
  }
}

template <auto Member>
inline constexpr auto in_pool = &store<&settings::pool, Member>;
template <auto Member>
inline constexpr auto in_eviction = &store<&settings::eviction, Member>;

/// Whether a field may be 0.
enum class zero { allowed, refused };

/// A key of the native dialect. Every other dialect is translated to these.
struct field {
  std::string_view name;
  value_type type;
  config::zero zero = zero::allowed;
  /// Null for a setting of the driver.
  void (*store)(settings&, const setting_value&) = nullptr;
};

inline constexpr field fields[] = {
    {"name", value_type::text, zero::allowed, in_pool<&options::name>},
    {"max_size", value_type::count, zero::refused, in_pool<&options::max_size>},
    {"min_idle", value_type::count, zero::allowed, in_pool<&options::min_idle>},
    {"max_idle", value_type::count, zero::allowed, in_pool<&options::max_idle>},
    {"max_waiters", value_type::count, zero::allowed, in_pool<&options::max_waiters>},
    {"acquire_timeout", value_type::duration, zero::allowed, in_pool<&options::acquire_timeout>},
    {"create_timeout", value_type::duration, zero::refused, in_pool<&options::create_timeout>},
    {"hook_timeout", value_type::duration, zero::refused, in_pool<&options::hook_timeout>},
    {"probe_after", value_type::duration, zero::allowed, in_pool<&options::probe_after>},
    {"keep_alive", value_type::duration, zero::refused, in_pool<&options::keep_alive>},
    {"leak_after", value_type::duration, zero::refused, in_pool<&options::leak_after>},
    {"fail_fast", value_type::flag, zero::allowed, in_pool<&options::fail_fast>},
    {"overdue_after", value_type::duration, zero::allowed, in_pool<&options::overdue_after>},
    {"max_stuck", value_type::count, zero::allowed, in_pool<&options::max_stuck>},
    {"fairness", value_type::fairness, zero::allowed, in_pool<&options::fairness>},
    {"threading", value_type::threading, zero::allowed, in_pool<&options::threading>},
    {"idle_timeout", value_type::duration, zero::refused,
     in_eviction<&timed_eviction::idle_timeout>},
    {"max_lifetime", value_type::duration, zero::refused,
     in_eviction<&timed_eviction::max_lifetime>},
    {"max_uses", value_type::count, zero::refused, in_eviction<&timed_eviction::max_uses>},
    {"connection_string", value_type::text},
    {"user", value_type::text},
    {"password", value_type::text},
    {"autocommit", value_type::flag},
    {"read_only", value_type::flag},
    {"keep_session", value_type::flag},
    {"require_writable", value_type::flag},
    {"transaction_pooler", value_type::flag},
    {"isolation", value_type::isolation},
    {"catalog", value_type::text},
    {"schema", value_type::text},
    {"init_sql", value_type::text},
    {"reset_sql", value_type::text},
    {"validation_query", value_type::text},
    {"login_timeout", value_type::duration, zero::refused},
    {"query_timeout", value_type::duration, zero::refused},
    {"network_timeout", value_type::duration, zero::refused},
    {"statement_cache", value_type::count},
};

constexpr const field* find_field(std::string_view name) noexcept {
  for (const field& f : fields) {
    if (f.name == name) return &f;
  }
  return nullptr;
}

/// Whether the key sets a field of `options` or `timed_eviction`.
constexpr bool sets_pool(const known_key& key) noexcept {
  return !key.target.empty() && find_field(key.target)->store != nullptr;
}

}  // namespace lendpool::detail::config
