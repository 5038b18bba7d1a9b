// The links that a data source's destructor disconnects itself.
#pragma once

#include <list>
#include <mutex>
#include <utility>

#include "link.hpp"

namespace lendpool::odbc::detail {

/// A disconnect may call `dlclose`. While a plugin is being unloaded, only the thread that unloads
/// it can do that, and a worker would wait until the plugin's code is gone. So the workers hand
/// their links to the destructor's thread. Thread-safe.
class last_links {
 public:
  /// Calls `end_pool`, and then disconnects the links that were offered meanwhile.
  template <class EndPool>
  void collect_during(EndPool end_pool) {
    std::list<link> collected;
    collect_into(&collected);
    end_pool();
    collect_into(nullptr);
  }

  /// Moves from `idle` during `collect_during`, if its disconnect is known to wait for no server.
  void offer(link& idle) {
    if (idle.driver() == product::other || idle.state() != health::sound) return;
    const std::lock_guard lock{mutex_};
    if (collected_) collected_->push_back(std::move(idle));
  }

 private:
  void collect_into(std::list<link>* links) {
    const std::lock_guard lock{mutex_};
    collected_ = links;
  }

  std::mutex mutex_;
  std::list<link>* collected_ = nullptr;
};

}  // namespace lendpool::odbc::detail
