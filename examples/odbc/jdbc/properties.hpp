// The properties of a JDBC driver, from a URL and from a settings file.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "configuration.hpp"

namespace lendpool::odbc::detail::jdbc {

/// Properties that cannot concern security, and so are listed as unused instead of refused.
inline constexpr std::pair<std::string_view, std::string_view> harmless_properties[] = {
    {"cacheprepstmts prepstmtcachesize prepstmtcachesqllimit useserverprepstmts cachecallablestmts "
     "uselocalsessionstate uselocaltransactionstate rewritebatchedstatements rewritebatchedinserts "
     "cacheresultsetmetadata cacheserverconfiguration elidesetautocommits maintaintimestats "
     "allowpublickeyretrieval preparethreshold preparedstatementcachequeries defaultrowfetchsize "
     "preparedstatementcachesizemib usecursorfetch defaultfetchsize tcpkeepalive stringtype "
     "mergesql slowsqlmillis logslowsql nullcatalogmeanscurrent useinformationschema remarks "
     "useoldaliasmetadatabehavior usecompression assumeminserverversion loggerlevel",
     "only tunes the Java driver"},
    {"servertimezone connectiontimezone uselegacydatetimecode usetimezone zerodatetimebehavior "
     "usejdbccomplianttimezoneshift tinyint1isbit transformedbitisboolean datestringformat",
     "governs conversions to Java's types: dates are text here, in the session's time zone"},
    {"useunicode characterencoding charactersetresults charset", "is not needed: text is UTF-8"},
    {"autoreconnect autoreconnectforpools maxreconnects initialtimeout",
     "is not needed: the pool replaces lost connections"},
    {"createdatabaseifnotexist", "is not followed: create the database first"},
    {"loadbalancehosts hostrecheckseconds", "is a matter for lendpool::failover_options"},
    {"servername portnumber databasename", "counts only with dataSourceClassName"}};

/// Code that knows a property takes it out. `finish` then deals with those that are left.
/// Names are compared in lower case and without `-` and `_`, as Spring has several spellings.
class jdbc_properties {
 public:
  explicit jdbc_properties(std::vector<unused_setting>& unused) : unused_(unused) {}

  static std::string normalize(std::string_view name) {
    return replace_all(replace_all(lower(name), "-", ""), "_", "");
  }

  /// Adds a property that `entry` gives. It replaces an earlier one with the same name.
  void add(const settings_entry& entry, std::string_view name, std::string value) {
    // If a password has a stray separator in it, the next name is the rest of that password.
    const bool may_be_secret =
        holds_any(name, {"@", "/", ":"}) ||
        (!all_.empty() && all_.back().entry == &entry && holds(all_.back().name, "password"));
    const std::string label = may_be_secret ? "a property" : "the property " + std::string(name);
    if (const auto earlier = take(normalize(name)); earlier && *earlier != value) {
      skip("is overridden by " + entry.key);
    }
    all_.push_back({&entry, normalize(name), label, std::move(value)});
  }

  std::optional<std::string> take(std::string_view name) {
    const auto found = std::ranges::find(all_, name, &property::name);
    if (found == all_.end()) return std::nullopt;
    taken_ = std::move(*found);
    all_.erase(found);
    return taken_.value;
  }

  /// The value in lower case, which must be one of `words`.
  std::optional<std::string> take_choice(std::string_view name, words choices) {
    if (!take(name)) return std::nullopt;
    std::string word = lower(trim(taken_.value));
    if (!is_one_of(word, choices)) refuse("has a value that cannot be translated");
    return word;
  }

  std::optional<bool> take_flag(std::string_view name) {
    const auto word = take_choice(name, {"", "true", "on", "yes", "1", "false", "off", "no", "0"});
    return word ? std::optional{!is_one_of(*word, {"false", "off", "no", "0"})} : std::nullopt;
  }

  /// Java's drivers keep their numbers in an `int`.
  std::optional<int> take_number(std::string_view name) {
    if (!take(name)) return std::nullopt;
    const std::string digits{trim(taken_.value)};
    if (!is_number(digits) || digits.size() > 10 || std::stoll(digits) > 2'147'483'647) {
      refuse("is not a number from 0 to 2147483647");
    }
    return std::stoi(digits);
  }

  /// Lists the property that was taken last as unused.
  void skip(const std::string& reason) {
    const settings_entry& entry = *taken_.entry;
    unused_.push_back({entry.key, entry.line, entry.kind, taken_.label + ' ' + reason});
  }

  /// Throws for the property that was taken last.
  [[noreturn]] void refuse(const std::string& problem) const {
    throw settings_error(taken_.entry->line, taken_.entry->key,
                         "has " + taken_.label + ", which " + problem);
  }

  /// An unknown property might concern security, so it is refused.
  void finish() {
    while (!all_.empty()) {
      take(std::string(all_.front().name));
      const std::string word = ' ' + taken_.name.substr(taken_.name.rfind('.') + 1) + ' ';
      const auto* row = std::ranges::find_if(harmless_properties, [&](auto& r) {
        return holds(' ' + std::string(r.first) + ' ', word);
      });
      if (row == std::end(harmless_properties)) {
        refuse("has no known counterpart in ODBC: remove it, or write an ODBC connection string");
      }
      skip(std::string(row->second));
    }
  }

 private:
  struct property {
    const settings_entry* entry = nullptr;
    std::string name{}, label{}, value{};
  };

  std::vector<unused_setting>& unused_;
  std::vector<property> all_;
  property taken_;
};

}  // namespace lendpool::odbc::detail::jdbc
