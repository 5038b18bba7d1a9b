// A storage that lends a connection which already has the wanted schema:
// acquire(prefer("billing")).
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <vector>

#include <lendpool/policy/storage.hpp>

namespace policies {

/// `Connection::schema()` gives the schema that was set last, without asking the server.
template <class Connection>
class schema_storage {
 public:
  using preference_type = std::string_view;

  /// Failing a match, it gives up the connection whose schema has gone unused for longest.
  lendpool::idle_object take(std::string_view schema) noexcept {
    const auto match = std::find_if(idle_.rbegin(), idle_.rend(),
                                    [&](auto each) { return each->schema() == schema; });
    return give_up(match == idle_.rend() ? idle_.front() : *match);
  }
  lendpool::idle_object take() noexcept { return give_up(idle_.back()); }

  void put(lendpool::idle<Connection> c) noexcept { idle_.push_back(c); }
  void remove(lendpool::idle<Connection> c) noexcept { std::erase(idle_, c); }
  void reserve(std::size_t count) { idle_.reserve(count); }

 private:
  lendpool::idle_object give_up(lendpool::idle<Connection> c) noexcept {
    remove(c);
    return c;
  }

  std::vector<lendpool::idle<Connection>> idle_;  // The newest last.
};

}  // namespace policies
