// What a pool needs to know about connections.
#pragma once

#include <memory>
#include <string>
#include <utility>

#include "connection.hpp"
#include "detail/last_links.hpp"

namespace lendpool::odbc {

/// The factory policy, for `lendpool::failover` or a keyed pool. It owns all that its hooks touch.
class connection_factory {
 public:
  explicit connection_factory(sql_options options = {})
      : options_(std::move(options)), manager_(connection::start(options_)) {}

  connection create(const connection_string& address) const {
    try {
      return {manager_, address, options_, true};
    } catch (const sql_error& error) {
      throw classified{error, detail::kind_of_failed_login(error, address.driver())};
    }
  }
  bool reset(connection& c) const { return c.reset(); }
  void destroy(connection& c) const {
    if (!c.session_.usage().any) last_links_->offer(c.link_);
  }
  std::string describe(const connection_string& address) const { return address.describe(); }

 private:
  friend class data_source;

  sql_options options_;
  detail::environment manager_;
  std::shared_ptr<detail::last_links> last_links_ = std::make_shared<detail::last_links>();
};

/// The validator policy. It has no `check`: a driver's flag changes only when a call fails, and
/// then `reset` has already rejected the connection.
struct connection_validator {
  bool probe(connection& c) const {
    c.probe();
    return true;
  }
};

}  // namespace lendpool::odbc
