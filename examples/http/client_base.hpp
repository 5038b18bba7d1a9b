// What the two clients share: the pool, its policies, and the rule for trying again.
#pragma once

#include <lendpool/keyed_pool.hpp>
#include <string>
#include <utility>

#include "connection.hpp"
#include "request_defaults.hpp"

namespace lendpool::http {

struct client_options {
  /// `max_size` is the cap on all sockets, and `create_timeout` is the connect timeout.
  lendpool::options pool{.max_size = 50};
  per_key per_route{.max_size = 20};
  reply_limits reply{};
  timed_eviction eviction{.idle_timeout = std::chrono::minutes{1}};
  /// Where a request goes if `send` is given no route, such as "http://localhost:8080/api".
  std::string base_url{};
  /// Added to each request that has no field of the same name. If there is a `base_url`, they go to
  /// its host and port only.
  header_list headers{};
};

/// A factory, apart from `create`.
struct connection_hooks {
  bool reset(connection& c) const { return c.reusable(); }
  std::string describe(const route& to) const { return to.authority(); }
};

struct still_open {
  bool check(connection& c) const { return c.quiet(); }
};

template <factory<route> Factory>
class client_base {
 public:
  using pool_type = keyed_pool<route, Factory, still_open>;

  /// For statistics and live control.
  pool_type& pool() noexcept { return pool_; }

 protected:
  client_base(Factory factory, const client_options& o)
      : limits_(checked(o.reply)),
        defaults_(o.base_url, o.headers),
        pool_(std::move(factory), o.pool, o.per_route, {}, o.eviction) {}

  /// Ends the loan of a failed exchange, and says whether the request may be sent again.
  ///
  /// A server may close an idle socket just as a request sets out, and no check can see that
  /// coming. Nor can the client tell whether the request was carried out.
  bool recover(typename pool_type::lease_type& socket, const route& to, const request& question,
               error_code error) {
    const bool we_gave_up =
        error == beast::error::timeout || error == net::error::operation_aborted ||
        error == beast::http::error::body_limit || error == beast::http::error::header_limit;
    const bool stale = socket->used() && !we_gave_up;
    // The route's other sockets may have gone the same way, and would waste the one retry.
    if (stale) pool_.invalidate(to);
    socket.discard();
    return stale && is_repeatable(question);
  }

  const reply_limits limits_;
  const request_defaults defaults_;

 private:
  static reply_limits checked(reply_limits limits) {
    if (limits.read_timeout <= duration{}) {
      throw options_error{"read_timeout", "must be positive, or lendpool::never"};
    }
    if (limits.max_header == 0) {
      throw options_error{"max_header", "must be positive, or lendpool::unlimited"};
    }
    return limits;
  }

  pool_type pool_;
};

}  // namespace lendpool::http
